"""What the routes of one server share."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from starlette.exceptions import HTTPException
from starlette.requests import Request

from bitprint.server.access import Access
from bitprint.server.lanes import Lane, Lanes
from bitprint.server.metrics import Metrics
from bitprint.server.pastec.index import PastecIndex
from bitprint.server.served import Served
from bitprint.server.workers import Workers

Outcome = TypeVar("Outcome")


class Service:
    """A gallery, its rules, the threads and processes that work on it, and the counts of that work.

    `workers` recognise: either processes, or a number of threads of this one; by default a thread for each core.
    """

    def __init__(self, gallery: Served, access: Access, workers: Workers | int | None = None) -> None:
        self.gallery, self.access, self.pastec = gallery, access, PastecIndex(gallery)
        self._processes = processes = workers if isinstance(workers, Workers) else None
        self.lanes = Lanes(recognizing=Lane(len(workers) if isinstance(workers, Workers) else workers))
        self.metrics = Metrics(gallery, self.lanes, lambda: processes.pids if processes else [])
        self.read_only: bool = gallery.info()["read_only"]

    @staticmethod
    def of(request: Request) -> "Service":
        """The one that a request came to."""
        return request.app.state.service

    async def recognize(self, work: Callable[..., Outcome], *arguments: Any) -> Outcome:
        """Run `work(gallery, *arguments)`, which only reads. It may go to another process, so it must pickle."""
        return await self.lanes.recognizing.run(partial(self._call, work, *arguments))

    async def read_for_change(self, work: Callable[..., Outcome], *arguments: Any) -> Outcome:
        """The same for the part of a change that only reads. It is queued and refused with the changes."""
        return await self.change(partial(self._call, work, *arguments))

    async def change(self, work: Callable[[], Outcome]) -> Outcome:
        """Run work that changes the gallery."""
        if self.read_only:
            raise HTTPException(403, "the gallery is read-only: to change it, serve a stored gallery that is writable")
        return await self.lanes.writing.run(work)

    def _call(self, work: Callable[..., Outcome], *arguments: Any) -> Outcome:
        return self._processes.call(work, *arguments) if self._processes else work(self.gallery, *arguments)
