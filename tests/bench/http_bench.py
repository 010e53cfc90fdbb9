"""Polling, long series, uploads and downloads through HTTP, and the memory of an idle daemon."""

import os
import re
import shutil
import statistics
import subprocess
import sys
import time

from tests.support import report
from tests.support.client import Client
from tests.support.daemon import Daemon
from tests.support.service import ENDLESS_AETHER, SPRING, every_core_training, make_table, megabytes

POLLS_PER_SECOND, POLLING_SECONDS = 200, 5
SETTLING_SECONDS = 6  # by then spare workers have ended


def make_series(client, points):
    """The path of a loss series with that many points."""
    train = {"steps": points, "log_every": 1, "snapshot_every": 0, "hidden": [4], "collocation": 4}
    path = f"/jobs/{client.run({'preset': 'spring-tutorial', 'train': train})['id']}/metrics?names=loss"
    assert len(client.call("GET", f"{path}&max_points=0")["series"]["loss"]["step"]) == points
    return path


def time_wrk(daemon, path):
    name = "polling a 200-point series, wrk -c16"
    if not shutil.which("wrk"):
        return report.skipped(name, "wrk is not installed")
    command = ["wrk", "-t1", "-c16", "-d3s", "-H", f"Authorization: Bearer {daemon.token}", daemon.url + path]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "Non-2xx" not in output and "Socket errors" not in output, output
    report.at_least(name, float(re.search(r"Requests/sec:\s+(\S+)", output)[1]), "/s", 5000, 20000)


def time_polls_while_training(client, path):
    """Counts from when each request was due, so that a stall is charged to all that it holds up."""
    delays = []
    with every_core_training(client, ENDLESS_AETHER, os.cpu_count()):
        start = time.perf_counter()
        for poll in range(POLLS_PER_SECOND * POLLING_SECONDS):
            due = start + poll / POLLS_PER_SECOND
            time.sleep(max(0, due - time.perf_counter()))
            client.fetch("GET", path)
            delays.append(1e3 * (time.perf_counter() - due))
    report.at_most("p99 of that at 200/s while every core trains", statistics.quantiles(delays, n=100)[98], "ms", 20, 5)


def time_long_series(client):
    long, longest = make_series(client, 100_000), make_series(client, 1_000_000)
    timed = client.median_milliseconds
    report.at_most("a 100,000-point series, whole", timed("GET", f"{long}&max_points=0"), "ms", 100, 20)
    report.figure("a million points, whole", timed("GET", f"{longest}&max_points=0", repeats=3), "ms")
    report.figure("100,000 points thinned to 2,000", timed("GET", long), "ms")
    report.at_most("a million points thinned to 2,000", timed("GET", longest), "ms", 50, 5)


def time_uploads(client):
    for size in (5, 50):
        table = make_table(size * 10**6)
        milliseconds = client.median_milliseconds("POST", "/datasets", table, repeats=3)
        report.at_least(f"a CSV upload of {size} MB, read and stored", len(table) / milliseconds / 1e3, "MB/s", 50, 200)
        path = f"/datasets/{client.call('GET', '/datasets')['items'][0]['id']}"
        milliseconds = client.median_milliseconds("GET", f"{path}/file", repeats=3)
        report.figure("  downloading it", len(table) / milliseconds / 1e3, "MB/s")
        report.figure("  deleting it", client.median_milliseconds("DELETE", path, repeats=1), "ms")


def time_checkpoints(client):
    for width in (160, 512):
        job = client.run({"preset": "spring-tutorial", "train": {"steps": 2, "hidden": [width] * 3}})
        path = f"/jobs/{job['id']}/checkpoints/best"
        size = len(client.fetch("GET", path)) / 1e6
        report.figure(f"a checkpoint of {size:.2g} MB", client.median_milliseconds("GET", path), "ms")


def main():
    with Daemon() as daemon:
        client = Client(daemon)
        client.run(SPRING)
        report.at_most("idle memory, daemon and workers (summed RSS)", megabytes(daemon), "MB", 60, 25)
        short = make_series(client, 200)
        time_wrk(daemon, short)
        time_polls_while_training(client, short)
        time_long_series(client)
        time_uploads(client)
        time_checkpoints(client)
        time.sleep(SETTLING_SECONDS)
        report.at_most("idle memory after all that", megabytes(daemon), "MB", 60, 25)
    return report.status()


if __name__ == "__main__":
    sys.exit(main())
