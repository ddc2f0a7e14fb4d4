from hypothesis import given
from hypothesis import strategies as st

from bitprint.cli.console import printable


@given(st.text(st.characters(max_codepoint=0x2100)))
def test_any_text_stays_one_field_of_one_line(text):
    line = printable(f"<{text}>")
    assert line.splitlines() == [line]
    assert not {"\t", "\x1b", "\x9b"} & set(line)


def test_controls_are_spelt_out_and_spelling_is_kept():
    assert printable("a\tb\n\x1b[2J\u2028\udcff") == r"a\tb\n\x1b[2J\u2028\udcff"
    assert printable("東京\u3000x\u200cy\xa0é") == "東京\u3000x\u200cy\xa0é"
