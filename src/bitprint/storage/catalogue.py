"""A stored gallery as recognition sees it."""

import json
import math
from functools import partial

import numpy as np

from bitprint.features.keypoints import Keypoints
from bitprint.recognition.catalogue import Selection
from bitprint.search import Index
from bitprint.storage import store
from bitprint.storage.database import Database
from bitprint.verify.entry import Entry


class LocalCatalogue:
    """The view through one index. It remembers the last selection, so that a batch looks it up once."""

    def __init__(self, database: Database, index: Index) -> None:
        self.database, self.index, self.model = database, index, database.model
        self._smallest_extent: float | None = None
        self._size = int(np.count_nonzero(index.alive))
        self._selected: tuple[Selection | None, np.ndarray] = (None, index.alive)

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
        allowed = self._members(among) if among else self.index.alive
        if without:
            allowed = allowed.copy()
            allowed[list(without)] = False
        return self.index.neighbours(words, probes, allowed)

    def entries(self, ids: list[int]) -> list[Entry]:
        with self.database.reading() as sql:
            rows = store.entries(sql, ids)
        return [
            Entry(found, Keypoints.from_bytes(points), order_known, thumbnail, partial(self._copy, found.id))
            for found, points, order_known, thumbnail in rows
        ]

    def _copy(self, reference_id: int) -> bytes | None:
        with self.database.reading() as sql:
            return store.copy_of(sql, reference_id)

    def _members(self, selection: Selection) -> np.ndarray:
        remembered, members = self._selected
        if remembered != selection:
            query = "SELECT id, label, metadata FROM refs"
            with self.database.reading() as sql:
                if selection.labels is None:
                    rows = sql.execute(f"{query} WHERE instr(metadata, ?)", [selection.needle]).fetchall()
                else:
                    rows = [row for name in selection.labels for row in sql.execute(f"{query} WHERE label = ?", [name])]
            ids = [found for found, label, text in rows if selection.admits(label, json.loads(text))]
            members = np.zeros_like(self.index.alive)
            members[[found for found in ids if found < len(members)]] = True
            self._selected = (selection, members)
        return members
