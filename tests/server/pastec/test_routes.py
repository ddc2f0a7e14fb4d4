import re
import struct
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bitprint
from bitprint import synthetic
from bitprint.images import encode_jpeg
from bitprint.server.pastec.snapshots import Snapshots


@pytest.fixture
def ask(client):
    def reply(request, body=None):
        response = client.request(*request.split(), content=body)
        assert response.status_code == 200
        return response.json()

    return reply


@pytest.fixture
def io(client):
    return lambda kind, **names: client.post("/index/io", json={"type": kind, **names}).json()["type"]


def test_add_tag_search_remove(ask, gallery, jpeg, cover, shoot):
    photo, corners = shoot(cover(0))
    assert ask("POST /", '{"type": "PING"}') == {"type": "PONG"}
    added = ask("PUT /index/images/007", jpeg(0))
    assert (added["type"], added["image_id"], added["nb_features_extracted"] > 100) == ("IMAGE_ADDED", 7, True)
    assert ask("PUT /index/images/7/tag", "Дюна") == {"type": "IMAGE_TAG_ADDED"}
    with bitprint.Gallery(gallery.path) as reopened:
        assert [(one.label, one.metadata) for one in reopened] == [("7", {"tag": "Дюна"})]
    found = ask("POST /index/searcher", photo)
    assert (found["type"], found["image_ids"], found["tags"]) == ("SEARCH_RESULTS", [7], ["Дюна"])
    box = [found["bounding_rects"][0][key] for key in ("x", "y", "width", "height")]
    assert box == pytest.approx([*corners.min(0), *np.ptp(corners, 0)], abs=10)
    assert ask("GET /index/images/7")["image_ids"] == [7]
    assert [ask("DELETE /index/images/7/tag")["type"] for _ in "12"] == ["IMAGE_TAG_REMOVED", "IMAGE_TAG_NOT_FOUND"]
    assert ask("DELETE /index/images/7") == {"type": "IMAGE_REMOVED", "image_id": 7}
    nothing = {"image_ids": [], "scores": [], "tags": [], "bounding_rects": []}
    assert ask("POST /index/searcher", photo) == {"type": "SEARCH_RESULTS", **nothing}


def test_a_put_replaces_the_picture_and_drops_its_tag(ask, gallery, jpeg):
    ask("PUT /index/images/1", jpeg(0))
    ask("PUT /index/images/1/tag", "old")
    ask("PUT /index/images/1", jpeg(1))
    assert (len(gallery), ask("POST /index/searcher", jpeg(1))["tags"]) == (1, [""])


def test_every_object_and_every_tied_candidate_is_returned(ask, jpeg, cover):
    for image_id, seed in enumerate((0, 0, 1)):
        ask(f"PUT /index/images/{image_id}", jpeg(seed))
    assert sorted(ask("POST /index/searcher", jpeg(0))["image_ids"]) == [0, 1]
    assert ask("GET /index/images/1")["image_ids"] == [1, 0]
    found = ask("POST /index/searcher", encode_jpeg(np.hstack([cover(0), cover(1)])))
    assert (sorted(found["image_ids"]), found["scores"]) == ([0, 1, 2], sorted(found["scores"], reverse=True))


def test_a_small_second_object_is_returned(ask, jpeg, cover):
    for seed in (0, 1):
        ask(f"PUT /index/images/{seed}", jpeg(seed))
    places = [((320, 384), 520), ((820, 384), 160)]
    placed = [(cover(seed), synthetic.pose(seed, (360, 480), *place)) for seed, place in enumerate(places)]
    photo = encode_jpeg(synthetic.photograph(0, synthetic.scene(synthetic.clutter(0), placed)))
    assert sorted(ask("POST /index/searcher", photo)["image_ids"]) == [0, 1]


def test_failures_keep_pastecs_statuses(ask, client, gallery, jpeg, cover):
    ask("PUT /index/images/1", jpeg(0))
    before = list(gallery)
    for request, body, kind in [
        ("PUT /index/images/1", b"junk", "IMAGE_NOT_DECODED"),
        ("PUT /index/images/1", encode_jpeg(synthetic.artwork(0, (149, 300))), "IMAGE_SIZE_TOO_SMALL"),
        ("PUT /index/images/1", encode_jpeg(cover(0) * 0), "IMAGE_NOT_INDEXED"),
        ("POST /index/searcher", b"", "IMAGE_NOT_DECODED"),
        ("DELETE /index/images/2", None, "IMAGE_NOT_FOUND"),
        ("GET /index/images/2", None, "IMAGE_NOT_FOUND"),
        ("PUT /index/images/2/tag", b"x", "IMAGE_NOT_FOUND"),
        ("PUT /index/images/1/tag", b"\xff", "MISFORMATTED_REQUEST"),
        ("POST /index/io", b"[", "MISFORMATTED_REQUEST"),
        ("POST /index/io", b'{"type": "LOAD"}', "INDEX_NOT_FOUND"),
        ("POST /index/io", b'{"type": "LOAD_TAGS"}', "INDEX_TAGS_NOT_FOUND"),
        ("POST /", b"{}", "MISFORMATTED_REQUEST"),
    ]:
        assert ask(request, body)["type"] == kind, request
    assert "fetches no URL" in ask("PUT /index/images/1", f'{{"url": "{client.base_url}/"}}')["message"]
    for request in ("GET /index/nothing", "GET /index/searcher", "PUT /index/images/-1", "DELETE /index/images/x"):
        response = client.request(*request.split())
        assert (response.status_code, response.json()["type"]) == (500, "MISFORMATTED_REQUEST")
    assert list(gallery) == before


def test_write_clear_load_brings_everything_back_and_spares_other_labels(ask, io, gallery, jpeg):
    for image_id in (3, 20):
        ask(f"PUT /index/images/{image_id}", jpeg(image_id))
    ask("PUT /index/images/3/tag", "three")
    assert (io("WRITE"), io("WRITE_TAGS")) == ("INDEX_WRITTEN", "INDEX_TAGS_WRITTEN")
    other = gallery.add(jpeg(1), "dune")
    assert (io("CLEAR"), ask("GET /index/imageIds")["image_ids"]) == ("INDEX_CLEARED", [])
    ask("PUT /index/images/5", jpeg(5))
    assert io("LOAD", index_path="backwardIndex.dat") == "INDEX_LOADED"
    assert ask("GET /index/imageIds") == {"type": "INDEX_IMAGE_IDS", "image_ids": [3, 20]}
    ask("PUT /index/images/3/tag", "changed")
    ask("PUT /index/images/20/tag", "new")
    assert io("LOAD_TAGS") == "INDEX_TAGS_LOADED"
    assert [ask("POST /index/searcher", jpeg(seed))["tags"] for seed in (3, 20, 1)] == [["three"], [""], []]
    assert other in gallery


def test_a_second_write_holds_the_changes(ask, io, gallery, jpeg):
    for image_id in (1, 2):
        ask(f"PUT /index/images/{image_id}", jpeg(image_id))
    io("WRITE")
    ask("DELETE /index/images/1")
    ask("PUT /index/images/2/tag", "two")
    assert [io(kind) for kind in ("WRITE", "CLEAR", "LOAD")] == ["INDEX_WRITTEN", "INDEX_CLEARED", "INDEX_LOADED"]
    assert [(one.label, one.metadata) for one in gallery] == [("2", {"tag": "two"})]


def test_a_snapshots_name_is_never_a_path(io, gallery, tmp_path):
    @given(st.text() | st.sampled_from(["../../out", str(tmp_path / "out")]))
    def check(name):
        assert (io("WRITE_TAGS", index_tags_path=name), io("LOAD", index_path=name)) == (
            "INDEX_TAGS_WRITTEN",
            "INDEX_NOT_FOUND",
        )

    check()
    assert io("LOAD", index_path=str(gallery.path)) == "INDEX_NOT_FOUND"
    assert io("WRITE", index_path=str(tmp_path / "out")) == "INDEX_WRITTEN"
    assert list(tmp_path.iterdir()) == [gallery.path]


def test_the_manuals_script_moves_ids_and_tags_over(ask, gallery, jpeg, tmp_path, monkeypatch):
    manual = (Path(__file__).parents[3] / "docs" / "pastec.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    Path("images").mkdir()
    for image_id in (4, 9):
        Path(f"images/{image_id}.jpg").write_bytes(jpeg(image_id))
    Path("indexTags.dat").write_bytes(struct.pack("=II6s", 9, 6, "café".encode()) + struct.pack("=II2s", 5, 2, b"x"))
    exec(re.search(r"```python\n(.*?)```", manual, re.S)[1].replace("covers.bitprint", gallery.path.name), {})
    found = [ask("POST /index/searcher", jpeg(seed)) for seed in (4, 9)]
    assert [(one["image_ids"], one["tags"]) for one in found] == [([4], [""]), ([9], ["café"])]


def test_numbers_over_32_bits_are_not_ids(ask, client, io, gallery, jpeg):
    gallery.add_many([jpeg(0), jpeg(1), jpeg(2)], ["9780441013593", "4294967296", "4294967295"])
    assert ask("GET /index/imageIds")["image_ids"] == [4294967295]
    assert client.delete("/index/images/9780441013593").json()["type"] == "MISFORMATTED_REQUEST"
    io("CLEAR")
    assert [one.label for one in gallery] == ["9780441013593", "4294967296"]


def test_whatever_clear_or_load_drops_can_be_got_back(ask, client, gallery, jpeg, caplog):
    def order(kind, path=None):
        return client.post("/index/io", json={"type": kind, "index_path": path, "index_tags_path": path}).json()

    def contents():
        return {(one.label, gallery.picture(one.id), str(one.metadata)) for one in gallery}

    gallery.add(jpeg(0), "1", {"tag": "old"})
    order("WRITE"), order("WRITE_TAGS")
    assert order("LOAD") == {"type": "INDEX_LOADED"}
    gallery.add(jpeg(1), "1", {"tag": "new"}, replace=True)
    gallery.add_many([jpeg(2), jpeg(3)], ["1593279280"] * 2, [{"title": "a book"}] * 2)
    before = contents()
    for kind, undoing in [("CLEAR", "LOAD"), ("LOAD", "LOAD"), ("LOAD_TAGS", "LOAD_TAGS"), ("CLEAR", "LOAD")]:
        undo = order(kind)["undo"]
        assert (contents() != before, undo in caplog.text) == (True, True)
        order(undoing, undo)
        assert contents() == before
    with bitprint.Gallery(gallery.path / "snapshots" / "dropped.bitprint") as dropped:
        assert len(dropped) == 4  # each picture once


def test_nothing_is_dropped_that_cannot_be_saved(io, gallery, jpeg):
    gallery.add(jpeg(0), "1")
    (gallery.path / "snapshots").write_text("a file, so no folder can be made")
    assert (io("CLEAR"), len(gallery)) == ("ERROR_GENERIC", 1)


def test_longer_numbers_in_an_old_snapshot_come_back_but_replace_nothing(io, gallery, jpeg):
    gallery.add_many([jpeg(0), jpeg(1)], ["9780000000001", "9780000000002"])
    Snapshots(gallery, str.isdigit).take("old")
    gallery.remove("9780000000001")
    gallery.edit("9780000000002", metadata={"price": 2})
    assert io("LOAD", index_path="old") == "INDEX_LOADED"
    assert {one.label: one.metadata for one in gallery} == {"9780000000001": {}, "9780000000002": {"price": 2}}


def test_the_routes_can_be_turned_off(serve, gallery, jpeg):
    gallery.add(jpeg(0), "1")
    assert (serve(pastec=False).post("/index/io", json={"type": "CLEAR"}).status_code, len(gallery)) == (404, 1)
