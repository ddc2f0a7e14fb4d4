"""Routes that read and write tables, so that the page needs no CSV code of its own."""

from fastapi import Request
from fastapi.responses import JSONResponse, Response

from bitprint.counting import Count, shared_metadata, tally
from bitprint.server.api import schemas
from bitprint.server.api.listings import rows_of
from bitprint.server.api.routing import new_router
from bitprint.server.service import Service
from bitprint.server.uploads import any_upload, small_body
from bitprint.tables import json_safe, table_bytes

MOST_TABLE = 20_000_000  # bytes

router = new_router()


@router.post("/api/count", response_model=schemas.Table, openapi_extra=schemas.Sightings.as_body())
async def count_objects(request: Request) -> Response:
    """Add up objects into the table that `bitprint count` writes. The recognise-only key is enough."""
    body = await small_body(request, MOST_TABLE)
    return await Service.of(request).lanes.reading.run(lambda: _counted(body))


@router.post("/api/tables/labels", response_model=schemas.ListedRows, openapi_extra=schemas.TableOptions.openapi())
async def read_labels(request: Request) -> Response:
    """Read a CSV table of labels and metadata, and tell which picture or label each row is for. It changes nothing."""
    service = Service.of(request)
    async with any_upload(request) as table:
        pictures = schemas.TableOptions.of(request, table).pictures
        rows = await service.lanes.reading.run(lambda: rows_of(table, pictures, service.gallery))
    return JSONResponse(schemas.ListedRows(rows=rows).model_dump())


def _counted(body: bytes) -> Response:
    objects = schemas.Sightings.model_validate_json(body).objects
    columns, rows = tally(map(_count_of, objects)).table()
    return JSONResponse({"columns": columns, "rows": rows, "csv": table_bytes(columns, rows).decode()})


def _count_of(one: schemas.Sighting) -> Count:
    metadata = {} if one.status == "unlisted" else shared_metadata(one.references)  # type: ignore[arg-type]
    return Count.of(one.status, [reference.label for reference in one.references], json_safe(metadata))
