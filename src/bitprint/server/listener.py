"""The socket, TLS and signals of a running server."""

import ctypes
import ipaddress
import platform
import signal
import socket
import ssl
from collections.abc import Callable
from pathlib import Path
from typing import Self

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from bitprint import synthetic
from bitprint.errors import ArgumentError, BitprintError
from bitprint.gallery import Gallery
from bitprint.images import encode_jpeg
from bitprint.server.access import Access
from bitprint.server.app import create_app

GRACE = 60  # seconds that requests in flight get after SIGTERM; only a client that drips its upload needs more
KEEP_ALIVE = 75  # seconds: longer than the usual proxies keep an idle connection, so that they are the ones to close it
M_ARENA_MAX = -8  # from glibc's malloc.h
MOST_HEADER = 1_000_000  # bytes of a request's line and headers


class _BoundedHeaders(HttpToolsProtocol):
    """The quick parser would gather headers, or a chunked body's trailers, without end."""

    _gathered = 0

    def data_received(self, data: bytes) -> None:
        self._gathered += len(data)
        super().data_received(data)
        if self._gathered > MOST_HEADER and not self.transport.is_closing():
            self.send_400_response(f"the headers are over the limit of {MOST_HEADER // 10**6} MB")

    def on_body(self, body: bytes) -> None:
        self._gathered = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._gathered = 0
        super().on_message_complete()


class Listener:
    """An address that has been checked and bound, so that a wrong call fails before any gallery is opened or made."""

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
        name = f"[{ip}]" if ip.version == 6 else ip
        self.url = f"{'https' if certificate else 'http'}://{name}:{self._socket.getsockname()[1]}"

    def serve(self, gallery: Gallery, ready: Callable[[], None]) -> None:
        """Answer requests until SIGINT or SIGTERM, finish those in flight, and return. Call it on the main thread."""
        _share_one_heap()
        _warm_up(gallery)
        config = uvicorn.Config(
            create_app(gallery, self._access),
            http=_BoundedHeaders,
            ws="none",
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=KEEP_ALIVE,
            timeout_graceful_shutdown=GRACE,
            ssl_certfile=self._certificate,
            ssl_keyfile=self._private_key,
        )
        server = uvicorn.Server(config)
        # Once it has stopped, uvicorn raises the signal again for the handler that it found, which must not kill.
        before = {number: signal.signal(number, server.handle_exit) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            ready()
            server.run([self._socket])
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()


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


def _warm_up(gallery: Gallery) -> None:
    """Load the kernels and the index now, so that the first client does not wait for them."""
    picture = encode_jpeg(synthetic.artwork(0))
    with Gallery() as trial:
        trial.add_many([picture, picture], ["one", "its twin"])
        trial.recognize_all(picture)
    gallery.recognize(picture)
