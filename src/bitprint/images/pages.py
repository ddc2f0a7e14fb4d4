"""Files that hold several pictures: PDF and TIFF."""

import io
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import numpy as np

from bitprint.errors import PictureError
from bitprint.images import pdf
from bitprint.images.decoding import decode, open_header
from bitprint.images.formats import is_pdf, is_tiff
from bitprint.images.tiff import Tiff

MAX_PAGES = 100_000


@dataclass(frozen=True)
class Page:
    """One page of a PDF or TIFF. It can be given wherever a picture can.

    Attributes:
        file: the file's path, or its bytes.
        file_name: what messages call the file.
        number: counted from 1.
        offset: where a TIFF has the page's directory; None in a PDF.
    """

    file: Path | bytes = field(repr=False)
    file_name: str
    number: int
    offset: int | None = field(default=None, repr=False)

    @property
    def path(self) -> Path | None:
        """The file's path, if it was given as one."""
        return self.file if isinstance(self.file, Path) else None

    @property
    def name(self) -> str:
        """What messages and tables call it.

        >>> Page(Path("album.pdf"), "album.pdf", 2).name
        'album.pdf#page=2'
        """
        return f"{self.file_name}#page={self.number}"

    def label(self, file_label: str) -> str:
        """Its label, given the one that its file would have.

        >>> Page(Path("album.pdf"), "album.pdf", 2).label("album")
        'album page 2'
        """
        return f"{file_label} page {self.number}"

    def __str__(self) -> str:
        return self.name


def list_pages(file: Path | bytes, name: str) -> list[Page]:
    """The pages of a PDF or TIFF; none for any other file. Where a TIFF is cut short, the lost rest is a last page."""
    with _opened(file) as stream:
        start = stream.read(1024)
        if is_tiff(start):
            offsets, broken = Tiff(stream).page_offsets()
            offsets += [broken] if broken else []
            _check_count(len(offsets))
            return [Page(file, name, number, offset) for number, offset in enumerate(offsets, 1)]
    count = pdf.count_pages(file) if is_pdf(start) else 0
    _check_count(count)
    return [Page(file, name, number) for number in range(1, count + 1)]


def only_page(data: bytes) -> Page | None:
    """For a file given as one picture: refuse it if it has several pages, and give its page if it is a PDF."""
    if is_tiff(data):
        _check_single(len(Tiff(io.BytesIO(data)).page_offsets()[0]))
    elif is_pdf(data):
        _check_single(pdf.count_pages(data))
        return Page(data, "", 1)
    return None


def page_pixels(page: Page) -> np.ndarray:
    """Upright (h, w, 3) uint8 RGB."""
    with _opened(page.file) as stream:  # opened for a PDF too, so that a missing file is reported as such
        if page.offset is None:
            return pdf.render_page(page.file, page.number)
        return decode(open_header(Tiff(stream).view(page.offset), ("TIFF",)))


def _opened(file: Path | bytes) -> IO[bytes]:
    return io.BytesIO(file) if isinstance(file, bytes) else file.open("rb")


def _check_count(count: int) -> None:
    if count > MAX_PAGES:
        raise PictureError(f"its {count:,} pages are over the limit of {MAX_PAGES:,}")


def _check_single(count: int) -> None:
    _check_count(count)
    if count > 1:
        raise PictureError(f"it has {count} pages, where one picture is needed; bitprint.pages_of(file) gives each")
