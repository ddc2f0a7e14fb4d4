"""A gallery as Pastec's clients see it: an id is a label that is a whole number, and a tag is metadata.

References under other labels are invisible here, and nothing here changes them.
"""

import re
import threading
from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np

from bitprint.errors import PictureError, UnknownReferenceError
from bitprint.gallery import Gallery
from bitprint.gallery.recognizer import ALPHA
from bitprint.images import Picture, load
from bitprint.results import Match, Reference
from bitprint.server.snapshots import Snapshots

Reply = dict[str, Any]

ID = re.compile(r"0|[1-9][0-9]{0,17}")
TAG = "tag"
SMALLEST_SIDE, UNCHECKED_SIDE = 150, 1000  # Pastec refuses a side under the first, unless one is over the second
MOST_RESULTS = 100  # as in Pastec


class TooSmallError(PictureError):
    """Pastec would refuse the picture for its size."""


def is_id(label: str) -> bool:
    """Whether Pastec's clients can see a label."""
    return ID.fullmatch(label) is not None


class PastecIndex:
    """Each method does one request's work, and returns Pastec's reply."""

    def __init__(self, gallery: Gallery) -> None:
        self._gallery, self._snapshots = gallery, Snapshots(gallery, is_id)
        self._tagging = threading.Lock()

    def add(self, label: str, picture: Picture) -> Reply:
        """As in Pastec, a picture that replaces another does not inherit its tag."""
        metadata = next((_tagged(view, None) for view in self._gallery.views(label)), {})
        added = self._gallery.add(_checked(picture), label, metadata, replace=True)
        points = sum(len(entry.points) for entry in self._gallery.catalogue().entries([added.id]))
        return {"type": "IMAGE_ADDED", "nb_features_extracted": points}

    def remove(self, label: str) -> Reply:
        self._gallery.remove(label)
        return {"type": "IMAGE_REMOVED"}

    def add_tag(self, label: str, tag: str) -> Reply:
        with self._tagging:
            for view in self._views(label):
                self._gallery.edit(id=view.id, metadata=_tagged(view, tag))
        return {"type": "IMAGE_TAG_ADDED"}

    def remove_tag(self, label: str) -> Reply:
        with self._tagging:
            tagged = [view for view in self._gallery.views(label) if TAG in view.metadata]
            for view in tagged:
                self._gallery.edit(id=view.id, metadata=_tagged(view, None))
        return {"type": "IMAGE_TAG_REMOVED" if tagged else "IMAGE_TAG_NOT_FOUND"}

    def search(self, picture: Picture) -> Reply:
        """Every object in the photo. Tied candidates are all returned, with one score."""
        results = [self._gallery.recognize(_checked(picture))]
        # Most photos show one thing, and a look at the rest costs a fraction of a search for everything.
        if results[0].tied and self._gallery.recognize(_without(picture, results[0].candidates[0])).tied:
            results += self._gallery.recognize_all(picture)
        scored = [(match, one.candidates[0].inliers) for one in results for match in one.candidates[: one.tied]]
        return _search_results(scored, picture.size)

    def search_similar(self, label: str) -> Reply:
        """The picture itself and those that share detail with it."""
        view = self._views(label)[0]
        copy = load(self._gallery.picture(view.id))
        candidates = [match for result in self._gallery.recognize_all(copy) for match in result.candidates]
        candidates.sort(key=lambda match: match.label != label)
        scored = [(match, min(match.inliers, candidates[0].inliers)) for match in candidates if match.p_value <= ALPHA]
        return _search_results(scored, view.size, view.size[0] / copy.size[0])

    def ids(self) -> Reply:
        return {"type": "INDEX_IMAGE_IDS", "image_ids": sorted({int(view.label) for view in self._visible()})}

    def clear(self) -> Reply:
        with Gallery() as empty:
            self._gallery.replace_with(empty, is_id)
        return {"type": "INDEX_CLEARED"}

    def write(self, name: str) -> Reply:
        self._snapshots.take(name)
        return {"type": "INDEX_WRITTEN"}

    def load(self, name: str) -> Reply:
        return {"type": "INDEX_LOADED" if self._snapshots.restore(name) else "INDEX_NOT_FOUND"}

    def write_tags(self, name: str) -> Reply:
        tags = {view.label: view.metadata[TAG] for view in self._visible() if TAG in view.metadata}
        self._snapshots.keep_tags(name, tags)
        return {"type": "INDEX_TAGS_WRITTEN"}

    def load_tags(self, name: str) -> Reply:
        tags = self._snapshots.tags(name)
        if tags is None:
            return {"type": "INDEX_TAGS_NOT_FOUND"}
        with self._tagging:
            for view in self._visible():
                if view.metadata.get(TAG) != tags.get(view.label):
                    self._gallery.edit(id=view.id, metadata=_tagged(view, tags.get(view.label)))
        return {"type": "INDEX_TAGS_LOADED"}

    def _visible(self) -> Iterable[Reference]:
        return (view for view in self._gallery if is_id(view.label))

    def _views(self, label: str) -> list[Reference]:
        if views := self._gallery.views(label):
            return views
        raise UnknownReferenceError(f"no image has id {label}")


def _checked(picture: Picture) -> Picture:
    if min(picture.size) < SMALLEST_SIDE and max(picture.size) <= UNCHECKED_SIDE:
        raise TooSmallError(f"each side must be at least {SMALLEST_SIDE} pixels")
    return picture


def _without(picture: Picture, match: Match) -> Picture:
    """The photo, at about the size that Pastec works at, with an object painted out."""
    pixels = picture.decoded(picture.size_within(UNCHECKED_SIDE)[0] / picture.size[0]).copy()
    outline = (match.corners * pixels.shape[1] / picture.size[0]).clip(-1e5, 1e5).astype(np.int32)
    return load(cv2.fillConvexPoly(pixels, outline, (128, 128, 128)), "rgb")


def _tagged(view: Reference, tag: str | None) -> dict[str, Any]:
    others = {key: value for key, value in view.metadata.items() if key != TAG}
    return others if tag is None else {**others, TAG: tag}


def _search_results(scored: list[tuple[Match, int]], size: tuple[int, int], zoom: float = 1) -> Reply:
    """Best first, and each id once."""
    best: dict[str, tuple[Match, int]] = {}
    for match, score in sorted(scored, key=lambda pair: -pair[1]):
        if is_id(match.label) and len(best) < MOST_RESULTS:
            best.setdefault(match.label, (match, score))
    return {
        "type": "SEARCH_RESULTS",
        "image_ids": [int(label) for label in best],
        "scores": [float(score) for _, score in best.values()],
        "tags": [str(match.metadata.get(TAG, "")) for match, _ in best.values()],
        "bounding_rects": [_rectangle(match.corners * zoom, size) for match, _ in best.values()],
    }


def _rectangle(corners: np.ndarray, size: tuple[int, int]) -> dict[str, int]:
    inside = corners.clip(0, size).round().astype(int)
    return dict(zip(("x", "y", "width", "height"), inside.min(0).tolist() + np.ptp(inside, 0).tolist(), strict=True))
