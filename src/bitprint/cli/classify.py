"""`bitprint classify`, and the options that it shares with `evaluate`."""

import json
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from bitprint.cli.console import fail, progress, say, say_json, tell
from bitprint.cli.photos import Batch
from bitprint.errors import ArgumentError, BitprintError

if TYPE_CHECKING:
    from bitprint.classifiers import Ranking
    from bitprint.cli.exports import Photo

Method = Literal["profile", "rows", "blocks", "centre", "criterion", "likelihood", "voting"]
References = Annotated[Path, typer.Argument(metavar="REFERENCES", help="A folder of pictures, or of matrix files.")]
Paper = Annotated[bool, typer.Option("--paper", help="Use the method's paper's detector and count, and trim to it.")]
Detector = Annotated[Literal["native", "orb", "brisk", "akaze"] | None, typer.Option(help="By default, native.")]
Count = Annotated[int | None, typer.Option(min=1, help="The most descriptors for a picture.")]
Side = Annotated[int | None, typer.Option(min=1, help="Describe pictures with their longer side at this many pixels.")]
Block = Annotated[int | None, typer.Option(min=1, help="Bits in a block, for the methods that have blocks.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Another parameter of the method: thin=2, vote=weighted, ..."),
]
LabelFrom = Annotated[Literal["file", "folder"], typer.Option(help="With folder, each sub-folder is one label.")]
Seed = Annotated[int, typer.Option(min=0, help="For everything that is drawn at random.")]

FEW_DESCRIPTORS = 30  # with fewer, sampling noise is as large as the distance between two different pictures


def classify(
    references: References,
    pictures: Annotated[list[Path], typer.Argument(metavar="PICTURE...", help="Pictures, folders or matrix files.")],
    method: Annotated[Method, typer.Option(help="Which of the papers' classifiers.")] = "profile",
    paper: Paper = False,
    closed_set: Annotated[
        bool, typer.Option("--closed-set", help="Always name the nearest, as the papers do.")
    ] = False,
    detector: Detector = None,
    count: Count = None,
    side: Side = None,
    block: Block = None,
    settings: Settings = None,
    label_from: LabelFrom = "file",
    seed: Seed = 0,
    top: Annotated[int, typer.Option(min=1, help="How many of the nearest labels --json lists.")] = 5,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each picture.")] = False,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Also save the answers as a table.")] = None,
) -> None:
    """Name the reference that a whole picture shows, by one of the papers' methods.

    Prints the picture, its label and the distance; or "unknown" and the nearest label. The reference must fill
    the picture: for photos with clutter, use recognize.
    """
    from bitprint.classifiers import make_classifier
    from bitprint.matrices import find_references
    from bitprint.outputs import Output
    from bitprint.processes import is_portable, process_map

    given = method_settings(settings, detector=detector, count=count, side=side, block=block)
    classifier = make_classifier(method, **{"paper": paper, "reject": not closed_set, "seed": seed, **given})
    batch = Batch.of(pictures)

    def report(error: BitprintError) -> None:
        batch.failures += 1
        fail(str(error))

    def answer(path: "Photo") -> tuple[str, "Ranking | BitprintError"]:
        try:
            return str(path), classifier.rank(path, top)
        except ArgumentError as error:  # a matrix of another width, say
            return str(path), ArgumentError(f"{path}: {error}")
        except BitprintError as error:
            return str(path), error

    columns = ("image", "status", "label", "nearest", "distance", "error")
    output = Output("the answers of classify", ",".join(columns).encode())
    if csv:
        output.check(csv, batch.files)
    classifier.fit(*find_references(references, label_from), on_error=report)
    table = output.table(csv, columns) if csv else nullcontext(lambda _: None)
    with table as write, progress("classifying", len(batch.photos)) as advance:
        for image, outcome in process_map(answer, batch.photos, portable=is_portable):
            if isinstance(outcome, BitprintError):
                report(outcome)
            record = _record(image, outcome)
            write(map(record.get, columns))
            if as_json:
                say_json(record)
            elif not isinstance(outcome, BitprintError):
                _print(image, outcome)
            advance()
    raise typer.Exit(1 if batch.failures else 0)


def method_settings(pairs: list[str] | None, **options: Any) -> dict[str, Any]:
    """The options that were given, and each NAME=VALUE. A value is read as JSON where it is JSON."""
    settings = {name: value for name, value in options.items() if value is not None}
    for pair in pairs or ():
        name, equals, value = pair.partition("=")
        if not equals:
            raise ArgumentError(f"--set takes NAME=VALUE, not {pair!r}")
        try:
            settings[name] = json.loads(value.lower() if value.isalpha() else value)
        except ValueError:
            settings[name] = value
    return settings


def _record(image: str, outcome: "Ranking | BitprintError") -> dict[str, Any]:
    from bitprint.tables import json_safe

    if isinstance(outcome, BitprintError):
        return {"image": image, "error": str(outcome)}
    ranking = [{"label": label, "distance": d} for label, d in zip(outcome.labels, outcome.distances, strict=True)]
    return json_safe(
        {
            "image": image,
            "status": "unknown" if outcome.label is None else "match",
            "label": outcome.label,
            "nearest": next(iter(outcome.labels), None),
            "distance": next(iter(outcome.distances), None),
            "tied": outcome.tied,
            "descriptors": outcome.descriptors,
            "ranking": ranking,
        }
    )


def _print(image: str, ranking: "Ranking") -> None:
    if not ranking.labels:
        say(image, "unknown", "no keypoints: it is blank or tiny")
        return
    distance = f"{ranking.distances[0]:.4f}" + " (tied)" * ranking.tied
    if ranking.label is None:
        say(image, "unknown", f"nearest: {ranking.labels[0]} at {distance}")
    else:
        say(image, ranking.label, distance)
    if ranking.descriptors < FEW_DESCRIPTORS:
        tell(f"warning: {image}: with {ranking.descriptors} descriptors, distances are mostly sampling noise")
