"""What the benchmarks of Aether's accuracy share: a job run through HTTP, and the figures measured on it."""

import math
import os
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tests.cases import tracks
from tests.support import report
from tests.support.client import Client
from tests.support.daemon import Daemon
from tests.support.service import process_folders

Json = dict[str, Any]
Target = tuple[float, float]  # a must and an aim

NO_TARGET = (math.nan, math.nan)
MOST_TIMES_STATED, ERROR_ALWAYS_ALLOWED, LEAST_COVERED = 2.5, 0.03, 80


@dataclass
class Figure:
    value: float
    unit: str = ""
    target: Target = NO_TARGET
    at_least: bool = False
    summarize: Callable[[list[float]], float] = statistics.median


@dataclass
class Run:
    """One finished job, and the figures measured on it."""

    client: Client
    job: Json
    figures: dict[str, Figure] = field(default_factory=dict)

    @property
    def result(self) -> Json:
        return self.job["result"]

    def ask(self, query: str, body: Json | None = None) -> Json:
        return self.client.call("POST" if body else "GET", f"/jobs/{self.job['id']}/{query}", body)

    def percent(self, name: str, share: float, target: Target = NO_TARGET) -> None:
        self.figures[name] = Figure(100 * abs(share), "%", target)

    def expect(self, name: str, holds: bool) -> None:
        self.figures[name] = Figure(holds, "", (1, math.nan), at_least=True, summarize=min)

    def pair_law(self, distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        reply = self.ask("interaction")
        pair = reply["pairs"][0]
        return tuple(np.interp(distances, reply["distance"], pair[key]) for key in (reply["units"], "stderr"))

    def compare(self, part: str, found: np.ndarray, errors: np.ndarray, truth: np.ndarray, target: Target) -> None:
        """The error of the field or the interaction, and whether an `ok` was right to vouch for it."""
        error, stated = tracks.relative_error(found, truth), self.result["uncertainty"][part]
        self.percent(f"{part} error", error, target)
        vouched = self.result["verdict"] == "ok" and stated is not None
        allowed = max(stated or 0, ERROR_ALWAYS_ALLOWED / MOST_TIMES_STATED)
        self.figures[f"{part} error over the stated"] = Figure(error / stated if stated else math.nan, "x")
        self.expect(f"{part} is no wrong ok", not vouched or error <= MOST_TIMES_STATED * allowed)
        covered = 100 * float(np.mean(np.abs(found - truth) <= 2 * errors))
        least = (LEAST_COVERED, math.nan) if vouched else NO_TARGET
        self.figures[f"{part} within two errors"] = Figure(covered, "%", least, at_least=True, summarize=min)

    def compare_forces(self, case: tracks.Case, field: Target = NO_TARGET, pair: Target = NO_TARGET) -> None:
        positions, velocities, times, truth = case.probes()
        if truth.any():
            places = {"positions": positions.tolist(), "velocities": velocities.tolist(), "times": times.tolist()}
            reply = self.ask("field", places)
            self.compare("field", np.array(reply["field"], float), np.array(reply["stderr"], float), truth, field)
        if case.pair and case.masses is None:
            distances, pulls = case.pair_probes()
            self.compare("interaction", *self.pair_law(distances), pulls, pair)


def cpu_seconds(daemon: Daemon) -> float:
    """Of the daemon and its workers, with those that have ended."""
    rows = ((folder / "stat").read_text().rsplit(")", 1)[1].split() for folder in process_folders(daemon))
    return sum(int(ticks) for row in rows for ticks in row[11:15]) / os.sysconf("SC_CLK_TCK")


def run_job(client: Client, spec: Json, file: bytes | None, seconds: Target) -> Run:
    if file:
        spec = spec | {"kind": "aether", "data": spec.get("data", {}) | {"dataset": client.upload(file)}}
    started, used = time.perf_counter(), cpu_seconds(client.daemon)
    run = Run(client, client.run(spec))
    run.figures["time"] = Figure(time.perf_counter() - started, "s", seconds)
    run.figures["CPU time"] = Figure(cpu_seconds(client.daemon) - used, "s")
    return run


def print_runs(name: str, runs: list[Run]) -> None:
    for run in runs:
        result, noise = run.result, run.result["noise"]
        print(
            f"{name}: {result['verdict']}, {result['dynamics']}, tracker {noise['tracker']['value']}, "
            f"diffusion {noise['diffusion']['value']}. {result['summary']}"
        )
    for label, first in runs[0].figures.items() if runs else ():
        value = first.summarize([run.figures[label].value for run in runs])
        (report.at_least if first.at_least else report.at_most)(f"{name}: {label}", value, first.unit, *first.target)


def listed(variable: str, default: Any) -> list[str]:
    return os.environ.get(variable, ",".join(map(str, default))).replace(",", " ").split()
