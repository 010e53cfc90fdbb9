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


def record(client):
    """Each answer is [path, body, member, value]."""
    examples = ROOT / "clients/examples"
    client.upload(examples / "spring-lab.csv")
    fit = json.loads((examples / "pinn-lab-fit.json").read_text())
    questions = [
        ({**fit, "train": {"snapshot_every": 0}}, TIMES, "x"),
        ({"preset": "spring-no-physics", "train": {"snapshot_every": 0, "log_every": 100}}, TIMES, "x"),
        (aether("lorentz"), {**SCENE, "classes": [1, -1]}, "positions"),
        (aether("lorentz", architecture="paper"), {**SCENE, "classes": [1, -1]}, "positions"),
        (aether("gravitational", field="dynamic"), SCENE, "positions"),
    ]
    answers = []
    for spec, body, member in questions:
        job = client.submit(spec).wait()
        answers.append([f"/jobs/{job.id}/predict", body, member, job.predict(**body)[member].tolist()])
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
