"""Gives out catalogues of a gallery that any process may change.

Writers publish generations of the index. A reader maps the newest one, and files the few references that came after it
in a segment of its own, the tail.
"""

from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from bitprint.forks import no_fork
from bitprint.search import Index, Segment
from bitprint.search.segment import merge
from bitprint.storage.catalogue import LocalCatalogue
from bitprint.storage.census import Census
from bitprint.storage.database import Database
from bitprint.storage.generations import Generation, Moment, segments_since
from bitprint.storage.publication import Publication
from bitprint.storage.shelves import MemoryShelf
from bitprint.storage.upkeep import EXTENSION, READER_LIMITS, Upkeep


class Tail(NamedTuple):
    """A reader's own segment, if any, of what came after a generation and up to a moment."""

    generation: Generation
    moment: Moment
    segments: list[Segment]


class Indexer:
    """Attributes:
    upkeep: to be told of each change that this process makes.
    """

    def __init__(self, database: Database) -> None:
        self._database, self._publication = database, Publication(database)
        self.upkeep, self._lock = Upkeep(self._publication), self._publication.lock
        self._tail: Tail | None = None
        self._catalogue: tuple[tuple[int, str | None], LocalCatalogue] | None = None

    def current(self) -> LocalCatalogue:
        """A catalogue of everything committed so far."""
        with no_fork:
            while True:
                with self._lock:
                    if (catalogue := self._if_usable()) is not None:
                        return catalogue
                if not self.upkeep.make_usable():
                    self._index_privately()

    def discard_if_damaged(self) -> bool:
        """Read the whole index through. If it is damaged, the next query rebuilds it."""
        with no_fork, self._lock, self._database.explained():
            if damaged := self._publication.is_damaged():
                self.discard()
            return damaged

    def discard(self) -> None:
        """Have the next query rebuild the index."""
        with no_fork, self._lock:
            self._publication.withdraw()
            self._catalogue = None

    def _if_usable(self) -> LocalCatalogue | None:
        state = self._publication.state()
        if self._publication.forget_if_touched():
            self._catalogue = None
        if self._catalogue and self._catalogue[0] == state:
            return self._catalogue[1]
        published, census = self._publication.look()
        if not READER_LIMITS.are_passed(published, census):
            self._publication.private = None
        generation = self._publication.private or published
        if generation is None or READER_LIMITS.are_passed(generation, census):
            return None
        self._catalogue = state, LocalCatalogue(self._database, self._indexes(generation, census), census.alive)
        return self._catalogue[1]

    def _index_privately(self) -> None:
        """Make a usable generation in memory, since none can be written."""
        with self._lock:
            (published, census), store = self._publication.look(), partial(MemoryShelf().put, EXTENSION)
            generation = self._publication.private or published
            if generation is None or READER_LIMITS.needs_tree(generation, census):
                generation = Generation.fit(self._database, census, store)
            if READER_LIMITS.are_passed(generation, census) or not generation.filed:
                generation = generation.extended(self._database, census, store, READER_LIMITS.tier)
            self._publication.private = generation

    def _indexes(self, generation: Generation, census: Census) -> list[Index]:
        """One index, unless references have been renewed: older segments must then pass over their stale points."""
        groups: dict[int, list[Segment]] = {census.renewals: []}
        for filed in generation.filed:
            groups.setdefault(filed.renewals, []).append(filed.segment)
        groups[census.renewals] += self._tail_of(generation, census)
        return [
            Index(generation.tree, tuple(segments), census.unchanged_since(renewals))
            for renewals, segments in groups.items()
        ]

    def _tail_of(self, generation: Generation, census: Census) -> list[Segment]:
        def merged(segments: list[Segment], wanted: np.ndarray) -> list[Segment]:
            return [Segment.from_words(np.concatenate(list(merge(segments, wanted))), generation.tree)]

        tail = self._tail
        if tail is None or tail.generation is not generation:
            tail = Tail(generation, generation.covered, [])
        segments = tail.segments
        if segments and tail.moment.renewals != census.renewals:
            segments = merged(segments, census.unchanged_since(tail.moment.renewals))
        segments = list(chain(segments, *segments_since(self._database, generation.tree, tail.moment, census)))
        self._tail = Tail(generation, Moment.of(census), merged(segments, census.alive) if segments[1:] else segments)
        return self._tail.segments
