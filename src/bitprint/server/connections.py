"""HTTP/1.1 connections that a silent or slow client cannot hold for ever."""

import asyncio
import sys
from contextlib import suppress
from typing import Any

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

HEAD_SECONDS = 15  # for a request's line and headers to arrive
MOST_CONNECTIONS = 4000
SPARE_FILES = 128  # descriptors kept for the gallery, the workers and Python itself
FILES_EACH = 2  # a connection's socket, and a temporary file for its body


def connection_limit() -> int:
    """How many connections this process has descriptors for, after it has asked for all that it may."""
    if sys.platform == "win32":
        return MOST_CONNECTIONS
    import resource

    wanted = SPARE_FILES + FILES_EACH * MOST_CONNECTIONS
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        with suppress(ValueError, OSError):
            soft = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
    files = min(wanted, resource.getrlimit(resource.RLIMIT_NOFILE)[0] % 2**63)  # "no limit" may be given as -1
    return max(1, (files - SPARE_FILES) // FILES_EACH)


def protocol_for(limit: int) -> type[asyncio.Protocol]:
    """The protocol class of one server, which keeps at most `limit` connections open."""
    return type("Connection", (_Connection,), {"limit": limit, "open_ones": {}})


class _Connection(H11Protocol):
    """It is built on h11 because httptools drops the body of a request that offers an upgrade, as Java's client does.

    Uvicorn closes a connection only if it is silent after an answer. This also closes one that never finishes a
    request's headers and, when there are too many, the one whose client has been silent longest.
    """

    limit: int
    open_ones: dict["_Connection", None]  # in the order in which they were last heard from
    _deadline: asyncio.TimerHandle | None = None

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self.open_ones[self] = None
        self._set_deadline()
        if len(self.open_ones) > self.limit:
            next(other for other in self.open_ones if other._waits_for_client())._drop()

    def data_received(self, data: bytes) -> None:
        self.open_ones.pop(self, None)
        self.open_ones[self] = None
        super().data_received(data)
        if self.cycle and not self.cycle.response_complete:  # the gate times a body
            self._clear_deadline()
        else:
            self._set_deadline()

    def connection_lost(self, exc: Exception | None) -> None:
        self.open_ones.pop(self, None)
        self._clear_deadline()
        super().connection_lost(exc)

    def _unsupported_upgrade_warning(self) -> None:
        """An offer to upgrade may be ignored (RFC 9110, section 7.8), so it is nothing to warn of."""

    def _waits_for_client(self) -> bool:
        return not self.cycle or self.cycle.response_complete or self.conn.their_state is h11.SEND_BODY

    def _set_deadline(self) -> None:
        self._deadline = self._deadline or self.loop.call_later(HEAD_SECONDS, self._drop)

    def _clear_deadline(self) -> None:
        if self._deadline:
            self._deadline.cancel()
            self._deadline = None

    def _drop(self) -> None:
        self.open_ones.pop(self, None)
        self.transport.abort()
