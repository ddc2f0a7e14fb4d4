"""A collection, however it is given, as named pictures."""

import os
from collections.abc import Iterable

from bitprint.gallery.jobs import checked_many
from bitprint.images import Page, PictureLike, pages_of, scan_paths
from bitprint.results import Skipped


def named_pictures(
    collection: str | os.PathLike[str] | Iterable[PictureLike],
) -> tuple[dict[str, PictureLike], list[Skipped]]:
    """Each page of each picture by a name of its own, and the files in formats that are not read.

    A file that several paths or links lead to is one picture, not a duplicate of itself.
    """
    given = [collection] if isinstance(collection, str | os.PathLike) else list(checked_many(collection, "pictures"))
    scan = scan_paths(source for source in given if isinstance(source, str | os.PathLike))
    sources: dict[str, PictureLike] = {str(file): file for file in scan.distinct()}
    for position, source in enumerate(given):
        if not isinstance(source, str | os.PathLike):
            sources[str(source) if isinstance(source, Page) and source.path else f"#{position}"] = source
    pictures = {
        f"{name}#page={page.number}" if page is not source and isinstance(page, Page) else name: page
        for name, source in sources.items()
        for page in pages_of(source)
    }
    return pictures, scan.unreadable
