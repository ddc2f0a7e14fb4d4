"""The JSON API. Answers are built by the library; the models only describe them."""

from collections.abc import Callable, Coroutine
from dataclasses import replace
from inspect import signature
from pathlib import PurePosixPath
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from fastapi.responses import JSONResponse, Response
from fastapi.routing import APIRoute
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from bitprint.errors import ArgumentError, PictureError, UnknownReferenceError
from bitprint.gallery import Gallery
from bitprint.gallery.jobs import make_job
from bitprint.results import Reference, summarize
from bitprint.server import schemas
from bitprint.server.service import Service
from bitprint.server.uploads import Upload, any_upload, small_body

LARGEST_PAGE = 1000  # references
REFUSALS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": schemas.Error, "description": "The request is at fault."},
    503: {"model": schemas.Error, "description": "Overloaded: try again after Retry-After seconds."},
}
EDIT = {
    "requestBody": {"required": True, "content": {"application/json": {"schema": schemas.Edit.model_json_schema()}}}
}


class _Route(APIRoute):
    """Calls an endpoint that takes only the request directly, which saves FastAPI's work on parameters."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        return (
            self.endpoint if list(signature(self.endpoint).parameters) == ["request"] else super().get_route_handler()
        )


router = APIRouter(responses=REFUSALS, route_class=_Route, generate_unique_id_function=lambda route: route.name)


@router.post("/api/recognize", response_model=schemas.Answer, openapi_extra=schemas.Question.openapi())
async def recognize(request: Request) -> Response:
    """Tell which reference is in a photo. The recognise-only key is enough."""
    service = Service.of(request)
    async with any_upload(request) as upload:
        question = schemas.Question.of(request, upload)
        answer = await service.lanes.recognizing.run(lambda: _answer(service.gallery, upload, question))
    service.metrics.answers.labels(answer["status"]).inc()
    return JSONResponse(answer)


@router.post(
    "/api/references", status_code=201, response_model=schemas.Reference, openapi_extra=schemas.Addition.openapi()
)
async def add_reference(request: Request) -> Response:
    """Add a picture, and get its rating and twins. The same picture under the same label is not added twice."""
    service = Service.of(request)
    async with any_upload(request) as upload:
        addition = schemas.Addition.of(request, upload)
        added = await service.change(lambda: _add(service.gallery, upload, addition))
    return JSONResponse(added.to_dict(), 201)


@router.get("/api/references", response_model=schemas.References)
async def list_references(
    request: Request,
    search: Annotated[str, Query(description="Only labels that contain this, in any case.")] = "",
    label: Annotated[str | None, Query(description="Only the views of exactly this label, oldest first.")] = None,
    offset: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int, Query(ge=0, le=LARGEST_PAGE)] = 100,
) -> Response:
    """A page of references, newest first, and how many there are in all."""
    service = Service.of(request)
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
    checked = await service.lanes.recognizing.run(lambda: _with_twins(service.gallery, service.gallery.get(id)))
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


@router.get("/api/references/{id}/picture", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}})
async def get_picture(request: Request, id: int) -> Response:
    """The gallery's reduced copy of a reference."""
    service = Service.of(request)
    return Response(await service.lanes.reading.run(lambda: service.gallery.picture(id)), media_type="image/jpeg")


@router.get("/api/gallery", response_model=schemas.Info)
async def get_info(request: Request) -> Response:
    """Counts, versions and the size on disk."""
    service = Service.of(request)
    return JSONResponse(await service.lanes.reading.run(service.gallery.info))


@router.get("/health", response_model=schemas.Health, openapi_extra={"security": []})
async def get_health() -> Response:
    """Whether the server is up. It needs no key, and is answered however busy the server is."""
    return JSONResponse({"status": "ok"})


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def get_metrics(request: Request) -> Response:
    """Metrics for Prometheus."""
    service = Service.of(request)
    text = await service.lanes.reading.run(lambda: generate_latest(service.metrics.registry))
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _answer(gallery: Gallery, upload: Upload, question: schemas.Question) -> dict[str, Any]:
    picture, options = upload.picture(), question.model_dump(exclude={"all"})
    results = gallery.recognize_all(picture, **options) if question.all else [gallery.recognize(picture, **options)]
    return {**summarize(results), "size": picture.size}


def _add(gallery: Gallery, upload: Upload, addition: schemas.Addition) -> Reference:
    if addition.label is not None:
        added = gallery.add(upload.picture(), addition.label, addition.metadata, replace=addition.replace)
        return _with_twins(gallery, added)
    if addition.replace:
        raise ArgumentError("replace needs a label")
    # Two files of one name, as phones make them, are two things: the library then numbers the second.
    stem = PurePosixPath(upload.name or "").stem[: schemas.LONGEST_LABEL] or None
    report = gallery.ingest([replace(make_job(upload.picture(), stem, addition.metadata), naming="file")])
    if report.skipped:
        raise PictureError(report.skipped[0].reason)
    return _with_twins(gallery, (report.added + report.updated + report.unchanged)[0])


def _with_twins(gallery: Gallery, reference: Reference) -> Reference:
    try:
        [checked] = gallery.check([reference.id])
    except UnknownReferenceError:  # another client has removed it since
        return reference
    return checked


async def _edit(request: Request, label: str | None, id: int | None) -> list[Reference]:
    service, edit = Service.of(request), schemas.Edit.model_validate_json(await small_body(request))
    return await service.change(lambda: service.gallery.edit(label, id=id, rename=edit.label, metadata=edit.metadata))


def _listing(references: list[Reference], total: int | None = None) -> Response:
    shown = [reference.to_dict() for reference in references]
    return JSONResponse({"total": len(shown) if total is None else total, "references": shown})
