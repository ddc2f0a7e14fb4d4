"""Pastec's two searches. They only read the gallery, so they can run in a worker."""

from typing import Any

import cv2
import numpy as np

from bitprint.features.native import STEP
from bitprint.forks import no_fork
from bitprint.images import Picture, load
from bitprint.recognition.options import ALPHA, Options
from bitprint.recognition.query import Query, base_scale, extended
from bitprint.recognition.stages import best_alignments, check_chance
from bitprint.results import Match
from bitprint.server.pastec.index import TAG, UNCHECKED_SIDE, Reply, checked_size, is_id, views_of
from bitprint.server.served import Served
from bitprint.server.uploads import Upload

MOST_RESULTS = 100  # as in Pastec
# How the quick pass differs from `closer`. It is lax, since it decides only whether to look properly.
GLANCE: dict[str, Any] = {
    "points": 600,
    "probes": 4,
    "candidates": 3,
    "least_score": 0.5,
    "least_rarity": 1.6,
    "largest_p_value": 0.3,
}


def search(gallery: Served, upload: Upload) -> Reply:
    """Every object in the photo. Tied candidates are all returned, with one score."""
    picture = checked_size(upload.picture())
    results = [gallery.recognize(picture)]
    if results[0].tied and _shows_more(gallery, picture, results[0].candidates[0]):
        results += gallery.recognize_all(picture)
    scored = [(match, one.candidates[0].inliers) for one in results for match in one.candidates[: one.tied]]
    return _search_results(scored, picture.size)


def search_similar(gallery: Served, label: str) -> Reply:
    """The picture itself and those that share detail with it."""
    view = views_of(gallery, label)[0]
    copy = load(gallery.picture(view.id))
    candidates = [match for result in gallery.recognize_all(copy) for match in result.candidates]
    candidates.sort(key=lambda match: match.label != label)
    scored = [(match, min(match.inliers, candidates[0].inliers)) for match in candidates if match.p_value <= ALPHA]
    return _search_results(scored, view.size, view.size[0] / copy.size[0])


def _shows_more(gallery: Served, picture: Picture, match: Match) -> bool:
    """Whether the photo shows a second object. Most do not, so one quick pass over the rest comes first."""
    glance = gallery.model.passes.closer._replace(**GLANCE)
    small = _without(picture, match, base_scale(picture, gallery.model) * STEP**-glance.finest_level)
    with no_fork:
        query = Query.of(small, gallery.catalogue(), Options())
        query = extended(query, glance)
        alignments = best_alignments(query, glance)
        if all(hypothesis.p_value > glance.largest_p_value for hypothesis in check_chance(query, alignments)):
            return False
    rest = _without(picture, match, picture.size_within(UNCHECKED_SIDE)[0] / picture.size[0])  # as Pastec sees it
    return gallery.recognize(rest).tied > 0


def _without(picture: Picture, match: Match, scale: float) -> Picture:
    """The photo at this scale or larger, with an object painted out."""
    pixels = picture.decoded(scale).copy()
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
