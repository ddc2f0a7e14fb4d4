"""`bitprint count`."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bitprint.cli.console import counted, say, say_json, tell
from bitprint.cli.galleries import AnyGallery, AsJson, LabelFrom, LabelSource, Scheduler, key_values
from bitprint.cli.photos import Alpha, Batch, Crops, Draw, Mirror, Photos, Where

if TYPE_CHECKING:
    from bitprint.cli.exports import Outcome
    from bitprint.counting import Count, Inventory
    from bitprint.results import Result


def count(
    gallery: AnyGallery,
    photos: Photos,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a spreadsheet.")] = None,
    as_json: AsJson = False,
    expect: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Compare with a table that has the columns label and count.")
    ] = None,
    draw: Draw = None,
    crops: Crops = None,
    alpha: Alpha = 0.001,
    mirror: Mirror = False,
    where: Where = None,
    label_from: LabelFrom = LabelSource.file,
    scheduler: Scheduler = None,
) -> None:
    """Count the objects in photos of binder pages or shelves: a line for each label.

    Ambiguous objects, and objects that only resemble a reference, get lines of their own.
    """
    from bitprint import counting
    from bitprint.gallery.recognizer import Question

    question = Question.of(alpha, mirror, None, key_values(where), everything=True, unlisted=True)
    expected = counting.read_expected(expect) if expect else None
    batch = Batch.of(photos, once=True, references=gallery)
    if csv:
        counting.COUNTS.check(csv, filter(None, [expect, *batch.files]))
    with ExitStack() as stack:
        outcomes = batch.outcomes(
            stack, gallery, question, label_from=label_from, scheduler=scheduler, draw=draw, crops=crops
        )
        inventory = counting.count(_results(outcomes), expected)
    try:
        if csv:
            inventory.write_csv(csv)
    finally:  # a full disk must not cost the counts
        for row in inventory.rows:
            _print(row, as_json)
    tell(_summary(inventory, batch))
    raise typer.Exit(1 if batch.failures else 0)


def _results(outcomes: "Iterable[Outcome]") -> "Iterator[Result]":
    for photo, results in outcomes:
        if not results:
            tell(f"warning: {photo}: nothing was recognised")
        yield from results


def _print(row: "Count", as_json: bool) -> None:
    if as_json:
        say_json(row.to_dict())
        return
    audit = [f"{row.finding} (expected {row.expected})"] if row.finding else []
    say(row.label, row.count, *audit, *([json.dumps(row.metadata, ensure_ascii=False)] if row.metadata else []))


def _summary(inventory: "Inventory", batch: Batch) -> str:
    objects = Counter(row.status for row in inventory.rows for _ in range(row.count))
    findings = Counter(row.finding for row in inventory.rows if row.finding not in (None, "ok"))
    parts = [f"{counted(objects.total(), 'object')} in {counted(len(batch.photos), 'photo')}"]
    parts += [f"{number:,} {status}" for status, number in objects.items() if status != "match"]
    parts += [f"{counted(number, 'row')} {finding}" for finding, number in findings.items()]
    if batch.failures:
        parts.append(f"{counted(batch.failures, 'input')} could not be read, so the counts may be short")
    return "; ".join(parts)
