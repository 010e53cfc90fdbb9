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
    browser.press(browser.find("details.card summary"))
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


def test_a_double_click_on_pause_only_pauses(browser, api):
    job = api.start(samples.ENDLESS)
    browser.open(f"jobs/{job['id']}")
    browser.click("Pause")
    browser.see("Paused", ".subtitle")
    resume = browser.driver.find_element("xpath", "//button[.='Resume']")
    browser.script("arguments[0].dispatchEvent(new MouseEvent('click', {detail: 2}))", resume)
    browser.click("Spec")
    assert api("GET", f"/jobs/{job['id']}")["state"] == "paused"


def test_every_list_is_searched_by_name_or_number(browser, api):
    sweeps, datasets = [], []
    for name in ["Ångström", "other"]:
        sweeps.append(api("POST", "/sweeps", {"name": name, "base": {"preset": "spring"}, "grid": {"seed": [0]}}))
        datasets.append(api("POST", "/datasets", params={"name": name}, content=samples.spring_file()))
    for page, text in [("sweeps", "ångs"), ("datasets", f"#{datasets[0]['id']}"), ("jobs", f"#{sweeps[0]['jobs'][0]}")]:
        browser.open(page)
        browser.wait(lambda: len(browser.all("tbody tr")) == 2)
        browser.type("[type=search]", text)
        browser.wait(lambda: len(browser.all("tbody tr")) == 1)
        assert f"#{api('GET', f'/{page}')['items'][-1]['id']} " in browser.texts("tbody .about")[0]


def test_a_failed_job_says_why(browser, api):
    job = api.start({"preset": "spring-tutorial", "train": {"learning_rate": 1e30}})
    browser.open(f"jobs/{job['id']}")
    browser.see("This job failed", ".notice")
    browser.see("finite", ".notice")
