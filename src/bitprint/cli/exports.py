"""The pictures that `recognize` and `count` save: annotated photos, and crops."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from PIL import Image

from bitprint.crops import crop
from bitprint.drawing import render
from bitprint.drawing.legend import Pictures
from bitprint.errors import ArgumentError
from bitprint.images import Page, load
from bitprint.images.folders import CROP_SUFFIX, DRAWN_SUFFIX
from bitprint.outputs import Output
from bitprint.parallel import ordered_map
from bitprint.reading_order import Placed, in_reading_order
from bitprint.results import Result
from bitprint.tables import writing

Photo = Path | Page
Outcome = tuple[Photo, list[Result]]

DRAWING = Output("a drawing", b"\xff\xd8\xff", pictorial=True)  # any JPEG, since the name marks it
CROP = Output("a crop", b"bitprint crop", pictorial=True)
DRAWN_SIDE = 2048  # pixels; a larger photo is drawn at this size
QUALITY = 92
PART_BYTES = 100  # of a photo's name, and of a label, in a file's name; file systems allow 255 in all


class Folder:
    """Hands out names for one kind of picture. None is given twice, or is an input's or another kind of file's."""

    def __init__(self, path: Path, output: Output, suffix: str, inputs: Iterable[Path]) -> None:
        with writing(path):
            path.mkdir(parents=True, exist_ok=True)
        self.path, self.output, self.suffix = path, output, suffix
        self._taken = {os.path.realpath(file).casefold() for file in inputs}
        self._tries: Counter[str] = Counter()

    def claim(self, stem: str) -> Path:
        """STEM with the suffix; or if that is not free, STEM-2, STEM-3 and so on."""
        while True:
            self._tries[stem] += 1
            file = self.path / f"{stem}{f'-{self._tries[stem]}' * (self._tries[stem] > 1)}{self.suffix}"
            if (key := os.path.realpath(file).casefold()) not in self._taken and self._may_write(file):
                self._taken.add(key)
                return file

    def _may_write(self, file: Path) -> bool:
        with suppress(ArgumentError):
            self.output.check(file)
            return True
        return not os.path.lexists(file)


def saved(
    outcomes: Iterable[Outcome],
    gallery: Pictures,
    inputs: list[Path],
    draw: Path | None,
    crops: Path | None,
    points: bool,
) -> Iterator[Outcome]:
    """The outcomes, each once it is drawn as NAME.found.jpg and its objects saved as NAME-NUMBER-LABEL.crop.jpg."""
    drawings = draw and Folder(draw, DRAWING, DRAWN_SUFFIX, inputs)
    cuttings = crops and Folder(crops, CROP, CROP_SUFFIX, inputs)

    def named(outcome: Outcome) -> tuple[Outcome, Path | None, list[tuple[Placed, Path]]]:
        photo, results = outcome
        if any(result.error for result in results):
            return outcome, None, []
        stem, objects = _stem(photo), in_reading_order(results)
        targets = [(one, cuttings.claim(f"{stem}-{one.number:02}-{_word(one)}")) for one in objects] if cuttings else []
        return outcome, drawings.claim(stem) if drawings else None, targets

    def save(job: tuple[Outcome, Path | None, list[tuple[Placed, Path]]]) -> Outcome:
        (photo, results), drawing, targets = job
        if drawing or targets:
            picture = load(photo)
            for placed, target in targets:
                _save(crop(picture, placed.match), target, comment=CROP.signature)
            if drawing:
                pixels = picture.rgb(picture.size_within(DRAWN_SIDE))
                _save(render(pixels, picture.size, results, gallery, points), drawing)
        return photo, results

    return ordered_map(save, map(named, outcomes))


def _save(image: Image.Image, file: Path, comment: bytes | None = None) -> None:
    with writing(file):
        image.save(file, "JPEG", quality=QUALITY, comment=comment)


def _stem(photo: Photo) -> str:
    if isinstance(photo, Page):
        return f"{_shortened(photo.path.stem if photo.path else '')}-page{photo.number}"
    return _shortened(photo.stem)


def _word(placed: Placed) -> str:
    """An object's label with nothing that a file system or a shell would misread; or else what kind it is."""
    if placed.result.best:
        return _shortened(re.sub(r"[^\w-]+", "_", placed.match.label).strip("_"))
    return "ambiguous" if placed.result.rivals else "unlisted"


def _shortened(text: str) -> str:
    return text.encode(errors="backslashreplace")[:PART_BYTES].decode(errors="ignore")
