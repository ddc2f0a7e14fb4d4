"""Short calls straight to a worker, over Dask's own connections and with its security settings.

A task goes through the scheduler, and waits for a free thread. A direct call does neither, so it takes a small part of
the time. But nothing runs it again if the worker dies: the caller must fall back on a task.
"""

import asyncio
import pickle
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, NamedTuple

HANDLER = "bitprint_call"


class LostCallError(Exception):
    """A direct call got no answer."""


class Reply(NamedTuple):
    """What a function returned, or else what it raised."""

    value: Any
    error: Exception | None = None

    @classmethod
    def of(cls, function: Callable[[], Any]) -> "Reply":
        """Call it."""
        try:
            return cls(function())
        except Exception as error:
            return cls(None, error)

    def result(self) -> Any:
        """Return the value, or raise the error."""
        if self.error:
            raise self.error
        return self.value


def accept_calls(worker: Any) -> None:
    """Make a Dask worker answer direct calls from now on."""
    worker.handlers[HANDLER] = _handle


def start(node: Any, address: str, function: Callable[[], Any]) -> Future[bytes]:
    """Start a call from a Dask client or worker. The function must pickle by name."""
    payload = pickle.dumps(function, pickle.HIGHEST_PROTOCOL)

    async def send() -> bytes:
        return await getattr(node.rpc(address), HANDLER)(payload=payload)

    return asyncio.run_coroutine_threadsafe(send(), node.loop.asyncio_loop)


def finish(call: Future[bytes]) -> Any:
    """The result of a call, or the error that its function raised. One that has not ended is given up."""
    try:
        reply = pickle.loads(call.result(0))
    except Exception as fault:  # a broken connection raises many types
        call.cancel()
        raise LostCallError from fault
    return reply.result()


async def _handle(payload: bytes) -> bytes:
    return await asyncio.to_thread(_run, payload)  # a slow call must not stop the worker's heartbeat


def _run(payload: bytes) -> bytes:
    return pickle.dumps(Reply.of(lambda: pickle.loads(payload)()), pickle.HIGHEST_PROTOCOL)
