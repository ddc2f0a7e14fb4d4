"""The slow part of adding, which needs no transaction: reading and describing pictures that are not known yet."""

import sqlite3
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import cast

from bitprint.errors import BitprintError, PictureError
from bitprint.forks import no_fork
from bitprint.gallery.job import Job
from bitprint.images import Picture, load
from bitprint.model import Model
from bitprint.recognition.preparing import Prepared, prepare
from bitprint.storage import pictures, references
from bitprint.storage.database import Database


@dataclass(frozen=True)
class Known:
    """A file whose picture the gallery has already, as finely as the job asks."""

    digest: bytes


Outcome = Prepared | Known | BitprintError
Ready = tuple[Job, Prepared]  # a job that only remains to be stored
Examiner = Callable[[Iterable[Job], Database], Iterable[tuple[Job, Outcome]]]


def examine(job: Job, model: Model, database: Database | None = None) -> Outcome:
    """The work of one job, on any thread or machine. What the database already has is not decoded again."""
    with no_fork:
        found = recall(job, database)
        try:
            return prepare(found, model, job.detail) if isinstance(found, Picture) else found
        except BitprintError as error:
            return error


def ready(job: Job, model: Model, database: Database | None = None) -> Ready:
    """`examine` for a job that stands alone: a picture that cannot be used raises its error."""
    outcome = examine(replace(job, source=None), model, database)  # with no source, it is never just `Known`
    if not isinstance(outcome, Prepared):
        raise cast(BitprintError, outcome)
    return job.without_pixels(), outcome


def recall(job: Job, database: Database | None) -> Outcome | Picture:
    """A job's outcome if it can be had without decoding, and otherwise the picture that is still to be prepared."""
    if job.problem:
        return PictureError(job.problem)
    if database and job.source:
        with database.reading() as sql:
            query = "SELECT stamp, digest, needs_original, detail FROM refs WHERE source = ? ORDER BY id DESC LIMIT 1"
            for stamp, digest, needs_original, detail in sql.execute(query, [job.source]).fetchall():
                if stamp == job.stamp and not needs_original and detail == job.detail:
                    return Known(digest)
    try:
        picture = load(job.picture, job.channels)
        digest = picture.digest
    except BitprintError as error:
        return error
    if database:
        with database.reading() as sql:
            return stored_picture(sql, digest, job.detail) or picture
    return picture


def stored_picture(sql: sqlite3.Connection, digest: bytes, detail: bool) -> Prepared | None:
    """The picture with a digest, if the gallery has it sound and just as finely as asked."""
    for order in ("ASC", "DESC"):  # of many references with one picture, only the oldest and the newest are tried
        found = references.first_id(sql, f"digest = ? ORDER BY id {order}", digest)
        if found and references.first_id(sql, "id = ? AND detail = ? AND NOT needs_original", found, detail):
            picture, damaged = pictures.read(sql, found) or (None, [])
            if not damaged:
                return picture
    return None


def with_stored_detail(job: Job, database: Database) -> Job:
    """A file that was once added with detail is kept so, even when it has changed."""
    if job.detail or not job.source:
        return job
    with database.reading() as sql:
        return replace(job, detail=True) if references.first_id(sql, "source = ? AND detail", job.source) else job
