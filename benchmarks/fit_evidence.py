"""Fit the trees that turn a sighting's clues into evidence, and say how they do on photos left out of the fit.

Sightings come from every pass over real and made photos, of present and absent items, against galleries of one, some
and many references. Run it again whenever the features, the search or the clues change.
"""

import json
import pickle
import random
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from scenes import Studio
from sets import CARDS, Data, Query, gallery_of, parse, pool_label, recognised
from sklearn.ensemble import HistGradientBoostingClassifier

from bitprint import Gallery, synthetic
from bitprint.gallery.recognizer import ALPHA
from bitprint.images import encode_jpeg, find_pictures, load
from bitprint.parallel import ordered_map
from bitprint.recognition.catalogue import Catalogue
from bitprint.recognition.judge import Judge
from bitprint.recognition.survey import Survey, looks_for
from bitprint.verify.clues import Clues
from bitprint.verify.significance import DECIMALS, NULL_MODE, TREES_FILE, is_hollow, p_value

DEPTH, TREES, FOLDS = 5, 400, 4
REAL_WEIGHT = 3  # real photos are fewer than made ones, and are what matters
RISING, FALLING = (
    {"rarity", "uniqueness", "agreement", "agreeing_area", "light_elsewhere", "hue", "depth"},
    {"contradiction"},
)
ABSENT_FROM = 20_000  # pool pictures from here on are absent ones; trust.py takes others, from the pool's end
NONE: frozenset[str] = frozenset()
Trial = tuple[Query, list[tuple[str, Catalogue]]]


class Galleries:
    """Galleries made of a large one's references, with no decoding."""

    def __init__(self, large: Gallery) -> None:
        self.large, self.labels = large, list(dict.fromkeys(reference.label for reference in large))

    def of(self, labels: list[str], reprints: int = 0) -> Catalogue:
        """With `reprints`, the first label's picture is there that many more times."""
        small = Gallery()
        chosen = [(label, label) for label in labels] + [(labels[0], f"{labels[0]}#{k}") for k in range(reprints)]
        small.copy_from(self.large, [replace(view, label=new) for old, new in chosen for view in self.large.views(old)])
        return small.catalogue()

    def named(self, start: str) -> list[str]:
        return [label for label in self.labels if label.startswith(start)]


def further_references(data: Data) -> list[tuple[str, bytes | Path]]:
    """Drawn pages, covers and cards, and every other emblem."""
    makers = {"page": synthetic.text_page, "art": synthetic.artwork, "card": synthetic.card}
    drawn = [(f"drawn-{kind}:{k}", encode_jpeg(make(5000 + k))) for kind, make in makers.items() for k in range(40)]
    return drawn + [(f"emblem:{path.stem}", path) for path in find_pictures(data.folder / "emblems")[::2]]


def trials(data: Data, large: Gallery) -> Iterator[Trial]:
    """Each photo with the galleries that it is set against."""
    rng, studio, parts, everything = random.Random(0), Studio(data.unrelated), Galleries(large), large.catalogue()
    sets = {name: parts.of(parts.named(f"{name}:")) for name in {label.split(":")[0] for label in parts.labels[:600]}}
    posters = parts.named("pool")
    cards = [label for label in posters if f":{CARDS}" in label]
    middling = [*sets.values(), *(parts.of(rng.sample(posters, size)) for size in (10, 30, 100, 100, 100, 300))]
    singles = [parts.of([label]) for label in rng.sample(parts.labels[:520], 60) + rng.sample(posters, 40)]
    lookalikes = {"card": [parts.of(rng.sample(cards, size)) for size in (1, 1, 1, 3, 9, 150, 150)]}
    lookalikes |= {
        f"drawn-{k}": [parts.of(parts.named(f"drawn-{k}")[:n]) for n in (1, 5, 40)] for k in ("card", "page")
    }

    emblems, covers = parts.named("emblem"), parts.named("pool-game")
    for kind, labels in (("emblem", emblems), ("cover", rng.sample(covers, min(len(covers), 80)))):
        lookalikes[kind] = [parts.of([label]) for label in labels] + [parts.of(labels[:n]) for n in (5, 20, 80)] * 5

    def present(number: int, query: Query) -> Trial:
        own = sorted(query.truth.intersection(parts.labels))[:1]
        others = [("some", sets[query.kind])] if query.kind in sets else []
        if own and number % 2:
            others.append(("one", parts.of(own)))
        elif own and number % 8 == 0:
            others.append(("family", parts.of(own + rng.sample(cards, 20), rng.choice([1, 4, 30]))))
        return query, [("many", everything), *others]

    def absent(kind: str, photo: Path | bytes, small: bool = True) -> Trial:
        if kind in lookalikes:
            others = [("some", catalogue) for catalogue in rng.sample(lookalikes[kind], 8 if kind == "emblem" else 2)]
        else:
            others = [("some", rng.choice(middling)), ("one", rng.choice(singles))] if small else []
        return Query(kind, NONE, photo), [("many", everything), *others]

    for number, query in enumerate(data.queries()):
        yield absent("unrelated", query.photo) if query.kind == "unrelated" else present(number, query)
    held = [(pool_label(path), path) for path in data.pool[:700]] + further_references(data)
    for seed, (label, picture) in enumerate(held):
        yield present(seed // 7, Query("made", frozenset([label]), studio.varied(seed, load(picture).rgb())))
    others = data.pool[ABSENT_FROM:]
    for seed, path in enumerate([path for path in others if path.name.startswith(CARDS)][:450]):
        yield absent("card", studio.scene(seed, load(path).rgb()) if seed % 5 else path)
    for seed, path in enumerate([path for path in others if not path.name.startswith(CARDS)][:4600]):
        yield absent("poster", path if seed % 10 else studio.scene(seed, load(path).rgb()), seed % 3 == 0)
    for path in [path for path in others if path.parent.name.startswith("pool-game")][-200:]:
        yield absent("cover", path)
    for seed, path in enumerate(find_pictures(data.folder / "emblems")[1::2]):
        yield absent("emblem", path if seed % 3 else studio.scene(seed, load(path).rgb()))
    for seed in range(150):
        yield absent("drawn-page", studio.flat_or_scene(seed, synthetic.text_page(7000 + seed)))
    for seed in range(60):
        yield absent("drawn-card", studio.flat_or_scene(seed, synthetic.card(7000 + seed)))
        yield absent("poster", studio.flat_or_scene(seed, synthetic.artwork(7000 + seed)))


def bent_trials(data: Data, large: Gallery) -> Iterator[Trial]:
    """Present items that no homography fits: labels round bottles, and marks printed in other inks."""
    studio, everything = Studio(data.unrelated), [("many", large.catalogue())]
    for seed, path in enumerate([path for path in data.pool[700:1200] if not path.name.startswith(CARDS)][:250]):
        yield Query("made", frozenset([pool_label(path)]), studio.wrapped(seed, load(path).rgb())), everything
    marks = [item for item in data.references() + further_references(data) if item[0].startswith(("logos", "emblem"))]
    for seed, (label, picture) in enumerate(marks * 3):
        yield Query("made", frozenset([label]), studio.stamped(seed, load(picture).rgb())), everything


def stranger_trials(data: Data, large: Gallery) -> Iterator[Trial]:
    """Real photos against the other sets' own small galleries, and mirror images of the unrelated ones."""
    rng, parts, queries = random.Random(1), Galleries(large), data.queries()
    sets = {
        name: parts.of(parts.named(f"{name}:")) for name in sorted({query.kind for query in queries if query.truth})
    }
    for query in queries:
        others = [("some", catalogue) for name, catalogue in sets.items() if name != query.kind]
        yield query._replace(kind="unrelated", truth=NONE), rng.sample(others, 2) if query.truth else others
    for path in data.unrelated:
        yield Query("unrelated", NONE, encode_jpeg(load(path).rgb()[:, ::-1])), [("many", large.catalogue())]


def observe(trial: Trial) -> tuple[Query, dict[int, tuple[str, list[tuple[str, Clues]]]]]:
    """For each gallery, its size in a word and the label and clues of every sighting that any pass would weigh."""
    query, galleries = trial
    picture, seen = load(query.read()), {}
    for number, (size, catalogue) in enumerate(galleries):
        judge, found = Judge(Survey(picture, catalogue), ALPHA), []
        for look in looks_for(picture, everything=False):
            for sighting, _, _ in judge.candidates(look):
                found.append((sighting.label.split("#")[0], judge.clues(sighting)))
                if query.is_right(sighting.label) and found[-1][1].agreement > 0.6:
                    break  # recognition would never look further
        seen[number] = size, found
    return query._replace(photo=b""), seen


class Table:
    """A row for each sighting."""

    def __init__(self, observed: list[Any]) -> None:
        self.runs = [(photo, query, size) for photo, (query, seen) in enumerate(observed) for size, _ in seen.values()]
        found = [sightings for _, seen in observed for _, sightings in seen.values()]
        rows = [(run, label, clues) for run, sightings in enumerate(found) for label, clues in sightings]
        self.run = np.array([run for run, _, _ in rows])
        self.clues = np.array([clues for _, _, clues in rows]).round(DECIMALS)
        self.photo, sizes = (np.array([self.runs[run][k] for run in self.run]) for k in (0, 2))
        self.kind = np.array([self.runs[run][1].kind for run in self.run])
        self.real = np.array([self.runs[run][1].is_right(label) for run, label, _ in rows])
        clue = dict(zip(Clues._fields, self.clues.T, strict=True))
        # Left out: twins, which the contest settles, and absent posters that have a reference's very artwork.
        twin = np.array([label.startswith(f"{self.runs[run][1].kind}:") for run, label, _ in rows])
        twin |= np.array([bool(self.runs[run][1].truth) for run in self.run]) & (clue["agreement"] > 0.55)
        same_art = ((clue["agreement"] > 0.55) & (clue["uniqueness"] > 0.8)) | (clue["uniqueness"] > 2.9)
        related = np.isin(
            self.photo, self.photo[np.isin(self.kind, ("poster", "cover", "emblem")) & (sizes == "many") & same_art]
        )
        self.weight = np.where(self.real & (self.kind != "made") & (sizes == "many"), REAL_WEIGHT, 1)
        twin |= np.array(["heineken" in label for _, label, _ in rows])  # in two sets
        self.usable = (self.real | ~twin) & ~related

    def fit(self, rows: np.ndarray) -> HistGradientBoostingClassifier:
        directions = [(name in RISING) - (name in FALLING) for name in Clues._fields]
        shape = {
            "max_depth": DEPTH,
            "max_iter": TREES,
            "min_samples_leaf": 40,
            "max_features": 0.25,
            "learning_rate": 0.05,
        }
        model = HistGradientBoostingClassifier(
            **shape, l2_regularization=1, monotonic_cst=directions, early_stopping=False, random_state=0
        )
        rows = rows & self.usable
        return model.fit(self.clues[rows], self.real[rows], self.weight[rows])

    def held_out(self, groups: np.ndarray) -> np.ndarray:
        """Each sighting's evidence, by trees that saw none of its group."""
        evidence = np.zeros(len(groups))
        for group in np.unique(groups):
            evidence[groups == group] = self.fit(groups != group).decision_function(self.clues[groups == group])
        return evidence

    def report(self, evidence: np.ndarray) -> dict[str, Any]:
        """Real photos with a significant true sighting, before any contest; and absent ones with any."""
        evidence = np.where(is_hollow(Clues(*self.clues.T)), np.minimum(evidence, NULL_MODE), evidence)
        best = np.full((2, len(self.runs)), -20.0)
        np.maximum.at(best, (self.real.astype(int)[self.usable], self.run[self.usable]), evidence[self.usable])
        false, true = np.vectorize(p_value)(best)
        real = [(q, p) for (_, q, size), p in zip(self.runs, true, strict=True) if size == "many" and q.kind != "made"]
        labels = [min(query.truth, default=None) if p <= ALPHA else None for query, p in real]
        alarms: dict[str, list[float]] = {}
        for (_, query, size), p in zip(self.runs, false, strict=True):
            if query.kind in ("unrelated", "poster", "card", "cover", "emblem", "drawn-page", "drawn-card"):
                alarms.setdefault(f"{'cards' if 'card' in query.kind else 'others'} against {size}", []).append(p)
        counts = {
            name: [sum(p <= alpha for p in ps) for alpha in (0.001, 0.01, 0.05, 1)] for name, ps in alarms.items()
        }
        return {"found": recognised([query for query, _ in real], labels), "alarms at 0.001, 0.01, 0.05, of": counts}


def as_array(model: HistGradientBoostingClassifier) -> np.ndarray:
    """The trees as `significance` reads them. A leaf above the last level is repeated below."""
    trees = np.zeros((TREES, 2 << DEPTH, 2), np.float32)
    for tree, (predictor,) in zip(trees, model._predictors, strict=True):
        nodes = {1: predictor.nodes[0]}
        for place in range(1, 1 << DEPTH):
            node = nodes[place]
            tree[place] = node["feature_idx"], node["num_threshold"]
            for child, side in ((2 * place, "left"), (2 * place + 1, "right")):
                nodes[child] = node if node["is_leaf"] else predictor.nodes[node[side]]
        tree[1 << DEPTH :, 1] = [nodes[place]["value"] for place in range(1 << DEPTH, 2 << DEPTH)]
    trees[0, 1 << DEPTH :, 1] += model._baseline_prediction.item()
    return trees


def main() -> None:
    data, options = parse(__doc__, lambda parser: parser.add_argument("--sightings", type=Path, help="keep them here"))
    if options.sightings and options.sightings.exists():
        observed = pickle.loads(options.sightings.read_bytes())
    else:
        large = gallery_of(data.references(options.size) + further_references(data), options.keep)
        observed = list(
            ordered_map(observe, chain(trials(data, large), bent_trials(data, large), stranger_trials(data, large)))
        )
        if options.sightings:
            options.sightings.write_bytes(pickle.dumps(observed))
    table = Table(observed)
    np.save(TREES_FILE, as_array(table.fit(table.usable)))
    folds = table.photo % FOLDS
    by_photo = table.held_out(folds)
    print(json.dumps({"left out: a quarter of the photos": table.report(by_photo)}, default=int))
    for name in sorted({query.kind for query in data.queries()} - {"unrelated"}):
        rows = table.kind == name
        by_photo[rows] = table.fit(~rows).decision_function(table.clues[rows])
    print(json.dumps({"left out: the whole set": table.report(by_photo)["found"]}))


if __name__ == "__main__":
    main()
