"""JPEG files: their segments, and simplejpeg's quick codec where it is installed."""

import io
import re
from collections.abc import Iterator
from itertools import islice

import numpy as np
from PIL import Image

from bitprint.errors import PictureError

try:
    import simplejpeg
except ImportError:  # it has no wheel for some Pythons and machines; Pillow then does its work
    simplejpeg = None

SIGNATURE = b"\xff\xd8\xff"
END_MARKER = b"\xff\xd9"
BASELINE, PROGRESSIVE, START_OF_SCAN, EXIF, ADOBE, COMMENT = 0xC0, 0xC2, 0xDA, 0xE1, 0xEE, 0xFE
FRAME_MARKERS = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
TELLING = FRAME_MARKERS | {EXIF}  # XMP has the marker of EXIF
DCT_FRAME_MARKERS = (0xC0, 0xC1, 0xC2, 0xC9, 0xCA)  # baseline, extended and progressive, as against lossless
MAX_SCANS = 500  # encoders write about ten; each costs a pass over the picture, and may take only a few bytes
MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")  # the excluded codes have no length after them
SCAN = re.compile(rb"\xff\xda\x00[\x08\x0a\x0c\x0e][\x01-\x04]")


def encode_jpeg(rgb: np.ndarray, quality: int = 90) -> bytes:
    """A baseline JPEG of RGB pixels, with no metadata."""
    if simplejpeg:
        return simplejpeg.encode_jpeg(np.ascontiguousarray(rgb), quality, colorsubsampling="420", fastdct=True)
    file = io.BytesIO()
    Image.fromarray(rgb).save(file, "JPEG", quality=quality, subsampling="4:2:0")
    return file.getvalue()


def decode_quickly(data: bytes, size: tuple[int, int] = (0, 0), reduction: int = 1) -> np.ndarray | None:
    """(h, w, 3) uint8 at 1 / `reduction` of its `size`. None without simplejpeg, or if the pixels' data has a flaw."""
    if not simplejpeg:
        return None
    whole = data if data.endswith(END_MARKER) else data + END_MARKER
    width, height = -(-size[0] // reduction), -(-size[1] // reduction)
    try:
        return simplejpeg.decode_jpeg(whole, fastupsample=True, min_width=width, min_height=height)
    except ValueError:
        return None


def plain_size(data: bytes) -> tuple[int, int] | None:
    """(width, height) of a sound, 8-bit JPEG in grey or colour, with no EXIF or XMP that could turn it.

    None for any other file, or without simplejpeg. Pillow takes many times longer over a header.
    """
    if not simplejpeg or not data.startswith(SIGNATURE):
        return None
    kinds = [(marker, data[span.start + 4 : span.start + 5]) for marker, span in _segments(data) if marker in TELLING]
    if kinds != [(BASELINE, b"\x08")] and (kinds != [(PROGRESSIVE, b"\x08")] or _has_too_many_scans(data)):
        return None
    try:
        height, width, colours, _ = simplejpeg.decode_jpeg_header(data)
    except (ValueError, KeyError):  # it has no name for an unusual subsampling
        return None
    return (width, height) if colours in ("YCbCr", "Gray") else None


def is_reducible(data: bytes) -> bool:
    """Whether it can be decoded at reduced size. Asked that of a lossless JPEG, libjpeg overruns its buffer."""
    return next((marker for marker, _ in _segments(data) if marker in FRAME_MARKERS), None) in DCT_FRAME_MARKERS


def check_scans(data: bytes) -> None:
    """Refuse a progressive JPEG with so many scans that decoding it would take minutes."""
    if _has_too_many_scans(data):
        raise PictureError(f"it is over the limit of {MAX_SCANS} progressive scans")


def versions(data: bytes) -> Iterator[bytes]:
    """The file as it is, then with no metadata but EXIF, then with none. All hold the same pixels."""
    yield data
    for keep_exif in (True, False):
        parts = [data[:2]]
        for marker, span in _segments(data):
            segment = data[span]
            if not (0xE0 <= marker <= 0xEF or marker == COMMENT) or _is_wanted(marker, segment[4:], keep_exif):
                parts.append(segment)
        yield b"".join(parts)


def _has_too_many_scans(data: bytes) -> bool:
    return any(islice(SCAN.finditer(data), MAX_SCANS, None))


def _is_wanted(marker: int, content: bytes, keep_exif: bool) -> bool:
    if marker == EXIF:
        return keep_exif and content.startswith(b"Exif\0\0")
    return marker == ADOBE and len(content) >= 12  # it tells how the colours are coded


def _segments(data: bytes) -> Iterator[tuple[int, slice]]:
    """Each segment's marker and place, passing over stray bytes as libjpeg does. The first scan runs to the end."""
    at = 2
    while found := MARKER.search(data, at):
        start, marker = found.start(), found[0][1]
        if marker == START_OF_SCAN:
            yield marker, slice(start, None)
            return
        at = start + 2 + max(2, int.from_bytes(data[start + 2 : start + 4]))
        yield marker, slice(start, at)
