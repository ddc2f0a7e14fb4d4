"""Picture files to pixels."""

import io
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import cv2
import numpy as np
import simplejpeg
from PIL import ExifTags, Image, UnidentifiedImageError

from bitprint.errors import BitprintError, PictureError, PictureTooLargeError
from bitprint.images.pixels import to_rgb

MAX_PIXELS = 170_000_000
# Only these decoders see users' bytes: some of Pillow's others start external programs.
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "PPM", "AVIF")
HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
UPRIGHT: dict[int, Callable[[np.ndarray], np.ndarray]] = {
    2: lambda pixels: cv2.flip(pixels, 1),
    3: lambda pixels: cv2.flip(pixels, -1),
    4: lambda pixels: cv2.flip(pixels, 0),
    5: lambda pixels: cv2.transpose(pixels),
    6: lambda pixels: cv2.rotate(pixels, cv2.ROTATE_90_CLOCKWISE),
    7: lambda pixels: cv2.flip(cv2.transpose(pixels), -1),
    8: lambda pixels: cv2.rotate(pixels, cv2.ROTATE_90_COUNTERCLOCKWISE),
}

_warning_filters = threading.Lock()
# glibc hands large blocks back to the system, and the page faults of getting them again cost more than decoding.
# It keeps blocks up to the size of the largest yet freed (to 32 MB), so free one that is never touched.
np.empty(30_000_000, np.uint8)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn whatever goes wrong with a picture into one line that names it and the cause."""
    try:
        yield
    except BitprintError as error:
        raise type(error)(f"{name}: {error}") from None
    except Image.DecompressionBombError:
        raise PictureTooLargeError(f"{name}: over the limit of {MAX_PIXELS // 10**6} megapixels") from None
    except UnidentifiedImageError:
        raise PictureError(f"{name}: not a picture in a known format, or damaged at its start") from None
    except Exception as error:  # on damaged data, Pillow's decoders raise almost any type
        cause = getattr(error, "strerror", None) or f"truncated or damaged ({error})"
        raise PictureError(f"{name}: {cause}") from error


def check_size(width: int, height: int) -> None:
    """Refuse a picture with no pixels or with too many."""
    if not width or not height:
        raise PictureError("it has no pixels")
    if width * height > MAX_PIXELS:
        raise PictureTooLargeError(f"{width} x {height} is over the limit of {MAX_PIXELS // 10**6} megapixels")


def open_image(data: bytes) -> Image.Image:
    """Read a file's header, and none of its pixels."""
    if not data:
        raise PictureError("the file is empty")
    formats = _heic_format() if _is_heic(data) else FORMATS
    # Pillow warns of sizes that are within our limit, and of flaws in metadata that it then reads past.
    with _warning_filters, warnings.catch_warnings(action="ignore"):
        image = Image.open(io.BytesIO(data), formats=formats)
        check_size(*image.size)
        if image.format != "PNG":  # there, the search for EXIF would decode the pixels
            orientation(image)
    return image


def orientation(image: Image.Image) -> int:
    """The EXIF orientation that is still to be applied, 1 to 8."""
    if image.format == "TIFF":  # Pillow turns these itself
        return 1
    value = image.getexif().get(ExifTags.Base.Orientation)
    return int(value) if value is not None and value in UPRIGHT else 1


def upright_size(image: Image.Image) -> tuple[int, int]:
    """(width, height) as the picture is shown."""
    return image.size[::-1] if orientation(image) >= 5 else image.size


def decode_file(image: Image.Image, data: bytes, reduction: int) -> np.ndarray:
    """Upright (h, w, 3) uint8 of an opened file; of a JPEG, at 1 / `reduction` of its size, rounded up."""
    width, height = (-(-side // reduction) for side in image.size)
    if image.format in ("JPEG", "MPO") and image.mode != "CMYK":
        with suppress(ValueError):  # the quick decoder takes only flawless files; Pillow judges the others
            pixels = simplejpeg.decode_jpeg(data, fastupsample=True, min_width=width, min_height=height)
            turn = UPRIGHT.get(orientation(image))
            return pixels if turn is None else turn(pixels)
    image.draft(None, (width, height))
    return decode(image)


def decode(image: Image.Image) -> np.ndarray:
    """Upright (h, w, 3) uint8 of a Pillow image."""
    turn = UPRIGHT.get(orientation(image))
    if image.has_transparency_data and image.mode != "RGBA" and not image.mode.startswith("I"):
        image = image.convert("LA" if image.mode == "La" else "RGBA")
    elif image.mode not in ("RGB", "RGBA", "L", "F") and not image.mode.startswith("I"):
        image = image.convert("RGB")
    pixels = to_rgb(np.asarray(image))
    return pixels if turn is None else turn(pixels)


def _is_heic(data: bytes) -> bool:
    return data[4:8] == b"ftyp" and data[8:12] in HEIC_BRANDS and b"avif" not in data[8:32]


def _heic_format() -> tuple[str]:
    try:
        import pillow_heif
    except ImportError:
        raise PictureError('HEIC needs the "heic" extra: pip install ".[heic]" in bitprint\'s folder') from None
    pillow_heif.register_heif_opener()
    return ("HEIF",)
