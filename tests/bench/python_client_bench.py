"""The Python client's own calls, on a small and a ten times larger input."""

import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from fieldwork import Client
from tests.support import report
from tests.support.daemon import Daemon

FIT = {"kind": "pinn", "equations": ["x' = -k*x"], "unknowns": ["k"]}


def milliseconds(call: Callable[[], Any], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        call()
        times.append(1e3 * (time.perf_counter() - started))
    return statistics.median(times)


def time_uploads(client: Client, rows: int) -> None:
    t = np.linspace(0, 100, rows)
    names = np.array([f"bead {number}" for number in range(100)], object)[np.arange(rows) % 100]
    uploads = {
        "two arrays": {"t": t, "x": np.cos(t)},
        "a DataFrame with a column of names": pd.DataFrame({"t": t, "name": names, "x": np.cos(t), "y": np.sin(t)}),
        "tracks": {"positions": np.cos(t).reshape(1, -1, 50, 2), "dt": 0.1},
    }
    for name, data in uploads.items():
        report.figure(f"Python: upload {name}, {rows:,} values", milliseconds(lambda d=data: client.upload(d)), "ms")


def time_arrays(client: Client, count: int) -> None:
    t = np.linspace(0, 1, count)
    spring = client.submit({"preset": "spring"}).wait()
    logged = client.submit({"preset": "spring-tutorial", "train": {"steps": count, "log_every": 1}}).wait()
    inline = FIT | {"data": {"t": t[::2], "x": np.exp(-t[::2])}}
    calls = {
        f"a series of {count:,} as an array": lambda: logged.metrics(["loss"]),
        f"predictions at {count:,} times": lambda: spring.predict(t=t),
        f"submit and delete a spec with {count:,} numbers": lambda: client.submit(inline).delete(),
    }
    for name, call in calls.items():
        report.figure(f"Python: {name}", milliseconds(call), "ms")


with Daemon() as daemon, Client(daemon.url, daemon.token) as client:
    report.figure(
        "Python: a new client's first call", milliseconds(lambda: Client(daemon.url, daemon.token).me()), "ms"
    )
    spring = milliseconds(lambda: client.submit({"preset": "spring"}).wait(), repeats=15)
    report.at_most("Python: submit a spring job and wait", spring, "ms", must=20, aim=5)
    for size in (10**5, 10**6):
        time_uploads(client, size)
        time_arrays(client, size // 10)
sys.exit(report.status())
