from hypothesis import given
from hypothesis import strategies as st

from bitprint.drawing.lettering import Lettering

LETTERING = Lettering(12)


def test_lines_break_between_words_and_the_rest_is_marked():
    assert LETTERING.wrap("honey nut flakes", LETTERING.width("honey nut"), 2) == ["honey nut", "flakes"]
    assert LETTERING.wrap("honey nut flakes", LETTERING.width("honey n…")) == ["honey n…"]


@given(st.text(st.characters(max_codepoint=0x24F)), st.integers(50, 300), st.integers(1, 4))
def test_wrapped_text_fits(text, width, most):
    lines = LETTERING.wrap(text, width, most)
    assert 1 <= len(lines) <= most
    assert all(LETTERING.width(line) <= width and line.isprintable() for line in lines)
