import pytest

from fieldwork import Client
from tests.support.daemon import Daemon


@pytest.fixture(scope="session")
def daemon():
    with Daemon() as running:
        yield running


@pytest.fixture
def client(daemon, monkeypatch):
    monkeypatch.setenv("FIELDWORK_URL", daemon.url)
    monkeypatch.setenv("FIELDWORK_TOKEN", daemon.token)
    with Client() as connected:
        yield connected
