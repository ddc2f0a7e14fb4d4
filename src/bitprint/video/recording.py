"""Frames to a video file, through PyAV."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple, Self

import av
import cv2
import numpy as np

from bitprint.errors import ArgumentError, PictureError
from bitprint.images import resize
from bitprint.video.sources import ffmpeg_url

TICK = Fraction(1, 90_000)  # seconds; the unit of a frame's time, so that an uneven frame rate is kept
BT_601 = 6  # FFmpeg's number for the colour matrix that PyAV converts with; unless told, players assume another


class Encoding(NamedTuple):
    """A container and a codec, by FFmpeg's names, each with its options."""

    container: str
    container_options: dict[str, str]
    codec: str
    codec_options: dict[str, str]
    pixel_format: str = "yuv420p"


H264 = "libx264", {"preset": "veryfast", "crf": "20"}
INDEX_FIRST = {"movflags": "+faststart"}  # so that a browser can start before it has the whole file
ENCODINGS = {
    ".mp4": Encoding("mp4", INDEX_FIRST, *H264),
    ".mov": Encoding("mov", INDEX_FIRST, *H264),
    ".mkv": Encoding("matroska", {}, *H264),
    ".webm": Encoding("webm", {}, "libvpx-vp9", {"deadline": "realtime", "cpu-used": "8", "crf": "28", "b": "0"}),
    ".avi": Encoding("avi", {}, "mjpeg", {"qmin": "3", "qmax": "3"}, "yuvj420p"),
}


def encoding_for(path: Path) -> Encoding:
    """How a file of this name is written."""
    if path.suffix.lower() not in ENCODINGS:
        raise ArgumentError(f"{path}: a video's name must end in {', '.join(ENCODINGS)}")
    return ENCODINGS[path.suffix.lower()]


class Recording:
    """A video file in the making, of the size of its first frame. Nothing is written until that frame comes."""

    def __init__(self, path: Path, rate: Fraction | int) -> None:
        self._path, self._rate, self._encoding = path, Fraction(rate).limit_denominator(1001), encoding_for(path)
        self._tick = 1 / self._rate if self._encoding.container == "avi" else TICK  # AVI only numbers its frames
        self._stream: Any = None
        self._size, self._last_stamp, self._last_duration = (0, 0), -1, 0

    def write(self, rgb: np.ndarray, time: float | None = None, duration: float | None = None) -> None:
        """Add a frame. By default it follows the last one, and lasts as long as the rate says; both are in seconds."""
        with self._reporting():
            if self._stream is None:
                self._open(*rgb.shape[1::-1])
            width, height = self._size  # the codecs need even sides
            pixels = cv2.copyMakeBorder(resize(rgb, self._size), 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            following = max(0, self._last_stamp + self._last_duration)
            stamp = following if time is None else max(round(time / self._tick), self._last_stamp + 1)
            self._last_stamp, self._last_duration = stamp, max(1, round((duration or 1 / self._rate) / self._tick))
            frame.pts, frame.duration, frame.time_base = stamp, self._last_duration, self._tick
            self._encode(frame)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._stream is not None:
            with self._reporting(), self._stream.container:
                self._encode(None)

    def _encode(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            packet.duration = packet.duration or self._last_duration  # or an MP4 from older FFmpeg lacks its last frame
            self._stream.container.mux(packet)

    def _open(self, width: int, height: int) -> None:
        kind, container_options, codec, codec_options, pixel_format = self._encoding
        container = av.open(ffmpeg_url(self._path), "w", kind, container_options=container_options)
        stream: Any = container.add_stream(codec, self._rate, codec_options)
        encoder = stream.codec_context
        encoder.width, encoder.height = width + width % 2, height + height % 2
        encoder.pix_fmt, encoder.colorspace = pixel_format, BT_601
        stream.time_base = encoder.time_base = self._tick
        self._stream, self._size = stream, (width, height)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            self._stream = None  # so that closing does not report a second error in place of this one
            raise PictureError(f"{self._path}: cannot be written: {error.strerror}") from None
