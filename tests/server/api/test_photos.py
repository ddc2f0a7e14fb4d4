import io
from base64 import b64decode

import numpy as np
import pytest
from PIL import Image

import bitprint
from bitprint.images import encode_jpeg
from bitprint.server.api import batches, photos, schemas

APP = {"X-API-Key": "app"}


def opened(text):
    return Image.open(io.BytesIO(b64decode(text)))


def test_a_batch_answers_each_photo_and_page_in_order(client, gallery, cover, jpeg, album):
    gallery.add_many([jpeg(0), jpeg(1)], ["zero", "one"])
    files = {"a.jpg": jpeg(1), "bad.jpg": b"junk", "album.tif": album(0, 2), "b.jpg": jpeg(0)}
    reply = client.post("/api/recognize/batch?all=true", files=[("files", pair) for pair in files.items()]).json()
    assert schemas.Answers.model_validate(reply).model_dump(exclude_unset=True) == reply
    assert [
        (one["name"], one["page"], one["answer"] and [match["label"] for match in one["answer"]["matches"]])
        for one in reply["photos"]
    ] == [
        ("a.jpg", None, ["one"]),
        ("bad.jpg", None, None),
        ("album.tif", 1, ["zero"]),
        ("album.tif", 2, []),
        ("b.jpg", None, ["zero"]),
    ]
    assert reply["photos"][1]["error"].startswith("bad.jpg: ")


def test_one_page_of_several_must_be_chosen(client, gallery, jpeg, album):
    gallery.add(jpeg(1), "one")
    replies = [
        client.post(f"/api/recognize{query}", content=album(0, 1)).json() for query in ("", "?page=3", "?page=2")
    ]
    assert ("it has 2 pages" in replies[0]["error"], "no page 3" in replies[1]["error"]) == (True, True)
    assert replies[2]["status"] == "match"


def test_crops_and_candidates_are_the_librarys(client, gallery, cover, shoot):
    gallery.add_many([cover(0), cover(1)], ["zero", "one"])
    photo, _ = shoot(cover(0))
    answer = client.post("/api/recognize?crops=true&top=2", content=photo).json()
    expected = np.asarray(bitprint.crop(photo, gallery.recognize(photo).best), float)
    assert np.abs(np.asarray(opened(answer["crops"][0])) - expected).mean() < 5
    assert answer["candidates"][0][0] == answer["matches"][0]


@pytest.mark.parametrize("kind", ["WEBP", "TIFF", "JPEG"])
def test_a_preview_is_an_upright_jpeg(client, cover, kind):
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x112] = 6
    Image.fromarray(np.rot90(cover(0))).save(file, kind, exif=exif)
    preview = opened(client.post("/api/recognize?preview=true", content=file.getvalue()).json()["preview"])
    assert preview.format == "JPEG"
    assert np.abs(np.asarray(preview, float) - cover(0)).mean() < 10


def test_the_recognise_key_sees_the_thumbnails_of_its_matches_and_no_other(serve, gallery, cover, jpeg):
    seen, other = gallery.add(jpeg(0), "seen").id, gallery.add(jpeg(1), "other").id
    client = serve(key="full", recognize_key="app")

    def status(id, ticket, route="thumbnail", headers=APP):
        return client.get(f"/api/references/{id}/{route}", params={"ticket": ticket}, headers=headers).status_code

    tickets = client.post("/api/recognize", content=jpeg(0), headers=APP).json()["tickets"]
    assert list(tickets) == [str(seen)]
    ticket = tickets[str(seen)]
    assert [status(seen, ticket), status(other, ticket), status(seen, ""), status(seen, "é")] == [200, 403, 403, 403]
    assert [status(seen, ticket, "picture"), status(seen, ticket, headers={})] == [403, 401]
    stranger = encode_jpeg(cover(2))
    assert client.post("/api/recognize?alpha=0.999999", content=stranger, headers=APP).json()["tickets"] == {}
    assert client.post("/api/recognize?top=5", content=stranger, headers=APP).status_code == 403


def test_a_batch_past_its_limits_is_refused(client, album, monkeypatch):
    monkeypatch.setattr(batches, "MOST_PICTURES", 2)
    monkeypatch.setattr(photos, "MOST_PICTURE_BYTES", 1000)
    asked = [("", album(0, 1, 2)), ("?preview=true", album(0, 1)), ("", album(0, 1))]
    statuses = [client.post(f"/api/recognize/batch{query}", content=file).status_code for query, file in asked]
    assert statuses == [413, 413, 200]


def test_unlisted_objects_are_numbered_and_cropped_with_the_rest(client, gallery, cover, sibling):
    gallery.add_many([cover(0), cover(1)], ["original", "other"])
    photo = encode_jpeg(np.hstack([sibling, cover(1)]))
    assert client.post("/api/recognize?all=true", content=photo).json()["unlisted"] == []
    answer = client.post("/api/recognize?all=true&unlisted=true&crops=true", content=photo).json()
    assert [match["label"] for match in answer["matches"] + answer["unlisted"]] == ["other", "original"]
    assert answer["numbers"] == [2, 1]
    assert np.abs(np.asarray(opened(answer["crops"][1]).resize((360, 480)), float) - sibling).mean() < 20
