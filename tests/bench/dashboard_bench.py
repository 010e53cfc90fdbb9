"""The dashboard in headless Chromium: each page with 10,000 jobs stored, or with a million points.

CASES picks some of list, rows, chart, tracks, runs and columns.
"""

import math
import os
import random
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


def trapped_beads(beads, frames=100):
    noise = random.Random(beads)
    for bead in range(beads):
        x, y = noise.gauss(0, 1), noise.gauss(0, 1)
        for frame in range(frames):
            x, y = 0.9 * x + noise.gauss(0, 0.4), 0.9 * y + noise.gauss(0, 0.4)
            yield frame, bead, f"{x:.4f}", f"{y:.4f}"


def time_tracks(browser, api):
    for beads in (100, 1000):
        content = samples.table(["frame", "particle", "x", "y"], trapped_beads(beads))
        job = api.run({"kind": "aether", "data": {"dataset": api("POST", "/datasets", content=content)["id"]}})
        for name, ready in (("field", "[aria-label='Learned field']"), ("forecasts", "[aria-label=Forecasts] canvas")):
            time_page(browser, f"the {name} of {beads:,} beads", f"jobs/{job['id']}", ready)


def time_runs(browser, api):
    noise = random.Random(0)
    for runs in (20, 200):
        rows = (
            (run, t / 10, (1 + run % 5) * math.exp(-t / 20) + noise.gauss(0, 0.01))
            for run in range(runs)
            for t in range(50)
        )
        dataset = api("POST", "/datasets", content=samples.table(["trial", "t", "x"], rows))["id"]
        data = {"dataset": dataset, "columns": {"run": "trial"}, "noise": "white"}
        job = api.run({"kind": "pinn", "equations": ["x' = -k*x"], "unknowns": ["k"], "data": data})
        time_page(browser, f"a fit to {runs} runs", f"jobs/{job['id']}", ".curves canvas")
        time_page(browser, f"the form, copying {runs} runs", f"new?from={job['id']}", ".job-form")


def time_columns(browser, api):
    for width in (400, 4000):
        rows = ([row, *(f"{math.sin(row * column):.3f}" for column in range(1, width))] for row in range(50))
        content = samples.table(["t", *(f"channel {column}" for column in range(1, width))], rows)
        dataset = api("POST", "/datasets", content=content)["id"]
        time_page(browser, f"the form, for {width:,} columns", f"new?dataset={dataset}", ".job-form")


def main():
    cases = {
        "list": time_list,
        "rows": time_rows,
        "chart": time_chart,
        "tracks": time_tracks,
        "runs": time_runs,
        "columns": time_columns,
    }
    with Daemon() as daemon, Browser(daemon.url) as browser:
        api = Api(daemon.url, daemon.token)
        browser.sign_in(daemon.token)
        for name in os.environ["CASES"].split(",") if "CASES" in os.environ else cases:
            cases[name](browser, api)
    return report.status()


if __name__ == "__main__":
    sys.exit(main())
