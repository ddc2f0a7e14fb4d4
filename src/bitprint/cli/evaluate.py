"""`bitprint evaluate`."""

from contextlib import ExitStack
from itertools import chain, repeat
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from bitprint.cli.classify import (
    Block,
    Count,
    Detector,
    LabelFrom,
    Method,
    Paper,
    References,
    Seed,
    Settings,
    Side,
    method_settings,
)
from bitprint.cli.console import fail, progress, say, say_json, tell
from bitprint.errors import ArgumentError

if TYPE_CHECKING:
    from bitprint.evaluation import Evaluation

DISTORTION_HELP = (
    "gaussian, impulse, rotation, scale, blur, jpeg or occlusion (flip, for matrices), with levels if you like: "
    "gaussian=0,30,70. Repeat it for several. By default all, or none with --truth."
)


def evaluate(
    references: References,
    method: Annotated[Literal[Method, "recognize"], typer.Option(help="What to measure.")] = "profile",
    distortion: Annotated[list[str] | None, typer.Option(metavar="NAME[=LEVELS]", help=DISTORTION_HELP)] = None,
    truth: Annotated[Path | None, typer.Option(metavar="FILE", help="A CSV table with columns query, labels.")] = None,
    queries: Annotated[Path | None, typer.Option(metavar="DIR", help="Where the table's queries are.")] = None,
    group: Annotated[int | None, typer.Option(min=2, help="Classify within groups of this many labels.")] = None,
    repeats: Annotated[int, typer.Option(min=1, help="How many times to deal and distort afresh.")] = 1,
    sample: Annotated[int, typer.Option(min=1, help="The most references to distort in each repeat.")] = 200,
    target: Annotated[float, typer.Option(help="The accuracy that the coarsest level must meet.")] = 0.99,
    reject: Annotated[
        bool | None,
        typer.Option("--reject/--closed-set", help="Allow no answer. By default, only if a query shows no reference."),
    ] = None,
    paper: Paper = False,
    detector: Detector = None,
    count: Count = None,
    side: Side = None,
    block: Block = None,
    settings: Settings = None,
    label_from: LabelFrom = "file",
    seed: Seed = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print the settings and every table as JSON.")] = False,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Save the settings and every table.")] = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Save a report with the papers' figures.")] = None,
) -> None:
    """Measure a method on distorted copies of your references, or against a truth table."""
    from bitprint import evaluation
    from bitprint.evaluation.outcome import CSV_REPORT, HTML_REPORT

    for path, report in ((csv, CSV_REPORT), (html, HTML_REPORT)):
        if path:  # before the work, not after it
            report.check(path, filter(None, [truth]))
    given = method_settings(
        settings, detector=detector, count=count, side=side, block=block, reject=reject, paper=paper or None
    )
    with ExitStack() as stack:
        result = evaluation.evaluate(
            references,
            method=method,
            distortions=dict(map(_distortion, distortion)) if distortion else None,
            truth=truth,
            queries=queries,
            group=group,
            repeats=repeats,
            sample=sample,
            seed=seed,
            target=target,
            label_from=label_from,
            progress=lambda total: stack.enter_context(progress("evaluating", total)),
            settings=given,
        )
    for line in result.skipped:
        fail(line)
    if as_json:
        say_json(result.to_dict())
    else:
        _print(result)
    for target_file, write in ((csv, result.write_csv), (html, result.write_html)):
        if target_file:
            write(target_file)
            tell(f"saved {target_file}")
    raise typer.Exit(1 if result.skipped else 0)


def _distortion(text: str) -> tuple[str, list[float]]:
    name, _, levels = text.partition("=")
    try:
        numbers = [float(level) for level in levels.split(",")] if levels else []
    except ValueError:
        raise ArgumentError(f"--distortion takes NAME or NAME=NUMBER,NUMBER,..., not {text!r}") from None
    return name, [int(number) if number.is_integer() else number for number in numbers]


def _print(result: "Evaluation") -> None:
    """The accuracy table, with the coarsest block of the profile that meets the target in each condition."""
    coarsest = result.tables.get("coarsest", [])
    blocks = chain((entry["block"] for entry in coarsest), repeat(None))
    rows = [{**row, "coarsest_block": block} for row, block in zip(result.tables["accuracy"], blocks, strict=False)]
    columns = [name for name in rows[0] if any(row[name] is not None for row in rows)]
    columns = [name for name in columns if name != "absent" or rows[0][name]]
    lines = [columns, *([_cell(name, row[name]) for name in columns] for row in rows)]
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    for cells in lines:
        say("  ".join(map(str.ljust, cells, widths)).rstrip())
    if coarsest:
        target, block = result.settings["target"], coarsest[-1]["block"]
        say(f"coarsest block at which the profile reaches {target:g} throughout: {block or 'none'}")


def _cell(column: str, value: object) -> str:
    return "-" if value is None else f"{value:.3f}" if isinstance(value, float) and column != "level" else str(value)
