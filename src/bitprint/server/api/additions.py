"""Routes that add references.

The workers describe the pictures, the server's own process stores them together, and the workers look for their twins.
"""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from fastapi import Request
from fastapi.responses import JSONResponse, Response

from bitprint.errors import ArgumentError, UnknownReferenceError
from bitprint.gallery.examining import Ready
from bitprint.gallery.ingest import Stored
from bitprint.gallery.job import Job
from bitprint.gallery.jobs import make_job, upload_job, view_job, with_changes, with_detail
from bitprint.images import Page
from bitprint.results import Reference
from bitprint.server.api import schemas
from bitprint.server.api.batches import entries_of, outcomes_of, pictures_of
from bitprint.server.api.references import with_twins
from bitprint.server.api.routing import new_router
from bitprint.server.served import Served
from bitprint.server.service import Service
from bitprint.server.uploads import Upload, any_upload, many_uploads

router = new_router()


@router.post("/api/references", status_code=201, response_model=schemas.Added, openapi_extra=schemas.Addition.openapi())
async def add_reference(request: Request) -> Response:
    """Add a picture, and get its rating and twins. A picture that is there already is not added again."""
    async with any_upload(request) as upload:
        addition = schemas.Addition.of(request, upload)
        service = Service.of(request)
        prepared = await _prepared(service, addition, replace(upload, page=addition.page))
    (reply,) = await _replies(service, addition, [prepared])
    return JSONResponse(reply, 201)


@router.post("/api/references/batch", response_model=schemas.Additions, openapi_extra=schemas.Addition.openapi(True))
async def add_references(request: Request) -> Response:
    """Add each file or page of a form, in order. One that cannot be used has an error, and the rest go on."""
    service = Service.of(request)
    async with many_uploads(request) as uploads:
        addition = schemas.Addition.of(request, uploads[0])
        pictures = await pictures_of(service, uploads, addition.page)
        if len(pictures) > 1 and (addition.replace or addition.corners):
            raise ArgumentError("replace and corners are for one picture at a time")
        prepare = partial(_prepared, service, addition)
        entries = await entries_of(pictures, "reference", prepare, service.lanes.writing.threads)
    usable = [entry for entry in entries if entry["reference"]]
    replies = await _replies(service, addition, [entry["reference"] for entry in usable])
    for entry, reply in zip(usable, replies, strict=True):
        entry["reference"] = reply
    return JSONResponse({"pictures": entries})


async def _prepared(service: Service, addition: schemas.Addition, upload: Upload) -> Ready:
    return await service.read_for_change(_prepare, upload, addition)


async def _replies(service: Service, addition: schemas.Addition, prepared: list[Ready]) -> list[dict[str, Any]]:
    """Store the pictures. Twins are looked for once all are in, so that those within a batch name each other."""

    async def reply(stored: Stored) -> dict[str, Any]:
        reference = await service.read_for_change(_checked, stored.reference) if addition.twins else stored.reference
        return {**reference.to_dict(), "added": stored.added}

    stored = await service.change(lambda: service.gallery.store(prepared, addition.replace))
    return await outcomes_of(stored, reply, service.lanes.writing.threads)


def _prepare(gallery: Served, upload: Upload, addition: schemas.Addition) -> Ready:
    if addition.label is None and (addition.replace or addition.corners):
        raise ArgumentError("replace and corners need a label")
    job = with_changes(_job(upload, addition), addition.changes or {})
    return gallery.prepare(with_detail(job, addition.detail))


def _checked(gallery: Served, reference: Reference) -> Reference:
    with suppress(UnknownReferenceError):  # another client has removed it since
        return with_twins(gallery, reference.id)
    return reference


def _job(upload: Upload, addition: schemas.Addition) -> Job:
    source, label = upload.source(), addition.label
    if label is None:
        job = upload_job(source, addition.path or upload.name, addition.metadata)
        folder = (addition.path or "").rpartition("/")[0]
        label = f"{folder}/{job.label}" if folder else job.label
        return replace(job, label=label and (label[: schemas.LONGEST_LABEL] if label.strip() else None))
    if addition.corners:
        return with_changes(view_job(source, label, addition.corners), addition.metadata or {})
    if isinstance(source, Page) and addition.page is None:  # each page of a whole file is a thing of its own
        label = source.label(label)
    return make_job(source, label, addition.metadata)
