"""What the benchmarks of the daemon itself share: load to put on it, and readings of its processes."""

import contextlib
import math
import re
from pathlib import Path

from tests.support.waiting import eventually

SPRING = {"preset": "spring"}
ENDLESS_PINN = {"preset": "spring-tutorial", "train": {"steps": 10**11}}
ENDLESS_AETHER = {
    "preset": "lorentz-paper",
    "data": {"simulate": {"scenes": 400}},
    "train": {"steps": 10**9},
}


def make_table(size):
    """A CSV file of about `size` bytes, with a swinging x at even times t."""
    rows = (b"%.5f,%.8f,%.8f\n" % (row / 1e4, math.cos(row / 1e4), -math.sin(row / 1e4)) for row in range(size // 31))
    return b"t,x,v\n" + b"".join(rows)


def await_training(client, job):
    eventually(lambda: client.call("GET", f"/jobs/{job}")["progress"]["step"] > 0)
    return job


@contextlib.contextmanager
def every_core_training(client, spec, jobs):
    """Keeps a sweep of endless jobs going, which takes all the cores."""
    sweep = client.call("POST", "/sweeps", {"base": spec, "grid": {"seed": list(range(jobs))}})
    await_training(client, sweep["jobs"][0])
    yield
    client.call("DELETE", f"/sweeps/{sweep['id']}")


def process_folders(daemon):
    """The folders in /proc of the daemon and its workers."""
    pid = daemon.process.pid
    folders = [Path(f"/proc/{pid}")]
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):  # it has just ended
            if int(stat.read_text().rpartition(")")[2].split()[1]) == pid:
                folders.append(stat.parent)
    return folders


def megabytes(daemon, field="VmRSS"):
    """The sum of a line of /proc/PID/status over the daemon and its workers. Shared pages count once for each."""
    total = 0
    for folder in process_folders(daemon):
        with contextlib.suppress(OSError):
            total += sum(map(int, re.findall(rf"{field}:\s+(\d+)", (folder / "status").read_text())))
    return total * 1024 / 1e6
