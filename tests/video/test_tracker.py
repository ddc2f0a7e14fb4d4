from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bitprint
from bitprint import synthetic
from bitprint.recognition import pipeline
from bitprint.verify.planes import box_of, project

ground = cache(lambda: synthetic.clutter(0, (800, 450)))


def corners_at(number, x=250):
    return synthetic.pose(1, (360, 480), (x + 2 * number, 225 + 20 * np.sin(number / 6)), 280 + number)


def filmed(*pictures, number=0):
    """A frame with a picture, or None, at each of two places."""
    return synthetic.scene(
        ground(), [(p, corners_at(number, x)) for p, x in zip(pictures, (200, 540), strict=False) if p is not None]
    )


def watch(gallery, frames, **options):
    tracker = bitprint.Tracker(gallery, **options)
    updates = [tracker.update(frame, "rgb", number / 10) for number, frame in enumerate(frames)]
    events = [event for update in updates for event in update.events] + list(tracker.finish())
    return [[track.label for track in one.tracks] for one in updates], [(e.kind, e.label, e.frame) for e in events]


def test_an_object_is_followed_closely_with_few_searches(covers_gallery, cover, monkeypatch):
    searches, search = [], pipeline.recognize_all
    monkeypatch.setattr(pipeline, "recognize_all", lambda *given: searches.append(1) or search(*given))
    tracker, buffer = bitprint.Tracker(covers_gallery), ground().copy()
    for number in range(50):
        buffer[:] = filmed(cover(0), number=number)[..., ::-1]
        update = tracker.update(buffer, channels="bgr")
        assert [(track.id, track.label) for track in update.tracks] == [(1, "cover0")] * (number > 0)
        for track in update.tracks:
            assert track.corners == pytest.approx(corners_at(number, 200), abs=5)
            assert project(track.match.homography, box_of(360, 480)) == pytest.approx(track.corners)
    assert 1 <= len(searches) <= 5
    assert (np.asarray(bitprint.draw(buffer, update.results)) != buffer).any()


def test_events_are_dated_to_the_first_and_last_sighting(covers_gallery, cover):
    frames = [filmed(cover(0) if 5 <= n < 15 else None, number=n) for n in range(25)]
    labels, events = watch(covers_gallery, frames, patience=5)
    assert events == [("appear", "cover0", 5), ("disappear", "cover0", 14)]
    assert labels[6:15] == [["cover0"]] * 9
    assert not any(labels[17:])


def test_blur_does_not_bring_back_an_object_that_has_gone(covers_gallery, cover):
    frames = [filmed(cover(0))] * 4 + [ground()] * 4 + [cv2.blur(ground(), (25, 25))] * 2
    assert not any(watch(covers_gallery, frames)[0][5:])


def test_a_cut_to_a_smooth_scene_is_not_taken_for_blur(covers_gallery, cover):
    smooth = cv2.resize(cv2.blur(cover(9), (45, 45)), ground().shape[1::-1])
    assert not any(watch(covers_gallery, [filmed(cover(0))] * 4 + [smooth] * 5)[0][5:])


def test_one_frame_is_not_enough(covers_gallery, cover):
    assert watch(covers_gallery, [filmed(cover(0) if n == 2 else None) for n in range(8)]) == ([[]] * 8, [])


def test_blur_and_darkness_do_not_make_a_label_flicker(covers_gallery, cover):
    frames = [filmed(cover(0), number=n) for n in range(24)]
    frames[5:11] = [cv2.blur(frame, (25, 25)) for frame in frames[5:11]]
    frames[15:19] = [frame * 0 for frame in frames[15:19]]
    labels, events = watch(covers_gallery, frames)
    assert (labels[1:], len(events)) == ([["cover0"]] * 23, 2)


@pytest.mark.parametrize(
    ("kind", "known"), [("cover", True), ("cover", False), ("card", True), ("card", False), ("colour", True)]
)
def test_a_picture_swapped_in_place_ends_its_track(cover, kind, known):
    first, second = {
        "cover": (cover(0), cover(1)),
        "card": (synthetic.card(0), synthetic.card(1)),
        "colour": (cover(0), cover(0)[..., ::-1].copy()),
    }[kind]
    gallery = bitprint.Gallery()
    gallery.add_many(
        [first, synthetic.card(2), second][: 2 + known], ["first", "third", "second"][: 2 + known], channels="rgb"
    )
    labels, events = watch(gallery, [filmed(first if n < 8 else second, number=n) for n in range(20)], patience=5)
    later = [("appear", "second", 8), ("disappear", "second", 19)] * known
    assert events == [("appear", "first", 0), ("disappear", "first", 7), *later]
    assert labels[10:] == [["second"] * known] * 10


@pytest.fixture(scope="module")
def editions():
    """A gallery with the first of two editions, and the two."""
    first, second = synthetic.card(0), synthetic.card(1)
    gallery = bitprint.Gallery()
    gallery.add(first, "first", channels="rgb")
    assert gallery.recognize(filmed(second), channels="rgb").resembles
    return gallery, first, second


def test_a_look_alike_starts_no_track_though_some_frames_take_it_for_the_item(editions):
    gallery, first, second = editions
    # The item itself stands in for a frame that recognition gets wrong.
    frames = [filmed(first if number % 8 in (5, 6) else second, number=number) for number in range(32)]
    assert watch(gallery, frames) == ([[]] * 32, [])


def test_the_item_is_named_when_it_takes_the_place_of_its_look_alike(editions):
    gallery, first, second = editions
    labels, events = watch(gallery, [filmed(second if number < 6 else first, number=number) for number in range(16)])
    assert events == [("appear", "first", 6), ("disappear", "first", 15)]
    assert labels[10:] == [["first"]] * 6


@pytest.mark.parametrize("same", [True, False])
def test_an_object_that_slides_in_is_named_only_once_all_of_it_can_be_judged(covers_gallery, cover, same):
    picture = cover(0).copy()
    if not same:
        picture[:, :170] = picture[:, :170, ::-1]  # the part that comes into view last has other colours
        assert covers_gallery.recognize(filmed(picture), channels="rgb").resembles
    places = (box_of(240, 320) + np.array([min(-110 + 6 * number, 10), 60]) for number in range(26))
    _, events = watch(covers_gallery, [synthetic.scene(ground(), [(picture, place)]) for place in places])
    assert events == [("appear", "cover0", 0), ("disappear", "cover0", 25)] * same


@pytest.mark.parametrize(("frames_each", "seconds_each", "confirm"), [(3, 0.1, 2), (1, 2, 1)])
def test_every_shot_of_a_quick_slideshow_is_searched(covers_gallery, cover, frames_each, seconds_each, confirm):
    tracker, named = bitprint.Tracker(covers_gallery, confirm=confirm), []
    for shot in range(12):
        frame = synthetic.scene(synthetic.clutter(shot % 2, (480, 360)), [(cover(shot % 6), corners_at(0, 240) * 0.8)])
        for number in range(frames_each):
            update = tracker.update(frame, "rgb", (shot + number / frames_each) * seconds_each)
        named.append(update.tracks[-1].label)
    assert named == [f"cover{shot % 6}" for shot in range(12)]


@pytest.mark.parametrize(("alpha", "first_frame", "tracks"), [(None, 0, 1), (1e-5, 0, 0), (None, 5, 0)])
def test_a_weak_match_starts_a_track_only_at_the_start_of_a_shot(
    covers_gallery, cover, monkeypatch, alpha, first_frame, tracks
):
    def weakened(photo, question, answer=covers_gallery.answer):
        return [
            replace(result, candidates=tuple(replace(match, p_value=5e-5) for match in result.candidates))
            for result in answer(photo, question)
        ]

    monkeypatch.setattr(covers_gallery, "answer", weakened)
    small = synthetic.scene(ground(), [(cover(0), corners_at(0) * 0.6)])
    assert len(watch(covers_gallery, [ground()] * first_frame + [small] * 4, alpha=alpha)[0][-1]) == tracks


def test_two_copies_are_two_tracks_and_a_cut_keeps_a_track(covers_gallery, cover):
    labels, events = watch(covers_gallery, [filmed(cover(0), cover(0), number=n) for n in range(6)])
    assert (labels[-1], len(events)) == (["cover0"] * 2, 4)
    labels, events = watch(covers_gallery, [filmed(cover(0))] * 5 + [filmed(None, cover(0))] * 5)
    assert (labels[1:], len(events)) == ([["cover0"]] * 9, 2)


def test_an_object_that_passes_behind_another_keeps_its_track(covers_gallery, cover):
    def frame(number):
        front = synthetic.pose(2, (360, 480), (620 - 12 * number, 250), 260)
        return synthetic.scene(ground(), [(cover(0), corners_at(0, 350)), (cover(1), front)])

    labels, events = watch(covers_gallery, map(frame, range(44)))
    assert sorted(events) == [
        (kind, f"cover{k}", at) for kind, at in (("appear", 0), ("disappear", 43)) for k in (0, 1)
    ]
    assert all("cover1" in shown for shown in labels[1:])


def test_options_reach_recognition(covers_gallery, cover):
    frames = [filmed(cover(0), cover(1), number=n)[:, ::-1] for n in range(6)]
    assert watch(covers_gallery, frames, mirror=True, labels=iter(["cover1"]))[0][1:] == [["cover1"]] * 5
    with pytest.raises(bitprint.BitprintError, match="confirm"):
        bitprint.Tracker(covers_gallery, confirm=0)


def test_a_reference_that_is_removed_loses_its_track(cover):
    gallery = bitprint.Gallery()
    gallery.add(cover(0), "gone")
    tracker, frame = bitprint.Tracker(gallery), filmed(cover(0))
    assert [tracker.update(frame) for _ in range(3)][-1].tracks
    gallery.remove("gone")
    assert [event.kind for _ in range(50) for event in tracker.update(frame).events] == ["disappear"]


@given(shots=st.lists(st.tuples(st.sampled_from([0, 1, None]), st.sampled_from([1, 7, 300, 800])), max_size=8))
def test_whatever_the_frames_each_track_appears_once_and_then_disappears_once(covers_gallery, cover, shots):
    tracker, events = bitprint.Tracker(covers_gallery, patience=2), []
    for seed, width in shots:
        for _ in range(2):
            update = tracker.update(filmed(None if seed is None else cover(seed))[:, :width])
            events += update.events
            alive = {event.track.id: event.kind for event in events}
            assert all(alive[track.id] == "appear" for track in update.tracks)
    events += tracker.finish()
    for track in {event.track.id for event in events}:
        assert [event.kind for event in events if event.track.id == track] == ["appear", "disappear"]
