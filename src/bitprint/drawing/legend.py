"""The panel beside a photo: every reference that was seen, with the numbers of its objects."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from typing import Protocol

from PIL import Image, ImageDraw

from bitprint.crops import reference_size
from bitprint.drawing.lettering import Colour, Lettering
from bitprint.drawing.marks import DARK, UNDECIDED, UNLISTED, WHITE, colour_of, dots
from bitprint.errors import BitprintError
from bitprint.images import fit_size, load
from bitprint.reading_order import Placed
from bitprint.results import Match

CELL_SHAPE = 0.7  # width over height
LEAST_CELL_HEIGHT = 170  # pixels; room for a small picture and a legible label
PANEL_SHAPES = (1.3, 0.4)  # rows for each column: by choice, and at the least before the sheet outgrows the photo
LABEL_LINES, NUMBER_LINES = 4, 2
PREFIXES = {UNDECIDED: "perhaps ", UNLISTED: "resembles "}


class Pictures(Protocol):
    """A gallery, as far as drawing needs one."""

    def picture(self, id: int) -> bytes:
        """A reference's copy."""


@dataclass
class Entry:
    """One label in one role: matched, a rival, or resembled."""

    match: Match
    colour: Colour
    numbers: list[int] = field(default_factory=list)


def with_legend(photo: Image.Image, objects: Sequence[Placed], gallery: Pictures, points: bool) -> Image.Image:
    """The photo with the panel on its right. The sheet grows as much as it must to list everything."""
    entries = entries_of(objects)
    tall, wide = (math.ceil(math.sqrt(shape * len(entries))) for shape in PANEL_SHAPES)
    rows = min(len(entries), tall, max(wide, photo.height // LEAST_CELL_HEIGHT))
    height = max(photo.height, LEAST_CELL_HEIGHT * rows)
    cell_height = height // rows
    cell_width, gap = round(CELL_SHAPE * cell_height), max(6, cell_height // 30)
    sheet = Image.new("RGB", (photo.width + cell_width * math.ceil(len(entries) / rows) + gap, height), DARK)
    sheet.paste(photo)
    for index, entry in enumerate(entries):
        cell = _cell(entry, (cell_width - gap, cell_height - 2 * gap), gallery, points)
        sheet.paste(cell, (photo.width + gap + index // rows * cell_width, gap + index % rows * cell_height))
    return sheet


def entries_of(objects: Sequence[Placed]) -> list[Entry]:
    """In the order of each one's first object."""
    entries: dict[tuple[str, Colour], Entry] = {}
    for placed in objects:
        colour = colour_of(placed.result)
        for match in placed.result.rivals or [placed.match]:
            entries.setdefault((match.label, colour), Entry(match, colour)).numbers.append(placed.number)
    return list(entries.values())


def ranges(numbers: Sequence[int]) -> str:
    """Rising numbers in short: "1-3, 7"."""
    spans = ([number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]))
    return ", ".join(f"{span[0]}-{span[-1]}" if span[1:] else str(span[0]) for span in spans)


def _cell(entry: Entry, size: tuple[int, int], gallery: Pictures, points: bool) -> Image.Image:
    cell, lettering = Image.new("RGB", size, DARK), Lettering.about(max(size[1] ** 0.5 * 0.9, size[1] / 30))
    pen, top = ImageDraw.Draw(cell), 0
    for line in lettering.wrap(ranges(entry.numbers), size[0], NUMBER_LINES):
        lettering.tag(pen, 0, top, line, entry.colour)
        top += lettering.line_height
    for line in lettering.wrap(PREFIXES.get(entry.colour, "") + entry.match.label, size[0], LABEL_LINES):
        lettering.write(pen, 0, top + 1, line, WHITE)
        top += lettering.line_height
    with suppress(BitprintError):  # it has been removed since, or the gallery closed
        copy, top = load(gallery.picture(entry.match.reference_id)), top + 3
        pixels = copy.rgb(fit_size(copy.size, min(size[0] / copy.size[0], (size[1] - top) / copy.size[1]))).copy()
        if points:
            zoom = pixels.shape[1] / reference_size(entry.match)[0]
            dots(pixels, entry.match.reference_points * zoom, entry.colour, max(1, lettering.height / 16))
        cell.paste(Image.fromarray(pixels), (0, top))
    return cell
