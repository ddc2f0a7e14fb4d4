import io
import pickle
import struct

import numpy as np
import pytest
from PIL import Image, TiffImagePlugin

from bitprint.errors import PictureError
from bitprint.images import Page, load, pages_of, pdf


@pytest.fixture(scope="module")
def sheets(cover):
    return [Image.fromarray(cover(seed)).resize(size) for seed, size in enumerate([(150, 200), (201, 99), (90, 90)])]


def album(sheets, kind, **options):
    file = io.BytesIO()
    first, *others = (sheet.copy() for sheet in sheets)
    first.save(file, kind, save_all=True, append_images=others, **options)
    return file.getvalue()


def tiff_of(*frames):
    """A TIFF of (image, tags) pairs."""
    file = io.BytesIO()
    with TiffImagePlugin.AppendingTiffWriter(file) as writer:
        for image, tags in frames:
            image.copy().save(writer, "TIFF", tiffinfo=tags)
            writer.newFrame()
    return file.getvalue()


def pdf_of(content, page="", objects=""):
    """A PDF of one drawn page. It has no table of its objects, so PDFium makes one."""
    return (
        "%PDF-1.4\n1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj\n2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj\n"
        f"3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 200 100]/Contents 4 0 R{page}>> endobj\n"
        f"4 0 obj <</Length {len(content)}>> stream\n{content}\nendstream endobj\n{objects}trailer <</Root 1 0 R>>"
    ).encode()


def shows(source, sheet):
    pixels = load(source).rgb()
    return pixels.shape[1::-1] == sheet.size and np.abs(pixels.astype(int) - np.asarray(sheet)).mean() < 9


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("PDF", {"resolution": 300, "quality": 95}),
        ("TIFF", {}),
        ("TIFF", {"compression": "tiff_lzw"}),
        ("TIFF", {"big_tiff": True}),
    ],
)
def test_every_page_is_a_picture_of_its_own(sheets, tmp_path, kind, options):
    path = tmp_path / f"album.{kind.lower()}"
    path.write_bytes(album(sheets, kind, **options))
    pages = pickle.loads(pickle.dumps(pages_of(path)))
    assert [(page.path, page.number) for page in pages] == [(path, 1), (path, 2), (path, 3)]
    assert (str(pages[1]), pages[1].label("album")) == (f"{path}#page=2", "album page 2")
    pictures = [load(page) for page in pages]
    assert all(map(shows, pictures, sheets))
    assert len({picture.digest for picture in pictures}) == 3
    assert load(pages_of(io.BytesIO(path.read_bytes()))[2]).digest == pictures[2].digest
    with pytest.raises(PictureError, match=r"has 3 pages.*pages_of"):
        load(path)


@pytest.mark.parametrize("kind", ["PDF", "TIFF", "PNG"])
def test_a_single_page_is_an_ordinary_picture(sheets, kind):
    data = album(sheets[:1], kind, quality=95)
    assert pages_of(data) == [data]
    assert shows(data, sheets[0])


def test_an_ordinary_or_unreadable_file_is_its_own_page(tmp_path, monkeypatch):
    (tmp_path / "broken.pdf").write_bytes(b"%PDF-1.4 words")
    (tmp_path / "a.jpg").touch()
    for name in ("broken.pdf", "missing.tif"):
        assert pages_of(tmp_path / name) == [tmp_path / name]
    with pytest.raises(PictureError, match=r"broken\.pdf: truncated or damaged"):
        load(tmp_path / "broken.pdf")
    monkeypatch.delattr("bitprint.images.picture.list_pages")
    assert pages_of(tmp_path / "a.jpg") == [tmp_path / "a.jpg"]


def test_thumbnails_are_not_pages(sheets):
    thumbnail = sheets[0].resize((15, 20)), {254: 1}
    assert shows(tiff_of((sheets[0], {}), thumbnail), sheets[0])
    assert shows(tiff_of(thumbnail, (sheets[0], {})), sheets[0])
    first, second = pages_of(tiff_of((sheets[0], {254: 2}), thumbnail, (sheets[1], {254: 2})))
    assert second.number == 2
    assert shows(first, sheets[0])
    assert shows(second, sheets[1])


def test_a_bad_page_fails_alone_and_by_name(sheets):
    data = bytearray(album(sheets, "TIFF"))
    at = data.index(struct.pack("<HHI", 262, 3, 1), pages_of(bytes(data))[1].offset)
    data[at + 8] = 77  # no such colour model
    first, second, third = pages_of(bytes(data))
    assert shows(first, sheets[0])
    assert shows(third, sheets[2])
    with pytest.raises(PictureError, match="#page=2: "):
        load(second)


def test_the_lost_end_of_a_tiff_is_reported(sheets):
    whole = album(sheets, "TIFF")
    first, lost = pages_of(whole[: pages_of(whole)[1].offset + 5])
    assert shows(first, sheets[0])
    with pytest.raises(PictureError, match="#page=2: "):
        load(lost)


def test_a_drawn_page_is_rendered_large_and_turned_as_a_viewer_does():
    pixels = load(pdf_of("1 0 0 rg 0 0 100 100 re f", "/Rotate 90")).rgb()
    assert pixels.shape == (2400, 1200, 3)
    assert (pixels[600, 600].tolist(), pixels[1800, 600].tolist()) == ([255, 0, 0], [255, 255, 255])


def test_a_page_that_would_draw_for_ever_is_stopped(monkeypatch):
    calls = "/F Do " * 20
    forms = "".join(
        f"{n} 0 obj <</Subtype/Form/BBox[0 0 9 9]/Resources<</XObject<</F {n + 1} 0 R>>>>/Length {len(calls)}>> "
        f"stream\n{calls}\nendstream endobj\n"
        for n in range(5, 15)
    )
    monkeypatch.setattr(pdf, "MAX_SECONDS", 1)
    with pytest.raises(PictureError, match="1 seconds"):
        load(Page(pdf_of(calls, "/Resources<</XObject<</F 5 0 R>>>>", forms), "bomb.pdf", 1, None))
