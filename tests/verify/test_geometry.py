import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bitprint.features.keypoints import Keypoints
from bitprint.model import default_model
from bitprint.search import Candidate
from bitprint.verify import fitting, planes
from bitprint.verify.inliers import inliers_of
from bitprint.verify.pose import find_pose

MODEL = default_model()
BOX = planes.box_of(256, 256)


def seen_through(homography, seed):
    """A reference of random points, and a photo that has half of them among as many others."""
    rng = np.random.default_rng(seed)
    frames = rng.uniform((0, 0, 3, 0), (256, 256, 5, 6.28), (300, 4)).astype(np.float32)
    reference = Keypoints.from_bytes(Keypoints(rng.integers(0, 2**64, (300, 4), np.uint64), frames).to_bytes())
    moved, words = reference.frames.copy(), reference.words.copy()
    for frame in moved:
        linear = np.reshape(planes.jacobian(homography, *frame[:2].tolist()), (2, 2))
        normal = np.linalg.inv(linear).T @ (np.cos(frame[3]), np.sin(frame[3]))
        frame[2:] = frame[2] + np.log2(np.linalg.det(linear)) / 2, np.arctan2(normal[1], normal[0])
    moved[:, :2] = planes.project(homography, moved[:, :2]) + rng.normal(0, 0.3, (300, 2))
    moved[1::2, :2] = rng.permutation(moved[1::2, :2])
    ratio = 2.0 ** float(moved[0, 2] - reference.frames[0, 2]) * np.exp(
        1j * float(moved[0, 3] - reference.frames[0, 3])
    )
    return (
        reference,
        Keypoints(words, moved),
        Candidate(1, 1, complex(*reference.frames[0, :2]), complex(*moved[0, :2]), ratio),
    )


@given(st.integers(0, 999), st.floats(-3, 3), st.floats(0.8, 1.25), st.floats(-8e-4, 8e-4))
def test_a_homography_is_recovered_among_outliers(seed, turn, stretch, tilt):
    cos, sin = 2 * np.cos(turn), 2 * np.sin(turn)
    truth = np.array([[cos, -sin, 700], [sin, cos, 700], [0, 0, 1]]) @ [[stretch, 0, 0], [0, 1, 0], [tilt, -tilt, 1]]
    reference, photo, candidate = seen_through(truth, seed)
    pose = find_pose(photo, np.full(300, 70), reference, candidate, MODEL.pose)
    np.testing.assert_allclose(planes.project(pose.homography, BOX), planes.project(truth, BOX), atol=2)
    assert set(pose.photo[pose.miss < 0.2]) >= set(range(0, 300, 2))


@numba.njit
def refitted(pairs, slope, tuned):
    warp = np.eye(3).ravel()
    return fitting.refit(pairs, pairs.shape[1], slope, tuned, np.empty((9, 9)), warp), warp


@given(st.integers(0, 999), st.integers(0, 40))
def test_a_fit_against_plain_least_squares(seed, count):
    rng, tuned, pairs = np.random.default_rng(seed), MODEL.pose, np.zeros((fitting.PAIR_ROWS, count))
    u, v = pairs[[fitting.U, fitting.V]] = rng.uniform(-1, 1, (2, count))
    x, y = pairs[[fitting.TO_X, fitting.TO_Y]] = rng.normal((u, v), 0.05)
    patch, trust = pairs[[fitting.PATCH, fitting.TRUST]] = rng.uniform(0.1, 1, (2, count))
    variance = (tuned.noise_patches * patch) ** 2 + 0.1**2 * (u * u + v * v)
    trust = trust / (1 + ((u - x) ** 2 + (v - y) ** 2) / variance / 4) ** 2
    one, zero, weight = np.ones(count), np.zeros(count), np.sqrt(trust / variance)[:, None]
    across = weight * np.c_[u, v, one, zero, zero, zero, -u * x, -v * x, x]
    down = weight * np.c_[zero, zero, zero, u, v, one, -u * y, -v * y, y]
    stiffness = 1 + np.array(
        [tuned.affine_stiffness, tuned.affine_stiffness, 0] * 2 + [tuned.perspective_stiffness] * 2
    )
    rows = np.vstack([across, down, np.sqrt(stiffness)[:, None] * np.c_[np.eye(8), np.eye(3).ravel()[:8]]])
    trusted, warp = refitted(pairs, 0.1, tuned)
    np.testing.assert_allclose(warp[:8], np.linalg.lstsq(rows[:, :8], rows[:, 8], rcond=None)[0], atol=1e-6)
    assert trusted == pytest.approx(trust.sum())


def test_a_candidate_with_no_support_has_no_pose():
    reference, _, candidate = seen_through(np.eye(3), 0)
    assert find_pose(seen_through(np.eye(3), 1)[1], np.full(300, 70), reference, candidate, MODEL.pose) is None


def test_inliers_against_a_plain_sum():
    reference, photo, candidate = seen_through(np.diag([2.0, 2, 1]), 0)
    pose = find_pose(photo, np.full(300, 70), reference, candidate, MODEL.pose)
    tuned, neighbours = MODEL.inliers, np.full((300, 16), 20 << 56 | 2 << 28, np.uint64)
    found = inliers_of(pose, neighbours, np.full(300, 20), reference, 1, tuned)
    frames, miss = reference.frames[found.reference], pose.miss[pose.miss < tuned.widest_miss_patches]
    apart = ((frames[:, None, :2] - frames[:, :2]) ** 2).sum(2) / 2 ** (frames[:, None, 2] + frames[:, 2])
    share = 1 / ((1 - apart / tuned.crowd_patches**2).clip(0) ** 4).sum(1) / (1 + (miss / tuned.half_miss_patches) ** 2)
    assert found.likeness == pytest.approx(share.sum() * tuned.most_weight, rel=1e-4)
    assert found.rarity == pytest.approx(share.sum() * (20 + tuned.leeway_bits) / tuned.full_gap_bits, rel=1e-4)
    assert found.spread == pytest.approx(1, abs=0.15)


@given(st.floats(-0.02, 0.02), st.floats(-0.02, 0.02))
def test_a_limited_outline_is_convex_and_keeps_its_centre(across, down):
    centre = np.array([60.0, 90])
    wild = (
        np.array([[2, 0.3, 400], [0, 2, 300], [0, 0, 1]])
        @ [[1, 0, 0], [0, 1, 0], [across, down, 1]]
        @ planes.shift(*-centre)
    )
    limited = planes.limit_perspective(wild, BOX, centre, MODEL.pose)
    edges = np.diff(planes.project(limited, BOX)[[0, 1, 2, 3, 0, 1]], axis=0)
    assert (edges[:-1, 0] * edges[1:, 1] > edges[:-1, 1] * edges[1:, 0]).all()
    np.testing.assert_allclose(planes.jacobian(limited, *centre), planes.jacobian(wild, *centre), atol=1e-9)


@pytest.mark.parametrize("diagonal", [(-1, 1, 1), (1, 0.1, 1), (0, 0, 1)])
def test_a_flipped_or_flattened_view_is_refused(diagonal):
    assert planes.limit_perspective(np.diag(diagonal).astype(float), BOX, np.array([9.0, 9]), MODEL.pose) is None


@given(st.integers(0, 999))
def test_an_outline_overlaps_itself_wholly_and_its_shifted_copy_in_part(seed):
    outline = BOX + np.random.default_rng(seed).uniform(2000, 2020, (4, 2))
    assert planes.overlap(outline, outline.copy()) == planes.overlap(outline[::-1], outline[::-1]) == 1
    assert planes.overlap(outline, outline + np.array([128, 0])) == pytest.approx(0.5, abs=0.1)
    assert planes.overlap(outline, outline + 300) == 0


@given(st.floats(-3, 3), st.floats(-300, 300), st.floats(-300, 300), st.floats(-0.006, 0.006))
def test_the_visible_part_against_counting_points(turn, across, down, tilt):
    homography = np.array([[np.cos(turn), -np.sin(turn), across], [np.sin(turn), np.cos(turn), down], [tilt, 0, 1]])
    x, y, depth = homography @ np.vstack([np.mgrid[0.5:256, 0.5:256].reshape(2, -1), np.ones(256**2)])
    counted = np.count_nonzero((x > 0) & (y > 0) & (x < 200 * depth) & (y < 150 * depth))
    assert planes.area_of(planes.visible_part(BOX, homography, (200, 150))) == pytest.approx(counted, abs=300)
