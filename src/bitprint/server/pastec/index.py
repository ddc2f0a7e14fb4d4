"""A gallery as Pastec's clients see it: an id is a label that is a 32-bit whole number, and a tag is metadata.

References under other labels are invisible here, and nothing here changes them.
"""

import re
from collections.abc import Iterable
from typing import Any

from bitprint.errors import PictureError, UnknownReferenceError
from bitprint.images import Picture
from bitprint.results import Reference
from bitprint.server.log import LOGGER
from bitprint.server.pastec.snapshots import Snapshots, new_undo_name
from bitprint.server.served import Served

Reply = dict[str, Any]

ID = re.compile(r"0|[1-9][0-9]{0,9}")
LARGEST_ID = 2**32 - 1  # Pastec stores an id in 32 bits, so a longer number, such as an ISBN, is not one
TAG = "tag"
SMALLEST_SIDE, UNCHECKED_SIDE = 150, 1000  # Pastec refuses a side under the first, unless one is over the second


class TooSmallError(PictureError):
    """Pastec would refuse the picture for its size."""


def is_id(label: str) -> bool:
    """Whether Pastec's clients can see a label."""
    return ID.fullmatch(label) is not None and int(label) <= LARGEST_ID


class PastecIndex:
    """Each method does one request's work, and returns Pastec's reply."""

    def __init__(self, gallery: Served) -> None:
        self._gallery, self._snapshots = gallery, Snapshots(gallery, is_id)

    def add(self, label: str, picture: Picture) -> Reply:
        """As in Pastec, a picture that replaces another does not inherit its tag."""
        metadata = next((_untagged(view) for view in self._gallery.views(label)), {})
        added = self._gallery.add(checked_size(picture), label, metadata, replace=True)
        points = sum(len(entry.points) for entry in self._gallery.catalogue().entries([added.id]))
        return {"type": "IMAGE_ADDED", "nb_features_extracted": points}

    def remove(self, label: str) -> Reply:
        self._gallery.remove(label)
        return {"type": "IMAGE_REMOVED"}

    def add_tag(self, label: str, tag: str) -> Reply:
        self._gallery.edit(label, changes={TAG: tag})
        return {"type": "IMAGE_TAG_ADDED"}

    def remove_tag(self, label: str) -> Reply:
        tagged = any(TAG in view.metadata for view in self._gallery.views(label))
        if tagged:
            self._gallery.edit(label, changes={TAG: None})
        return {"type": "IMAGE_TAG_REMOVED" if tagged else "IMAGE_TAG_NOT_FOUND"}

    def ids(self) -> Reply:
        return {"type": "INDEX_IMAGE_IDS", "image_ids": sorted({int(view.label) for view in self._visible()})}

    def clear(self) -> Reply:
        return _with_undo("INDEX_CLEARED", "LOAD", self._snapshots.clear())

    def write(self, name: str) -> Reply:
        self._snapshots.take(name)
        return {"type": "INDEX_WRITTEN"}

    def load(self, name: str) -> Reply:
        return _with_undo("INDEX_LOADED", "LOAD", self._snapshots.restore(name))

    def write_tags(self, name: str) -> Reply:
        self._snapshots.keep_tags(name, self._tags())
        return {"type": "INDEX_TAGS_WRITTEN"}

    def load_tags(self, name: str) -> Reply:
        tags = self._snapshots.tags(name)
        if tags is None:
            return {"type": "INDEX_TAGS_NOT_FOUND"}
        outdated = [view for view in self._visible() if view.metadata.get(TAG) != tags.get(view.label)]
        undo = new_undo_name() if any(TAG in view.metadata for view in outdated) else None
        if undo:
            self._snapshots.keep_tags(undo, self._tags())
        self._gallery.edit_many({view.label: {TAG: tags.get(view.label)} for view in outdated})
        return _with_undo("INDEX_TAGS_LOADED", "LOAD_TAGS", undo)

    def _tags(self) -> dict[str, Any]:
        return {view.label: view.metadata[TAG] for view in self._visible() if TAG in view.metadata}

    def _visible(self) -> Iterable[Reference]:
        return (view for view in self._gallery if is_id(view.label))


def views_of(gallery: Served, label: str) -> list[Reference]:
    """The references under an id, which must exist."""
    if views := gallery.views(label):
        return views
    raise UnknownReferenceError(f"no image has id {label}")


def checked_size(picture: Picture) -> Picture:
    """The picture, unless Pastec would refuse it as too small."""
    if min(picture.size) < SMALLEST_SIDE and max(picture.size) <= UNCHECKED_SIDE:
        raise TooSmallError(f"each side must be at least {SMALLEST_SIDE} pixels")
    return picture


def _untagged(view: Reference) -> dict[str, Any]:
    return {key: value for key, value in view.metadata.items() if key != TAG}


def _with_undo(kind: str, order: str, undo: str | None) -> Reply:
    """The undo is logged too, since a program written for Pastec will not show it."""
    if undo is None:
        return {"type": kind}
    LOGGER.warning("%s: to get back what was dropped, send %s with the path %s", kind, order, undo)
    return {"type": kind, "undo": undo}
