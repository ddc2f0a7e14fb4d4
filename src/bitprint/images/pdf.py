"""The pages of a PDF file, as pixels.

PDFium runs in a process of its own: it cannot be used from two threads, and a page of a few hundred bytes can take
any amount of time and memory to draw.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np

from bitprint.errors import PictureError

PROGRAM = Path(__file__).with_name("pdf_program.py")
MAX_SECONDS = 60
REFUSED = 3  # the program's exit code when its output says what is wrong


def count_pages(file: Path | bytes) -> int:
    """How many pages it has."""
    return int(_run(file, 0))


def render_page(file: Path | bytes, number: int) -> np.ndarray:
    """(h, w, 3) uint8 RGB of a page, counted from 1, as a viewer shows it."""
    output = _run(file, number)
    height, width = np.frombuffer(output, np.int32, 2)
    return np.frombuffer(output, np.uint8, offset=8).reshape(height, width, 3)


def _run(file: Path | bytes, number: int) -> bytes:
    path, data = ("", file) if isinstance(file, bytes) else (str(file.absolute()), b"")
    try:
        done = subprocess.run(
            [sys.executable, "-P", PROGRAM, path, str(number)], input=data, capture_output=True, timeout=MAX_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise PictureError(f"the PDF is over the limit of {MAX_SECONDS} seconds to draw a page") from None
    if done.returncode == REFUSED:
        raise PictureError(done.stdout.decode())
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise PictureError(f"PDFium stopped on it ({cause or 'it may need more memory than is allowed'})")
    return done.stdout
