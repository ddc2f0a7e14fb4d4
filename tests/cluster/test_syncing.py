import random

import pytest
from PIL import Image

from bitprint import Gallery
from bitprint.cluster import ShardedGallery, syncing
from bitprint.errors import ArgumentError
from bitprint.images import encode_jpeg


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "pictures").mkdir()
    return tmp_path / "pictures"


@pytest.fixture
def jpeg(cover):
    return lambda seed: encode_jpeg(cover(seed, (120, 160)))


def held(gallery):
    return sorted((found.label, gallery.picture(found.id)) for found in gallery)


@pytest.mark.parametrize("seed", range(4))
def test_shards_follow_a_folder_as_one_gallery_does(folder, jpeg, tmp_path, seed):
    rng, fresh, names = random.Random(seed), iter(range(100)), [folder / f"{name}.jpg" for name in "abcdefgh"]
    (folder / "kept.jpg").write_bytes(jpeg(next(fresh)))
    with Gallery() as one, ShardedGallery(tmp_path / "s", shards=3) as sharded:
        for _ in range(8):
            for _ in range(3):
                first, second = rng.sample(names, 2)
                action = rng.choice(["write", "delete", "rename", "swap"]) if first.exists() else "write"
                if action == "write":
                    first.write_bytes(jpeg(next(fresh)))
                elif action == "delete":
                    first.unlink()
                elif action == "swap" and second.exists():
                    content = second.read_bytes()
                    first.replace(second)
                    first.write_bytes(content)
                else:
                    first.replace(second)
            one.add_folder(folder, sync=True)
            sharded.add_folder(folder, sync=True)
            assert held(sharded) == held(one)


def test_a_renamed_file_keeps_its_reference_and_takes_no_other_item_s_label(folder, jpeg, tmp_path, command):
    (folder / "a.jpg").write_bytes(jpeg(0))
    assert command("add", tmp_path / "s", folder, "--shards", 2, "--sync", "--set", "year=1999")[0] == 0
    with ShardedGallery(tmp_path / "s") as sharded:
        (before,), other = sharded.views("a"), sharded.add(jpeg(1), "d")
        assert before.id % 2 != other.id % 2
        (folder / "a.jpg").rename(folder / "d.jpg")
        (after,) = sharded.add_folder(folder, sync=True).updated
        assert (after.id, after.label, after.metadata) == (before.id, "d (2)", {"year": "1999"})
        assert (sharded.add_folder(folder, sync=True).unchanged, sharded.views("d")) == ([after], [other])


def test_the_pages_of_a_half_written_file_stay_in_every_shard(folder, cover, tmp_path):
    first, *rest = (Image.fromarray(cover(seed, (120, 160))) for seed in range(6))
    first.save(folder / "album.tif", save_all=True, append_images=rest)
    with ShardedGallery(tmp_path / "s", shards=2) as sharded:
        assert {found.id % 2 for found in sharded.add_folder(folder, sync=True).added} == {0, 1}
        (folder / "album.tif").write_bytes(b"II")
        assert (len(sharded.add_folder(folder, sync=True).skipped), len(sharded)) == (1, 6)
        first.save(folder / "album.tif", save_all=True, append_images=rest[:1])
        assert (len(sharded.add_folder(folder, sync=True).removed), len(sharded)) == (4, 2)


def test_a_worker_that_does_not_see_the_folder_refuses(tmp_path):
    with pytest.raises(ArgumentError, match="does not see"):
        syncing._stamps(Gallery(), [tmp_path / "elsewhere"])
