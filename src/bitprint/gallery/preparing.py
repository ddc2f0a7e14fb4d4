"""A picture to what a gallery keeps of it."""

import hashlib
import struct

from bitprint.errors import FeaturelessError
from bitprint.features.references import describe_reference, working_scale
from bitprint.gallery.quality import rate
from bitprint.gallery.store import Prepared
from bitprint.images import Picture, encode_jpeg, fit_size

COPY_QUALITY = 75
FEWEST_POINTS = 8


def digest_of(picture: Picture) -> bytes:
    """What makes two inputs the same picture: the file's bytes, or else the pixels."""
    content = picture.rgb().data if picture.data is None else picture.data
    return hashlib.sha256(content).digest()[:16] + struct.pack("<II?", *picture.size, picture.order_known)


def prepare(picture: Picture, digest: bytes | None = None) -> Prepared:
    """Describe a reference, rate it, and make its copy."""
    points, contrast = describe_reference(picture)
    if len(points) < FEWEST_POINTS:
        raise FeaturelessError(f"{picture.name}: nothing to describe: the picture is blank, too plain or too small")
    quality, reasons = rate(points, contrast, picture.size)
    jpeg = encode_jpeg(picture.rgb(fit_size(picture.size, min(working_scale(picture.size), 1))), COPY_QUALITY)
    return Prepared(
        quality, reasons, picture.size, digest or digest_of(picture), points.to_bytes(), jpeg, picture.order_known
    )
