"""Run once at each release: saves a small database of every sort of job, and the answers that it gives."""

import gzip
import json
import subprocess
from pathlib import Path

from fieldwork import Client
from tests.support.daemon import FIELDWORKD, ROOT, Daemon

TIMES = {"t": [0.1, 0.5, 0.9]}
SCENE = {"positions": [[[0, 0, 1], [1, 1, 0]], [[0.1, 0, 1], [1, 0.9, 0]]], "steps": 2}


def aether(system, **model):
    return {
        "kind": "aether",
        "data": {"simulate": {"system": system, "scenes": 10, "objects": 3}, "frames": [0, 1, 2, 3, 4]},
        "model": {"hidden": 8, "layers": 1, **model},
        "train": {"steps": 30, "snapshot_every": 0},
    }


def small(system, **simulate):
    return {"kind": "aether", "data": {"simulate": {"system": system, **simulate}}}


def questions(client):
    """Each is a spec, with what to ask of its job: a query, its body, and the members of the reply to keep."""
    examples = ROOT / "clients/examples"
    client.upload(examples / "spring-lab.csv")
    fit = json.loads((examples / "pinn-lab-fit.json").read_text())
    charges = SCENE | {"classes": [1, -1]}
    cars = {"positions": [[[-16.3, -2]], [[-14.2, -2]], [[-12.3, -2]], [[-10.6, -2]]], "steps": 6}
    places = {"positions": [[0.5, 1], [2, -1]], "velocities": [[1, 0], [0, -1]]}
    return [
        (fit, "predict", TIMES, ["x"]),
        ({"preset": "spring-no-physics"}, "predict", TIMES, ["x"]),
        ({"preset": "friction-curve"}, "predict", TIMES, ["x", "u"]),
        ({"preset": "three-masses"}, "predict", TIMES | {"run": "400 g"}, ["x"]),
        ({"preset": "unknown-law"}, "predict", TIMES, ["x"]),
        (aether("lorentz"), "predict", charges, ["positions"]),
        (aether("lorentz", architecture="paper"), "predict", charges, ["positions"]),
        (aether("gravitational", field="dynamic"), "predict", SCENE, ["positions"]),
        (aether("electrostatic"), "field", places, ["field", "stderr"]),
        (small("fluid", objects=16), "field", places, ["field", "stderr"]),
        (small("junction"), "predict", cars, ["positions"]),
    ]


def record(client):
    """Each answer is [path, body, member, value]."""
    answers = []
    for spec, query, body, members in questions(client):
        job = client.submit(spec | {"train": spec.get("train", {}) | {"snapshot_every": 0}}).wait()
        reply = getattr(job, query)(**body)
        answers += [[f"/jobs/{job.id}/{query}", body, member, reply[member].tolist()] for member in members]
    paused = client.submit({"preset": "spring-tutorial", "train": {"steps": 100000, "snapshot_every": 0}})
    while paused.refresh().info["progress"]["step"] == 0:
        pass
    return {"answers": answers, "paused": paused.pause().id}


if __name__ == "__main__":
    version = (ROOT / "server/base/version.h").read_text().split('"')[1]
    with Daemon() as daemon, Client(daemon.url, daemon.token) as client:
        Path(__file__).with_name(f"{version}.json").write_text(json.dumps(record(client)) + "\n")
        copy = daemon.folder / "copy.db"
        subprocess.run([FIELDWORKD, "backup", copy, "--data", daemon.folder / "data"], check=True)
        Path(__file__).with_name(f"{version}.db.gz").write_bytes(gzip.compress(copy.read_bytes(), mtime=0))
