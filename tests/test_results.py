import json
import pickle
from dataclasses import replace

import pytest

from bitprint.results import Result, summarize


@pytest.fixture
def match(covers_gallery, cover):
    return covers_gallery.recognize(cover(0)).best


def test_a_summary_sorts_objects_and_lists_candidates_in_the_same_order(match):
    a, b, c = (replace(match, label=label) for label in "abc")
    results = [Result("unknown", (c, a), resembles=c), Result("ambiguous", (b, c, a), 2), Result("match", (a, b, c), 1)]
    summary = json.loads(json.dumps(summarize(results, top=2)))
    assert summary["status"] == "match"
    assert (summary["matches"], summary["unlisted"]) == ([a.to_dict()], [c.to_dict()])
    assert summary["ambiguous"] == [[b.to_dict(), c.to_dict()]]
    assert ["".join(one["label"] for one in best) for best in summary["candidates"]] == ["ab", "bc", "ca"]
    assert summarize(results)["candidates"] == []


def test_a_photo_with_no_object_still_has_candidates(match):
    summary = summarize([Result("unknown", (match,))], top=3)
    assert (summary["status"], summary["unlisted"], summary["candidates"]) == ("unknown", [], [[match.to_dict()]])


def test_a_result_goes_to_another_process_without_its_drawing(match):
    result = Result("unknown", (match,), resembles=match, _illustrate=lambda _: b"")
    copy = pickle.loads(pickle.dumps(result))
    assert (copy, copy._repr_png_()) == (result, None)
