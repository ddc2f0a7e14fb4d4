"""Picture files to pixels."""

import io
import math
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext, suppress
from typing import IO

import cv2
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from bitprint.errors import PictureError
from bitprint.images import jpeg, png
from bitprint.images.formats import PILLOW_FORMATS, is_heic, is_tiff, unread_format, unread_message
from bitprint.images.limits import check_size, near_pillow_limit, no_warnings, pillow_limit_raised
from bitprint.images.pixels import bands, to_rgb
from bitprint.images.tiff import Tiff

KEPT_PIXELS = 16_000_000  # only JPEG is quick to decode again, so other formats are never reduced below this
JUNK = bytes(range(1, 255)) * 4  # stands in for the lost end of a JPEG's data
WHITE_IS_ZERO = 0  # a value of TIFF's PhotometricInterpretation
UPRIGHT: dict[int, Callable[[np.ndarray], np.ndarray]] = {
    2: lambda pixels: cv2.flip(pixels, 1),
    3: lambda pixels: cv2.flip(pixels, -1),
    4: lambda pixels: cv2.flip(pixels, 0),
    5: lambda pixels: cv2.transpose(pixels),
    6: lambda pixels: cv2.rotate(pixels, cv2.ROTATE_90_CLOCKWISE),
    7: lambda pixels: cv2.flip(cv2.transpose(pixels), -1),
    8: lambda pixels: cv2.rotate(pixels, cv2.ROTATE_90_COUNTERCLOCKWISE),
}

# glibc hands large blocks back to the system, and the page faults of getting them again cost more than decoding.
# It keeps blocks up to the size of the largest yet freed (to 32 MB), so free one that is never touched.
np.empty(30_000_000, np.uint8)


def open_image(data: bytes) -> Image.Image:
    """Read a file's header, and none of its pixels. Metadata that stops Pillow is left out."""
    if not data:
        raise PictureError("the file is empty")
    if data.startswith(jpeg.SIGNATURE):
        return _first_that_opens(map(io.BytesIO, jpeg.versions(data)), ("JPEG",))
    if data.startswith(png.SIGNATURE):
        return _first_that_opens(map(io.BytesIO, png.versions(data)), ("PNG",))
    if is_tiff(data):
        tiff = Tiff(io.BytesIO(data))
        pages, broken = tiff.page_offsets()
        return open_header(tiff.view(pages[0] if pages else broken or 0), ("TIFF",))
    if is_heic(data):
        return open_header(io.BytesIO(data), _heic_format())
    try:
        return _first_that_opens(map(io.BytesIO, _avif_versions(data)), PILLOW_FORMATS)
    except UnidentifiedImageError:
        if name := unread_format(data[:1024]):
            raise PictureError(unread_message(name)) from None
        raise


def open_header(file: IO[bytes], formats: tuple[str, ...]) -> Image.Image:
    """Have Pillow open a file, under our limit of size rather than its own."""

    def opened() -> Image.Image:
        with no_warnings():
            image = Image.open(file, formats=formats)
            check_size(*image.size)
            orientation(image)  # Pillow parses the EXIF once, and warns then
        return image

    with suppress(Image.DecompressionBombError):
        return opened()
    with pillow_limit_raised():
        return opened()


def orientation(image: Image.Image) -> int:
    """The EXIF orientation that is still to be applied, 1 to 8. Unreadable EXIF has none."""
    if image.format == "TIFF":  # Pillow turns these itself
        return 1
    try:
        value = Image.Image.getexif(image).get(ExifTags.Base.Orientation)  # PNG's own method decodes the pixels
        return int(value) if value is not None and value in UPRIGHT else 1
    except Exception:  # Pillow's EXIF parser raises almost any type
        return 1


def upright_size(image: Image.Image) -> tuple[int, int]:
    """(width, height) as the picture is shown."""
    return image.size[::-1] if orientation(image) >= 5 else image.size


def decode_file(image: Image.Image, data: bytes, reduction: int) -> np.ndarray:
    """Upright (h, w, 3) uint8 of an opened file, at 1 / `reduction` of its size or larger."""
    if image.format not in ("JPEG", "MPO"):
        return decode(image, min(reduction, max(1, math.isqrt(image.width * image.height // KEPT_PIXELS))))
    if image.info.get("progressive"):
        jpeg.check_scans(data)
    reducible = jpeg.is_reducible(data)
    if reducible and image.mode != "CMYK" and (pixels := jpeg.decode_quickly(data, image.size, reduction)) is not None:
        return _upright(pixels, image)
    return _decode_jpeg(image, data, reduction if reducible else 1)


def _decode_jpeg(image: Image.Image, data: bytes, reduction: int) -> np.ndarray:
    """Pillow's decoding, which takes flawed files too. A file may lack its end marker, but none of its pixels."""

    def decoded(opened: Image.Image) -> np.ndarray:
        opened.draft(None, (max(1, opened.width // reduction), max(1, opened.height // reduction)))
        return decode(opened)

    try:
        return decoded(image)
    except OSError:
        pixels = decoded(open_image(data + jpeg.END_MARKER))
        if np.array_equal(pixels, decoded(open_image(data + JUNK + jpeg.END_MARKER))):  # no pixel needs what follows
            return pixels
        raise


def decode(image: Image.Image, reduction: int = 1) -> np.ndarray:
    """Upright (h, w, 3) uint8 of a Pillow image, at 1 / `reduction` of its size, rounded up."""
    with pillow_limit_raised() if near_pillow_limit(image.size) else nullcontext():
        image.load()
        planes = _planes(image, reduction)
    pixels = to_rgb(planes)
    if _has_wide_values(image) and _photometric(image) == WHITE_IS_ZERO:  # Pillow inverts only up to 8 bits
        np.invert(pixels, out=pixels)
    return _upright(pixels, image)


def _planes(image: Image.Image, reduction: int) -> np.ndarray:
    """The image as grey, RGB or RGBA values. It is converted in bands, so that no second whole copy is needed."""
    width, height = -(-image.width // reduction), -(-image.height // reduction)
    planes = None
    for rows in bands(image.height, image.width, reduction):
        whole = rows.stop - rows.start == image.height
        band = _in_plain_mode(image if whole else image.crop((0, rows.start, image.width, rows.stop)))
        if reduction > 1:
            band = (band.convert("I") if band.mode.startswith("I;") else band).reduce(reduction)
        values = np.asarray(band)
        if whole:
            return values
        if planes is None:
            planes = np.empty((height, width, *values.shape[2:]), values.dtype)
        planes[rows.start // reduction :][: len(values)] = values
    assert planes is not None
    return planes


def _in_plain_mode(image: Image.Image) -> Image.Image:
    if _has_wide_values(image) or image.mode in ("RGBA", "LA"):
        return image
    if image.has_transparency_data:
        return image.convert("LA" if image.mode == "La" else "RGBA")
    return image if image.mode in ("RGB", "L") else image.convert("L" if image.mode == "1" else "RGB")


def _has_wide_values(image: Image.Image) -> bool:
    return image.mode.startswith(("I", "F"))


def _photometric(image: Image.Image) -> int | None:
    return getattr(image, "tag_v2", {}).get(ExifTags.Base.PhotometricInterpretation)


def _upright(pixels: np.ndarray, image: Image.Image) -> np.ndarray:
    turn = UPRIGHT.get(orientation(image))
    return pixels if turn is None else turn(pixels)


def _first_that_opens(versions: Iterable[IO[bytes]], formats: tuple[str, ...]) -> Image.Image:
    """Of several versions of one file, each with less metadata than the last, the first that Pillow can open."""
    for file in versions:
        try:
            return open_header(file, formats)
        except (OSError, ValueError, SyntaxError, RuntimeError) as error:
            failure = error
    raise failure


def _avif_versions(data: bytes) -> Iterator[bytes]:
    """The file as it is and then, if it is AVIF, with its EXIF item disguised. AVIF has the orientation elsewhere."""
    yield data
    if data[4:8] == b"ftyp":
        yield re.sub(rb"(?s)(infe.{8,10})Exif", rb"\1none", data, count=1)


def _heic_format() -> tuple[str]:
    try:
        import pillow_heif
    except ImportError:
        raise PictureError('HEIC needs the "heic" extra: pip install ".[heic]" in bitprint\'s folder') from None
    pillow_heif.register_heif_opener()
    return ("HEIF",)
