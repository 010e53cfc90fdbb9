"""The dashboard in headless Chromium: each page with 10,000 jobs stored, or with a million points."""

import math
import statistics
import sys

from tests.browser import samples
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


def time_page(browser, name, path, ready):
    opened = median_ms(browser, "account", f"location.hash = '#/{path}'", f"all({ready!r}).length > 0")
    report.at_most(f"dashboard: {name}", opened, "ms", must=1000)


def time_list(browser, api):
    api.run({"preset": "spring", "name": "oldest"})
    grid = {"constants.k": list(range(300, 300 + JOBS // 10)), "seed": list(range(10))}
    sweep = api("POST", "/sweeps?wait=300", {"base": {"preset": "spring"}, "grid": grid})
    time_page(browser, "the list, with 10,000 jobs", "jobs", ".jobs tbody tr")
    found = median_ms(browser, "jobs", SEARCH, "all('.jobs tbody tr').length === 1")
    report.at_most("dashboard: finding the oldest by name", found, "ms", must=1000)
    time_page(browser, "a sweep of 10,000 jobs", f"sweeps/{sweep['id']}", "[aria-label=Results] tbody tr")
    time_page(
        browser, "comparing 24 of them", f"compare?jobs={','.join(map(str, sweep['jobs'][:24]))}", ".metric canvas"
    )


def time_rows(browser, api):
    rows = ((row / 1e5, f"{math.cos(row / 2e4) + 0.01 * math.sin(row * row):.5f}") for row in range(POINTS))
    dataset = api("POST", "/datasets", content=samples.table(["t", "x"], rows))["id"]
    time_page(browser, "the form, for a million rows", f"new?dataset={dataset}", ".job-form")
    data = {"dataset": dataset, "noise": "white"}
    job = api.run({"kind": "pinn", "equations": ["x'' + k*x = 0"], "unknowns": ["k"], "data": data})
    time_page(browser, "a fit to a million rows", f"jobs/{job['id']}", ".curves canvas")


def time_chart(browser, api):
    job = api.run({**TINY, "train": {**TINY["train"], "steps": POINTS, "log_every": 1}})
    time_page(browser, "a job's page, with a million points in each metric", f"jobs/{job['id']}", ".metric canvas")
    runs = [browser.driver.execute_async_script(WHOLE_SERIES, job["id"]) for _ in range(REPEATS)]
    assert runs[0][0] >= POINTS
    report.figure("dashboard: fetching a million points whole", statistics.median(run[1] for run in runs), "ms")
    report.at_most("dashboard: drawing them", statistics.median(run[2] for run in runs), "ms", must=1000)


def main():
    with Daemon() as daemon, Browser(daemon.url) as browser:
        api = Api(daemon.url, daemon.token)
        browser.sign_in(daemon.token)
        time_list(browser, api)
        time_rows(browser, api)
        time_chart(browser, api)
    return report.status()


if __name__ == "__main__":
    sys.exit(main())
