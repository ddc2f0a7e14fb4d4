"""Named copies of part of a gallery, kept in its folder. A name is hashed, so it is never a path."""

import hashlib
import json
import os
import threading
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bitprint.gallery import Gallery

Chooser = Callable[[str], bool]


class Snapshots:
    """The snapshots of the chosen labels of one gallery, and of their tags."""

    def __init__(self, gallery: Gallery, chosen: Chooser) -> None:
        self._gallery, self._chosen, self._lock = gallery, chosen, threading.Lock()

    def take(self, name: str) -> None:
        """Save, over any snapshot of that name. One that was never finished has no mark, and is never restored."""
        with self._lock, Gallery(self._path(name, ".bitprint")) as snapshot:
            snapshot.replace_with(self._gallery, self._chosen, index=False)
            _write(self._path(name, ".finished"), name)

    def restore(self, name: str) -> bool:
        """False if there is no such snapshot."""
        with self._lock:
            if not self._path(name, ".finished").exists():
                return False
            with Gallery(self._path(name, ".bitprint"), create=False) as snapshot:
                self._gallery.replace_with(snapshot, self._chosen)
            return True

    def keep_tags(self, name: str, tags: dict[str, Any]) -> None:
        """Save tags by label."""
        with self._lock:
            _write(self._path(name, ".tags"), tags)

    def tags(self, name: str) -> dict[str, Any] | None:
        """The tags saved under a name, if any were."""
        with self._lock:
            path = self._path(name, ".tags")
            return json.loads(path.read_bytes()) if path.exists() else None

    @cached_property
    def _scratch(self) -> TemporaryDirectory[str]:
        """The snapshots of a gallery in memory last as long as it does."""
        return TemporaryDirectory(prefix="bitprint-")

    def _path(self, name: str, suffix: str) -> Path:
        folder = Path(self._gallery.path or self._scratch.name, "snapshots")
        return folder / (hashlib.sha256(name.encode()).hexdigest()[:32] + suffix)


def _write(path: Path, value: Any) -> None:
    """All of it or nothing."""
    path.parent.mkdir(exist_ok=True)
    draft = path.with_suffix(".draft")
    with draft.open("w") as file:
        json.dump(value, file)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
