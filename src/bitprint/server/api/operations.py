"""Routes for those who run the server: its state, its metrics and backups."""

from fastapi import Request
from fastapi.responses import JSONResponse, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from bitprint.server.api import schemas
from bitprint.server.api.routing import new_router
from bitprint.server.service import Service

BACKUP_FOLDER = "backup.bitprint"  # what the archive unpacks to
CHUNK = 1 << 20  # bytes of a download

router = new_router()


@router.get("/api/gallery", response_model=schemas.Info)
async def get_info(request: Request) -> Response:
    """Counts, versions and the size on disk."""
    service = Service.of(request)
    return JSONResponse(await service.lanes.reading.run(service.gallery.info))


@router.get("/health", response_model=schemas.Health, openapi_extra={"security": []})
async def get_health(request: Request) -> Response:
    """Whether the server is up. It needs no key, and is answered however busy the server is."""
    return JSONResponse({"status": "ok"})


@router.get(
    "/metrics", response_class=Response, responses={200: {"content": {"text/plain": {"schema": {"type": "string"}}}}}
)
async def get_metrics(request: Request) -> Response:
    """Metrics for Prometheus."""
    service = Service.of(request)
    text = await service.lanes.reading.run(lambda: generate_latest(service.metrics.registry))
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
