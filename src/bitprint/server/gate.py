"""What every request passes through: the access rules, the limits on bodies, protective headers, metrics and log."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bitprint.server import log
from bitprint.server.access import FULL_ACCESS, Access
from bitprint.server.metrics import Metrics
from bitprint.server.refusals import overloaded, response_for, route_of

MOST_BODY = 100_000_000  # bytes of one request: room for a 100-megapixel JPEG
MOST_HELD = 20 * MOST_BODY  # bytes of all unanswered requests together; the large ones wait in temporary files
STALL = 30  # seconds of silence after which an upload is given up
SLOWEST = 1000  # bytes a second that an upload must average, once it has had those seconds
LINGER = 5  # seconds for which a refused body is read and dropped: closing on it would lose the client the answer
METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
POLICY = "default-src 'self'; img-src 'self' blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
PROTECTION = [
    (b"content-security-policy", POLICY.encode()),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]


class Gate:
    """ASGI middleware. It refuses a request before reading any of its body, where it can."""

    def __init__(self, app: ASGIApp, access: Access, metrics: Metrics, routes: Sequence[Route]) -> None:
        self.app, self.access, self.metrics, self.routes = app, access, metrics, routes
        self.held = 0
        self._admit: ASGIApp = self._with_key
        if access.origins:  # a preflight request carries no key, and a page must be able to read a refusal
            self._admit = CORSMiddleware(self._with_key, access.origins, ["*"], ["*"], expose_headers=["Retry-After"])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        headers, started = Headers(scope=scope), time.perf_counter()
        exchange = _Exchange(self, headers, receive, send)
        try:
            self.access.check_site(f"{scope['method']} {route_of(scope)}", headers)
            await self._admit(scope, exchange.receive, exchange.send)
        except HTTPException as refusal:
            await response_for(scope, refusal)(scope, exchange.receive, exchange.send)
        finally:
            self.held -= exchange.received
            self._note(scope, exchange.status, time.perf_counter() - started)
        return None

    def _note(self, scope: Scope, status: int, seconds: float) -> None:
        """A request is known by its route's pattern, never by what the client wrote."""
        method, path = scope["method"] if scope["method"] in METHODS else "other", route_of(scope)
        route = next((route.path for route in self.routes if route.path_regex.match(path)), "other")
        self.metrics.note_request(method, route, status, seconds)
        log.note_request((scope.get("client") or "-")[0], method, route, status, seconds)

    async def _with_key(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        try:
            scope[FULL_ACCESS] = self.access.check_key(f"{scope['method']} {route_of(scope)}", headers)
            _check_size(int(headers.get("content-length", 0)))
        except HTTPException as refusal:
            await response_for(scope, refusal)(scope, receive, send)
        else:
            await self.app(scope, receive, send)


class _Exchange:
    """One request's two channels."""

    def __init__(self, gate: Gate, headers: Headers, receive: Receive, send: Send) -> None:
        self._gate, self._receive, self._send = gate, receive, send
        self._unread = headers.get("content-length", "0") != "0" or "transfer-encoding" in headers
        self._at_risk, self._started = self._unread and "upgrade" in headers, time.monotonic()
        self.received, self.status = 0, 500

    async def receive(self) -> Message:
        behind = max(0, time.monotonic() - self._started - self.received / SLOWEST)
        try:
            async with asyncio.timeout(STALL - behind if self._unread else None):
                message = await self._receive()
        except TimeoutError:
            self._unread = False
            raise HTTPException(408, "the upload stalled, or is too slow", {"Connection": "close"}) from None
        size, self._unread = len(message.get("body", b"")), message.get("more_body", False)
        self.received += size
        self._gate.held += size
        _check_size(self.received)
        if self._at_risk and not (self._unread or self.received):  # under an ASGI server other than our own
            raise HTTPException(400, "the body was lost: send no Upgrade header, or run uvicorn with --http h11")
        if size and self._gate.held > MOST_HELD:
            raise overloaded()
        return message

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.status = message["status"]
            message = {**message, "headers": [*message["headers"], *PROTECTION]}
        elif self._unread and not message.get("more_body"):
            await self._send({**message, "more_body": True})
            with suppress(TimeoutError):
                async with asyncio.timeout(LINGER):
                    while (await self._receive()).get("more_body"):
                        pass
            message = {"type": "http.response.body"}
        await self._send(message)


def _check_size(size: int) -> None:
    if size > MOST_BODY:
        raise HTTPException(413, f"the body is over the limit of {MOST_BODY // 10**6} MB")
