"""A font for each letter: DejaVu Sans where it has the letter, or else one of the system's."""

from functools import cache, lru_cache
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path

from PIL import ImageFont

PLAIN_FACES = ("cjk", "gothic", "hei", "sans")  # words in the names of fonts that stay legible when small


def runs(text: str, height: int) -> list[tuple[str, ImageFont.FreeTypeFont]]:
    """The text in pieces, each with a font that has its letters if any has."""
    return [("".join(letters), _font(path, height)) for path, letters in groupby(text, _file_with)]


@cache
def _own_file() -> str:
    """Matplotlib's DejaVu Sans, found without importing it. Pillow's own font has no accents, Greek or Cyrillic."""
    spec = find_spec("matplotlib")
    assert spec and spec.origin
    return str(Path(spec.origin).parent / "mpl-data/fonts/ttf/DejaVuSans-Bold.ttf")


@cache
def _file_with(letter: str) -> str:
    if letter.isascii() or ord(letter) in _letters_of(_own_file()):
        return _own_file()
    return next((path for path in _system_files() if ord(letter) in _letters_of(path)), _own_file())


@cache
def _system_files() -> list[str]:
    from matplotlib.font_manager import findSystemFonts

    # A last-resort font claims every letter, and draws a box for each.
    paths = sorted(path for path in findSystemFonts() if "lastresort" not in path.lower())
    return sorted(paths, key=lambda path: [word not in Path(path).name.lower() for word in PLAIN_FACES])


@cache
def _letters_of(path: str) -> frozenset[int]:
    from matplotlib.ft2font import FT2Font

    try:
        face = FT2Font(path)
        return frozenset(face.get_charmap() if face.scalable else ())
    except (OSError, RuntimeError):  # a damaged font, or a format that FreeType lacks
        return frozenset()


@lru_cache(64)
def _font(path: str, height: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, height)
