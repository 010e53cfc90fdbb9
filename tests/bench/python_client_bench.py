"""The Python client's own calls, on a small and a ten times larger input."""

import statistics
import sys
import time

import numpy as np

from fieldwork import Client
from tests.support import report
from tests.support.daemon import Daemon


def milliseconds(call, *arguments, repeats=3):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        call(*arguments)
        times.append(1e3 * (time.perf_counter() - started))
    return statistics.median(times)


with Daemon() as daemon, Client(daemon.url, daemon.token) as client:
    spring = milliseconds(lambda: client.submit({"preset": "spring"}).wait(), repeats=15)
    report.at_most("Python: submit a spring job and wait", spring, "ms", must=20, aim=5)
    for rows in (10**5, 10**6):
        t = np.linspace(0, 100, rows)
        report.figure(
            f"Python: upload two arrays of {rows:,}", milliseconds(client.upload, {"t": t, "x": np.cos(t)}), "ms"
        )
        job = client.submit({"preset": "spring-tutorial", "train": {"steps": rows // 10, "log_every": 1}}).wait()
        report.figure(f"Python: a series of {rows // 10:,} as an array", milliseconds(job.metrics, ["loss"]), "ms")
sys.exit(report.status())
