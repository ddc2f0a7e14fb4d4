"""Text on pictures: measured, shortened, wrapped and written."""

import re
import unicodedata
from bisect import bisect_right
from dataclasses import dataclass

from PIL import ImageDraw

from bitprint.drawing.fonts import runs

Colour = tuple[int, int, int]

LONGEST = 200  # characters that are even tried
LEAST_HEIGHT = 11  # pixels; smaller letters cannot be read
INK = (10, 20, 16)


@dataclass(frozen=True)
class Lettering:
    """Letters of one height in pixels."""

    height: int

    @classmethod
    def about(cls, height: float) -> "Lettering":
        """The nearest legible size."""
        return cls(max(LEAST_HEIGHT, round(height)))

    @property
    def line_height(self) -> int:
        """Of one line, or of a tag."""
        return round(1.4 * self.height)

    def width(self, text: str) -> float:
        """Of the text's tag, which has a margin at each end."""
        return sum(font.getlength(run) for run, font in runs(text, self.height)) + self.height / 2

    def wrap(self, text: str, width: float, most_lines: int = 1) -> list[str]:
        """Lines whose tags fit the width, broken between words where possible. What is left out becomes "…"."""
        text = "".join(char if char.isprintable() else " " for char in unicodedata.normalize("NFC", text[:LONGEST]))
        lines: list[str] = []
        while self.width(text) > width and len(text) > 1:
            if len(lines) == most_lines - 1:
                return [*lines, text[: self._fitting(text, width, "…")].rstrip() + "…"]
            line = text[: self._fitting(text, width)]
            words = re.match(r".+[ /_-]", text[: len(line) + text[len(line) :].startswith(" ")])
            line = words[0] if words else line
            lines.append(line.rstrip())
            text = text[len(line) :]
        return [*lines, text]

    def write(self, pen: ImageDraw.ImageDraw, left: float, top: float, text: str, ink: Colour) -> None:
        """One line, where its tag would be."""
        left += self.height / 4
        for run, font in runs(text, self.height):
            pen.text((left, top + 1.05 * self.height), run, ink, font, "ls")
            left += font.getlength(run)

    def tag(self, pen: ImageDraw.ImageDraw, left: float, top: float, text: str, colour: Colour) -> None:
        """One line on a coloured ground."""
        pen.rounded_rectangle((left, top, left + self.width(text), top + self.line_height), self.height // 4, colour)
        self.write(pen, left, top, text, INK)

    def _fitting(self, text: str, width: float, ending: str = "") -> int:
        """How many of the first characters fit; at least one."""
        return max(1, bisect_right(range(1, len(text)), width, key=lambda end: self.width(text[:end] + ending)))
