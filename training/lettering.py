"""Made-up text in the typefaces that come with Matplotlib and Pillow, so that every machine draws the same."""

from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from bitprint.synthetic import SYLLABLES

Ink = tuple[int, int, int]
TYPEFACE_FILES = ("DejaVuSans*.ttf", "DejaVuSerif*.ttf", "STIXGeneral*.ttf", "cm[brs]*10.ttf", "cmtt10.ttf")
WITHOUT_LETTERS = ("Display", "cmsy")
DIGITS = "0123456789"


class Caption(NamedTuple):
    """One line of text. `centre` is (x, y) and `height` the size of the type, both in pixels."""

    text: str
    centre: tuple[float, float]
    height: int
    typeface: int
    ink: Ink
    outline: Ink | None = None

    def draw(self, image: Image.Image) -> None:
        stroke = max(1, self.height // 16) if self.outline else 0
        face = font(self.typeface, self.height)
        ImageDraw.Draw(image).text(
            self.centre, self.text, self.ink, face, "mm", stroke_width=stroke, stroke_fill=self.outline
        )

    @property
    def width(self) -> float:
        return font(self.typeface, self.height).getlength(self.text)


@cache
def typefaces() -> list[Path]:
    folder = Path(matplotlib.get_data_path(), "fonts", "ttf")
    files = sorted({path for pattern in TYPEFACE_FILES for path in folder.glob(pattern)})
    return [path for path in files if not any(word in path.name for word in WITHOUT_LETTERS)]


@lru_cache(512)
def font(typeface: int, height: int) -> ImageFont.FreeTypeFont:
    """Any whole number names a typeface."""
    files = typefaces()
    number = typeface % (len(files) + 2)
    if number >= len(files):
        return ImageFont.load_default(max(height, 2))
    return ImageFont.truetype(files[number], max(height, 2), layout_engine=ImageFont.Layout.BASIC)


def words(rng: np.random.Generator, letters: int) -> str:
    """About so many letters: in capitals, as a title or in lower case, and now and then with a number."""
    picks = rng.integers(len(SYLLABLES), size=(letters // 2 + 1, 4))
    text = " ".join("".join(SYLLABLES[k] for k in word[: rng.integers(1, 5)]) for word in picks)[:letters].strip()
    if rng.random() < 0.3:
        number = str(rng.integers(10 ** rng.integers(1, 5)))
        text = f"{text[: max(0, letters - len(number))]}{rng.choice(['', ' '])}{number}".strip()
    return rng.choice([text.upper(), text.upper(), text.title(), text])


def reworded(rng: np.random.Generator, text: str, count: int) -> str:
    """The text with `count` of its letters or digits, next to each other, changed to others of their kind."""
    letters, start = list(text), int(rng.integers(max(1, len(text.replace(" ", "")) - count + 1)))
    for place in [k for k, letter in enumerate(letters) if letter != " "][start : start + count]:
        old = letters[place]
        kind = DIGITS if old.isdigit() else "ABCDEGHKLMNOPRSTUVWZ" if old.isupper() else "abcdeghklmnoprstuvwz"
        letters[place] = rng.choice([letter for letter in kind if letter != old])
    return "".join(letters)
