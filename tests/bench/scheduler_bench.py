"""How promptly a busy daemon serves a newcomer and stops a job, and how it copes with very many jobs."""

import statistics
import sys
import time

from tests.support import report
from tests.support.client import Client
from tests.support.daemon import Daemon
from tests.support.service import ENDLESS_AETHER, ENDLESS_PINN, SPRING, await_training, every_core_training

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


def main():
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
