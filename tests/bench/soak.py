"""Several users submit, poll, query, pause and delete for a long time; nothing that the daemon holds may grow.

Usage: soak.py [MINUTES]
"""

import random
import socket
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from tests.support import report
from tests.support.client import Client
from tests.support.daemon import Daemon
from tests.support.service import ENDLESS_PINN, SPRING, make_table, megabytes, process_folders

USERS, KEPT_OBJECTS, MEAN_PAUSE_SECONDS, SAMPLES = 5, 15, 1.0, 240
TABLE = make_table(100_000)
FIT = {"kind": "pinn", "equations": ["x'' + k*x = 0"], "unknowns": ["k"]}
ADAM = {"preset": "spring-tutorial", "train": {"steps": 1000, "snapshot_every": 100}}
AETHER = {
    "kind": "aether",
    "data": {"simulate": {"system": "electrostatic", "scenes": 6, "objects": 3}},
    "model": {"hidden": 8},
    "train": {"steps": 3, "batch": 8},
}


class User:
    def __init__(self, client, seed):
        self.client, self.random = client, random.Random(seed)
        self.made = []  # paths, oldest first
        self.job = self.keep("jobs", client.run(SPRING))

    def keep(self, collection, created):
        self.made.append(f"/{collection}/{created['id']}")
        return self.made[-1]

    def train(self):
        self.keep("jobs", self.client.run(self.random.choice([SPRING, SPRING, SPRING, ADAM, ADAM, AETHER])))

    def fit_an_upload(self):
        dataset = self.client.upload(TABLE)
        self.keep("jobs", self.client.run({**FIT, "data": {"dataset": dataset, "columns": {"t": 1, "x": 2}}}))
        self.client.fetch("GET", f"/datasets/{dataset}/file")
        self.client.call("DELETE", f"/datasets/{dataset}")

    def sweep(self):
        self.keep("sweeps", self.client.call("POST", "/sweeps?wait=60", {"base": SPRING, "grid": {"seed": [1, 2]}}))

    def interrupt(self):
        job = self.keep("jobs", self.client.call("POST", "/jobs?wait=0.01", ENDLESS_PINN))
        for action in ("pause", "resume", "cancel"):
            self.client.call("POST", f"{job}/{action}")

    def poll(self):
        for path in ("/jobs?limit=20", "/me", self.job, f"{self.job}/metrics", f"{self.job}/checkpoints/best"):
            self.client.fetch("GET", path)

    def query(self):
        self.client.fetch("GET", f"{self.job}/{self.random.choice(['predictions', 'plot.svg'])}")

    def blunder(self):
        for path, body in (("/jobs", b"{"), ("/jobs", {"preset": "sprung"}), ("/datasets", b"\xff\xfe\x00")):
            self.client.send("POST", path, body)
            assert 400 <= self.client.status < 500
        self.client.connection.close()

    def vanish(self):
        host, port = self.client.daemon.address.split(":")
        head = f"POST /datasets HTTP/1.1\r\nAuthorization: {self.client.headers['Authorization']}\r\n"
        with socket.create_connection((host, port)) as connection:
            connection.sendall(f"{head}Content-Length: {2 * len(TABLE)}\r\n\r\n".encode() + TABLE)

    def work_until(self, deadline):
        """Returns the number of things done."""
        actions = [self.train, self.fit_an_upload, self.sweep, self.interrupt, self.query, self.blunder, self.vanish]
        done = 0
        while time.monotonic() < deadline:
            self.random.choice(actions + 7 * [self.poll])()
            if len(self.made) > KEPT_OBJECTS:
                self.client.call("DELETE", self.made.pop(1))  # the first is for polling
            time.sleep(self.random.uniform(0, 2 * MEAN_PAUSE_SECONDS))
            done += 1
        return done


def read_gauges(daemon):
    """By name: the reading, its unit, and the growth that is only noise."""
    process, data = process_folders(daemon)[0], daemon.folder / "data"
    return {
        "memory of the daemon and its workers": (megabytes(daemon, "RssAnon"), "MB", 3),
        "open files": (len(list((process / "fd").iterdir())), "", 6),
        "threads": (len(list((process / "task").iterdir())), "", 2),
        "write-ahead log": ((data / "fieldwork.db-wal").stat().st_size / 1e6, "MB", 4),
        "database": ((data / "fieldwork.db").stat().st_size / 1e6, "MB", 4),
    }


def report_growth(samples):
    """Compares the last quarter with the second, by when every user has begun to delete."""
    quarter = len(samples) // 4
    for name, (_, unit, noise) in samples[0].items():
        readings = [sample[name][0] for sample in samples]
        early, late = statistics.median(readings[quarter : 2 * quarter]), statistics.median(readings[-quarter:])
        report.figure(f"{name}: highest", max(readings), unit)
        report.at_most(f"{name}: growth from {early:.4g}", late - early, unit, must=noise)


def main(minutes=20):
    seconds = 60 * float(minutes)
    with Daemon() as daemon, ThreadPoolExecutor(USERS) as pool:
        admin, deadline = Client(daemon), time.monotonic() + seconds
        users = [User(admin.add_user(f"user-{number}"), number) for number in range(USERS)]
        work = [pool.submit(user.work_until, deadline) for user in users]
        samples = []
        while time.monotonic() < deadline:
            samples.append(read_gauges(daemon))
            time.sleep(seconds / SAMPLES)
        report.figure(f"actions by {USERS} users in {minutes} minutes", sum(done.result() for done in work))
        report_growth(samples)
    return report.status()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
