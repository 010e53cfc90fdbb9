"""The default PINN method from POST to result: the reference cases, SciPy's shooting beside them, and large files."""

import json
import math
import random
import statistics
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from tests.support import report
from tests.support.client import Client
from tests.support.daemon import ROOT, Daemon
from tests.support.data import data_file
from tests.support.peers import switch_to_scipy

# For shooting, by each case's first equation: the rates of (states, then their derivatives) given the unknowns.
RATES = {
    "x'' + b*x' + k*sin(x) = 0": lambda t, s, b, k: (s[1], -b * s[1] - k * math.sin(s[0])),
    "x'' + mu*x' + k*(x - rest) = 0": lambda t, s, mu, k, rest: (s[1], -mu * s[1] - k * (s[0] - rest)),
    "h' = a*h - b*h*l": lambda t, s, a, b, c, d: (s[0] * (a - b * s[1]), s[1] * (d * s[0] - c)),
    "x'' + mu*x' + a*x - b*y = f": lambda t, s, mu, a, b, f, nu, d, c, g: (
        s[2],
        s[3],
        f - mu * s[2] - a * s[0] + b * s[1],
        g - nu * s[3] - d * s[1] + c * s[0],
    ),
}


def time_job(client, spec, repeats):
    """The job, and the median of its times."""
    times = []
    while len(times) < repeats and sum(times) < 1:
        job = client.run(spec)
        times.append(client.seconds)
    return job, statistics.median(times)


def time_shooting(client, job):
    """Least squares over DOP853, starting 0.1% away from this job's unknowns and initial state."""
    import numpy as np
    from scipy.integrate import solve_ivp
    from scipy.optimize import least_squares

    curve = client.call("GET", f"/jobs/{job['id']}/predictions")
    equation, states = job["spec"]["equations"][0], curve["states"]
    names = states + [state + "'" for state in states if "''" in equation]
    times, rows = np.unique(curve["data"]["t"], return_inverse=True)
    data = np.array([curve["data"][state] for state in states], dtype=float)
    spread = np.nanstd(data, axis=1, keepdims=True)
    unknowns = [job["result"]["unknowns"][name]["value"] for name in job["spec"]["unknowns"]]
    guess = 1.001 * np.array([curve[name][0] for name in names] + unknowns)

    def misfit(factors):
        start, constants = np.split(factors * guess, [len(names)])
        span, arguments = (times[0], times[-1]), constants.tolist()
        path = solve_ivp(RATES[equation], span, start, "DOP853", times, args=arguments, rtol=1e-8, atol=1e-12).y
        return np.nan_to_num((path[: len(states), rows] - data) / spread).ravel()

    started = time.perf_counter()
    least_squares(misfit, np.ones(len(guess)), x_scale="jac")
    return time.perf_counter() - started


def time_cases(client, has_scipy):
    slowest = (0, "")
    for case in json.loads((ROOT / "tests/cases/pinn.json").read_text()):
        name, spec = case["name"], case["job"]
        if "file" in case:
            if not (path := data_file(case["file"])):
                report.skipped(name, "its file is not in $FIELDWORK_DATA")
                continue
            spec["data"]["dataset"] = client.upload(path.read_bytes())
        is_spring = name in ("spring-ten-points", "spring-fast")
        job, seconds = time_job(client, spec, 15 if is_spring else 3)
        slowest = max(slowest, (seconds, name))
        if is_spring:
            report.at_most(f"{name}, from POST to result", 1e3 * seconds, "ms", must=20, aim=5)
        elif name.startswith("real-"):
            report.figure(f"{name}, from POST to result", 1e3 * seconds, "ms")
        if has_scipy and name.startswith("real-") and "unknowns" in case["expect"]:
            shooting = time_shooting(client, job)
            report.at_least(f"  against SciPy's shooting ({shooting:.2f} s)", shooting / seconds, "x", must=3, aim=20)
    report.at_most(f"the slowest case, {slowest[1]}", slowest[0], "s", must=2, aim=0.2)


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
    report.at_most("a million rows over 1,000 cycles, from POST to result", large[0], "s", aim=2)
    report.figure("  the worker's peak memory", large[1], "MB")
    report.at_most("  time, against a tenth of the rows and cycles", large[0] / small[0], "x", must=15, aim=10)
    report.at_most("  memory, against the same", large[1] / small[1], "x", must=12, aim=10)


def main():
    has_scipy = switch_to_scipy()
    with Daemon("--cores", "1") as daemon:
        time_cases(Client(daemon), has_scipy)
    time_large_files()
    return report.status()


if __name__ == "__main__":
    sys.exit(main())
