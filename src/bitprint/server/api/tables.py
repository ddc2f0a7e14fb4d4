"""Routes that read and write tables, so that the page needs no CSV code of its own. They do not touch the gallery."""

from dataclasses import replace

from fastapi import Request
from fastapi.responses import JSONResponse, Response

from bitprint.counting import Count, tally
from bitprint.server.api import schemas
from bitprint.server.api.routing import new_router
from bitprint.server.service import Service
from bitprint.server.uploads import small_body
from bitprint.tables import json_safe, table_bytes

MOST_TABLE = 20_000_000  # bytes

router = new_router()


@router.post("/api/count", response_model=schemas.Table, openapi_extra=schemas.Sightings.as_body())
async def count_objects(request: Request) -> Response:
    """Add up objects into the table that `bitprint count` writes. The recognise-only key is enough."""
    body = await small_body(request, MOST_TABLE)
    return await Service.of(request).lanes.reading.run(lambda: _counted(body))


def _counted(body: bytes) -> Response:
    objects = schemas.Sightings.model_validate_json(body).objects
    counts = (replace(Count.of(one.status, one.labels, json_safe(one.metadata)), count=one.count) for one in objects)
    columns, rows = tally(counts).table()
    return JSONResponse({"columns": columns, "rows": rows, "csv": table_bytes(columns, rows).decode()})
