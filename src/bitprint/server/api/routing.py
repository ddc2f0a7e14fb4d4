"""What every route of the JSON API has in common."""

from collections import Counter
from collections.abc import Callable, Coroutine
from inspect import signature
from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import Response
from fastapi.routing import APIRoute

from bitprint.errors import ArgumentError
from bitprint.server.api import schemas

REFUSALS: dict[int | str, dict[str, Any]] = {
    status: {"model": schemas.Error, "description": meaning}
    for status, meaning in {
        400: "The request is malformed.",
        401: "The key is missing or wrong.",
        403: "The key, host or origin may not do this, or the gallery is read-only.",
        404: "There is no such reference.",
        408: "The upload stalled.",
        413: "The body or the picture is too large.",
        422: "A picture or an option cannot be used.",
        503: "Overloaded, or the storage failed: try again after Retry-After seconds.",
    }.items()
}
FILE = {"schema": {"type": "string", "format": "binary"}}


def new_router() -> APIRouter:
    """A router whose routes refuse options that they do not know."""
    return APIRouter(responses=REFUSALS, route_class=_Route, generate_unique_id_function=lambda route: route.name)


def gives_file(media_type: str) -> dict[str, Any]:
    """The arguments of a route whose answer is not JSON."""
    content = {media_type: FILE, "application/octet-stream": FILE}  # some generators know only the second
    return {"response_class": Response, "responses": {200: {"content": content}}}


class _Route(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        # Calling an endpoint that takes only the request directly saves FastAPI's work on parameters.
        direct = list(signature(self.endpoint).parameters) == ["request"]
        handler = self.endpoint if direct else super().get_route_handler()
        declared = (self.openapi_extra or {}).get("parameters", [])
        known = [option.alias for option in self.dependant.query_params] + [option["name"] for option in declared]

        async def checked(request: Request) -> Response:
            for name, uses in Counter(name for name, _ in request.query_params.multi_items()).items():
                if name not in known:
                    raise ArgumentError(f"{name!r} is not an option here; there are {', '.join(known) or 'none'}")
                if uses > 1 and name not in schemas.REPEATABLE:
                    raise ArgumentError(f"{name} is given more than once")
            return await handler(request)

        return checked
