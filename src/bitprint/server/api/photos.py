"""Routes that recognise photos. The recognise-only key is enough for them."""

from base64 import b64encode
from dataclasses import replace
from typing import Any, get_args

import numpy as np
from fastapi import Request
from fastapi.responses import JSONResponse, Response
from starlette.exceptions import HTTPException

from bitprint.crops import crop
from bitprint.images import encode_jpeg
from bitprint.reading_order import in_reading_order
from bitprint.recognition.options import ALPHA
from bitprint.results import Status, summarize
from bitprint.server.access import has_full_access
from bitprint.server.api import schemas
from bitprint.server.api.batches import entries_of, pictures_of
from bitprint.server.api.routing import new_router
from bitprint.server.served import Served
from bitprint.server.service import Service
from bitprint.server.uploads import Upload, any_upload, many_uploads

PREVIEW_SIDE, PREVIEW_QUALITY = 1920, 85
MOST_PICTURE_BYTES = 300_000_000  # of the crops and previews in one answer, which is held in memory

router = new_router()


@router.post("/api/recognize", response_model=schemas.Answer, openapi_extra=schemas.Question.openapi())
async def recognize(request: Request) -> Response:
    """Tell which reference is in a photo."""
    async with any_upload(request) as upload:
        question = _question(request, upload)
        return JSONResponse(await _ask(request, replace(upload, page=question.page), question))


@router.post("/api/recognize/batch", response_model=schemas.Answers, openapi_extra=schemas.Question.openapi(many=True))
async def recognize_batch(request: Request) -> Response:
    """Answer each file or page of a form, in order. One that cannot be read has an error, and the rest go on."""
    service, room = Service.of(request), MOST_PICTURE_BYTES

    async def answered(photo: Upload) -> dict[str, Any]:
        nonlocal room
        answer = await _ask(request, photo, question)
        room -= sum(map(len, [*answer.get("crops", []), answer.get("preview", "")]))
        if room < 0:
            raise HTTPException(413, f"the crops and previews are over {MOST_PICTURE_BYTES // 10**6} MB: send fewer")
        return answer

    async with many_uploads(request) as uploads:
        question = _question(request, uploads[0])
        photos = await pictures_of(service, uploads, question.page)
        entries = await entries_of(photos, "answer", answered, service.lanes.recognizing.threads)
    return JSONResponse({"photos": entries})


def _question(request: Request, upload: Upload) -> schemas.Question:
    question = schemas.Question.of(request, upload)
    if question.top and not has_full_access(request.scope):
        raise HTTPException(403, "top needs the full key, since it names references that are not in the photo")
    return question


async def _ask(request: Request, upload: Upload, question: schemas.Question) -> dict[str, Any]:
    service = Service.of(request)
    answer = await service.recognize(_answer, upload, question)
    service.metrics.answers.labels(answer["status"]).inc()
    if not has_full_access(request.scope):
        # A lax alpha makes any reference a match, so it earns no ticket.
        found = [*answer["matches"], *(rival for tie in answer["ambiguous"] for rival in tie)]
        sure = [match["reference_id"] for match in found if match["p_value"] <= ALPHA]
        answer["tickets"] = {str(id): service.access.ticket(id) for id in sure}
    return answer


def _answer(gallery: Served, upload: Upload, question: schemas.Question) -> dict[str, Any]:
    picture, options = upload.picture(), question.model_dump(include={"alpha", "mirror", "labels", "where", "top"})
    if question.all:
        results = gallery.recognize_all(picture, unlisted=question.unlisted, **options)
    else:
        results = [gallery.recognize(picture, **options)]
    numbered = {id(one.result): one for one in in_reading_order(results)}
    placed = [numbered[id(result)] for result in results if id(result) in numbered]
    objects = sorted(placed, key=lambda one: get_args(Status).index(one.result.status))  # as a summary lists them
    answer = {**summarize(results, question.top), "size": picture.size, "numbers": [one.number for one in objects]}
    if question.crops:
        answer["crops"] = [_as_text(encode_jpeg(np.asarray(crop(picture, one.match)))) for one in objects]
    if question.preview:
        answer["preview"] = _as_text(encode_jpeg(picture.rgb(picture.size_within(PREVIEW_SIDE)), PREVIEW_QUALITY))
    return answer


def _as_text(data: bytes) -> str:
    return b64encode(data).decode()
