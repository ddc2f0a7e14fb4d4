import io
import pickle
import struct
import sys
import zlib

import numpy as np
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from bitprint.errors import PictureError, PictureTooLargeError
from bitprint.images import load

pillow_heif.register_heif_opener()


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def difference(source, expected):
    return np.abs(load(source).rgb().astype(int) - expected).mean()


@pytest.fixture(scope="module")
def image(cover):
    return Image.fromarray(cover(0)).resize((150, 200))


@pytest.mark.parametrize(
    ("mode", "kind", "options"),
    [
        ("RGB", "JPEG", {"quality": 95}),
        ("RGB", "JPEG", {"quality": 95, "progressive": True}),
        ("CMYK", "JPEG", {"quality": 95}),
        ("RGB", "MPO", {"quality": 95, "save_all": True, "append_images": [Image.new("RGB", (9, 9))]}),
        *((mode, "PNG", {}) for mode in ("RGB", "RGBA", "P")),
        *((mode, "TIFF", {}) for mode in ("RGB", "CMYK", "LAB")),
        *(("RGB", kind, {"quality": 95}) for kind in ("WEBP", "AVIF", "HEIF", "BMP", "GIF", "PPM")),
    ],
)
def test_every_format_gives_the_same_pixels(image, mode, kind, options):
    converted = image.quantize() if mode == "P" else image.convert(mode)
    assert difference(saved(converted, kind, **options), np.asarray(image)) < 9


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation(image, kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    tagged = image.copy()
    tagged.info["exif"] = exif.tobytes()
    upright = np.asarray(ImageOps.exif_transpose(tagged))
    data = saved(image, kind, exif=exif.tobytes(), quality=95) if kind != "TIFF" else saved(image, kind, exif=exif)
    assert load(data).size == upright.shape[1::-1]
    assert difference(data, upright) < 9
    assert difference(Image.open(io.BytesIO(data)), upright) < 9


@pytest.mark.parametrize(
    "form",
    [
        lambda grey: grey,
        lambda grey: grey[..., None],
        lambda grey: grey.astype(np.uint16) * 257,
        lambda grey: grey.astype(np.uint16) * 16,
        lambda grey: grey.astype(np.int64),
        lambda grey: grey / 255,
        lambda grey: grey.astype(np.float32),
        lambda grey: np.asfortranarray(grey),
        lambda grey: np.dstack([grey] * 3 + [np.full_like(grey, 255)])[::-1][::-1],
        lambda grey: saved(Image.fromarray(grey.astype(np.uint16) * 257), "PNG"),
        lambda grey: saved(Image.fromarray(grey.astype(np.float32) / 255), "TIFF"),
        lambda grey: saved(Image.fromarray(grey), "JPEG", quality=100),
        lambda grey: io.BytesIO(saved(Image.fromarray(grey), "PNG")),
    ],
)
def test_every_number_type_gives_the_same_pixels(image, form):
    grey = np.asarray(image.convert("L"))
    assert difference(form(grey), grey[..., None]) < 1


def test_one_bit_pictures(image):
    mask = np.asarray(image.convert("L")) > 128
    assert (
        difference(mask, 255 * mask[..., None])
        == difference(saved(Image.fromarray(mask), "PNG"), 255 * mask[..., None])
        == 0
    )


@pytest.mark.parametrize(("ink", "ground"), [(0, 255), (255, 0)])
@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_artwork_on_a_transparent_ground_stays_visible(ink, ground, mode):
    pixels = np.full((40, 40, 4), ink, np.uint8)
    pixels[..., 3] = 0
    pixels[10:30, 10:30, 3] = 255
    image = Image.fromarray(pixels)
    shown = load(saved(image.quantize() if mode == "P" else image.convert(mode), "PNG")).rgb()
    assert (shown[20, 20, 0], shown[0, 0, 0]) == (ink, ground)


def test_channel_order(image):
    rgb = np.asarray(image)
    assert (load(rgb[..., ::-1], "bgr").rgb() == rgb).all()
    assert [load(*call).order_known for call in ((rgb,), (rgb, "rgb"), (rgb[..., 0],), (image,))] == [
        False,
        True,
        True,
        True,
    ]


def test_a_large_jpeg_is_decoded_small(image):
    picture = load(saved(image.resize((1500, 2000)), "JPEG"))
    assert (picture.size, picture.decoded(0.2).shape) == ((1500, 2000), (500, 375, 3))
    assert pickle.loads(pickle.dumps(picture)).rgb().shape == (2000, 1500, 3)


def test_a_jpeg_with_stray_bytes_is_read(image):
    data = saved(image, "JPEG", quality=95)
    assert difference(data.replace(b"\xff\xdb", b"\0\0\xff\xdb", 1) + b"trailer", np.asarray(image)) < 9


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF"])
def test_a_bad_file_is_named_with_its_cause(image, tmp_path, kind):
    path, whole = tmp_path / "снимок.JPG", saved(image, kind)
    for content, cause in (
        (b"", "empty"),
        (b"words", "not a picture"),
        (whole[: len(whole) // 2], "truncated|damaged"),
    ):
        path.write_bytes(content)
        with pytest.raises(PictureError, match=f"снимок.JPG: .*({cause})"):
            load(path).rgb()
    with pytest.raises(PictureError, match="No such file"):
        load(tmp_path / "missing.jpg")


@pytest.mark.parametrize(
    "source",
    [None, 3, [[1]], io.StringIO("x"), np.zeros(5), np.zeros((0, 4)), np.full((4, 4), np.nan), np.zeros((3, 9, 9))],
)
def test_what_is_no_picture(source):
    with pytest.raises(PictureError):
        load(source)


@pytest.mark.parametrize("side", [16500, 60000])
def test_too_many_pixels_are_refused_before_decoding(image, side):
    data = bytearray(saved(image, "PNG"))
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(PictureTooLargeError, match="270 megapixels"):
        load(data)


def test_heic_without_its_extra_names_it(image, monkeypatch):
    data = saved(image, "HEIF")
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(PictureError, match=r"\[heic\]"):
        load(data)


@given(st.sampled_from(["JPEG", "PNG", "GIF", "WEBP"]), st.integers(0, 700), st.binary(min_size=1, max_size=4))
def test_damage_gives_pixels_or_a_picture_error(image, kind, place, junk):
    data = bytearray(saved(image, kind))
    data[place : place + len(junk)] = junk
    try:
        pixels = load(data).rgb((8, 8))
    except PictureError as error:
        assert "\n" not in str(error)
    else:
        assert pixels.shape == (8, 8, 3)
