"""The files that `recognize` writes beside its output: a spreadsheet, and annotated photos."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import numpy as np

from bitprint.drawing import render
from bitprint.drawing.annotate import Pictures
from bitprint.images import encode_jpeg, load
from bitprint.outputs import Output
from bitprint.parallel import ordered_map
from bitprint.results import Result
from bitprint.tables import writing

COLUMNS = ("image", "status", "label", "p_value", "margin", "rivals", "metadata", "corners", "error")
DRAWN_SIDE = 2048  # pixels; a larger photo is drawn at this size
DRAWN_SUFFIX = ".found.jpg"
Outcome = tuple[Path, list[Result]]


@contextmanager
def spreadsheet(path: Path, photos: list[Path]) -> Iterator[Callable[[Path, list[Result]], None]]:
    """Yield a function that writes a photo's rows: one for each object, or one to say that there is none."""
    with Output("the answers of recognize", ",".join(COLUMNS).encode()).table(path, COLUMNS, photos) as write:

        def add(photo: Path, results: list[Result]) -> None:
            for result in results or [Result("unknown")]:
                cells = _cells(result)
                write([str(photo), *(cells.get(column) for column in COLUMNS[1:])])

        yield add


def _cells(result: Result) -> dict[str, object]:
    cells: dict[str, object] = {"status": "error" if result.error else result.status, "error": result.error}
    if result.tied:
        first = result.candidates[0]
        cells |= {"p_value": first.p_value, "corners": json.dumps(first.corners.round(1).tolist())}
    if result.rivals:
        cells["rivals"] = json.dumps([rival.label for rival in result.rivals], ensure_ascii=False)
    if result.best:
        metadata = json.dumps(result.best.metadata, ensure_ascii=False) if result.best.metadata else None
        cells |= {"label": result.best.label, "margin": round(result.best.margin, 3), "metadata": metadata}
    return cells


def drawn(outcomes: Iterable[Outcome], folder: Path, gallery: Pictures, photos: list[Path]) -> Iterator[Outcome]:
    """The outcomes, each once its photo is drawn as NAME.found.jpg. No drawing replaces another, or a photo."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    taken = {photo.name.casefold() for photo in photos if photo.parent.resolve() == folder.resolve()}

    def named(outcome: Outcome) -> tuple[Outcome, Path]:
        stem = outcome[0].stem[:60]
        names = (f"{stem}{f'-{number}' if number > 1 else ''}{DRAWN_SUFFIX}" for number in count(1))
        name = next(name for name in names if name.casefold() not in taken)
        taken.add(name.casefold())
        return outcome, folder / name

    def save(job: tuple[Outcome, Path]) -> Outcome:
        (photo, results), target = job
        if not any(result.error for result in results):
            picture = load(photo)
            image = render(picture.rgb(picture.size_within(DRAWN_SIDE)), picture.size, results, gallery)
            with writing(target):
                target.write_bytes(encode_jpeg(np.asarray(image)))
        return photo, results

    return ordered_map(save, map(named, outcomes))
