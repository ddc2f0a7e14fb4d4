"""One call for every detector."""

from numbers import Integral

import numpy as np

from bitprint.errors import ArgumentError
from bitprint.features.description import Description
from bitprint.features.opencv import BIT_COUNTS, describe_opencv
from bitprint.images import PictureLike, fit_size, load

DETECTORS = ("native", *BIT_COUNTS)
NATIVE_SIDE = 480
NARROWEST = 60  # a strip is described at this width at least
OPENCV_SIDE = 1024  # OpenCV's detectors see a picture as it is, as in the papers, unless it is larger than this
LARGEST_SIDE = 8192


def describe(picture: PictureLike, detector: str = "native", count: int = 500, side: int | None = None) -> Description:
    """Find up to `count` keypoints in a picture and describe each with bits. A blank picture has none.

    Args:
        picture: a path, bytes, a file object, a Pillow image or an array.
        detector: "native" (256 bits), "orb" (256), "brisk" (512) or "akaze" (486).
        count: the most descriptors to keep.
        side: the picture is resized until its longer side has this many pixels. Lower it to ignore noise and fine
            detail. By default 480 for "native"; the others see the picture unchanged, up to 1024.
    """
    if detector not in DETECTORS:
        raise ArgumentError(f"detector must be one of {', '.join(DETECTORS)}, not {detector!r}")
    if not isinstance(count, Integral) or count < 1:
        raise ArgumentError(f"count must be a whole number, 1 or more, not {count!r}")
    if side is not None and not (isinstance(side, Integral) and 1 <= side <= LARGEST_SIDE):
        raise ArgumentError(f"side must be a whole number from 1 to {LARGEST_SIDE}, not {side!r}")
    loaded = load(picture)
    if detector == "native":
        from bitprint.features.descriptor import to_words
        from bitprint.features.native import Pyramid
        from bitprint.model import default_model

        scale = side / max(loaded.size) if side else _native_scale(loaded.size)
        patches = Pyramid(loaded, scale, default_model()).measure(count)
        packed = to_words(patches.gradients, default_model().descriptor)[:, :4].copy().view(np.uint8)
        return Description(packed, 8 * packed.shape[1], *patches[:4], loaded.size, "native")
    size = fit_size(loaded.size, side / max(loaded.size)) if side else loaded.size_within(OPENCV_SIDE)
    return describe_opencv(loaded, detector, count, size)


def _native_scale(size: tuple[int, int]) -> float:
    return min(max(NATIVE_SIDE / max(size), NARROWEST / min(size)), LARGEST_SIDE / max(size))
