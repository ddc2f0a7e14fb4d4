import subprocess
import sys

import pytest
from numba.core.dispatcher import Dispatcher

import bitprint


def test_importing_and_help_load_no_heavy_library():
    program = "import sys, bitprint.cli; bitprint.cli.app(['--help'], standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert "recognize" in loaded
    assert not {"numpy", "numba", "cv2", "PIL", "scipy", "sklearn", "matplotlib", "fastapi", "dask"} & set(loaded)


def test_every_public_name_loads():
    assert all(getattr(bitprint, name).__name__ == name for name in bitprint.__all__)
    with pytest.raises(AttributeError):
        bitprint.nothing  # noqa: B018


def test_no_kernel_of_recognition_is_compiled_twice(covers_folder, cover, shoot, tmp_path):
    """A second signature, as for a read-only or strided array, would mean a wait long after the first run."""
    with bitprint.Gallery(tmp_path / "g") as gallery:
        gallery.add_folder(covers_folder)
        gallery.add(cover(0)[::-1, ::-1, 0], "twin")
        gallery.recognize_all(shoot(cover(0))[0], mirror=True, labels=["twin"])
        gallery.recognize(cover(0)[:3, :3])
    rooms = tuple(f"bitprint.{room}" for room in ("images", "features", "search", "verify", "gallery"))
    kernels = [
        value
        for name, module in list(sys.modules.items())
        for value in vars(module).values()
        if name.startswith(rooms) and isinstance(value, Dispatcher) and not value.targetoptions.get("forceinline")
    ]
    assert len(kernels) > 15
    assert [kernel.__name__ for kernel in kernels if len(kernel.signatures) > 1] == []


def test_classifying_does_not_load_scikit_learn():
    program = "import sys, bitprint.classifiers; sys.exit('sklearn' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)
