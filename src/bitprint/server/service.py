"""What the routes of one server share."""

from collections.abc import Callable
from typing import TypeVar

from starlette.exceptions import HTTPException
from starlette.requests import Request

from bitprint.gallery import Gallery
from bitprint.server.lanes import Lanes
from bitprint.server.metrics import Metrics
from bitprint.server.pastec_index import PastecIndex

Outcome = TypeVar("Outcome")


class Service:
    """A gallery, the threads that work on it, and the counts of that work."""

    def __init__(self, gallery: Gallery) -> None:
        self.gallery, self.pastec, self.lanes = gallery, PastecIndex(gallery), Lanes()
        self.metrics = Metrics(gallery, self.lanes)
        self.read_only: bool = gallery.info()["read_only"]

    @staticmethod
    def of(request: Request) -> "Service":
        """The one that a request came to."""
        return request.app.state.service

    async def change(self, work: Callable[[], Outcome]) -> Outcome:
        """Run work that changes the gallery."""
        if self.read_only:
            raise HTTPException(403, "the gallery is read-only: to change it, serve a stored gallery that is writable")
        return await self.lanes.writing.run(work)
