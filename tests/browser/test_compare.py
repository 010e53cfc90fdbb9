import pytest

from tests.browser import samples

DIFFERENCES = "[aria-label^=Differences]"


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
    assert browser.texts(f"{DIFFERENCES} td") == ["train.learning_rate", "0.01", "0.001"]


def test_the_part_of_a_long_equation_that_differs_is_shown(browser, api):
    start = "x'' + mu*x' + k*x" + " + 0*x" * 60
    jobs = [api.run({"preset": "spring", "equations": [f"{start} + {last}*x = 0"]})["id"] for last in [17, 23]]
    browser.open(f"compare?jobs={jobs[0]},{jobs[1]}")
    browser.find(f"{DIFFERENCES} mark")
    assert browser.texts(f"{DIFFERENCES} mark") == ["17", "23"]


@pytest.mark.usefixtures("refusals")
def test_a_queued_job_differs_in_nothing_and_a_deleted_one_stops_nothing(browser, api):
    spec = samples.orbit_job(api, train={"steps": 10})
    done = api.run(spec)["id"]
    blockers = [api.start(samples.ENDLESS)["id"] for _ in range(2)]
    queued, doomed = (api.start(spec)["id"] for _ in range(2))
    browser.open(f"compare?jobs={done},{queued},{doomed}")
    browser.see("Queued", "[aria-label=Results]")
    browser.see("the same spec", DIFFERENCES)

    api("DELETE", f"/jobs/{doomed}")
    browser.see(f"Left out: #{doomed}", ".notice")
    for job in blockers:
        api("POST", f"/jobs/{job}/cancel")
    browser.wait(lambda: browser.texts("[aria-label=Results] tbody tr:first-child .badge") == ["Succeeded"] * 2)
