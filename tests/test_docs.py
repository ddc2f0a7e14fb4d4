"""The manual's examples run as written, in the folder that the demo makes."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from PIL import Image

from bitprint.demo import write_pictures

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Names that the pages use for the reader's own files, and the demo's picture that stands in for each.
STAND_INS = {
    "covers/aurora.jpg": [
        "dune.jpg",
        "scan.png",
        "a.png",
        "more/1.jpg",
        "IMG_0012.jpg",
        "IMG_0013.jpg",
        "covers/dune.jpg",
    ],
    "covers/ember.jpg": ["emma.jpg", "b.png", "covers/emma.jpg"],
    "photo.jpg": ["cat.jpg", "IMG_0014.jpg"],
}
# These need a server, a cluster or a camera; the tests of those packages cover them.
LIVE = ("server", "pastec", "cluster", "video")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if page.stem not in LIVE], ids=lambda page: page.name)
def test_the_examples_run(page, command, tmp_path, monkeypatch):
    lines = [line for block in blocks(page, "sh") for line in block.splitlines() if line.startswith("bitprint ")]
    monkeypatch.chdir(tmp_path)
    shutil.copytree(write_pictures(tmp_path)[0], "emblems")
    for original, names in STAND_INS.items() if page.stem in ("classifiers", "evaluate") else ():
        for name in names:
            Path(name).parent.mkdir(exist_ok=True)
            shutil.copy(original, name)
    first, *others = map(Image.open, sorted(Path("covers").iterdir())[:2])
    first.save("album.pdf", save_all=True, append_images=others)
    for table in blocks(page, "csv"):
        Path("truth.csv" if table.startswith("query") else "books.csv").write_text(table)
    for line in lines:
        code, _, err = command(*shlex.split(line, comments=True)[1:])
        assert code == 0, f"{line}\n{err}"
    exec("\n".join(blocks(page, "python")), {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for target, _, heading in re.findall(r"\]\((?!http)([^)#]*)(#([^)]*))?\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles], heading
