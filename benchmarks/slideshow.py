"""A labelled set's photos as a compressed slideshow: the shots that `Tracker` finds, beside the same photos as stills.

Each photo is fitted into a black frame and shown for a second. The unrelated photos follow the set's.
"""

import json
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sets import Query, gallery_of, parse

import bitprint
from bitprint.images import fit_size, load
from bitprint.video.recording import Recording
from bitprint.video.sources import VideoFile


def slide(photo: Path | bytes, size: tuple[int, int]) -> np.ndarray:
    picture = load(photo)
    width, height = fit_size(picture.size, min(size[0] / picture.size[0], size[1] / picture.size[1]))
    frame = np.zeros((size[1], size[0], 3), np.uint8)
    frame[(size[1] - height) // 2 :, (size[0] - width) // 2 :][:height, :width] = picture.rgb((width, height))
    return frame


def tracked(gallery: bitprint.Gallery, clip: Path, rate: int) -> dict[int, set[str]]:
    """The labels that are tracked in the last frame of each shot, or that appear during it."""
    tracker, labels = bitprint.Tracker(gallery, patience=rate // 2), defaultdict(set)
    with VideoFile(str(clip)) as source:
        for frame in source:
            update = tracker.update(frame.pixels, "rgb", frame.time)
            for event in update.events:
                if event.kind == "appear":
                    labels[event.frame // rate].add(event.label)
            if update.frame % rate == rate - 1:
                labels[update.frame // rate].update(track.label for track in update.tracks)
    return labels


def tally(queries: list[Query], labels: dict[int, set[str]]) -> dict[str, object]:
    """A label that the truth lacks is named with its photo, since a photo may show more than its truth says."""
    found = sum(any(map(query.is_right, labels[shot])) for shot, query in enumerate(queries))
    others = [
        f"{label} in {query.photo.name}"
        for shot, query in enumerate(queries)
        for label in sorted(labels[shot])
        if not query.is_right(label)
    ]
    return {"shots found": found, "other labels": others}


def main() -> None:
    def more(parser):
        parser.add_argument("--set", default="logos")
        parser.add_argument("--unrelated", type=int, default=200, help="how many unrelated photos to show")
        parser.add_argument("--rate", type=int, default=10, help="frames a second")
        parser.add_argument("--frame", type=int, nargs=2, default=(1280, 720), metavar=("WIDTH", "HEIGHT"))
        parser.add_argument("--clip", type=Path, help="keep the clip here, and use it again if it exists")

    data, options = parse(__doc__, more)
    every = data.queries()
    queries = [query for query in every if query.kind == options.set]
    queries += [query for query in every if query.kind == "unrelated"][: options.unrelated]
    gallery = gallery_of(data.references(options.size), options.keep)
    with TemporaryDirectory() as scratch:
        clip = options.clip or Path(scratch, "slides.mp4")
        if not clip.exists():
            with Recording(clip, options.rate) as recording:
                for pixels in (slide(query.photo, options.frame) for query in queries):
                    for _ in range(options.rate):
                        recording.write(pixels)
        video = tracked(gallery, clip, options.rate)
    stills = {
        shot: {one.best.label for one in gallery.recognize_all(query.photo) if one.best}
        for shot, query in enumerate(queries)
    }
    print(json.dumps({"shots": len(queries), "stills": tally(queries, stills), "video": tally(queries, video)}))


if __name__ == "__main__":
    main()
