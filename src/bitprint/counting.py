"""Results as an inventory: how many of each label, and how that differs from what was expected."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal
from unicodedata import normalize

from bitprint.errors import ArgumentError, TableError
from bitprint.outputs import Output
from bitprint.results import Match, Result
from bitprint.tables import read_table

Kind = Literal["match", "ambiguous", "unlisted"]
Finding = Literal["ok", "missing", "short", "surplus", "unexpected"]

COUNTS = Output("a table of counts")
KINDS: tuple[Kind, ...] = ("match", "ambiguous", "unlisted")  # in the order of the table
TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
WHOLE_NUMBER = re.compile(r"(\d{1,9})([.,]0{1,2})?")  # "2.000" may mean two thousand, and is not guessed at


@dataclass(frozen=True)
class Count:
    """One row of an inventory.

    Attributes:
        label: the label; or "ambiguous: A | B", or "unlisted, resembles A".
        count: how many objects.
        status: "match", "ambiguous" or "unlisted".
        labels: the label, the rivals, or the label that is resembled.
        metadata: the reference's. An ambiguous row has what all its rivals agree on, and an unlisted row has none.
        expected, finding: None unless a list of what to expect was given.
    """

    label: str
    count: int
    status: Kind
    labels: tuple[str, ...]
    metadata: dict[str, Any] = field(default_factory=dict, hash=False)
    expected: int | None = None
    finding: Finding | None = None

    @classmethod
    def of(cls, status: Kind, labels: Iterable[str], metadata: Mapping[str, Any] | None = None) -> "Count":
        """One object."""
        names = tuple(sorted(labels))
        prefix = {"match": "", "ambiguous": "ambiguous: ", "unlisted": "unlisted, resembles "}[status]
        return cls(prefix + " | ".join(names), 1, status, names, dict(metadata or {}))

    def to_dict(self) -> dict[str, Any]:
        """As JSON values, without those that are None."""
        return {name: value for name, value in asdict(self).items() if value is not None} | {"labels": [*self.labels]}


@dataclass(frozen=True)
class Inventory:
    """A row for each label, in order of label; then the rows of ambiguous and unlisted objects."""

    rows: tuple[Count, ...]

    def table(self) -> tuple[list[str], list[list[object]]]:
        """The columns and the rows' cells: label, count, each metadata key, and any expected count and finding."""
        keys = list(dict.fromkeys(key for row in self.rows for key in row.metadata))
        audit = ["expected", "finding"] if any(row.finding for row in self.rows) else []
        cells = [
            [row.label, row.count, *metadata_cells(row.metadata, keys), *(getattr(row, name) for name in audit)]
            for row in self.rows
        ]
        return ["label", "count", *metadata_columns(keys, ["label", "count", *audit]), *audit], cells

    def write_csv(self, path: str | os.PathLike[str]) -> None:
        """Save `table`. It replaces only a table of counts that has not been edited since it was saved."""
        columns, rows = self.table()
        with COUNTS.table(path, columns) as write:
            for row in rows:
                write(row)


def count(results: Iterable[Result], expect: Mapping[str, int] | None = None) -> Inventory:
    """Count the objects of one or more photos.

    Args:
        results: from `recognize_all`, with `unlisted=True` if uncatalogued objects are to be counted too.
        expect: how many there should be of each label. Each row then has a finding, and missing labels get rows.
    """
    return tally(filter(None, map(_row_of, results)), expect)


def tally(objects: Iterable[Count], expect: Mapping[str, int] | None = None) -> Inventory:
    """As `count`, for objects that are known in another way: see `Count.of`."""
    rows: dict[tuple[Kind, tuple[str, ...]], Count] = {}
    for row in objects:
        if before := rows.get((row.status, row.labels)):
            row = replace(row, count=before.count + row.count, metadata=row.metadata | before.metadata)
        rows[row.status, row.labels] = row
    if expect is not None:
        expect = _respelt(expect, [row.label for row in rows.values()])
        for label, wanted in expect.items():
            if wanted:
                rows.setdefault(("match", (label,)), Count(label, 0, "match", (label,)))
        rows = {key: _audited(row, expect) for key, row in rows.items()}
    return Inventory(tuple(sorted(rows.values(), key=lambda row: (KINDS.index(row.status), row.label.casefold()))))


def read_expected(path: str | os.PathLike[str]) -> dict[str, int]:
    """A table's label and count columns. Rows with one label add up, and a last row of totals is left out."""
    expected: dict[str, int] = defaultdict(int)
    for row in read_table(path, ["label", ("count", "quantity", "qty", "expected")]):
        number = WHOLE_NUMBER.fullmatch(row["count"])
        if not row["label"]:
            raise TableError(f"{os.fspath(path)}: line {row.line}: there is no label")
        if not number:
            raise TableError(
                f'{os.fspath(path)}: line {row.line}: the count of "{row["label"]}" is "{row["count"]}"; '
                "write a whole number in plain digits"
            )
        expected[row["label"]] += int(number[1])
    last = next(reversed(expected), "")
    if TOTAL.fullmatch(last) and len(expected) > 1 and 2 * expected[last] == sum(expected.values()):
        del expected[last]
    return dict(expected)


def metadata_columns(keys: Sequence[str], taken: Sequence[str]) -> list[str]:
    """A column's name for each metadata key: the key, marked if the table has a column of that name already."""
    names, used = [], {name.casefold() for name in taken}
    for name in keys:
        while name.casefold() in used:
            name += " (metadata)"
        used.add(name.casefold())
        names.append(name)
    return names


def metadata_cells(metadata: Mapping[str, Any], keys: Sequence[str]) -> list[object]:
    """A cell for each key. Text and numbers stay as they are, and other values become JSON."""
    values = map(metadata.get, keys)
    return [json.dumps(v, ensure_ascii=False) if isinstance(v, bool | list | dict) else v for v in values]


def shared_metadata(matches: Sequence[Match]) -> dict[str, Any]:
    """The metadata that holds whichever of the matches is right."""
    first = matches[0].metadata if matches else {}
    return {key: value for key, value in first.items() if all(m.metadata.get(key) == value for m in matches)}


def _row_of(result: Result) -> Count | None:
    if not isinstance(result, Result):
        raise ArgumentError(f"count takes the results of recognize_all, not {result!r:.60}")
    if tied := result.candidates[: result.tied]:
        return Count.of("match" if result.best else "ambiguous", [m.label for m in tied], shared_metadata(tied))
    return Count.of("unlisted", [result.resembles.label]) if result.resembles else None


def _respelt(expect: Mapping[str, int], found: list[str]) -> dict[str, int]:
    """With each label as it was found, if the two differ only in how accents are encoded or in spaces at the ends."""
    spellings = {normalize("NFC", label.strip()): label for label in found} | {label: label for label in found}
    respelt: dict[str, int] = defaultdict(int)
    for label, wanted in expect.items():
        respelt[spellings.get(label) or spellings.get(normalize("NFC", label), label)] += wanted
    return dict(respelt)


def _audited(row: Count, expect: Mapping[str, int]) -> Count:
    wanted = expect.get(row.label, 0)
    finding: Finding = "ok" if row.count == wanted else "short" if row.count < wanted else "surplus"
    return replace(row, expected=wanted, finding="missing" if not row.count else finding if wanted else "unexpected")
