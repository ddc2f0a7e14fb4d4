"""Prometheus metrics. Their labels come from fixed sets, never from a client's text."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import Scope

from bitprint.gallery import Gallery
from bitprint.server.lanes import Lanes

SECONDS = (0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")


class Metrics:
    """One server's counters."""

    def __init__(self, gallery: Gallery, lanes: Lanes) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.answers = Counter("bitprint_recognitions", "Photos answered.", ["status"], registry=registry)
        self._requests = Counter("bitprint_requests", "Requests.", ["method", "route", "status"], registry=registry)
        self._seconds = Histogram(
            "bitprint_request_seconds", "Time to answer.", ["method", "route"], registry=registry, buckets=SECONDS
        )
        Gauge("bitprint_references", "References in the gallery.", registry=registry).set_function(gallery.__len__)
        jobs = Gauge("bitprint_jobs", "Jobs running or waiting.", ["lane"], registry=registry)
        for name, lane in vars(lanes).items():
            jobs.labels(name).set_function(lane.__len__)

    def note_request(self, scope: Scope, status: int, seconds: float) -> None:
        """Count an answered request under its route's pattern."""
        method = scope["method"] if scope["method"] in METHODS else "other"
        route = getattr(scope.get("route"), "path", "other")
        self._requests.labels(method, route, status).inc()
        self._seconds.labels(method, route).observe(seconds)
