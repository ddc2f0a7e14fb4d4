"""A stored gallery as recognition sees it."""

import json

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
        self.database, self.index = database, index
        self._size = int(np.count_nonzero(index.alive))
        self._selected: tuple[Selection | None, np.ndarray] = (None, index.alive)

    def __len__(self) -> int:
        return self._size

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
            records = store.records(sql, f"refs.id IN ({', '.join('?' * len(ids))})", *ids)
        return [
            Entry(found, Keypoints.from_bytes(kept.points), kept.order_known, kept.thumbnail, kept.jpeg)
            for found, kept in records
        ]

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
