"""What happens when workers and the scheduler come and go. Here they are threads of this process."""

import signal
import sys
import threading
from concurrent.futures import Future

import pytest
from distributed import LocalCluster, get_worker

from bitprint import Gallery
from bitprint.cluster import Cluster, ShardedGallery, connection, direct, exchange, nearby
from bitprint.errors import ClusterError, GalleryError


@pytest.fixture
def local(monkeypatch):
    monkeypatch.setattr(connection, "POLL", 0.05)
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None, "processes": False}
    with LocalCluster(n_workers=1, threads_per_worker=1, worker_dashboard_address="127.0.0.1:0", **options) as cluster:
        yield cluster


def resize(cluster, workers):
    cluster.scale(workers)
    cluster.sync(cluster._correct_state)


def interrupt_soon():
    threading.Timer(0.3, signal.pthread_kill, [threading.main_thread().ident, signal.SIGINT]).start()


def holders(gallery):
    return gallery._set.everywhere(lambda _: get_worker().address)


def test_a_call_fails_when_no_worker_is_left(local, cover, monkeypatch, tmp_path):
    with Cluster(local.scheduler_address) as cluster, ShardedGallery(tmp_path, local.scheduler_address) as sharded:
        assert len(sharded) == 0
        monkeypatch.setattr(connection, "PATIENCE", 1)

        def pictures():
            resize(local, 0)
            yield cover(0)

        for call in (lambda: cluster.add_many(Gallery(), pictures()), sharded.info):
            with pytest.raises(ClusterError, match="no worker"):
                call()


def test_ctrl_c_stops_a_call_that_waits_for_a_worker(local, cover):
    def pictures():
        resize(local, 0)
        yield cover(0)
        interrupt_soon()

    with Cluster(local.scheduler_address) as cluster, pytest.raises(KeyboardInterrupt):
        cluster.add_many(Gallery(), pictures())


def test_ctrl_c_stops_threads_that_wait_for_a_shard(local, cover, tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "PATIENCE", 1000)
    monkeypatch.setattr("bitprint.parallel.GRACE", 0.1)
    earlier = set(threading.enumerate())  # other tests in this process may have left idle pools
    with pytest.raises(KeyboardInterrupt), ShardedGallery(tmp_path, local.scheduler_address) as sharded:
        resize(local, 0)
        interrupt_soon()
        list(sharded.recognize_many([cover(0)] * 2, workers=2))
    for thread in set(threading.enumerate()) - earlier:
        if thread.name.startswith("bitprint"):
            thread.join(60)
            assert not thread.is_alive()


def test_a_lost_scheduler_is_a_cluster_error(local, cover, tmp_path):
    with Cluster(local.scheduler_address) as cluster, ShardedGallery(tmp_path, local.scheduler_address) as sharded:
        local.close()
        for call in (sharded.info, sharded.info, lambda: cluster.add_many(Gallery(), [cover(0)])):
            with pytest.raises(ClusterError):
                call()


def test_a_shard_stays_with_its_worker_when_others_join_and_moves_when_it_leaves(local, tmp_path):
    with ShardedGallery(tmp_path, local.scheduler_address, shards=3) as first:
        before = holders(first)
        resize(local, 3)
        with ShardedGallery(tmp_path, local.scheduler_address) as second:
            assert all(holders(gallery) == before for gallery in (first, second) * 3)
            local.sync(local.workers[0].close)
            after = holders(second)
            assert holders(first) == after
            assert len(set(after.values()) - set(before.values())) == 2


@pytest.fixture
def sharded(local, covers_folder, tmp_path):
    resize(local, 2)
    with ShardedGallery(tmp_path, local.scheduler_address) as gallery:
        gallery.add_folder(covers_folder)
        yield gallery


def counted(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: calls.append(None) or original(*arguments))
    return calls


def test_workers_of_one_machine_read_each_others_shards_and_let_go_of_them(sharded, cover, monkeypatch):
    monkeypatch.setattr(nearby, "_BORROWED", borrowed := nearby.Borrowed())
    monkeypatch.setattr(nearby, "LINGER", 600)
    calls = counted(monkeypatch, direct, "start")
    for added in (6, 7, 8, 9):  # each change is seen, whichever worker made it
        sharded.add(cover(added), f"cover{added}")
        calls.clear()
        labels = [result.best.label for result in sharded.recognize_many([cover(added), cover(1)])]
        assert (labels, calls) == ([f"cover{added}", "cover1"], [])
    gallery = next(iter(borrowed._galleries.values()))
    borrowed._close_if_unused()
    with pytest.raises(GalleryError, match="closed"):
        len(gallery)


def test_a_worker_with_little_memory_reads_only_its_own_shard(sharded, cover, monkeypatch):
    monkeypatch.setattr(nearby, "MEMORY_SHARE", 1e-9)
    sharded.reindex()
    calls = counted(monkeypatch, direct, "start")
    assert next(sharded.recognize_many([cover(1)])).best.label == "cover1"
    assert calls


@pytest.mark.usefixtures("apart")
def test_a_photo_takes_no_task_and_a_batch_takes_fewer_calls_than_photos(sharded, cover, monkeypatch):
    tasks, calls = counted(monkeypatch, connection.Connection, "_submit"), counted(monkeypatch, direct, "start")
    assert (sharded.recognize(cover(1)).best.label, len(tasks)) == ("cover1", 0)
    calls.clear()
    labels = [result.best.label for result in sharded.recognize_many(cover(k % 6) for k in range(15))]
    assert labels == [f"cover{k % 6}" for k in range(15)]
    assert len(tasks) == 1
    assert 0 < len(calls) < 15


@pytest.mark.usefixtures("apart")
def test_tasks_stand_in_when_direct_calls_get_no_answer(sharded, local, cover):
    async def hang_up(comm, payload):
        comm.abort()

    for worker in local.workers.values():
        worker.handlers[direct.HANDLER] = hang_up
    assert [result.best.label for result in sharded.recognize_many([cover(1), cover(2)])] == ["cover1", "cover2"]


@pytest.mark.usefixtures("apart")
def test_a_worker_that_is_too_slow_is_not_waited_for_again(sharded, local, cover, monkeypatch):
    monkeypatch.setattr(exchange, "PATIENCE", 0.5)
    monkeypatch.setattr(exchange, "WINDOW", 2)
    unanswered, start = [], direct.start

    def only_from_clients(node, *arguments):
        return unanswered.append(None) or Future() if node in local.workers.values() else start(node, *arguments)

    monkeypatch.setattr(direct, "start", only_from_clients)
    labels = [result.best.label for result in sharded.recognize_many(cover(k % 6) for k in range(12))]
    assert labels == [f"cover{k % 6}" for k in range(12)]
    assert 0 < len(unanswered) < 6


def test_a_lookup_that_fails_leaves_the_others_in_its_call_alone(sharded, local):
    asking, holder = local.workers.values()
    own, shard = exchange.Exchange.of(asking), exchange.Shard(sharded.path / "shard-0", holder.address)
    futures = own.start(lambda function: own.consult({shard: (function,)}), [len, abs] * 20)
    assert {type(future.exception(60)) for future in futures[1::2]} == {TypeError}
    assert [future.result(60) for future in futures[::2]] == [[len(Gallery(shard.path))]] * 20


def test_the_profiler_is_stopped_where_it_can_deadlock(local, cover):
    profiler = local.workers[0].periodic_callbacks["profile"]
    assert profiler.is_running()
    with Cluster(local.scheduler_address) as cluster:
        cluster.add_many(Gallery(), [cover(0)])
    assert profiler.is_running() == (sys.version_info >= (3, 12))


def test_a_client_that_cannot_reach_the_workers_sends_tasks(sharded, local, cover, monkeypatch):
    monkeypatch.setattr(connection, "REACHING", 0.01)
    monkeypatch.setattr(direct, "start", lambda *_: Future())
    with ShardedGallery(sharded.path, local.scheduler_address) as distant:
        assert distant.recognize(cover(1)).best.label == "cover1"
