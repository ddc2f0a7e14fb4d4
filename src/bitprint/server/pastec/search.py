"""Pastec's two searches. They only read the gallery, so they can run in a worker."""

import cv2
import numpy as np

from bitprint.gallery import Gallery
from bitprint.images import Picture, load
from bitprint.recognition.options import ALPHA
from bitprint.results import Match
from bitprint.server.pastec.index import TAG, UNCHECKED_SIDE, Reply, checked_size, is_id, views_of
from bitprint.server.uploads import Upload

MOST_RESULTS = 100  # as in Pastec


def search(gallery: Gallery, upload: Upload) -> Reply:
    """Every object in the photo. Tied candidates are all returned, with one score."""
    picture = checked_size(upload.picture())
    results = [gallery.recognize(picture)]
    # Most photos show one thing, and a look at the rest costs a fraction of a search for everything.
    if results[0].tied and gallery.recognize(_without(picture, results[0].candidates[0])).tied:
        results += gallery.recognize_all(picture)
    scored = [(match, one.candidates[0].inliers) for one in results for match in one.candidates[: one.tied]]
    return _search_results(scored, picture.size)


def search_similar(gallery: Gallery, label: str) -> Reply:
    """The picture itself and those that share detail with it."""
    view = views_of(gallery, label)[0]
    copy = load(gallery.picture(view.id))
    candidates = [match for result in gallery.recognize_all(copy) for match in result.candidates]
    candidates.sort(key=lambda match: match.label != label)
    scored = [(match, min(match.inliers, candidates[0].inliers)) for match in candidates if match.p_value <= ALPHA]
    return _search_results(scored, view.size, view.size[0] / copy.size[0])


def _without(picture: Picture, match: Match) -> Picture:
    """The photo, at about the size that Pastec works at, with an object painted out."""
    pixels = picture.decoded(picture.size_within(UNCHECKED_SIDE)[0] / picture.size[0]).copy()
    outline = (match.corners * pixels.shape[1] / picture.size[0]).clip(-1e5, 1e5).astype(np.int32)
    return load(cv2.fillConvexPoly(pixels, outline, (128, 128, 128)), "rgb")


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
