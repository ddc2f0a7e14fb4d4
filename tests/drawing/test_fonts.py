import pytest
from fontTools.ttLib import TTFont
from matplotlib import font_manager

from bitprint.drawing import fonts


@pytest.fixture
def system_fonts(monkeypatch):
    paths = []
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: paths)
    caches = fonts._system_files, fonts._file_with
    for cached in caches:
        cached.cache_clear()
    yield paths
    for cached in caches:
        cached.cache_clear()


def test_a_letter_that_the_own_font_lacks_comes_from_a_system_font(system_fonts, tmp_path):
    font = TTFont(fonts._own_file())
    for table in font["cmap"].tables:
        if table.isUnicode():
            table.cmap = {ord("東"): "A"}
    font.save(tmp_path / "east.ttf")
    (tmp_path / "damaged-cjk.ttf").write_bytes(b"junk")
    system_fonts += map(str, tmp_path.iterdir())
    pieces = [(text, font.path) for text, font in fonts.runs("é 東東한", 12)]
    assert pieces == [("é ", fonts._own_file()), ("東東", str(tmp_path / "east.ttf")), ("한", fonts._own_file())]
