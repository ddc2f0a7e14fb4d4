"""The shards of one gallery: their folder, where their tasks run, and how their ids become the gallery's."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from bitprint.cluster.connection import Connection, Holder
from bitprint.cluster.workers import opened
from bitprint.errors import GalleryError, UnknownReferenceError
from bitprint.gallery import Gallery
from bitprint.recognition.catalogue import Catalogue
from bitprint.results import Reference
from bitprint.search.tags import LARGEST_ID

MARKER = "shards.json"
FORMAT_VERSION = 1
Task = tuple[Any, ...]  # a function of a shard's Gallery, and its other arguments
Lookup = tuple[Any, ...]  # the same with a function of its Catalogue


def is_sharded(folder: str | os.PathLike[str]) -> bool:
    """Whether a folder holds a sharded gallery."""
    return Path(folder, MARKER).is_file()


def shard_paths(folder: Path, count: int) -> list[Path]:
    """Each shard's own folder."""
    return [folder / f"shard-{shard}" for shard in range(count)]


def look_up(catalogue: Catalogue, lookup: Lookup) -> Any:
    """A lookup's result."""
    function, *arguments = lookup
    return function(catalogue, *arguments)


class Shards(ABC):
    """A reference's public id is its id in its shard, times the `count` of shards, plus the shard's number."""

    def __init__(self, folder: Path, count: int) -> None:
        self.folder, self.count = folder, count
        self.paths = shard_paths(folder, count)

    @abstractmethod
    def consult(self, lookups: Mapping[int, Lookup]) -> dict[int, Any]:
        """The result of each shard's lookup."""

    def own_ids(self, ids: Iterable[int], shard: int) -> list[int]:
        """Those of the public ids that are in a shard, as that shard knows them."""
        return [found // self.count for found in ids if found % self.count == shard]

    def public(self, shard: int, reference: Reference) -> Reference:
        """A shard's reference with its public id."""
        if (public := reference.id * self.count + shard) > LARGEST_ID:
            raise GalleryError(f"a gallery takes {LARGEST_ID:,} adds in its life: copy its references to a new one")
        return replace(reference, id=public)


class ShardSet(Shards):
    """The shards as a client reaches them. The arguments are `ShardedGallery`'s."""

    def __init__(self, folder: Path, scheduler: Any, count: int | None) -> None:
        self.connection = None if scheduler is None else Connection(scheduler)
        if count is None:
            count = len(self.connection.workers()) if self.connection else 0
        super().__init__(folder, _count_shards(folder, count))
        self._resources = list(map(os.path.realpath, self.paths))
        self._local: dict[int, Gallery] = {}  # the shards that this process has opened, when there is no cluster

    def run(self, tasks: Mapping[int, Task]) -> dict[int, Any]:
        """Each shard's task, all at once. A shard's tasks run on one worker, for as long as that one lives."""
        if self.connection is None:
            return {shard: function(self._opened(shard), *arguments) for shard, (function, *arguments) in tasks.items()}
        calls = {
            k: self.connection.start(self._bound(k, task), resource=self._resources[k]) for k, task in tasks.items()
        }
        return {shard: self.connection.finish(call) for shard, call in calls.items()}

    def everywhere(self, *task: Any) -> dict[int, Any]:
        """One task on every shard."""
        return self.run(dict.fromkeys(range(self.count), task))

    def ask(self, tasks: Mapping[int, Task]) -> dict[int, Any]:
        """The same, more quickly, for tasks that are short and only read."""
        if self.connection is None:
            return self.run(tasks)
        results = self.connection.ask({self._resources[k]: self._bound(k, task) for k, task in tasks.items()})
        return {shard: results[self._resources[shard]] for shard in tasks}

    def ask_all(self, *task: Any) -> dict[int, Any]:
        """One such task on every shard."""
        return self.ask(dict.fromkeys(range(self.count), task))

    def by_id(self, method: Callable[..., Any], public_id: int) -> Any:
        """A method that takes an id, on the shard that has it."""
        own, shard = divmod(public_id, self.count)
        try:
            return self.ask({shard: (method, own)})[shard]
        except UnknownReferenceError:
            raise UnknownReferenceError(f"no reference has id {public_id}") from None

    def consult(self, lookups: Mapping[int, Lookup]) -> dict[int, Any]:
        return self.ask({shard: (_consult, lookup) for shard, lookup in lookups.items()})

    def holders(self) -> list[Holder]:
        """Each shard's worker; none without a cluster."""
        return list(map(self.connection.holder, self._resources)) if self.connection else []

    def close(self) -> None:
        """Release the connection, or the shards' files."""
        if self.connection:
            self.connection.close()
        while self._local:
            self._local.popitem()[1].close()

    def _bound(self, shard: int, task: Task) -> Callable[[], Any]:
        """A task as the shard's worker runs it."""
        return partial(_on_worker, self.paths[shard], *task)

    def _opened(self, shard: int) -> Gallery:
        if shard not in self._local:
            self._local.setdefault(shard, Gallery(self.paths[shard], create=False))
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


def _consult(gallery: Gallery, lookup: Lookup) -> Any:
    return look_up(gallery.catalogue(), lookup)


def _on_worker(path: Path, function: Callable[..., Any], *arguments: Any) -> Any:
    return function(opened(path), *arguments)
