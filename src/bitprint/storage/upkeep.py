"""Making new generations of the index, so that no call waits for much more than its own change is worth.

There are two kinds of work. An *extension* files the newest references and merges small segments; it is always quick.
An *overhaul* fits a new tree or merges large segments. It has a lock of its own, so extensions go on meanwhile. A call
does the overhaul itself only if that is in proportion to its change, and otherwise leaves it to a background thread.
"""

import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from bitprint.errors import GalleryError
from bitprint.forks import no_fork
from bitprint.parallel import on_one_thread
from bitprint.storage.census import Census
from bitprint.storage.database import WRITER_PATIENCE
from bitprint.storage.generations import Generation
from bitprint.storage.publication import Publication
from bitprint.storage.shelves import Receipt

# Work is counted in references that are refiled under a new tree, each of which takes about half a millisecond.
QUICK = 1000  # any call may do this much
WORK_A_CHANGE = 4  # and this much more for each reference that it changed
POSTINGS_A_UNIT = 2500  # merging so many counts as one reference
FIT_AHEAD_FROM = 20_000  # references; a smaller gallery's tree is cheap enough to fit again when a long add ends
DELAY = 1.0  # seconds before a background overhaul starts, so that a short-lived process does not start one in vain
EXTENSION, OVERHAUL = "extension", "overhaul"  # each names a lock, and the files that are written under it


class Limits(NamedTuple):
    """How far the index may fall behind.

    Attributes:
        lag, drift: the most that `Generation.lag` and `Generation.drift` may reach.
        tier: each segment is to be this many times larger than all later ones together.
        patience: seconds to wait for other writers in order to publish.
    """

    lag: int
    drift: float
    tier: float = 8
    patience: float = WRITER_PATIENCE

    def needs_tree(self, generation: Generation | None, census: Census) -> bool:
        """Whether a new tree is due."""
        return generation is None or generation.drift(census) > self.drift

    def are_passed(self, generation: Generation | None, census: Census) -> bool:
        """Whether a new tree or a new segment is due."""
        return generation is None or self.needs_tree(generation, census) or generation.lag(census) > self.lag

    def overhaul_cost(self, generation: Generation | None, census: Census) -> float:
        """The work of the overhaul that is due; 0 if none is."""
        if generation is None or self.needs_tree(generation, census):
            return max(len(census), 1)
        return sum(len(filed.segment) for filed in generation.filed[generation.settled(self.tier) :]) / POSTINGS_A_UNIT


WRITER_LIMITS = Limits(48, 0.7)  # the lag costs each reader a millisecond a reference at its first query
BULK_LIMITS = Limits(4096, 2.0, tier=2)  # a long add indexes midway, so that other processes' readers do not have to
READER_LIMITS = Limits(8192, 15.0, patience=0.25)  # past these the index is not usable, and a query waits for it


class Upkeep:
    """A method that returns False could not write the index. No reference is lost by that."""

    def __init__(self, publication: Publication) -> None:
        self._publication, self._database, self._shelf = publication, publication.database, publication.shelf
        self._background: threading.Timer | None = None
        self._background_failed = False

    def after(self, changes: int = 1, limits: Limits = WRITER_LIMITS, coming: int = 0) -> bool:
        """Follow a call that has changed so many references, and expects to add `coming` more."""
        if self._database.read_only:
            return False
        budget = QUICK + WORK_A_CHANGE * changes
        with no_fork, suppress(OSError, GalleryError):
            if 0 < self._cost(limits) <= budget:
                self._overhaul(limits, wait=False, coming=coming)
            self._extend(limits)
            if self._cost(limits) > budget and limits is not BULK_LIMITS:
                self._start_background()
            return True
        return False

    def make_usable(self) -> bool:
        """Do what a query cannot do without."""
        if self._database.read_only:
            return False
        with no_fork, suppress(OSError, GalleryError):
            if READER_LIMITS.needs_tree(*self._publication.look()):
                self._overhaul(READER_LIMITS, wait=True)
            self._extend(READER_LIMITS)
            return True
        return False

    def finish(self) -> None:
        """Do all that is due, however long it takes."""
        self._database.check_writable()
        with no_fork, self._database.explained():
            self._overhaul(WRITER_LIMITS, wait=True)
            self._extend(WRITER_LIMITS)

    def is_overdue(self) -> bool:
        """Whether more is due than a small change would do at once."""
        return self._cost(WRITER_LIMITS) > QUICK

    def _cost(self, limits: Limits) -> float:
        return limits.overhaul_cost(*self._publication.look())

    def _extend(self, limits: Limits) -> None:
        def due() -> tuple[Generation, Census] | None:
            generation, census = self._publication.look()
            return (generation, census) if generation and generation.lag(census) > limits.lag else None

        if due():
            with no_fork, self._shelf.lock(EXTENSION):
                try:
                    if found := due():  # another process may have done it while this one waited
                        self._publication.publish(self._extended(*found, limits, EXTENSION), limits.patience)
                finally:
                    with self._shelf.lock(OVERHAUL, wait=False) as no_overhaul:
                        self._tidy(None if no_overhaul else OVERHAUL)

    def _overhaul(self, limits: Limits, wait: bool, coming: int = 0) -> bool:
        """False if another is under way and this one did not wait."""
        with self._shelf.lock(OVERHAUL, wait) as held:
            if held and self._cost(limits):
                try:
                    with no_fork, self._shelf.lock(EXTENSION):
                        self._tidy()  # an abandoned overhaul may have left large files
                    draft = self._draft(limits, coming)
                    with no_fork, self._shelf.lock(EXTENSION):
                        if all(map(self._shelf.has, draft.receipts)):  # an extension may have merged one that it kept
                            self._publication.publish(draft, limits.patience)
                finally:
                    with no_fork, self._shelf.lock(EXTENSION):
                        self._tidy()
            return held

    def _draft(self, limits: Limits, coming: int) -> Generation:
        """The overhauled generation, with the references that were added while it was being made."""
        (generation, census), store = self._publication.look(), partial(self._store, OVERHAUL)
        if generation is None or limits.needs_tree(generation, census):
            draft = Generation.fit(self._database, census, store, coming if len(census) >= FIT_AHEAD_FROM else 0)
        else:
            draft = generation.merged(generation.settled(limits.tier), census, store)
        while True:
            draft = self._extended(draft, census, limits, OVERHAUL)
            _, census = self._publication.look()
            if draft.lag(census) <= BULK_LIMITS.lag:
                return draft

    def _extended(self, generation: Generation, census: Census, limits: Limits, kind: str) -> Generation:
        store = partial(self._store, kind)
        return generation.extended(self._database, census, store, limits.tier, QUICK * POSTINGS_A_UNIT)

    def _store(self, kind: str, pieces: Iterable[np.ndarray]) -> tuple[np.ndarray, Receipt]:
        """Closing the gallery stops the writing at the next piece."""

        def while_open() -> Iterator[np.ndarray]:
            for piece in pieces:
                self._database.check_open()
                yield piece

        self._database.check_open()
        return self._shelf.put(kind, while_open())

    def _tidy(self, sparing: str | None = None) -> None:
        """Delete the files that are not in force. The caller holds the extension lock."""
        generation, _ = self._publication.look()
        self._shelf.keep_only([receipt.name for receipt in generation.receipts] if generation else [], sparing)

    def _start_background(self) -> None:
        with self._publication.lock:
            if not (self._background_failed or (self._background and self._background.is_alive())):
                self._background = threading.Timer(DELAY, self._work_in_background)
                self._background.name, self._background.daemon = "bitprint-index", True
                self._background.start()

    def _work_in_background(self) -> None:
        """It stays outside `no_fork` and starts no pool of threads, so neither a fork nor an exit waits for it."""
        try:
            with on_one_thread():
                while not self._database.read_only and self._cost(WRITER_LIMITS):
                    if not self._overhaul(WRITER_LIMITS, wait=False):
                        return
                    self._extend(WRITER_LIMITS)
        except (OSError, MemoryError, GalleryError):
            self._background_failed = True  # to try again after every add could keep the disk full
