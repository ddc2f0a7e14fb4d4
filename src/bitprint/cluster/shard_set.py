"""The shards of one gallery: their folder, where their tasks run, and how their ids become the gallery's."""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from bitprint.cluster.connection import Connection
from bitprint.cluster.workers import opened
from bitprint.errors import GalleryError
from bitprint.gallery import Gallery
from bitprint.results import Reference
from bitprint.search.tags import LARGEST_ID

MARKER = "shards.json"
FORMAT_VERSION = 1
Task = tuple[Any, ...]  # a function of a shard's Gallery, and its other arguments


def is_sharded(folder: str | os.PathLike[str]) -> bool:
    """Whether a folder holds a sharded gallery."""
    return Path(folder, MARKER).is_file()


class ShardSet:
    """A reference's public id is its id in its shard, times the `count` of shards, plus the shard's number.

    The arguments are `ShardedGallery`'s.
    """

    def __init__(self, folder: Path, scheduler: Any, count: int | None) -> None:
        self._folder, self._cluster = folder, None if scheduler is None else Connection(scheduler)
        self._local: dict[int, Gallery] = {}  # the shards that this process has opened, when there is no cluster
        if count is None:
            count = len(self._cluster.workers()) if self._cluster else 0
        self.count = _count_shards(folder, count)

    def run(self, tasks: Mapping[int, Task]) -> dict[int, Any]:
        """Each shard's task, all at once. A shard's tasks run on one worker, for as long as that one lives."""
        if self._cluster is None:
            return {shard: function(self._opened(shard), *arguments) for shard, (function, *arguments) in tasks.items()}
        calls = {
            shard: self._cluster.start(_on_worker, path := self._path(shard), *task, resource=os.path.realpath(path))
            for shard, task in tasks.items()
        }
        return {shard: self._cluster.finish(call) for shard, call in calls.items()}

    def everywhere(self, *task: Any) -> dict[int, Any]:
        """One task on every shard."""
        return self.run(dict.fromkeys(range(self.count), task))

    def own_ids(self, ids: Iterable[int], shard: int) -> list[int]:
        """Those of the public ids that are in a shard, as that shard knows them."""
        return [found // self.count for found in ids if found % self.count == shard]

    def public(self, shard: int, reference: Reference) -> Reference:
        """A shard's reference with its public id."""
        if (public := reference.id * self.count + shard) > LARGEST_ID:
            raise GalleryError(f"a gallery takes {LARGEST_ID:,} adds in its life: copy its references to a new one")
        return replace(reference, id=public)

    def close(self) -> None:
        """Release the connection, or the shards' files."""
        if self._cluster:
            self._cluster.close()
        while self._local:
            self._local.popitem()[1].close()

    def _path(self, shard: int) -> Path:
        return self._folder / f"shard-{shard}"

    def _opened(self, shard: int) -> Gallery:
        if shard not in self._local:
            self._local.setdefault(shard, Gallery(self._path(shard), create=False))
        return self._local[shard]


def _count_shards(folder: Path, wanted: int) -> int:
    """The number that the gallery has, making it if it is new. The marker is written last."""
    try:
        if not is_sharded(folder):
            if wanted < 1:
                raise GalleryError(f"there is no sharded gallery at {folder}")
            if folder.exists() and any(not path.name.startswith(("shard-", ".")) for path in folder.iterdir()):
                raise GalleryError(f"{folder} is not empty, and is not a sharded gallery")
            for shard in range(wanted):
                Gallery(folder / f"shard-{shard}").close()
            (folder / ".marker").write_text(json.dumps({"format": FORMAT_VERSION, "shards": wanted}))
            (folder / ".marker").replace(folder / MARKER)
        marker = json.loads((folder / MARKER).read_text())
        if marker["format"] > FORMAT_VERSION:
            raise GalleryError(f"{folder} has a newer format than this bitprint reads: upgrade bitprint")
        return int(marker["shards"])
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise GalleryError(f"{folder / MARKER}: {error}") from None


def _on_worker(path: Path, function: Callable[..., Any], *arguments: Any) -> Any:
    return function(opened(path), *arguments)
