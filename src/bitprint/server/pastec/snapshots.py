"""Named copies of part of a gallery, kept in its folder. A client's name for one is hashed, so it is never a path.

Whatever clearing or restoring drops is first copied to one more gallery there, which holds each picture once however
often it is dropped. A list of what went at one time is called an undo, and is restored by its name like a snapshot.
"""

import hashlib
import json
import os
import re
import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bitprint.errors import BitprintError, GalleryError
from bitprint.gallery import Gallery
from bitprint.results import Reference
from bitprint.server.served import Served

Chooser = Callable[[str], bool]

DROPPED = "dropped.bitprint"
UNDO_NAME = re.compile(r"undo-\d{8}-\d{6}-[0-9a-f]{6}")


class NoSnapshotError(BitprintError):
    """Nothing was saved under a name."""


def new_undo_name() -> str:
    """A name that tells when it was made, in UTC."""
    return f"undo-{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{secrets.token_hex(3)}"


class Snapshots:
    """The snapshots of the chosen labels of one gallery, and of their tags."""

    def __init__(self, gallery: Served, chosen: Chooser) -> None:
        self._gallery, self._chosen, self._lock = gallery, chosen, threading.Lock()
        self._scratch: TemporaryDirectory[str] | None = None

    def take(self, name: str) -> None:
        """Save, over any snapshot of that name. A file marks it as finished; without that, it is never restored."""
        whole = self._whole()
        with self._lock, Gallery(self._path(name, ".bitprint")) as snapshot, Gallery() as empty:
            snapshot.replace_with(whole, self._chosen, index=False)
            snapshot.replace_with(empty, lambda label: not self._chosen(label), index=False)
            _write(self._path(name, ".finished"), name)

    def restore(self, name: str) -> str | None:
        """Return to a snapshot, or bring back what an undo lists. Gives the name of this step's own undo, if any."""
        with self._lock:
            if UNDO_NAME.fullmatch(name) and self._undo_path(name).exists():
                return self._bring_back(json.loads(self._undo_path(name).read_bytes()))
            if not self._path(name, ".finished").exists():
                raise NoSnapshotError("no index was written under that name")
            with Gallery(self._path(name, ".bitprint"), create=False) as snapshot:
                # Version 0.1 also saved longer numbers. They come back if they are missing, and replace nothing.
                missing = {one.label for one in snapshot if not (self._chosen(one.label) or one.label in self._gallery)}
                return self._replace(snapshot, lambda label: self._chosen(label) or label in missing)

    def clear(self) -> str | None:
        """Remove the chosen labels. Gives the name of the undo, if there were any."""
        with self._lock, Gallery() as empty:
            return self._replace(empty, self._chosen)

    def keep_tags(self, name: str, tags: dict[str, Any]) -> None:
        """Save tags by label."""
        with self._lock:
            _write(self._path(name, ".tags"), tags)

    def tags(self, name: str) -> dict[str, Any] | None:
        """The tags saved under a name, if any were."""
        with self._lock:
            path = self._path(name, ".tags")
            return json.loads(path.read_bytes()) if path.exists() else None

    def _replace(self, source: Gallery, chosen: Chooser) -> str | None:
        """If what would be dropped cannot be saved, as on a full disk, nothing is dropped."""
        name, whole = new_undo_name(), self._whole()

        def rescue(doomed: list[Reference]) -> None:
            if doomed:
                with Gallery(self._folder() / DROPPED) as dropped:
                    copies = dropped.copy_from(whole, doomed, index=False)
                pairs = zip(copies, doomed, strict=True)
                _write(self._undo_path(name), [{"id": copy.id, "metadata": one.metadata} for copy, one in pairs])

        whole.replace_with(source, chosen, before_dropping=rescue)
        return name if self._undo_path(name).exists() else None

    def _bring_back(self, undo: list[dict[str, Any]]) -> str | None:
        with TemporaryDirectory(prefix="bitprint-") as scratch, Gallery(scratch) as staged:
            with Gallery(self._folder() / DROPPED, create=False) as dropped:
                wanted = [replace(dropped.get(one["id"]), metadata=one["metadata"]) for one in undo]
                staged.copy_from(dropped, wanted, index=False)
            return self._replace(staged, {one.label for one in wanted}.__contains__)

    def _whole(self) -> Gallery:
        if not isinstance(self._gallery, Gallery):
            raise GalleryError("a sharded gallery cannot be written, loaded or cleared this way: use `bitprint backup`")
        return self._gallery

    def _folder(self) -> Path:
        """The snapshots of a gallery in memory last as long as it does."""
        if self._gallery.path:
            return self._gallery.path / "snapshots"
        self._scratch = self._scratch or TemporaryDirectory(prefix="bitprint-")
        return Path(self._scratch.name)

    def _path(self, name: str, suffix: str) -> Path:
        return self._folder() / (hashlib.sha256(name.encode()).hexdigest()[:32] + suffix)

    def _undo_path(self, name: str) -> Path:
        return self._folder() / f"{name}.json"


def _write(path: Path, value: Any) -> None:
    """All of it or nothing."""
    path.parent.mkdir(exist_ok=True)
    draft = path.with_suffix(".draft")
    with draft.open("w") as file:
        json.dump(value, file)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
