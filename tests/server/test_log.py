import logging
import os
import re
import sys

from bitprint.server import log


def test_each_request_has_a_line_with_nothing_that_the_client_wrote(serve, jpeg, caplog):
    caplog.set_level(logging.INFO, "bitprint.server")
    client = serve(key="secret")
    client.post("/api/references?label=secret", files={"file": ("secret.jpg", jpeg(0))}, headers={"AuthKey": "secret"})
    client.get("/api/references/1?key=secret")
    client.get("/secret")
    client.get("/health")  # its line may not be written yet
    assert [re.sub(r" [\d.]+ ms$", "", line) for line in caplog.messages[:3]] == [
        "127.0.0.1 POST /api/references 201",
        "127.0.0.1 GET /api/references/{id} 401",
        "127.0.0.1 GET other 401",
    ]


def test_a_pipe_that_nobody_reads_does_not_block_the_server(monkeypatch):
    monkeypatch.setattr(log, "FLUSH_SECONDS", 0)
    monkeypatch.setattr(log, "MOST_WAITING", 100)
    reading, writing = os.pipe()
    with os.fdopen(reading) as output, os.fdopen(writing, "w") as pipe:
        monkeypatch.setattr(sys, "stderr", pipe)
        with log.logging_to_stderr() as handler:
            for _ in range(300):
                log.note_request("client", "GET", "/" * 10_000, 200, 0.5)
        assert output.readline().endswith("/ 200 500.0 ms\n")
        output.close()
        handler.finish(30)
