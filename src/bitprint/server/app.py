"""The ASGI application."""

from importlib.metadata import version
from importlib.resources import files
from pathlib import PurePath

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from bitprint.errors import BitprintError
from bitprint.gallery import Gallery
from bitprint.server import api, pastec
from bitprint.server.access import Access
from bitprint.server.gate import Gate
from bitprint.server.refusals import response_for
from bitprint.server.service import Service

# Named here because Windows takes them from its registry, where scripts are often plain text.
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def create_app(gallery: Gallery, access: Access | None = None) -> FastAPI:
    """The API, Pastec's protocol and the web page for a gallery, which stays the caller's to close."""
    app = FastAPI(
        title="bitprint",
        summary="Which of your reference pictures is in a photo, where, and how surely.",
        version=version("bitprint"),
        docs_url=None,  # both of FastAPI's viewers load scripts from other sites
        redoc_url=None,
        redirect_slashes=False,
    )
    service = app.state.service = Service(gallery)
    app.include_router(api.router)
    app.include_router(pastec.router)
    _add_page(app)
    for kind in (BitprintError, OSError, HTTPException, RequestValidationError, ValidationError):
        app.add_exception_handler(kind, _refuse)
    app.add_exception_handler(ClientDisconnect, _hang_up)
    app.add_middleware(Gate, access or Access(), service.metrics)
    spec = app.openapi()
    spec["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    spec["security"] = [{"key": []}] if access and access.key else [{}]
    return app


def _add_page(app: FastAPI) -> None:
    page = {file.name: file for file in files(__package__).joinpath("page").iterdir()}

    def file_named(name: str) -> Response:
        if name not in page:
            raise HTTPException(404)
        return Response(page[name].read_bytes(), media_type=MEDIA_TYPES.get(PurePath(name).suffix))

    app.add_api_route("/", lambda: file_named("index.html"), methods=["GET", "HEAD"], include_in_schema=False)
    app.add_api_route("/page/{name}", file_named, include_in_schema=False)


async def _refuse(request: Request, error: Exception) -> Response:
    return response_for(request.scope, error)


async def _hang_up(request: Request, error: Exception) -> Response:
    return response_for(request.scope, HTTPException(400, "the upload was cut short"))
