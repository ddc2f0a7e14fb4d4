"""A person's changes to labels and metadata."""

import sqlite3
from dataclasses import replace

from bitprint.gallery.job import Metadata, changed
from bitprint.results import Reference
from bitprint.storage import references
from bitprint.storage.references import checked_label, checked_metadata


def edited(
    sql: sqlite3.Connection,
    label: str | None,
    reference_id: int | None = None,
    rename: str | None = None,
    metadata: Metadata | None = None,
    changes: Metadata | None = None,
) -> list[Reference]:
    """The work of `Gallery.edit`. Giving metadata also mends a reference whose own was damaged."""
    new_label = None if rename is None else checked_label(rename)
    new_metadata = None if metadata is None else checked_metadata(metadata)
    new_values = {} if changes is None else checked_metadata(changes)
    saved = []
    for old in references.chosen(sql, label, reference_id, salvage=metadata is not None or changes is not None):
        new = replace(old, metadata=changed(old.metadata if new_metadata is None else new_metadata, new_values))
        if new_label is not None:
            new = replace(new, label=new_label)
            references.set_origin(sql, old.id, references.origin_of(sql, old.id)._replace(named=True))
        saved.append(references.save(sql, new))
    return saved
