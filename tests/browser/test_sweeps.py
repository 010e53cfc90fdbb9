from selenium.webdriver.common.keys import Keys

from tests.browser import samples


def test_a_sweep_starts_from_a_job_and_shows_a_row_for_each_setting(browser, api):
    job = api.run({"preset": "spring-no-physics", "name": "rates", "train": {"steps": 50}})
    browser.open(f"jobs/{job['id']}")
    browser.click("Sweep")
    browser.type("[name=values]", "0..1")
    browser.click("Add option")
    browser.driver.switch_to.active_element.send_keys("train.learning_rate", Keys.TAB, "0.001, 0.01")
    browser.see("4 jobs", "dialog output")
    browser.click("Start sweep")
    browser.see("4 jobs", ".subtitle")
    browser.see("Succeeded", ".subtitle")
    rows = browser.texts("tbody tr")
    assert len(rows) == 2 and "0.001" in rows[0] and all("±" in row for row in rows)
    browser.click("train.learning_rate", "thead")
    browser.click("train.learning_rate", "thead")
    assert browser.texts("tbody tr") == rows[::-1]

    browser.click("Its jobs")
    browser.wait(lambda: len(set(browser.texts("tbody .name"))) == 4)


def test_a_row_says_which_seeds_are_not_in_its_mean(browser, api):
    blockers = [api.start(samples.ENDLESS) for _ in range(2)]
    sweep = api("POST", "/sweeps", {"base": {"preset": "spring"}, "grid": {"seed": [0, 1, 2]}})
    api("POST", f"/jobs/{sweep['jobs'][0]}/cancel")
    for job in blockers:
        api("POST", f"/jobs/{job['id']}/cancel")
    browser.open(f"sweeps/{sweep['id']}")
    browser.see("2 of 3 jobs", "tbody")
    browser.see("1 cancelled", "tbody")
