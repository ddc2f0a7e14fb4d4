"""Frames from a video file or a camera, and frames to a file, through OpenCV."""

import os
from collections.abc import Iterator
from pathlib import Path
from time import monotonic
from typing import Self

import cv2
import numpy as np

from bitprint.errors import ArgumentError, PictureError
from bitprint.images import resize

USUAL_RATE, HIGHEST_RATE = 30.0, 480  # frames a second: the first stands in for none, or for one over the second
CODECS = {".mp4": "mp4v", ".mov": "mp4v", ".mkv": "mp4v", ".avi": "MJPG"}  # those that every OpenCV wheel can write
SLACK = 0.1  # of its stated length, and a second, by which a sound file may end early: the length is an estimate


def silence_opencv() -> None:
    """Keep OpenCV's and FFmpeg's own messages off standard error, for a program that reports errors itself."""
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    getattr(cv2.utils, "logging", cv2).setLogLevel(0)


class Source:
    """A video file, or a camera by its number. Iterating gives (seconds, upright BGR pixels).

    Attributes:
        rate: frames a second.
        length: how many frames a file says that it has; None if that is not known.
    """

    def __init__(self, name: str) -> None:
        self.name, self.is_camera = name, name.isdecimal() and len(name) < 4 and not Path(name).is_file()
        if self.is_camera:
            self._capture = cv2.VideoCapture(int(name))
            self._capture.set(cv2.CAP_PROP_BUFFERSIZE, 1)  # so that a slow moment does not leave it behind
        elif Path(name).exists():
            self._capture = cv2.VideoCapture(_for_opencv(Path(name)))
            self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # some releases leave a phone's rotation undone
        else:
            raise PictureError(f"{name}: there is no such file")
        if not self._capture.isOpened():
            raise PictureError(f"camera {name} cannot be opened" if self.is_camera else f"{name}: not a readable video")
        rate, length = self._capture.get(cv2.CAP_PROP_FPS), self._capture.get(cv2.CAP_PROP_FRAME_COUNT)
        self.rate: float = rate if 0 < rate <= HIGHEST_RATE else USUAL_RATE
        self.length = int(length) if length > 0 and rate == self.rate and not self.is_camera else None

    def __iter__(self) -> Iterator[tuple[float, np.ndarray]]:
        started, time = monotonic(), None
        while (read := self._capture.read())[0]:
            stamp = monotonic() - started if self.is_camera else self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            time = stamp if time is None or stamp > time or self.is_camera else time + 1 / self.rate
            yield time, read[1]
        if self.is_camera:
            raise PictureError(f"camera {self.name} stopped giving frames")
        if time is None:
            raise PictureError(f"{self.name}: none of its frames can be read")
        if self.length and time + 1 < (1 - SLACK) * (stated := self.length / self.rate):
            raise PictureError(f"{self.name}: truncated or damaged after {time:.1f} of its {stated:.1f} seconds")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._capture.release()


class Recording:
    """A video file in the making, of the size of its first frame."""

    def __init__(self, path: Path, rate: float) -> None:
        if path.suffix.lower() not in CODECS:
            raise ArgumentError(f"{path}: a video's name must end in {', '.join(CODECS)}")
        self._path, self._rate, self._size = path, rate, (0, 0)
        self._writer = cv2.VideoWriter()

    def write(self, rgb: np.ndarray) -> None:
        """Add a frame."""
        if not self._writer.isOpened():
            self._size, codec = (rgb.shape[1], rgb.shape[0]), cv2.VideoWriter.fourcc(*CODECS[self._path.suffix.lower()])
            if not self._writer.open(_for_opencv(self._path), codec, self._rate, self._size):
                raise PictureError(f"{self._path}: a video cannot be written there")
        self._writer.write(cv2.cvtColor(resize(rgb, self._size), cv2.COLOR_RGB2BGR))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.release()


def _for_opencv(path: Path) -> str:
    """An absolute path, which FFmpeg cannot take for one of its protocols."""
    name = str(path.absolute())
    if name.encode(errors="replace").decode() != name:
        raise PictureError(f"{path}: OpenCV needs a name that is valid Unicode")
    return name
