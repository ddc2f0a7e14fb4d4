"""CSV files as spreadsheets and people save them, and as spreadsheets can safely open them."""

import csv
import io
import math
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path
from typing import Any, TypeAlias

from bitprint.errors import TableError

Column: TypeAlias = str | tuple[str, ...]  # a column's name, or its name followed by others that it may go by

DELIMITERS = ",;\t|"
HEADER_ROWS = 50  # titles and notes above the header never run longer
MAX_TABLE_BYTES = 1_000_000_000  # room for ten million rows of paths and labels
FORMULA = re.compile(r"'*\s*[=+\-@]")  # how a formula starts, behind any apostrophes that already guard it
FENCE = re.compile(r"```\w*")  # a table that was pasted from a chat or a Markdown page has these lines around it
RESAVE = 'save it from the spreadsheet as "CSV UTF-8"'


@dataclass(frozen=True)
class Row:
    """The text of each cell, by column name, and the line of the file on which the row starts."""

    line: int
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells[column]


def read_table(path: str | os.PathLike[str], required: Sequence[Column], optional: Sequence[Column] = ()) -> list[Row]:
    """The rows below the header, which is the first row that names every `required` column.

    Names match whatever their case and spacing. The columns asked for are keyed by their first name as given here,
    and all others as the file spells them. Every cell stays text, less the spaces around it; a missing one is "".
    Empty rows and repeats of the header are passed over.
    """
    try:
        text = read_text(Path(path))
        delimiter, header = _find_header(text, required)
        names = _column_names(header, [*required, *optional])
        records = _records(text, delimiter, strict=True)
        return [_row(line, cells, names) for line, cells in records if line > header[0] and cells != header[1]]
    except TableError as error:
        raise TableError(f"{os.fspath(path)}: {error}") from None


@contextmanager
def write_table(path: str | os.PathLike[str], columns: Sequence[str]) -> Iterator[Callable[[Iterable[object]], None]]:
    """Yield a function that writes one row and flushes it. None is an empty cell.

    Text that a spreadsheet would run as a formula gets a leading apostrophe, which `read_table` takes off again.
    The file starts with a byte order mark, without which Excel misreads UTF-8.
    """

    def write(cells: Iterable[object]) -> None:
        with writing(path):
            writer.writerow(map(_guarded, cells))
            file.flush()

    with writing(path):
        file = Path(path).open("w", encoding="utf-8-sig", errors="backslashreplace", newline="")  # noqa: SIM115
    try:
        writer = csv.writer(file)
        write(columns)
        yield write
    finally:
        with writing(path):
            file.close()


def table_bytes(columns: Sequence[str], rows: Iterable[Iterable[object]]) -> bytes:
    """The file that `write_table` would write."""
    text = io.StringIO(newline="")
    csv.writer(text).writerows(map(_guarded, cells) for cells in (columns, *rows))
    return text.getvalue().encode("utf-8-sig", "backslashreplace")


def json_safe(value: Any) -> Any:
    """Nested results as JSON can hold them: keys as text, None for what is not finite, and text for other objects."""
    if isinstance(value, Mapping):
        return {str(key): json_safe(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [json_safe(entry) for entry in value]
    if isinstance(value, Real) and not isinstance(value, bool):
        return int(value) if isinstance(value, Integral) else float(value) if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | bool) else str(value)


@contextmanager
def writing(path: str | os.PathLike[str]) -> Iterator[None]:
    """Turn a failure to write a file of results into one line that names it and the cause."""
    try:
        yield
    except OSError as error:
        raise TableError(f"{os.fspath(path)}: cannot be written: {error.strerror}") from None


def _guarded(cell: object) -> object:
    if cell is None or isinstance(cell, int | float):
        return cell
    return f"'{cell}" if FORMULA.match(str(cell)) else cell


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def read_text(path: Path) -> str:
    """A table's file as text. The error does not name the file."""
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise TableError(f"the file is over the limit of {MAX_TABLE_BYTES // 10**9} GB")
        return path.read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise TableError(str(error.strerror)) from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise TableError(f"line {line} is not UTF-8 text; {RESAVE}") from None


def _records(text: str, delimiter: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """Each row that holds anything, with its first line, and without the empty cells at its end."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for record in reader:
            cells = [cell.rstrip("\0").strip() for cell in record]
            while cells and not cells[-1]:
                cells.pop()
            if cells and not (len(cells) == 1 and FENCE.fullmatch(cells[0])):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise TableError(f"line {line}: a quotation mark is out of place or never closed ({error})") from None


def _find_header(text: str, required: Sequence[Column]) -> tuple[str, tuple[int, list[str]]]:
    """The delimiter, and the header with its line. A `sep=` line needs no reading: the header shows the same."""
    found = {}
    for delimiter in DELIMITERS:
        for _, (line, cells) in zip(range(HEADER_ROWS), _records(text, delimiter, strict=False), strict=False):
            if all(_places(column, cells) for column in required):
                found[delimiter] = line, cells
                break
    if not found:
        wanted = " and ".join(f'"{_names(column)[0]}"' for column in required)
        raise TableError(f"no row names the columns {wanted}; add a header row that does, and {RESAVE}")
    return max(found.items(), key=lambda entry: len(entry[1][1]))


def _names(column: Column) -> tuple[str, ...]:
    return (column,) if isinstance(column, str) else column


def _key(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name).casefold()


def _places(column: Column, header: list[str]) -> list[int]:
    """Where the header has the first of the column's names that it has at all."""
    matches = ([at for at, cell in enumerate(header) if _key(cell) == _key(name)] for name in _names(column))
    return next(filter(None, matches), [])


def _column_names(header: tuple[int, list[str]], known: Sequence[Column]) -> list[str]:
    line, cells = header
    names = [_unguarded(cell) for cell in cells]
    for column in known:
        for place in _places(column, cells):
            names[place] = _names(column)[0]
    seen = set()
    for name in filter(None, names):
        if name in seen:
            raise TableError(f'line {line}: two columns are called "{name}"; rename or remove one')
        seen.add(name)
    return names


def _row(line: int, cells: list[str], names: list[str]) -> Row:
    if len(cells) > len(names):
        raise TableError(
            f'line {line}: "{cells[len(names)]}" stands beyond the last column; '
            "name that column, or put quotation marks around a cell that holds the delimiter"
        )
    padded = cells + [""] * (len(names) - len(cells))
    return Row(line, {name: _unguarded(cell) for name, cell in zip(names, padded, strict=True) if name})
