"""No call does much more upkeep than its own change is worth. The limits are scaled down to a few references."""

import subprocess
import sys
import threading
from dataclasses import replace

import pytest

from bitprint import Gallery
from bitprint.gallery import ingest
from bitprint.search import Segment, Tree
from bitprint.storage import generations, upkeep


@pytest.fixture(autouse=True)
def scaled_down(monkeypatch, stored):
    for name, value in {"QUICK": 2, "WORK_A_CHANGE": 2, "DELAY": 0}.items():
        monkeypatch.setattr(upkeep, name, value)


class HeldFit:
    """Stops every fit of a tree until it is released."""

    def __init__(self, monkeypatch):
        self.started, self.released, self.threads, fit = threading.Event(), threading.Event(), [], Tree.fit

        def held(*arguments):
            self.threads.append(threading.current_thread())
            self.started.set()
            assert threading.current_thread().daemon, "a call is fitting a tree itself"
            self.released.wait(60)
            return fit(*arguments)

        monkeypatch.setattr(Tree, "fit", held)

    def finish(self):
        self.released.set()
        self.threads[0].join(60)


def add_singly(gallery, cover, seeds):
    for seed in seeds:
        gallery.add(cover(seed, (120, 160)), str(seed))


def finds(gallery, cover, seeds):
    return all(gallery.recognize(cover(seed, (120, 160))).best.label == str(seed) for seed in seeds)


def files(stored):
    return len(list((stored / "index").glob("*.words")))


def test_adds_and_queries_go_on_while_the_tree_is_rebuilt(stored, cover, monkeypatch):
    held = HeldFit(monkeypatch)
    with Gallery(stored) as gallery, Gallery(stored) as other:
        before = gallery.catalogue().indexes[0].tree.leaf_count
        add_singly(gallery, cover, range(10, 16))
        assert held.started.wait(60)
        add_singly(other, cover, range(16, 66))  # enough for a new segment
        gallery.remove("11")
        assert finds(other, cover, [10, 65])
        assert (len(held.threads), other.needs_reindex()) == (1, True)
        monkeypatch.undo()
        held.finish()
        other.reindex()
        assert other.catalogue().indexes[0].tree.leaf_count > 2 * before
        assert finds(other, cover, [10, 15, 16, 65])
        assert other.recognize(cover(11, (120, 160))).status == "unknown"
        assert (files(stored), other.verify()) == (2, [])


def test_the_background_finishes_what_is_due(stored, cover):
    with Gallery(stored) as gallery:
        add_singly(gallery, cover, range(10, 15))
        gallery._indexer.upkeep._background.join(60)
        assert (gallery.needs_reindex(), files(stored), finds(gallery, cover, range(10, 15))) == (False, 2, True)


def test_closing_abandons_it_and_the_command_does_it(stored, cover, contents, command, covers_folder, monkeypatch):
    fit, held = Tree.fit, HeldFit(monkeypatch)
    with Gallery(stored) as gallery:
        add_singly(gallery, cover, range(10, 16))
        assert held.started.wait(60)
    closed = contents()
    held.finish()
    assert contents() == closed
    monkeypatch.setattr(Tree, "fit", fit)
    monkeypatch.setattr(upkeep, "DELAY", 600)
    assert "bitprint reindex" in command("add", stored, covers_folder / "cover0.jpg")[2]
    assert command("reindex", stored)[0] == 0
    assert "reindex" not in command("add", stored, covers_folder / "cover0.jpg")[2]


def test_a_fork_neither_waits_for_it_nor_keeps_its_lock(stored, cover, fork, monkeypatch):
    held = HeldFit(monkeypatch)
    with Gallery(stored) as gallery:
        add_singly(gallery, cover, range(10, 16))
        assert held.started.wait(60)
        assert next(fork(lambda: iter([finds(gallery, cover, [15])])))
        held.finish()
        with gallery._indexer.upkeep._shelf.lock(upkeep.OVERHAUL, wait=False) as free:
            assert free


def test_a_program_ends_without_waiting_for_it(stored, covers_folder):
    program = """
import sys, threading, bitprint
from bitprint.parallel import ordered_map
from bitprint.search import Tree
from bitprint.storage import upkeep
upkeep.QUICK = upkeep.WORK_A_CHANGE = upkeep.DELAY = 0
started = threading.Event()
Tree.fit = lambda *_: list(ordered_map(lambda _: (started.set(), threading.Event().wait()), range(2)))
gallery = bitprint.Gallery(sys.argv[1])
for number in range(6):
    gallery.add(sys.argv[2], str(number))
assert started.wait(60)
"""
    subprocess.run([sys.executable, "-c", program, stored, covers_folder / "cover0.jpg"], check=True, timeout=300)
    with Gallery(stored) as gallery:
        gallery.reindex()
        assert (len(gallery), gallery.needs_reindex(), files(stored)) == (12, False, 2)


def test_a_small_change_merges_no_large_segment(stored, monkeypatch):
    merged, merge = [], generations.merge
    monkeypatch.setattr(upkeep, "DELAY", 600)
    with Gallery(stored) as gallery:
        gallery.copy_from(gallery, [replace(gallery.get(1), label=f"many {k}") for k in range(200)])
        (large,) = gallery.catalogue().indexes[0].segments
        monkeypatch.setattr(generations, "merge", lambda parts, alive: merged.extend(parts) or merge(parts, alive))
        for k in range(100):
            gallery.copy_from(gallery, [replace(gallery.get(2), label=f"one {k}")])
        assert (0 < max(map(len, merged)) < len(large), gallery.needs_reindex()) == (True, True)
        gallery.reindex()
        assert (max(map(len, merged)), gallery.needs_reindex()) == (len(large), False)


@pytest.mark.parametrize("failing", [False, True])
def test_a_long_add_of_known_length_files_most_references_once(stored, covers_folder, monkeypatch, failing):
    filed, build = [], Segment.build
    monkeypatch.setattr(Segment, "build", lambda tree, batch, *rest: filed.extend(batch) or build(tree, batch, *rest))
    monkeypatch.setattr(ingest, "BATCH", 4)
    monkeypatch.setattr(ingest, "BULK_LIMITS", upkeep.BULK_LIMITS._replace(lag=7))
    monkeypatch.setattr(upkeep, "FIT_AHEAD_FROM", 0)
    pictures = [b"junk" if failing and k > 16 else covers_folder / f"cover{k % 6}.jpg" for k in range(70)]
    with Gallery(stored) as gallery:
        gallery.add_many(iter(pictures), list(map(str, range(70))))
        assert not gallery.needs_reindex()  # when most of them failed, the tree that was made for them is replaced
        assert failing or len(filed) < 1.3 * len(gallery)
