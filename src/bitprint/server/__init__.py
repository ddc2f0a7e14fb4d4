"""A gallery over HTTP: a JSON API, Pastec's protocol and a web page. It needs the "server" extra."""

from importlib.util import find_spec

from bitprint.errors import MissingExtraError

if not all(map(find_spec, ("fastapi", "h11", "joblib", "prometheus_client", "python_multipart", "uvicorn"))):
    raise MissingExtraError('the server needs the "server" extra: pip install ".[server]" in bitprint\'s folder')

from bitprint.server.access import Access
from bitprint.server.app import create_app
from bitprint.server.listener import Listener

__all__ = ["Access", "Listener", "create_app"]
