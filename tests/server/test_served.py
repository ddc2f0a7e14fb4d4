"""A sharded gallery behind the server."""

import io
import pickle
from zipfile import ZipFile

import pytest

from bitprint.cluster import ShardedGallery
from bitprint.errors import GalleryError


@pytest.fixture
def gallery(tmp_path, covers_folder):
    with ShardedGallery(tmp_path / "shards", shards=3) as opened:
        opened.add_folder(covers_folder)
        yield opened


def test_the_api_adds_finds_edits_removes_and_backs_up(client, gallery, jpeg):
    revision = client.get("/api/access").json()["revision"]
    added = client.post("/api/references?label=new", content=jpeg(7)).json()
    assert client.get("/api/access").json()["revision"] > revision
    assert client.post("/api/recognize", content=jpeg(7)).json()["matches"][0]["reference_id"] == added["id"]
    pages = [client.get(f"/api/references?search=COVER&offset={start}&limit=4").json() for start in (0, 4)]
    assert sorted(one["label"] for page in pages for one in page["references"]) == [f"cover{k}" for k in range(6)]
    assert client.get("/api/gallery").json()["references"] == 7
    assert client.patch(f"/api/references/{added['id']}", json={"label": "newer"}).status_code == 200
    assert client.delete("/api/references?label=newer").status_code == 200
    assert client.get(f"/api/references/{added['id']}").status_code == 404
    assert "backup.bitprint/shards.json" in ZipFile(io.BytesIO(client.get("/api/backup").content)).namelist()


def test_a_batch_is_answered_in_order_whichever_shards_take_it(client, gallery, jpeg):
    files = [("files", (f"new{seed}.jpg", jpeg(seed))) for seed in (7, 8, 9, 10, 7)]
    pictures = client.post("/api/references/batch?twins=false", files=files).json()["pictures"]
    references = [one["reference"] for one in pictures]
    assert [gallery.get(one["id"]).label for one in references] == ["new7", "new8", "new9", "new10", "new7"]
    assert [one["added"] for one in references] == [True, True, True, True, False]
    assert len({one["id"] % 3 for one in references}) > 1
    gallery.edit("new8", rename="new7")
    kept = client.post("/api/references?label=new7&replace=true", content=jpeg(11)).json()
    assert [view.id for view in gallery.views("new7")] == [kept["id"]]


def test_pastec_searches_it_and_refuses_to_clear_it(client, gallery, jpeg):
    assert client.put("/index/images/5", content=jpeg(7)).json()["type"] == "IMAGE_ADDED"
    assert client.post("/index/searcher", content=jpeg(7)).json()["image_ids"] == [5]
    assert "sharded" in client.post("/index/io", json={"type": "CLEAR"}).json()["message"]
    assert len(gallery) == 7


def test_a_frozen_one_refuses_changes_in_other_processes_too(serve, gallery, jpeg):
    gallery.freeze()
    assert serve().post("/api/references?label=new", content=jpeg(7)).status_code == 403
    with pickle.loads(pickle.dumps(gallery)) as copy, pytest.raises(GalleryError, match="read-only"):
        copy.remove("cover0")
