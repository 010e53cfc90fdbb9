import os

import pytest

from tests.browser.browser import Api, Browser
from tests.browser.nginx import nginx
from tests.support.daemon import Daemon


@pytest.fixture(scope="session")
def daemon():
    with Daemon("--cores", "2") as running:
        yield running


@pytest.fixture(scope="session")
def admin(daemon):
    return Api(daemon.url, daemon.token)


@pytest.fixture(scope="session")
def address(daemon, tmp_path_factory):
    """Where the browser finds the daemon."""
    if os.environ.get("FIELDWORK_PROXY") == "nginx":
        with nginx(daemon, tmp_path_factory.mktemp("nginx")) as proxied:
            yield proxied
    else:
        yield daemon.url


@pytest.fixture(scope="session")
def window(address):
    with Browser(address) as started:
        yield started


@pytest.fixture
def api(daemon, admin):
    """A new user for each test, who starts with nothing."""
    number = len(admin("GET", "/users?limit=200")["items"])
    user = Api(daemon.url, admin("POST", "/users", {"name": f"user{number}"})["token"])
    yield user
    for job in admin("GET", "/jobs?state=queued,running")["items"]:
        admin.http.post(f"/jobs/{job['id']}/cancel")


@pytest.fixture
def browser(window, api):
    """Signed in as that user. Anything in the console fails the test."""
    window.emulate()
    window.sign_in(api.token)
    yield window
    window.open("account")  # or the page would go on asking for what the next test removes
    assert window.console_errors() == []


@pytest.fixture
def refusals(browser):
    """For tests that make requests fail, which Chromium itself reports in the console."""
    yield
    browser.open("account")  # or a refusal still on its way would be logged after this
    assert [entry for entry in browser.console_errors() if entry["source"] != "network"] == []
