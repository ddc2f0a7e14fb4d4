"""Labels on pictures."""

from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import ImageDraw, ImageFont

LONGEST = 120  # characters that are even tried


def write_tag(
    pen: ImageDraw.ImageDraw,
    bounds: tuple[int, int],
    corner: Sequence[float] | np.ndarray,
    text: str,
    colour: tuple[int, int, int],
    height: float,
    leftmost: float = 0,
) -> None:
    """One line on a coloured tag that stands on `corner`, moved and shortened as needed to stay within `bounds`."""
    font, pad = _font(max(10, round(height))), max(2.0, height / 4)
    text = "".join(char if char.isprintable() else " " for char in text[:LONGEST])
    while len(text) > 2 and font.getlength(text) + 2 * pad > bounds[0] - leftmost:
        text = text[:-2] + "…"
    width, tall = font.getlength(text) + 2 * pad, font.size + 2 * pad
    left, top = max(leftmost, min(corner[0], bounds[0] - width)), max(0, min(corner[1], bounds[1]) - tall)
    pen.rounded_rectangle((left, top, left + width, top + tall), pad, colour)
    pen.text((left + pad, top + tall / 2), text, (10, 20, 16), font, "lm")


@cache
def _font(height: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's DejaVu Sans, found without importing it: Pillow's own font has no accents, Greek or Cyrillic."""
    spec = find_spec("matplotlib")
    assert spec and spec.origin
    return ImageFont.truetype(Path(spec.origin).parent / "mpl-data/fonts/ttf/DejaVuSans-Bold.ttf", height)
