"""What every request passes through: the access rules, the limits on bodies, protective headers and the metrics."""

import asyncio
import time
from contextlib import suppress

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bitprint.server.access import Access
from bitprint.server.metrics import Metrics
from bitprint.server.refusals import overloaded, response_for, route_of

MOST_BODY = 100_000_000  # bytes of one request: room for a 100-megapixel JPEG
MOST_HELD = 20 * MOST_BODY  # bytes of all unanswered requests together; the large ones wait in temporary files
STALL = 30  # seconds of silence after which an upload is given up
LINGER = 5  # seconds for which a refused body is read and dropped: closing on it would lose the client the answer
POLICY = "default-src 'self'; img-src 'self' blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
PROTECTION = [
    (b"content-security-policy", POLICY.encode()),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]


class Gate:
    """ASGI middleware. It refuses a request before reading any of its body, where it can."""

    def __init__(self, app: ASGIApp, access: Access, metrics: Metrics) -> None:
        self.app, self.access, self.metrics = app, access, metrics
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
            self.metrics.note_request(scope, exchange.status, time.perf_counter() - started)
        return None

    async def _with_key(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        try:
            self.access.check_key(f"{scope['method']} {route_of(scope)}", headers)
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
        self.received, self.status = 0, 500

    async def receive(self) -> Message:
        try:
            async with asyncio.timeout(STALL if self._unread else None):
                message = await self._receive()
        except TimeoutError:
            self._unread = False
            raise HTTPException(408, f"the upload stalled for {STALL} seconds", {"Connection": "close"}) from None
        size, self._unread = len(message.get("body", b"")), message.get("more_body", False)
        self.received += size
        self._gate.held += size
        _check_size(self.received)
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
