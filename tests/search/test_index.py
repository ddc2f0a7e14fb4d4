import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bitprint.features.keypoints import INDEXED, indexed_rows
from bitprint.features.native import Pyramid
from bitprint.images import load
from bitprint.jit import frozen
from bitprint.model import default_model
from bitprint.search import Index, Segment, Tree, best_candidates, segment
from bitprint.search.tags import distances_of, owners_of
from bitprint.search.tree import _move_centres

MODEL = default_model()


def hamming(a, b):
    return np.unpackbits((a[:, None] ^ b).view(np.uint8), axis=2).sum(2)


def random_words(seed, count, width=4):
    return np.random.default_rng(seed).integers(0, 2**64, (count, width), np.uint64)


def weighted(queries, rows):
    """The distances that the index gives, worked out plainly."""
    bits, low, high = (np.unpackbits(queries[:, k : k + 2].copy().view(np.uint8), axis=1) for k in (0, 4, 6))
    weights, differing = low + 2 * high, bits[:, None] != np.unpackbits(rows[:, :2].copy().view(np.uint8), axis=1)
    shares = (differing * weights[:, None]).sum(2) * (255 / weights.sum(1, keepdims=True))
    return segment.AS_HAMMING[(shares + 0.5).astype(int)]


def points_of(pixels, count=500):
    return Pyramid(load(pixels), 1, MODEL).describe(count)


@pytest.fixture(scope="module")
def references(cover):
    return [(seed + 1, points_of(cover(seed)).scaled(256 / 480).to_bytes()) for seed in range(24)]


@pytest.fixture(scope="module")
def words(references):
    return indexed_rows([data for _, data in references])[0][:, :4].copy()


@pytest.fixture(scope="module")
def tree(words):
    return Tree.from_words(Tree.fit(words[::4], len(words), MODEL.index).to_words())


@given(st.integers(0, 999), st.integers(1, 100), st.integers(1, 16))
def test_descent_finds_the_nearest_centres(seed, count, probes):
    centres, queries = random_words(seed, count), random_words(seed + 1, 5)
    expected = np.full((5, probes), -1)
    expected[:, :count] = hamming(queries, centres).argsort(1, kind="stable")[:, :probes]
    np.testing.assert_array_equal(Tree.of([centres]).descend(queries, 1, probes), expected)


def test_a_full_beam_is_exact_on_two_levels():
    families, queries = [random_words(k, 3 if k == 0 else 20 * k) for k in range(4)], random_words(9, 50)
    distances = hamming(queries, np.concatenate(families[1:]))
    found = np.take_along_axis(distances, Tree.of(families).descend(queries, 3, 5), 1)
    np.testing.assert_array_equal(found, np.sort(distances)[:, :5])


def test_centres_are_majorities():
    rows, owner, centres = random_words(0, 14), np.arange(14, dtype=np.int32) % 2, random_words(1, 2)
    rows.flags.writeable = False
    _move_centres(rows, owner, np.zeros((2, 256), np.int32), centres)
    for k in range(2):
        assert (
            np.unpackbits(centres[k].view(np.uint8)) == np.unpackbits(rows[k::2].view(np.uint8), 1).mean(0).round()
        ).all()


@given(st.integers(0, 999), st.integers(0, 200))
def test_searching_every_leaf_is_exact_among_the_allowed(seed, count):
    rows, queries, tree = random_words(seed, 2 * count, 5), random_words(seed + 1, 4, 8), Tree.of([random_words(7, 5)])
    rows[:, 4] |= np.uint64(INDEXED)
    built = Segment.build(tree, [(1, rows[:count].tobytes()), (2, rows[count:].tobytes())], 4)
    found = Index(tree, (built,), np.array([False, False, True])).neighbours(queries, 6, MODEL.index)
    expected = np.full((4, 16), 255)
    expected[:, :count] = np.sort(weighted(queries, rows[count:]))[:, :16]
    np.testing.assert_array_equal(distances_of(found), expected)
    np.testing.assert_array_equal(owners_of(found), np.where(expected < 255, 2, 0))


def test_recall_against_exact_search(references, words, tree, cover, shoot):
    queries = points_of(shoot(cover(3))[0], 400).words
    exact = weighted(queries, words).min(1)
    found = distances_of(
        Index(tree, (Segment.build(tree, references, 4),), np.ones(25, bool)).neighbours(queries, 6, MODEL.index)
    )
    assert (found[:, 0] == exact)[exact < 45].mean() > 0.85


def test_merging_changes_no_answer_and_drops_the_dead(references, cover, tree, monkeypatch):
    monkeypatch.setattr(segment, "SLAB_ROWS", 1000)
    alive = np.arange(25) % 5 > 0
    parts = Segment.build(tree, references[:20], 4), Segment.build(tree, references[20:], 4)
    merged = Segment.from_words(np.concatenate(list(segment.merge(parts, alive))), tree)
    apart, together = (
        Index(tree, segments, alive).neighbours(points_of(cover(4)).words, 4, MODEL.index)
        for segments in (parts, (merged,))
    )
    np.testing.assert_array_equal(distances_of(apart), distances_of(together))
    assert len(merged) == 20 * 500


def test_votes_give_the_reference_and_its_pose(references, tree, cover):
    index = Index(tree, (Segment.build(tree, references, 4),), np.ones(25, bool))
    photo = points_of(np.rot90(cover(6), -1))
    best, second, *_ = best_candidates(
        photo.frames, index.neighbours(photo.words, 4, MODEL.index), 5, MODEL.votes, MODEL.votes.distinct
    )
    assert (best.reference_id, second.score < best.score / 20) == (7, True)
    assert best.ratio == pytest.approx(1j * 480 / 256, rel=0.1)
    assert best.target == pytest.approx(480 + best.source * 1j * 480 / 256, abs=3)


@pytest.mark.parametrize("likeness", [MODEL.votes.distinct, MODEL.votes.family])
def test_the_best_few_candidates_are_the_first_of_them_all(references, tree, cover, likeness):
    index, photo = Index(tree, (Segment.build(tree, references, 4),), np.ones(25, bool)), points_of(cover(30))
    neighbours = index.neighbours(photo.words, 4, MODEL.index)
    everything = best_candidates(photo.frames, neighbours, 10**9, MODEL.votes, likeness)
    assert len(everything) > 10
    assert everything == sorted(everything, key=lambda candidate: -candidate.score)
    for count in range(10):
        assert best_candidates(photo.frames, neighbours, count, MODEL.votes, likeness) == everything[:count]


def test_only_the_points_marked_for_it_are_filed(tree, cover):
    points = points_of(cover(0)).scaled(256 / 480)
    built = Segment.build(tree, [(1, points.to_bytes(100)), (2, points.to_bytes(0))], 16)
    found = Index(tree, (built,), np.ones(3, bool)).neighbours(points.words, 16, MODEL.index)
    assert len(built) == 100
    np.testing.assert_array_equal(distances_of(found[:, 0]) == 0, np.arange(len(points)) < 100)


def test_a_larger_tree_is_probed_more_widely(references, tree, cover):
    index, queries = Index(tree, (Segment.build(tree, references, 4),), np.ones(25, bool)), points_of(cover(30)).words
    outgrown = MODEL.index._replace(usual_leaves=tree.leaf_count / 4, probe_growth=0.5)
    np.testing.assert_array_equal(index.neighbours(queries, 3, outgrown), index.neighbours(queries, 6, MODEL.index))


def test_upright_poses_and_plain_artwork_count_for_more(tree, cover):
    points = points_of(cover(0)).scaled(256 / 480)

    def score(plain, turn):
        index = Index(tree, (Segment.build(tree, [(1, points.to_bytes(plain=plain))], 4),), np.ones(2, bool))
        place, frames = points.frames[:, :2] @ [1, 1j] * np.exp(1j * turn), points.frames.copy()
        frames[:, 0], frames[:, 1], frames[:, 3] = place.real, place.imag, frames[:, 3] + turn
        neighbours = index.neighbours(points.words, 4, MODEL.index)
        return best_candidates(frames, neighbours, 1, MODEL.votes, MODEL.votes.distinct)[0].score

    assert score(True, 0) == pytest.approx(MODEL.votes.artwork_weight * score(False, 0))
    assert score(False, 2) == pytest.approx(MODEL.votes.turned_weight * score(False, 0), rel=0.01)


def test_damaged_starts_read_nothing_outside_the_segment(references, tree, cover):
    built = Segment.build(tree, references, 4)
    starts = frozen(np.random.default_rng(0).integers(0, 2**32, len(built.starts), np.uint32) >> np.uint32(17))
    found = Index(tree, (Segment(built.words, starts),), np.ones(25, bool)).neighbours(
        points_of(cover(0)).words, 8, MODEL.index
    )
    assert owners_of(found).max() < 25
