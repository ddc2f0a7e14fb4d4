"""Seeded damage to pictures and tables gives a result or one of bitprint's errors: no crash and no hang.

Each run has its own process, which a crash in a decoder would end. For a longer run:
python tests/test_fuzz.py pictures|tables ROUNDS [SEED]
"""

import faulthandler
import io
import random
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from PIL import Image

from bitprint import synthetic
from bitprint.errors import BitprintError
from bitprint.images import load, pages_of
from bitprint.tables import read_table

TABLES = [
    b'\xef\xbb\xbffile,label,year\r\na.jpg,"Dune, ""part"" two",1965\r\nb.jpg,Caf\xc3\xa9,\r\n',
    b'sep=;\ntitle\n\nlabel;file\n\'=1;"two\nlines"\n',
    b"file\tlabel\na\tb\n",
]
JUNK = [
    b"\0",
    b"\xff",
    b"\xff\xff\xff\xff",
    b"\0\0\0\0",
    b"\x7f\xff",
    b"\xff\xc3",
    b"\xff\xcb",
    b'"',
    b"\r",
    b",",
    b";",
]


def pictures():
    image, exif = Image.fromarray(synthetic.artwork(0)).resize((48, 64)), Image.Exif()
    exif[0x0112] = 6
    several = {"save_all": True}
    kinds = [
        *(("RGB", kind, {"exif": exif}) for kind in ("JPEG", "PNG", "WEBP", "AVIF", "TIFF")),
        *((mode, kind, {}) for mode, kind in (("CMYK", "JPEG"), ("P", "PNG"), ("LA", "PNG"), ("F", "TIFF"))),
        *(("RGB", kind, {}) for kind in ("BMP", "PPM", "JPEG2000")),
        *(("RGB", kind, several) for kind in ("MPO", "GIF", "TIFF")),
        ("RGB", "JPEG", {"progressive": True}),
        ("RGB", "TIFF", {"compression": "tiff_lzw", **several}),
        ("RGB", "TIFF", {"compression": "jpeg"}),
        ("RGB", "TIFF", {"big_tiff": True}),
        ("RGB", "PDF", several),
    ]
    for mode, kind, options in kinds:
        file = io.BytesIO()
        others = [image.copy()] if "save_all" in options else []
        image.convert(mode).save(file, kind, append_images=others, **options)
        yield file.getvalue()
    lossless_jpeg = runpy.run_path(Path(__file__).parent / "images/test_picture.py")["lossless_jpeg"]
    yield lossless_jpeg(synthetic.artwork(0)[::8, ::8, 0])


def mutated(data, chance):
    data = bytearray(data)
    for _ in range(chance.choice([1, 1, 2, 5])):
        # Most of a file's structure is at its two ends.
        near_an_end = min(int(chance.expovariate(1 / 150)), len(data))
        at = chance.choice([near_an_end, near_an_end, len(data) - near_an_end, chance.randrange(len(data) + 1)])
        junk = chance.choice([chance.randbytes(1), chance.choice(JUNK), data[chance.randrange(at + 1) :][:20]])
        end = chance.choices([at + len(junk), at, at + 30, len(data)], [12, 2, 1, 1])[0]
        data[at:end] = junk
    return bytes(data)


def read_pictures(path):
    for page in pages_of(path)[:3]:
        picture = load(page)
        assert picture.rgb((8, 8)).shape == (8, 8, 3)
        if picture.extent < 1000:
            assert picture.decoded().shape == (*picture.size[::-1], 3)


def fuzz(what, rounds, seed=0):
    """Print how many damaged files were read, and how many refused."""
    samples = TABLES if what == "tables" else list(pictures())
    read = (lambda path: read_table(path, ["file", "label"])) if what == "tables" else read_pictures
    counts = [0, 0]
    with tempfile.TemporaryDirectory() as folder:
        for number, sample in enumerate(samples):
            # Each PDF takes several processes.
            for turn in range(rounds // 20 if sample.startswith(b"%PDF") else rounds):
                case = f"{seed} {number} {turn}"
                print(case, file=sys.stderr)
                faulthandler.dump_traceback_later(100, exit=True)
                (path := Path(folder, "damaged")).write_bytes(mutated(sample, random.Random(case)))
                try:
                    read(path)
                    counts[0] += 1
                except BitprintError as error:
                    assert "\n" not in str(error) or what == "tables"
                    counts[1] += 1
    print(*counts)


@pytest.mark.parametrize(("what", "rounds"), [("pictures", 60), ("tables", 1000)])
def test_damage_gives_a_result_or_an_error(what, rounds):
    done = subprocess.run(
        [sys.executable, __file__, what, str(rounds)], capture_output=True, text=True, errors="replace"
    )
    assert done.returncode == 0, done.stderr[-2000:]
    read, refused = map(int, done.stdout.split())
    assert min(read, refused) > rounds / 2


if __name__ == "__main__":
    fuzz(sys.argv[1], *map(int, sys.argv[2:]))
