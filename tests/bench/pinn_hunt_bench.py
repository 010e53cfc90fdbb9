"""Hunts for wrong answers called `ok`, and for right problems that fail, among seeded random PINN jobs.

pinn_hunt_bench.py [FIRST_SEED [COUNT]]     lists what it finds
pinn_hunt_bench.py --spec SEED              prints one job, to post again
"""

import json
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from tests.support import report
from tests.support.client import Client
from tests.support.daemon import Daemon
from tests.support.peers import switch_to_scipy

CURVE_TOLERANCE = 1e-5
ERRORS_APART = 4  # standard errors, which chance passes once in 16,000 times


def curve_fault(client, job, case):
    curve = client.call("POST", f"/jobs/{job['id']}/predict", {"t": case.times})
    for name, truth in case.values.items():
        error = abs(truth - curve[name]).max() / abs(truth).max()
        if error > CURVE_TOLERANCE:
            return f"{name} is off by {error:.2g} of its size"
    return None


def covers(estimate, truth):
    low, high = estimate["interval"]
    return (low is None or low <= truth) and (high is None or truth <= high)


def unknowns_fault(result, case):
    for name, truth in case.unknowns.items():
        value, stderr = result["unknowns"][name]["value"], result["unknowns"][name]["stderr"] or 0
        is_apart = abs(value - truth) > ERRORS_APART * stderr + CURVE_TOLERANCE * abs(truth)
        if is_apart and not covers(result["unknowns"][name], truth):
            misfit = f", misfit {result['data_rms'] / case.noise_rms:.3g} times the noise" if case.noise_rms else ""
            return f"{name} = {value:.6g} ± {stderr:.2g}, not {truth:.6g}{misfit}"
    return None


def judge(client, job, case):
    """One of right, wrong (called ok), ambiguous and failed, and why."""
    result = job["result"]
    if result["verdict"] == "unidentifiable" and case.verdict == "ok" and result["alternatives"]:
        return "ambiguous", result["summary"][:200]
    if result["verdict"] != "ok":
        expected = result["verdict"] == case.verdict or (case.sensitive and result["verdict"] == "chaotic")
        return ("right" if expected else "failed"), f"{result['verdict']}: {result['summary'][:150]}"
    if case.verdict != "ok":
        return "wrong", f"it should be {case.verdict}"
    fault = unknowns_fault(result, case)
    if not (fault or case.noise_rms or case.sensitive):
        fault = curve_fault(client, job, case)
    return ("wrong" if fault else "right"), fault


def hunt(cases):
    outcomes, covered, slowest = Counter(), [], 0
    with Daemon("--cores", "1") as daemon:
        client = Client(daemon)
        for seed, case in cases:
            job = client.run(case.spec)
            slowest = max(slowest, client.seconds)
            outcome, reason = judge(client, job, case)
            outcomes[outcome] += 1
            if case.noise_rms and job["result"]["verdict"] == "ok":
                covered += [covers(job["result"]["unknowns"][name], truth) for name, truth in case.unknowns.items()]
            if outcome != "right" or job["result"]["train_seconds"] > 2:
                print(f"  {outcome} {seed} {case.name} [{job['result']['train_seconds']:.2f} s]: {reason}", flush=True)
    report.at_most(f"random PINN jobs, of {outcomes.total()}: wrong but called ok", outcomes["wrong"], "jobs", must=0)
    report.figure("  told of other values that fit as well", outcomes["ambiguous"], "jobs")
    report.at_least("  intervals that cover the truth", 100 * sum(covered) / max(len(covered), 1), "%", must=90, aim=93)
    report.at_most("  given some other wrong verdict", outcomes["failed"], "jobs", aim=0)
    report.figure("  the slowest", slowest, "s")


def main(arguments):
    if not switch_to_scipy():
        return 0
    from tests.bench.pinn_hunt_cases import random_case

    if arguments[:1] == ["--spec"]:
        print(json.dumps(random_case(int(arguments[1])).spec))
        return 0
    first, count = (int(number) for number in [*arguments, *("0", "300")[len(arguments) :]])
    hunt((seed, random_case(seed)) for seed in range(first, first + count))
    return report.status()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
