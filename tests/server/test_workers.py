import os

import pytest

from bitprint.errors import GalleryError
from bitprint.server import workers


def test_a_worker_that_dies_fails_only_its_own_job(gallery, monkeypatch):
    class Fatal:
        def __reduce__(self):
            return os._exit, (9,)

    monkeypatch.setattr(workers, "warm_up", len)
    with workers.Workers(gallery, 1) as pool:
        with pytest.raises(GalleryError, match="a worker stopped with code 9"):
            pool.call(len, Fatal())
        with pytest.raises(RuntimeError, match="TypeError"):
            pool.call(abs)
        assert pool.call(len) == 0
