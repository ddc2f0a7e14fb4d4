"""The socket, TLS and signals of a running server."""

import ctypes
import ipaddress
import platform
import signal
import socket
import ssl
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import uvicorn
from starlette.types import ASGIApp

from bitprint.errors import ArgumentError, BitprintError
from bitprint.server.access import Access
from bitprint.server.app import create_app
from bitprint.server.connections import connection_limit, protocol_for
from bitprint.server.log import logging_to_stderr
from bitprint.server.served import Served
from bitprint.server.workers import Workers, default_count, warm_up

GRACE = 60  # seconds that requests in flight get after SIGTERM; only a client that drips its upload needs more
KEEP_ALIVE = 75  # seconds: longer than the usual proxies keep an idle connection, so that they are the ones to close it
UNREAD_SECONDS = 60  # for which a client may leave an answer unread, where the system can time that
M_ARENA_MAX = -8  # from glibc's malloc.h
MOST_HEADER = 1_000_000  # bytes of a request's line and headers


class Listener:
    """A checked and bound address. It is made first, so that a wrong call opens or creates no gallery."""

    def __init__(
        self, host: str, port: int, access: Access, certificate: Path | None = None, private_key: Path | None = None
    ) -> None:
        self._access, self._certificate, self._private_key = access, certificate, private_key
        _check_tls(certificate, private_key)
        try:
            family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))  # IPv4 before IPv6
        except (OSError, UnicodeError):
            raise ArgumentError(f"{host!r} is not an address or a known host name") from None
        ip = ipaddress.ip_address(address[0])
        if not (ip.is_loopback or access.key):
            raise ArgumentError(
                f"other machines can reach {host}, so it needs an API key: --api-key or BITPRINT_API_KEY"
            )
        try:
            self._socket = socket.create_server(address, family=family)
        except OSError as error:
            cause = str(error.strerror).partition(" (")[0]
            raise BitprintError(f"cannot listen on {host} port {port}: {cause}") from None
        # Connections inherit this. Without it, each answer's body waits 40 ms for its headers to be acknowledged.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if hasattr(socket, "TCP_USER_TIMEOUT"):
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 1000 * UNREAD_SECONDS)
        name = f"[{ip}]" if ip.version == 6 else ip
        self.url = f"{'https' if certificate else 'http'}://{name}:{self._socket.getsockname()[1]}"

    def serve(
        self,
        gallery: Served,
        ready: Callable[[], None],
        *,
        workers: int | None = None,
        pastec: bool = True,
        quiet: bool = False,
    ) -> None:
        """Answer requests until SIGINT or SIGTERM, finish those in flight, and return. Call it on the main thread.

        `workers` photos are recognised at a time; by default one for each core. One worker is a thread of this
        process, and so are those of a gallery in memory. Otherwise each is a process.
        """
        _share_one_heap()
        warm_up(gallery)  # before the workers start, so that kernels are compiled only once
        count = workers or default_count()
        with ExitStack() as stack:
            processes = stack.enter_context(Workers(gallery, count)) if count > 1 and gallery.path else None
            if not quiet:
                stack.enter_context(logging_to_stderr())
            app = create_app(gallery, self._access, pastec=pastec, workers=processes or count)
            server = server_for(app, self._certificate, self._private_key)
            # After stopping, uvicorn sends the signal on to the previous handler. The default one would kill us.
            for number in (signal.SIGINT, signal.SIGTERM):
                stack.callback(signal.signal, number, signal.signal(number, server.handle_exit))
            ready()
            server.run([self._socket])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()


def server_for(app: ASGIApp, certificate: Path | None = None, private_key: Path | None = None) -> uvicorn.Server:
    """Uvicorn, with this server's limits on connections."""
    config = uvicorn.Config(
        app,
        http=protocol_for(connection_limit()),
        h11_max_incomplete_event_size=MOST_HEADER,
        ws="none",
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE,
        timeout_graceful_shutdown=GRACE,
        ssl_certfile=certificate,
        ssl_keyfile=private_key,
    )
    return uvicorn.Server(config)


def _check_tls(certificate: Path | None, private_key: Path | None) -> None:
    if private_key and not certificate:
        raise ArgumentError("a TLS key needs its certificate: --tls-cert")
    if certificate:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, private_key, password="")
        except OSError as error:
            raise ArgumentError(f"TLS needs a PEM certificate and its unencrypted key: {error.strerror}") from None


def _share_one_heap() -> None:
    """glibc gives each thread a heap that keeps the size of its largest job, so memory would rise in steps."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)
