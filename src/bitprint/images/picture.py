"""One loader for every kind of input."""

import hashlib
import math
import os
import struct
from pathlib import Path
from typing import IO, Literal, TypeAlias, Union

import cv2
import numpy as np
from PIL import Image

from bitprint.errors import ArgumentError, PictureError, PictureTooLargeError
from bitprint.images.decoding import decode, decode_file, open_image, upright_size
from bitprint.images.formats import ONE_PAGE_SUFFIXES
from bitprint.images.jpeg import decode_quickly, plain_size
from bitprint.images.limits import check_size, reading
from bitprint.images.pages import Page, list_pages, only_page, page_pixels
from bitprint.images.pixels import fit_size, to_grey, to_rgb
from bitprint.images.resampling import resize

PictureLike: TypeAlias = Union[
    str, os.PathLike[str], bytes, bytearray, memoryview, IO[bytes], Image.Image, np.ndarray, Page, "Picture"
]
Channels: TypeAlias = Literal["rgb", "bgr"] | None

MAX_FILE_BYTES = 2_200_000_000  # room for the largest picture allowed, uncompressed at 16 bits with alpha
REDUCTIONS = (8, 4, 2, 1)  # a JPEG can be decoded at these fractions of its size, for less work
STRETCH = 1.05  # a decode this much too small is enlarged, rather than made again at twice the size


class Picture:
    """An upright picture whose pixels are decoded when asked for, at no more than the size needed.

    Attributes:
        name: the path, or a word for the kind of input; for messages.
        size: (width, height), upright, at the original size.
        data: the file's bytes; None for an array, a Pillow image or a page.
        order_known: False for a colour array of which nobody said whether it is RGB or BGR.
    """

    def __init__(self, name: str, source: bytes | np.ndarray, order_known: bool = True) -> None:
        self.name, self.order_known = name, order_known
        self.data = source if isinstance(source, bytes) else None
        self._decoded = np.empty((0, 0, 3), np.uint8) if isinstance(source, bytes) else np.ascontiguousarray(source)
        self._grey: np.ndarray | None = None
        self._digest: bytes | None = None
        self._header: Image.Image | None = None
        self._is_plain = False  # a JPEG that needs nothing of Pillow, unless its pixels' data has a flaw
        if self.data is None:
            self.size = self._decoded.shape[1], self._decoded.shape[0]
        elif size := plain_size(self.data):
            check_size(*size)
            self.size, self._is_plain = size, True
        else:
            self._header = open_image(self.data)
            self.size = upright_size(self._header)

    @property
    def extent(self) -> float:
        """The side of a square of the same area: a measure of size that is fair to panoramas."""
        return math.sqrt(self.size[0] * self.size[1])

    @property
    def digest(self) -> bytes:
        """What makes two inputs the same picture: the file's bytes, or else the pixels."""
        if self._digest is None:  # not cached_property: on Python 3.11 all threads share its lock
            content = self._decoded.data if self.data is None else self.data
            self._digest = hashlib.sha256(content).digest()[:16] + struct.pack("<II?", *self.size, self.order_known)
        return self._digest

    def decoded(self, scale: float = 1.0) -> np.ndarray:
        """(h, w, 3) uint8 RGB at `scale` of the original size or larger, whichever is at hand. Do not write to it."""
        reduction = next((r for r in REDUCTIONS if r * scale <= STRETCH), 1)
        if self.data is not None and self._decoded.shape[1] < max(1, self.size[0] // reduction):
            with reading(self.name):
                pixels = decode_quickly(self.data, self.size, reduction) if self._is_plain else None
                if pixels is None:
                    image, self._header = self._header or open_image(self.data), None
                    pixels = decode_file(image, self.data, reduction)
                self._decoded, self._grey = pixels, None
        return self._decoded

    def rgb(self, size: tuple[int, int] | None = None) -> np.ndarray:
        """(h, w, 3) uint8 RGB at exactly (width, height); by default the original size. Do not write to it."""
        size = size or self.size
        return resize(self.decoded(size[0] / self.size[0]), size)

    def grey(self, size: tuple[int, int] | None = None, share: float = 1) -> np.ndarray:
        """As `rgb`, but (h, w). It may be enlarged from a decode that has only a `share` of that resolution."""
        size = size or self.size
        colour = self.decoded(share * size[0] / self.size[0])
        if self._grey is None:
            self._grey = to_grey(colour)
        return resize(self._grey, size)

    def size_within(self, side: int) -> tuple[int, int]:
        """The size at which the longer side is at most `side`."""
        return fit_size(self.size, min(1, side / max(self.size)))

    def __reduce__(self) -> tuple[type, tuple[str, bytes | np.ndarray, bool]]:
        return Picture, (self.name, self._decoded if self.data is None else self.data, self.order_known)


class Mirrored(Picture):
    """Another picture, flipped left to right. It decodes through that one, so nothing is decoded twice."""

    def __init__(self, original: Picture) -> None:
        super().__init__(original.name, np.empty((0, 0, 3), np.uint8), original.order_known)
        self.original, self.size = original, original.size

    def decoded(self, scale: float = 1.0) -> np.ndarray:
        pixels = self.original.decoded(scale)
        if pixels.shape != self._decoded.shape:
            self._decoded, self._grey = cv2.flip(pixels, 1), None
        return self._decoded


def load(source: PictureLike, channels: Channels = None) -> Picture:
    """Open a path, bytes, a binary file object, a Pillow image, a NumPy array or a page from `pages_of`.

    A file of several pages is refused, since it is not one picture.
    `channels` says whether a colour array is "rgb" or "bgr"; the other kinds of input know their own order.
    """
    if channels not in (None, "rgb", "bgr"):
        raise ArgumentError(f'channels must be "rgb", "bgr" or None, not {channels!r}')
    if isinstance(source, Picture):
        return source
    name = name_of(source)
    with reading(name):
        if isinstance(source, np.ndarray):
            return _from_array(name, source, channels)
        if isinstance(source, Image.Image):
            check_size(*source.size)
            return Picture(name, decode(source))
        if isinstance(source, Page):
            return Picture(name, page_pixels(source))
        data = _file_bytes(source)
        page = only_page(data)
        return Picture(name, data if page is None else page_pixels(page))


def pages_of(source: PictureLike) -> list[PictureLike]:
    """The pictures that an input holds: a `Page` for each page of a PDF or TIFF that has several, or else itself.

    Pages are decoded only when they are used. A file that cannot be read is returned as it is, so that the error
    comes where it is used.

    >>> photo = np.zeros((40, 30), np.uint8)
    >>> [page is photo for page in pages_of(photo)]
    [True]
    """
    if isinstance(source, Picture | Page | Image.Image | np.ndarray):
        return [source]
    try:
        with reading(name := name_of(source)):
            if isinstance(source, str | os.PathLike):
                path = Path(source)
                listed = path.suffix.lower() not in ONE_PAGE_SUFFIXES and path.is_file()  # a pipe reads only once
                pages = list_pages(path, name) if listed else []
            else:
                data = _file_bytes(source)
                if hasattr(source, "read") and not getattr(source, "seekable", bool)():
                    source = data
                pages = list_pages(data, name)
    except PictureError:
        return [source]
    return [*pages] if len(pages) > 1 else [source]


def name_of(source: object) -> str:
    """What to call an input in a message."""
    if isinstance(source, str | os.PathLike):
        return os.fsdecode(source)
    name = getattr(source, "filename", None) or getattr(source, "name", None)
    return name if isinstance(name, str) else f"<{type(source).__name__}>"


def _file_bytes(source: object) -> bytes:
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        if path.stat().st_size > MAX_FILE_BYTES:
            raise PictureTooLargeError(f"the file is over the limit of {MAX_FILE_BYTES / 1e9} GB")
        return path.read_bytes()
    if hasattr(source, "read"):
        if hasattr(source, "seek") and getattr(source, "seekable", bool)():
            source.seek(0)  # as Pillow does: a buffer that was just written is read whole
        source = source.read()
    if not isinstance(source, bytes | bytearray | memoryview):
        raise PictureError("a picture is a path, bytes, a binary file object, a Pillow image or a NumPy array")
    return bytes(source)


def _from_array(name: str, array: np.ndarray, channels: Channels) -> Picture:
    if array.ndim not in (2, 3) or array.shape[2:] not in ((), (1,), (2,), (3,), (4,)):
        raise PictureError(f"the shape must be (height, width) or (height, width, 1 to 4), not {array.shape}")
    if array.dtype.kind not in "buif":
        raise PictureError(f"pixels must be integers, floats or booleans, not {array.dtype}")
    check_size(array.shape[1], array.shape[0])
    rgb = to_rgb(np.asarray(array))
    if channels == "bgr":
        rgb = cv2.cvtColor(rgb, cv2.COLOR_BGR2RGB)
    return Picture(name, rgb, order_known=channels is not None or array.shape[2:] < (3,))
