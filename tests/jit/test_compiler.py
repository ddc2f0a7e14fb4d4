import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pytest

from bitprint.jit import compiler, signatures
from bitprint.jit.cache import KernelCache

PROGRAM = "import numpy; from bitprint.images import to_grey; print(to_grey(numpy.full((1, 1, 3), 9, 'u1'))[0, 0])"


def run(cache, first=""):
    environment = {**os.environ, "BITPRINT_CACHE": str(cache)}
    command = [sys.executable, "-B", "-c", f"{first}\n{PROGRAM}"]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True, timeout=120)


def add_one(value):
    return value + 1


def compiles(folder):
    """Whether a new dispatcher of `add_one` has to compile it."""
    dispatcher = numba.njit(add_one)
    dispatcher._cache = KernelCache(add_one, folder, dispatcher._cache)
    assert dispatcher(1) == 2
    return bool(dispatcher.stats.cache_misses)


def test_kernels_compile_once_with_one_notice(tmp_path):
    first, second = run(tmp_path), run(tmp_path)
    assert first.stdout == second.stdout == "9\n"
    assert (first.stderr.count("\n"), second.stderr) == (1, "")
    assert "compiling" in first.stderr


def test_kernels_run_with_nowhere_to_cache(tmp_path):
    (tmp_path / "file").touch()
    assert run(tmp_path / "file" / "cache").stdout == "9\n"


@pytest.mark.parametrize(
    "damage", [lambda code: b"", lambda code: code[:-100], lambda code: code[:500] + bytes(200) + code[700:]]
)
def test_a_damaged_file_is_made_again(tmp_path, damage):
    assert compiles(tmp_path)
    (path,) = tmp_path.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert [compiles(tmp_path), compiles(tmp_path)] == [True, False]


def test_a_full_disk_costs_only_time_and_leaves_nothing(tmp_path):
    pytest.importorskip("resource")
    assert run(tmp_path, "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))").stdout == "9\n"
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and path.name != "compiling.lock"]


@pytest.mark.parametrize("name", ["_rebuild", "_reduce"])
def test_a_change_inside_numba_costs_only_time(tmp_path, monkeypatch, name):
    monkeypatch.delattr(f"numba.core.compiler.CompileResult.{name}")
    assert [compiles(tmp_path), compiles(tmp_path)] == [True, True]


def test_the_key_follows_a_constant_in_another_file(tmp_path, monkeypatch):
    def key():
        compiler.source_key.cache_clear()
        compiler._source.cache_clear()
        return compiler.source_key("bitprint.search.votes")

    shutil.copytree(compiler.SOURCE_ROOT / "bitprint", tmp_path / "bitprint")
    before = key()
    with monkeypatch.context() as patch:
        patch.setattr(compiler, "SOURCE_ROOT", tmp_path)
        assert key() == before
        with (tmp_path / "bitprint/features/keypoints.py").open("a") as file:
            file.write("CANVAS = 512\n")
        assert key() != before
    assert key() == before


def test_the_list_of_kernels_is_nearly_current(tmp_path):
    """If not, run scripts/list_kernels.py. A few stale entries only slow a first run."""
    script = Path(__file__).parents[2] / "scripts" / "list_kernels.py"
    subprocess.run([sys.executable, script, tmp_path / "now.json"], check=True)
    now = json.loads((tmp_path / "now.json").read_text())
    assert sum(signatures.listed().get(name) == found for name, found in now.items()) >= 0.7 * len(now) > 0
    for name, found in now.items():
        assert [signatures.encoded(signatures.decoded(one)) for one in found] == found, name


@pytest.mark.skipif(sys.platform == "win32", reason="it compiles on one core")
def test_another_process_compiles_what_this_one_will_need(tmp_path):
    psutil = pytest.importorskip("psutil")
    first = """
import psutil, time
from bitprint.jit import ahead, compiler, signatures
ahead.core_count, ahead.MOST_COMPILERS = lambda: 2, 1
ahead.claim(list(signatures.listed())[-1], compiler.cache_folder())
while not list(compiler.cache_folder().rglob("_to_grey*.nbc")):
    time.sleep(0.05)
print(*[child.pid for child in psutil.Process().children()], end=" ")
"""
    done = run(tmp_path, first)
    compiler_pid, grey = map(int, done.stdout.split())
    assert (grey, done.stderr) == (9, "") and not psutil.pid_exists(compiler_pid)
