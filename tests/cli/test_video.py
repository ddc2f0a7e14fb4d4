import json
import signal
import struct
from pathlib import Path

import cv2
import numpy as np
import pytest

from bitprint import synthetic
from bitprint.tables import read_table
from bitprint.video.recording import Recording
from bitprint.video.sources import VideoFile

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
    with VideoFile(str(tmp_path / "drawn.mp4")) as source:
        drawn = [frame.pixels for frame in source]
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
        ([tmp_path / "missing.mp4", "--draw", tmp_path / "new.mp4"], 1, "no such file"),
        ([text], 1, "not a readable video"),
        ([text, "--draw", clip], 2, "exists"),
        ([clip, "--csv", text], 2, "exists"),
        ([clip, clip, "--draw", tmp_path / "new.mp4"], 2, "takes a folder"),
        ([clip, "--draw", clip], 2, "one of the inputs"),
        ([clip, "--draw", tmp_path / "drawn.gif"], 2, ".mp4"),
        ([clip, "--draw", tmp_path / "no" / "drawn.mp4"], 2, "cannot be written"),
        ([clip, "--alpha", "2"], 2, "alpha"),
    ]:
        code, output, messages = command("video", covers_folder, *arguments)
        assert (code, output, cause in messages) == (status, "", True), arguments
    assert clip.read_bytes() == before


def test_several_videos_give_one_table_of_time_on_screen(command, covers_folder, frames, tmp_path):
    once, twice = record(tmp_path / "a.mp4", frames), record(tmp_path / "a.mkv", (frames * 2)[:-15])
    arguments = once, tmp_path / "missing.mp4", twice, "--csv", tmp_path / "out.csv", "--draw", tmp_path / "drawn"
    code, output, messages = command("video", covers_folder, *arguments)
    assert (code, "missing.mp4" in messages) == (1, True)
    assert [json.loads(line)["video"] for line in output.splitlines()] == [str(once)] * 2 + [str(twice)] * 4
    rows = read_table(tmp_path / "out.csv", ["label"])
    assert [[row[key] for key in ("video", "label", "appearances", "seconds", "first_seen")] for row in rows] == [
        [str(once), "cover2", "1", "1.0", "1.0"],
        [str(twice), "cover2", "2", "1.5", "1.0"],
    ]
    share = cv2.contourArea(CORNERS.astype(np.float32)) / (400 * 640)
    assert [float(row["mean_share"]) for row in rows] == pytest.approx([share] * 2, rel=0.06)
    assert sorted(path.name for path in (tmp_path / "drawn").iterdir()) == ["a-2.found.mp4", "a.found.mp4"]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="no device that is always full")
def test_a_full_disk_is_an_error(command, covers_folder, frames, tmp_path):
    (tmp_path / "drawn.mp4").symlink_to("/dev/full")
    clip = record(tmp_path / "clip.mp4", frames[:2])
    code, _, messages = command("video", covers_folder, clip, "--draw", tmp_path / "drawn.mp4")
    assert (code, "cannot be written: No space" in messages) == (1, True)
