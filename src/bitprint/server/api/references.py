"""Routes that list, change and remove references."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated

from fastapi import Query, Request
from fastapi.responses import JSONResponse, Response
from starlette.exceptions import HTTPException

from bitprint.errors import ArgumentError, UnknownReferenceError
from bitprint.images import encode_jpeg, load
from bitprint.results import Reference
from bitprint.server.access import has_full_access
from bitprint.server.api import schemas
from bitprint.server.api.routing import gives_file, new_router
from bitprint.server.served import Served
from bitprint.server.service import Service
from bitprint.server.uploads import small_body

LARGEST_PAGE = 1000  # references
THUMBNAIL_SIDE = 480  # pixels
EDIT = schemas.Edit.as_body()

router = new_router()


@router.get("/api/references", response_model=schemas.References)
async def list_references(
    request: Request,
    search: Annotated[str, Query(description="Only those whose label or metadata contains this.")] = "",
    label: Annotated[str | None, Query(description="Only the views of exactly this label, oldest first.")] = None,
    ids: Annotated[list[int] | None, Query(max_length=LARGEST_PAGE, description="Only these, if they exist.")] = None,
    offset: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int, Query(ge=0, le=LARGEST_PAGE)] = 100,
) -> Response:
    """A page of references, newest first, and how many there are in all."""
    service = Service.of(request)
    if bool(search) + (label is not None) + (ids is not None) > 1:
        raise ArgumentError("give only one of search, label and ids")
    if ids is not None:
        found = await service.lanes.reading.run(lambda: list(_existing(service.gallery, ids)))
        return _listing(found[offset : offset + limit], len(found))
    if label is None:
        total, page = await service.lanes.reading.run(lambda: service.gallery.find(search, offset, limit))
        return _listing(page, total)
    views = await service.lanes.reading.run(lambda: service.gallery.views(label))
    return _listing(views[offset : offset + limit], len(views))


@router.patch("/api/references", response_model=schemas.References, openapi_extra=EDIT)
async def edit_label(request: Request, label: str) -> Response:
    """Give every view of a label a new label, new metadata or both."""
    return _listing(await _edit(request, label, None))


@router.delete("/api/references", response_model=schemas.References)
async def remove_label(request: Request, label: str) -> Response:
    """Remove every view of a label, and get what was removed."""
    service = Service.of(request)
    return _listing(await service.change(lambda: service.gallery.remove(label)))


@router.get("/api/references/{id}", response_model=schemas.Reference)
async def get_reference(request: Request, id: int) -> Response:
    """One reference, with its twins."""
    service = Service.of(request)
    checked = await service.recognize(with_twins, id)
    return JSONResponse(checked.to_dict())


@router.patch("/api/references/{id}", response_model=schemas.Reference, openapi_extra=EDIT)
async def edit_reference(request: Request, id: int) -> Response:
    """Give one reference a new label, new metadata or both."""
    return JSONResponse((await _edit(request, None, id))[0].to_dict())


@router.delete("/api/references/{id}", response_model=schemas.Reference)
async def remove_reference(request: Request, id: int) -> Response:
    """Remove one reference, and get what was removed."""
    service = Service.of(request)
    return JSONResponse((await service.change(lambda: service.gallery.remove(id=id)))[0].to_dict())


@router.get("/api/references/{id}/picture", **gives_file("image/jpeg"))
async def get_picture(request: Request, id: int) -> Response:
    """The gallery's reduced copy of a reference."""
    service = Service.of(request)
    return Response(await service.lanes.reading.run(lambda: service.gallery.picture(id)), media_type="image/jpeg")


@router.get("/api/references/{id}/thumbnail", **gives_file("image/jpeg"))
async def get_thumbnail(
    request: Request,
    id: int,
    ticket: Annotated[str, Query(description="From an answer's tickets. Only the recognise-only key needs it.")] = "",
) -> Response:
    """A small picture of a reference. The recognise-only key can get those of its own matches."""
    service = Service.of(request)
    if not (has_full_access(request.scope) or service.access.honours(ticket, id)):
        raise HTTPException(403, "this key sees only the thumbnails of its matches: send the ticket from the answer")
    return Response(await service.lanes.reading.run(lambda: _thumbnail(service.gallery, id)), media_type="image/jpeg")


def _existing(gallery: Served, ids: list[int]) -> Iterator[Reference]:
    for id in ids:
        with suppress(UnknownReferenceError):
            yield gallery.get(id)


def _thumbnail(gallery: Served, id: int) -> bytes:
    copy = load(gallery.picture(id))
    return encode_jpeg(copy.rgb(copy.size_within(THUMBNAIL_SIDE)), 80)


def with_twins(gallery: Served, id: int) -> Reference:
    """The reference with an id, checked."""
    return next(gallery.check([id]))


async def _edit(request: Request, label: str | None, id: int | None) -> list[Reference]:
    service, edit = Service.of(request), schemas.Edit.model_validate_json(await small_body(request))
    how = {"rename": edit.label, **edit.model_dump(include={"metadata", "changes"})}
    return await service.change(lambda: service.gallery.edit(label, id=id, **how))


def _listing(references: list[Reference], total: int | None = None) -> Response:
    shown = [reference.to_dict() for reference in references]
    return JSONResponse({"total": len(shown) if total is None else total, "references": shown})
