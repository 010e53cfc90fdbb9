"""How promptly a busy daemon serves a newcomer and stops a job, what users cost each other, and very many jobs."""

import contextlib
import os
import statistics
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from tests.support import report
from tests.support.client import Client
from tests.support.daemon import Daemon
from tests.support.service import (
    ENDLESS_AETHER,
    ENDLESS_PINN,
    SPRING,
    await_training,
    every_core_training,
    make_table,
    process_folders,
)

LONG_JOBS = {"PINN": ENDLESS_PINN, "Aether": ENDLESS_AETHER}
SWEEP_JOBS, LARGEST_SWEEP = 1000, 10_000
LISTINGS = ["/jobs", "/jobs?before=500", "/jobs?state=failed", "/jobs?kind=aether", "/jobs?tag=rare", "/jobs?q=rare"]


def time_newcomer(admin, newcomer):
    for kind, spec in LONG_JOBS.items():
        with every_core_training(admin, spec, 1000):
            times = []
            for _ in range(5):
                time.sleep(0.25)  # the first user takes the core back
                newcomer.run(SPRING)
                times.append(1e3 * newcomer.seconds)
        report.at_most(f"a second user's spring behind 1,000 {kind} jobs, worst of 5", max(times), "ms", 1000, 100)


def time_stopping(admin):
    """The reply comes once the worker has stopped and the change is on disk."""
    for kind, spec in LONG_JOBS.items():
        for action, state in (("pause", "paused"), ("cancel", "cancelled")):
            times = []
            for _ in range(3):
                job = await_training(admin, admin.call("POST", "/jobs", spec)["id"])
                assert admin.call("POST", f"/jobs/{job}/{action}")["state"] == state
                times.append(1e3 * admin.seconds)
            report.at_most(f"{action} a running {kind} job, worst of 3", max(times), "ms", 1000, 100)


def seeds(count):
    return {"base": SPRING, "grid": {"seed": list(range(count))}}


def time_sweep(admin, label):
    sweep = admin.call("POST", "/sweeps?wait=300", seeds(SWEEP_JOBS))
    assert sweep["states"] == {"succeeded": SWEEP_JOBS}
    report.at_least(f"a sweep of 1,000 spring jobs, {label}", SWEEP_JOBS / admin.seconds, "jobs/s", 100, 400)


def store_cancelled_jobs(admin, count):
    for _ in range(count // LARGEST_SWEEP):
        sweep = admin.call("POST", "/sweeps", seeds(LARGEST_SWEEP))
        submitting = admin.seconds
        admin.call("POST", f"/sweeps/{sweep['id']}/cancel")
    return submitting


def time_restart(daemon, label):
    times = []
    for stop in (daemon.kill, daemon.stop, daemon.kill):
        stop()
        start = time.perf_counter()
        daemon.start()
        Client(daemon).call("GET", "/jobs")
        times.append(1e3 * (time.perf_counter() - start))
    report.at_most(f"restart and answer, {label}", statistics.median(times), "ms", 1000)


def time_listings(admin, user, label):
    for path in LISTINGS:
        report.at_most(f"GET {path}, {label}", admin.median_milliseconds("GET", path), "ms", 20)
    report.at_most(f"GET /jobs by a user with few, {label}", user.median_milliseconds("GET", "/jobs"), "ms", 20)
    for path in ("/sweeps", "/me", "/metrics"):
        report.figure(f"GET {path}, {label}", admin.median_milliseconds("GET", path), "ms")


@contextlib.contextmanager
def repeating(action: Callable[[], Any], pause: float) -> Iterator[list[Any]]:
    """Calls `action` again and again in a thread, and collects what it returns."""
    results, over = [], threading.Event()

    def repeat() -> None:
        while not over.wait(pause):
            results.append(action())

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield results
    finally:
        over.set()
        thread.join()


def cpu_seconds(daemon: Daemon) -> float:
    """Of the worker that has used most."""
    stats = [(folder / "stat").read_text().rpartition(")")[2].split() for folder in process_folders(daemon)[1:]]
    return max(int(stat[11]) + int(stat[12]) for stat in stats) / os.sysconf("SC_CLK_TCK")


def time_under_stream() -> None:
    fit = {"kind": "pinn", "equations": ["x'' + k*x = 0"], "unknowns": ["k"]}
    jobs = {
        "a fit to 30 MB": lambda admin: (
            fit | {"data": {"dataset": admin.upload(make_table(3 * 10**7)), "columns": {"t": 1, "x": 2}}}
        ),
        "lorentz-paper": lambda _: {"preset": "lorentz-paper", "train": {"steps": 100}},
    }
    for name, make_spec in jobs.items():
        for label, pause in (("ten a second", 0.1), ("back to back", 0)):
            with Daemon("--cores", "1") as daemon:
                spec = make_spec(Client(daemon))
                daemon.stop()  # new workers have used no CPU time
                daemon.start()
                admin = Client(daemon)
                newcomer = admin.add_user("newcomer")
                with repeating(lambda client=newcomer: client.run(SPRING), pause):
                    admin.run(spec)
                    ratio = admin.seconds / cpu_seconds(daemon)
            report.at_most(f"{name} among springs {label}: time over CPU time", ratio, "x", 1.5)


def time_submissions_during(label: str, other: Client, action: Callable[[], Any]) -> Any:
    def submit() -> float:
        other.call("POST", "/jobs", SPRING)
        return other.seconds

    with repeating(submit, 0.005) as times:
        outcome = action()
        time.sleep(0.05)
    report.at_most(f"a submission while another user {label}, worst", 1e3 * max(times), "ms", 250)
    return outcome


def time_write_lock() -> None:
    large = {"preset": "spring-tutorial", "train": {"hidden": [1024] * 3, "steps": 40, "snapshot_every": 1}}
    times = [row / 1000 for row in range(50_000)]
    inline = {"kind": "pinn", "equations": ["x' = -k*x"], "unknowns": ["k"], "data": {"t": times, "x": times}}
    with Daemon("--cores", "1") as daemon:
        admin = Client(daemon)
        other = admin.add_user("other")
        model = time_submissions_during("stores 40 models of 8 MB", other, lambda: admin.run(large))["id"]
        admin.call("POST", "/jobs", ENDLESS_PINN)  # keeps the sweeps queued
        sweeps = {
            "100 jobs from an 8 MB model": seeds(100) | {"base": large | {"init": {"job": model}}},
            "100 jobs of 0.7 MB": seeds(100) | {"base": inline},
            "9,999 jobs": seeds(LARGEST_SWEEP - 1),
        }
        for name, body in sweeps.items():
            sweep = time_submissions_during(f"submits {name}", other, lambda b=body: admin.call("POST", "/sweeps", b))
            path = f"/sweeps/{sweep['id']}"
            time_submissions_during("cancels them", other, lambda p=path: admin.fetch("POST", f"{p}/cancel"))
            time_submissions_during("deletes them", other, lambda p=path: admin.fetch("DELETE", p))
        time_submissions_during("deletes 40 models", other, lambda: admin.fetch("DELETE", f"/jobs/{model}"))


def time_query_among_slow_ones() -> None:
    wide = {"preset": "spring-tutorial", "train": {"hidden": [1024] * 4, "steps": 1}}
    with Daemon("--cores", "1") as daemon, contextlib.ExitStack() as stack:
        admin = Client(daemon)
        slow, quick = admin.run(wide)["id"], admin.run(SPRING)["id"]
        admin.call("PATCH", f"/jobs/{slow}", {"shared": True})
        for name in ("first", "second"):
            headers = admin.add_user(name).headers
            for _ in range(4):
                connection = stack.enter_context(contextlib.closing(Client(daemon).connection))
                connection.request("GET", f"/jobs/{slow}/predictions?points=100000", headers=headers)
        time.sleep(0.3)
        admin.fetch("GET", f"/jobs/{quick}/plot.svg")
    report.at_most("a third user's plot while two have slow queries open", 1e3 * admin.seconds, "ms", 1000, 100)


def main():
    time_under_stream()
    time_write_lock()
    time_query_among_slow_ones()
    with Daemon() as daemon:
        admin = Client(daemon)
        time_newcomer(admin, admin.add_user("newcomer"))
        time_stopping(admin)
        for added, label in ((10_000, "10,000 stored"), (90_000, "100,000 stored")):
            admin = Client(daemon)
            report.figure(f"submit a sweep of 10,000, {label}", 1e3 * store_cancelled_jobs(admin, added), "ms")
            time_sweep(admin, label)
            time_listings(admin, admin.add_user(f"user-{added}"), label)
            time_restart(daemon, label)
    return report.status()


if __name__ == "__main__":
    sys.exit(main())
