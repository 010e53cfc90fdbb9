"""Whole experiments: whether they end `ok` on their truth, how long they take, and how that grows with their size.

pinn_experiment_bench.py [NAME...]    some experiments, or "files", "stage" or "scaling"; $SEEDS of each (default 5)
"""

import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from tests.support import report
from tests.support.client import Client
from tests.support.daemon import Daemon
from tests.support.data import data_file
from tests.support.peers import switch_to_scipy

SEEDS = int(os.environ.get("SEEDS", "5"))
SILVERBOX_STEP = 2**14 / 1e7


def covers(estimate, truth):
    """At twice the interval."""
    value, (low, high) = estimate["value"], estimate["interval"]
    return None not in (low, high) and value - 2 * (value - low) <= truth <= value + 2 * (high - value)


def relative_error(found, truth):
    import numpy as np

    return float(np.linalg.norm(np.subtract(found, truth)) / np.linalg.norm(truth))


def is_right(client, job, truth):
    result = job["result"]
    faults = [] if result["verdict"] == "ok" else [f"{result['verdict']}: {result['summary']}"]
    for group in ("unknowns", "derived"):
        faults += [
            f"{name} = {result[group][name]}"
            for name, value in truth.get(group, {}).items()
            if not covers(result[group][name], value)
        ]
    for name, values in truth.get("values", {}).items():
        if relative_error(client.call("POST", f"/jobs/{job['id']}/predict", {"t": truth["t"]})[name], values) > 1e-8:
            faults.append(f"the curve of {name}")
    for fault in faults:
        print("   ", fault)
    return not faults


def experiment(client, name, case):
    from numpy.random import default_rng

    right, times, errors = 0, [], []
    for seed in range(SEEDS):
        spec, truth = case(default_rng(seed))
        job = client.run(spec)
        times.append(client.seconds)
        right += is_right(client, job, truth)
        for function, (at, values) in truth.get("functions", {}).items():
            found = client.call("POST", f"/jobs/{job['id']}/function", {"name": function, "at": at})
            errors.append(100 * relative_error(found["value"], values))
    report.at_least(f"{name}: ok, and covers its truth", right, "seeds", must=SEEDS)
    if errors:
        report.at_most("  the function's error, at worst", max(errors), "%", must=5, aim=2)
    report.at_most("  the slowest", max(times), "s", must=3, aim=0.3)


def silverbox(client, path):
    import numpy as np

    drive, response = np.genfromtxt(path, delimiter=",", skip_header=1, usecols=(0, 1)).T
    test, driven = slice(40_500), {"kind": "pinn", "inputs": ["u"]}
    data = {"dt": SILVERBOX_STEP, "noise": "white", "u": drive[40_700:].tolist(), "x": response[40_700:].tolist()}
    duffing = ["x'' + c*x' + k*x + b*x^3 = g*u + bias"]
    for title, equations, unknowns, must in (
        ("a Duffing law", duffing, ["c", "k", "b", "g", "bias"], 0.5),
        ("the same with a ?", [duffing[0] + " + ?"], ["c", "k", "b", "g", "bias"], float("nan")),
    ):
        result = client.run(driven | {"equations": equations, "unknowns": unknowns, "data": data})["result"]
        seconds = client.seconds
        simulation = driven | {
            "equations": result.get("law", equations),
            "constants": {name: found["value"] for name, found in result["unknowns"].items()},
            "conditions": ["x(0) = 0", "x'(0) = 0"],
            "data": {"dt": SILVERBOX_STEP, "u": drive[test].tolist()},
        }
        times = {"t": (SILVERBOX_STEP * np.arange(test.stop)).tolist()}
        curve = client.call("POST", f"/jobs/{client.run(simulation)['id']}/predict?series=x", times)
        error = 1e3 * np.sqrt(np.mean((curve["x"] - response[test])[600:] ** 2))
        report.at_most(f"Silverbox by {title} ({result['verdict']}): the test part", error, "mV", must=must, aim=0.35)
        report.at_most("  the fit", seconds, "s", must=10 * must, aim=1)


def tanks(client, path):
    spec = {
        "kind": "pinn",
        "equations": ["upper' = pump*u - drain*sqrt(abs(upper))", "x' = drain*sqrt(abs(upper)) - outlet*sqrt(abs(x))"],
        "unknowns": ["pump", "drain", "outlet"],
        "inputs": ["u"],
        "data": {"dataset": client.upload(path.read_bytes()), "dt": 4, "noise": "white", "columns": {"u": 1, "x": 3}},
    }
    result = client.run(spec)["result"]
    report.at_most(f"cascaded tanks by Torricelli's law ({result['verdict']})", result["data_rms"], "V", must=0.62)


def trials(client, path):
    spec = {
        "kind": "pinn",
        "equations": ["x'' + c*x' + k*(x - rest) = 0"],
        "unknowns": {name: {"per_run": True} for name in ("c", "k", "rest")},
        "data": {"dataset": client.upload(path.read_bytes())},
        "runs": [{"data": {"columns": {"t": 2 * i + 1, "x": 2 * i + 2}}} for i in range(12)],
    }
    result = client.run(spec)["result"]
    frequency = result["runs"][0]["unknowns"]["k"]["value"] ** 0.5
    report.at_most(f"twelve trials ({result['verdict']}): the first's ω₀, off 7.321", abs(frequency - 7.321), must=0.01)
    report.figure("  the fit", client.seconds, "s")


def files(client):
    for name, bench in (("silverbox.csv", silverbox), ("cascaded_tanks.csv", tanks), ("vernier_trials.csv", trials)):
        if path := data_file(name):
            bench(client, path)
        else:
            report.skipped(name, "set FIELDWORK_DATA to a folder that has it")


def stage(client):
    """A mass with viscous and dry friction, which a controller moves to and fro. Force and position are both noisy."""
    import numpy as np

    rng, step, substeps = np.random.default_rng(0), 1e-3, 20
    truth = {"m": 95, "viscous": 200, "dry": 20, "offset": -3}
    position, velocity, rows = 0.0, 0.0, []
    for time in step * np.arange(25_000):
        force = 4e4 * (0.1 * np.sin(time) + 0.02 * np.sin(3.7 * time) - position) - 2500 * velocity
        rows.append((force + rng.normal(0, 1), position + rng.normal(0, 1e-7)))
        for _ in range(substeps):
            push = force - truth["viscous"] * velocity - truth["dry"] * np.sign(velocity) - truth["offset"]
            change = step / substeps * push / truth["m"]
            position += step / substeps * (velocity + change / 2)
            velocity += change
    forces, positions = np.transpose(rows).tolist()
    spec = {
        "kind": "pinn",
        "equations": ["m*x'' + viscous*x' + dry*sign(x') + offset = force"],
        "unknowns": list(truth),
        "inputs": {"force": {"between": "hold"}},
        "data": {"dt": step, "force": forces, "x": positions},
    }
    job = client.run(spec)
    report.figure("a stage under feedback, 25,000 rows", client.seconds, "s")
    report.at_least("  ok, and covers its truth", is_right(client, job, {"unknowns": truth}), must=1)


def scaling(client):
    from numpy.random import default_rng

    from tests.cases.experiments import chain, forty_trials

    def seconds(spec):
        return min(client.run(spec)["result"]["train_seconds"] for _ in range(2))

    few = forty_trials(default_rng(0))[0]
    many = few | {"runs": [run for seed in range(10) for run in forty_trials(default_rng(seed))[0]["runs"]]}
    report.at_most("ten times the runs", seconds(many) / seconds(few), "x", must=12, aim=10)
    short, long = (seconds(chain(default_rng(0), count)[0]) for count in (10, 100))
    report.at_most("ten times the masses in a chain", long / short, "x", must=40, aim=15)


def main(names):
    if not switch_to_scipy():
        return 0
    from tests.cases.experiments import EXPERIMENTS

    with Daemon("--cores", "2") as daemon:
        client = Client(daemon)
        for name, case in EXPERIMENTS.items():
            if not names or name in names:
                experiment(client, name, case)
        for bench in (files, stage, scaling):
            if not names or bench.__name__ in names:
                bench(client)
    return report.status()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
