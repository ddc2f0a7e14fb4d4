"""Finding duplicates: the collection becomes a gallery, in which each of its pictures is looked for."""

import math
import os
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from bitprint.duplication.grouping import grouped, ranked
from bitprint.duplication.links import Link, Side, link_of
from bitprint.duplication.outcome import Duplicates, Group, Pair, Relation
from bitprint.duplication.sources import named_pictures
from bitprint.errors import PictureError
from bitprint.gallery import Gallery
from bitprint.images import Channels, PictureLike, load
from bitprint.processes import is_portable, process_map
from bitprint.recognition.twins import related
from bitprint.results import Reference, Skipped
from bitprint.verify.planes import box_of, inverse, project

STEPS = 3  # calls of `progress` for each picture: read, described, looked for
COLOUR_SIDE = 32  # pixels of the thumbnail that tells a grey copy
AMPLE = 0.6  # a file under this share of its group's largest counts as more compressed
GREY = 8  # a picture whose channels never differ by more levels has no colour


@dataclass(frozen=True)
class Item:
    """One readable picture of the collection."""

    source: PictureLike
    name: str
    size: tuple[int, int]
    digest: bytes
    file_bytes: int
    modified: float


def duplicates(
    pictures: str | os.PathLike[str] | Iterable[PictureLike],
    *,
    mirror: bool = True,
    channels: Channels = None,
    progress: Callable[[], None] | None = None,
) -> Duplicates:
    """Group a collection's copies, resizes, greys, turns, mirror images, crops and reuses. No file is changed.

    Args:
        pictures: a folder, or any number of pictures and folders. Each page of a PDF or TIFF is a picture.
        mirror: also look for flipped copies; without it the search is nearly twice as fast.
        channels: "rgb" or "bgr" for colour arrays.
        progress: called up to three times for each picture.
    """
    named, unreadable = named_pictures(pictures)
    found, advance = Duplicates(skipped=unreadable), progress or (lambda: None)
    items: list[Item] = []
    for item in process_map(partial(_read, channels), named.items(), portable=lambda pair: _is_file(pair[1])):
        if isinstance(item, Item):
            items.append(item)
        else:
            found.skipped.append(item)
        advance()
    firsts: dict[bytes, int] = {}
    links = [
        Link(first, index, True, 1.0, False, np.eye(3), box_of(*item.size), 1.0, None)
        for index, item in enumerate(items)
        if (first := firsts.setdefault(item.digest, index)) != index
    ]
    with tempfile.TemporaryDirectory(prefix="bitprint-") as folder, Gallery(Path(folder, "gallery")) as gallery:
        sources, labels = [items[index].source for index in firsts.values()], map(str, firsts.values())
        found.skipped += gallery.add_many(sources, labels, channels=channels, progress=advance).skipped
        links += _links(gallery, items, channels, mirror, advance)
        groups = grouped(links, {index: item.size for index, item in enumerate(items)})
        for group in sorted(groups, key=lambda group: min(min(link.container, link.contained) for link in group)):
            found.append(
                _group(group, items, channels, lambda index: _has_colour(gallery, firsts[items[index].digest]))
            )
    return found


def _is_file(source: PictureLike) -> bool:
    return isinstance(source, Path) and is_portable(source)


def _read(channels: Channels, named: tuple[str, PictureLike]) -> Item | Skipped:
    name, source = named
    try:
        picture = load(source, channels)
        if picture.data and hasattr(source, "read"):  # a stream may not be read again, or by two threads
            source = picture.data
        modified = source.stat().st_mtime if isinstance(source, Path) else 0
        return Item(source, name, picture.size, picture.digest, len(picture.data or b""), modified)
    except (PictureError, OSError) as error:
        return Skipped(name, str(error))


def _links(
    gallery: Gallery, items: list[Item], channels: Channels, mirror: bool, advance: Callable[[], None]
) -> list[Link]:
    """One link for each pair of references that are duplicates, whichever of the two found the other."""
    sources = [item.source for item in items]
    portable = all(map(is_portable, sources))  # any of them may have to be read again
    links_from = partial(_links_from, gallery, sources, channels, mirror)
    best: dict[frozenset[int], Link] = {}
    for links in process_map(links_from, gallery, portable=lambda _: portable):
        for link in links:
            pair = frozenset((link.container, link.contained))
            best[pair] = max(best.get(pair, link), link, key=lambda one: one.agreement)
        advance()
    return list(best.values())


def _links_from(
    gallery: Gallery, sources: list[PictureLike], channels: Channels, mirror: bool, reference: Reference
) -> list[Link]:
    def side(found: Reference) -> Side:
        index, copy = int(found.label), load(gallery.picture(found.id))
        return Side(index, found.size, copy, partial(load, sources[index], channels))

    matches = [match for match, same in related(gallery.catalogue(), reference, mirror) if same]
    if not matches:
        return []
    own = side(reference)
    links = (link_of(own, side(gallery.get(match.reference_id)), match.homography) for match in matches)
    return list(filter(None, links))


def _group(links: list[Link], items: list[Item], channels: Channels, has_colour: Callable[[int], bool]) -> Group:
    def merit(index: int) -> tuple[float, ...]:
        """Among equals, saving again can add bytes but no detail: the oldest wins unless it is far more compressed."""
        item = items[index]
        return has_colour(index), math.prod(item.size), min(item.file_bytes, AMPLE * largest), -item.modified, -index

    largest = max(items[index].file_bytes for link in links for index in (link.container, link.contained))
    order = ranked(links, merit)
    rank = {index: place for place, index in enumerate(order)}
    pairs = []
    for link in sorted(links, key=lambda link: sorted((rank[link.container], rank[link.contained]))):
        outer, inner, corners = items[link.container], items[link.contained], link.corners
        if link.whole and rank[link.contained] < rank[link.container]:
            outer, inner, corners = inner, outer, project(inverse(link.homography), box_of(*outer.size))
        relation: Relation = "identical" if outer.digest == inner.digest else "copy" if link.whole else "part"
        pairs.append(Pair(outer.name, inner.name, relation, round(link.share, 3), link.mirrored, corners))
    return Group(tuple(items[i].name for i in order), tuple(pairs), tuple(items[i].source for i in order), channels)


def _has_colour(gallery: Gallery, index: int) -> bool:
    copies = (load(gallery.picture(view.id)) for view in gallery.views(str(index)))
    return any(np.ptp(copy.rgb(copy.size_within(COLOUR_SIDE)), axis=2).max() > GREY for copy in copies)
