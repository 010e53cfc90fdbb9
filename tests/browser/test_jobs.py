from selenium.webdriver import ActionChains
from selenium.webdriver.common.keys import Keys

from tests.browser import samples


def test_a_job_is_paused_resumed_cancelled_copied_and_deleted_from_the_live_list(browser, api):
    browser.see("No jobs yet")
    api.start({**samples.ENDLESS, "name": "endless"})
    browser.see("left", "tbody .progress")
    for action, state in [("Pause", "Paused"), ("Resume", "Running")]:
        browser.click(action, "tbody")
        browser.see(state, ".job-state")
    browser.click("Cancel", "tbody")
    browser.click("Cancel job", "dialog")
    browser.see("Cancelled", ".job-state")

    browser.click("Copy", "tbody")
    browser.find("details.card summary").click()
    browser.choose("[name='train.method']", "gauss-newton")
    browser.click("Start job")
    browser.see("This result passed its checks")

    browser.click("Jobs", "nav")
    browser.see("OK", ".verdict")
    assert browser.texts("tbody .name") == ["endless (copy)", "endless"]
    browser.click("Delete", "tbody tr:last-child")
    browser.click("Delete", "dialog")
    browser.wait(lambda: browser.texts("tbody .name") == ["endless (copy)"])


def test_filters_and_pages_are_kept_in_the_link(browser, api):
    api.start({"preset": "spring", "name": "needle", "tags": ["rare"]})
    api("POST", "/sweeps", {"base": {"preset": "spring", "name": "hay"}, "grid": {"seed": list(range(55))}})
    browser.open("jobs")
    browser.click("Older")
    browser.wait(lambda: len(browser.all("tbody tr")) == 6)

    ActionChains(browser.driver).send_keys("/", "needl").perform()
    browser.wait(lambda: browser.texts("tbody .name") == ["needle"])
    browser.driver.refresh()
    browser.wait(lambda: browser.texts("tbody .name") == ["needle"])
    browser.type("[aria-label=Tag]", "common")
    browser.see("No jobs match")


def test_metrics_grow_live_and_zoom(browser, api):
    job = api.start(samples.ENDLESS)
    browser.open(f"jobs/{job['id']}")
    chart = "[aria-label=loss]"
    first = browser.picture(f"{chart} canvas")
    browser.wait(lambda: browser.picture(f"{chart} canvas") != first)
    browser.click("Cancel")
    browser.click("Cancel job", "dialog")
    browser.see("Cancelled", ".subtitle")
    browser.settle()

    def labels(axis):
        return browser.texts(f"{chart} .dygraph-axis-label-{axis}")

    logarithmic, whole = labels("y"), labels("x")
    browser.click("Log", chart)
    assert labels("y") != logarithmic
    plot = browser.find(f"{chart} .plot")
    ActionChains(browser.driver, duration=0).click_and_hold(plot).move_by_offset(90, 0).release().perform()
    browser.see("Reset zoom", chart)
    assert "0" in whole and "0" not in labels("x")
    plot.send_keys("0")
    assert "0" in labels("x")
    plot.send_keys("+", Keys.RIGHT)
    assert "0" not in labels("x")


def test_jobs_are_compared_on_one_chart_with_their_differences(browser, api):
    for name, rate in [("slow", 0.001), ("fast", 0.01)]:
        api.run({"preset": "spring-no-physics", "name": name, "train": {"steps": 100, "learning_rate": rate}})
    browser.open("jobs")
    browser.find("tbody tr")
    for box in browser.all(".tick input"):
        box.click()
    browser.click("Compare 2 jobs")
    browser.find("[aria-label=loss] canvas")
    assert [entry.split()[-1] for entry in browser.texts("[aria-label=loss] .legend .entry")] == ["fast", "slow"]
    assert browser.texts("[aria-label^=Differences] td") == ["train.learning_rate", "0.01", "0.001"]


def test_a_failed_job_says_why(browser, api):
    job = api.start({"preset": "spring-tutorial", "train": {"learning_rate": 1e30}})
    browser.open(f"jobs/{job['id']}")
    browser.see("This job failed", ".notice")
    browser.see("finite", ".notice")
