"""What an earlier release stored lacks the newer members, and still has its pages."""

import pytest

from tests.browser.browser import Api
from tests.releases.test_releases import restore
from tests.support.daemon import ROOT, Daemon


@pytest.mark.usefixtures("refusals")
def test_what_0_1_0_stored_is_shown_and_copied(browser, monkeypatch):
    with Daemon() as old, monkeypatch.context() as patch:
        restore(old, ROOT / "tests/releases/0.1.0.db.gz")
        patch.setattr(browser, "url", old.url)
        browser.sign_in(old.token)
        api = Api(old.url, old.token)
        for job in api("GET", "/jobs?state=succeeded")["items"]:
            browser.open(f"jobs/{job['id']}")
            browser.find(".main-and-side canvas[width]")
            browser.settle()
            assert browser.all(".state[role=alert]") == []
            assert b"<svg" in browser.download("Figure (SVG)")[1]
            browser.click("Copy")
            browser.see("filled-in values", ".notice")
            assert api.start(browser.spec())["kind"] == job["kind"]
        browser.open("new?dataset=1")
        browser.find("[name='data.columns.t']")
        browser.click("Sign out")
