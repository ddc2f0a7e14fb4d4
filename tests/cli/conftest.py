import pytest

from bitprint import Gallery, synthetic
from bitprint.images import encode_jpeg


@pytest.fixture(scope="session")
def shop(tmp_path_factory, cover):
    """A folder with the gallery `g`, and `page.jpg`, which shows "a", "../b" over "a", and "x" or "y"."""
    folder = tmp_path_factory.mktemp("shop")
    with Gallery(folder / "g") as gallery:
        metadata = [{"price": 2.5, "row": "top"}, {"price": "=1+1"}, {"price": 4, "set": 1}, {"price": 4, "set": 2}]
        gallery.add_many([cover(seed) for seed in (1, 2, 3, 3)], ["a", "../b", "x", "y"], metadata, channels="rgb")
    laid = [
        (cover(seed), synthetic.pose(0, (360, 480), (230 + 400 * (k % 2), 230 + 430 * (k // 2)), 340))
        for k, seed in enumerate((1, 2, 1, 3))
    ]
    (folder / "page.jpg").write_bytes(encode_jpeg(synthetic.scene(synthetic.clutter(0, (860, 900)), laid)))
    return folder
