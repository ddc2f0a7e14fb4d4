"""Outlines, labels and supporting points on a photo, and the references beside it."""

import io
import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Protocol

import cv2
import numpy as np
from PIL import Image, ImageDraw

from bitprint.drawing.lettering import write_tag
from bitprint.errors import BitprintError
from bitprint.images import Channels, PictureLike, fit_size, load
from bitprint.results import Match, Result

MATCHED, UNDECIDED, PANEL = (22, 190, 110), (255, 176, 32), (28, 31, 38)
MOST_BESIDE = 12  # references shown next to the photo
MOST_MARKS = 120  # supporting points shown for one object; more would hide it
NAMED_RIVALS = 3
SUBPIXEL = 4  # bits of fraction in OpenCV's drawing coordinates
Colour = tuple[int, int, int]


class Pictures(Protocol):
    """A gallery, as far as drawing needs one."""

    def picture(self, id: int) -> bytes:
        """A reference's copy."""


def draw(
    photo: PictureLike, result: Result | Iterable[Result], gallery: Pictures | None = None, channels: Channels = None
) -> Image.Image:
    """The upright photo at its own size, with each object's outline, label and supporting points.

    Args:
        photo: as given to `recognize`.
        result: from `recognize`, or the list from `recognize_all`. Matches are green and ambiguous objects amber.
        gallery: if given, the references are shown in a panel to the right of the photo.
        channels: "bgr" for an array in OpenCV's order.
    """
    picture = load(photo, channels)
    return render(picture.rgb(), picture.size, [result] if isinstance(result, Result) else list(result), gallery)


def render(
    pixels: np.ndarray, size: tuple[int, int], results: Sequence[Result], gallery: Pictures | None
) -> Image.Image:
    """As `draw`, on RGB pixels that show a photo of `size` at any scale."""
    canvas, zoom = pixels.copy(), pixels.shape[1] / size[0]
    unit = max(1.0, math.sqrt(canvas[..., 0].size) / 400)
    found = [(result, MATCHED if result.best else UNDECIDED) for result in results if result.tied]
    for result, colour in found:
        corners = _fixed(result.candidates[0].corners * zoom)
        for ink, width in ((PANEL, 2.6), (colour, 1.4)):
            cv2.polylines(canvas, [corners], True, ink, round(width * unit), cv2.LINE_AA, SUBPIXEL)
        _mark(canvas, result.candidates[0].points * zoom, colour, unit)
    image = Image.fromarray(canvas)
    for result, colour in found:
        corners = result.candidates[0].corners * zoom
        write_tag(
            ImageDraw.Draw(image), image.size, corners[corners.sum(1).argmin()], _caption(result), colour, 9 * unit
        )
    shown = {
        match.reference_id: (match, colour) for result, colour in found for match in result.candidates[: result.tied]
    }
    return (
        _with_references(image, list(shown.values())[:MOST_BESIDE], gallery) if gallery is not None and shown else image
    )


def as_png(image: Image.Image) -> bytes:
    """The picture as a PNG file."""
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=2)
    return file.getvalue()


def _caption(result: Result) -> str:
    if result.best:
        return result.best.label + " (mirrored)" * result.best.mirrored
    names = " or ".join(rival.label for rival in result.rivals[:NAMED_RIVALS])
    return f"{names} or {result.tied - NAMED_RIVALS} more?" if result.tied > NAMED_RIVALS else f"{names}?"


def _fixed(points: np.ndarray) -> np.ndarray:
    return np.rint((points - 0.5).clip(-1e6, 1e6) * (1 << SUBPIXEL)).astype(np.int32)


def _mark(canvas: np.ndarray, points: np.ndarray, colour: Colour, unit: float) -> None:
    for point in _fixed(points[:: len(points) // MOST_MARKS + 1]).tolist():
        for ink, radius in (((255, 255, 255), 1.7), (colour, 1.1)):
            cv2.circle(canvas, point, round(radius * unit * (1 << SUBPIXEL)), ink, -1, cv2.LINE_AA, SUBPIXEL)


def _with_references(photo: Image.Image, shown: list[tuple[Match, Colour]], gallery: Pictures) -> Image.Image:
    rows = min(len(shown), math.ceil(math.sqrt(1.5 * len(shown))))
    height = max(photo.height, 120 * rows)
    cell_width, cell_height = round(0.62 * height / rows), height // rows
    gap = max(4, cell_height // 30)
    sheet = Image.new("RGB", (photo.width + cell_width * math.ceil(len(shown) / rows) + gap, height), PANEL)
    sheet.paste(photo, (0, (height - photo.height) // 2))
    for place, (match, colour) in enumerate(shown):
        with suppress(BitprintError):  # it has been removed since, or the gallery closed
            copy, text = load(gallery.picture(match.reference_id)), max(10, cell_height / 24)
            room = (cell_width - gap) / copy.size[0], (cell_height - 2 * gap - 1.5 * text) / copy.size[1]
            pixels = copy.rgb(fit_size(copy.size, min(room))).copy()
            far_corner = np.linalg.solve(match.homography, [*match.corners[2], 1])
            _mark(
                pixels,
                match.reference_points * pixels.shape[1] * far_corner[2] / far_corner[0],
                colour,
                max(1, text / 16),
            )
            left = photo.width + gap + place // rows * cell_width
            top = place % rows * cell_height + round((cell_height - pixels.shape[0] + 1.5 * text) / 2)
            sheet.paste(Image.fromarray(pixels), (left, top))
            write_tag(
                ImageDraw.Draw(sheet), (left + cell_width - gap, height), (left, top), match.label, colour, text, left
            )
    return sheet
