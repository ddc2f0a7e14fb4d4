"""One picture to add, with what it is to be called and the file that it comes from."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

from bitprint.images import Channels, Page, PictureLike
from bitprint.images.picture import name_of

Metadata = Mapping[str, Any]
Naming = Literal["given", "listed", "folder", "file"]


@dataclass(frozen=True)
class Job:
    """One picture to add.

    Attributes:
        label: None to name it after its content.
        naming: where the label comes from. A person has "given" it, or "listed" it in a table; or it is the name of
            the picture's "folder", which others share, or of its "file", which no other picture may share.
        metadata: replaces the reference's metadata; None keeps it.
        changes: metadata keys to set after that. A value of None removes its key.
        source, stamp: as in `Origin`; None when the picture is not a file.
        detail: keep it finely enough to be found by a small part.
        problem: why it will be skipped, if that is known without reading it.
    """

    picture: PictureLike
    label: str | None
    naming: Naming
    metadata: Metadata | None = None
    channels: Channels = None
    source: bytes | None = None
    stamp: str | None = None
    changes: Metadata = field(default_factory=dict)
    detail: bool = False
    problem: str | None = None

    @property
    def is_named(self) -> bool:
        """Whether a person chose the label."""
        return self.naming in ("given", "listed")

    def without_pixels(self) -> Self:
        """The job with only its picture's name, unless the picture is in a file."""
        return self if self.source and path_of(self.picture) else replace(self, picture=name_of(self.picture))


def changed(metadata: Metadata, changes: Metadata) -> dict[str, Any]:
    """Metadata with some keys set, and those whose change is None taken away."""
    return {key: value for key, value in {**metadata, **changes}.items() if key not in changes or value is not None}


def path_of(picture: object) -> Path | None:
    """The file that a picture is in, if any."""
    if isinstance(picture, Page):
        return picture.path
    if isinstance(picture, Path):
        return picture
    return Path(picture) if isinstance(picture, str | os.PathLike) else None


def file_identity(picture: object) -> tuple[bytes | None, str | None]:
    """A job's `source` and `stamp`."""
    try:
        if (path := path_of(picture)) is None:
            return None, None
        status = path.stat()
    except (OSError, ValueError):  # loading it will say what is wrong
        return None, None
    page = b"\0%d" % picture.number if isinstance(picture, Page) and picture.number > 1 else b""
    return absolute(path) + page, f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def file_of(source: bytes) -> bytes:
    """A source without its page's number."""
    return source.partition(b"\0")[0]


def absolute(path: str | os.PathLike[str]) -> bytes:
    """A path as the `source` column has it. Links are not followed: two links to one file are two files."""
    return os.fsencode(os.path.abspath(path))  # noqa: PTH100
