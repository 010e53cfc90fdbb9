"""The default PINN method from POST to result: the reference cases, CasADi beside the real springs, and large files."""

import importlib.util
import json
import math
import random
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from tests.support import report
from tests.support.client import Client
from tests.support.daemon import ROOT, Daemon
from tests.support.data import data_file
from tests.support.peers import switch_to_scipy

SPRINGS = ("real-phone-pendulum", "real-torsion-wheel", "real-rlc-circuit", "real-video-58-cycles")
REPEATS = 9


def time_job(client, spec):
    """The job, and the median of its times."""
    times = []
    while len(times) < REPEATS and sum(times) < 1:
        job = client.run(spec)
        times.append(client.seconds)
    return job, statistics.median(times)


def time_casadi(client, job):
    """On the same rows, from a guess 0.1% away from this job's unknowns."""
    from tests.bench.peers.fit_peers import casadi

    data = client.call("GET", f"/jobs/{job['id']}/predictions")["data"]
    guess = [1.001 * estimate["value"] for estimate in job["result"]["unknowns"].values()]
    with tempfile.NamedTemporaryFile("w") as file:
        file.writelines(f"{t!r},{x!r}\n" for t, x in zip(data["t"], data["x"], strict=True) if x is not None)
        file.flush()
        return statistics.median(casadi(file.name, *guess)["seconds"] for _ in range(5))


def compare_with_casadi(client, name, spec):
    white = spec | {"data": spec["data"] | {"noise": "white"}}
    job, white_seconds = time_job(client, white)
    seconds, peer = time_job(client, spec)[1], time_casadi(client, job)
    report.figure(f"{name}: CasADi", 1e3 * peer, "ms")
    report.at_least(f"  white noise ({1e3 * white_seconds:.1f} ms)", peer / white_seconds, "x", must=3, aim=10)
    report.at_least(f"  the default ({1e3 * seconds:.1f} ms)", peer / seconds, "x", must=1, aim=2)


def time_cases(client, has_casadi):
    slowest = (0, "")
    for case in json.loads((ROOT / "tests/cases/pinn.json").read_text()):
        name, spec = case["name"], case["job"]
        if "file" in case:
            if not (path := data_file(case["file"])):
                report.skipped(name, "its file is not in $FIELDWORK_DATA")
                continue
            spec["data"]["dataset"] = client.upload(path.read_bytes())
        if has_casadi and name in SPRINGS:
            compare_with_casadi(client, name, spec)
            continue
        seconds = time_job(client, spec)[1]
        slowest = max(slowest, (seconds, name))
        if name in ("spring-ten-points", "spring-fast"):
            report.at_most(f"{name}, from POST to result", 1e3 * seconds, "ms", must=20, aim=5)
        elif name.startswith("real-"):
            report.figure(f"{name}, from POST to result", 1e3 * seconds, "ms")
    report.figure(f"the slowest case, {slowest[1]}", slowest[0], "s")


def peak_worker_megabytes(daemon):
    threads = Path(f"/proc/{daemon.process.pid}/task").iterdir()
    workers = [pid for thread in threads for pid in (thread / "children").read_text().split()]
    return max(int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) for pid in workers) / 1e3


def fit_large_file(rows, cycles):
    """Seconds and megabytes, on a daemon of its own so that the peak is this job's."""
    noise = random.Random(rows)
    lines = (
        f"{t:.6f},{math.exp(-t / cycles) * math.cos(2 * math.pi * t) + noise.gauss(0, 0.05):.5f}\n"
        for t in (row * cycles / rows for row in range(rows))
    )
    with Daemon("--cores", "1") as daemon:
        client = Client(daemon)
        data = {"dataset": client.upload(("t,x\n" + "".join(lines)).encode())}
        job = client.run({"kind": "pinn", "equations": ["x'' + c*x' + k*x = 0"], "unknowns": ["c", "k"], "data": data})
        result, seconds, megabytes = job["result"], client.seconds, peak_worker_megabytes(daemon)
        assert result["verdict"] == "ok" and abs(result["unknowns"]["k"]["value"] - 4 * math.pi**2) < 1e-2, result
        client.call("GET", f"/jobs/{job['id']}/predictions")
        report.figure(f"{rows:,} rows over {cycles:,} cycles: predictions", 1e3 * client.seconds, "ms")
    return seconds, megabytes


def time_large_files():
    small, large = fit_large_file(100_000, 100), fit_large_file(1_000_000, 1000)
    report.at_most("a million rows over 1,000 cycles, from POST to result", large[0], "s", aim=3)
    report.figure("  the worker's peak memory", large[1], "MB")
    report.at_most("  time, against a tenth of the rows and cycles", large[0] / small[0], "x", must=15, aim=10)
    report.at_most("  memory, against the same", large[1] / small[1], "x", must=12, aim=10)


def main():
    has_casadi = switch_to_scipy() and importlib.util.find_spec("casadi")
    if not has_casadi:
        report.skipped("comparisons with CasADi", "set PEERS_PYTHON to a Python that has it")
    with Daemon("--cores", "1") as daemon:
        time_cases(Client(daemon), has_casadi)
    time_large_files()
    return report.status()


if __name__ == "__main__":
    sys.exit(main())
