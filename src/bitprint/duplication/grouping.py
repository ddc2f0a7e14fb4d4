"""From links to groups, without letting a logo or a frame chain unrelated pictures together."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from bitprint.duplication.links import Link

EXACT = 0.98  # the agreement of a copy to which nothing was added
LOGO_SHARE = 0.07  # a part that takes less of each of several unrelated pictures is a logo or a watermark
SAME_PLACE = 0.03  # of a picture's sides; a part that unrelated pictures have this close to one place is their frame


def grouped(links: Iterable[Link], sizes: Mapping[int, tuple[int, int]]) -> list[list[Link]]:
    """The links of each group. A part that unrelated pictures have in common joins at most one of them."""
    joined, kept = DisjointSet(sizes), []
    links = _without_shared_backgrounds(list(links))
    for link in links:
        if link.whole:
            joined.merge(link.container, link.contained)
            kept.append(link)
    uses: dict[int, list[Link]] = defaultdict(list)  # by the part, all of whose copies count as one
    for link in links:
        if not link.whole:
            uses[joined[link.contained]].append(link)
    # Large parts go first, so that a small one is not taken for a logo of pictures that turn out to be related.
    for own in sorted(uses.values(), key=lambda own: -min(link.share for link in own)):
        accepted = _not_shared(own, sizes, joined.__getitem__)
        kept += accepted
        for link in accepted:
            joined.merge(link.container, link.contained)
    groups = defaultdict(list)
    for link in kept:
        groups[joined[link.container]].append(link)
    return list(groups.values())


def ranked(links: list[Link], merit: Callable[[int], Any]) -> list[int]:
    """A group's pictures, best first: by how few others are better, how many are worse, and then by their merit."""
    members = sorted({index for link in links for index in (link.container, link.contained)})
    equals = DisjointSet(members)  # equals pool their wins and losses, since not every pair is compared
    for link in links:
        if link.better is None:
            equals.merge(link.container, link.contained)
    record = {(equals[link.better], equals[link.worse]) for link in links if link.better is not None}
    wins, losses = Counter(better for better, _ in record), Counter(worse for _, worse in record)
    return sorted(members, key=lambda i: (-losses[equals[i]], wins[equals[i]], merit(i)), reverse=True)


def _without_shared_backgrounds(links: list[Link]) -> list[Link]:
    """Drop each link between two near copies that contain different pictures: they are layouts on one background."""
    parts = defaultdict(set)
    for link in links:
        if not link.whole:
            parts[link.container].add(link.contained)

    def is_background(link: Link) -> bool:
        first, second = parts[link.container], parts[link.contained]
        return link.whole and link.agreement < EXACT and bool(first and second) and first.isdisjoint(second)

    return [link for link in links if not is_background(link)]


def _not_shared(uses: list[Link], sizes: Mapping[int, tuple[int, int]], group_of: Callable[[int], int]) -> list[Link]:
    """The links of one part to keep: not those where it is a logo or a frame that unrelated pictures share."""
    if len({group_of(link.container) for link in uses}) == 1:
        return uses
    large = sorted((link for link in uses if link.share >= LOGO_SHARE), key=lambda link: -link.agreement)
    places = np.array([link.corners / sizes[link.container] for link in large])
    groups = np.array([group_of(link.container) for link in large])
    return [
        link
        for rank, link in enumerate(large)
        if not ((np.abs(places[:rank] - places[rank]).max((1, 2)) < SAME_PLACE) & (groups[:rank] != groups[rank])).any()
    ]
