"""A catalogue keeps the references that were fetched last. That must never show in an answer."""

import numpy as np
import pytest

from bitprint import Gallery
from bitprint.forks import no_fork
from bitprint.storage import catalogue


@pytest.fixture
def gallery(cover):
    with Gallery() as opened:
        for seed in range(3):
            opened.add(cover(seed), f"cover{seed}", metadata={"shelves": [seed]})
        yield opened


def test_an_answer_does_not_depend_on_the_queries_before_it(gallery, cover, shoot):
    photo = shoot(cover(0))[0]
    first = gallery.recognize(photo).best
    gallery.recognize(cover(0)[:200])
    for _ in range(2):
        again = gallery.recognize(photo).best
        assert again.p_value == first.p_value
        np.testing.assert_array_equal(again.corners, first.corners)


def test_a_caller_may_change_an_answers_metadata(gallery, cover):
    gallery.recognize(cover(1)).best.metadata["shelves"].append(9)
    assert gallery.recognize(cover(1)).best.metadata == {"shelves": [1]}


def test_a_change_is_seen_by_the_next_query(gallery, cover):
    assert gallery.recognize(cover(2)).best.label == "cover2"
    gallery.edit("cover2", rename="renamed")
    assert gallery.recognize(cover(2)).best.label == "renamed"
    gallery.remove("renamed")
    assert gallery.recognize(cover(2)).best is None


def test_a_change_through_another_connection_is_seen_by_the_next_query(cover, tmp_path):
    with Gallery(tmp_path / "g") as writer:
        writer.add(cover(0), "0")
        with Gallery(tmp_path / "g", read_only=True) as reader:
            for turn in range(4):
                assert [reader.recognize(cover(0)).best.label for _ in range(2)] == [str(turn)] * 2
                if turn % 2:
                    no_fork.suspend_all()  # as before a fork; the log is deleted, and starts afresh
                writer.edit(str(turn), rename=str(turn + 1))


def test_only_the_latest_thumbnails_are_kept_and_no_copy(gallery, monkeypatch):
    monkeypatch.setattr(catalogue, "KEPT_ENTRIES", 2)
    current = gallery.catalogue()
    first, second = current.entries([1]) + current.entries([2])
    thumbnails, copy = (first.thumbnail, second.thumbnail), first.copy
    current.entries([1]), current.entries([3])
    assert current.entries([1])[0].thumbnail is thumbnails[0]
    assert current.entries([1])[0].copy is not copy
    assert current.entries([2])[0].thumbnail is not thumbnails[1]
