"""A stored gallery as recognition sees it."""

import math
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from bitprint.features.keypoints import Keypoints
from bitprint.recognition.catalogue import Selection
from bitprint.search import Index, nearest_of
from bitprint.storage import pictures, references
from bitprint.storage.database import Database
from bitprint.verify.entry import Entry

KEPT_ENTRIES = 128  # each takes about 40 kB, or 400 kB once it has been laid under a photo


class LocalCatalogue:
    """The gallery at one revision. It remembers the last selection, and the references that were fetched last.

    Attributes:
        indexes: between them they hold each reference's current points once. There is usually one.
        alive: a bool for each id.
    """

    def __init__(self, database: Database, indexes: Sequence[Index], alive: np.ndarray) -> None:
        self.database, self.model, self.indexes, self.alive = database, database.model, indexes, alive
        self._size = int(np.count_nonzero(alive))
        self._smallest_extent: float | None = None
        self._selected: tuple[Selection | None, np.ndarray] = (None, alive)
        self._entries: OrderedDict[int, Entry] = OrderedDict()

    def __len__(self) -> int:
        return self._size

    @property
    def smallest_extent(self) -> float:
        if self._smallest_extent is None:
            with self.database.reading() as sql:
                (area,) = sql.execute("SELECT min(width * height) FROM refs").fetchone()
            self._smallest_extent = math.sqrt(area) if area else math.inf
        return self._smallest_extent

    def neighbours(
        self, words: np.ndarray, probes: int, among: Selection | None = None, without: frozenset[int] = frozenset()
    ) -> np.ndarray:
        allowed = self._members(among) if among else self.alive
        if without:
            allowed = allowed.copy()
            allowed[list(without)] = False
        masks = ((index, allowed if index.alive is self.alive else allowed & index.alive) for index in self.indexes)
        return nearest_of([index.neighbours(words, probes, self.model.index, mask) for index, mask in masks])

    def entries(self, ids: list[int]) -> list[Entry]:
        # Threads share the dictionary. Each of its operations is atomic, and a race only has one fetched again.
        found = {number: entry for number in ids if (entry := self._entries.pop(number, None))}
        if missing := [number for number in ids if number not in found]:
            for reference, points, order_known, thumbnail in pictures.candidates(self.database, missing):
                fetch_copy = partial(pictures.copy_of, self.database, reference.id)
                found[reference.id] = Entry(reference, Keypoints.from_bytes(points), order_known, thumbnail, fetch_copy)
        self._entries.update(found)
        with suppress(KeyError):
            while len(self._entries) > KEPT_ENTRIES:
                self._entries.popitem(last=False)
        return [entry.for_one_query() for entry in found.values()]

    def _members(self, selection: Selection) -> np.ndarray:
        remembered, members = self._selected
        if remembered != selection:
            with self.database.reading() as sql:
                if selection.labels is None:
                    found = references.select(sql, "instr(metadata, ?)", selection.needle)
                else:
                    found = [view for label in selection.labels for view in references.select(sql, "label = ?", label)]
            members = np.zeros_like(self.alive)
            members[[f.id for f in found if f.id < len(members) and selection.admits(f.label, f.metadata)]] = True
            self._selected = (selection, members)
        return members
