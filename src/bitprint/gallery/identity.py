"""Whether a picture that is added is a new reference, and what it is then called.

The rules are written down in docs/galleries.md, under "Identity".
"""

import os
import sqlite3
from bisect import bisect_left
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

from bitprint.gallery.departures import Departures
from bitprint.gallery.job import Job, changed, file_of
from bitprint.results import Reference
from bitprint.storage import references
from bitprint.storage.references import Origin, first_id


@dataclass(frozen=True)
class Identity:
    """The rules, applied within one transaction. `syncing` is whether references follow their files."""

    sql: sqlite3.Connection
    departures: Departures
    syncing: bool

    def existing(self, job: Job, digest: bytes) -> int | None:
        """The id of the reference that a job's picture is already, if it is one."""
        sql, departed = self.sql, self.departures.with_digest(digest)
        same_label = first_id(sql, "label = ? AND digest = ?", job.label, digest)
        same_file = None
        if job.source:
            same_file = first_id(sql, "digest = ? AND source = ? ORDER BY id DESC", digest, job.source)
        if job.naming == "given":
            return same_label or (self.syncing and (same_file or departed)) or None
        oldest = first_id(sql, "digest = ? ORDER BY id", digest)
        if job.naming == "file":
            return same_file or same_label or departed or oldest or self._first_page(job)
        relabelled = first_id(sql, "digest = ? AND derived_label = ?", digest, job.label)
        origin = references.origin_of(sql, oldest) if oldest else Origin()
        adopted = oldest if _is_file_gone(origin) or (job.naming == "listed" and not origin.named) else None
        return same_label or same_file or departed or relabelled or adopted or self._first_page(job)

    def updated(self, job: Job, known: Reference) -> tuple[Reference, Origin]:
        """What a job makes of a reference that has its picture."""
        origin, label = references.origin_of(self.sql, known.id), known.label
        if origin.source is None:
            follows = job.label == label
        else:
            follows = origin.source == job.source or known.id in self.departures or _is_file_gone(origin)
        if job.naming == "given" or (job.naming == "listed" and not (origin.named and _offers_same(job, origin))):
            label, origin = str(job.label), origin._replace(derived_label=_offered(job), named=True)
        elif (
            follows and not _offers_same(job, origin) and not origin.named and (self.syncing or job.naming == "folder")
        ):
            label, origin = self.free_label(job, known.id), origin._replace(derived_label=job.label)
        if follows and job.source:
            origin = origin._replace(source=job.source, stamp=job.stamp)
        metadata = changed(known.metadata if job.metadata is None else job.metadata, job.changes)
        return replace(known, label=label, metadata=metadata), origin

    def new(self, job: Job, earlier: Reference | None) -> tuple[str, dict[str, Any], Origin]:
        """The label, metadata and origin of a new reference. `earlier` is the same item, which it replaces."""
        origin = Origin(job.source, job.stamp, _offered(job), job.is_named)
        before = references.origin_of(self.sql, earlier.id) if earlier else None
        if earlier and before and before.named and (not job.is_named or _offers_same(job, before)):
            label, origin = earlier.label, origin._replace(named=True)
        else:
            label = self.free_label(job, earlier.id if earlier else None)
        if job.metadata is not None:
            metadata = job.metadata
        elif earlier:
            metadata = earlier.metadata
        else:
            metadata = {} if job.naming == "file" else self._metadata_of(label)
        return label, changed(metadata, job.changes), origin

    def free_label(self, job: Job, own_id: int | None) -> str:
        """The job's label or, where it must be this picture's alone and is not, a free one like it."""
        wanted = str(job.label)

        def numbered(number: int) -> str:
            return wanted if number == 1 else f"{wanted} ({number})"

        def is_free(number: int) -> bool:
            """A departed reference is about to lose its label, unless a person gave it."""
            keeps_it = "named OR digest IS (SELECT digest FROM refs WHERE id = ?1)"
            query = f"SELECT id, {keeps_it} FROM refs WHERE label = ?2 AND id IS NOT ?1"
            with closing(self.sql.execute(query, (own_id, numbered(number)))) as holders:
                return all(found in self.departures and not keeps for found, keeps in holders)

        if job.naming != "file":
            return wanted
        taken, free = 0, 1
        while not is_free(free):  # by doubling and halving, since thousands of files may have one name
            taken, free = free, 2 * free
        return numbered(bisect_left(range(free), True, lo=taken + 1, key=is_free))

    def _metadata_of(self, label: str) -> dict[str, Any]:
        views = references.select(self.sql, "label = ? AND metadata != '{}' ORDER BY id LIMIT 1", label)
        return views[0].metadata if views else {}

    def _first_page(self, job: Job) -> int | None:
        """Format 1 took a TIFF of several pages for its first page, and kept the digest of the whole file."""
        newest = first_id(self.sql, "source = ? ORDER BY id DESC", job.source)
        return first_id(self.sql, "id = ? AND stamp = ? AND needs_original", newest, job.stamp)


def _is_file_gone(origin: Origin) -> bool:
    return origin.source is not None and not os.path.lexists(file_of(origin.source))


def _offered(job: Job) -> str | None:
    return None if job.naming == "given" else job.label


def _offers_same(job: Job, origin: Origin) -> bool:
    """Whether a file or a table row gives the same label as last time. If so, a later edit is kept."""
    return job.naming != "given" and job.label == origin.derived_label
