"""Reading and writing video files."""

from fractions import Fraction

import av
import numpy as np
import pytest

from bitprint.errors import PictureError
from bitprint.video.recording import ENCODINGS, Recording
from bitprint.video.sources import VideoFile


def noise(seed, shape=(48, 64, 3)):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def record(path, count=50, rate=10):
    with Recording(path, rate) as recording:
        for number in range(count):
            recording.write(noise(number))
    return path


def read(path):
    with VideoFile(str(path)) as source:
        return list(source)


def copy(source, target, skip=0.0, sound=0):
    """As `ffmpeg -ss SKIP -c copy` does, with so many seconds of silence beside the picture."""
    with av.open(source) as old, av.open(target, "w") as new:
        picture = new.add_stream_from_template(old.streams.video[0])
        voice = new.add_stream("aac", 8000) if sound else None
        for packet in old.demux(video=0):
            if packet.dts is not None:
                early = round(skip / packet.time_base)
                packet.pts, packet.dts, packet.stream = packet.pts - early, packet.dts - early, picture
                packet.duration = round(0.1 / packet.time_base)
                new.mux(packet)
        if voice:
            silence = av.AudioFrame.from_ndarray(np.zeros((2, 8000 * sound), np.float32), "fltp", "stereo")
            silence.sample_rate, silence.pts = 8000, 0
            new.mux(voice.encode(silence) + voice.encode(None))
    return target


@pytest.mark.parametrize("suffix", ENCODINGS)
@pytest.mark.parametrize("rate", [Fraction(119947, 1000), Fraction(30000, 1001), Fraction(1, 2)])
def test_what_is_written_reads_back_at_any_rate_and_size(tmp_path, suffix, rate):
    colour = np.full((45, 63, 3), (200, 40, 90), np.uint8)
    with Recording(path := tmp_path / f"a:%d é{suffix}", rate) as recording:
        for _ in range(6):
            recording.write(colour)
    frames = read(path)
    assert [frame.time for frame in frames] == pytest.approx([float(k / rate) for k in range(6)], abs=0.001)
    assert frames[-1].duration == pytest.approx(float(1 / rate), abs=0.002)
    assert frames[0].pixels.shape == (46, 64, 3)
    assert np.abs(frames[0].pixels.astype(int) - colour[0, 0]).max() < 6


def test_an_mp4_is_as_browsers_want_it_and_keeps_uneven_times(tmp_path):
    with Recording(path := tmp_path / "a.mp4", 10) as recording:
        for time in (0, 0.1, 3, 3.05):
            recording.write(noise(0), time)
    assert [frame.time for frame in read(path)] == pytest.approx([0, 0.1, 3, 3.05])
    assert [frame.duration for frame in read(path)[:3]] == pytest.approx([0.1, 2.9, 0.05])
    with av.open(path) as container:
        decoder = container.streams.video[0].codec_context
        assert (decoder.name, decoder.pix_fmt) == ("h264", "yuv420p")
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")


def test_a_clip_cut_without_encoding_is_whole(tmp_path):
    frames = read(copy(record(tmp_path / "a.mp4"), tmp_path / "cut.mp4", skip=2.5))
    assert (len(frames), frames[0].time) == (25, 0)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts", ".flv"])
def test_sound_may_outlast_the_picture(tmp_path, suffix):
    assert len(read(copy(record(tmp_path / "a.mp4"), tmp_path / f"long{suffix}", sound=12))) == 50


@pytest.mark.parametrize("suffix", ENCODINGS)
def test_a_truncated_file_gives_its_frames_and_then_an_error(tmp_path, suffix):
    path, frames = record(tmp_path / f"a{suffix}"), []
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    with VideoFile(str(path)) as source, pytest.raises(PictureError, match=r"truncated .* of its 5\.0 seconds"):
        for frame in source:
            frames.append(frame)
    assert 15 < len(frames) < 35


def test_damage_in_the_middle_is_passed_over_and_reported(tmp_path):
    path, frames = record(tmp_path / "a.mp4"), []
    data = bytearray(path.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 9000] = bytes(9000)
    path.write_bytes(data)
    with VideoFile(str(path)) as source, pytest.raises(PictureError, match="damaged"):
        for frame in source:
            frames.append(frame)
    assert frames[-1].time > 4.5


def test_tags_need_not_be_utf_8(tmp_path):
    path = record(tmp_path / "a.mp4", 3)
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"caf\xe9"))
    assert len(read(path)) == 3
