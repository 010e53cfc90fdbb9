"""The dashboard in headless Chromium: the list with 10,000 jobs stored, and a chart of a million points."""

import statistics
import sys

from tests.browser.browser import Api, Browser
from tests.support import report
from tests.support.daemon import Daemon

JOBS, POINTS, REPEATS = 10_000, 1_000_000, 5
TINY = {"preset": "spring-no-physics", "train": {"hidden": [4], "collocation": 2, "snapshot_every": 0}}

# Runs ACTION, and gives the milliseconds until READY holds and has been painted.
TIMER = """
const done = arguments[0], all = (selector) => [...document.querySelectorAll(selector)];
const frame = () => new Promise(requestAnimationFrame);
(async () => {
  const start = performance.now();
  ACTION;
  do await frame(); while (!(READY));
  await frame();
  done(performance.now() - start);
})();
"""

SEARCH = """
const box = all("[type=search]")[0];
box.value = "oldest";
box.dispatchEvent(new Event("input"))"""

# The page's own chart, given every point at once.
WHOLE_SERIES = """
const [id, done] = arguments, signal = new AbortController().signal;
Promise.all([import("./assets/base/api.js"), import("./assets/charts/chart.js")]).then(async ([{get}, {Chart}]) => {
  const chart = new Chart(signal), start = performance.now();
  document.querySelector("main").prepend(chart.element);
  const {series: {loss}} = await get(`jobs/${id}/metrics`, signal, {names: "loss", max_points: 0});
  const fetched = performance.now();
  chart.show({xLabel: "step", log: true, series: [{label: "loss", colour: "ink", x: loss.step, y: loss.value}]});
  await new Promise((painted) => requestAnimationFrame(() => requestAnimationFrame(painted)));
  done([loss.step.length, fetched - start, performance.now() - fetched]);
});
"""


def median_ms(browser, start_page, action, ready):
    times = []
    for _ in range(REPEATS):
        browser.open(start_page)
        browser.settle()
        times.append(browser.driver.execute_async_script(TIMER.replace("ACTION", action).replace("READY", ready)))
    return statistics.median(times)


def time_list(browser, api):
    api.run({"preset": "spring", "name": "oldest"})
    sweep = api("POST", "/sweeps", {"base": {"preset": "spring"}, "grid": {"seed": list(range(JOBS))}})
    api("POST", f"/sweeps/{sweep['id']}/cancel")
    opened = median_ms(browser, "account", "location.hash = '#/jobs'", "all('.jobs tbody tr').length === 50")
    report.at_most("dashboard: the list, with 10,000 jobs", opened, "ms", must=1000)
    found = median_ms(browser, "jobs", SEARCH, "all('.jobs tbody tr').length === 1")
    report.at_most("dashboard: finding the oldest by name", found, "ms", must=1000)


def time_chart(browser, api):
    job = api.run({**TINY, "train": {**TINY["train"], "steps": POINTS, "log_every": 1}})
    opened = median_ms(browser, "account", f"location.hash = '#/jobs/{job['id']}'", "all('.metric canvas').length > 0")
    report.at_most("dashboard: a job's page, with a million points in each metric", opened, "ms", must=1000)
    runs = [browser.driver.execute_async_script(WHOLE_SERIES, job["id"]) for _ in range(REPEATS)]
    assert runs[0][0] >= POINTS
    report.figure("dashboard: fetching a million points whole", statistics.median(run[1] for run in runs), "ms")
    report.at_most("dashboard: drawing them", statistics.median(run[2] for run in runs), "ms", must=1000)


def main():
    with Daemon() as daemon, Browser(daemon.url) as browser:
        api = Api(daemon.url, daemon.token)
        browser.sign_in(daemon.token)
        time_list(browser, api)
        time_chart(browser, api)
    return report.status()


if __name__ == "__main__":
    sys.exit(main())
