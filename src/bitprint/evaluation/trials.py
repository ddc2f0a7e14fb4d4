"""The experiment: deal the references into groups, spoil each query, and record the answers."""

import time
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from bitprint.classifiers import Classifier
from bitprint.distortions import Distortion
from bitprint.errors import ArgumentError, BitprintError
from bitprint.evaluation.contenders import Contender, Judge, working_pixels
from bitprint.evaluation.truth import Case
from bitprint.features import Description
from bitprint.matrices import Item, open_item
from bitprint.parallel import ordered_map

UNDISTORTED = "none"


@dataclass(frozen=True)
class References:
    """The usable references: each as it came, as described, and its label."""

    items: list[Item]
    descriptions: list[Description]
    labels: list[Any]


@dataclass(frozen=True)
class Trial:
    """One query under one level of one distortion.

    Attributes:
        truth: the labels that are right; none for a query that shows no reference.
        own, other: the distance to the nearest right label and to the nearest wrong one, where there is one.
        right_by_block: whether the profile was right, at each block size studied.
        milliseconds: to describe the query and answer.
    """

    distortion: str
    level: float
    truth: tuple[Any, ...]
    answer: Any
    own: float | None
    other: float | None
    right_by_block: tuple[bool, ...]
    milliseconds: float


@dataclass(frozen=True)
class Experiment:
    """What stays the same from one query to the next."""

    contender: Contender
    references: References
    distortions: Sequence[Distortion]
    blocks: Sequence[int]
    group: int | None
    seed: int

    def run(self, cases: Sequence[Case], repeat: int) -> Iterator[list[Trial] | BitprintError]:
        """The trials of each case, or why it cannot be read."""
        rows_of = defaultdict(list)
        for row, label in enumerate(self.references.labels):
            rows_of[label].append(row)
        for labels, numbered in self._deal(list(rows_of), cases, repeat):
            rows = [row for label in labels for row in rows_of[label]]
            items, descriptions, names = ([column[row] for row in rows] for column in vars(self.references).values())
            levels = [clone(self.contender.profile).set_params(block=b).fit(descriptions, names) for b in self.blocks]
            with self.contender.fitted(items, descriptions, names) as judge:
                yield from ordered_map(partial(self._try, judge, levels, repeat), numbered, self.contender.threads)

    def _deal(
        self, labels: list[Any], cases: Sequence[Case], repeat: int
    ) -> Iterator[tuple[list[Any], list[tuple[int, Case]]]]:
        """Each group's labels and its cases. A short last group is filled up from the first, as rivals only."""
        size = min(self.group or len(labels), len(labels))
        order = [labels[at] for at in np.random.default_rng([self.seed, repeat]).permutation(len(labels))]
        group_of = {label: at // size for at, label in enumerate(order)}
        dealt = defaultdict(list)
        for number, case in enumerate(cases):
            home = group_of[case.labels[0]] if case.labels else number % -(-len(labels) // size)
            dealt[home].append((number, case))
        for home, numbered in sorted(dealt.items()):
            yield [order[(home * size + at) % len(order)] for at in range(size)], numbered

    def _try(
        self, judge: Judge, levels: Sequence[Classifier], repeat: int, numbered: tuple[int, Case]
    ) -> list[Trial] | BitprintError:
        number, case = numbered
        try:
            queries = self._queries(case.item, [self.seed, repeat, number])
            return [self._trial(judge, levels, case, *query) for query in queries]
        except ArgumentError:
            raise
        except BitprintError as error:
            return error

    def _queries(self, item: Item, key: list[int]) -> Iterator[tuple[str, float, Item]]:
        """Each distortion draws from its own stream, so its results do not depend on which others are run."""
        if not self.distortions:
            yield UNDISTORTED, 0, open_item(item)
            return
        clean = working_pixels(item, self.contender.colour)
        for distortion in self.distortions:
            for level in distortion.levels:
                rng = np.random.default_rng([*key, zlib.crc32(f"{distortion.name} {float(level)}".encode())])
                if isinstance(clean, Description):
                    yield (
                        distortion.name,
                        level,
                        Description.from_bits(distortion.apply(clean.bits, level, rng), clean.points),
                    )
                else:
                    yield distortion.name, level, distortion.apply(clean.copy(), level, rng)

    def _trial(
        self, judge: Judge, levels: Sequence[Classifier], case: Case, name: str, level: float, query: Item
    ) -> Trial:
        started = time.perf_counter()
        description = self.contender.describe(query)
        started = started if self.contender.uses_description else time.perf_counter()
        answer = judge(query, description)
        milliseconds = 1000 * (time.perf_counter() - started)
        own = min((answer.distances[label] for label in case.labels if label in answer.distances), default=None)
        other = next((distance for label, distance in answer.distances.items() if label not in case.labels), None)
        by_block = tuple(classifier.rank(description, top=1).label in case.labels for classifier in levels)
        return Trial(name, level, case.labels, answer.label, own, other, by_block, milliseconds)
