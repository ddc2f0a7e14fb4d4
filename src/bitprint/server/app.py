"""The ASGI application."""

from importlib.metadata import version
from importlib.resources import files
from pathlib import PurePath

from fastapi import APIRouter, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from pydantic import TypeAdapter, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import Route

from bitprint.errors import BitprintError
from bitprint.server.access import Access
from bitprint.server.api import ROUTERS, schemas
from bitprint.server.gate import Gate
from bitprint.server.pastec import routes as pastec_routes
from bitprint.server.refusals import response_for
from bitprint.server.served import Served
from bitprint.server.service import Service
from bitprint.server.workers import Workers

# Named here because Windows takes them from its registry, where scripts are often plain text.
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def create_app(
    gallery: Served, access: Access | None = None, *, pastec: bool = True, workers: Workers | int | None = None
) -> FastAPI:
    """The API, the web page and Pastec's protocol for a gallery, which stays the caller's to close.

    Args:
        pastec: whether to answer Pastec's routes.
        workers: the processes that recognise, or a number of threads; by default a thread for each core.
    """
    access = access or Access()
    app = FastAPI(
        title="bitprint",
        summary="Which of your reference pictures is in a photo, where, and how surely.",
        version=version("bitprint"),
        docs_url=None,  # both of FastAPI's viewers load scripts from other sites
        redoc_url=None,
        redirect_slashes=False,
    )
    service = app.state.service = Service(gallery, access, workers)
    app.state.pastec = pastec
    routers = [*ROUTERS, _page(), *([pastec_routes.router] if pastec else [])]
    for router in routers:
        app.include_router(router)
    for kind in (BitprintError, OSError, MemoryError, HTTPException, RequestValidationError, ValidationError):
        app.add_exception_handler(kind, _refuse)
    app.add_exception_handler(ClientDisconnect, _hang_up)
    routes = [route for router in [*routers, app.router] for route in router.routes if isinstance(route, Route)]
    app.add_middleware(Gate, access, service.metrics, routes)
    spec = app.openapi()
    bodies = TypeAdapter(schemas.Bodies).json_schema(ref_template="#/components/schemas/{model}")
    spec["components"]["schemas"] |= bodies["$defs"]
    spec["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    spec["security"] = [{"key": []}] if access.key else [{}]
    return app


def _page() -> APIRouter:
    router = APIRouter(include_in_schema=False)
    page = {file.name: file for file in files(__package__).joinpath("page").iterdir()}

    def file_named(name: str) -> Response:
        if name not in page:
            raise HTTPException(404)
        return Response(page[name].read_bytes(), media_type=MEDIA_TYPES.get(PurePath(name).suffix))

    router.add_api_route("/", lambda: file_named("index.html"), methods=["GET", "HEAD"])
    router.add_api_route("/page/{name}", file_named)
    return router


async def _refuse(request: Request, error: Exception) -> Response:
    return response_for(request.scope, error)


async def _hang_up(request: Request, error: Exception) -> Response:
    return response_for(request.scope, HTTPException(400, "the upload was cut short"))
