"""Numbered outlines and labels on a photo."""

import io
import math
from collections.abc import Iterable, Sequence

import numpy as np
from PIL import Image, ImageDraw

from bitprint.drawing.legend import Pictures, with_legend
from bitprint.drawing.marks import DARK, DIFFERENT, WHITE, colour_of, dots, outline
from bitprint.drawing.tags import place_tags
from bitprint.images import Channels, PictureLike, load
from bitprint.reading_order import Placed, in_reading_order
from bitprint.results import Result

NAMED_RIVALS = 3
UNITS_ACROSS = 400  # lines and letters are sized in units, of which a square picture has this many along a side
LETTER_UNITS = 9
CROWD = 12  # with more objects than this, lines get thinner


def draw(
    photo: PictureLike,
    result: Result | Iterable[Result],
    gallery: Pictures | None = None,
    channels: Channels = None,
    *,
    points: bool = False,
    numbers: bool = True,
) -> Image.Image:
    """The upright photo at its own size, with each object's outline and label.

    Matches are green, ambiguous objects amber and unlisted ones blue. Red boxes mark where an object differs from
    the reference.

    Args:
        photo: as given to `recognize`.
        result: from `recognize`, or the list from `recognize_all`.
        gallery: if given, a panel to the right of the photo lists every reference that was seen.
        channels: "bgr" for an array in OpenCV's order.
        points: also show the points that support each match.
        numbers: number the objects in reading order, when there are several or there is a panel.
    """
    picture, results = load(photo, channels), [result] if isinstance(result, Result) else list(result)
    return render(picture.rgb(), picture.size, results, gallery, points, numbers)


def render(
    pixels: np.ndarray,
    size: tuple[int, int],
    results: Sequence[Result],
    gallery: Pictures | None,
    points: bool = False,
    numbers: bool = True,
) -> Image.Image:
    """As `draw`, on RGB pixels that show a photo of `size` at any scale."""
    objects, canvas, zoom = in_reading_order(results), pixels.copy(), pixels.shape[1] / size[0]
    if not objects:
        return Image.fromarray(canvas)
    unit = max(1.0, math.sqrt(canvas[..., 0].size) / UNITS_ACROSS)
    stroke = max(1.0, unit * min(1, CROWD / len(objects)) ** 0.5)
    for placed in objects:
        outline(canvas, placed.match.content_corners * zoom, colour_of(placed.result), DARK, stroke)
        if points:
            dots(canvas, placed.match.points * zoom, colour_of(placed.result), stroke)
        for corners in placed.match.differences:
            outline(canvas, corners * zoom, DIFFERENT, WHITE, 0.7 * stroke)
    image = Image.fromarray(canvas)
    numbered = numbers and (len(objects) > 1 or gallery is not None)
    texts = [(str(placed.number) * numbered, _caption(placed)) for placed in objects]
    tags = place_tags([one.match.content_corners * zoom for one in objects], texts, image.size, LETTER_UNITS * unit)
    for placed, tag in zip(objects, tags, strict=True):
        tag.lettering.tag(ImageDraw.Draw(image), tag.left, tag.top, tag.text, colour_of(placed.result))
    return image if gallery is None else with_legend(image, objects, gallery, points)


def as_png(image: Image.Image) -> bytes:
    """The picture as a PNG file."""
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=2)
    return file.getvalue()


def _caption(placed: Placed) -> str:
    if rivals := placed.result.rivals:
        names = " or ".join(rival.label for rival in rivals[:NAMED_RIVALS])
        return f"{names} or {len(rivals) - NAMED_RIVALS} more?" if len(rivals) > NAMED_RIVALS else f"{names}?"
    name = placed.match.label + " (mirrored)" * placed.match.mirrored
    return name if placed.result.best else f"unknown, resembles {name}"
