"""Which shard each picture is added to.

A shard applies the rules of identity only to its own references, so a picture or label must go where it already is.
"""

import zlib
from collections.abc import Mapping, Sequence

from bitprint.gallery import Gallery
from bitprint.gallery.job import Job

Key = tuple[str | None, bytes]  # a job's label and its picture's digest
Held = tuple[bool, bool]  # whether a shard has that label, and that picture


def holdings(gallery: Gallery, keys: Sequence[Key]) -> list[Held]:
    """What one shard has of each key."""
    return [(label is not None and label in gallery, gallery.holds(digest)) for label, digest in keys]


def route(
    jobs: Sequence[Job],
    keys: Sequence[Key],
    held: Mapping[int, Sequence[Held]],
    earlier: Mapping[bytes, int] | None = None,
) -> list[int]:
    """A shard for each job, given every shard's `holdings` and, for a sync, the shard that had each source `earlier`.

    It is the one that has both its label and its picture; else its picture, unless a person gave the label; else its
    file; else its label; else one that the label's hash picks. Jobs before it in the list count as added.
    """
    shards: list[int] = []
    label_homes: dict[str | None, int] = {}
    picture_homes: dict[bytes, int] = {}
    for at, (job, (label, digest)) in enumerate(zip(jobs, keys, strict=True)):
        by_label = [shard for shard in held if held[shard][at][0] or (label and label_homes.get(label) == shard)]
        by_picture = [shard for shard in held if held[shard][at][1] or picture_homes.get(digest) == shard]
        both = [shard for shard in by_label if shard in by_picture]
        by_file = [earlier[job.source]] if earlier and job.source and job.source in earlier else []
        hashed = zlib.crc32(digest if label is None else label.encode()) % len(held)
        shard = [*both, *(by_picture if job.naming != "given" else ()), *by_file, *by_label, hashed][0]
        shards.append(shard)
        if job.naming != "file" or shard not in by_picture:  # or the picture is already there, under another label
            label_homes.setdefault(label, shard)
        picture_homes.setdefault(digest, shard)
    return shards
