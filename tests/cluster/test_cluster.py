import os
import shutil
import signal

import pytest
from distributed import Client, LocalCluster
from PIL import Image

from bitprint import Gallery, synthetic
from bitprint.cluster import Cluster, ShardedGallery
from bitprint.errors import GalleryError, UnknownReferenceError
from bitprint.images import encode_jpeg


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options, worker_dashboard_address="127.0.0.1:0") as cluster, Client(cluster) as client:
        yield client


def killing_a_worker(client, items, after):
    client.wait_for_workers(2)
    victim = min(client.run(os.getpid).values())
    for count, item in enumerate(items):
        if count == after:
            os.kill(victim, signal.SIGKILL)
        yield item


def test_bulk_work_survives_a_killed_worker(client, cover, tmp_path):
    pictures = [encode_jpeg(cover(seed, (120, 160))) for seed in range(100)] + [b"junk"]
    with Cluster(client.scheduler.address) as cluster, Gallery(tmp_path / "g") as gallery:
        report = cluster.add_many(gallery, killing_a_worker(client, pictures, 40), map(str, range(101)))
        assert ([added.label for added in report.added], len(report.skipped)) == (list(map(str, range(100))), 1)
        results = list(cluster.recognize_many(gallery, killing_a_worker(client, pictures, 40)))
        assert results == list(gallery.recognize_many(pictures))
        assert [result.best.label for result in results[:100]] == list(map(str, range(100)))


@pytest.mark.usefixtures("apart")
def test_shards_answer_as_one_gallery_with_twins_apart_and_a_worker_killed(client, cover, shoot, tmp_path):
    pictures = {f"card{seed}": synthetic.card(seed) for seed in range(8)}
    pictures |= {"a": cover(0), "d": cover(0), "red": cover(4), "blue ": cover(4)[..., ::-1]}
    photos = [shoot(picture)[0] for picture in (cover(0), cover(4), synthetic.card(3), synthetic.card(100), cover(9))]
    one = Gallery()
    one.add_many(pictures.values(), pictures, channels="rgb")

    def told(results):
        return [(result.status, {match.label for match in result.candidates[: result.tied]}) for result in results]

    client.wait_for_workers(2)
    with ShardedGallery(tmp_path / "s", client) as sharded:
        ids = {added.label: added.id for added in sharded.add_many(pictures.values(), pictures, channels="rgb").added}
        assert ids["a"] % 2 != ids["d"] % 2
        assert ids["red"] % 2 != ids["blue "] % 2
        expected = told(one.recognize_many(photos))
        assert [status for status, _ in expected] == ["ambiguous", "match", "match", "unknown", "unknown"]
        assert told(map(sharded.recognize, killing_a_worker(client, photos, 2))) == expected
        client.wait_for_workers(2)
        assert told(sharded.recognize_many([*photos, b"junk"])) == [*expected, ("unknown", set())]
        assert told(sharded.recognize_many(killing_a_worker(client, photos * 7, 33))) == expected * 7
        assert sharded.remove("a")[0].id == ids["a"]
        assert sharded.recognize(photos[0]).best.reference_id == ids["d"]


def test_shards_can_be_managed_without_a_cluster(covers_folder, cover, tmp_path):
    assert len(ShardedGallery(tmp_path / "s", shards=3).add_folder(covers_folder).added) == 6
    sharded = ShardedGallery(tmp_path / "s")
    assert len(sharded.add_folder(covers_folder).unchanged) == len(sharded) == len(list(sharded)) == 6
    (edited,) = sharded.edit("cover2", rename="two")
    assert sharded.get(edited.id) == edited
    assert sharded.recognize(cover(2), labels=["two"]).best.reference_id == edited.id
    sharded.add(cover(7), "two", replace=True)
    assert len(sharded.views("two")) == 1
    with pytest.raises(UnknownReferenceError, match="999"):
        sharded.remove(id=999)
    with pytest.raises(GalleryError):
        ShardedGallery(covers_folder, shards=2)


def test_shards_know_a_picture_and_a_label_wherever_they_are(covers_folder, cover, tmp_path):
    folder = tmp_path / "copies"
    folder.mkdir()
    for number in range(6):
        shutil.copy(covers_folder / "cover0.jpg", folder / f"copy{number}.jpg")
    (folder / "logo.svg").touch()
    sharded = ShardedGallery(tmp_path / "s", shards=4)
    report = sharded.add_folder(folder)
    assert (len(report.added), len(report.unchanged), len(report.skipped)) == (1, 5, 1)
    assert "SVG" in report.skipped[0].reason
    assert sharded.add(covers_folder / "cover0.jpg").id == report.added[0].id
    for seed, label in enumerate("abcd", 1):
        sharded.edit(id=report.added[0].id, rename=label, metadata={"year": seed})
        assert sharded.add(cover(seed), label).metadata == {"year": seed}


def test_a_cluster_adds_pages_in_detail_and_backs_shards_up(client, cover, tmp_path):
    first, second = (Image.fromarray(cover(seed)).resize((1500, 2000)) for seed in range(2))
    first.save(tmp_path / "album.tif", save_all=True, append_images=[second])
    with Cluster(client) as cluster, Gallery() as gallery, ShardedGallery(tmp_path / "s", client) as sharded:
        for each, report in (
            (gallery, cluster.add_many(gallery, [tmp_path / "album.tif"], detail=True)),
            (sharded, sharded.add_many([tmp_path / "album.tif"], detail=True)),
        ):
            assert sorted(added.label for added in report.added) == ["album page 1", "album page 2"]
            assert len(each.add_many([tmp_path / "album.tif"], detail=True).unchanged) == 2
        sharded.backup(tmp_path / "copy")
        assert list(ShardedGallery(tmp_path / "copy")) == list(sharded)
