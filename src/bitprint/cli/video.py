"""`bitprint video`."""

import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Annotated

import typer

from bitprint.cli.console import fail, progress, say_json
from bitprint.cli.galleries import AnyGallery, open_gallery
from bitprint.errors import ArgumentError, PictureError

if TYPE_CHECKING:
    from bitprint.video import Exposure, Tracker
    from bitprint.video.recording import Recording
    from bitprint.video.sources import Camera, VideoFile

COLUMNS = ("video", "label", "appearances", "seconds", "mean_share", "first_seen")
DRAWN_SUFFIX = ".found.mp4"


def video(
    gallery: AnyGallery,
    sources: Annotated[
        list[str], typer.Argument(metavar="SOURCE...", help="Video files, or a camera's number: 0 is the first.")
    ],
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write each label's time on screen in each video.")
    ] = None,
    draw: Annotated[
        Path | None,
        typer.Option(
            "--draw", "--output", "-o", metavar="FILE", help="Save the video with outlines; a folder for several."
        ),
    ] = None,
    patience: Annotated[
        float, typer.Option(min=0, max=3600, help="Seconds that an object may be missed before it disappears.")
    ] = 0.5,
    confirm: Annotated[
        int | None, typer.Option(min=1, help="Frames in which it must be recognised before it appears.  [default: 2]")
    ] = None,
    alpha: Annotated[float | None, typer.Option(help="The highest p-value that can start a track.")] = None,
    mirror: Annotated[bool, typer.Option("--mirror", help="Also look for flipped copies, as selfies have.")] = False,
) -> None:
    """Print a line of JSON whenever a reference appears in a video or disappears from it. Ctrl-C ends it cleanly."""
    from bitprint.images.folders import expand_wildcards
    from bitprint.outputs import Output
    from bitprint.video import Tracker
    from bitprint.video.recording import Recording
    from bitprint.video.sources import open_source
    from bitprint.video.tracker import CONFIRM, SPARSE_SECONDS

    if not patience >= 0:
        raise ArgumentError("patience must be a number")
    names = [name if Path(name) == path else str(path) for name in sources for path in expand_wildcards([name])]
    table, film = Output("a table of time on screen"), Output("an annotated video")
    if csv:
        table.check(csv, names)
    targets = _drawn_names(draw, names) if draw else [None] * len(names)
    for path in filter(None, targets):
        film.check(path, names)
    exposures: list[tuple[str, Exposure]] = []
    failures = 0
    with open_gallery(gallery) as opened, _stop_request() as stopped:
        for name, target in zip(names, targets, strict=True):
            if stopped.is_set():
                break
            try:
                with open_source(name) as source, ExitStack() as stack:
                    recording = None
                    if target:
                        stack.enter_context(film.file(target))
                        recording = stack.enter_context(Recording(target, source.rate))
                    frames = round(patience * source.rate)
                    needed = confirm or (
                        1 if 1 / source.rate >= SPARSE_SECONDS else CONFIRM
                    )  # a slide may be one frame
                    tracker = Tracker(opened, confirm=needed, patience=frames, alpha=alpha, mirror=mirror)
                    _watch(source, tracker, recording, stopped, exposures.extend)
            except PictureError as error:
                failures += 1
                fail(str(error))
    if csv:
        columns, rows = _table(exposures)
        with table.table(csv, columns) as write:
            for row in rows:
                write(row)
    raise typer.Exit(1 if failures else 0)


def _watch(
    source: "VideoFile | Camera",
    tracker: "Tracker",
    recording: "Recording | None",
    stopped: Event,
    keep: "Callable[[list[tuple[str, Exposure]]], None]",
) -> None:
    """Print a video's events, and `keep` its exposures. Its tracks are ended and counted even if it breaks off."""
    import numpy as np

    from bitprint import drawing
    from bitprint.video import ExposureMeter

    meter = ExposureMeter()
    try:
        with progress("Watching", source.length) as advance:
            for pixels, time, duration in source:
                update = tracker.update(pixels, "rgb", time)
                meter.add(update, duration)
                for event in update.events:
                    say_json({"video": source.name, **event.to_dict()})
                if recording:
                    recording.write(np.asarray(drawing.draw(pixels, update.results, numbers=False)), time, duration)
                advance()
                if stopped.is_set():
                    break
    finally:
        last_events = tracker.finish()
        for event in last_events:
            say_json({"video": source.name, **event.to_dict()})
        keep([(source.name, exposure) for exposure in meter.totals(last_events)])


def _drawn_names(draw: Path, sources: list[str]) -> list[Path | None]:
    """Where each source is drawn: in the file given or, if there are several or it is a folder, in that folder."""
    from bitprint.tables import writing
    from bitprint.video.recording import ENCODINGS, encoding_for

    if not draw.is_dir():
        if len(sources) == 1:
            encoding_for(draw)
            return [draw]
        if draw.suffix.lower() in ENCODINGS:
            raise ArgumentError(f"{draw}: with several videos, --draw takes a folder")
        with writing(draw):
            draw.mkdir(parents=True)
    targets: dict[str, Path | None] = {}
    for stem in (Path(source).stem[:60] for source in sources):
        names = (f"{stem}{f'-{number}' if number > 1 else ''}{DRAWN_SUFFIX}" for number in count(1))
        name = next(name for name in names if name.casefold() not in targets)
        targets[name.casefold()] = draw / name
    return list(targets.values())


def _table(exposures: "list[tuple[str, Exposure]]") -> tuple[list[str], list[list[object]]]:
    """The columns, with one for each metadata key, and the rows."""
    from bitprint.counting import metadata_cells, metadata_columns

    keys = list(dict.fromkeys(key for _, one in exposures for key in one.metadata))
    rows = [
        [
            name,
            one.label,
            one.appearances,
            round(one.seconds, 3),
            round(one.mean_share, 4),
            round(one.first_seen, 3),
            *metadata_cells(one.metadata, keys),
        ]
        for name, one in exposures
    ]
    return [*COLUMNS, *metadata_columns(keys, COLUMNS)], rows


@contextmanager
def _stop_request() -> Iterator[Event]:
    """An event that SIGINT and SIGTERM set, so that tracks are ended and the saved video is whole."""
    stopped = Event()
    before = {number: signal.signal(number, lambda *_: stopped.set()) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stopped
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
