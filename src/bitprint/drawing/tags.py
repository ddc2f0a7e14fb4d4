"""Where each object's tag goes: inside its outline, and clear of the other tags."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from bitprint.drawing.lettering import Lettering

SHARE_OF_SIDE = 1 / 16  # the letters' greatest height, against the side of a square as large as the object
POSITIONS = 24  # heights that are tried, from the top of an object to its bottom
NEARLY_WIDEST = 0.75  # a shortened tag takes the highest position that has this share of the most room
LEAST_LETTERS = 4  # a caption cut to fewer says nothing


class Tag(NamedTuple):
    """A line of text and its box."""

    text: str
    lettering: Lettering
    left: float
    top: float
    right: float
    bottom: float


def place_tags(
    outlines: Sequence[np.ndarray], texts: Sequence[tuple[str, str]], size: tuple[int, int], height: float
) -> list[Tag]:
    """A tag for each outline's (number, caption), in letters up to `height`, within a picture of `size`.

    The caption is shortened to fit, and the number never. Small objects choose first, since they have the least room.
    """
    areas = [cv2.contourArea(corners.astype(np.float32)) for corners in outlines]
    tags: dict[int, Tag] = {}
    for index in np.argsort(areas).tolist():
        lettering = Lettering.about(min(height, SHARE_OF_SIDE * areas[index] ** 0.5))
        number, caption = texts[index]
        tags[index] = _place(outlines[index], number, caption, lettering, size, list(tags.values()))
    return [tags[index] for index in range(len(outlines))]


def _place(
    corners: np.ndarray, number: str, caption: str, lettering: Lettering, size: tuple[int, int], others: list[Tag]
) -> Tag:
    tall = lettering.line_height
    highest, lowest = np.clip([corners[:, 1].min() + 1, corners[:, 1].max() - tall - 1], 0, max(0, size[1] - tall))
    tops = np.linspace(highest, lowest, POSITIONS)
    (upper_left, upper_right), (lower_left, lower_right) = _chords(corners, tops), _chords(corners, tops + tall)
    lefts = np.maximum(upper_left, lower_left).clip(0, size[0])
    rights = np.minimum(upper_right, lower_right).clip(0, size[0])
    for other in others:  # keep to the roomier side of each tag that is in the way
        blocked = (tops < other.bottom) & (tops + tall > other.top) & (lefts < other.right) & (rights > other.left)
        before = other.left - lefts > rights - other.right
        lefts, rights = np.where(blocked & ~before, other.right, lefts), np.where(blocked & before, other.left, rights)
    room, whole = rights - lefts, f"{number} {caption}".strip()
    wanted = lettering.width(lettering.wrap(whole, size[0])[0])
    best = int(np.argmax(room >= (wanted if wanted <= room.max() else NEARLY_WIDEST * room.max())))
    (text,) = lettering.wrap(whole, room[best])
    if text != whole and len(text) <= len(number) + LEAST_LETTERS:
        text = number or lettering.wrap(whole, LEAST_LETTERS * lettering.height)[0]
    width = lettering.width(text)
    left = lefts[best] if width <= room[best] else max(0, min(corners[:, 0].mean() - width / 2, size[0] - width))
    return Tag(text, lettering, left, tops[best], left + width, tops[best] + tall)


def _chords(corners: np.ndarray, heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where a level line at each height enters and leaves a convex outline; inf and -inf if it misses."""
    (x, y), (across, down) = corners.T, (np.roll(corners, -1, 0) - corners).T
    along = (heights[:, None] - y) / np.where(down == 0, 1e-9, down)
    crossings, crossed = x + along * across, (along >= 0) & (along <= 1)
    return crossings.min(1, where=crossed, initial=np.inf), crossings.max(1, where=crossed, initial=-np.inf)
