"""Hunts for a wrong `ok` among tracks that strain Aether's model. Any other verdict passes.

CASES=rough,flock picks cases, and SEEDS=0,1 their seeds (by default 0).
"""

import sys

import numpy as np

from tests.bench.aether_runs import NO_TARGET, Figure, Run, listed, print_runs, run_job
from tests.cases.hard_tracks import CASES
from tests.cases.tracks import Case
from tests.support import report
from tests.support.client import Client
from tests.support.daemon import Daemon


def as_drift(case: Case, run: Run) -> None:
    """Under heavy drag, a drift is a right answer too: the velocity at which the field's force vanishes."""
    force, rest = case.field, np.zeros(case.x.shape[-1])
    drag = np.mean(force(rest + 1, rest, 0) - force(rest + 1, rest + 1, 0))
    if case.order == 2 and run.result["dynamics"] == "overdamped" and drag > 0:
        case.field, case.pair = lambda x, v, t: force(x, 0 * v, t) / drag, None


def hunt(client: Client, case: Case) -> Run:
    run = run_job(client, case.job(), case.csv(), NO_TARGET)
    as_drift(case, run)
    run.compare_forces(case)
    run.figures["share that is ok"] = Figure(run.result["verdict"] == "ok", summarize=np.mean)
    return run


def main() -> int:
    with Daemon() as daemon:
        for name in listed("CASES", CASES):
            cases = (CASES[name](np.random.default_rng(int(seed))) for seed in listed("SEEDS", [0]))
            print_runs(name, [hunt(Client(daemon), case) for case in cases])
    return report.status()


if __name__ == "__main__":
    sys.exit(main())
