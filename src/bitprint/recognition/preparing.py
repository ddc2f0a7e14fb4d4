"""A picture to what a gallery keeps of it."""

from dataclasses import dataclass, replace

from bitprint.errors import FeaturelessError
from bitprint.features.references import describe_reference, working_scale
from bitprint.images import Picture, encode_jpeg, fit_size, load, resize
from bitprint.model import Model
from bitprint.recognition.quality import rate

COPY_QUALITY = 75
THUMBNAIL_EXTENT, THUMBNAIL_QUALITY = 136, 80
FEWEST_POINTS = 8


@dataclass(frozen=True)
class Prepared:
    """All that a gallery keeps of a picture, whatever it is called."""

    quality: int
    reasons: tuple[str, ...]
    size: tuple[int, int]
    digest: bytes
    points: bytes
    order_known: bool  # False when red and blue may be swapped
    thumbnail: bytes  # a JPEG that is quick to decode, for the usual check of appearance
    jpeg: bytes  # the copy
    detail: bool = False  # whether it is kept finely enough to be found by a small part


def prepare(picture: Picture, model: Model, detail: bool = False) -> Prepared:
    """Describe a reference, rate it, and make its copy."""
    points, contrast = describe_reference(picture)
    if len(points) < FEWEST_POINTS:
        raise FeaturelessError(f"{picture.name}: nothing to describe: the picture is blank, too plain or too small")
    quality, reasons = rate(points, contrast, picture.size)
    copy = picture.rgb(fit_size(picture.size, min(working_scale(picture.size), 1)))
    thumbnail = resize(copy, fit_size(picture.size, min(working_scale(picture.size, THUMBNAIL_EXTENT), 1)))
    files = encode_jpeg(thumbnail, THUMBNAIL_QUALITY), encode_jpeg(copy, COPY_QUALITY)
    return Prepared(
        quality, reasons, picture.size, picture.digest, points.to_bytes(), picture.order_known, *files, detail
    )


def redescribe(prepared: Prepared, model: Model) -> Prepared:
    """New points, thumbnail, quality and reasons, from the stored copy."""
    copy = load(prepared.jpeg)
    points, contrast = describe_reference(copy)
    quality, reasons = rate(points, contrast, prepared.size) if len(points) else (0, ("few points: 0",))
    thumbnail = copy.rgb(fit_size(copy.size, min(working_scale(copy.size, THUMBNAIL_EXTENT), 1)))
    small_jpeg = encode_jpeg(thumbnail, THUMBNAIL_QUALITY)
    return replace(prepared, quality=quality, reasons=reasons, points=points.to_bytes(), thumbnail=small_jpeg)
