"""A picture to what a gallery keeps of it."""

from dataclasses import dataclass, replace

import numpy as np

from bitprint.errors import FeaturelessError
from bitprint.features.references import describe_reference, working_scale
from bitprint.images import Picture, encode_jpeg, fit_size, load, resize
from bitprint.model import Model
from bitprint.recognition.quality import rate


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
    tuned = model.references
    copy = picture.rgb(picture.size_within(round(tuned.copy_side_px * (tuned.detail_zoom if detail else 1))))
    described = describe_reference(picture, model, detail)
    points = described.points
    if len(points) < tuned.fewest_points:
        raise FeaturelessError(f"{picture.name}: nothing to describe: the picture is blank, too plain or too small")
    quality, reasons = rate(picture, points, picture.size, model)
    files = _thumbnail_of(copy, model), encode_jpeg(copy, tuned.copy_quality)
    return Prepared(
        quality, reasons, picture.size, picture.digest, described.to_bytes(), picture.order_known, *files, detail
    )


def redescribe(prepared: Prepared, model: Model) -> Prepared:
    """New points, thumbnail, quality and reasons, from the stored copy."""
    copy = load(prepared.jpeg)
    thumbnail, described = _thumbnail_of(copy.rgb(), model), describe_reference(copy, model, prepared.detail)
    points = described.points
    quality, reasons = rate(copy, points, prepared.size, model) if len(points) else (0, ("few points: 0",))
    return replace(prepared, quality=quality, reasons=reasons, points=described.to_bytes(), thumbnail=thumbnail)


def _thumbnail_of(copy: np.ndarray, model: Model) -> bytes:
    tuned, size = model.references, (copy.shape[1], copy.shape[0])
    scale = min(working_scale(size, tuned.thumbnail_extent_px, tuned), 1)
    return encode_jpeg(resize(copy, fit_size(size, scale)), tuned.thumbnail_quality)
