"""Two pictures or descriptions, by every distance and test of the papers."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from bitprint import stats
from bitprint.errors import ArgumentError, FeaturelessError
from bitprint.features import Description, describe
from bitprint.images import Picture
from bitprint.images.picture import name_of
from bitprint.matrices import Item, open_item
from bitprint.results import Match
from bitprint.stats.inputs import comparable
from bitprint.stats.levels import THINNINGS
from bitprint.stats.voting import DescriptorSets
from bitprint.tables import json_safe

MAX_DESCRIPTORS = 100_000  # the votes compare every pair
BLOCK = 8  # for the block forms of the rows, the histograms and the criterion
PAPER_THRESHOLDS = (1.006, 1.05, 1.1)  # the values of lambda that the paper reports counts at


@dataclass(frozen=True)
class Comparison:
    """How two descriptions differ. `bitprint.stats` defines each figure; the first input plays the reference.

    Attributes:
        counts: the descriptors of each.
        profile_distance: D1, with the `sampling_noise` that two samples of one source would show.
        relevance: by block size.
        thinned_relevance: by thinning step.
        row_distance, block_row_distance, histogram_distance: the block forms use 8 bits.
        refined_centre_distance: D1 between the refined centres. Between the plain ones it is `profile_distance`.
        centre_votes, descriptor_votes: how many of the second's descriptors vote for the first.
        median_criterion, single_criterion, block_criterion: lambda; the last is a median over blocks.
        equivalent_bits: by threshold on lambda.
        significant_bits: by the Z-test at `alpha`, and the `z_threshold` on lambda that they give, if any.
        log_likelihood: of one of the second's descriptors under the first's profile, on average.
        paired_t, two_sample_t: the papers' tests, which see only the overall share of ones.
        permutation: the test behind `same_distribution`.
        same_distribution: whether its p-value is above `alpha`. Noise alone can make this False for one object.
        same_object: whether geometry finds one picture in the other; None unless both are pictures.
        match: that finding: the first picture located in the second or, if `match_reversed`, the second in the first.
    """

    detector: str | None
    bit_count: int
    counts: tuple[int, int]
    profile_distance: float
    sampling_noise: float
    relevance: dict[int, float]
    thinned_relevance: dict[int, float]
    row_distance: float
    block_row_distance: float
    histogram_distance: float
    refined_centre_distance: float
    centre_votes: int
    descriptor_votes: int
    median_criterion: float
    single_criterion: float
    block_criterion: float
    equivalent_bits: dict[float, int]
    significant_bits: int
    z_threshold: float | None
    log_likelihood: float
    paired_t: stats.Significance
    two_sample_t: stats.Significance
    permutation: stats.Significance
    alpha: float
    same_distribution: bool
    same_object: bool | None = None
    match: Match | None = None
    match_reversed: bool = False

    def to_dict(self) -> dict[str, Any]:
        """As JSON values; an infinite figure is None."""
        return {**json_safe(asdict(replace(self, match=None))), "match": self.match and self.match.to_dict()}

    def lines(self) -> list[tuple[str, str]]:
        """A name and a value in words for every figure, the two verdicts first."""
        geometry = "not asked: it needs two pictures" if self.same_object is None else "no: no geometric match"
        if self.match:
            geometry = f"yes: {self.match.inliers} points agree, p = {self.match.p_value:.2g}"
        verdict = "not rejected" if self.same_distribution else "no"
        threshold = f", threshold on lambda {self.z_threshold:.4f}" if self.z_threshold else ""
        return [
            ("same object", geometry),
            ("same distribution", f"{verdict}: permutation test p = {self.permutation.p_value:.3g}"),
            (
                "descriptors",
                f"{self.counts[0]} and {self.counts[1]}, of {self.bit_count} bits ({self.detector or 'given'})",
            ),
            ("profile distance", f"{self.profile_distance:.4f} (sampling alone gives {self.sampling_noise:.4f})"),
            *((f"relevance, blocks of {block}", f"{value:.4f}") for block, value in self.relevance.items()),
            *((f"relevance, 1 bit in {step}", f"{value:.4f}") for step, value in self.thinned_relevance.items()),
            ("row distance", f"{self.row_distance:.4f}"),
            (f"row distance, blocks of {BLOCK}", f"{self.block_row_distance:.4f}"),
            ("block histogram distance", f"{self.histogram_distance:.4f}"),
            ("refined centre distance", f"{self.refined_centre_distance:.4f}"),
            ("centre votes", f"{self.centre_votes} of {self.counts[1]}"),
            ("descriptor votes", f"{self.descriptor_votes} of {self.counts[1]}"),
            ("criterion, median of bits", f"{self.median_criterion:.4f}"),
            ("criterion, median of blocks", f"{self.block_criterion:.4f}"),
            ("criterion, single parameter", f"{self.single_criterion:.4f}"),
            *(
                (f"equivalent bits at {tau}", f"{count} of {self.bit_count}")
                for tau, count in self.equivalent_bits.items()
            ),
            ("differing bits, Z-test", f"{self.significant_bits} of {self.bit_count}{threshold}"),
            ("log-likelihood a descriptor", f"{self.log_likelihood:.2f}"),
            *(
                (f"overall share of ones, {name}", f"t = {test.statistic:.2f}, p = {test.p_value:.3g}")
                for name, test in (("paired t", self.paired_t), ("two-sample t", self.two_sample_t))
            ),
        ]

    def __str__(self) -> str:
        width = max(len(name) for name, _ in self.lines())
        return "\n".join(f"{name:{width}}  {value}" for name, value in self.lines())


def compare(
    first: Item,
    second: Item,
    *,
    detector: str = "native",
    count: int = 500,
    side: int | None = None,
    alpha: float = 0.05,
    permutations: int = 999,
    seed: int = 0,
) -> Comparison:
    """Compare two pictures, Descriptions or matrix files.

    Args:
        detector, count, side: as for `describe`. A picture beside a Description takes that one's detector.
        alpha: the level of the permutation test and the Z-test. Geometry keeps its own, stricter one.
        permutations, seed: for the permutation test.
    """
    items = open_item(first), open_item(second)
    detector = next((item.detector for item in items if isinstance(item, Description) and item.detector), detector)
    descriptions = [item if isinstance(item, Description) else describe(item, detector, count, side) for item in items]
    for source, description in zip((first, second), descriptions, strict=True):
        if len(description) < 2:
            raise FeaturelessError(
                f"{name_of(source)}: {len(description)} descriptors are too few: it is blank or tiny"
            )
        if len(description) > MAX_DESCRIPTORS:
            raise ArgumentError(f"{name_of(source)}: over the limit of {MAX_DESCRIPTORS:,} descriptors; take a sample")
    a, b = comparable(*descriptions)
    comparison = _measure(a, b, alpha, stats.permutation_test(a, b, permutations, seed))
    if isinstance(items[0], Picture) and isinstance(items[1], Picture):
        forward = _locate(items[0], items[1])
        match = forward or _locate(items[1], items[0])
        return replace(comparison, same_object=bool(match), match=match, match_reversed=match is not forward)
    return comparison


def _locate(reference: Picture, photo: Picture) -> Match | None:
    """`recognize`, with a gallery of one."""
    from bitprint.recognition.pairs import as_reference, locate

    prepared = as_reference(reference)
    return locate(prepared, photo) if prepared else None


def _measure(a: Description, b: Description, alpha: float, permutation: stats.Significance) -> Comparison:
    p, q = stats.column_profile(a), stats.column_profile(b)
    centre, values, differing = stats.find_centre(a), stats.bit_criterion(a, b), stats.significant_bits(a, b, alpha)
    return Comparison(
        detector=a.detector or b.detector,
        bit_count=a.bit_count,
        counts=(len(a), len(b)),
        profile_distance=stats.profile_distance(p, q),
        sampling_noise=stats.sampling_noise(len(a), len(b)),
        relevance={block: stats.relevance(p, q, block) for block in stats.block_sizes(a.bit_count)},
        thinned_relevance={step: stats.relevance(p, q, thin=step) for step in THINNINGS},
        row_distance=stats.row_distance(a, b),
        block_row_distance=stats.row_distance(a, b, BLOCK),
        histogram_distance=stats.histogram_distance(a, b, BLOCK),
        refined_centre_distance=stats.profile_distance(centre.refined, stats.find_centre(b).refined),
        centre_votes=int(stats.centre_votes(centre.refined[None], [centre.radius()], b)[0]),
        descriptor_votes=int(DescriptorSets([a]).votes(b)[0]),
        median_criterion=float(stats.median_criterion(values)),
        single_criterion=stats.single_criterion(a, b),
        block_criterion=float(stats.median_criterion(stats.block_criterion(a, b, BLOCK))),
        equivalent_bits={tau: int(stats.equivalent_bits(values, tau)) for tau in PAPER_THRESHOLDS},
        significant_bits=differing,
        z_threshold=stats.z_threshold(a, b, alpha).threshold if differing else None,
        log_likelihood=stats.log_likelihood(a, b),
        paired_t=stats.paired_t_test(p, q),
        two_sample_t=stats.two_sample_t_test(a, b),
        permutation=permutation,
        alpha=alpha,
        same_distribution=permutation.p_value > alpha,
    )
