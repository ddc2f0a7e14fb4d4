"""The program that `pdf.py` runs: `pdf_program.py PATH NUMBER`. It imports little, so as to start quickly.

With an empty PATH, the file is standard input. For page 0 it prints the number of pages. For any other it writes the
height and width, as 32-bit integers, and then the RGB pixels.
"""

import math
import struct
import sys
from contextlib import suppress
from pathlib import Path

import pypdfium2 as pdfium

LONGER_SIDE = 2400  # pixels: 205 dpi on A4
MAX_SCAN_PIXELS = 50_000_000  # A4 at 700 dpi
MAX_MEMORY = 3 << 30
REFUSED = 3


def scale_of(page: pdfium.PdfPage) -> float:
    """Pixels a point. A scanned page gets its scan's own resolution; drawing or text on it may raise that."""
    width, height = page.get_size()
    usual = LONGER_SIDE / max(width, height)
    objects = list(page.get_objects(max_depth=1))
    for image in (item for item in objects if isinstance(item, pdfium.PdfImage)):
        a, b, c, d, *_ = image.get_matrix().get()
        area = abs(a * d - b * c)
        if area > width * height / 2:
            own = min(math.sqrt(math.prod(image.get_px_size()) / area), math.sqrt(MAX_SCAN_PIXELS / (width * height)))
            return own if len(objects) == 1 and own * min(width, height) >= 16 else max(own, usual)
    return usual


def output(file: Path | bytes, number: int) -> bytes:
    """What the program writes."""
    with pdfium.PdfDocument(file) as document:
        document.init_forms()
        if not number:
            return str(len(document)).encode()
        page = document[number - 1]
        # The size in pixels is rounded up, and a scan must not gain a row from an error in the last digit.
        bitmap = page.render(scale_of(page) * (1 - 1e-6), rev_byteorder=True)
        return struct.pack("ii", bitmap.height, bitmap.width) + bytes(bitmap.buffer)


def main(path: str, number: str) -> int:
    """Gives the exit code."""
    with suppress(ImportError, ValueError, OSError):  # Windows has no such limit, and macOS may refuse it
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
    try:
        sys.stdout.buffer.write(output(Path(path) if path else sys.stdin.buffer.read(), int(number)))
    except pdfium.PdfiumError as error:
        locked = error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)
        print("the PDF needs a password" if locked else f"truncated or damaged ({error})", end="")
        return REFUSED
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
