"""Copying references from one gallery to another, with no decoding unless their models differ."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from bitprint.errors import UnknownReferenceError
from bitprint.model import Model
from bitprint.recognition.preparing import Prepared, redescribe
from bitprint.results import Reference
from bitprint.storage import pictures, references
from bitprint.storage.database import Database


class Row(NamedTuple):
    """What is compared of a reference. Its fineness is 0 for a small or damaged copy, 1 as usual, 2 with detail."""

    id: int
    metadata: str
    fineness: int


@dataclass(frozen=True)
class Transfer:
    """One moment of the source, and one transaction on the target."""

    source: sqlite3.Connection
    target: sqlite3.Connection
    source_model: Model
    model: Model

    @classmethod
    @contextmanager
    def between(cls, source: Database, target: Database) -> Iterator[Self]:
        """Commit when the block ends."""
        with target.writing() as sql, source.snapshot() as snapshot:
            source.check_current(snapshot)
            yield cls(snapshot, sql, source.model, target.model)

    def mirror(self, chosen: Callable[[str], bool], before_dropping: Callable[[list[Reference]], None] | None) -> None:
        """Make the target's references under the chosen labels the source's. A new target takes their ids too."""
        wanted, present = _contents(self.source, chosen), _contents(self.target, chosen)
        lost = {key[0] for key, row in present.items() if key not in wanted or row.metadata != wanted[key].metadata}
        if before_dropping and lost:
            before_dropping([self._local(row.id) for (label, _), row in present.items() if label in lost])
        is_new = not references.last_id(self.target)
        references.delete(self.target, [self._local(row.id) for key, row in present.items() if key not in wanted])
        for key, row in wanted.items():
            if key not in present:
                self._insert(references.get(self.source, row.id), keep_id=is_new)
            elif row.metadata != present[key].metadata or row.fineness > present[key].fineness:
                self._overwrite(present[key], row)
        if is_new and wanted:
            last, used = references.last_id(self.source), {row.id for row in wanted.values()}
            references.skip_ids(self.target, (found for found in range(1, last + 1) if found not in used), last)

    def copy(self, originals: Iterable[Reference]) -> list[Reference]:
        """Copy references under the labels and metadata that they are given with, unless they are there already."""
        copies = []
        for original in originals:
            stored = references.get(self.source, original.id, salvage=True)
            label, metadata = references.checked_label(original.label), references.checked_metadata(original.metadata)
            (digest,) = self.source.execute("SELECT digest FROM refs WHERE id = ?", [stored.id]).fetchone()
            known = references.select(self.target, "label = ? AND digest = ?", label, digest)
            copies.append(known[0] if known else self._insert(replace(stored, label=label, metadata=metadata)))
        return copies

    def _local(self, reference_id: int) -> Reference:
        return references.get(self.target, reference_id, salvage=True)

    def _insert(self, original: Reference, keep_id: bool = False) -> Reference:
        origin, picture = references.origin_of(self.source, original.id), self._picture(original.id)
        wanted_id = original.id if keep_id else None
        copy = pictures.insert(self.target, picture, self.model, original.label, original.metadata, origin, wanted_id)
        self._copy_need(original.id, copy.id)
        return copy

    def _overwrite(self, present: Row, wanted: Row) -> None:
        """The picture is replaced only by a finer one."""
        metadata = references.get(self.source, wanted.id).metadata
        changed = references.save(self.target, replace(self._local(present.id), metadata=metadata))
        if wanted.fineness > present.fineness:
            pictures.renew(self.target, changed, self._picture(wanted.id), self.model)
            self._copy_need(wanted.id, present.id)

    def _copy_need(self, original_id: int, reference_id: int) -> None:
        needed = references.first_id(self.source, "id = ? AND needs_original", original_id)
        pictures.set_needs_original(self.target, reference_id, needed is not None)

    def _picture(self, reference_id: int) -> Prepared:
        picture = pictures.sound(self.source, reference_id, self.source_model)
        if picture is None:
            raise UnknownReferenceError(f"no reference has id {reference_id}")
        alike = all(getattr(self.source_model, key) == getattr(self.model, key) for key in ("version", "fingerprint"))
        return picture if alike else redescribe(picture, self.model)


def _contents(sql: sqlite3.Connection, chosen: Callable[[str], bool]) -> dict[tuple[str, bytes], Row]:
    """The references under the chosen labels, oldest first, by label and digest: no two have both the same."""
    rows = sql.execute("SELECT label, digest, id, metadata, iif(needs_original, 0, 1 + detail) FROM refs ORDER BY id")
    return {(label, digest): Row(*rest) for label, digest, *rest in rows if chosen(label)}
