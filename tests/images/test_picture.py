import io
import pickle
import struct
import sys
import tracemalloc
import zlib

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageOps, PngImagePlugin

from bitprint.errors import OutOfMemoryError, PictureError, PictureTooLargeError
from bitprint.images import decoding, encode_jpeg, jpeg, limits, load, pixels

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
        ("RGB", "JPEG2000", {}),
        ("RGBA", "JPEG2000", {"no_jp2": True}),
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
    rgba = np.full((40, 40, 4), ink, np.uint8)
    rgba[..., 3] = 0
    rgba[10:30, 10:30, 3] = 255
    image = Image.fromarray(rgba)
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


def test_only_a_jpeg_that_cannot_be_turned_is_opened_without_pillow(image):
    pytest.importorskip("simplejpeg")
    plain = saved(image, "JPEG"), saved(image, "JPEG", progressive=True), saved(image.convert("L"), "JPEG")
    assert [jpeg.plain_size(data) for data in plain] == [(150, 200)] * 3
    turned = saved(image, "JPEG", xmp=b'<rdf:Description tiff:Orientation="6"/>')
    others = turned, saved(image.convert("CMYK"), "JPEG"), saved(image, "PNG")
    assert [jpeg.plain_size(data) for data in (*others, saved(image, "JPEG")[:200])] == [None] * 4
    assert load(turned).size == (200, 150)


@pytest.fixture(params=["simplejpeg", "Pillow"])
def either_codec(request, monkeypatch):
    if request.param == "Pillow":
        monkeypatch.setattr(jpeg, "simplejpeg", None)


def lossless_jpeg(grey):
    """SOF3 with the left neighbour as predictor, and a four-bit code for each size of difference."""
    predicted = np.roll(grey, 1, 1).astype(int)
    predicted[:, 0] = [128, *grey[:-1, 0]]
    bits = ""
    for change in (grey - predicted).ravel().tolist():
        size = abs(change).bit_length()
        bits += f"{size:04b}" + (f"{change if change > 0 else change + 2**size - 1:0{size}b}" if size else "")
    bits += "1" * (-len(bits) % 8)
    segments = {
        0xC3: struct.pack(">BHHB3B", 8, *grey.shape, 1, 1, 0x11, 0),
        0xC4: bytes([0, 0, 0, 0, 9, *[0] * 12, *range(9)]),
        0xDA: bytes([1, 1, 0, 1, 0, 0]),
    }
    header = b"".join(struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body for marker, body in segments.items())
    return b"\xff\xd8" + header + int(bits, 2).to_bytes(len(bits) // 8).replace(b"\xff", b"\xff\0") + b"\xff\xd9"


def test_a_lossless_jpeg_is_never_decoded_small(image, either_codec):
    grey = np.asarray(image.convert("L"))
    thumbnail = saved(image.resize((8, 8)), "JPEG")  # its baseline frame comes first in the file
    data = lossless_jpeg(grey)
    with_thumbnail = data[:2] + struct.pack(">HH", 0xFFE1, len(thumbnail) + 2) + thumbnail + data[2:]
    for file in (data, with_thumbnail):
        assert (load(file).decoded(0.1) == grey[..., None]).all()


def test_both_jpeg_codecs_agree(image, either_codec):
    data = encode_jpeg(np.asarray(image), 95)
    assert difference(data, np.asarray(image)) < 9
    assert load(data).decoded(0.25).shape == (50, 38, 3)


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_needs_all_its_pixels_but_not_its_end_marker(image, either_codec, progressive):
    data = saved(image, "JPEG", progressive=progressive)
    assert (load(data[:-2]).rgb() == load(data).rgb()).all()
    for lost in range(100, len(data) // 2, 397):
        with pytest.raises(PictureError, match="truncated"):
            load(data[:-lost]).rgb()


def test_a_jpeg_of_endless_scans_is_refused(image):
    data = saved(image, "JPEG", progressive=True)
    with pytest.raises(PictureError, match="scans"):
        load(data[:-2] + data[data.rindex(b"\xff\xda") : -2] * 600 + data[-2:]).rgb()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF", "HEIF"])
@pytest.mark.parametrize(("skip", "junk"), [(0, bytes(20)), (4, b"\xff" * 20)])
def test_damaged_exif_is_passed_over(image, kind, skip, junk):
    exif = Image.Exif()
    exif[0x010F] = "the camera's maker"
    data = bytearray(saved(image, kind, exif=exif.tobytes(), quality=95))
    at = data.index(exif.tobytes()[6:16]) + skip
    data[at : at + len(junk)] = junk
    assert difference(data, np.asarray(image)) < 9


def test_other_flawed_or_large_metadata_is_passed_over_and_the_orientation_kept(image):
    exif, notes = Image.Exif(), PngImagePlugin.PngInfo()
    exif[0x0112] = 6
    notes.add_itxt("XML:com.adobe.xmp", "<history/>" * 200_000, zip=True)
    tiff = saved(image, "TIFF", tiffinfo={0x0112: 6, 0x010F: "the camera's maker"})
    maker = tiff.index(struct.pack("<HH", 0x010F, 2))
    for data in (
        saved(image, "PNG", exif=exif, pnginfo=notes, icc_profile=bytes(2_000_000)),
        saved(image, "PNG", exif=exif, dpi=(72, 72)).replace(b"pHYs\0", b"pHYs\1"),
        saved(image, "JPEG", exif=exif, quality=95).replace(b"\xff\xdb", b"\xff\xe2\0\x0eICC_PROFILE\0\xff\xdb", 1),
        tiff[: maker + 4] + struct.pack("<II", 10**9, 8) + tiff[maker + 12 :],
    ):
        assert difference(data, np.rot90(np.asarray(image), -1)) < 9


def test_a_png_may_have_its_exif_after_its_pixels(image):
    exif = Image.Exif()
    exif[0x0112] = 6
    body, data = b"eXIf" + exif.tobytes()[6:], saved(image, "PNG")
    chunk = struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
    assert load(data[:-12] + chunk + data[-12:]).size == (200, 150)


@pytest.mark.parametrize("depth", [8, 16])
def test_white_may_be_zero_in_a_tiff(image, depth):
    grey = np.asarray(image.convert("L"))
    data = saved(Image.fromarray(~grey if depth == 8 else ~grey * np.uint16(257)), "TIFF")
    black_is_zero = struct.pack("<HHIH", 262, 3, 1, 1)
    assert difference(data.replace(black_is_zero, black_is_zero[:-2] + bytes(2)), grey[..., None]) == 0


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "GIF"])
def test_our_limit_holds_in_place_of_pillows_and_leaves_it_as_it_was(image, kind, monkeypatch, recwarn):
    data = saved(image, kind, quality=95)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    assert difference(data, np.asarray(image)) < 9
    assert (Image.MAX_IMAGE_PIXELS, recwarn.list) == (1000, [])
    assert limits.MAX_PIXELS > 16320 * 12240


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "1", "I;16"])
def test_a_huge_picture_is_converted_in_bands_and_kept_small(image, mode, monkeypatch):
    large = image.resize((1203, 1601))
    if mode == "RGBA":
        large.putalpha(Image.linear_gradient("L").resize(large.size))
    wide = Image.fromarray(np.asarray(large.convert("L")) * np.uint16(257))
    data = saved(wide if mode == "I;16" else large.convert(mode), "PNG", compress_level=1)
    whole = load(data).rgb()
    monkeypatch.setattr(pixels, "BAND_PIXELS", 20_000)
    monkeypatch.setattr(decoding, "KEPT_PIXELS", 100_000)
    picture = load(data)
    tracemalloc.start()
    small, peak = picture.decoded(0.1), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < whole.nbytes / 2
    assert np.abs(small.astype(int) - np.asarray(Image.fromarray(whole).reduce(4))).mean() < 1
    assert (picture.rgb() == whole).all()


def test_running_out_of_memory_is_not_called_damage(image, monkeypatch):
    data = saved(image, "PNG")
    monkeypatch.setattr(decoding, "to_rgb", lambda _: np.empty(1 << 60, np.uint8))
    with pytest.raises(OutOfMemoryError, match="not enough memory"):
        load(data).rgb()


def test_a_format_that_is_not_read_is_named():
    with pytest.raises(PictureError, match="SVG files are not read"):
        load(b'<?xml version="1.0"?>\n<svg xmlns="http://www.w3.org/2000/svg"/>')
