"""How much effort each pass over a photo gets, and when its answer is final."""

from typing import NamedTuple


class Pass(NamedTuple):
    """One pass. It adds its points to those of the passes before it."""

    finest_level: int  # of the pyramid; each level below 0 is sqrt(2) times larger
    points: int  # with those of the passes before
    probes: int  # leaves of the index searched for each point
    candidates: int  # given a pose
    tested: int  # alignments tested for chance
    least_score: float  # of a candidate that is worth a pose; an early pass leaves weak ones to a later one
    least_rarity: float  # of an alignment's inliers, for it to be worth a test
    slanted_points: int = 0  # further ones, from a squashed copy of the photo
    most_levels: int | None = None  # from the finest on; the coarsest have few points, and cost as many calls as any
    most_enlargement: float = 1.5  # of the levels below 0; past it there is only blur to describe
    lone_only: bool = False  # give up unless one candidate stands alone and most of its detail agrees
    retries: bool = False  # if nothing is named, try the best family's candidate, and straighten the nearest miss
    largest_p_value: float = 1.0  # of an alignment that this pass decides on; weaker ones wait for more points
    last_resort: bool = False  # take this pass only if nothing significant has been found
    final_log_odds: float | None = None  # of being the same item, at which a match is final; None: any answer is


class Passes(NamedTuple):
    """`recognize` takes these in turn. `recognize_all` takes `deep` alone, at the photo's own resolution."""

    # Settles most photos that are taken of one thing.
    quick: Pass = Pass(
        finest_level=1,
        points=120,
        probes=3,
        candidates=1,
        tested=1,
        least_score=0.8,
        least_rarity=3.5,
        most_levels=4,
        lone_only=True,
        final_log_odds=0.0,
    )
    # On the same decode.
    closer: Pass = Pass(
        finest_level=-1,
        points=400,
        probes=5,
        candidates=2,
        tested=1,
        least_score=1.3,
        least_rarity=5.0,
        largest_p_value=1e-4,
        final_log_odds=-1.0,
    )
    full: Pass = Pass(
        finest_level=-2,
        points=850,
        slanted_points=220,
        probes=7,
        candidates=8,
        tested=3,
        least_score=0.7,
        least_rarity=1.6,
        retries=True,
    )
    # For large photos, in which a readable object can be small.
    deep: Pass = Pass(
        finest_level=-3, points=2200, probes=6, candidates=6, tested=3, least_score=0.7, least_rarity=2.0, retries=True
    )
    # For small photos, in which an emblem can be smaller than a few patches.
    enlarged: Pass = Pass(
        finest_level=-3,
        points=1600,
        probes=5,
        candidates=8,
        tested=3,
        least_score=0.6,
        least_rarity=1.6,
        most_enlargement=2.1,
        last_resort=True,
    )
    # For pages. What is written or filled in is darker than the print, and takes the points of the usual passes.
    page: Pass = Pass(
        finest_level=-2,
        points=3000,
        probes=6,
        candidates=4,
        tested=2,
        least_score=2.0,
        least_rarity=4.0,
        last_resort=True,
    )
    # Over a reference's own copy, for the others that look like it.
    twins: Pass = Pass(
        finest_level=-1, points=500, probes=6, candidates=16, tested=16, least_score=1.2, least_rarity=4.0
    )
    # A label on a bottle, a carton or a street front is mostly turned about its upright axis, and so looks narrow.
    slanted_share: float = 0.9  # the squashed copy's width, of the finest level's
    slanted_squash: float = 0.5  # and what its height is multiplied by besides
    slanted_levels: int = 2
    base_extent_px: float = 313  # of level 0: a 1024 x 768 photo, halved by its decoder, is one level larger
    decoded_share: float = 0.7  # of a level's resolution that its pixels need, since its blur removes the rest
    longest_side_px: float = 2000  # of level 0, for a panorama
    large_extent_px: float = 1200  # a photo over this gets the deep pass
    small_extent_px: float = 500  # and one under this the enlarged pass
    paper_share: float = 0.45  # a larger one with this share of white pixels gets the page pass
    points_kept: float = 0.85  # of a pass's points, for each level that a small photo lacks
    # The search for every object.
    finest_level: int = -7  # 12.5 megapixels
    points_growth: float = 1.85  # with each level, while the area doubles
    candidates_a_round: int = 24
    failures_a_place: int = 3  # after this many alignments fail at one place, the like of them is passed over
    no_better_share: float = 0.7  # of an alignment's rarity, for a failed one to count as its like
    # Icons and markers: `recognize` ends with that search, on an enlarged picture.
    icon_extent_px: float = 64  # a reference this small is an icon
    screen_extent_px: float = 600  # of the smallest picture that is searched for icons
    screen_flat_share: float = 0.5  # a picture with this share of even pixels is a screen or a scan
    screen_flat_levels: int = 1  # by which an even pixel and its neighbours differ, on a small copy
    icon_enlargement: float = 2.0
