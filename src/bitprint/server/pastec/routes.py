"""Pastec's routes. As there, a request that fails gets status 200, and its reply's `type` says why."""

import re
from collections.abc import Awaitable, Callable

from fastapi import APIRouter, Request
from fastapi.responses import JSONResponse, Response
from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException

from bitprint.errors import (
    ArgumentError,
    BitprintError,
    FeaturelessError,
    PictureError,
    PictureTooLargeError,
    UnknownReferenceError,
)
from bitprint.server.pastec import search
from bitprint.server.pastec.index import LARGEST_ID, Reply, TooSmallError, is_id
from bitprint.server.pastec.snapshots import NoSnapshotError
from bitprint.server.service import Service
from bitprint.server.uploads import raw_upload, small_body

FAILURES = (
    (TooSmallError, "IMAGE_SIZE_TOO_SMALL"),
    (PictureTooLargeError, "IMAGE_DATA_TOO_BIG"),
    (FeaturelessError, "IMAGE_NOT_INDEXED"),
    ((PictureError, ArgumentError), "IMAGE_NOT_DECODED"),
    (UnknownReferenceError, "IMAGE_NOT_FOUND"),
    (NoSnapshotError, "INDEX_NOT_FOUND"),
)
DEFAULT_INDEX, DEFAULT_TAGS = "backwardIndex.dat", "indexTags.dat"  # the names that Pastec takes an empty one for
MISFORMATTED = {"type": "MISFORMATTED_REQUEST"}

router = APIRouter(include_in_schema=False)


class Order(BaseModel):
    """A JSON body."""

    type: str = ""
    index_path: str | None = None
    index_tags_path: str | None = None


@router.post("/index/searcher")
async def search_photo(request: Request) -> Response:
    service = Service.of(request)
    async with raw_upload(request) as upload:
        reply = await _reply(service.recognize(search.search, upload))
    return JSONResponse(reply)


@router.put("/index/images/{id}")
async def add_image(request: Request, id: str) -> Response:
    service, label = Service.of(request), _label(id)
    async with raw_upload(request) as upload:
        reply = await _reply(service.change(lambda: service.pastec.add(label, upload.picture())))
    return JSONResponse({**reply, "image_id": int(label)})


@router.delete("/index/images/{id}")
async def remove_image(request: Request, id: str) -> Response:
    service, label = Service.of(request), _label(id)
    return JSONResponse({**await _reply(service.change(lambda: service.pastec.remove(label))), "image_id": int(label)})


@router.get("/index/images/{id}")
async def search_similar(request: Request, id: str) -> Response:
    service, label = Service.of(request), _label(id)
    return JSONResponse(await _reply(service.recognize(search.search_similar, label)))


@router.put("/index/images/{id}/tag")
async def add_tag(request: Request, id: str) -> Response:
    service, label = Service.of(request), _label(id)
    try:
        tag = (await small_body(request)).decode()
    except UnicodeDecodeError:
        return JSONResponse({**MISFORMATTED, "message": "a tag must be UTF-8 text"})
    return JSONResponse(await _reply(service.change(lambda: service.pastec.add_tag(label, tag))))


@router.delete("/index/images/{id}/tag")
async def remove_tag(request: Request, id: str) -> Response:
    service, label = Service.of(request), _label(id)
    return JSONResponse(await _reply(service.change(lambda: service.pastec.remove_tag(label))))


@router.get("/index/imageIds")
async def list_ids(request: Request) -> Response:
    service = Service.of(request)
    return JSONResponse(await _reply(service.lanes.reading.run(service.pastec.ids)))


@router.post("/index/io")
async def save_or_load(request: Request) -> Response:
    service, order = Service.of(request), await _order(request)
    index, name, tags = service.pastec, order.index_path or DEFAULT_INDEX, order.index_tags_path or DEFAULT_TAGS
    actions: dict[str, tuple[Callable[[], Reply], str]] = {
        "WRITE": (lambda: index.write(name), "INDEX_NOT_WRITTEN"),
        "WRITE_TAGS": (lambda: index.write_tags(tags), "INDEX_TAGS_NOT_WRITTEN"),
        "LOAD": (lambda: index.load(name), "ERROR_GENERIC"),
        "LOAD_TAGS": (lambda: index.load_tags(tags), "ERROR_GENERIC"),
        "CLEAR": (index.clear, "ERROR_GENERIC"),
    }
    if order.type not in actions:
        return JSONResponse(MISFORMATTED)
    work, failure = actions[order.type]
    return JSONResponse(await _reply(service.change(work), failure))


@router.post("/")
async def ping(request: Request) -> Response:
    return JSONResponse({"type": "PONG"} if (await _order(request)).type == "PING" else MISFORMATTED)


def _label(id: str) -> str:
    """Pastec reads "007" and "+7" as 7."""
    label = re.sub(r"^\+?0*(?=[0-9])", "", id)
    if not is_id(label):
        raise HTTPException(404, f"an id is a whole number from 0 to {LARGEST_ID}")
    return label


async def _order(request: Request) -> Order:
    try:
        return Order.model_validate_json(await small_body(request))
    except ValidationError:
        return Order()


async def _reply(work: Awaitable[Reply], otherwise: str = "ERROR_GENERIC") -> Reply:
    try:
        return await work
    except HTTPException as refusal:
        if refusal.status_code != 403:
            raise
        return {"type": otherwise, "message": refusal.detail}  # a read-only gallery, which is no fault of the key
    except (BitprintError, OSError) as error:
        failure = next((name for kind, name in FAILURES if isinstance(error, kind)), otherwise)
        return {"type": failure, "message": str(error)}
