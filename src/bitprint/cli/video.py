"""`bitprint video`."""

import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Event
from typing import Annotated

import typer

from bitprint.cli.console import progress, say_json
from bitprint.cli.galleries import AnyGallery, open_gallery
from bitprint.errors import ArgumentError


def video(
    gallery: AnyGallery,
    source: Annotated[
        str, typer.Argument(metavar="SOURCE", help="A video file, or a camera's number: 0 is the first.")
    ],
    draw: Annotated[
        Path | None, typer.Option("--draw", "--output", "-o", metavar="FILE", help="Save the video with outlines.")
    ] = None,
    patience: Annotated[
        float, typer.Option(min=0, max=3600, help="Seconds that an object may be missed before it disappears.")
    ] = 0.5,
    confirm: Annotated[int, typer.Option(min=1, help="Frames in which it must be recognised before it appears.")] = 2,
    alpha: Annotated[float, typer.Option(help="The highest p-value that can start a track.")] = 1e-5,
    mirror: Annotated[bool, typer.Option("--mirror", help="Also look for flipped copies, as selfies have.")] = False,
) -> None:
    """Print a line of JSON whenever a reference appears in a video or disappears from it. Ctrl-C ends it cleanly."""
    import numpy as np

    from bitprint import drawing
    from bitprint.video import Tracker
    from bitprint.video.files import Recording, Source, silence_opencv

    if draw and draw.exists() and Path(source).exists() and draw.samefile(source):
        raise ArgumentError(f"{draw} is the source: save the annotated video under another name")
    if not patience >= 0:
        raise ArgumentError("patience must be a number")
    silence_opencv()
    with ExitStack() as stack:
        frames = stack.enter_context(Source(source))
        recording = stack.enter_context(Recording(draw, frames.rate)) if draw else None
        opened = stack.enter_context(open_gallery(gallery))
        tracker = Tracker(opened, confirm=confirm, patience=round(patience * frames.rate), alpha=alpha, mirror=mirror)
        advance = stack.enter_context(progress("Watching", frames.length))
        stopped = stack.enter_context(_stop_request())
        try:
            for time, frame in frames:
                update = tracker.update(frame, "bgr", time)
                for event in update.events:
                    say_json(event.to_dict())
                if recording:
                    recording.write(np.asarray(drawing.draw(frame, update.results, channels="bgr")))
                advance()
                if stopped.is_set():
                    break
        finally:
            for event in tracker.finish():
                say_json(event.to_dict())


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
