"""Run the Dockerfile's steps without a container builder, in a scratch folder that stands for the image's root.

It installs the copied files, compiles the kernels and starts the entry point, on loopback. It does not try the base
image or the user, and it takes the dependencies from the Python that runs it.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from bitprint import synthetic
from bitprint.images import encode_jpeg

PROJECT = Path(__file__).parents[1]
IMAGE_PATH = re.compile(r"(?<![\w/])/(?=build|data|var/)")


def build(root: Path) -> tuple[list[str], dict[str, str]]:
    """The entry point and its environment."""
    programs = os.pathsep.join([str(root / "site" / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]])
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("BITPRINT_")}
    environment = inherited | {"PATH": programs, "PYTHONPATH": str(root / "site")}
    steps = [line.split(" ", 1) for line in (PROJECT / "Dockerfile").read_text().splitlines() if line[:1].isupper()]
    for verb, words in steps:
        words = IMAGE_PATH.sub(f"{root}/", words)
        if verb == "COPY":
            *sources, target = words.split()
            for source in (PROJECT / name for name in sources):
                Path(target).mkdir(parents=True, exist_ok=True)
                shutil.copytree(source, target, dirs_exist_ok=True) if source.is_dir() else shutil.copy(source, target)
        elif verb == "ENV":
            environment.update([words.split("=", 1)])
        elif verb == "RUN":
            words = re.sub(r"useradd .* -o \w+", "install -d", words)
            words = words.replace("pip install", f"python -m pip install -q --no-deps --target {root}/site")
            subprocess.run(words, shell=True, check=True, cwd=root, env=environment)
        elif verb == "ENTRYPOINT":
            return json.loads(words), environment
    raise SystemExit("the Dockerfile has no entry point")


def check(entry_point: list[str], environment: dict[str, str]) -> None:
    keyless = subprocess.run([*entry_point, "--port", "0"], env=environment, capture_output=True, text=True, timeout=60)
    assert "needs an API key" in keyless.stderr, keyless.stderr
    compiled = set(Path(environment["BITPRINT_CACHE"]).rglob("*"))
    command, picture = [*entry_point, "--host", "127.0.0.1", "--port", "0"], encode_jpeg(synthetic.artwork(1))
    keyed = environment | {"BITPRINT_API_KEY": "key"}
    with subprocess.Popen(command, env=keyed, stderr=subprocess.PIPE, text=True) as server:
        try:
            news = server.stderr.readline()
            assert news.startswith("serving"), news
            with httpx.Client(base_url=news.split()[-1], headers={"X-API-Key": "key"}, trust_env=False) as client:
                client.get("/page/main.js").raise_for_status()
                client.post("/api/references?label=a", content=picture).raise_for_status()
                assert client.post("/api/recognize?all=true", content=picture).json()["status"] == "match"
        finally:
            server.terminate()
    assert server.returncode == 0
    assert set(Path(environment["BITPRINT_CACHE"]).rglob("*")) == compiled, "the server had to compile kernels"


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        check(*build(Path(scratch)))
    print("The Dockerfile's steps run.")
