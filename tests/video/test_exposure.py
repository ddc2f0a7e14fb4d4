from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bitprint.video import Event, ExposureMeter, Track, Update
from bitprint.video.exposure import screen_share

SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], float)


@given(
    durations=st.lists(st.floats(0.01, 3), min_size=12, max_size=12),
    stays=st.lists(
        st.tuples(st.sampled_from("ab"), st.integers(0, 11), st.integers(0, 6), st.integers(1, 40)), max_size=5
    ),
)
def test_totals_agree_with_a_count_frame_by_frame(durations, stays):
    times, meter, shares = np.cumsum([0, *durations]), ExposureMeter(), {}
    for frame, duration in enumerate(durations):
        tracks, events = [], []
        for number, (label, first, length, side) in enumerate(stays):
            track = Track(number, SimpleNamespace(label=label, content_corners=SQUARE * side, metadata={}))
            if frame == first:
                events.append(Event("appear", track, frame, times[frame]))
            if first <= frame <= first + length:
                tracks.append(track)
                shares.setdefault(label, np.zeros(12))[frame] += side**2 / 10_000
            if frame == first + length + 1:
                events.append(Event("disappear", track, frame - 1, times[frame - 1]))
        meter.add(Update(frame, times[frame], tuple(tracks), tuple(events), (100, 100)), duration)
    totals = meter.totals()
    assert {one.label for one in totals} == set(shares)
    for one in totals:
        seconds = (shares[one.label] > 0) @ durations
        assert one.appearances == sum(stay[0] == one.label for stay in stays)
        assert (one.seconds, one.mean_share) == pytest.approx((seconds, shares[one.label] @ durations / seconds), 1e-5)


@pytest.mark.parametrize(
    ("outline", "share"),
    [
        (SQUARE * 100, 1),
        (SQUARE[::-1] * 900 - 400, 1),
        (SQUARE * 50 + 200, 0),
        (np.array([[0, -50], [50, 0], [0, 50], [-50, 0]]), 0.125),
    ],
)
def test_only_what_is_in_the_frame_counts(outline, share):
    assert screen_share(outline, (100, 100)) == pytest.approx(share)
