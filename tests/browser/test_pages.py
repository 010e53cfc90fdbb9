"""What holds on every page."""

import pytest

from tests.browser import samples

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"


def test_markup_in_names_and_column_titles_stays_text(browser, api):
    def shows_as_text(selector):
        browser.see(MARKUP, selector)
        assert browser.all("img[src=x]") == []

    browser.open("new")
    browser.drop(f"{MARKUP}.csv", samples.spring_file(titles=("t", MARKUP)))
    shows_as_text(".preview th")
    assert browser.chosen("[name='data.columns.x']") == MARKUP
    browser.type("[name=tags]", MARKUP)
    browser.click("Start job")
    for selector in ["h1", ".tag", ".curves .y-label"]:
        shows_as_text(selector)

    first, second = api("GET", "/jobs")["items"][0], api.run({"preset": "spring"})
    for path, selector in [
        ("jobs", ".name"),
        ("datasets", ".name"),
        (f"compare?jobs={first['id']},{second['id']}", ".legend"),
    ]:
        browser.open(path)
        shows_as_text(selector)


def test_no_page_is_wider_than_a_phone(browser, api):
    job = api.run({"preset": "spring-fit", "name": "long" * 30})
    dataset = api("POST", "/datasets?name=orbits.csv", content=samples.orbit_file())
    browser.emulate(width=360, height=740)
    for path in ["jobs", f"jobs/{job['id']}", "new", "new?preset=duffing", f"new?dataset={dataset['id']}", "datasets"]:
        browser.open(path)
        browser.settle()
        assert browser.script("return document.documentElement.scrollWidth") <= 360, path


def test_the_theme_follows_the_system_until_it_is_switched(browser, api):
    def background():
        return browser.find("body").value_of_css_property("background-color")

    browser.open(f"jobs/{api.run({'preset': 'spring'})['id']}")
    light, light_chart = background(), browser.picture(".curves canvas")
    browser.emulate(scheme="dark")
    browser.wait(lambda: background() != light and browser.picture(".curves canvas") != light_chart)
    browser.click("Switch between light and dark")
    browser.driver.refresh()
    assert background() == light
    browser.click("Switch between light and dark")


@pytest.mark.usefixtures("refusals")
def test_missing_things_say_so(browser):
    for path, text in [("jobs/999999", "no job 999999"), ("new?preset=none", "no preset"), ("else", "No such page")]:
        browser.open(path)
        browser.see(text, ".state")


@pytest.mark.usefixtures("refusals")
def test_a_page_waits_for_a_server_that_is_down(browser, api, daemon):
    job = api.run({"preset": "spring", "name": "patient"})
    daemon.stop()
    try:
        browser.open(f"jobs/{job['id']}")
        browser.see("cannot be reached", ".outage:not([hidden])")
    finally:
        daemon.start()
    browser.see("patient", "h1")
    browser.find(".outage[hidden]")
