"""Whether the nearest reference is really in a query, when one of the two is only a set of descriptors.

Two pictures are judged by their pixels instead, as `recognize` judges them.

No threshold on a classifier's own distance can tell. One number for a whole picture puts a stranger with the same
frame, or the same kind of texture, nearer than a noisy copy. So the reference that a classifier names is checked
descriptor by descriptor, and it is that agreement whose threshold is calibrated.
"""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from bitprint import distortions, synthetic
from bitprint.classifiers.describer import MAX_COUNT, trimmed
from bitprint.features import Description
from bitprint.stats import column_profile, profile_distance, sampling_noise
from bitprint.stats.voting import hamming_distances

RATIO = 0.7  # a match is this much nearer than the next best; letters and other repeats fail it
FEWEST_MATCHES = 8  # fewer can be chance, however few descriptors there are
SLACK = 0.35  # of the matches' spread: room for a slanted or stretched copy
EVENNESS = 0.2  # noise thins the matches everywhere; a third this far behind the best shows something else
FLOOR = 0.07  # about twice the most that unrelated real pictures agree
CEILING = 0.9  # an exact copy passes, even beside a twin with another label
COPY_SHARE = 0.3  # of a turned copy's agreement: about what heavy noise leaves
IMPOSTOR_MARGIN = 1.5  # a few impostors understate the worst of many
COPY_NOISE, COPY_TURN = 30, (30, 0.8)  # sigma; degrees and scale
DRAWN = 3  # impostors of each kind, artwork and text
SAMPLING_MARGIN = 1.25  # D1 between two samples of one source varies by about a twentieth


def agreement(reference: Description, query: Description) -> float:
    """The share of the reference's descriptors that the query matches, in the third of the reference with fewest.

    The thirds are the middle, left, right, top and bottom, so a shared frame or banner counts for nothing.
    A match is mutual, within n / 4 bits, clearly nearer than the next, and placed roughly like the others.
    """
    if not len(reference) or not len(query):
        return 0.0
    reference, query = (trimmed(description, MAX_COUNT, 0) for description in (reference, query))
    distances, rows = hamming_distances(reference, query), np.arange(len(reference))
    partners = distances.argmin(axis=1)
    best = distances[rows, partners]
    matched = (best == distances.min(axis=0)[partners]) & (best <= reference.bit_count // 4)
    distances[rows, partners] = reference.bit_count
    matched &= best <= RATIO * distances.min(axis=1)
    if reference.points is not None and query.points is not None and best.any():  # an exact copy needs no check
        matched[matched] = _in_place(reference.points[matched], query.points[partners[matched]])
    shares = [matched[part].mean() for part in _parts(reference)]
    if np.count_nonzero(matched) < min(FEWEST_MATCHES, len(reference)) or min(shares) < EVENNESS * max(shares):
        return 0.0
    return float(min(shares))


def calibrate(
    sample: Sequence[tuple[Description, np.ndarray | None]], describe: Callable[[np.ndarray], Description], seed: int
) -> float:
    """The least agreement to accept, from some references and, where there are any, their pixels.

    It lies well above what drawn impostors reach, and as high as distorted copies of the references allow.
    """
    rng, copies = np.random.default_rng(seed), []
    for reference, pixels in sample:
        if pixels is not None:
            spoilt = distortions.gaussian_noise(pixels, COPY_NOISE, rng), distortions.turn(pixels, *COPY_TURN)
            copies.append(min(agreement(reference, describe(copy)) for copy in spoilt))
    impostors = [describe(pixels) for pixels in _drawn()] if sample[0][0].detector else []
    chance = max((agreement(reference, impostor) for reference, _ in sample for impostor in impostors), default=0)
    return min(CEILING, max(FLOOR, IMPOSTOR_MARGIN * chance, COPY_SHARE * float(np.median(copies or [0]))))


def accepts(reference: Description, query: Description, rivals: Sequence[Description], threshold: float) -> bool:
    """Whether the query shows the reference. `rivals`, the next nearest with other labels, are impostors too."""
    share = agreement(reference, query)
    if share >= CEILING or (
        share >= threshold and all(share >= IMPOSTOR_MARGIN * agreement(reference, rival) for rival in rivals)
    ):
        return True
    return reference.points is None and _same_source(reference, query, rivals)


def _same_source(reference: Description, query: Description, rivals: Sequence[Description]) -> bool:
    """Bare matrices may be two samples of one source, with no descriptor in common.

    Then the profiles differ by sampling noise alone, and by clearly less than impostors' do.
    """
    impostors = [np.roll(column_profile(reference), 1), *map(column_profile, rivals)]
    nearest = min(profile_distance(reference, impostor) for impostor in impostors)
    limit = min(SAMPLING_MARGIN * sampling_noise(len(reference), len(query)), nearest / IMPOSTOR_MARGIN)
    return profile_distance(reference, query) <= limit


def _in_place(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Which pairs of points follow the median turn, scale and shift: w = a z + b in complex numbers."""
    z, w = sources @ [1, 1j], targets @ [1, 1j]
    spans, images = (values - np.roll(values, len(values) // 2) for values in (z, w))
    if not spans.any():
        return np.ones(len(z), bool)
    moved = _median(images[spans != 0] / spans[spans != 0]) * z
    return np.abs(w - moved - _median(w - moved)) <= SLACK * moved.std()


def _median(values: np.ndarray) -> complex:
    return complex(np.median(values.real), np.median(values.imag))


def _parts(reference: Description) -> list[np.ndarray | slice]:
    """The whole and, where the points are known, the rows of each third."""
    if reference.points is None:
        return [slice(None)]
    offsets = reference.points - np.median(reference.points, axis=0)
    x, y = (offsets / (offsets.std(axis=0) + 1e-6)).T
    third = -(-len(reference) // 3)
    return [slice(None), *(np.argsort(key)[:third] for key in (np.maximum(abs(x), abs(y)), x, -x, y, -y))]


@cache
def _drawn() -> list[np.ndarray]:
    """Seeds are far from any that an example would use, since an impostor must be no one's reference."""
    return [
        draw(987_654_321 + k, (300, 400)) for draw in (synthetic.artwork, synthetic.text_page) for k in range(DRAWN)
    ]
