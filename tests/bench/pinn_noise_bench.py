"""Intervals under each kind of noise, suggestions for laws that lack a term, and fits that must never be `ok`.

pinn_noise_bench.py [NAME...]    some of the settings; $SEEDS of each (default 10), and with $VERBOSE every miss

The musts are for 200 seeds, so with fewer only the figures are given.
"""

import math
import os
import statistics
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from tests.support import report
from tests.support.client import Client
from tests.support.daemon import Daemon
from tests.support.peers import switch_to_scipy

SEEDS = int(os.environ.get("SEEDS", "10"))
ROUNDS = 3


def must(value):
    return value if SEEDS >= 200 else math.nan


def complain(name, seed, text):
    if os.environ.get("VERBOSE"):
        print(f"    {name} {seed}: {text}", flush=True)


def covers(estimate, truth):
    low, high = estimate["interval"]
    return (low is None or low <= truth) and (high is None or truth <= high)


def half_width(estimate):
    low, high = estimate["interval"]
    return math.inf if None in (low, high) else (high - low) / 2


def judge_right_law(client, name, cases):
    results, models = [], Counter()
    for seed, (spec, truth) in enumerate(cases):
        result = client.run(spec)["result"]
        results.append((result, truth))
        models.update(noise["model"] for noise in result.get("runs", [result])[0].get("noise", {}).values())
        if result["verdict"] != "ok":
            complain(name, seed, f"{result['verdict']}: {result['summary']}")
    chosen = ", ".join(f"{model} {count}" for model, count in models.most_common())
    good = sum(result["verdict"] == "ok" for result, _ in results)
    report.at_least(f"{name} ({chosen}): ok", 100 * good / SEEDS, "%", must=must(92), aim=97)
    for unknown, truth in results[0][1].items():
        estimates = [result["unknowns"][unknown] for result, _ in results]
        covered = 100 * sum(covers(estimate, truth) for estimate in estimates) / SEEDS
        needed = 1.96 * math.sqrt(statistics.fmean((estimate["value"] - truth) ** 2 for estimate in estimates))
        width = statistics.median(map(half_width, estimates)) / needed
        report.at_least(f"  {unknown}: covered", covered, "%", must=must(80 if name == "drift" else 88), aim=93)
        report.at_most(f"  {unknown}: width, over what the errors call for", width, "x", must=must(2.5), aim=1.3)


def merged(spec, patch):
    """RFC 7386."""
    if not isinstance(patch, dict):
        return patch
    spec = spec if isinstance(spec, dict) else {}
    changed = spec | {key: merged(spec.get(key), value) for key, value in patch.items()}
    return {key: value for key, value in changed.items() if value is not None}


def judge_wrong_law(client, name, cases):
    refused = mended = covered = 0
    for seed, (spec, truth) in enumerate(cases):
        result, taken = client.run(spec)["result"], []
        refused += result["verdict"] != "ok"
        while result["verdict"] != "ok" and result.get("suggestions") and len(taken) < ROUNDS:
            taken.append(result["suggestions"][0]["summary"])
            spec = merged(spec, result["suggestions"][0]["patch"])
            result = client.run(spec)["result"]
        is_mended = bool(taken) and result["verdict"] == "ok"
        is_covered = is_mended and all(covers(result["unknowns"][unknown], truth[unknown]) for unknown in truth)
        mended += is_mended
        covered += is_covered
        if not is_covered:
            complain(name, seed, f"{taken} {result['verdict']}: {result['summary']}")
    report.at_least(f"{name}: not ok", 100 * refused / SEEDS, "%", must=must(95), aim=100)
    report.at_least("  ok once the suggestions are taken", 100 * mended / SEEDS, "%", must=must(90), aim=97)
    report.at_least("  and covers all its truths at once", 100 * covered / SEEDS, "%", must=must(80), aim=88)


def judge_hopeless(client, name, cases):
    passed = 0
    for seed, (spec, _) in enumerate(cases):
        result = client.run(spec)["result"]
        if result["verdict"] == "ok":
            passed += 1
            complain(name, seed, result["summary"])
    report.at_most(f"{name}: called ok", passed, "jobs", must=0)


def judge_stage(client, spec, truth):
    result = client.run(spec)["result"]
    complain("stage", 0, result["summary"])
    error = max(abs(result["unknowns"][name]["value"] / value - 1) for name, value in truth.items())
    report.at_least("a stage under feedback, 25,000 rows: ok", result["verdict"] == "ok", must=1)
    report.at_most("  the largest error of its mass and frictions", 100 * error, "%", must=5, aim=1)
    report.figure("  from POST to result", client.seconds, "s")


def main(names):
    if not switch_to_scipy():
        return 0
    from numpy.random import default_rng

    from tests.bench import pinn_noise_cases as all_cases
    from tests.cases import noise

    groups = (
        (judge_right_law, noise.RIGHT_LAWS | all_cases.MORE_RIGHT_LAWS),
        (judge_wrong_law, noise.WRONG_LAWS | all_cases.MORE_WRONG_LAWS),
        (judge_hopeless, all_cases.HOPELESS),
    )
    with Daemon("--cores", "1") as daemon:
        client = Client(daemon)
        for judge, settings in groups:
            for name, case in settings.items():
                if not names or name in names:
                    judge(client, name, (case(default_rng(seed)) for seed in range(SEEDS)))
        if not names or "stage" in names:
            judge_stage(client, *all_cases.stage(default_rng(0)))
    return report.status()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
