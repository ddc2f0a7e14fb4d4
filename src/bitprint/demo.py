"""Pictures for a first try: a few drawn covers, and a photo that shows some of them."""

from pathlib import Path

from bitprint import synthetic
from bitprint.images import encode_jpeg

COVERS = ("aurora", "basalt", "cinder", "delta", "ember", "fjord", "garnet", "harbour")
COVER_SIZE, PHOTO_SIZE = (360, 480), (1200, 720)
# (seed, centre, height) of each cover in the photo. The last is in no gallery, and should be left alone.
LAYOUT = ((1, (260, 350), 440), (5, (650, 400), 360), (99, (1000, 330), 330))


def write_pictures(folder: Path) -> tuple[Path, Path]:
    """Draw the pictures into a folder, and return the paths of the covers and of the photo."""
    covers, photo = folder / "covers", folder / "photo.jpg"
    covers.mkdir(parents=True, exist_ok=True)
    for seed, name in enumerate(COVERS):
        (covers / f"{name}.jpg").write_bytes(encode_jpeg(synthetic.artwork(seed, COVER_SIZE)))
    placed = [
        (synthetic.artwork(seed, COVER_SIZE), synthetic.pose(seed, COVER_SIZE, centre, height))
        for seed, centre, height in LAYOUT
    ]
    photo.write_bytes(encode_jpeg(synthetic.photograph(0, synthetic.scene(synthetic.clutter(0, PHOTO_SIZE), placed))))
    return covers, photo
