"""For a sync: the references whose pictures are no longer in the files that they came from."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from bitprint.errors import PictureError
from bitprint.gallery.job import Job, absolute, file_of
from bitprint.images import load
from bitprint.parallel import ordered_map
from bitprint.storage.database import Database


class Row(NamedTuple):
    """What a reference knows of its file."""

    id: int
    source: bytes
    stamp: str
    digest: bytes


class Departures:
    """Each is removed when the sync ends, unless its picture turns up in another file or its own cannot be read."""

    def __init__(self, rows: Iterable[Row] = ()) -> None:
        self._rows = {row.id: row for row in rows}
        self._by_digest: dict[bytes, dict[int, None]] = defaultdict(dict)
        self._by_source: dict[bytes, list[int]] = defaultdict(list)
        self._unreadable: set[bytes] = set()
        for row in self._rows.values():
            self._by_digest[row.digest][row.id] = None
            self._by_source[row.source].append(row.id)

    @classmethod
    def below(cls, folders: Iterable[str | os.PathLike[str]], jobs: Sequence[Job], database: Database) -> "Departures":
        """Those from below some folders, all of whose pictures are among the jobs."""
        present = {job.source: job for job in jobs if job.source}
        files = set(map(file_of, present))
        rows = rows_below(folders, database)
        touched = list({row.source for row in rows if row.source in present and present[row.source].stamp != row.stamp})
        digests = dict(zip(touched, ordered_map(_digest_of, (present[source] for source in touched)), strict=True))

        def has_departed(row: Row) -> bool:
            if row.source not in present:  # a lost page or file; not a file that scans pass over
                return file_of(row.source) in files or not os.path.lexists(file_of(row.source))
            return present[row.source].stamp != row.stamp and digests[row.source] not in (row.digest, None)

        return cls(filter(has_departed, rows))

    def with_digest(self, digest: bytes) -> int | None:
        """One whose picture this is."""
        return next(iter(self._by_digest.get(digest, ())), None)

    def from_source(self, source: bytes | None) -> list[int]:
        """Those that a file held before, newest first."""
        return self._by_source.get(source or b"", [])[::-1]

    def keep(self, reference_id: int) -> None:
        """Its picture has turned up."""
        if row := self._rows.pop(reference_id, None):
            del self._by_digest[row.digest][row.id]

    def keep_unreadable(self, source: bytes) -> None:
        """A file that cannot be read may be half written, so what it held stays."""
        self._unreadable.add(source)

    def remaining(self) -> list[int]:
        """The ids that are to be removed."""
        return [row.id for row in self._rows.values() if self._unreadable.isdisjoint((row.source, file_of(row.source)))]

    def __contains__(self, reference_id: int) -> bool:
        return reference_id in self._rows


def rows_below(folders: Iterable[str | os.PathLike[str]], database: Database) -> list[Row]:
    """Of the references whose files were below some folders."""
    rows: list[Row] = []
    with database.reading() as sql:
        for start in (absolute(Path(folder, "x"))[:-1] for folder in folders):
            query = "SELECT id, source, stamp, digest FROM refs WHERE substr(source, 1, ?) = ? ORDER BY id"
            rows += map(Row._make, sql.execute(query, (len(start), start)))
    return rows


def _digest_of(job: Job) -> bytes | None:
    try:
        return load(job.picture).digest
    except PictureError:
        return None
