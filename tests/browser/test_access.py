"""Nothing changes who may see or do what, unless the user asks for it."""

import contextlib

import pytest
from selenium.webdriver.common.keys import Keys

from tests.browser import samples


def edit(browser, within="main", tick=(), **texts):
    browser.click("Edit", within)
    for name in tick:
        browser.find(f"dialog [name={name}]").click()
    for name, text in texts.items():
        browser.type(f"dialog [name={name}]", text)
    browser.click("Save", "dialog")
    browser.gone("dialog")


@contextlib.contextmanager
def second_tab(browser):
    first = browser.driver.current_window_handle
    browser.driver.switch_to.new_window("tab")
    try:
        yield
    finally:
        browser.driver.close()
        browser.driver.switch_to.window(first)


def test_renaming_a_dataset_that_was_unshared_leaves_it_private(browser, api):
    path = f"/datasets/{api('POST', '/datasets?name=spring', content=samples.spring_file())['id']}"
    api("PATCH", path, {"shared": True})
    browser.open("datasets")
    edit(browser, tick=["shared"])
    edit(browser, name="renamed")
    assert (api("GET", path)["name"], api("GET", path)["shared"]) == ("renamed", False)
    browser.see("renamed", "tbody")
    browser.click("Delete")
    browser.see("“renamed”", "dialog")


def test_a_new_quota_leaves_a_user_disabled_and_demoted(browser, admin):
    admin("POST", "/users", {"name": "leaver", "admin": True})
    browser.sign_in(admin.token)
    browser.open("users")
    edit(browser, "tbody tr", tick=["admin", "disabled"])
    edit(browser, "tbody tr", max_queued="5")
    user = admin("GET", "/users/leaver")
    assert (user["admin"], user["disabled"], user["max_queued"]) == (False, True, 5)


def test_renaming_a_shared_sweep_leaves_its_private_job_private(browser, api):
    sweep = api("POST", "/sweeps?wait=60", {"base": {"preset": "spring"}, "grid": {"seed": [0, 1]}})
    path, private = f"/sweeps/{sweep['id']}", f"/jobs/{sweep['jobs'][0]}"
    api("PATCH", path, {"shared": True})
    api("PATCH", private, {"shared": False})
    browser.open(path[1:])
    edit(browser, name="renamed")
    assert (api("GET", path)["name"], api("GET", private)["shared"]) == ("renamed", False)
    api("DELETE", path)


@pytest.mark.usefixtures("refusals")
def test_every_tab_follows_a_change_of_user(browser, api, admin):
    browser.open(f"jobs/{api.run({'preset': 'spring', 'name': 'confidential'})['id']}")
    browser.click("Spec")
    with second_tab(browser):
        browser.open("jobs")
        browser.click("Sign out")
    browser.find(".sign-in")
    browser.gone("dialog")
    assert "confidential" not in browser.driver.page_source

    with second_tab(browser):
        browser.sign_in(admin("POST", "/users", {"name": "successor"})["token"])
    browser.see("successor", ".top-bar .user")
    browser.see("Not found", ".state")


def test_signing_out_reaches_a_tab_with_a_token_of_its_own(browser, api):
    browser.click("Sign out")
    browser.find("[name=lasting]").click()
    browser.type("[name=token]", api.token + Keys.ENTER)
    browser.find(".top-bar")
    with second_tab(browser):
        browser.sign_in(api.token)
        browser.click("Sign out")
    browser.find(".sign-in")


def test_an_admin_revokes_the_token_of_another_user(browser, api, admin):
    name = api("GET", "/me")["name"]
    browser.sign_in(admin.token)
    browser.open("users")
    browser.click("Tokens", "tbody tr")
    browser.see(name, "h1")
    browser.click("Revoke", "tbody")
    browser.click("Revoke", "dialog")
    browser.see("No tokens")
    assert api.http.get("/me").status_code == 401
