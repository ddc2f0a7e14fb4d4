"""A photo's results as printed lines, and as rows of a spreadsheet."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bitprint.cli.console import say
from bitprint.counting import metadata_cells, metadata_columns, shared_metadata
from bitprint.outputs import Output
from bitprint.reading_order import Placed, in_reading_order
from bitprint.results import Match, Result

FIRST_COLUMNS = ("image", "status", "label", "p_value", "margin", "rivals", "metadata", "corners", "error")
COLUMNS = (*FIRST_COLUMNS, "object", "row", "place", "resembles", "coverage", "differences", "candidates")
ANSWERS = Output("the answers of recognize", ",".join(FIRST_COLUMNS).encode())


def print_results(photo: object, results: list[Result], top: int | None = None) -> None:
    """A line for each object in a photo, or one to say that there is none. `top` candidates follow each."""
    for result in results or [Result("unknown")]:
        if result.best:
            say(photo, "match", result.best.label, f"p={result.best.p_value:.1g}", _where(result.best))
        elif result.rivals:
            say(photo, "ambiguous", *(rival.label for rival in result.rivals))
        elif result.resembles:
            say(photo, "unknown", f"resembles {result.resembles.label}", _where(result.resembles))
        else:
            say(photo, "unknown")
        for rank, match in enumerate(result.candidates[: top or 0], 1):
            say(photo, f"candidate {rank}", match.label, f"p={match.p_value:.1g}", _where(match))


@contextmanager
def spreadsheet(path: Path, top: int | None) -> Iterator[Callable[[object, list[Result]], None]]:
    """Yield a function that writes a photo's rows: one for each object, or one to say that there is none.

    Rows are saved as they come. Only at the end are the metadata keys known, so then the file is written again with
    a column for each.
    """
    rows: list[tuple[list[object], dict[str, Any]]] = []
    with ANSWERS.table(path, COLUMNS) as write:

        def add(photo: object, results: list[Result]) -> None:
            objects = [(placed.result, _object_cells(placed)) for placed in in_reading_order(results)]
            for result, cells in objects or [(results[0] if results else Result("unknown"), {})]:
                cells |= {"image": str(photo), "status": "error" if result.error else result.status}
                cells |= {"error": result.error, "candidates": _json([m.label for m in result.candidates[: top or 0]])}
                rows.append(([cells.get(name) for name in COLUMNS], shared_metadata(result.candidates[: result.tied])))
                write(rows[-1][0])

        yield add
    keys = list(dict.fromkeys(key for _, metadata in rows for key in metadata))
    if keys and path.is_file():
        with ANSWERS.table(path, [*COLUMNS, *metadata_columns(keys, COLUMNS)]) as write:
            for row, metadata in rows:
                write([*row, *metadata_cells(metadata, keys)])


def _where(match: Match) -> str:
    return " ".join(f"({x:.0f},{y:.0f})" for x, y in match.corners) + " mirrored" * match.mirrored


def _object_cells(placed: Placed) -> dict[str, object]:
    result, match = placed.result, placed.match
    cells: dict[str, object] = {
        "p_value": match.p_value,
        "rivals": _json([rival.label for rival in result.rivals]),
        "corners": _json(match.corners.round(1).tolist()),
        "object": placed.number,
        "row": placed.row,
        "place": placed.place,
        "resembles": None if result.tied else match.label,
        "coverage": round(match.coverage, 3),
        "differences": _json(match.differences.round(1).tolist()),
    }
    if result.best:
        cells |= {"label": match.label, "margin": round(match.margin, 3), "metadata": _json(match.metadata)}
    return cells


def _json(value: list | dict) -> str | None:
    """An empty value is an empty cell."""
    return json.dumps(value, ensure_ascii=False) if value else None
