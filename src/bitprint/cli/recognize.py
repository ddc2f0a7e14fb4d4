"""`bitprint recognize`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from bitprint.cli.console import say_json
from bitprint.cli.galleries import AnyGallery, AsJson, LabelFrom, LabelSource, Scheduler, key_values
from bitprint.cli.photos import Alpha, Batch, Crops, Draw, Mirror, Photos, Where


def recognize(
    gallery: AnyGallery,
    photos: Photos,
    everything: Annotated[bool, typer.Option("--all", help="Find every object, not just the plainest.")] = False,
    top: Annotated[
        int | None, typer.Option(min=1, max=100, metavar="N", help="Also list the N best candidates, accepted or not.")
    ] = None,
    as_json: AsJson = False,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a spreadsheet.")] = None,
    draw: Draw = None,
    points: Annotated[bool, typer.Option("--points", help="With --draw, show the supporting points.")] = False,
    crops: Crops = None,
    alpha: Alpha = 0.001,
    mirror: Mirror = False,
    label: Annotated[list[str] | None, typer.Option(help="Answer only with this label; may be repeated.")] = None,
    where: Where = None,
    label_from: LabelFrom = LabelSource.file,
    scheduler: Scheduler = None,
) -> None:
    """Tell which references are in photos."""
    from bitprint.cli.answers import ANSWERS, print_results, spreadsheet
    from bitprint.gallery.recognizer import Question
    from bitprint.results import summarize

    question = Question.of(alpha, mirror, label or None, key_values(where), everything, unlisted=True, top=top)
    batch = Batch.of(photos)
    if csv:
        ANSWERS.check(csv, batch.files)
    with ExitStack() as stack:
        outcomes = batch.outcomes(
            stack, gallery, question, label_from=label_from, scheduler=scheduler, draw=draw, crops=crops, points=points
        )
        add_rows = stack.enter_context(spreadsheet(csv, top)) if csv else None
        for photo, results in outcomes:
            error = results[0].error if results else None
            if as_json:
                say_json({"image": str(photo), **({"error": error} if error else summarize(results, top))})
            elif not error:
                print_results(photo, results, top)
            if add_rows:
                add_rows(photo, results)
    raise typer.Exit(1 if batch.failures else 0)
