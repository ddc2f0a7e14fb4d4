import os
import shutil
import subprocess
import sys

from bitprint.jit import compiler

PROGRAM = "import numpy; from bitprint.images import to_grey; print(to_grey(numpy.full((1, 1, 3), 9, 'u1'))[0, 0])"


def run(cache):
    environment = {**os.environ, "BITPRINT_CACHE": str(cache)}
    return subprocess.run([sys.executable, "-c", PROGRAM], env=environment, capture_output=True, text=True, check=True)


def test_kernels_compile_once_with_one_notice(tmp_path):
    first, second = run(tmp_path), run(tmp_path)
    assert first.stdout == second.stdout == "9\n"
    assert (first.stderr.count("\n"), second.stderr) == (1, "")
    assert "compiling" in first.stderr


def test_kernels_run_with_nowhere_to_cache(tmp_path):
    (tmp_path / "file").touch()
    assert run(tmp_path / "file" / "cache").stdout == "9\n"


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
