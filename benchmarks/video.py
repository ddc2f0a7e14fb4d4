"""`Tracker` against `recognize_all` on each frame, on a 720p clip that is made here from real pictures.

Three references at a time drift, turn, tilt and zoom over a moving ground and two moving unknown pictures. They slide
in and out, appear and vanish at once, or are swapped in place. A bar crosses them, the light wanders, the camera jolts,
and the clip is compressed.
"""

import argparse
import itertools
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import psutil

import bitprint
from bitprint import synthetic
from bitprint.images import find_pictures, load
from bitprint.verify.planes import box_of, overlap
from bitprint.video.recording import Recording
from bitprint.video.sources import VideoFile

SIZE, RATE = (1280, 720), 30
STAY, GAP, SLIDE = (120, 300), (20, 60), 25  # frames
IN_VIEW = 0.6  # with this share of it in the frame an object must be named; with less, it may be
PEER_STRIDE = 10  # `recognize_all` is timed on every tenth frame


@dataclass(frozen=True)
class Visit:
    """One object's stay in one of three lanes."""

    label: str
    picture: np.ndarray
    lane: int
    start: int
    end: int
    slides_in: bool
    slides_out: bool
    side: int = 330

    def corners(self, frame: int, pace: float) -> np.ndarray:
        wave = np.sin(pace * frame * np.array([0.041, 0.057, 0.033, 0.027, 0.047, 0.038]) + 2.1 * self.lane)
        size = np.array(self.picture.shape[1::-1])
        box = (box_of(1, 1) - 0.5) * size / size.max() * self.side * (1 + 0.15 * wave[2])
        box /= 1 + box @ wave[4:, None] * 0.0007
        cos, sin = np.cos(0.4 * wave[3]), np.sin(0.4 * wave[3])
        away = self.slides_out * max(0, frame - self.end + SLIDE) - self.slides_in * max(0, self.start + SLIDE - frame)
        centre = (220 + 420 * self.lane + 45 * wave[0], 360 + 130 * wave[1] + away * 750 / SLIDE)
        return box @ np.array([[cos, sin], [-sin, cos]]) + centre


def plan(gallery: bitprint.Gallery, prefix: str, frames: int, rng: np.random.Generator) -> list[Visit]:
    cast = [reference for reference in gallery if reference.label.startswith(prefix)]
    unused, visits = itertools.cycle(rng.permutation(len(cast))), []
    for lane in range(3):
        start, swapped = 0, True
        while start < frames - STAY[0]:
            chosen, end = cast[next(unused)], start + int(rng.integers(*STAY))
            slides_in, (swapped, slides_out) = not swapped and rng.random() < 0.5, np.eye(3, 2)[rng.integers(3)] > 0
            visits.append(
                Visit(chosen.label, load(gallery.picture(chosen.id)).rgb(), lane, start, end, slides_in, slides_out)
            )
            start = end + (0 if swapped else int(rng.integers(*GAP)))
    return visits


def film(visits: list[Visit], ground: np.ndarray, frames: int, pace: float) -> Iterator[np.ndarray]:
    grain = np.random.default_rng(0).normal(8, 4, (SIZE[1] + 32, SIZE[0], 3)).clip(0, 255).astype(np.uint8)
    strangers = [Visit("", synthetic.artwork(lane), lane, 0, frames, False, False) for lane in (0, 2)]
    for number in range(frames):
        left, top = (round(100 + 100 * np.sin(number * speed)) for speed in (0.03, 0.021))
        placed = [(one.picture, 0.6 * one.corners(number + 40, 1.5) + (250, 140)) for one in strangers]
        placed += [
            (visit.picture, visit.corners(number, pace)) for visit in visits if visit.start <= number < visit.end
        ]
        pixels = synthetic.scene(ground[top : top + SIZE[1], left : left + SIZE[0]], placed)
        bar = number * 9 % 2400 - 200
        cv2.line(pixels, (bar, 0), (bar + 150, SIZE[1]), (200, 150, 125), 45)
        pixels = cv2.blur(pixels, (9 if number % 50 > 46 else 2, 2))  # a jolt now and then
        yield cv2.addWeighted(pixels, 0.85 + 0.15 * np.sin(number * 0.05), grain[number * 7 % 32 :][: SIZE[1]], 1, -8)


def ground_of(folder: Path | None, rng: np.random.Generator) -> np.ndarray:
    size = (SIZE[0] + 200, SIZE[1] + 200)
    if folder is None:
        return synthetic.clutter(int(rng.integers(1000)), size)
    paths = list(find_pictures(folder))
    return np.hstack([load(paths[k]).rgb((size[0] // 2, size[1])) for k in rng.choice(len(paths), 2, replace=False)])


def score(answers: dict[int, list[bitprint.Match]], visits: list[Visit], pace: float) -> str:
    """A frame is right if every object in view has its label at its place, and nothing else is named."""
    right, errors, tally = 0, [], Counter()
    for number, matches in answers.items():
        truth = {visit.label: visit.corners(number, pace) for visit in visits if visit.start <= number < visit.end}
        due = {label for label, corners in truth.items() if overlap(corners, box_of(*SIZE)) >= IN_VIEW}
        found = {m.label: m for m in matches if m.label in truth and overlap(m.corners, truth[m.label]) > 0.5}
        errors += [np.linalg.norm(found[label].corners - truth[label], axis=1).mean() for label in due & found.keys()]
        right += due <= found.keys() and len(found) == len(matches)
        tally.update(due=len(due), named=len(due & found.keys()), extra=len(matches) - len(found))
    due, named, extra = (tally[key] for key in ("due", "named", "extra"))
    return (
        f"objects named {named / due:.1%}; labels with no object {extra}; frames all right {right / len(answers):.1%}"
        f"; corners off by {np.median(errors):.1f} px"
    )


def wrong_events(events: list, visits: list[Visit], frames: int) -> tuple[list, int]:
    """The events that no visit accounts for, and how many of those that were due never came."""
    due = [("appear", v.label, v.start, v.start + SLIDE + 15) for v in visits]
    due += [("disappear", v.label, min(v.end, frames) - SLIDE - 5, v.end + 2) for v in visits]
    wrong = []
    for event in events:
        fits = [one for one in due if one[:2] == (event.kind, event.label) and one[2] <= event.frame <= one[3]]
        if fits:
            due.remove(fits[0])
        else:
            wrong.append((event.kind, event.label, event.frame))
    return wrong, len(due)


def compare(gallery: bitprint.Gallery, clip: Path, visits: list[Visit], pace: float) -> None:
    tracker, events, tracked, searched = bitprint.Tracker(gallery), [], {}, {}
    decoding, tracking, searching = [], [], []
    with VideoFile(str(clip)) as source:
        mark = time.perf_counter()
        for number, (frame, seconds, _) in enumerate(source):
            decoding.append((started := time.perf_counter()) - mark)
            update = tracker.update(frame, "rgb", seconds)
            tracking.append((between := time.perf_counter()) - started)
            events += update.events
            tracked[number] = [track.match for track in update.tracks]
            if number % PEER_STRIDE == PEER_STRIDE // 2:
                searched[number] = [one.best for one in gallery.recognize_all(frame, channels="rgb") if one.best]
                searching.append(time.perf_counter() - between)
            mark = time.perf_counter()
    ours, peer = (1 / (np.mean(spent) + np.mean(decoding)) for spent in (tracking, searching))
    wrong, missing = wrong_events([*events, *tracker.finish()], visits, len(tracked))
    print(f"recognize_all: {peer:.1f} frames/s; {score(searched, visits, pace)}")
    print(f"Tracker: {ours:.1f} frames/s ({ours / peer:.1f}x); {score(tracked, visits, pace)}")
    print(f"  update: median {1e3 * np.median(tracking):.1f} ms, slowest {1e3 * max(tracking[1:]):.0f} ms")
    print(f"  events: {2 * len(visits)} due, {missing} missing, {len(wrong)} wrong", *wrong)


def endure(gallery: bitprint.Gallery, clip: Path, frames: int) -> None:
    def looped() -> Iterator[np.ndarray]:
        while True:
            with VideoFile(str(clip)) as source:
                yield from (frame.pixels for frame in source)

    tracker = bitprint.Tracker(gallery)
    for number, frame in enumerate(itertools.islice(looped(), frames), 1):
        tracker.update(frame, "rgb")
        if number % (frames // 10) == 0:
            print(f"{number} frames: {psutil.Process().memory_info().rss / 1e6:.0f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gallery", type=Path, help="a stored gallery")
    parser.add_argument("--clutter", type=Path, help="photos that show no reference; by default the ground is drawn")
    parser.add_argument("--cast", default="", help="film only references whose labels start with this")
    parser.add_argument("--absent", type=Path, help="look-alikes that are not in the gallery, for every other visit")
    parser.add_argument("--frames", type=int, default=900)
    parser.add_argument("--pace", type=float, default=1, help="how fast the objects move")
    parser.add_argument("--side", type=int, default=330, help="of the objects, in pixels")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--clip", type=Path, help="keep the clip here, and use it again if it exists")
    parser.add_argument("--endure", type=int, metavar="FRAMES", help="loop the clip and print the memory instead")
    options = parser.parse_args()
    gallery, rng = bitprint.Gallery(options.gallery, read_only=True), np.random.default_rng(options.seed)
    visits = [replace(visit, side=options.side) for visit in plan(gallery, options.cast, options.frames, rng)]
    if options.absent:
        paths = find_pictures(options.absent)
        visits[::2] = [
            replace(one, label="", picture=load(paths[rng.integers(len(paths))]).rgb()) for one in visits[::2]
        ]
    with TemporaryDirectory() as scratch:
        clip = options.clip or Path(scratch, "clip.mp4")
        if not clip.exists():
            with Recording(clip, RATE) as recording:
                for pixels in film(visits, ground_of(options.clutter, rng), options.frames, options.pace):
                    recording.write(pixels)
        gallery.recognize_all(visits[0].picture)
        if options.endure:
            endure(gallery, clip, options.endure)
        else:
            compare(gallery, clip, [visit for visit in visits if visit.label], options.pace)


if __name__ == "__main__":
    main()
