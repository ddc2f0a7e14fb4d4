"""Routes for those who run the server: its state, its metrics and backups."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, Any
from zipfile import ZipFile, ZipInfo

from fastapi import Request
from fastapi.responses import JSONResponse, Response, StreamingResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from bitprint.images.formats import SUFFIXES, UNREAD_SUFFIXES
from bitprint.server.access import has_full_access
from bitprint.server.api import schemas
from bitprint.server.api.routing import gives_file, new_router
from bitprint.server.served import Served
from bitprint.server.service import Service

BACKUP_FOLDER = "backup.bitprint"  # what the archive unpacks to
CHUNK = 1 << 20  # bytes of a download

router = new_router()


@router.get("/api/gallery", response_model=schemas.Info)
async def get_info(request: Request) -> Response:
    """Counts, versions and the size on disk."""
    service = Service.of(request)
    return JSONResponse(await service.lanes.reading.run(service.gallery.info))


@router.get("/api/access", response_model=schemas.Rights)
async def get_access(request: Request) -> Response:
    """What the key may do, and whether the gallery has changed. The recognise-only key is enough."""
    service, full = Service.of(request), has_full_access(request.scope)
    rights: dict[str, Any] = {"full": full, "writable": False, "references": None, "revision": None}
    if full:
        count, revision = await service.lanes.reading.run(lambda: (len(service.gallery), service.gallery.revision()))
        rights |= {"writable": not service.read_only, "references": count, "revision": revision}
    return JSONResponse({**rights, "suffixes": sorted(SUFFIXES | UNREAD_SUFFIXES.keys())})


@router.get("/api/backup", **gives_file("application/zip"))
async def get_backup(request: Request) -> Response:
    """An exact copy of the gallery as it is now, in a ZIP file that unpacks to a gallery's folder."""
    service = Service.of(request)
    archive = await service.lanes.archiving.run(lambda: _archive(service.gallery))
    headers = {"Content-Length": str(archive.tell()), "Content-Disposition": 'attachment; filename="backup.zip"'}
    return StreamingResponse(_chunks(archive), headers=headers, media_type="application/zip")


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


def _archive(gallery: Served) -> IO[bytes]:
    """A temporary file with no name, so that nothing is left of it however the download ends."""
    with TemporaryDirectory(prefix="bitprint-") as scratch, ExitStack() as on_failure:
        gallery.backup(Path(scratch, BACKUP_FOLDER))
        archive = on_failure.enter_context(TemporaryFile())
        with ZipFile(archive, "w") as packer:  # pictures and bits would not compress
            for path in sorted(filter(Path.is_file, Path(scratch).rglob("*"))):
                member = ZipInfo.from_file(path, path.relative_to(scratch), strict_timestamps=False)
                with path.open("rb") as source, packer.open(member, "w") as target:
                    copyfileobj(source, target, CHUNK)  # `ZipFile.write` copies 8 kB at a time
        on_failure.pop_all()
    return archive


def _chunks(archive: IO[bytes]) -> Iterator[bytes]:
    with archive:
        archive.seek(0)
        yield from iter(lambda: archive.read(CHUNK), b"")
