"""Frames from a video file, through PyAV, or from a camera, through OpenCV."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple, Self

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from bitprint.errors import OutOfMemoryError, PictureError
from bitprint.images.limits import MAX_PIXELS

USUAL_RATE, HIGHEST_RATE = Fraction(30), 1000  # frames a second: the first stands in for none, or for a higher one
# These containers state their length. FFmpeg works out that of others from the file, so a cut does not show there.
STATE_THEIR_LENGTH = {"mp4", "matroska", "avi", "flv", "asf"}
SLACK_SECONDS, SLACK_SHARE = 1.0, 0.02  # a sound file may end this much before its stated length, both together
# Before version 19, PyAV refuses a file whose title or other tag is not UTF-8, unless it is told not to.
ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}


class TimedFrame(NamedTuple):
    """Upright (h, w, 3) uint8 RGB pixels, when they are shown, and for how long; both in seconds."""

    pixels: np.ndarray
    time: float
    duration: float


class VideoFile:
    """Iterating gives its frames. If some are damaged or the end is missing, a PictureError follows the rest.

    Attributes:
        rate: frames a second, on average.
        length: about how many frames it has; None if that is not known.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        if not Path(name).exists():
            raise PictureError(f"{name}: there is no such file")
        try:  # a playlist may name other files, but nothing on the network
            self._container = av.open(
                ffmpeg_url(Path(name)), container_options={"protocol_whitelist": "file"}, **ANY_TAGS
            )
        except av.FFmpegError as error:
            raise PictureError(f"{name}: not a readable video ({error.strerror})") from None
        stream = self._container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
            self._container.close()
            raise PictureError(f"{name}: not a readable video (it has no picture in a known codec)")
        self._stream = stream
        stream.codec_context.thread_type, stream.codec_context.options = "AUTO", {"max_pixels": str(MAX_PIXELS)}
        rates = (
            Fraction(rate.numerator, rate.denominator) for rate in (stream.average_rate, stream.guessed_rate) if rate
        )
        self.rate = next((rate for rate in rates if 0 < rate <= HIGHEST_RATE), USUAL_RATE)
        self.length = round(self._stated_seconds() * self.rate) or None
        self._damaged, self._reached, self._cut_short = 0, 0.0, False

    def __iter__(self) -> Iterator[TimedFrame]:
        start, converter = self._seconds(self._stream.start_time), VideoReformatter()
        shown: TimedFrame | None = None  # held back until the next frame tells how long it lasts
        for frame in self._decoded():
            time = None if frame.pts is None else self._seconds(frame.pts) - start
            if shown:
                if time is not None and time < shown.time - SLACK_SECONDS:  # joined streams each start again
                    start -= shown.time + shown.duration - time
                if time is None or time <= shown.time:  # raw streams have no times, and AVI's may be out of order
                    time = shown.time + shown.duration
                yield shown._replace(duration=time - shown.time)
            pixels = np.rot90(converter.reformat(frame, format="rgb24").to_ndarray(), round(frame.rotation / 90))
            duration = self._seconds(frame.duration) or float(1 / self.rate)
            shown = TimedFrame(np.ascontiguousarray(pixels), time or 0.0, duration)
        if shown is None:
            raise PictureError(f"{self.name}: none of its frames can be read")
        yield shown
        self._check_whole(shown.time)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._container.close()

    def _decoded(self) -> Iterator[av.VideoFrame]:
        started = False
        for packet in self._packets():
            try:
                for frame in self._stream.decode(packet):
                    started = True
                    yield frame
            except MemoryError:
                raise OutOfMemoryError(f"{self.name}: there is not enough memory to read it") from None
            except av.FFmpegError:
                self._damaged += started  # a broadcast may be joined anywhere, and is sound from its first key frame

    def _packets(self) -> Iterator["av.Packet | None"]:
        """The picture's packets, and then None to drain the decoder. Notes how far any stream, sound too, reaches."""
        try:
            for packet in self._container.demux():
                if not packet.size:
                    continue
                self._cut_short = packet.is_corrupt
                if (stamp := packet.dts if packet.pts is None else packet.pts) is not None and packet.time_base:
                    self._reached = max(self._reached, float((stamp + (packet.duration or 0)) * packet.time_base))
                if packet.stream_index == self._stream.index:
                    yield packet
        except av.FFmpegError:
            self._cut_short = True
        yield None

    def _check_whole(self, last_time: float) -> None:
        stated = self._stated_seconds()
        ends_early = (
            self._cut_short or self._reached + max(SLACK_SECONDS, 1 / float(self.rate)) < (1 - SLACK_SHARE) * stated
        )
        if ends_early and STATE_THEIR_LENGTH.intersection(self._container.format.name.split(",")):
            raise PictureError(f"{self.name}: truncated or damaged after {last_time:.1f} of its {stated:.1f} seconds")
        if self._damaged:
            raise PictureError(f"{self.name}: {self._damaged:,} of its frames are damaged, and were passed over")

    def _stated_seconds(self) -> float:
        if self._container.format.name == "avi":  # FFmpeg shortens the duration of an AVI that is cut short
            return self._seconds(self._stream.frames)
        return self._seconds(self._stream.duration) or (self._container.duration or 0) / av.time_base

    def _seconds(self, ticks: int | None) -> float:
        return float(ticks * self._stream.time_base) if ticks and self._stream.time_base else 0.0


class Camera:
    """A camera, by its number. Iterating gives its frames, timed from the start. Its attributes are a file's."""

    length = None

    def __init__(self, name: str) -> None:
        getattr(cv2.utils, "logging", cv2).setLogLevel(0)  # or OpenCV prints a warning for each driver that it tries
        self.name, self._capture = name, cv2.VideoCapture(int(name))
        self._capture.set(cv2.CAP_PROP_BUFFERSIZE, 1)  # so that a slow moment does not leave it behind
        if not self._capture.isOpened():
            raise PictureError(f"camera {name} cannot be opened")
        rate = self._capture.get(cv2.CAP_PROP_FPS)
        self.rate = Fraction(rate).limit_denominator(1001) if 0 < rate <= HIGHEST_RATE else USUAL_RATE

    def __iter__(self) -> Iterator[TimedFrame]:
        started = monotonic()
        while (read := self._capture.read())[0]:
            yield TimedFrame(cv2.cvtColor(read[1], cv2.COLOR_BGR2RGB), monotonic() - started, float(1 / self.rate))
        raise PictureError(f"camera {self.name} stopped giving frames")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._capture.release()


def open_source(name: str) -> VideoFile | Camera:
    """A number of up to three digits is a camera, unless a file has that name."""
    return Camera(name) if name.isdecimal() and len(name) < 4 and not Path(name).is_file() else VideoFile(name)


def ffmpeg_url(path: Path) -> str:
    """A path as FFmpeg is given it, so that a name with a colon is not taken for one of its protocols."""
    return f"file:{path.absolute()}"
