"""Aether's forecasts on small sets of tracks that offer nothing beyond the linear baseline, but chance to learn from.

SEEDS=8 sets how many of each are tried. A figure is the worst of them.
"""

import os
import sys
from collections.abc import Callable

import numpy as np

from tests.support import report
from tests.support.client import Client
from tests.support.daemon import Daemon

MOST_OVER_LINEAR = 1.05


def wandering(kicks: np.ndarray, memory: float) -> np.ndarray:
    """Velocities [frames, objects, dims] that forget themselves in `memory` frames."""
    velocities = kicks.copy()
    for frame in range(1, len(kicks)):
        velocities[frame] = velocities[frame - 1] * (1 - 1 / memory) + kicks[frame] * (2 / memory) ** 0.5
    return velocities


def herd(rng: np.random.Generator) -> np.ndarray:
    return wandering(rng.normal(size=(150, 1, 2)), 10) + 0.2 * wandering(rng.normal(size=(150, 12, 2)), 3)


def hastening(rng: np.random.Generator) -> np.ndarray:
    return wandering(rng.normal(size=(150, 10, 2)), 8) * np.exp(np.arange(150) / 50)[:, None, None]


CASES: dict[str, Callable[[np.random.Generator], np.ndarray]] = {
    "five wanderers": lambda rng: wandering(rng.normal(size=(90, 5, 2)), 8),
    "one wanderer": lambda rng: wandering(rng.normal(size=(400, 1, 2)), 8),
    "wanderers on a line": lambda rng: wandering(rng.normal(size=(150, 6, 1)), 5),
    "wanderers under rare, hard kicks": lambda rng: wandering(rng.standard_t(2, size=(150, 8, 3)), 5),
    "wanderers that speed up": hastening,
    "a herd that wanders as one": herd,
}


def miss_over_linear(client: Client, velocities: np.ndarray, rng: np.random.Generator) -> float:
    positions = velocities.cumsum(axis=0) + 5 * rng.normal(size=velocities.shape[1:])
    rows = (
        ",".join(map(str, (frame, one, *positions[frame, one]))) + "\n"
        for frame, one in np.ndindex(positions.shape[:2])
    )
    columns = {"time": 1, "object": 2, "position": [3, 4, 5][: positions.shape[2]]}
    dataset = client.upload("".join(rows).encode())
    result = client.run({"kind": "aether", "data": {"dataset": dataset, "columns": columns}})["result"]
    return result["test"]["ade"] / result["baselines"]["linear"]["ade"]


def main() -> int:
    with Daemon() as daemon:
        client = Client(daemon)
        for name, make in CASES.items():
            rngs = [np.random.default_rng(seed) for seed in range(int(os.environ.get("SEEDS", "8")))]
            worst = max(miss_over_linear(client, make(rng), rng) for rng in rngs)
            report.at_most(f"{name}: ADE over linear's", worst, "x", MOST_OVER_LINEAR)
    return report.status()


if __name__ == "__main__":
    sys.exit(main())
