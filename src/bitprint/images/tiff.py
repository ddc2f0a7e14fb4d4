"""The pages of a TIFF file.

Pillow reaches a page by reading all those before it, stops at the first that it cannot decode, takes thumbnails for
pages, and gives up on a page if one tag is damaged. So the directories are read here, and Pillow is shown a view.
"""

import io
import struct
from typing import IO, Any, NamedTuple, cast

NEW_SUBFILE_TYPE, SUBFILE_TYPE, IMAGE_WIDTH = 254, 255, 256
NO_PAGE = 0b101  # NewSubfileType's bits for a reduced copy and for a transparency mask
REDUCED_COPY = 2  # the older SubfileType's value for a reduced copy
INTEGERS = {3: "H", 4: "I"}  # the types SHORT and LONG, as `struct` formats
TYPE_BYTES = {3: 2, 4: 4, 5: 8, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 13: 4, 16: 8, 17: 8, 18: 8}  # the others take 1


class Entry(NamedTuple):
    """A tag of a directory. `value` holds its values if they fit, and otherwise their offset."""

    tag: int
    type: int
    length: int
    value: bytes


class Tiff:
    """The directories of an open file. Reading past its end raises `struct.error`."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._size = file, file.seek(0, io.SEEK_END)
        file.seek(0)
        header = file.read(4)
        big = b"+" in header  # a BigTIFF has 64-bit counts and offsets
        self._order = "<" if header.startswith(b"II") else ">"
        self._count = struct.Struct(self._order + ("Q" if big else "H"))
        self._offset = struct.Struct(self._order + ("Q" if big else "I"))
        self._entry = struct.Struct(self._order + ("HHQ8s" if big else "HHI4s"))
        self._first = 8 if big else 4  # where the header points to the first directory

    def page_offsets(self) -> tuple[list[int], int | None]:
        """Where each page's directory is; and, if the chain of them breaks, the offset at which it does.

        A file that holds only reduced copies has its first as a page.
        """
        self._file.seek(self._first)
        pages: list[int] = []
        first = offset = self._next(self._offset)
        seen, unread = set(), self._size  # directories that overlap could otherwise take quadratic time
        while offset and offset not in seen:
            seen.add(offset)
            try:
                entries = self._directory(offset)
                unread -= len(entries) * self._entry.size
                tags = {entry.tag: self._integer(entry) for entry in entries}
                if IMAGE_WIDTH not in tags or unread < 0:
                    return pages, offset
                if not tags.get(NEW_SUBFILE_TYPE, 0) & NO_PAGE and tags.get(SUBFILE_TYPE) != REDUCED_COPY:
                    pages.append(offset)
                offset = self._next(self._offset) if self._file.tell() < self._size else 0
            except struct.error:
                return pages, offset
        return pages or [first], None

    def view(self, offset: int) -> IO[bytes]:
        """The file, as if it began with this directory, and tags that point past its end were of an unknown type."""
        patches = {self._first: self._offset.pack(offset)}
        for place, entry in enumerate(self._directory(offset)):
            size = entry.length * TYPE_BYTES.get(entry.type, 1)
            if size > self._offset.size and self._offset.unpack(entry.value)[0] + size > self._size:
                patches[offset + self._count.size + place * self._entry.size + 2] = bytes(2)
        return cast(IO[bytes], _Patched(self._file, patches))

    def _directory(self, offset: int) -> list[Entry]:
        self._file.seek(min(offset, self._size))
        size = self._next(self._count) * self._entry.size
        if size > min(self._size - self._file.tell(), 0xFFFF * self._entry.size):
            raise struct.error("a directory runs past the end of the file")
        return [Entry(*fields) for fields in self._entry.iter_unpack(self._file.read(size))]

    def _next(self, number: struct.Struct) -> int:
        return number.unpack(self._file.read(number.size))[0]

    def _integer(self, entry: Entry) -> int:
        return struct.unpack_from(self._order + INTEGERS[entry.type], entry.value)[0] if entry.type in INTEGERS else 0


class _Patched:
    """A file that reads with other bytes at a few offsets."""

    def __init__(self, file: IO[bytes], patches: dict[int, bytes]) -> None:
        self._file = file
        self._bytes = {start + k: byte for start, patch in patches.items() for k, byte in enumerate(patch)}

    def read(self, size: int = -1) -> bytes:
        start = self._file.tell()
        data = bytearray(self._file.read(size))
        here = range(start, start + len(data))
        for at in here if len(here) < len(self._bytes) else self._bytes:
            if at in here and at in self._bytes:
                data[at - start] = self._bytes[at]
        return bytes(data)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)
