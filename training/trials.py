"""Photos set against galleries of every size: real and simulated ones, of present and of absent items."""

import math
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from benchmarks.sets import CARDS, FITTED_POOL, Data, Query, is_fitted, item_of, pool_label
from bitprint import synthetic
from bitprint.features.artwork import layout_of
from bitprint.images import Picture, encode_jpeg, find_pictures, fit_size, load, resize, to_grey
from bitprint.model import Model
from bitprint.recognition.memory import MemoryCatalogue
from bitprint.recognition.pairs import as_reference
from bitprint.recognition.preparing import Prepared
from bitprint.verify.chance import Hypothesis
from training import look_alikes, pictures
from training.camera import photograph
from training.observing import USUAL_PASSES, Compared, Tested, compared, hypotheses, is_in_place, tested, until_clear
from training.studio import Studio

Observed = tuple[list[Tested], list[Compared]]
REAL_WEIGHT = 2  # real photos are fewer than simulated ones, and are what matters
WORTH_COMPARING = 0.04  # the p-value under which an alignment becomes an example for the comparison
HARD = 0.2  # and under which a chance alignment is one that the evidence has more to learn from
COPY_AGREEMENT = 0.8  # cards that share only their frame have less
SHARED_RARITY = 10  # of an alignment whose two sides do have something in common
SERIES_PHOTOS = 8
SMALL_GALLERIES = 1, 1, 1, 1, 3, 10, 30, 100, 100, 300


def studio_of(data: Data) -> Studio:
    """With the real pictures that may be fitted on. Larger posters come first, and are drawn more often."""
    pool, emblems = data.pool[FITTED_POOL], data.folder / "emblems"
    posters = sorted((path for path in pool if not path.name.startswith(CARDS)), key=lambda path: -path.stat().st_size)
    return Studio(
        grounds=[Path(query.photo) for query in data.queries() if query.kind == "unrelated" and query.is_fitted],
        posters=posters[: len(posters) // 2] + posters[: len(posters) // 5] * 2,
        cards=[path for path in pool if path.name.startswith(CARDS)],
        emblems=[path for path in find_pictures(emblems) if is_fitted(f"emblems:{path.stem}")]
        if emblems.is_dir()
        else [],
    )


def references_of(data: Data, size: int) -> list[tuple[str, Path | bytes]]:
    """The large gallery: the items that may be fitted on, some drawn ones, and pool pictures up to `size`."""
    rng = np.random.default_rng(3)
    found: list[tuple[str, Path | bytes]] = [item for item in data.references() if is_fitted(item[0])]
    found += [(f"emblems:{path.stem}", path) for path in studio_of(data).emblems]
    for number in range(size // 100):
        found.append((f"drawn:emblem{number}", encode_jpeg(pictures.emblem(rng, (400, 300)))))
        found.append((f"drawn:poster{number}", encode_jpeg(_drawn(rng))))
    return found + [(pool_label(path), path) for path in data.pool[FITTED_POOL][: max(0, size - len(found))]]


class Trials:
    """Each method takes a seed, and is one trial."""

    def __init__(self, data: Data, references: list[tuple[str, Prepared]], model: Model) -> None:
        self.model, self.studio, self.references = model, studio_of(data), references
        self.photos = [query for query in data.queries() if query.is_fitted]
        self.labelled = [query for query in self.photos if query.truth]
        used = {label for label, _ in references}
        self.absent = [p for p in data.pool[FITTED_POOL] if pool_label(p) not in used and not p.name.startswith(CARDS)]
        self.large = MemoryCatalogue(references, model)
        self.kinds: dict[str, list[tuple[str, Prepared]]] = {}
        for reference in references:
            self.kinds.setdefault(reference[0].split(":")[0], []).append(reference)
        self.cards = [reference for reference in references if f":{CARDS}" in reference[0]]

    def real(self, seed: int) -> Observed:
        """A real photo, as it is at first and then a little spoilt, against its own set or against everything."""
        rng, (turn, number) = np.random.default_rng([seed, 4]), divmod(seed, len(self.labelled))
        query = self.labelled[number]
        picture, own = load(query.read() if turn < 2 else _spoilt(rng, load(query.read()))), self.kinds[query.kind]
        found = list(hypotheses(picture, self._catalogue(own) if turn % 2 else self.large, 2 + (turn != 3)))
        right = [one for one in found if query.is_right(one.alignment.label)]
        tests = [tested(one, True, REAL_WEIGHT) for one in until_clear(right, self.model)]
        tests += [
            tested(one, False) for one in found if not one.alignment.label.startswith(query.kind) and one not in right
        ]
        right = sorted(
            (one for one in right if one.p_value < WORTH_COMPARING), key=lambda one: -one.alignment.inliers.rarity
        )
        if not right:
            return tests, []
        comparisons = [compared(right[rng.integers(min(len(right), 2))], True, "real", self.model)]
        comparisons += self._siblings(picture, right[0], query, own) + [
            one for _ in range(1 + turn % 2) for one in self._altered(rng, picture, right[0])
        ]
        return tests, comparisons

    def mirrored(self, seed: int) -> Observed:
        """A real photo's mirror image against the rest of its set. One street or one shelf is much like another."""
        rng, query = np.random.default_rng([seed, 9]), self.labelled[seed % len(self.labelled)]
        others = [reference for reference in self.kinds[query.kind] if not query.is_right(reference[0])]
        photo = load(load(_spoilt(rng, load(query.read()))).rgb()[:, ::-1], "rgb")
        found = (
            [one for one in hypotheses(photo, self._catalogue(others)) if not one.appearance.plain] if others else []
        )
        found = [one for one in found if one.alignment.inliers.rarity < SHARED_RARITY]  # symmetrical things align truly
        best = _strongest(found, 1, HARD)
        return [tested(one, False) for one in found], [compared(one, False, "unrelated", self.model) for one in best]

    def _siblings(
        self, picture: Picture, right: Hypothesis, query: Query, own: list[tuple[str, Prepared]]
    ) -> list[Compared]:
        """What claims the item's place once its own reference is left out."""
        others = [reference for reference in own if item_of(reference[0]) != item_of(right.alignment.label)]
        found = hypotheses(picture, self._catalogue(others), 3) if others else ()
        claims = {
            one.alignment.label: one
            for one in found
            if one.p_value < WORTH_COMPARING and one.alignment.overlap(right.alignment) > 0.7
        }
        return [compared(one, False, "real", self.model) for label, one in claims.items() if not query.is_right(label)]

    def _altered(self, rng: np.random.Generator, picture: Picture, right: Hypothesis) -> list[Compared]:
        """The real photo against a look-alike of its reference."""
        pixels = right.alignment.entry.copy.rgb()
        if right.overlay.layout.plain or right.appearance.log_coverage < -0.2:
            return []
        retitle = right.appearance.agreement > 0.6 and rng.random() < 0.4
        other = (look_alikes.overprinted if retitle else look_alikes.recoloured)(rng, pixels)
        if other is None or (not retitle and right.appearance.hue < 0.2):
            return []
        prepared = as_reference(load(other, "rgb"), self.model)
        found = hypotheses(picture, self._catalogue([("", prepared)]), 2) if prepared else ()
        placed = [
            one for one in found if one.alignment.overlap(right.alignment) > 0.7 and one.p_value < WORTH_COMPARING
        ]
        changed = look_alikes.difference(pixels, other)
        return [compared(one, False, "altered", self.model, [changed]) for one in placed[-1:]]

    def simulated(self, seed: int) -> Observed:
        """A simulated photo of a reference, mostly a hard one; or of an absent card among cards of its layout."""
        rng = np.random.default_rng([seed, 5])
        marks = [reference for kind in ("logos", "emblems", "drawn") for reference in self.kinds.get(kind, ())]
        source = marks if rng.random() < 0.3 else self.references
        label, prepared = source[rng.integers(len(source))]
        item, gallery = load(prepared.jpeg).rgb(), self._gallery_with(rng, (label, prepared))
        is_card = f":{CARDS}" in label
        if is_card and self.studio.cards and rng.random() < 0.4:
            item, label = load(self.studio.cards[-1 - rng.integers(len(self.studio.cards) // 3 + 1)]).rgb(), ""
        elif layout_of(to_grey(item), self.model.artwork).plain and rng.random() < 0.6:
            item = look_alikes.in_other_inks(rng, item)
        elif rng.random() < 0.25:
            item = look_alikes.marked(rng, item, self.studio.art)
        shot = self.studio.shoot(rng, item, hard=rng.random() < 0.5)
        tests, examples = [], {}
        for one in until_clear(hypotheses(load(shot.jpeg), gallery), self.model):
            own, on_template = one.alignment.label == label, is_card and f":{CARDS}" in one.alignment.label
            if (own or on_template) and is_in_place(one.alignment, shot.source):
                tests.append(tested(one, True, 1 if own else 0.3))
            elif not own and not on_template:
                tests.append(tested(one, False))
            else:
                continue
            if one.p_value < WORTH_COMPARING and (own or not _is_copy(one)):
                examples[own] = one
        kinds = {True: "drawn", False: "unrelated"}
        return tests, [compared(one, own, kinds[own], self.model) for own, one in examples.items()]

    def unrelated(self, seed: int, passes: int | None = USUAL_PASSES) -> Observed:
        """A picture that shows no reference. What aligns with it well is also an example of another item."""
        rng = np.random.default_rng([seed, 6])
        photo, kind, is_poster = self._stranger(rng)
        gallery = self.large
        if kind or rng.random() < 0.5:
            source = (
                self.kinds[rng.choice([name for name in self.kinds if name != kind])]
                if kind or rng.random() < 0.5
                else self.references
            )
            gallery = self._catalogue(_sample(rng, source, int(rng.choice(SMALL_GALLERIES))))
        found = list(hypotheses(load(photo), gallery, passes))
        best = [] if any(map(_is_copy, found)) else _strongest(found, 1, WORTH_COMPARING)
        in_series = is_poster and any(one.alignment.inliers.rarity > SHARED_RARITY for one in found)  # so no chance
        tests = [] if in_series else [tested(one, False) for one in found]
        return tests, [compared(one, False, "unrelated", self.model) for one in best]

    def absent_poster(self, seed: int) -> Observed:
        """Each absent poster in turn, and then each one's mirror image: faces, series and typefaces align by chance."""
        turn, number = divmod(seed, len(self.absent))
        pixels = load(self.absent[number]).rgb()[:, :: -1 if turn % 2 else 1]
        found = [one for one in hypotheses(load(pixels, "rgb"), self.large, None) if one.p_value < HARD]
        best = [] if any(map(_is_copy, found)) else _strongest(found, 2, HARD / 2)
        # Some posters share a reference's artwork. Mirror images never do, so only they teach what chance is.
        tests = [tested(one, False) for one in found if turn % 2]
        comparisons = [compared(one, False, "unrelated", self.model) for one in best]
        if best and not turn % 2 and best[0].alignment.inliers.rarity > SHARED_RARITY:
            comparisons += self._series(np.random.default_rng([seed, 10]), pixels, best[0].alignment.id)
        return tests, comparisons

    def _series(self, rng: np.random.Generator, other: np.ndarray, reference_id: int) -> list[Compared]:
        """Simulated photos of a reference, and of another poster of its series."""
        reference, comparisons = self.references[reference_id - 1], []
        catalogue, own = self._catalogue([reference]), load(reference[1].jpeg).rgb()
        for same in np.arange(SERIES_PHOTOS) % 3 == 2:
            size = (480, 640)
            ground = self.studio.ground(rng, size)
            shot = photograph(rng, own if same else other, ground, rng.uniform(250, 480), 0.6 * rng.random(), "flat")
            best = _strongest(list(hypotheses(load(shot.jpeg), catalogue, 2)), 1, WORTH_COMPARING)
            comparisons += [compared(one, bool(same), "drawn", self.model) for one in best]
        return comparisons

    def _stranger(self, rng: np.random.Generator) -> tuple[bytes, str, bool]:
        """A photo; its set if it is a labelled one, which the gallery must leave out; and whether it shows a poster."""
        kind, query = rng.random(), self.photos[rng.integers(len(self.photos))]
        if kind < 0.15:
            return _spoilt(rng, load(query.read())), query.kind, False
        if kind < 0.4 and self.studio.grounds:
            sheet = load(self.studio.grounds[rng.integers(len(self.studio.grounds))]).rgb()
            return _spoilt(rng, load(sheet[:, :: rng.choice([1, -1])], "rgb")), "", False
        is_poster = kind < 0.9 and bool(self.absent)
        item = load(self.absent[rng.integers(len(self.absent))]).rgb() if is_poster else _drawn(rng)
        return encode_jpeg(item) if rng.random() < 0.6 else self.studio.shoot(rng, item).jpeg, "", is_poster

    def _gallery_with(self, rng: np.random.Generator, reference: tuple[str, Prepared]) -> MemoryCatalogue:
        if rng.random() < 0.7:
            return self.large
        others = self.cards if reference in self.cards else self.references
        copies = [reference] * int(rng.choice([1, 1, 1, 2, 20]))  # reprints cancel each other's votes
        return self._catalogue(copies + _sample(rng, others, int(rng.choice(SMALL_GALLERIES)) - 1))

    def _catalogue(self, references: Iterable[tuple[str, Prepared]]) -> MemoryCatalogue:
        return MemoryCatalogue(references, self.model)


def _is_copy(hypothesis: Hypothesis) -> bool:
    """Whether a pool picture shows all of a reference. The pools hold some pictures twice, under two names."""
    appearance = hypothesis.appearance
    return appearance.agreement > COPY_AGREEMENT and appearance.hue > 0.8 and appearance.log_coverage > -0.2


def _strongest(found: list[Hypothesis], count: int, largest_p_value: float) -> list[Hypothesis]:
    return sorted((one for one in found if one.p_value < largest_p_value), key=lambda one: one.p_value)[:count]


def _sample(rng: np.random.Generator, references: list[tuple[str, Prepared]], count: int) -> list[tuple[str, Prepared]]:
    return [references[k] for k in rng.choice(len(references), min(count, len(references)), replace=False)]


def _drawn(rng: np.random.Generator) -> np.ndarray:
    """Of the kinds that resemble each other most: pages of text, covers in one typeface, and plain emblems."""
    kind, seed = rng.integers(4), int(rng.integers(10**6, 10**8))
    return (
        synthetic.text_page(seed)
        if kind == 0
        else synthetic.artwork(seed)
        if kind == 1
        else pictures.any_picture(rng, (360, 480))
    )


def _spoilt(rng: np.random.Generator, picture: Picture) -> bytes:
    """A real photo as another camera might have taken it: cropped, turned, smaller, and in another light."""
    pixels = picture.rgb(picture.size_within(800))
    if rng.random() < 0.5:
        size = fit_size(pixels.shape[1::-1], rng.uniform(0.6, 1))
        ground = cv2.blur(resize(pixels, size), (25, 25))
        return photograph(
            rng, pixels, ground, math.sqrt(size[0] * size[1]) * rng.uniform(0.9, 1.15), 0.1 * rng.random(), "flat"
        ).jpeg
    turn = cv2.getRotationMatrix2D((pixels.shape[1] / 2, pixels.shape[0] / 2), rng.normal(0, 8), rng.uniform(1, 1.25))
    turned = cv2.warpAffine(pixels, turn, pixels.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
    return encode_jpeg(resize(turned, fit_size(turned.shape[1::-1], rng.uniform(0.65, 1.2))), int(rng.integers(60, 95)))
