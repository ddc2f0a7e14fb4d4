import http.client
import json
import os
import re
import signal
import socket
import ssl
import subprocess
import sys
import time
from contextlib import suppress

import httpx
import psutil
import pytest
import trustme

import bitprint
from bitprint.images import encode_jpeg


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--host", "0.0.0.0"], "needs an API key"),
        (["--api-key", ""], "a key must be"),
        (["--recognize-key", "r"], "needs a different API key"),
        (["--tls-cert", "missing.pem"], "PEM certificate"),
        (["--read-only", "--port", "0"], "new: "),
    ],
)
def test_a_wrong_call_makes_no_gallery(command, tmp_path, options, cause):
    code, _, messages = command("serve", tmp_path / "new", *options)
    assert (code, cause in messages, (tmp_path / "new").exists()) == (2, True, False)


def test_a_port_in_use_is_named(command, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        code, _, messages = command("serve", tmp_path / "new", "--port", taken.getsockname()[1])
    assert (code, "cannot listen" in messages) == (1, True)


def test_a_missing_extra_is_named(command, tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "bitprint.server", raising=False)
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    code, _, messages = command("serve", tmp_path / "new")
    assert (code, 'pip install ".[server]"' in messages) == (1, True)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGTERM")
def test_it_serves_tls_bounds_headers_and_finishes_an_upload_after_sigterm(tmp_path, cover):
    authority, context, picture = trustme.CA(), ssl.create_default_context(), encode_jpeg(cover(0))
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "tls.pem")
    authority.configure_trust(context)
    arguments = ["serve", tmp_path / "new", "--port", "0", "--tls-cert", tmp_path / "tls.pem", "--api-key", "k"]
    arguments += ["--workers", "1"]
    with subprocess.Popen([sys.executable, "-m", "bitprint", *arguments], stderr=subprocess.PIPE, text=True) as server:
        try:
            port = int(next(line for line in server.stderr if "https://127.0.0.1" in line).rpartition(":")[2])
            upload, bloated = (http.client.HTTPSConnection("127.0.0.1", port, context=context) for _ in range(2))
            headers = {"Content-Length": len(picture), "X-API-Key": "k"}
            upload.request("POST", "/api/references?label=late", picture[:1000], headers)
            status = 400
            with suppress(OSError):  # it may hang up before the client has finished
                bloated.request("GET", "/health", headers={"Padding": "x" * 3_000_000})
                status = bloated.getresponse().status
            bloated.close()
            assert status == 400
            server.send_signal(signal.SIGTERM)
            time.sleep(0.5)
            upload.send(picture[1000:])
            assert json.load(upload.getresponse())["label"] == "late"
            upload.close()
            assert server.wait(30) == 0
            assert re.search(r" 127\.0\.0\.1 POST /api/references 201 [\d.]+ ms\n$", server.stderr.read())
        finally:
            server.kill()
    with bitprint.Gallery(tmp_path / "new") as gallery:
        assert "late" in gallery


def test_the_version_is_printed(command):
    assert command("--version")[:2] == (0, f"bitprint {bitprint.__version__}\n")


@pytest.mark.skipif(sys.platform != "linux", reason="reads the processes' own metrics")
def test_workers_share_one_gallery_outlive_a_death_and_stop_with_the_server(tmp_path, cover):
    arguments = ["serve", tmp_path / "new", "--port", "0", "--workers", "2", "--quiet", "--no-pastec"]
    how = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen([sys.executable, "-m", "bitprint", *arguments], **how) as server:
        try:
            url = next(line for line in server.stderr if line.startswith("serving")).split()[-1]
            client, picture = httpx.Client(base_url=url, timeout=120, trust_env=False), encode_jpeg(cover(0))
            workers = [one for one in psutil.Process(server.pid).children() if "spawn_main" in " ".join(one.cmdline())]

            def statuses():  # the workers take turns
                return [client.post("/api/recognize", content=picture).json()["status"] for _ in workers]

            assert statuses() == ["unknown", "unknown"]
            files = [("files", ("new.jpg", picture)), ("files", ("bad.jpg", b"junk"))]
            new, bad = client.post("/api/references/batch", files=files).json()["pictures"]
            assert (new["reference"]["added"], bad["error"].partition(":")[0]) == (True, "bad.jpg")
            assert statuses() == ["match", "match"]
            assert "not a picture" in client.post("/api/recognize", content=b"junk").json()["error"]
            assert client.get("/index/imageIds").json() == {"error": "Not Found"}
            metrics = dict(line.rsplit(" ", 1) for line in client.get("/metrics").text.splitlines())
            assert (metrics['bitprint_recognitions_total{status="match"}'], metrics["bitprint_workers"]) == (
                "2.0",
                "2.0",
            )
            memory = sum(one.memory_info().rss for one in [psutil.Process(server.pid), *workers])
            assert float(metrics["process_resident_memory_bytes"]) == pytest.approx(memory, rel=0.1)

            workers[0].kill()
            while workers[0].status() != psutil.STATUS_ZOMBIE or workers[0].num_threads() > 1:
                time.sleep(0.01)
            assert statuses() == ["match", "match"]
            os.killpg(server.pid, signal.SIGINT)  # as Ctrl-C does
            assert (server.wait(30), server.stderr.read(), workers[1].is_running()) == (0, "", False)
        finally:
            server.kill()
