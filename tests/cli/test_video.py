import json
import signal
import struct

import cv2
import numpy as np
import pytest

from bitprint import synthetic
from bitprint.video.files import Recording, Source

CORNERS = synthetic.pose(0, (360, 480), (190, 220), 300)


@pytest.fixture(scope="module")
def frames(cover):
    """Three seconds, upright, with a cover in the middle one."""
    ground = synthetic.clutter(0, (400, 640))
    return [ground] * 10 + [synthetic.scene(ground, [(cover(2), CORNERS)])] * 10 + [ground] * 10


def record(path, frames):
    with Recording(path, 10) as recording:
        for frame in frames:
            recording.write(frame)
    return path


def test_a_phones_video_is_read_and_drawn_upright(command, covers_folder, frames, tmp_path):
    clip = record(tmp_path / "clip: é.mp4", [np.rot90(frame).copy() for frame in frames])
    data = bytearray(clip.read_bytes())
    struct.pack_into(">9i", data, data.rindex(b"tkhd") + 44, 0, 65536, 0, -65536, 0, 0, 0, 0, 2**30)  # a quarter turn
    clip.write_bytes(data)
    code, output, _ = command("video", covers_folder, clip, "--draw", tmp_path / "drawn.mp4")
    events = list(map(json.loads, output.splitlines()))
    assert code == 0
    assert [(e["event"], e["label"], e["time"]) for e in events] == [
        ("appear", "cover2", 1),
        ("disappear", "cover2", 1.9),
    ]
    assert events[0]["corners"] == pytest.approx(CORNERS, abs=6)
    with Source(str(tmp_path / "drawn.mp4")) as source:
        drawn = [frame[..., ::-1] for _, frame in source]
    x, y = CORNERS[2:].mean(0).astype(int)
    assert (len(drawn), drawn[0].shape) == (30, (640, 400, 3))
    assert np.abs(drawn[15][y - 3 : y + 4, x] - np.array([22, 190, 110])).max(1).min() < 70


def test_a_camera_runs_until_it_is_interrupted(command, covers_folder, frames, monkeypatch):
    class Camera:
        isOpened = set = release = lambda *_: True

        def __init__(self, number):
            assert number == 0
            self.count = 0

        def get(self, _):
            return 0

        def read(self):
            self.count += 1
            if self.count == 5:
                signal.raise_signal(signal.SIGINT)
            return True, frames[15][..., ::-1]

    monkeypatch.setattr(cv2, "VideoCapture", Camera)
    code, output, _ = command("video", covers_folder, "0")
    assert (code, [json.loads(line)["event"] for line in output.splitlines()]) == (0, ["appear", "disappear"])


def test_a_truncated_video_gives_its_events_and_then_fails(command, covers_folder, frames, tmp_path):
    clip = record(tmp_path / "clip.avi", frames)
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size // 2])
    code, output, messages = command("video", covers_folder, clip)
    assert (code, len(output.splitlines()), "truncated" in messages) == (1, 2, True)


def test_bad_calls_lose_nothing(command, covers_folder, frames, tmp_path):
    clip, text = record(tmp_path / "clip.mp4", frames[:2]), tmp_path / "text.mp4"
    text.write_text("no video")
    before = clip.read_bytes()
    for arguments, status, cause in [
        ([tmp_path / "missing.mp4", "--draw", clip], 1, "no such file"),
        ([text, "--draw", clip], 1, "not a readable video"),
        ([clip, "--draw", clip], 2, "is the source"),
        ([clip, "--draw", tmp_path / "drawn.gif"], 2, ".mp4"),
        ([clip, "--draw", tmp_path / "no" / "drawn.mp4"], 1, "cannot be written"),
        ([clip, "--alpha", "2"], 2, "alpha"),
    ]:
        code, output, messages = command("video", covers_folder, *arguments)
        assert (code, output, cause in messages) == (status, "", True), arguments
    assert clip.read_bytes() == before
