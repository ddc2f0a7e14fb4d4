from dataclasses import replace
from types import SimpleNamespace

import bitprint
from bitprint.drawing.legend import ranges


def test_ranges():
    assert [ranges(numbers) for numbers in ([], [4], [1, 2, 3, 7, 9, 10])] == ["", "4", "1-3, 7, 9-10"]


def test_every_label_is_listed_however_many_there_are(covers_gallery, cover):
    match, asked = covers_gallery.recognize(cover(0)).best, []
    matches = [replace(match, label=f"product {k}", reference_id=k) for k in range(90)]
    results = [bitprint.Result("match", (one,), 1) for one in matches[:80] + matches[:5]]
    results.append(bitprint.Result("ambiguous", tuple(matches[80:]), 10))
    gallery = SimpleNamespace(picture=lambda id: asked.append(id) or cover(0)[::8, ::8])
    sheet = bitprint.draw(cover(0), results, gallery)
    assert sorted(asked) == list(range(90))
    assert (sheet.width - 360) * sheet.height > 90 * 100 * 160
