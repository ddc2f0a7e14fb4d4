import pytest

from bitprint.cluster.connection import Connection


@pytest.fixture
def apart(monkeypatch):
    """Each worker takes the others to be on other machines."""
    holder = Connection.holder
    monkeypatch.setattr(Connection, "holder", lambda *given: holder(*given)._replace(machine="another"))
