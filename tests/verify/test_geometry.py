import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bitprint.features.keypoints import Keypoints
from bitprint.search import Lead
from bitprint.verify import planes, support
from bitprint.verify.pose import find_pose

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
        Lead(1, 1, complex(*reference.frames[0, :2]), complex(*moved[0, :2]), ratio),
    )


@given(st.integers(0, 999), st.floats(-3, 3), st.floats(0.8, 1.25), st.floats(-8e-4, 8e-4))
def test_a_homography_is_recovered_among_outliers(seed, turn, stretch, tilt):
    cos, sin = 2 * np.cos(turn), 2 * np.sin(turn)
    truth = np.array([[cos, -sin, 700], [sin, cos, 700], [0, 0, 1]]) @ [[stretch, 0, 0], [0, 1, 0], [tilt, -tilt, 1]]
    reference, photo, lead = seen_through(truth, seed)
    pose = find_pose(photo, np.full(300, 70), reference, lead)
    np.testing.assert_allclose(planes.project(pose.homography, BOX), planes.project(truth, BOX), atol=2)
    assert set(pose.photo[pose.miss < 0.2]) >= set(range(0, 300, 2))


def test_support_against_a_plain_sum():
    reference, photo, lead = seen_through(np.diag([2.0, 2, 1]), 0)
    pose = find_pose(photo, np.full(300, 70), reference, lead)
    found = support.weigh(pose, np.full((300, 16), 20 << 56 | 2 << 28, np.uint64), reference, 1)
    frames, miss = reference.frames[found.reference], pose.miss[pose.miss < support.WIDEST_MISS]
    apart = ((frames[:, None, :2] - frames[:, :2]) ** 2).sum(2) / 2 ** (frames[:, None, 2] + frames[:, 2])
    share = 1 / ((1 - apart / (4 * support.CROWDING)).clip(0) ** 4).sum(1) / (1 + (miss / support.HALF_MISS) ** 2)
    assert found.likeness == pytest.approx(share.sum() * support.MOST, rel=1e-4)
    assert found.rarity == pytest.approx(share.sum() * (20 + support.LEEWAY) / support.FULL_GAP, rel=1e-4)
    assert found.spread == pytest.approx(1, abs=0.15)


@given(st.floats(-0.02, 0.02), st.floats(-0.02, 0.02))
def test_a_tamed_outline_is_convex_and_keeps_its_centre(across, down):
    centre = np.array([60.0, 90])
    wild = (
        np.array([[2, 0.3, 400], [0, 2, 300], [0, 0, 1]])
        @ [[1, 0, 0], [0, 1, 0], [across, down, 1]]
        @ planes.shift(*-centre)
    )
    tame = planes.tamed(wild, BOX, centre)
    edges = np.diff(planes.project(tame, BOX)[[0, 1, 2, 3, 0, 1]], axis=0)
    assert (edges[:-1, 0] * edges[1:, 1] > edges[:-1, 1] * edges[1:, 0]).all()
    np.testing.assert_allclose(planes.jacobian(tame, *centre), planes.jacobian(wild, *centre), atol=1e-9)


@pytest.mark.parametrize("diagonal", [(-1, 1, 1), (1, 0.1, 1), (0, 0, 1)])
def test_a_flipped_or_flattened_view_is_refused(diagonal):
    assert planes.tamed(np.diag(diagonal).astype(float), BOX, np.array([9.0, 9])) is None


@given(st.integers(0, 999))
def test_an_outline_overlaps_itself_wholly_and_its_shifted_copy_in_part(seed):
    outline = BOX + np.random.default_rng(seed).uniform(2000, 2020, (4, 2))
    assert planes.overlap(outline, outline.copy()) == planes.overlap(outline[::-1], outline[::-1]) == 1
    assert planes.overlap(outline, outline + np.array([128, 0])) == pytest.approx(0.5, abs=0.1)
    assert planes.overlap(outline, outline + 300) == 0
