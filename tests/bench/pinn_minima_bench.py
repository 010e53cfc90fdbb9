"""Fits whose best minimum is known: is it reached, and is any wrong answer called `ok`?

pinn_minima_bench.py [PART_OF_NAME...]

It runs $SEEDS (default 3) of each seeded family, and then a collection that is kept outside the project.
That is minima.json in $FIELDWORK_DATA, a JSON list of {name, job, expect}. The cost is the sum of
((prediction - data) / expect.sigma)², and a fit has reached the minimum when that is at most expect.cost. expect.truth
has true values, where they are known, and expect.classical asks for plain least squares.
"""

import json
import math
import os
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from tests.support import report
from tests.support.client import Client
from tests.support.daemon import Daemon
from tests.support.data import data_file
from tests.support.peers import switch_to_scipy

STRETCH = 2.2  # of a 95% interval: a truth beyond it makes an `ok` wrong


def cost_of(client, job, case):
    data = case["job"]["data"]
    curve = client.call("POST", f"/jobs/{job['id']}/predict", {"t": data["t"]})
    return sum(
        ((predicted - measured) / sigma) ** 2
        for name, sigma in case["expect"]["sigma"].items()
        for predicted, measured in zip(curve[name], data[name], strict=True)
        if measured is not None
    )


def covers(estimate, truth):
    value, (low, high) = estimate["value"], estimate["interval"]
    low = -math.inf if low is None else value - STRETCH * (value - low)
    high = math.inf if high is None else value + STRETCH * (high - value)
    return low <= truth <= high or low <= -truth <= high


def run_case(client, case, counts):
    expect = case["expect"]
    if expect.get("classical"):
        case["job"]["data"]["noise"] = "white"
    job = client.run(case["job"])
    result, cost = job["result"], cost_of(client, job, case)
    reached, is_ok = cost <= expect["cost"], result["verdict"] == "ok"
    missed = [name for name, truth in expect.get("truth", {}).items() if not covers(result["unknowns"][name], truth)]
    counts.update(all=1, unreached=not reached, wrong=is_ok and (not reached or bool(missed)))
    counts.update(right=is_ok and reached and not missed, seconds=result["train_seconds"])
    if not (is_ok and reached and not missed) or result["train_seconds"] > 3:
        note = "".join(f", misses {name}" for name in missed)
        print(f"  {case['name']} [{result['train_seconds']:.1f} s]: {result['verdict']},", end=" ")
        print(f"cost {cost / expect['cost']:.4g} of the limit{note}.", end=" ")
        print(result["summary"][:130], flush=True)


def run_cases(title, cases, parts, least_right):
    counts = Counter()
    with Daemon("--cores", "1") as daemon:
        client = Client(daemon)
        for case in cases:
            if not parts or any(part in case["name"] for part in parts):
                run_case(client, case, counts)
    if counts:
        report.at_most(f"{title}, of {counts['all']}: wrong but called ok", counts["wrong"], must=0)
        report.at_most("  minimum not reached", 100 * counts["unreached"] / counts["all"], "%", must=2, aim=0)
        report.at_least("  right and ok", 100 * counts["right"] / counts["all"], "%", **least_right)
        report.figure("  mean time in training", counts["seconds"] / counts["all"], "s")


def main(parts):
    if switch_to_scipy():
        from tests.bench.pinn_minima_cases import make_cases

        run_cases("seeded fits", make_cases(range(int(os.environ.get("SEEDS", "3")))), parts, {})
    if path := data_file("minima.json"):
        cases = json.loads(path.read_text())
        run_cases("collected fits", cases, parts, {"must": 80, "aim": 87})
    else:
        report.skipped("collected fits", "set FIELDWORK_DATA to a folder that has minima.json")
    return report.status()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
