import pytest
from selenium.webdriver.common.keys import Keys

from tests.browser import samples


@pytest.mark.usefixtures("refusals")
def test_a_shared_link_opens_after_signing_in(browser, api):
    job = api.run({"preset": "spring", "name": "linked"})
    browser.click("Sign out")
    browser.open(f"jobs/{job['id']}")
    browser.type("[name=token]", "wrong" + Keys.ENTER)
    browser.see("That token was not accepted")
    browser.type("[name=token]", api.token + Keys.ENTER)
    browser.see("linked", "h1")


@pytest.mark.usefixtures("refusals")
def test_a_new_token_works_until_it_is_revoked(browser):
    browser.click("Account")
    browser.click("New token")
    browser.type("dialog [name=name]", "laptop" + Keys.ENTER)
    browser.sign_in(browser.find("dialog pre").text)
    browser.click("Account")
    browser.see("laptop", "tbody tr:first-child")
    browser.click("Revoke", "tbody tr:first-child")
    browser.click("Revoke", "dialog")
    browser.see("Your token is no longer accepted", ".sign-in")


def test_an_admin_adds_a_user_and_sets_quotas(browser, admin):
    assert "Users" not in browser.texts("nav a")
    browser.sign_in(admin.token)
    browser.click("Users")
    browser.click("New user")
    browser.type("dialog [name=name]", "visitor" + Keys.ENTER)
    browser.see("A token for visitor", "dialog")
    browser.click("Close", "dialog")
    browser.see("visitor", "tbody tr:first-child")
    browser.click("Edit", "tbody tr:first-child")
    browser.type("[name=max_storage_bytes]", "1.5" + Keys.ENTER)
    browser.see("of 1.5 GiB", "tbody tr:first-child")
    assert admin("GET", "/users")["items"][0]["max_storage_bytes"] == 1.5 * 2**30


def test_a_dataset_is_uploaded_previewed_shared_and_deleted(browser, api):
    browser.click("Datasets")
    browser.see("No datasets yet")
    browser.drop("spring.csv", samples.spring_file())
    browser.click("spring.csv")
    browser.see("Auslenkung (m)", "dialog th")
    browser.click("Close", "dialog")
    browser.click("Edit")
    browser.find("[name=shared]").click()
    browser.click("Save")
    browser.see("Shared", "tbody")
    browser.click("Delete")
    browser.click("Delete", "dialog")
    browser.see("No datasets yet")
    assert api("GET", "/datasets")["items"] == []
