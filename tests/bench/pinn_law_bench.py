"""How many laws `?` finds with their true terms and the right side within 2%, and whether a wrong one is `ok`.

pinn_law_bench.py [NAME...]    some of the laws; $SEEDS of each (default 1), and with $VERBOSE every miss
"""

import os
import statistics
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from tests.support import report
from tests.support.client import Client
from tests.support.daemon import Daemon
from tests.support.peers import switch_to_scipy

SEEDS = int(os.environ.get("SEEDS", "1"))


def judge(result, truth):
    """Whether the terms are the true ones, and the relative error of the right sides."""
    import numpy as np

    from tests.cases.experiments import evaluate

    path, errors, sizes, unspanned = truth["path"], 0, 0, 0
    ones = np.ones(len(path["x"]))
    for terms, side in zip(result["terms"], truth["sides"].values(), strict=True):
        columns = np.array([evaluate(term["term"], path) * ones for term in terms] + [0 * ones]).T
        exact = evaluate(side.replace("tanh(x'/1e-4)", "sign(x')"), path)
        errors += np.sum((columns @ [*(term["value"] for term in terms), 0] - exact) ** 2)
        unspanned += np.sum((columns @ np.linalg.lstsq(columns, exact, rcond=None)[0] - exact) ** 2)
        sizes += np.sum(exact**2)
    is_true = sum(map(len, result["terms"])) == truth["terms"] and unspanned < 1e-12 * sizes
    return is_true, np.sqrt(errors / sizes)


def hunt(client, laws, share):
    """The laws found, those of them called ok, and the wrong ones called ok, each for one seed; and all the times."""
    from numpy.random import default_rng

    found = vouched = wrong = 0
    times = []
    for name, case in laws.items():
        for seed in range(SEEDS):
            spec, truth = case(default_rng(seed), share)
            result = client.run(spec)["result"]
            times.append(client.seconds)
            (is_true, error), is_ok = judge(result, truth), result["verdict"] == "ok"
            found += is_true and error < 0.02
            vouched += is_true and error < 0.02 and is_ok
            wrong += is_ok and not is_true
            if os.environ.get("VERBOSE") and not (is_true and error < 0.02 and is_ok):
                print(f"    {name} {seed} [{client.seconds:.2f} s, {error:.1%}] {result['law']}")
                print(f"      {result['verdict']}: {result['summary'][:250]}")
    return found / SEEDS, vouched / SEEDS, wrong / SEEDS, times


def main(names):
    if not switch_to_scipy():
        return 0
    from tests.bench.pinn_law_cases import MORE_LAWS
    from tests.cases.experiments import LAWS

    trials = (
        ("the ten laws", LAWS, 0.05, {"must": 9}),
        ("the same", LAWS, 0.1, {"aim": 10}),
        ("ten more", MORE_LAWS, 0.05, {}),
    )
    with Daemon("--cores", "1") as daemon:
        for title, laws, share, targets in trials:
            if not (laws := {name: case for name, case in laws.items() if not names or name in names}):
                continue
            found, vouched, wrong, times = hunt(Client(daemon), laws, share)
            report.at_least(f"{title}, at {share:.0%} noise: found", found, "laws", **({} if names else targets))
            report.figure("  and ok", vouched, "laws")
            report.at_most("  wrong, but ok", wrong, "laws", must=0)
            report.at_most("  the median time", statistics.median(times), "s", aim=0.5)
            report.at_most("  the slowest", max(times), "s", must=5)
    return report.status()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
