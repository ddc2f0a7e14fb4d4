import io
import socket
import threading
from contextlib import ExitStack, contextmanager

import httpx
import pytest
from PIL import Image

import bitprint
from bitprint.images import encode_jpeg
from bitprint.server import Access, create_app
from bitprint.server.listener import server_for


@contextmanager
def _running(gallery, port=0, pastec=True, wrap=lambda app: app, **access):
    """A client of a real server on a thread of this process."""
    server = server_for(wrap(create_app(gallery, Access(**access), pastec=pastec)))
    with socket.create_server(("127.0.0.1", port)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            with httpx.Client(base_url=address, timeout=120, trust_env=False, verify=False) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def running():
    return _running


@pytest.fixture
def gallery(tmp_path):
    with bitprint.Gallery(tmp_path / "gallery") as opened:
        yield opened


@pytest.fixture
def serve(gallery, running):
    """serve(**access): a client of a server for the test's gallery."""
    with ExitStack() as stack:
        yield lambda **access: stack.enter_context(running(gallery, **access))


@pytest.fixture
def client(serve):
    return serve()


@pytest.fixture(scope="session")
def jpeg(cover):
    return lambda seed: encode_jpeg(cover(seed))


@pytest.fixture(scope="session")
def album(cover):
    """album(*seeds): a TIFF file with a cover on each page."""

    def pages(*seeds):
        file, (first, *rest) = io.BytesIO(), [Image.fromarray(cover(seed)) for seed in seeds]
        first.save(file, "TIFF", save_all=True, append_images=rest)
        return file.getvalue()

    return pages


@pytest.fixture(scope="session")
def sibling(cover):
    """Cover 0 with other hues in its middle. Another picture there would count as something that covers it."""
    changed = cover(0).copy()
    changed[100:380, 40:320] = changed[100:380, 40:320][..., [1, 2, 0]]
    return changed
