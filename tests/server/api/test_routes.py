import json
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest
import schemathesis
from hypothesis import given, settings
from hypothesis import strategies as st

from bitprint import synthetic
from bitprint.errors import GalleryError
from bitprint.images import encode_jpeg
from bitprint.results import Result, summarize
from bitprint.server import lanes
from bitprint.server.api import schemas


def test_raw_and_multipart_photos_get_the_librarys_answer(client, gallery, cover, shoot):
    gallery.add(cover(0), "dune", {"isbn": "1"})
    photo, _ = shoot(cover(0))
    expected = {**summarize([gallery.recognize(photo)]), "size": [1024, 768], "numbers": [1]}
    assert expected["matches"][0]["label"] == "dune"
    form_type = {"Content-Type": "application/x-www-form-urlencoded"}
    for how in ({"content": photo}, {"content": photo, "headers": form_type}, {"files": {"any": photo}}):
        assert client.post("/api/recognize", **how).json() == expected
    assert schemas.Answer.model_validate(expected).model_dump(exclude_unset=True) == expected


def test_options_come_in_the_query_or_the_form(client, gallery, cover):
    for seed in range(2):
        gallery.add(cover(seed), f"c{seed}", {"shelf": seed})
    placed = [(cover(k), synthetic.pose(k, (360, 480), (270 + 480 * k, 384), 400)) for k in range(2)]
    photo = encode_jpeg(synthetic.scene(synthetic.clutter(0), placed))

    def labels(**how):
        return sorted(match["label"] for match in client.post("/api/recognize", **how).json()["matches"])

    assert labels(content=photo, params={"all": True}) == ["c0", "c1"]
    assert labels(content=photo, params={"all": True, "labels": ["c1", "other"]}) == ["c1"]
    assert labels(files={"file": photo}, data={"all": "true", "where": '{"shelf": 0}'}) == ["c0"]


def test_a_references_life(client, gallery, jpeg):
    added = client.post("/api/references", content=jpeg(0), params={"label": "a/b", "metadata": '{"n": 1}'})
    assert added.status_code == 201
    assert added.json() == {**next(iter(gallery)).to_dict(), "added": True}
    assert schemas.Added.model_validate(added.json()).model_dump(mode="json") == added.json()
    path = f"/api/references/{added.json()['id']}"
    assert client.get(f"{path}/picture").content == gallery.picture(added.json()["id"])
    assert client.patch(path, json={"label": "Éclair"}).json()["metadata"] == {"n": 1}
    assert client.get("/api/references", params={"search": "éCL"}).json()["total"] == 1
    assert client.delete(path).json()["label"] == "Éclair"
    assert (client.get(path).status_code, len(gallery)) == (404, 0)


def test_views_of_a_label_are_listed_edited_replaced_and_removed_together(client, gallery, jpeg):
    for seed in range(3):
        client.post("/api/references?label=x", content=jpeg(seed))
    page = client.get("/api/references?label=x&offset=1&limit=1").json()
    assert (page["total"], [one["id"] for one in page["references"]]) == (3, [2])
    assert client.patch("/api/references?label=x", json={"label": "y"}).json()["total"] == 3
    client.post("/api/references?label=y&replace=true", content=jpeg(3))
    assert client.get("/api/gallery").json()["references"] == 1
    assert client.delete("/api/references").status_code == 422
    assert client.delete("/api/references?label=y").json()["total"] == 1
    assert len(gallery) == 0


def test_files_of_one_name_are_different_things_and_twins_are_named(client, jpeg, cover):
    pictures = [jpeg(0), jpeg(1), encode_jpeg(cover(0), 70)]
    added = [client.post("/api/references", files={"file": ("../image.jpg", data)}).json() for data in pictures]
    assert [one["label"] for one in added] == ["image", "image (2)", "image (3)"]
    assert added[2]["twins"] == [{"id": added[0]["id"], "label": "image"}]


def test_bad_input_names_its_cause_and_changes_nothing(client, gallery, jpeg, cover):
    kept = gallery.add(cover(0), "kept")
    multipart = {"Content-Type": "multipart/form-data; boundary=x"}
    cases = [
        ("POST /api/recognize", {}, 422, "empty"),
        ("POST /api/recognize", {"content": b"hello"}, 422, "not a picture"),
        ("POST /api/recognize", {"json": {"url": "photo.jpg"}}, 422, "fetches no URL"),
        ("POST /api/recognize", {"content": b"P6 20000 20000 255 "}, 413, "megapixels"),
        ("POST /api/recognize?alpha=nan", {"content": jpeg(0)}, 422, "alpha"),
        ("POST /api/recognize?alhpa=0.1", {"content": jpeg(0)}, 422, "alhpa"),
        ("POST /api/recognize", {"content": b"junk", "headers": multipart}, 400, "multipart"),
        ("POST /api/recognize", {"files": {"file": (None, "text")}}, 422, "no file"),
        ("POST /api/recognize", {"files": {"a": b"1", "b": b"2"}}, 400, "files"),
        ("POST /api/references?label=kept&replace=1", {"content": jpeg(1)[:2000]}, 422, "truncated"),
        ("POST /api/references", {"content": encode_jpeg(cover(0) * 0)}, 422, "blank"),
        ("POST /api/references?metadata=[1]", {"content": jpeg(1)}, 422, "metadata"),
        ("PATCH /api/references/1", {"content": '{"metadata": {"a": NaN}}'}, 422, "JSON"),
        ("PATCH /api/references/1", {"content": '{"metadata": {"a": ' + "[" * 900 + "]" * 900 + "}}"}, 422, "JSON"),
        ("PATCH /api/references/1", {"content": '{"label": "\\ud800"}'}, 422, "JSON"),
        ("PATCH /api/references/1", {"json": {"label": ""}}, 422, "label"),
        ("PATCH /api/references/1", {"json": {"label": " \t\u00a0"}}, 422, "more than spaces"),
        ("POST /api/references?label=%20", {"content": jpeg(1)}, 422, "more than spaces"),
        ("PATCH /api/references/1", {"content": b" " * 1_000_001}, 413, "1 MB"),
        ("GET /api/references?limit=1001", {}, 422, "limit"),
        (f"GET /api/references?offset={10**30}", {}, 422, "offset"),
        (f"DELETE /api/references/{10**30}", {}, 404, "no reference"),
        ("GET /page/..%2Fapp.py", {}, 404, "Not Found"),
    ]
    for request, how, status, cause in cases:
        response = client.request(*request.split(), **how)
        assert (response.status_code, cause in response.json()["error"]) == (status, True), (request, response.text)
    assert list(gallery) == [kept]


def test_any_text_is_a_label(client, gallery, cover):
    path = f"/api/references/{gallery.add(cover(0)).id}"

    @given(st.text().filter(str.strip), st.dictionaries(st.text(), st.integers() | st.text(), max_size=3))
    def check(label, metadata):
        client.patch(path, content=json.dumps({"label": label, "metadata": metadata})).raise_for_status()
        [found] = client.get("/api/references", params={"label": label}).json()["references"]
        assert (found["label"], found["metadata"]) == (label, metadata)

    check()


def test_a_read_only_gallery_refuses_changes(serve, gallery, jpeg):
    gallery.freeze()
    response = serve().post("/api/references", content=jpeg(0))
    assert (response.status_code, "read-only" in response.text) == (403, True)


def test_a_failing_disk_is_no_crash(client, gallery, monkeypatch):
    def fail(*_, **__):
        raise GalleryError("database or disk is full")

    monkeypatch.setattr(gallery, "remove", fail)
    response = client.delete("/api/references/1")
    assert (response.status_code, response.json()) == (503, {"error": "database or disk is full"})


def test_overload_is_refused_at_once_while_health_answers(serve, gallery, jpeg, monkeypatch):
    release, photo = threading.Event(), jpeg(0)
    monkeypatch.setattr(lanes, "DEPTH", 2)
    monkeypatch.setattr(lanes, "core_count", lambda: 1)
    monkeypatch.setattr(gallery, "recognize", lambda *_, **__: release.wait(30) and Result("unknown"))
    client = serve()
    with ThreadPoolExecutor(3) as pool:
        calls = [pool.submit(client.post, "/api/recognize", content=photo) for _ in range(3)]
        refused = next(as_completed(calls)).result()
        health, pastec = client.get("/health"), client.post("/index/searcher", content=photo)
        release.set()
    assert (refused.status_code, refused.headers["Retry-After"], health.status_code) == (503, "1", 200)
    assert (pastec.status_code, pastec.json()["type"]) == (503, "TOO_MANY_CLIENTS")
    assert sorted(call.result().status_code for call in calls) == [200, 200, 503]


def test_metrics_count_by_route_and_hold_no_clients_text(client, jpeg):
    client.post("/api/references?label=secret", content=jpeg(0))
    client.post("/api/recognize", content=jpeg(0))
    client.get("/api/references/1")
    client.get("/secret")
    text = client.get("/metrics").text
    for line in (
        'bitprint_requests_total{method="GET",route="/api/references/{id}",status="200"} 1.0',
        'bitprint_requests_total{method="POST",route="/api/recognize",status="200"} 1.0',
        'bitprint_recognitions_total{status="match"} 1.0',
        "bitprint_references 1.0",
    ):
        assert line in text
    assert "secret" not in text


@pytest.mark.filterwarnings("ignore")
def test_requests_made_from_the_spec_cause_no_server_error(client, gallery, cover, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gallery.add(cover(0))
    operations = [
        found.ok() for found in schemathesis.openapi.from_url(f"{client.base_url}/openapi.json").get_all_operations()
    ]
    assert len(operations) >= 16

    @settings(max_examples=100)
    @given(st.one_of([operation.as_strategy() for operation in operations]))
    def check(case):
        assert case.call().status_code < 500

    check()


def test_every_route_refuses_an_option_that_it_does_not_know(client, gallery, jpeg):
    kept = gallery.add(jpeg(0), "kept")
    for path, operations in client.get("/openapi.json").json()["paths"].items():
        for method in operations:
            response = client.request(method, path.replace("{id}", "1") + "?wehre=1", content=jpeg(1))
            assert (response.status_code, "'wehre' is not an option" in response.text) == (422, True), path
    for query in ("where={}", "label=a&label=b", "label=a&search=b"):
        assert client.get(f"/api/references?{query}").status_code == 422
    assert client.post("/api/references?label=a", files={"f": jpeg(1)}, data={"label": "b"}).status_code == 422
    assert list(gallery) == [kept]
