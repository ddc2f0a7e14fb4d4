import http.client
import re
import urllib.error
import urllib.request

import pytest

from bitprint.errors import ArgumentError
from bitprint.server import Access, api, gate
from bitprint.server.pastec import routes as pastec

ROUTES = [
    (method, re.sub(r"{\w+}", "1", route.path))
    for router in [*api.ROUTERS, pastec.router]
    for route in router.routes
    for method in route.methods
    if route.path != "/health"
]
RECOGNIZING = {
    ("POST", path) for path in ("/api/recognize", "/api/recognize/batch", "/api/count", "/index/searcher", "/")
}
RECOGNIZING.add(("GET", "/api/access"))


def test_keys_guard_every_route(serve):
    client = serve(key="full", recognize_key="app")

    def refused(headers):
        return {route for route in ROUTES if client.request(*route, headers=headers).status_code in (401, 403)}

    assert refused({}) == refused({"Authorization": "Bearer ful"}) == refused({"AuthKey": b"\xe9"}) == set(ROUTES)
    assert refused({"X-API-Key": "app"}) == set(ROUTES) - RECOGNIZING
    assert refused({"Authorization": "Bearer full"}) == refused({"AuthKey": "full"}) == set()
    assert [client.get(path).status_code for path in ("/", "/page/main.js", "/health", "/openapi.json")] == [200] * 4
    answer = client.get("/index/imageIds")
    assert (answer.status_code, answer.json()["type"]) == (403, "AUTHENTIFICATION_ERROR")


def test_other_sites_can_neither_read_nor_change(client, gallery, cover):
    gallery.add(cover(0), "1")
    for headers in (
        {"Host": "rebound.example:4212"},
        {"Host": "localhost.rebound.example", "Origin": "http://localhost.rebound.example"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        assert {client.request(*route, headers=headers).status_code for route in ROUTES} == {403}, headers
    assert len(gallery) == 1
    for headers in ({"Host": "localhost:1"}, {"Host": "[::1]:1"}, {"Origin": str(client.base_url)}):
        assert client.get("/api/gallery", headers=headers).status_code == 200
    linked = client.get("/", headers={"Sec-Fetch-Site": "cross-site"})
    assert (linked.status_code, "frame-ancestors 'none'" in linked.headers["Content-Security-Policy"]) == (200, True)


def test_allowed_hosts_and_origins(serve):
    client = serve(key="k", hosts=["Scan.example"], origins=["https://app.example/"])
    asking = {"Origin": "https://app.example", "Host": "scan.example:443"}
    preflight = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    assert client.options("/api/recognize", headers=asking | preflight).status_code == 200
    for key, status in (("k", 200), ("wrong", 401)):
        answer = client.get("/api/gallery", headers=asking | {"X-API-Key": key})
        assert (answer.status_code, answer.headers["Access-Control-Allow-Origin"]) == (status, "https://app.example")
    assert client.get("/health", headers={"Host": "other.example"}).status_code == 403
    assert serve(key="k").get("/health", headers={"Host": "pastec:4212"}).status_code == 200


@pytest.mark.parametrize(
    "rules",
    [
        {"key": ""},
        {"recognize_key": "r"},
        {"key": "k", "recognize_key": "k"},
        {"origins": ["*"]},
        {"origins": ["app.example"]},
        {"hosts": ["https://a.example"]},
    ],
)
def test_unsafe_or_mistaken_rules_are_refused(rules):
    with pytest.raises(ArgumentError):
        Access(**rules)


def begin_upload(client, length):
    connection = http.client.HTTPConnection("127.0.0.1", client.base_url.port, timeout=10)
    connection.request("POST", "/api/recognize", headers={"Content-Length": length})
    return connection


def test_a_large_body_is_refused_before_it_is_sent(client):
    connection = begin_upload(client, 100_000_001)
    response = connection.getresponse()
    assert (response.status, b"100 MB" in response.read()) == (413, True)
    connection.close()


def test_a_client_that_sends_everything_first_still_gets_its_refusal(client, monkeypatch):
    monkeypatch.setattr(gate, "MOST_BODY", 1_000_000)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for body in (bytes(20_000_000), (bytes(100_000) for _ in range(200))):
        with pytest.raises(urllib.error.HTTPError, match="413"):
            opener.open(f"{client.base_url}/api/recognize", body)


def test_waiting_bodies_are_bounded_and_released(client, monkeypatch):
    monkeypatch.setattr(gate, "MOST_HELD", 1000)
    sizes = (1001, 900, 900)
    assert [client.post("/api/recognize", content=bytes(size)).status_code for size in sizes] == [503, 422, 422]


def test_a_stalled_upload_is_given_up(client, monkeypatch):
    monkeypatch.setattr(gate, "STALL", 0.05)
    assert begin_upload(client, 10).getresponse().status == 408
