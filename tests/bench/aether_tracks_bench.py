"""Aether on tracks with known forces, and on real files, through HTTP with default settings.

CASES=pucks,dust picks cases, and SEEDS=0 their seeds (by default 0,1,2). A figure is the median over the seeds, and a
check of trust the worst of them.
"""

import math
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from tests.bench.aether_runs import LEAST_COVERED, NO_TARGET, Figure, Json, Run, Target, listed, print_runs, run_job
from tests.cases import tracks
from tests.support import report
from tests.support.client import Client
from tests.support.daemon import Daemon
from tests.support.data import data_file

QUICK, SLOWER = (10, 2), (20, 5)  # seconds
NOISE_TOLERANCE = 20  # percent
TWEEZER_RATE, SUN_GM = 65.4, 1.327128e11  # per second; km³/s²


@dataclass
class Known:
    """A case of tracks.py, with what is asked of it."""

    field: Target = NO_TARGET
    pair: Target = NO_TARGET
    verdict: str | None = "ok"  # or None for anything else
    seconds: Target = QUICK
    source: str | None = None  # the case, where that has another name
    edit: Callable[[Json], Any] | None = None  # changes the spec
    measure: Callable[[Run, tracks.Case], None] | None = None


def measure_noise(run: Run, case: tracks.Case) -> None:
    for name, truth in (("tracker", case.noise), ("diffusion", case.diffusion)):
        if truth > 0:
            run.percent(f"{name} off by", run.result["noise"][name]["value"] / truth - 1, (NOISE_TOLERANCE, math.nan))


def run_known(name: str, known: Known, client: Client, seed: int) -> Run:
    case = tracks.make(known.source or name, seed)
    spec = case.job()
    if known.edit:
        known.edit(spec)
    run = run_job(client, spec, case.csv(), known.seconds)
    verdict = run.result["verdict"]
    run.expect(f"is {known.verdict or 'not ok'}", verdict == known.verdict if known.verdict else verdict != "ok")
    if known.verdict != "ok":
        return run
    run.expect(
        "has the right dynamics", run.job["spec"]["model"]["dynamics"] == ("overdamped", "inertial")[case.order - 1]
    )
    run.compare_forces(case, known.field, known.pair)
    (known.measure or measure_noise)(run, case)
    return run


def measure_planets(run: Run, case: tracks.Case) -> None:
    strengths = np.array([item["strength"]["value"] for item in run.ask("objects")["items"]])
    distances = np.linalg.norm(case.x[0, ::10, 1:] - case.x[0, ::10, :1], axis=-1).ravel()
    pulls = strengths[0] * run.pair_law(distances)[0]
    run.percent("the star's pull", tracks.relative_error(pulls, case.pair(distances)), (1, 0.1))
    run.percent(
        "the planets' masses", np.median(np.abs(strengths / strengths[0] / case.masses[0] - 1)[1:]), (math.nan, 10)
    )


def give_dust_formulas(spec: Json) -> None:
    spec["model"] = {
        "formulas": {"field": ["-kx*x - drag*x'", "-ky*y - drag*y'"], "pair": "-A*exp(-r/l)*(1 + r/l)/r^2"}
    }
    spec["unknowns"] = ["kx", "ky", "drag", "A", "l"]


def measure_dust_constants(run: Run, case: tracks.Case) -> None:
    kx, ky = -case.field(np.ones(2), np.zeros(2), 0)
    truths = {"kx": kx, "ky": ky, "drag": 0.5, "A": 3.0, "l": 1.5}
    intervals = {name: np.array(found["interval"], float) for name, found in run.result["unknowns"].items()}
    covered = 100 * np.mean([intervals[name][0] <= truth <= intervals[name][1] for name, truth in truths.items()])
    run.figures["constants in their intervals"] = Figure(covered, "%", (LEAST_COVERED, 95), True, statistics.fmean)


KNOWN = {
    "tweezer": Known((7, 4)),
    "exposed": Known((7, 4)),
    "landscape": Known((12, 7)),
    "blinking": Known((18, 11)),
    "colloids": Known((12, 5), (12, 4)),
    "tracers": Known((1.5, 0.5)),
    "pucks-sharp": Known((3, 0.7), (1.5, 0.3)),
    "pucks": Known((3, 0.7), (1.5, 0.3)),
    "pucks-blurred": Known((4, 1), (2, 0.5)),
    "mislinked": Known((4, 1), (2, 0.5)),
    "dust": Known((5, 3), (4, 2)),
    "swimmers": Known((11, 6)),
    "wanderers": Known(verdict=None),
    "argon": Known((10, 2), (2, 0.3), seconds=SLOWER),
    "argon-unboxed": Known(
        (10, 2), (2, 0.3), seconds=SLOWER, source="argon", edit=lambda spec: spec["data"].pop("box")
    ),
    "planets": Known(seconds=SLOWER, measure=measure_planets),
    "unequal": Known((6, 2), seconds=SLOWER),
    "shaken": Known((8, 3), seconds=SLOWER, edit=lambda spec: spec.update(model={"field": "varying"})),
    "shaken-static": Known(verdict="poor_fit", source="shaken"),
    "dust-formulas": Known(seconds=SLOWER, source="dust", edit=give_dust_formulas, measure=measure_dust_constants),
}


def measure_relaxation(run: Run) -> None:
    reply = run.ask("field?resolution=200")
    positions, field = np.array(reply["positions"])[:, 0], np.array(reply["field"])[:, 0]
    seen = np.array([point[0] for point in reply["tracks"] if point])
    rate = -np.polyfit(seen, np.interp(seen, positions, field), 1)[0]
    run.percent("relaxation rate off by", rate / TWEEZER_RATE - 1, (10, math.nan))
    run.expect("is ok and overdamped", run.result["verdict"] == "ok" and reply["units"] == "velocity")


def measure_lennard_jones(run: Run) -> None:
    distances = np.linspace(0.99, 1.6, 200)
    run.compare("interaction", *run.pair_law(distances), 24 / distances**7 - 48 / distances**13, (2, 0.3))
    run.expect("is ok, with no field", run.result["verdict"] == "ok" and run.result["uncertainty"]["field"] is None)


def measure_gm(run: Run) -> None:
    run.percent("GM off by", run.result["unknowns"]["GM"]["value"] / SUN_GM - 1, (0.1, 0.002))


def measure_ade(baseline: str, target: Target, run: Run) -> None:
    ratio = run.result["test"]["ade"] / run.result["baselines"][baseline]["ade"]
    run.figures[f"ADE over {baseline}'s"] = Figure(ratio, "x", target)


def measure_hidden_charges(run: Run) -> None:
    run.figures["MSE at step 10"] = Figure(run.result["test"]["mse"][9], "", (0.11, 0.05))


def walkers(time: int, who: int, **more: Any) -> Json:
    return {"data": {"columns": {"time": time, "object": who, "position": [3, 4]}, "time_scale": 0.04} | more}


HORIZONS = {
    "data": {"columns": {"time": 2, "position": ["X", "Y", "Z"]}},
    "model": {"formulas": {"field": [f"-GM*{axis}/(x^2 + y^2 + z^2)^1.5" for axis in "xyz"]}},
    "unknowns": ["GM"],
}
CARS = {
    "data": {
        "columns": {"time": "timestamp_ms", "object": "track_id", "position": ["x", "y"]},
        "time_scale": 1e-3,
        "every": 4,
    },
    "evaluate": {"observe": 8, "predict": 12},
}

FILES: dict[str, tuple[str | None, Json, Callable[[Run], None]]] = {
    "tweezer_trace": (
        "tweezer_trace.csv",
        {"data": {"columns": {"position": [1]}, "time_scale": 1 / 400}},
        measure_relaxation,
    ),
    "lennard_jones": ("lennard_jones.lammpstrj", {"data": {"time_scale": 0.005}}, measure_lennard_jones),
    "horizons": ("horizons_earth.txt", HORIZONS, measure_gm),
    "cars": ("intersection_cars.csv", CARS, partial(measure_ade, "linear", (0.85, 0.7))),
    "zara02": ("ucy_zara02.txt", walkers(1, 2), partial(measure_ade, "constant_velocity", (0.88, 0.78))),
    "eth": ("eth_pedestrians.txt", walkers(1, 2), partial(measure_ade, "constant_velocity", (0.68, 0.55))),
    "juelich": (
        "juelich_bottleneck.txt",
        walkers(2, 1, every=5),
        partial(measure_ade, "constant_velocity", (0.56, 0.45)),
    ),
    "hidden-charges": (None, {"preset": "electrostatic", "data": {"classes": False}}, measure_hidden_charges),
}


def run_file(name: str, client: Client) -> list[Run]:
    file, spec, measure = FILES[name]
    path = data_file(file) if file else None
    if file and not path:
        report.skipped(name, f"$FIELDWORK_DATA has no {file}")
        return []
    run = run_job(client, spec, path.read_bytes() if path else None, SLOWER)
    measure(run)
    return [run]


def main() -> int:
    names = listed("CASES", KNOWN | FILES)
    seeds = [int(seed) for seed in listed("SEEDS", range(3))]
    with Daemon() as daemon:
        for name in names:
            client = Client(daemon)
            runs = (
                [run_known(name, KNOWN[name], client, seed) for seed in seeds]
                if name in KNOWN
                else run_file(name, client)
            )
            print_runs(name, runs)
    return report.status()


if __name__ == "__main__":
    sys.exit(main())
