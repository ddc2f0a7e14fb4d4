"""PNG files without the metadata that could stop their pixels from being read."""

import struct
import zlib
from collections.abc import Iterator

SIGNATURE = b"\x89PNG\r\n\x1a\n"
HEADER_CHUNKS = (b"IHDR", b"PLTE", b"tRNS")
TEXT_CHUNKS = (b"tEXt", b"zTXt", b"iTXt")
ORIENTATION_KEYWORDS = (b"Raw profile type exif\0", b"XML:com.adobe.xmp\0")


def versions(data: bytes) -> Iterator[bytes]:
    """The file with only the metadata that may hold an orientation, then with only EXIF, then with none.

    The metadata is put before the pixels, so that it can be read without decoding them.
    """
    header, exif, texts = [], [], []
    pixels: list[memoryview] = []
    for kind, chunk in _chunks(data):
        if kind in HEADER_CHUNKS and not pixels:
            header.append(chunk)
        elif kind == b"IDAT":
            pixels.append(chunk)
        elif kind == b"eXIf" and _is_sound(chunk):
            exif.append(chunk)
        elif kind in TEXT_CHUNKS and bytes(chunk[8:40]).startswith(ORIENTATION_KEYWORDS) and _is_sound(chunk):
            texts.append(chunk)
    for metadata in (exif + texts, exif, []):
        yield b"".join([SIGNATURE, *header, *metadata, *pixels])


def _chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    """Each chunk's type, and the whole of it: length, type, content and checksum."""
    view, at = memoryview(data), len(SIGNATURE)
    while at + 8 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, at)
        if kind == b"IEND":
            return
        yield kind, view[at : at + length + 12]
        at += length + 12


def _is_sound(chunk: memoryview) -> bool:
    return zlib.crc32(chunk[4:-4]) == int.from_bytes(chunk[-4:])
