import json

from bitprint.server.api import schemas


def test_adding_says_whether_it_added(client, jpeg):
    replies = [client.post("/api/references", files={"file": (name, jpeg(0))}) for name in ("a.jpg", "renamed.jpg")]
    assert [(one.status_code, one.json()["added"], one.json()["label"]) for one in replies] == [
        (201, True, "a"),
        (201, False, "a"),
    ]


def test_a_batch_adds_each_file_and_page(client, jpeg, album):
    files = [("files", pair) for pair in {"a.jpg": jpeg(0), "bad.jpg": b"junk", "b.tif": album(1, 2)}.items()]
    reply = client.post("/api/references/batch", files=files).json()
    assert schemas.Additions.model_validate(reply).model_dump() == reply
    assert [one["reference"] and one["reference"]["label"] for one in reply["pictures"]] == [
        "a",
        None,
        "b page 1",
        "b page 2",
    ]
    assert client.post("/api/references/batch?label=a&replace=true", files=files).status_code == 422


def test_twins_within_a_batch_name_each_other(client, jpeg):
    files = [("files", ("a.jpg", jpeg(0))), ("files", ("b.jpg", jpeg(0) + b"\0"))]
    pictures = client.post("/api/references/batch", files=files).json()["pictures"]
    assert [[twin["label"] for twin in one["reference"]["twins"]] for one in pictures] == [["b"], ["a"]]


def test_twins_can_be_left_for_later(client, jpeg):
    files = [("files", ("a.jpg", jpeg(0))), ("files", ("b.jpg", jpeg(0) + b"\0"))]
    first, second = (
        one["reference"] for one in client.post("/api/references/batch?twins=false", files=files).json()["pictures"]
    )
    assert first["twins"] == second["twins"] == []
    assert client.get(f"/api/references/{first['id']}").json()["twins"] == [{"id": second["id"], "label": "b"}]


def test_a_batch_is_one_commit_and_says_what_became_of_each_picture(client, gallery, jpeg, monkeypatch):
    gallery.add(jpeg(0), "old")
    commits, writing = [], gallery._database.writing
    monkeypatch.setattr(gallery._database, "writing", lambda *given: commits.append(None) or writing(*given))
    sent = [("a", jpeg(1)), ("known", jpeg(0)), ("bad", b"junk"), ("a", jpeg(2)), ("again", jpeg(1))]
    pictures = client.post("/api/references/batch", files=[("files", pair) for pair in sent]).json()["pictures"]
    told = [one["reference"] and (one["reference"]["label"], one["reference"]["added"]) for one in pictures]
    assert told == [("a", True), ("old", False), None, ("a (2)", True), ("a", False)]
    assert len(commits) <= 2  # the second publishes the index


def test_an_object_in_a_photo_becomes_a_view(client, gallery, cover, shoot):
    gallery.add(cover(1), "dune", {"isbn": "1"})
    photo, corners = shoot(cover(0))
    options = {"label": "dune", "corners": json.dumps(corners.tolist())}
    view = client.post("/api/references", content=photo, params=options).json()
    assert (view["added"], view["metadata"], max(view["size"]) < 600) == (True, {"isbn": "1"}, True)
    assert gallery.recognize(cover(0)).best.reference_id == view["id"]
    for wrong in ({"corners": options["corners"]}, {**options, "corners": "[[0,0],[0,0],[0,0],[0,0]]"}):
        assert client.post("/api/references", content=photo, params=wrong).status_code == 422
