"""Labels and metadata from a spreadsheet, with a row for each file."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bitprint.errors import TableError
from bitprint.gallery.job import Job, path_of
from bitprint.gallery.jobs import make_job, page_jobs, with_changes
from bitprint.images import Page
from bitprint.results import Skipped
from bitprint.tables import read_table

FILE = ("file", "filename", "path", "image", "picture")
LABEL = "label"
PAGE = re.compile(r"(.*?)(?:#page=([1-9][0-9]{0,8}))?", re.DOTALL)


@dataclass(frozen=True)
class Listed:
    """One row of a table. An empty cell is None.

    Attributes:
        line: where the row starts.
        metadata: the other columns.
    """

    line: int
    file: str | None
    label: str | None
    metadata: dict[str, str | None]


def read_listing(table: str | os.PathLike[str]) -> list[Listed]:
    """The rows of a table that has a column of files.

    A row with no metadata, for a label that has some in another row, says nothing about metadata.
    """
    rows = []
    for row in read_table(table, [FILE], [LABEL]):
        metadata = {name: cell or None for name, cell in row.cells.items() if name not in (FILE[0], LABEL)}
        rows.append(Listed(row.line, row[FILE[0]].replace("\\", "/") or None, row.cells.get(LABEL) or None, metadata))
    described = {row.label for row in rows if row.label and any(row.metadata.values())}
    return [
        row if any(row.metadata.values()) or row.label not in described else replace(row, metadata={}) for row in rows
    ]


def with_listing(jobs: Sequence[Job], table: Path, folders: Sequence[Path]) -> tuple[list[Job], list[Skipped]]:
    """The jobs with what the table says of their files or, with no jobs, one for each row; and the rows left over.

    A row's file is sought in each of `folders`, and then beside the table. "album.pdf#page=2" names one page.
    """
    files: dict[str, list[Job]] = defaultdict(list)
    for job in jobs:
        files[_key(path_of(job.picture) or "")].append(job)
    rows: dict[tuple[str, int | None], Listed] = {}
    strays = []
    for row in read_listing(table):
        name, page = _file_and_page(row.file or "")
        places = [folder / name for folder in (*folders, table.parent)]
        if not jobs and name and _key(places[-1]) not in files:
            files[_key(places[-1])] = page_jobs(make_job(places[-1], None, None))
        found = [key for key in dict.fromkeys(map(_key, places)) if key in files and (page or 1) <= len(files[key])]
        where = f'{table}: line {row.line}: "{row.file or ""}"'
        if len(found) > 1:
            raise TableError(f"{where} is in more than one folder; give its whole path")
        if not found:
            strays.append(Skipped(row.file or "", f"{where} is not among the pictures"))
        elif replace(first := rows.setdefault((found[0], page), row), line=row.line, file=row.file) != row:
            raise TableError(f'{table}: lines {first.line} and {row.line} say different things of "{row.file}"')
    listed = []
    for key, pages in files.items():
        for job in pages:
            own_row = rows.get((key, job.picture.number if isinstance(job.picture, Page) else 1))
            if said := own_row or rows.get((key, None)):
                listed.append(_as_listed(job, said, for_whole_file=not own_row))
            elif jobs:
                listed.append(job)
    return listed, strays


def _as_listed(job: Job, row: Listed, for_whole_file: bool) -> Job:
    job = with_changes(job, row.metadata)
    if row.label is None:
        return job
    label = job.picture.label(row.label) if for_whole_file and isinstance(job.picture, Page) else row.label
    return replace(job, label=label, naming="listed")


def _file_and_page(text: str) -> tuple[str, int | None]:
    parts = PAGE.fullmatch(text)
    assert parts
    return parts[1], int(parts[2]) if parts[2] else None


def _key(path: str | Path) -> str:
    """The same for one file however it is spelt; macOS and spreadsheets compose accents differently."""
    return unicodedata.normalize("NFC", os.path.normcase(os.path.abspath(path)))  # noqa: PTH100
