"""How large a picture may be, and what users are told when one cannot be read."""

import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import cv2
from PIL import Image, UnidentifiedImageError

from bitprint.errors import BitprintError, OutOfMemoryError, PictureError, PictureTooLargeError

MAX_PIXELS = 270_000_000  # phones write 200 million; this admits 16,384 x 16,384
OVER_LIMIT = f"over the limit of {MAX_PIXELS // 10**6} megapixels"

# Pillow's limit and Python's warning filters belong to the whole process, so one thread at a time changes each.
_pillow_limit, _warning_filters = threading.RLock(), threading.Lock()
if hasattr(os, "register_at_fork"):  # a child must not inherit a lock that another thread holds
    for _lock in (_warning_filters, _pillow_limit):  # a fork takes them last first, as a reader does
        os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


def check_size(width: int, height: int) -> None:
    """Refuse a picture with no pixels or with too many."""
    if width < 1 or height < 1:
        raise PictureError("it has no pixels")
    if width * height > MAX_PIXELS:
        raise PictureTooLargeError(f"{width} x {height} is {OVER_LIMIT}")


def near_pillow_limit(size: tuple[int, int]) -> bool:
    """Whether Pillow might object to decoding this size. Its AVIF decoder does so from half of its limit."""
    return Image.MAX_IMAGE_PIXELS is not None and size[0] * size[1] > Image.MAX_IMAGE_PIXELS // 2


@contextmanager
def pillow_limit_raised() -> Iterator[None]:
    """Let Pillow read all that `check_size` allows. Only huge pictures need this, and so they take turns in memory."""
    with _pillow_limit:
        before, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, 2 * MAX_PIXELS
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = before


@contextmanager
def no_warnings() -> Iterator[None]:
    """Pillow warns of sizes that are within our limit, and of flaws in metadata that it then reads past."""
    with _warning_filters, warnings.catch_warnings(action="ignore"):
        yield


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn whatever goes wrong with a picture into one line that names it and the cause."""
    try:
        yield
    except BitprintError as error:
        raise type(error)(f"{name}: {error}") from None
    except Image.DecompressionBombError:
        raise PictureTooLargeError(f"{name}: {OVER_LIMIT}") from None
    except UnidentifiedImageError:
        raise PictureError(f"{name}: not a picture in a known format, or damaged at its start") from None
    except Exception as error:  # on damaged data, Pillow's decoders raise almost any type
        if _is_out_of_memory(error):
            raise OutOfMemoryError(f"{name}: there is not enough memory to read it") from None
        cause = getattr(error, "strerror", None) or f"truncated or damaged ({' '.join(str(error).split())})"
        raise PictureError(f"{name}: {cause}") from error


def _is_out_of_memory(error: Exception) -> bool:
    if isinstance(error, cv2.error):
        return error.code == cv2.Error.StsNoMem
    return isinstance(error, MemoryError) or "out of memory" in str(error).lower()  # as Pillow's codecs put it
