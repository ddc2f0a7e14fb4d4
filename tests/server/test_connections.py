import asyncio
import http.client
import socket
import time
from contextlib import ExitStack

import httpx
import pytest

from bitprint.server import connections, create_app, gate, listener

# What Java's HttpClient and `curl --http2` add to a request.
H2C = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": "AAMAAABkAAQCAAAAAAIAAAAA"}
HALF_SENT = [b"", b"GET /hea", b"POST /api/recognize HTTP/1.1\r\nHost: localhost\r\n"]
UPLOAD = b"POST /api/recognize HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100000\r\n\r\n"


@pytest.fixture
def connect():
    """connect(client, first_bytes): a socket to the client's server."""
    with ExitStack() as stack:

        def opened(client, first_bytes):
            made = stack.enter_context(socket.create_connection(("127.0.0.1", client.base_url.port), 20))
            made.sendall(first_bytes)
            return made

        yield opened


def is_closed(connection):
    try:
        return connection.recv(1) == b""
    except ConnectionResetError:
        return True


def test_an_offer_to_upgrade_is_ignored_and_the_body_kept(client, gallery, jpeg):
    assert client.put("/index/images/1", content=jpeg(0), headers=H2C).json()["type"] == "IMAGE_ADDED"
    client.put("/index/images/1/tag", content=iter([b"in ", b"chunks"]), headers=H2C)
    [match] = client.post("/api/recognize", files={"file": jpeg(0)}, headers=H2C).json()["matches"]
    assert match["metadata"] == {"tag": "in chunks"}


def test_a_body_that_another_asgi_server_dropped_changes_nothing(gallery, jpeg):
    gallery.add(jpeg(0), "1", {"tag": "kept"})
    client = httpx.AsyncClient(transport=httpx.ASGITransport(create_app(gallery)), base_url="http://localhost")
    assert asyncio.run(client.put("/index/images/1/tag", headers={**H2C, "Content-Length": "3"})).status_code == 400
    assert gallery.views("1")[0].metadata == {"tag": "kept"}


def test_silent_and_half_sent_requests_are_closed(client, connect, monkeypatch):
    assert client.get("/health").status_code == 200
    answered = http.client.HTTPConnection("127.0.0.1", client.base_url.port, timeout=20)
    answered.request("GET", "/health")
    answered.getresponse().read()
    monkeypatch.setattr(connections, "HEAD_SECONDS", 0.1)
    answered.sock.sendall(HALF_SENT[1])
    assert all(map(is_closed, [answered.sock, *(connect(client, start) for start in HALF_SENT)]))
    answered.close()


def test_a_dripping_upload_is_given_up(client, connect, monkeypatch):
    monkeypatch.setattr(gate, "STALL", 0.3)
    monkeypatch.setattr(gate, "LINGER", 0)
    connection = connect(client, UPLOAD)
    connection.settimeout(0.02)
    for _ in range(500):  # never silent for long, but far under the least rate
        try:
            assert b" 408 " in connection.recv(100)
            return
        except TimeoutError:
            connection.sendall(b"x")
    pytest.fail("the upload was never given up")


def test_past_the_limit_the_longest_silent_connection_makes_room(serve, connect, monkeypatch):
    monkeypatch.setattr(listener, "connection_limit", lambda: 4)
    monkeypatch.setattr(connections, "HEAD_SECONDS", 600)
    client, crowd = serve(), []
    for start in [UPLOAD, *HALF_SENT] * 4:
        crowd.append(connect(client, start))
        time.sleep(0.002)
    assert client.get("/health").status_code == 200
    for connection in crowd:
        connection.settimeout(0.05)

    def closed(connection):
        try:
            return is_closed(connection)
        except TimeoutError:
            return False

    assert sum(map(closed, crowd)) >= len(crowd) - 3
    for connection in crowd:
        connection.close()
