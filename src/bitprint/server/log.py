"""The log of requests: one line each, on the logger "bitprint.server" at level INFO."""

import logging
import os
import queue
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

LOGGER = logging.getLogger("bitprint.server")
MOST_WAITING = 10_000  # lines; any more are dropped
FLUSH_SECONDS = 2


def note_request(client: str, method: str, route: str, status: int, seconds: float) -> None:
    """Nothing that a client wrote is passed in, so a line cannot hold a key, a label or a picture."""
    LOGGER.info("%s %s %s %d %.1f ms", client, method, route, status, 1000 * seconds)


@contextmanager
def logging_to_stderr() -> Iterator["_Unblocking"]:
    """Print the log, with the time of each line."""
    handler = _Unblocking(sys.stderr.fileno())
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%dT%H:%M:%S%z"))
    LOGGER.addHandler(handler)
    LOGGER.setLevel(logging.INFO)
    try:
        yield handler
    finally:
        LOGGER.removeHandler(handler)
        handler.finish(FLUSH_SECONDS)


class _Unblocking(logging.Handler):
    """Writes on a thread of its own, so that a pipe that nobody reads cannot stop the server."""

    def __init__(self, descriptor: int) -> None:
        super().__init__()
        self._lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._writer = threading.Thread(target=self._write, args=[descriptor], daemon=True)
        self._writer.start()

    def emit(self, record: logging.LogRecord) -> None:
        if self._lines.qsize() < MOST_WAITING:
            self._lines.put(self.format(record))

    def finish(self, seconds: float) -> None:
        self._lines.put(None)
        self._writer.join(seconds)

    def _write(self, descriptor: int) -> None:
        for line in iter(self._lines.get, None):
            with suppress(OSError):  # a closed pipe or a full disk
                os.write(descriptor, f"{line}\n".encode())
