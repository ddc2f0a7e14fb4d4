"""A photo's objects in rows, from the top left, as on a binder page or a shelf."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from bitprint.results import Match, Result

SAME_ROW = 0.5  # neighbours are in one row when they share this much of the shorter one's height


@dataclass(frozen=True)
class Placed:
    """An object and its position. All three numbers start at 1.

    Attributes:
        result: a match, an ambiguous result or an unlisted object.
        match: what outlines it: the best match, the first rival, or what it resembles.
        number: its position in the whole photo.
        row, place: its row from the top, and its place in that row from the left.
    """

    result: Result
    match: Match
    number: int
    row: int
    place: int


def in_reading_order(results: Iterable[Result]) -> list[Placed]:
    """The results that have an outline, row by row. The rows may be tilted or seen in perspective."""
    objects = [(one, match) for one in results if (match := one.candidates[0] if one.tied else one.resembles)]
    rows = rows_of(np.array([match.content_corners for _, match in objects])) if objects else []
    cells = [(index, row, place) for row, line in enumerate(rows, 1) for place, index in enumerate(line, 1)]
    return [Placed(*objects[index], number, row, place) for number, (index, row, place) in enumerate(cells, 1)]


def rows_of(outlines: np.ndarray) -> list[list[int]]:
    """The indices of (n, 4, 2) outlines in rows. Each outline joins its nearest level neighbour on either side."""
    corners = _levelled(outlines @ (1, 1j))
    centres, tops, bottoms = corners.mean(1), corners.imag.min(1), corners.imag.max(1)
    row_of = np.arange(len(outlines))
    for index, centre in enumerate(centres):
        shared = np.minimum(bottoms, bottoms[index]) - np.maximum(tops, tops[index])
        level = shared > SAME_ROW * np.minimum(bottoms - tops, bottoms[index] - tops[index])
        for side in (centres.real < centre.real, centres.real > centre.real):
            if len(beside := np.flatnonzero(level & side)):
                nearest = beside[np.abs(centres[beside] - centre).argmin()]
                row_of[row_of == row_of[nearest]] = row_of[index]
    rows = [np.flatnonzero(row_of == row) for row in np.unique(row_of)]
    rows.sort(key=lambda row: centres[row].imag.mean())
    return [row[centres[row].real.argsort()].tolist() for row in rows]


def _levelled(corners: np.ndarray) -> np.ndarray:
    """(n, 4) corners as x + iy, turned by up to 45 degrees so that the objects' level edges are level on average."""
    edges = np.roll(corners, -1, 1) - corners
    level = np.take_along_axis(edges, np.abs(np.sin(np.angle(edges))).argsort(1)[:, :2], 1)
    return corners * np.exp(-0.5j * np.angle(np.exp(2j * np.angle(level)).sum()))
