"""A gallery's metadata as a table with a row for each label, to be edited in a spreadsheet and read back."""

import json
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any

from bitprint.counting import metadata_cells, metadata_columns
from bitprint.errors import TableError
from bitprint.gallery.listing import FILE, LABEL
from bitprint.outputs import Output
from bitprint.results import Reference, Skipped
from bitprint.tables import Row, read_table

OUTPUT = Output("a table of labels")
NUMBER = re.compile(r"[+-]?[0-9]{1,99}(\.[0-9]{1,99})?([eE][+-]?[0-9]{1,2})?")
DECIMAL_COMMA = re.compile(r"[+-]?[0-9]+,([0-9]{1,2}|[0-9]+E[+-][0-9]+)")  # but 1,234 may be a thousand
Changes = dict[str, Any]


class LabelTable:
    """The labels of some references. Where a label's views differ, a key has its oldest view's value."""

    def __init__(self, references: Iterable[Reference]) -> None:
        self._metadata: dict[str, dict[str, Any]] = defaultdict(dict)
        for reference in references:
            for key, value in reference.metadata.items():
                self._metadata[reference.label].setdefault(key, value)
            self._metadata.setdefault(reference.label, {})
        self._keys = list({key: None for metadata in self._metadata.values() for key in metadata})
        self._columns = metadata_columns([key.strip() or "(no name)" for key in self._keys], [LABEL])
        self._key_of_column = dict(zip(map(_plain_name, self._columns), self._keys, strict=True))
        others = {key for metadata in self._metadata.values() for key in metadata if not _is_number(metadata[key])}
        self._numeric = set(self._keys) - others
        self._spelt: dict[str, list[str]] = defaultdict(list)
        for label in self._metadata:
            self._spelt[_plain(label)].append(label)

    def write(self, path: str | os.PathLike[str]) -> None:
        """Save it. An earlier table is replaced only if nobody has edited it."""
        with OUTPUT.table(path, [LABEL, *self._columns]) as write:
            for label, metadata in self._metadata.items():
                write([label, *metadata_cells(metadata, self._keys)])

    def read_changes(self, path: str | os.PathLike[str]) -> tuple[dict[str, Changes], list[Skipped]]:
        """For each label, the keys whose cells in a file differ from this table's; and the rows of unknown labels.

        An empty cell takes its key away. Columns and labels that the file lacks stay as they are.
        """
        changes: dict[str, Changes] = {}
        seen: dict[str, Row] = {}
        strays = []
        for row in read_table(path, [LABEL]):
            where, labels = f"{os.fspath(path)}: line {row.line}", self._spelt.get(_plain(row[LABEL]), [])
            found = {label: self._edited_cells(row, self._metadata[label]) for label in labels}
            if not found:
                strays.append(Skipped(row[LABEL], f'{where}: no reference has the label "{row[LABEL]}"'))
            elif len(found) > 1:
                if all(found.values()):
                    raise TableError(f"{where}: it may mean any of the labels {labels}; rename them to tell them apart")
            elif (first := seen.setdefault(labels[0], row)).cells != row.cells:
                raise TableError(f'{where} and line {first.line} say different things of "{row[LABEL]}"')
            elif cells := found[labels[0]]:
                old = self._metadata[labels[0]]
                changes[labels[0]] = {key: self._parsed(key, cell, old.get(key), where) for key, cell in cells.items()}
        return changes, strays

    def __len__(self) -> int:
        return len(self._metadata)

    def _edited_cells(self, row: Row, metadata: Mapping[str, Any]) -> dict[str, str]:
        cells = {}
        for column, cell in row.cells.items():
            key = self._key_of_column.get(_plain_name(column))
            if column == LABEL or (key is None and column.casefold() in FILE):  # as in a table made for `add --csv`
                continue
            key = column if key is None else key
            (shown,) = metadata_cells(metadata, [key])
            if not _is_unedited(cell, "" if shown is None else str(shown)):
                cells[key] = cell
        return cells

    def _parsed(self, key: str, cell: str, old: Any, where: str) -> Any:
        if cell and (key in self._numeric or _is_number(old)):
            return _number(cell, f'{where}: "{key}"')
        return _value(cell, old)


def _is_unedited(cell: str, shown: str) -> bool:
    """Spreadsheets rewrite what they are not asked to: 0441 as 441, 9780441013593 as 9.78044E+12, true as TRUE."""
    cell, shown = _plain(cell), _plain(shown)
    if (new := _decimal(cell)) is not None and NUMBER.fullmatch(shown):
        rounding = Decimal(10) ** int(new.as_tuple().exponent) / 2 if "E" in cell else 0
        return abs(new - Decimal(shown)) <= rounding
    return cell == shown or (shown in ("true", "false") and cell.lower() == shown)


def _is_number(value: object) -> bool:
    return type(value) in (int, float)


def _decimal(cell: str) -> Decimal | None:
    text = unicodedata.normalize("NFKC", cell)
    text = text.replace(",", ".") if DECIMAL_COMMA.fullmatch(text) else text
    return Decimal(text) if NUMBER.fullmatch(text) else None


def _number(cell: str, where: str) -> int | float:
    if (number := _decimal(cell)) is None:
        raise TableError(
            f'{where} holds numbers, and "{cell}" is not plainly one; write it like 1234.5, or leave it empty'
        )
    return int(number) if number.as_tuple().exponent == 0 else float(number)


def _value(cell: str, old: Any) -> Any:
    """Text, unless the old value was a truth value, a list or a mapping, and the cell spells one too."""
    if isinstance(old, bool | list | dict):
        with suppress(ValueError, RecursionError):
            value = json.loads(cell.lower() if isinstance(old, bool) else cell)
            json.dumps(value, allow_nan=False)
            if type(value) is type(old):
                return value
    return cell or None


def _plain(text: str) -> str:
    """Text without what a trip through a spreadsheet may change."""
    return unicodedata.normalize("NFC", text).replace("\r\n", "\n").strip()


def _plain_name(column: str) -> str:
    return column.strip().casefold()
