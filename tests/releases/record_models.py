"""Run with FIELDWORKD set to a built 0.1.0: saves an Aether model of every sort that it made, and their answers."""

import gzip
import json
import subprocess
from pathlib import Path

import httpx
import numpy as np

from fieldwork import Client
from tests.support.daemon import FIELDWORKD, Daemon

FOLDER = Path(__file__).with_name("models")
SMALL = {"train": {"steps": 60, "snapshot_every": 0, "log_every": 60}, "evaluate": {"observe": 6, "predict": 3}}
COLUMNS = {"time": "t", "object": "id", "position": ["x", "y"]}


def simulated(system, scenes, model, **data):
    source = {"simulate": {"system": system, "scenes": scenes, "objects": 4}, "split": [scenes - 4, 2, 2]}
    return {"kind": "aether", "data": source | data, "model": {"hidden": 8, "substeps": 4} | model} | SMALL


def walkers(client):
    """Noisy tracks of three named classes, with headings."""
    rng = np.random.default_rng(0)
    x = np.cumsum(np.cumsum(rng.normal(0, 0.02, (60, 6, 2)), 0), 0) + rng.normal(0, 0.02, (60, 6, 2))
    rows = [f"{t},{i},{x[t, i, 0] + i:.4f},{x[t, i, 1]:.4f},{'abc'[i % 3]},{i / 2}" for t, i in np.ndindex(60, 6)]
    return client.upload("\n".join(["t,id,x,y,kind,angle", *rows]).encode(), name="walkers").id


def tabled(dataset, model, **columns):
    data = {"dataset": dataset, "columns": COLUMNS | columns}
    return {"kind": "aether", "data": data, "model": {"hidden": 8} | model} | SMALL


def specs(dataset):
    return {
        "static, with point sources": simulated("electrostatic", 15, {}),
        "dynamic": simulated("gravitational", 15, {"field": "dynamic"}),
        "hidden classes": simulated("electrostatic", 24, {}, classes=False),
        "no field or graph": simulated("lorentz", 6, {"field": "none", "layers": 0, "neighbours": 2}),
        "noisy": tabled(dataset, {}),
        "noisy, with names and headings": tabled(dataset, {"field": "dynamic"}, heading="angle", **{"class": "kind"}),
        "paper": simulated("gravitational", 6, {"architecture": "paper", "field": "dynamic", "layers": 2}),
    }


def questions(job):
    """Each is [query, body or None, the members to compare]."""
    data, model = job.result["data"], job.spec["model"]
    rng = np.random.default_rng(1)
    start, speed, turn = rng.normal(size=(3, 4, data["dims"]))
    times = 0.1 * np.arange(6)[:, None, None]
    scene = {"positions": (start + times * speed + times**2 * turn).round(3).tolist()}
    if data["classes"] and job.spec["data"]["classes"]:
        scene["classes"] = (data["classes"] * 4)[:4]
    asked = [
        ["predict", scene | {"steps": 14}, ["positions", "velocities"]],
        ["predictions?window=1", None, ["x", "y"]],
    ]
    if model["field"] != "none":
        points = {"positions": start.round(3).tolist(), "velocities": speed.round(3).tolist()}
        asked.append(["field", points, ["field"]])
    if model["field"] == "dynamic":
        asked.append(["field", points | {"history": scene}, ["field"]])
    if model["architecture"] == "physical":
        asked.append(["interaction", None, ["distance", "pairs"]])
    return asked


def ask(daemon, path, body):
    headers = {"Authorization": f"Bearer {daemon.token}"}
    reply = httpx.request("POST" if body else "GET", daemon.url + path, json=body, headers=headers, timeout=60)
    assert reply.status_code == 200, reply.text
    return reply.json()


def numbers(reply, member):
    return [pair["acceleration"] for pair in reply[member]] if member == "pairs" else reply[member]


if __name__ == "__main__":
    answers = []
    with Daemon() as daemon, Client(daemon.url, daemon.token) as client:
        for name, spec in specs(walkers(client)).items():
            job = client.submit(spec | {"name": name}).wait()
            for query, body, members in questions(job):
                reply = ask(daemon, f"/jobs/{job.id}/{query}", body)
                answers.append([name, f"/jobs/{job.id}/{query}", body, {key: numbers(reply, key) for key in members}])
        copy = daemon.folder / "copy.db"
        subprocess.run([FIELDWORKD, "backup", copy, "--data", daemon.folder / "data"], check=True)
        (FOLDER / "0.1.0.db.gz").write_bytes(gzip.compress(copy.read_bytes(), mtime=0))
        (FOLDER / "0.1.0.json.gz").write_bytes(gzip.compress(json.dumps(answers).encode(), mtime=0))
