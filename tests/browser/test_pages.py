"""What holds on every page."""

import math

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


FAIL_ONCE_EACH = """
const statuses = [503, 500, 429], usual = fetch;
window.fetch = async (...request) => {
  if (statuses.length === 1) window.fetch = usual;
  return new Response("", {status: statuses.shift()});
};
window.failuresLeft = () => statuses.length;
"""


@pytest.mark.parametrize("page", ["jobs", "jobs/{}"])
def test_updates_go_on_after_the_server_was_busy_or_at_fault(browser, api, page):
    job = api.start(samples.ENDLESS)["id"]
    browser.open(page.format(job))
    browser.see("Running", ".badge")
    browser.script(FAIL_ONCE_EACH)
    browser.wait(lambda: browser.script("return failuresLeft()") == 0)
    api("POST", f"/jobs/{job}/cancel")
    browser.see("Cancelled", ".badge")
    browser.find(".outage[hidden]")


def test_labels_far_from_zero_and_with_exponents_fit_a_phone(browser, api):
    rows = [(1.7e9 + n / 10, 3.3e-11 * (1 + 0.001 * math.cos(n / 3))) for n in range(60)]
    dataset = api("POST", "/datasets", content=samples.table(["t (s)", "x (m)"], rows))["id"]
    spec = {"equations": ["x'' + k*(x - rest) = 0"], "unknowns": ["k", "rest"], "data": {"dataset": dataset}}
    browser.emulate(width=360, height=740)
    browser.open(f"jobs/{api.run({'kind': 'pinn', **spec})['id']}")
    browser.find(".curves .dygraph-axis-label-y")
    assert browser.texts(".curves :is(.y-label, .x-label)") == ["x (m)", "t (s)"]
    plot = browser.find(".curves .plot").rect
    for axis in "xy":
        labels = browser.texts(f".curves .dygraph-axis-label-{axis}")
        assert len(set(labels)) == len(labels) > 0
    ends = browser.script(
        """return [...document.querySelectorAll(".curves .dygraph-axis-label")].flatMap((label) => {
          const range = document.createRange();
          range.selectNodeContents(label);
          const {left, right} = range.getBoundingClientRect();
          return [left, right];
        })"""
    )
    assert plot["x"] - 1 <= min(ends) and max(ends) <= plot["x"] + plot["width"] + 1
