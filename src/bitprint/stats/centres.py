"""A description's centre, the ball that holds its nearer descriptors, and votes by those balls."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from bitprint.errors import ArgumentError
from bitprint.stats.inputs import TIE, Bits, as_description, check_choice, check_widths
from bitprint.stats.profiles import column_profile

Radius = Literal["refit", "initial"]


@dataclass(frozen=True, eq=False)
class Centre:
    """The centre of a description, before and after its farther descriptors are dropped.

    Attributes:
        plain: (n,) the column profile.
        threshold: the distance from `plain` within which descriptors are kept.
        kept: (s,) which descriptors those are, ties included.
        refined: (n,) their mean.
        refit_threshold: the same quantile again, of the kept descriptors' distances from `refined`.
    """

    plain: np.ndarray
    threshold: float
    kept: np.ndarray
    refined: np.ndarray
    refit_threshold: float

    def radius(self, kind: Radius = "refit") -> float:
        """The ball's radius: "refit" gives the paper's table of votes, "initial" follows its prose."""
        check_choice("radius", kind, ("refit", "initial"))
        return self.refit_threshold if kind == "refit" else self.threshold


def centre_distances(centres: np.ndarray, bits: Bits, weights: np.ndarray | None = None) -> np.ndarray:
    """rho = sum a |c - z| from a centre (n,) or from several (m, n) to each descriptor: (s,) or (m, s).

    For bits z this is sum a c + z . a (1 - 2 c), one matrix product.
    """
    description, centres = as_description(bits), np.asarray(centres, np.float64)
    check_widths(description.bit_count, centres.shape[-1])
    a = 1.0 if weights is None else weights
    return (a * (1 - 2 * centres)) @ description.bits.T.astype(np.float64) + (a * centres).sum(axis=-1, keepdims=True)


def find_centre(bits: Bits, share: float = 0.5, weights: np.ndarray | None = None) -> Centre:
    """Keep the `share` of the descriptors that is nearest to their mean, and take the mean again.

    >>> find_centre([[1, 1, 0, 0], [1, 0, 0, 0], [1, 1, 1, 0], [0, 1, 0, 1]]).threshold
    1.5
    """
    if not isinstance(share, Real) or not 0 < share <= 1:
        raise ArgumentError(f"share must be above 0 and at most 1, not {share!r}")
    description = as_description(bits)
    plain = column_profile(description)
    distances = centre_distances(plain, description, weights)
    threshold = _quantile(distances, share)
    kept = distances <= threshold + TIE
    core = description.take(kept)
    refined = column_profile(core)
    return Centre(plain, threshold, kept, refined, _quantile(centre_distances(refined, core, weights), share))


def bit_weights(centres: Sequence[Centre]) -> np.ndarray:
    """(n,) weights with mean 1, in proportion to each bit's variance across the refined centres, if any varies."""
    spread = np.var([centre.refined for centre in centres], axis=0)
    return spread / spread.mean() if spread.mean() > TIE**2 else np.ones_like(spread)


def centre_votes(
    centres: np.ndarray, radii: ArrayLike, bits: Bits, competitive: bool = False, weights: np.ndarray | None = None
) -> np.ndarray:
    """(m,) how many descriptors lie in the ball of each of the (m, n) centres.

    A descriptor may vote for several centres or for none. If `competitive`, it votes for its nearest alone;
    give infinite radii to count that vote however far it is.
    """
    distances = centre_distances(centres, bits, weights)
    inside = distances <= np.asarray(radii)[:, None] + TIE
    if competitive:
        inside &= distances <= distances.min(axis=0) + TIE
    return np.count_nonzero(inside, axis=1)


def _quantile(values: np.ndarray, share: float) -> float:
    """The value of rank ceil(share * s), with no interpolation."""
    return float(np.sort(values)[max(1, math.ceil(share * len(values) - TIE)) - 1])
