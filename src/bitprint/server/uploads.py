"""Request bodies: a picture, raw or in a form, and small texts."""

import io
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from python_multipart.exceptions import FormParserError
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request

from bitprint.errors import ArgumentError
from bitprint.images import Picture, PictureLike, load, pages_of

IN_MEMORY = 8_000_000  # bytes: most phone photos. A larger body waits its turn in a temporary file
MOST_TEXT = 1_000_000  # bytes of a JSON body, a form field or a tag
MOST_PICTURES = 500  # files, or pages, of a batch
MOST_FIELDS = 1000  # of a form; a filter's labels take one each


@dataclass(frozen=True)
class Upload:
    """A file's bytes, the name that the client gave it, the other fields of its form, and which page is meant.

    The name is only ever text in a message or a label.
    """

    file: IO[bytes]
    name: str | None = None
    fields: list[tuple[str, str]] = field(default_factory=list)
    page: int | None = None

    def picture(self) -> Picture:
        """Open it."""
        return load(self.source())

    def source(self) -> PictureLike:
        """The file, or its page."""
        pages, named = self._pages(), self.name or "the picture"
        if self.page is None and len(pages) > 1:
            raise ArgumentError(f"{named}: it has {len(pages)} pages: choose one with page, or use the batch route")
        if (self.page or 1) > len(pages):
            raise ArgumentError(f"{named}: there is no page {self.page}; the last is {len(pages)}")
        return pages[(self.page or 1) - 1]

    def split(self) -> list["Upload"]:
        """One for each page of a PDF or TIFF that has several, unless a page was chosen; else itself."""
        data = self.read()
        count = 1 if self.page else len(pages_of(data))
        return [self] if count == 1 else [Upload(io.BytesIO(data), self.name, page=n + 1) for n in range(count)]

    def _pages(self) -> list[PictureLike]:
        named = io.BytesIO(data := self.read())
        named.name = self.name or "the picture"
        if data[:64].lstrip().startswith((b"{", b"http:", b"https:")):
            raise ArgumentError("send the picture's bytes: this server fetches no URL and opens no path")
        return pages_of(named)

    def read(self) -> bytes:
        """The whole file."""
        self.file.seek(0)
        return self.file.read()

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Upload, (io.BytesIO(self.read()), self.name, [], self.page)


@asynccontextmanager
async def raw_upload(request: Request) -> AsyncIterator[Upload]:
    """The body as it is, whatever its content type."""
    with SpooledTemporaryFile(IN_MEMORY) as file:
        async for chunk in request.stream():
            file.write(chunk)
        yield Upload(file)


@asynccontextmanager
async def any_upload(request: Request) -> AsyncIterator[Upload]:
    """The one file of a multipart form, under any field name, or else the raw body."""
    async with many_uploads(request, 1) as uploads:
        yield uploads[0]


@asynccontextmanager
async def many_uploads(request: Request, most: int = MOST_PICTURES) -> AsyncIterator[list[Upload]]:
    """The files of a multipart form, each with all of its other fields; or else the raw body."""
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        async with raw_upload(request) as upload:
            yield [upload]
        return
    try:
        form = await request.form(max_files=most, max_fields=MOST_FIELDS, max_part_size=MOST_TEXT)
    except (FormParserError, UnicodeError) as error:
        raise HTTPException(400, f"the multipart form is malformed: {error}") from None
    try:
        files = [value for _, value in form.multi_items() if isinstance(value, UploadFile)]
        if not files:
            raise ArgumentError("the form has no file: send the picture as one, as curl -F file=@photo.jpg does")
        fields = [(name, value) for name, value in form.multi_items() if isinstance(value, str)]
        # Browsers send a quotation mark in a file's name as %22.
        yield [Upload(file.file, file.filename and file.filename.replace("%22", '"'), fields) for file in files]
    finally:
        await form.close()


async def small_body(request: Request, most: int = MOST_TEXT) -> bytes:
    """A body that is no picture, of at most so many bytes."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > most:
            raise HTTPException(413, f"the body is over this route's limit of {most // 10**6} MB")
    return bytes(body)
