"""What has been found out about one photo so far: its points, their neighbours, and the poses tried."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bitprint.features.keypoints import Keypoints
from bitprint.features.native import STEP, Pyramid
from bitprint.images import Picture
from bitprint.recognition.catalogue import Catalogue, Selection
from bitprint.search import Lead, find_leads
from bitprint.search.tags import BACKGROUND, distances_of
from bitprint.search.votes import DISTINCT, KIN
from bitprint.verify.entry import Entry
from bitprint.verify.planes import box_of, inside, tamed
from bitprint.verify.pose import find_pose
from bitprint.verify.second_look import straightened_points
from bitprint.verify.sighting import Sighting
from bitprint.verify.support import weigh


class Look(NamedTuple):
    """The effort of one pass over a photo."""

    finest: int  # level of the pyramid
    points: int  # with those of the passes before
    probes: int  # leaves searched for each point
    leads: int  # given a pose
    checks: int  # poses whose pixels are compared
    faintest_lead: float  # the least score worth a pose; an early look leaves weak leads to a later one
    faintest_rarity: float  # and the least support worth a comparison


EXTENT = 313  # of level 0: a 1024 x 768 photo, halved by its decoder, is one step larger
QUICK = Look(1, 140, 3, 1, 1, 0.8, 3.5)  # settles most photos taken of one thing
CLOSER = Look(-1, 420, 6, 2, 1, 1.0, 5.0)  # on the same decode
FULL = Look(-2, 1100, 7, 6, 3, 0.3, 2.0)
DEEP = Look(-3, 2200, 6, 6, 3, 0.45, 2.4)  # for large photos, in which a readable object can be small
LARGE_PHOTO = 1200  # extent
FINEST = -7  # `recognize_all` goes down to the photo's own resolution, as far as this: 12.5 megapixels
GROWTH = 1.85  # of its points with each level, while the area doubles
MOST_ENLARGEMENT = 1.5  # of the levels finer than 0; past it there is only blur to describe
FEWER = 0.85  # of a look's points, for each level that a small photo lacks
LONGEST_SIDE = 2000  # of level 0, for a panorama
ROUND = 24  # leads given a pose in each round of `recognize_all`
KIN_SHARE = 0.03  # of a sighting's likeness: the least score of a lead that may be of its family
FEWEST_PLACES = 3


def looks_for(picture: Picture, everything: bool) -> list[Look]:
    """The passes over a photo: to find the plainest object, stopping when sure, or else `everything`."""
    if not everything:
        return [QUICK, CLOSER, FULL, DEEP] if picture.extent > LARGE_PHOTO else [QUICK, CLOSER, FULL]
    finest = max(min(round(math.log(EXTENT / picture.extent, STEP)), DEEP.finest), FINEST)
    return [DEEP._replace(finest=finest, points=round(DEEP.points * GROWTH ** (DEEP.finest - finest)), leads=ROUND)]


class Survey:
    """Attributes:
    points: the photo's, from every look so far.
    neighbours: their nearest in the whole gallery.
    free: which of them are not yet accounted for by an object.
    """

    def __init__(self, picture: Picture, catalogue: Catalogue, selection: Selection | None = None) -> None:
        self.picture, self.catalogue, self.selection = picture, catalogue, selection
        self._pyramid = Pyramid(picture, min(EXTENT / picture.extent, LONGEST_SIDE / max(picture.size)))
        self.points = Keypoints(np.empty((0, 4), np.uint64), np.empty((0, 4), np.float32))
        self.neighbours = self._selected = np.empty((0, 16), np.uint64)
        self.free, self._background = np.empty(0, bool), np.empty(0, np.int64)
        self._entries: dict[int, Entry | None] = {}

    def look(self, look: Look) -> None:
        """Describe the points that this pass adds, and search for them."""
        # Decoding costs much the same at any reduction, so one decode serves the next passes too.
        shared = DEEP if self.picture.extent > LARGE_PHOTO else CLOSER
        self.picture.decoded(self._pyramid.scale * STEP ** -min(shared.finest, look.finest))
        enlarged = min(0, math.ceil(math.log(self._pyramid.scale / MOST_ENLARGEMENT, STEP)))
        finest = max(look.finest, enlarged)
        count = round(look.points * FEWER ** (finest - look.finest))
        self._search(Keypoints.of(self._pyramid.describe(count, finest)), look.probes)

    def look_again(self, sighting: Sighting) -> None:
        """Add the points that a sighting's object shows once it is straightened."""
        self._search(straightened_points(sighting), QUICK.probes)

    def _search(self, fresh: Keypoints, probes: int) -> None:
        self.points = self.points.joined(fresh)
        self.neighbours = np.concatenate([self.neighbours, self.catalogue.neighbours(fresh.words, probes)])
        if self.selection:
            selected = self.catalogue.neighbours(fresh.words, probes, self.selection)
            self._selected = np.concatenate([self._selected, selected])
        self.free = np.ones(len(self.points), bool)
        self._background = np.minimum(distances_of(self.neighbours[:, -1]), BACKGROUND)

    def leads(self, count: int, alike: tuple[int, float] = DISTINCT) -> list[Lead]:
        """The best leads among the selected references, from the free points."""
        return self._leads(self._selected if self.selection else self.neighbours, self.free, count, alike)

    def rival_leads(self, sighting: Sighting, count: int) -> Iterator[list[Lead]]:
        """Lists of leads for a sighting's place: those that explain more of it, and those that explain the same points.

        They are not limited to the selection, since the photo may show a twin that was not asked for.
        """
        region = self.free & inside(sighting.outline, self.points.frames[:, :2])
        paired = sighting.support.photo
        yield self._leads(self.neighbours, region, count, DISTINCT)
        for neighbours in (self.neighbours, self._selected) if self.selection else (self.neighbours,):
            yield find_leads(self.points.frames[paired], neighbours[paired], count, KIN)

    def further_kin(self, sighting: Sighting, known: frozenset[int], count: int) -> list[Lead]:
        """Search a sighting's points again without some references, since a large family crowds its own members out."""
        paired = sighting.support.photo
        neighbours = self.catalogue.neighbours(self.points.words[paired], FULL.probes, self.selection, known)
        leads = find_leads(self.points.frames[paired], neighbours, count, KIN)
        return [lead for lead in leads if lead.score >= KIN_SHARE * sighting.support.likeness]

    def sightings(self, leads: list[Lead]) -> Iterator[Sighting]:
        """Those of the leads that give a plausible pose."""
        if missing := list({lead.reference_id for lead in leads} - self._entries.keys()):
            self._entries |= dict.fromkeys(missing)
            self._entries |= {entry.reference.id: entry for entry in self.catalogue.entries(missing)}
        for lead in leads:
            if entry := self._entries[lead.reference_id]:
                pose = find_pose(self.points, self._background, entry.points, lead)
                support = weigh(pose, self.neighbours, entry.points, lead.reference_id)
                if support.places >= FEWEST_PLACES:
                    centre = support.weights @ entry.points.frames[support.reference, :2] / support.likeness
                    homography = tamed(pose.homography, box_of(*entry.canvas), centre)
                    if homography is not None:
                        yield Sighting(self.picture, entry, homography, support)

    def account_for(self, sighting: Sighting) -> None:
        """Take the points of an object out of later votes."""
        self.free &= ~inside(sighting.outline, self.points.frames[:, :2])
        self.free[sighting.support.photo] = False

    def _leads(self, neighbours: np.ndarray, chosen: np.ndarray, count: int, alike: tuple[int, float]) -> list[Lead]:
        if chosen.all():
            return find_leads(self.points.frames, neighbours, count, alike)
        return find_leads(self.points.frames[chosen], neighbours[chosen], count, alike)
