"""Each kind's estimate of a job's memory, against its worker's peak. Names on the command line pick cases."""

import contextlib
import math
import random
import re
import sqlite3
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from tests.cases import tracks
from tests.support import report
from tests.support.client import Client
from tests.support.daemon import Daemon
from tests.support.service import make_table, process_folders

Case = tuple[dict[str, Any], bytes | None]  # a spec, and the file for its data.dataset

MOST_TIMES_THE_PEAK = 3
BRIEFLY = {"max_seconds": 2}


def preset(name: str, **changes: Any) -> Case:
    return {"preset": name, "train": BRIEFLY} | changes, None


def swing(size: int) -> Case:
    spec = {"kind": "pinn", "equations": ["x'' + c*x' + k*x = 0"], "unknowns": ["c", "k"]}
    return spec | {"data": {"columns": {"t": "t", "x": "x"}}}, make_table(size)


def white(case: Callable[[], Case]) -> Case:
    spec, file = case()
    return spec | {"data": spec["data"] | {"noise": "white"}}, file


def long_solution(cycles: int) -> Case:
    spec = {"kind": "pinn", "equations": ["x'' + sin(x) = 0"], "conditions": ["x(0) = 1", "x'(0) = 0"]}
    return spec | {"domain": [0, 2 * math.pi * cycles]}, None


def repeated(runs: int, rows: int) -> Case:
    spec = {"kind": "pinn", "equations": ["x'' + k*(x - rest) = 0"], "unknowns": {"k": {}, "rest": {"per_run": True}}}
    noise = random.Random(0)
    times = [(run, row / 10) for run in range(runs) for row in range(rows)]
    lines = (b"%d,%.2f,%.4f\n" % (run, t, noise.gauss(math.cos(run + 2 * t), 0.01)) for run, t in times)
    return spec | {"data": {"columns": {"run": 1, "t": 2, "x": 3}}}, b"".join(lines)


def driven(rows: int) -> Case:
    spec = {"kind": "pinn", "equations": ["x'' + k*x = u"], "unknowns": ["k"], "inputs": ["u"]}
    lines = (b"%.5f,%.3f\n" % (3 * math.sin(row / 5), math.sin(row / 5) + math.cos(row / 2.5)) for row in range(rows))
    return spec | {"data": {"dt": 0.2, "columns": {"u": 1, "x": 2}}}, b"".join(lines)


def kicked(rows: int) -> Case:
    spec = {"kind": "pinn", "equations": ["x'' + c*x' + k*(x - rest) = 0"], "unknowns": ["c", "k", "rest"]}
    noise, x, v, lines = random.Random(0), 0.0, 0.0, []
    for _ in range(rows):
        for _ in range(4):
            v += 0.01 * (-0.7 * v - 12 * x) + noise.gauss(0, 0.2)
            x += 0.01 * v
        lines.append(b"%.4f\n" % noise.gauss(x, 0.03))
    return spec | {"data": {"dt": 0.04, "columns": {"x": 1}}}, b"".join(lines)


def baths(count: int) -> Case:
    """Each has five unknowns."""
    noise, times = random.Random(0), [row / 10 for row in range(60)]
    equations = [f"x{i}' = a{i} + b{i}*cos(t) + c{i}*cos(2*t) + d{i}*cos(3*t) - r{i}*x{i}" for i in range(count)]
    data = {f"x{i}": [noise.gauss(1 + 3 * math.exp(-t * (1 + i / count)), 0.01) for t in times] for i in range(count)}
    unknowns = [f"{letter}{i}" for i in range(count) for letter in "abcdr"]
    return {"kind": "pinn", "equations": equations, "unknowns": unknowns, "data": data | {"t": times}}, None


def chained(masses: int) -> Case:
    names = ["0", *(f"x{i}" for i in range(masses)), "0"]
    equations = [
        f"{me}'' = {left} - 2*{me} + {right}" for left, me, right in zip(names, names[1:], names[2:], strict=False)
    ]
    conditions = [text for me in names[1:-1] for text in (f"{me}(0) = {int(me == 'x0')}", f"{me}'(0) = 0")]
    return {"kind": "pinn", "equations": equations, "conditions": conditions, "domain": [0, 100]}, None


def tracked(name: str) -> Case:
    case = tracks.make(name)
    return case.job() | {"train": BRIEFLY}, case.csv()


def orbits(objects: int, frames: int) -> Case:
    rows = (
        b"%d,%d,%.5f,%.5f\n"
        % (frame, i, (1 + i / 9) * math.cos(i + frame / 20), (1 + i / 9) * math.sin(i + frame / 20))
        for frame in range(frames)
        for i in range(objects)
    )
    columns = {"time": "t", "object": "id", "position": ["x", "y"]}
    return {"kind": "aether", "data": {"columns": columns}, "train": BRIEFLY}, b"t,id,x,y\n" + b"".join(rows)


CASES: dict[str, Callable[[], Case]] = {
    "pinn spring": partial(preset, "spring"),
    "pinn van-der-pol": partial(preset, "van-der-pol"),
    "pinn adam": partial(preset, "spring-tutorial"),
    "pinn 1,000 cycles": partial(long_solution, 1000),
    **{f"pinn {name}": partial(preset, name) for name in ("chain", "friction-curve", "unknown-law")},
    "pinn 100 masses": partial(chained, 100),
    "pinn 500 runs": partial(repeated, 500, 100),
    "pinn 20,000 rows of an input": partial(driven, 20_000),
    "pinn 300,000 rows under a force": partial(kicked, 300_000),
    "pinn 1,000 unknowns": partial(baths, 200),
    "pinn 1 MB table": partial(swing, 10**6),
    "pinn 10 MB table": partial(swing, 10**7),
    "pinn 10 MB table, white noise": partial(white, partial(swing, 10**7)),
    "aether electrostatic-quick": partial(preset, "electrostatic-quick"),
    "aether lorentz-paper": partial(preset, "lorentz-paper", data={"simulate": {"scenes": 400}}),
    **{f"aether {name}": partial(tracked, name) for name in list(tracks.CASES)[:2]},
    "aether 0.3 MB table": partial(orbits, 20, 600),
    "aether 5 MB table": partial(orbits, 100, 2000),
}


def peak_bytes(daemon: Daemon) -> int:
    statuses = ((folder / "status").read_text() for folder in process_folders(daemon)[1:])
    return max(1024 * int(size) for status in statuses for size in re.findall(r"VmHWM:\s+(\d+)", status))


def estimated_bytes(daemon: Daemon) -> int:
    with contextlib.closing(sqlite3.connect(daemon.folder / "data/fieldwork.db")) as database:
        return database.execute("SELECT memory_bytes FROM jobs").fetchone()[0]


def compare(name: str, spec: dict[str, Any], file: bytes | None) -> None:
    with Daemon() as daemon:
        if file:
            spec["data"]["dataset"] = Client(daemon).upload(file)
            daemon.stop()  # or the peak might be that of reading the upload
            daemon.start()
        Client(daemon).run(spec)
        peak, estimate = peak_bytes(daemon), estimated_bytes(daemon)
    label = f"{name}: {estimate / 1e6:.0f} MB estimated over {peak / 1e6:.0f} MB"
    if estimate < peak:
        report.at_least(label, estimate / peak, "x", 1)
    else:
        report.at_most(label, estimate / peak, "x", MOST_TIMES_THE_PEAK)


def main() -> int:
    for name, make_case in CASES.items():
        if all(word in name for word in sys.argv[1:]):
            compare(name, *make_case())
    return report.status()


if __name__ == "__main__":
    sys.exit(main())
