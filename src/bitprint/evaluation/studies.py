"""The papers' tables on a few of the references: distances, votes, tests, and the cost of each level."""

import timeit
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from bitprint import distortions, stats
from bitprint.classifiers import CentreClassifier, Describer, VotingClassifier
from bitprint.classifiers.describer import trimmed
from bitprint.evaluation.contenders import Contender, PaperMethod, working_pixels
from bitprint.evaluation.tallies import Table
from bitprint.evaluation.trials import References
from bitprint.features import Description
from bitprint.stats.levels import THINNINGS
from bitprint.stats.manhattan import manhattan
from bitprint.stats.voting import DescriptorSets

SHOWN = 6  # references in the tables and figures, as many as any of the papers uses
COUNTS = (100, 300, 500)
TIMED_ROWS = 2000  # enough comparisons in one call that the call itself costs nothing
THRESHOLDS = np.linspace(1, 1.1, 51).round(3)  # the paper's working range of lambda
NOISE_SIGMA, IMPULSE_SHARE, TURN_DEGREES, FLIP_SHARES = 50, 0.3, 15, (0.05, 0.25)


@dataclass(frozen=True, eq=False)
class Exhibit:
    """A reference for the figures. One that came as bits has no pixels, and no noisy copy."""

    label: Any
    description: Description
    pixels: np.ndarray | None = None
    noisy: np.ndarray | None = None
    noisy_description: Description | None = None


def study(contender: Contender, references: References, seed: int) -> tuple[dict[str, Table], list[Exhibit]]:
    """The tables, and what the figures show, for SHOWN references with different labels, chosen by the seed."""
    rng = np.random.default_rng(seed)
    one_view = list({label: row for row, label in enumerate(references.labels)}.values())
    rows = sorted(one_view[at] for at in rng.permutation(len(one_view))[:SHOWN])
    shown = [_exhibit(contender, references, row, rng) for row in rows]
    descriptions = [exhibit.description for exhibit in shown]
    tables = {"votes": _votes(shown), "equivalent_bits": _equivalent_bits(contender, shown, rng)}
    if len(shown) > 1:
        tables["distances"] = [_distances(*pair) for pair in combinations(shown, 2)]
        tests = {
            "friedman": stats.friedman_test,
            "anova": stats.anova_test,
            "kruskal_wallis": stats.kruskal_wallis_test,
        }
        tables["tests"] = [{"test": name, **vars(test(descriptions))} for name, test in tests.items()]
        tables["costs"] = [row for count in COUNTS for row in _costs(count, _recounted(contender, shown, count, seed))]
    return tables, shown


def _exhibit(contender: Contender, references: References, row: int, rng: np.random.Generator) -> Exhibit:
    label, description, pixels = (
        references.labels[row],
        references.descriptions[row],
        working_pixels(references.items[row]),
    )
    if isinstance(pixels, Description):
        return Exhibit(label, description)
    noisy = distortions.gaussian_noise(pixels, NOISE_SIGMA, rng)
    return Exhibit(label, description, pixels, noisy, contender.describe(noisy))


def _votes(shown: Sequence[Exhibit]) -> Table:
    descriptions = [exhibit.description for exhibit in shown]
    by_centre, by_descriptor = CentreClassifier().fit(descriptions), VotingClassifier().fit(descriptions)
    return [
        {"query": query.label, "reference": reference.label, "centre_votes": int(centre), "descriptor_votes": int(near)}
        for query in shown
        for reference, centre, near in zip(
            shown, by_centre.votes(query.description), by_descriptor.votes(query.description), strict=True
        )
    ]


def _distances(first: Exhibit, second: Exhibit) -> dict[str, Any]:
    a, b = first.description, second.description
    return {
        "first": first.label,
        "second": second.label,
        "plain_centres": stats.profile_distance(a, b),
        "refined_centres": stats.profile_distance(stats.find_centre(a).refined, stats.find_centre(b).refined),
        "rows": stats.row_distance(a, b),
        "histograms": stats.histogram_distance(a, b),
        "criterion": float(stats.median_criterion(stats.bit_criterion(a, b))),
        "paired_t_p": stats.paired_t_test(a, b).p_value if a.bit_count > 1 else None,
        "two_sample_t_p": stats.two_sample_t_test(a, b).p_value if min(len(a), len(b)) > 1 else None,
    }


def _equivalent_bits(contender: Contender, shown: Sequence[Exhibit], rng: np.random.Generator) -> Table:
    """The first reference against a turned copy, a noisy copy and the second reference."""
    first = shown[0]
    if first.pixels is None:
        copies = [
            Description.from_bits(distortions.flip_bits(first.description.bits, share, rng)) for share in FLIP_SHARES
        ]
    else:
        spoilt = (
            distortions.turn(first.pixels, TURN_DEGREES),
            distortions.impulse_noise(first.pixels, IMPULSE_SHARE, rng),
        )
        copies = [contender.describe(pixels) for pixels in spoilt]
    others = zip(
        ("similar", "noisy", "different"), [*copies, *(exhibit.description for exhibit in shown[1:])], strict=False
    )
    curves = {
        name: stats.equivalent_bits(stats.bit_criterion(first.description, other), THRESHOLDS).tolist()
        for name, other in others
        if len(other)
    }
    return [
        {"threshold": threshold, **{name: curve[at] for name, curve in curves.items()}}
        for at, threshold in enumerate(THRESHOLDS.tolist())
    ]


def _recounted(contender: Contender, shown: Sequence[Exhibit], count: int, seed: int) -> list[Description]:
    """The references described afresh with `count` points; trimmed instead, if the bits are someone else's."""
    describer = Describer(contender.profile.detector, count, contender.profile.side)
    foreign = isinstance(contender, PaperMethod) and contender.extractor is not None
    fresh = [None if exhibit.pixels is None or foreign else describer(exhibit.pixels) for exhibit in shown]
    return [new or trimmed(exhibit.description, count, seed) for new, exhibit in zip(fresh, shown, strict=True)]


def _costs(count: int, descriptions: Sequence[Description]) -> Table:
    """The mean distance between references, and the time of one comparison, at each level and by voting."""
    profiles, sets = (
        [stats.column_profile(description) for description in descriptions],
        DescriptorSets(descriptions[1:]),
    )
    forms = [(block, 1) for block in stats.block_sizes(len(profiles[0]))] + [(1, step) for step in THINNINGS]
    voting = _microseconds(partial(sets.votes, descriptions[0])) / (len(descriptions) - 1)
    rows = []
    for block, thin in forms:
        sums = np.array([stats.block_sums(stats.thinned(profile, thin), block) for profile in profiles], np.float32)
        spent = _microseconds(partial(manhattan, np.resize(sums, (TIMED_ROWS, sums.shape[1])), sums[0])) / TIMED_ROWS
        distance = float(np.mean([stats.relevance(p, q, block, thin) for p, q in combinations(profiles, 2)]))
        rows.append(
            {
                "descriptors": count,
                "block": block,
                "thin": thin,
                "distance": distance,
                "microseconds": spent,
                "voting_microseconds": voting,
            }
        )
    return rows


def _microseconds(work: Callable[[], object]) -> float:
    """The best of a few runs, which leaves out compiling and other programs."""
    return 1e6 * min(timeit.repeat(work, number=1, repeat=5))
