"""Each case is a script with no main guard, since a test runner's own threads would rule out forking."""

import signal
import subprocess
import sys
import textwrap
from contextlib import suppress

import psutil
import pytest

from bitprint import parallel

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="workers are forked only on Linux")

PRELUDE = """
import io, itertools, os, pathlib, signal, sys, threading, time
import psutil
from bitprint import processes
from bitprint.jit import ahead
from bitprint.processes import process_map
ahead.MOST_COMPILERS = 0
processes.STARTS = [(start, 0) for start, _ in processes.STARTS]
processes.BUSY_SHARE = 0
children = psutil.Process().children
me = os.getpid()
def with_pid(item):
    return item, os.getpid()
def start_a_thread():
    threading.Thread(target=time.sleep, args=[600], daemon=True).start()
"""


@pytest.fixture
def script(tmp_path):
    def start(body, *arguments):
        (tmp_path / "script.py").write_text(PRELUDE + textwrap.dedent(body))
        command = [sys.executable, "-W", "error", "script.py", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, cwd=tmp_path, text=True, **pipes)

    return start


def passes(process):
    try:
        output, errors = process.communicate(timeout=120)
    finally:
        process.kill()
    assert process.returncode == 0 and "Warning" not in errors and "Traceback" not in errors, errors
    return output


def test_order_errors_and_what_cannot_be_sent(script):
    body = """
        print("once")
        found = list(process_map(with_pid, range(300), 3, portable=lambda item: item % 7))
        assert [item for item, _ in found] == list(range(300))
        assert {pid for item, pid in found if item % 7 == 0} == {me}
        assert me not in {pid for item, pid in found[20:] if item % 7}
        assert {pid for _, pid in process_map(with_pid, range(4), 3)} == {me}

        seen = []
        try:
            seen.extend(process_map(lambda item: 1 // (item - 150), range(300), 2))
        except ZeroDivisionError:
            assert len(seen) == 150 and not children()
        else:
            raise AssertionError

        source = itertools.count()
        endless = process_map(with_pid, source, 2)
        assert len(list(itertools.islice(endless, 200))) == 200 and len(children()) == 2 and next(source) < 350
        del endless
        assert not children()

        reader, writer = os.pipe()
        for item, _ in process_map(with_pid, range(400), 2):
            if item == 50:  # the workers must not hold the pipe open
                os.close(writer)
                assert os.read(reader, 1) == b""
                os.chdir("..")
        assert _ == me

        import multiprocessing
        def in_a_daemon():
            assert list(process_map(with_pid, range(50), 2))[-1][1] != os.getpid()
        daemon = multiprocessing.get_context("fork").Process(target=in_a_daemon, daemon=True)
        daemon.start()
        daemon.join()
        assert daemon.exitcode == 0

        unfinished_at_exit = process_map(with_pid, itertools.count(), 2)
        list(itertools.islice(unfinished_at_exit, 50))
    """
    assert passes(script(body)) == "once\n"


def test_a_batch_that_is_known_to_be_long_moves_to_processes_at_once(script):
    body = """
        processes.STARTS = [(processes.forked, 1000)]
        def slowly(item):
            return time.sleep(0.002) or os.getpid()
        assert set(process_map(slowly, range(60), 2)) == {me} != set(process_map(slowly, range(60), 2, expected=10**7))
    """
    passes(script(body))


def test_a_program_with_threads_is_never_forked(script):
    body = """
        start_a_thread()
        del os.fork
        assert set(list(process_map(os.readlink, ["/proc/self"] * 60, 2))[20:]).isdisjoint({str(me)})
        assert {pid for _, pid in process_map(lambda item: with_pid(item), range(60), 2)} == {me}
        assert {pid for _, pid in process_map(with_pid, range(60), 2)} == {me}  # workers cannot import this script
        assert not children()
    """
    passes(script(body))


def test_a_killed_worker_is_an_error(script):
    body = """
        from bitprint.errors import WorkerError
        try:
            list(process_map(lambda item: item == 90 and os.kill(os.getpid(), signal.SIGKILL), range(200), 2))
        except WorkerError as error:
            print(error, children())
    """
    assert passes(script(body)) == "a worker process was killed, perhaps for lack of memory []\n"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_workers_end_with_their_parent(script, number):
    body = """
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for item, _ in process_map(lambda item: time.sleep(0.01) or with_pid(item), itertools.count(), 2):
            if item == 30:
                print(flush=True)
    """
    with script(body) as process:
        process.stdout.readline()
        workers = psutil.Process(process.pid).children()
        process.send_signal(number)
        assert process.wait(60) == -number
    assert len(workers) == 2
    for worker in workers:
        with suppress(psutil.NoSuchProcess):
            while worker.status() != psutil.STATUS_ZOMBIE:
                psutil.wait_procs([worker], 0.05)


@pytest.mark.parametrize("kind", ["memory", "stored", "stored, with threads"])
def test_galleries_give_the_same_answers_and_follow_changes(script, covers_folder, kind):
    body = """
        import bitprint, bitprint.parallel
        bitprint.parallel.core_count = lambda: 2
        processes.LARGEST_CHUNK, processes.CHUNKS_AHEAD = 1, 3
        if "threads" in sys.argv[2]:
            start_a_thread()
        files = sorted(pathlib.Path(sys.argv[1]).iterdir())
        gallery = bitprint.Gallery(None if sys.argv[2] == "memory" else "gallery")
        pictures = [*files, io.BytesIO(files[0].read_bytes()), b"no picture", files[1].read_bytes()]
        counts = []
        report = gallery.add_many(pictures, list("abcdefaxb"), progress=lambda: counts.append(len(children())))
        assert str(report) == "added 6 pictures under 6 labels; 2 unchanged; 1 skipped" and max(counts) == 2

        expected = [gallery.recognize(file) for file in files]
        results = gallery.recognize_many(itertools.cycle(files))
        assert list(itertools.islice(results, 12)) == expected * 2 and len(children()) == 2
        gallery.remove("a")
        assert [result.status for result in itertools.islice(results, 12, 18)] == ["unknown"] + ["match"] * 5
        gallery.close()
        try:
            list(itertools.islice(results, 20))
        except bitprint.BitprintError as error:
            print(error, children(), list(pathlib.Path().glob("gallery/*-wal")))
    """
    assert passes(script(body, covers_folder, kind)) == "the gallery is closed [] []\n"


def test_workers_find_duplicates(script, covers_folder):
    body = """
        import bitprint, bitprint.parallel
        from PIL import Image
        bitprint.parallel.core_count = lambda: 2
        files = sorted(pathlib.Path(sys.argv[1]).iterdir())
        Image.open(files[5]).reduce(2).save("small.png")
        counts = []
        groups = bitprint.duplicates([*files, "small.png"], progress=lambda: counts.append(len(children())))
        print([[pathlib.Path(name).name for name in group.files] for group in groups], counts[-1])
    """
    assert passes(script(body, covers_folder)) == "[['cover5.jpg', 'small.png']] 2\n"


@pytest.mark.parametrize(("quota", "cores"), [("max 100000", 8), ("250000 100000", 3), ("6400000 100000", 8)])
def test_a_containers_quota_limits_the_cores(monkeypatch, tmp_path, quota, cores):
    (tmp_path / "cpu.max").write_text(quota)
    monkeypatch.setattr(parallel, "CPU_QUOTA", tmp_path / "cpu.max")
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(8))
    assert parallel.core_count() == cores
