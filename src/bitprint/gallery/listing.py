"""Labels and metadata from a spreadsheet, with a row for each file."""

import os
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bitprint.errors import TableError
from bitprint.gallery.ingest import Job
from bitprint.gallery.jobs import make_job, with_metadata
from bitprint.results import Skipped
from bitprint.tables import Row, read_table

FILE = ("file", "filename", "path", "image", "picture")
LABEL = "label"


def with_listing(jobs: Sequence[Job], table: Path, folders: Sequence[Path]) -> tuple[list[Job], list[Skipped]]:
    """The jobs with what the table says of their files or, with no jobs, one for each row; and the rows left over.

    A row's file is sought in each of `folders`, and then beside the table. Its other columns are its metadata.
    """
    known = {_key(job.source): job for job in jobs if job.source}
    rows: dict[str, Row] = {}
    strays = []
    for row in read_table(table, [FILE], [LABEL]):
        name = row[FILE[0]].replace("\\", "/")
        places = [folder / name for folder in (*folders, table.parent)]
        if not jobs and name:
            known.setdefault(_key(places[-1]), make_job(places[-1], None, None))
        found = [key for key in dict.fromkeys(map(_key, places)) if key in known]
        if len(found) > 1:
            raise TableError(f'{table}: line {row.line}: "{name}" is in more than one folder; give its whole path')
        if not found:
            strays.append(Skipped(name, f'{table}: line {row.line}: "{name}" is not among the pictures'))
        elif rows.setdefault(found[0], row).cells != row.cells:
            raise TableError(f'{table}: lines {rows[found[0]].line} and {row.line} say different things of "{name}"')
    listed = jobs or list(known.values())
    return [_as_listed(job, rows.get(_key(job.source or str(job.picture)))) for job in listed], strays


def _as_listed(job: Job, row: Row | None) -> Job:
    if row is None:
        return job
    columns = {name: cell for name, cell in row.cells.items() if name not in (FILE[0], LABEL)}
    if columns:
        job = with_metadata(job, {name: cell for name, cell in columns.items() if cell})
    return replace(job, label=row[LABEL], naming="shared") if row.cells.get(LABEL) else job


def _key(path: bytes | str | Path) -> str:
    """The same for one file however it is spelt; macOS and spreadsheets compose accents differently."""
    return unicodedata.normalize("NFC", os.path.normcase(os.path.abspath(os.fsdecode(path))))  # noqa: PTH100
