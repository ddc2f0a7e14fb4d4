"""The pages of a TIFF file.

Pillow reaches a page by reading all those before it, stops at the first that it cannot decode, and takes thumbnails
for pages. So the directories are listed here, and Pillow is shown a file that starts at the one wanted.
"""

import io
import struct
from dataclasses import dataclass
from typing import IO, Any

NEW_SUBFILE_TYPE, SUBFILE_TYPE, IMAGE_WIDTH = 254, 255, 256
NO_PAGE = 0b101  # NewSubfileType's bits for a reduced copy and for a transparency mask
REDUCED_COPY = 2  # the older SubfileType's value for a reduced copy
INTEGERS = {3: "H", 4: "I"}  # the types SHORT and LONG, as `struct` formats


@dataclass(frozen=True)
class Layout:
    """How a file writes numbers, as `struct` formats; and where its header points to the first directory."""

    order: str
    count: str
    offset: str
    first: int

    @classmethod
    def of(cls, file: IO[bytes]) -> "Layout":
        """Read it from the header. A BigTIFF has 64-bit counts and offsets."""
        file.seek(0)
        header = file.read(4)
        order = "<" if header.startswith(b"II") else ">"
        return cls(order, "Q", "Q", 8) if b"+" in header else cls(order, "H", "I", 4)

    def read(self, file: IO[bytes], code: str) -> int:
        """The next number of the file."""
        return struct.unpack(self.order + code, file.read(struct.calcsize(self.order + code)))[0]


def first_offset(file: IO[bytes]) -> int:
    """Where the first directory is. It may be a thumbnail's."""
    layout = Layout.of(file)
    file.seek(layout.first)
    return layout.read(file, layout.offset)


def page_offsets(file: IO[bytes]) -> tuple[list[int], int | None]:
    """Where each page's directory is; and, if the chain of them breaks, the offset at which it does."""
    layout, size = Layout.of(file), file.seek(0, io.SEEK_END)
    pages, seen, unread = [], set(), size
    offset = first_offset(file)
    while offset and offset not in seen:
        seen.add(offset)
        try:
            file.seek(min(offset, size))
            tags = _directory(file, layout, unread)
            unread -= file.tell() - offset  # directories that overlap could otherwise be read without end
            if IMAGE_WIDTH not in tags:
                return pages, offset
            if not tags.get(NEW_SUBFILE_TYPE, 0) & NO_PAGE and tags.get(SUBFILE_TYPE) != REDUCED_COPY:
                pages.append(offset)
            offset = layout.read(file, layout.offset) if file.tell() < size else 0
        except struct.error:
            return pages, offset
    return pages, None


def _directory(file: IO[bytes], layout: Layout, most_bytes: int) -> dict[int, int]:
    """The tags of the directory that comes next, with their values if those are single integers."""
    entry = struct.Struct(f"{layout.order}HH{layout.offset}{struct.calcsize('<' + layout.offset)}s")
    length = layout.read(file, layout.count) * entry.size
    if length > most_bytes or len(entries := file.read(length)) < length:
        raise struct.error("the directory runs past the end of the file")
    return {
        tag: struct.unpack_from(layout.order + INTEGERS[kind], value)[0] if kind in INTEGERS else 0
        for tag, kind, _, value in entry.iter_unpack(entries)
    }


class StartingAt:
    """A TIFF file whose header reads as if the directory at `offset` were its first."""

    def __init__(self, file: IO[bytes], offset: int) -> None:
        layout = Layout.of(file)
        file.seek(0)
        self._file, self._header = file, file.read(layout.first) + struct.pack(layout.order + layout.offset, offset)

    def read(self, size: int = -1) -> bytes:
        at = self._file.tell()
        data = self._file.read(size)
        changed = self._header[at : at + len(data)]
        return changed + data[len(changed) :] if changed else data

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)
