"""Prometheus metrics. Their labels come from fixed sets, never from a client's text."""

import os
from collections.abc import Callable, Iterable

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Metric, ProcessCollector
from prometheus_client.registry import Collector

from bitprint.server.lanes import Lanes
from bitprint.server.served import Served

SECONDS = (0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
NOT_SUMMED = ("process_start_time_seconds", "process_max_fds")  # these are the main process's


class Metrics:
    """One server's counters. `workers` gives the ids of its other processes."""

    def __init__(self, gallery: Served, lanes: Lanes, workers: Callable[[], list[int]]) -> None:
        self.registry = registry = CollectorRegistry()
        registry.register(_Processes(workers))
        self.answers = Counter("bitprint_recognitions", "Photos answered.", ["status"], registry=registry)
        self._requests = Counter("bitprint_requests", "Requests.", ["method", "route", "status"], registry=registry)
        self._seconds = Histogram(
            "bitprint_request_seconds", "Time to answer.", ["method", "route"], registry=registry, buckets=SECONDS
        )
        Gauge("bitprint_references", "References in the gallery.", registry=registry).set_function(gallery.__len__)
        Gauge("bitprint_workers", "Photos recognised at a time.", registry=registry).set(lanes.recognizing.threads)
        jobs = Gauge("bitprint_jobs", "Jobs running or waiting.", ["lane"], registry=registry)
        for name, lane in vars(lanes).items():
            jobs.labels(name).set_function(lane.__len__)

    def note_request(self, method: str, route: str, status: int, seconds: float) -> None:
        """Count an answered request."""
        self._requests.labels(method, route, status).inc()
        self._seconds.labels(method, route).observe(seconds)


class _Processes(Collector):
    """Prometheus's usual metrics of a process, added up over the server and its workers."""

    def __init__(self, workers: Callable[[], list[int]]) -> None:
        self._workers = workers

    def collect(self) -> Iterable[Metric]:
        totals = _metrics_of(os.getpid())
        for pid in self._workers():
            for name, metric in _metrics_of(pid).items():
                if name in totals and name not in NOT_SUMMED:
                    total = totals[name].samples[0]
                    totals[name].samples[0] = total._replace(value=total.value + metric.samples[0].value)
        return totals.values()


def _metrics_of(pid: int) -> dict[str, Metric]:
    return {metric.name: metric for metric in ProcessCollector(pid=lambda: pid, registry=None).collect()}
