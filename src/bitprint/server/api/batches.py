"""Several pictures in one request."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from itertools import islice
from typing import Any, TypeVar

from starlette.exceptions import HTTPException

from bitprint.errors import ArgumentError, FeaturelessError, PictureError
from bitprint.server.service import Service
from bitprint.server.uploads import MOST_PICTURES, Upload

Entry = dict[str, Any]
Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


async def pictures_of(service: Service, uploads: list[Upload], page: int | None) -> list[Upload]:
    """Every page of each file, or the chosen page."""

    def split() -> list[Upload]:
        pages = (one for upload in uploads for one in replace(upload, page=page).split())
        return list(islice(pages, MOST_PICTURES + 1))

    pictures = await service.lanes.reading.run(split)
    if len(pictures) > MOST_PICTURES:
        raise HTTPException(413, f"there are more than {MOST_PICTURES} pages, which is the limit for one request")
    return pictures


async def entries_of(
    pictures: list[Upload], key: str, work: Callable[[Upload], Awaitable[Any]], at_a_time: int
) -> list[Entry]:
    """For each picture, in order, the work's outcome under `key`, or else its error."""

    async def entry(picture: Upload) -> Entry:
        outcome = error = None
        try:
            outcome = await work(picture)
        except (PictureError, FeaturelessError, ArgumentError) as fault:
            error = str(fault)
        return {"name": picture.name or "", "page": picture.page, "error": error, key: outcome}

    return await outcomes_of(pictures, entry, at_a_time)


async def outcomes_of(items: list[Item], work: Callable[[Item], Awaitable[Outcome]], at_a_time: int) -> list[Outcome]:
    """Each item's, in order. A batch holds only `at_a_time` places in a queue, so other clients get their turns."""
    places = asyncio.Semaphore(at_a_time)

    async def in_turn(item: Item) -> Outcome:
        async with places:
            return await work(item)

    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(in_turn(item)) for item in items]
    except ExceptionGroup as failures:  # overload or failed storage, which is the whole request's
        raise failures.exceptions[0] from None
    return [task.result() for task in tasks]
