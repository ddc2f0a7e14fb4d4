"""Why a request is turned down, and how each of the two protocols says so."""

from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import Scope

from bitprint.errors import (
    ArgumentError,
    FeaturelessError,
    OutOfMemoryError,
    PictureError,
    PictureTooLargeError,
    TableError,
    UnknownReferenceError,
)

RETRY = {"Retry-After": "1"}  # seconds: a full queue of ordinary photos takes less
STATUSES = (
    (OutOfMemoryError, 503),
    (PictureTooLargeError, 413),
    (UnknownReferenceError, 404),
    ((PictureError, FeaturelessError, ArgumentError, TableError), 422),
)
PASTEC_TYPES = {
    401: "AUTHENTIFICATION_ERROR",  # so spelt in Pastec
    403: "AUTHENTIFICATION_ERROR",
    413: "IMAGE_DATA_TOO_BIG",
    503: "TOO_MANY_CLIENTS",
}
MOST_PROBLEMS = 5  # of one request that are named


def overloaded() -> HTTPException:
    """The refusal for work that would wait too long."""
    return HTTPException(503, "the server is overloaded: try again in a moment", RETRY)


def is_pastec(scope: Scope) -> bool:
    """Whether a request is in Pastec's protocol."""
    path = route_of(scope)
    if not scope["app"].state.pastec:
        return False
    return path == "/index" or path.startswith("/index/") or (path == "/" and scope["method"] == "POST")


def route_of(scope: Scope) -> str:
    """A request's path within this app, which may be mounted in another."""
    return scope["path"].removeprefix(scope.get("root_path", "")) or "/"


def response_for(scope: Scope, error: Exception) -> JSONResponse:
    """The answer to a request that failed. What is not the client's fault is the storage's: a full disk, say."""
    if isinstance(error, HTTPException):
        status, message, headers = error.status_code, error.detail, error.headers
    elif hasattr(error, "errors"):
        status, message, headers = 422, problems_of(error), None  # type: ignore[arg-type]
    else:
        status, message = next((code for kind, code in STATUSES if isinstance(error, kind)), 503), str(error)
        message = message or "the server is out of memory"  # the one error that has no words
        headers = RETRY if status == 503 else None
    message = message.encode(errors="replace").decode()
    if is_pastec(scope):
        reply = {"type": PASTEC_TYPES.get(status, "MISFORMATTED_REQUEST"), "message": message}
        return JSONResponse(reply, {401: 403, 404: 500, 405: 500}.get(status, status), headers)
    return JSONResponse({"error": message}, status, headers)


def problems_of(error: ValidationError) -> str:
    """One line that names the fields at fault."""
    problems = error.errors()[:MOST_PROBLEMS]
    return "; ".join(f"{'.'.join(map(str, problem['loc'])) or error.title}: {problem['msg']}" for problem in problems)
