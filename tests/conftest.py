import signal
import sys
from functools import cache
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import bitprint
import bitprint.gallery
from bitprint import synthetic
from bitprint.cli import main
from bitprint.images import encode_jpeg

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# A shell's background job starts with Ctrl-C ignored, and the tests that send it would then wait for ever.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def real_data():
    """Other people's pictures, which are kept outside the project."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("no real pictures beside the project")
    return folder


@pytest.fixture(scope="session")
def cover():
    """cover(seed): a drawn 360 x 480 picture."""
    return cache(synthetic.artwork)


@pytest.fixture(scope="session")
def shoot():
    """shoot(picture, seed): a JPEG photo of it on a cluttered ground, and its true corners."""
    ground = cache(synthetic.clutter)

    def photo_of(picture, seed=0, height=480):
        corners = synthetic.pose(seed, picture.shape[1::-1], (512, 384), height)
        return encode_jpeg(synthetic.photograph(seed, synthetic.scene(ground(seed % 3), [(picture, corners)]))), corners

    return photo_of


@pytest.fixture(scope="session")
def covers_folder(tmp_path_factory, cover):
    """cover0.jpg to cover5.jpg. Copy it before changing it."""
    folder = tmp_path_factory.mktemp("covers")
    for seed in range(6):
        (folder / f"cover{seed}.jpg").write_bytes(encode_jpeg(cover(seed)))
    return folder


@pytest.fixture(scope="session")
def covers_gallery(covers_folder):
    """Those covers, in memory. Do not change it."""
    gallery = bitprint.Gallery()
    gallery.add_folder(covers_folder)
    return gallery


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """command(*arguments): run `bitprint` in this process; gives its exit code, output and messages."""
    monkeypatch.setenv("BITPRINT_CACHE", str(tmp_path / "cache"))

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["bitprint", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return run
