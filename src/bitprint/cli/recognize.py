"""`bitprint recognize`."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bitprint.cli.console import fail, progress, say, say_json
from bitprint.cli.galleries import AnyGallery, AsJson, LabelFrom, LabelSource, Scheduler, key_values, open_any
from bitprint.errors import ArgumentError

if TYPE_CHECKING:
    from bitprint.results import Result


def recognize(
    gallery_path: AnyGallery,
    photos: Annotated[list[Path], typer.Argument(metavar="PHOTO...", help="Photos, or folders of them.")],
    everything: Annotated[bool, typer.Option("--all", help="Find every object, not just the plainest.")] = False,
    as_json: AsJson = False,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a spreadsheet.")] = None,
    draw: Annotated[Path | None, typer.Option(metavar="DIR", help="Also save annotated photos here.")] = None,
    alpha: Annotated[float, typer.Option(help="Accept a match when its p-value is at most this.")] = 0.001,
    mirror: Annotated[bool, typer.Option("--mirror", help="Also look for flipped copies.")] = False,
    label: Annotated[list[str] | None, typer.Option(help="Answer only with this label; may be repeated.")] = None,
    where: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Answer only with references that have this metadata.")
    ] = None,
    label_from: LabelFrom = LabelSource.file,
    scheduler: Scheduler = None,
) -> None:
    """Tell which references are in photos."""
    from bitprint.cli.exports import drawn, spreadsheet
    from bitprint.cluster import Cluster
    from bitprint.gallery import Gallery
    from bitprint.gallery.recognizer import Question
    from bitprint.images import expand_paths
    from bitprint.parallel import ordered_map
    from bitprint.results import summarize

    question = Question.of(alpha, mirror, label or None, key_values(where), everything)
    paths = expand_paths(photos)
    if not paths:
        raise ArgumentError(f"there are no pictures in {', '.join(map(str, photos))}")
    with ExitStack() as stack:
        gallery, failures = open_any(gallery_path, label_from, scheduler)
        stack.enter_context(gallery)
        if unknown := [name for name in label or () if name not in gallery]:
            raise ArgumentError(f"no reference has the label {unknown[0]!r}")
        add_rows = stack.enter_context(spreadsheet(csv, paths)) if csv else None
        if scheduler and isinstance(gallery, Gallery):
            answers = stack.enter_context(Cluster(scheduler)).answers(gallery, paths, question)
        else:
            answers = ordered_map(lambda path: gallery.answer(path, question), paths)
        outcomes: Iterable[tuple[Path, list[Result]]] = zip(paths, answers, strict=True)
        if draw:
            outcomes = drawn(outcomes, draw, gallery, paths)
        advance = stack.enter_context(progress("Recognising", len(paths)))
        for path, results in outcomes:
            error = results[0].error if results else None
            if error:
                failures += 1
                fail(error)
            if as_json:
                say_json({"image": str(path), **({"error": error} if error else summarize(results))})
            elif not error:
                print_results(path, results)
            if add_rows:
                add_rows(path, results)
            advance()
    raise typer.Exit(1 if failures else 0)


def print_results(path: Path, results: "list[Result]") -> None:
    """A line for each object in a photo, or one to say that there is none."""
    for result in results:
        if result.best:
            corners = " ".join(f"({x:.0f},{y:.0f})" for x, y in result.best.corners)
            say(
                path,
                "match",
                result.best.label,
                f"p={result.best.p_value:.1g}",
                corners + " mirrored" * result.best.mirrored,
            )
        elif result.rivals:
            say(path, "ambiguous", *(rival.label for rival in result.rivals))
    if not any(result.tied for result in results):
        say(path, "unknown")
