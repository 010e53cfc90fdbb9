"""More fits like those of tests/cases/noise.py. No fit of HOPELESS may be `ok`."""

import math

import numpy as np
from scipy.integrate import odeint

from tests.cases.noise import (
    COOLING,
    DECAY,
    RIGHT_LAWS,
    SPRING,
    cooling,
    correlated,
    draughts,
    job,
    kicked,
    lacking,
    spring,
    swing,
)


def relaxing(rng):
    """A bead in a trap: a first-order law that only a random force moves."""
    t = np.arange(3000) * 0.01
    x = 0.5 + correlated(rng, 3000, np.exp(-8 * 0.01)) + rng.normal(0, 0.15, 3000)
    return job(["x' = -rate*(x - rest)"], ["rate", "rest"], t, x=x), {"rate": 8, "rest": 0.5}


def blurred(rng):
    """The same, filmed with the shutter open all the time."""
    x = correlated(rng, 60_000, np.exp(-20 * 0.001)).reshape(-1, 10).mean(1) + rng.normal(0, 0.02, 6000)
    return job(["x' = -rate*(x - rest)"], ["rate", "rest"], np.arange(6000) * 0.01, x=x), {"rate": 20}


def shaken_duffing(rng):
    t = np.linspace(0, 200, 3000)
    x = kicked(rng, t, lambda x, v: -0.4 * v - 4 * x - 3 * x**3, 1.5, 0.0) + rng.normal(0, 0.03, 3000)
    return job(["x'' + c*x' + k*x + b*x^3 = 0"], ["c", "k", "b"], t, x=x), {"c": 0.4, "k": 4, "b": 3}


def uneven_draughts(rng):
    spec, truth = draughts(rng)
    kept = np.flatnonzero((rng.random(600) < 0.6) & (abs(np.arange(600) - 300) > 40))
    return spec | {"data": {name: np.array(rows)[kept].tolist() for name, rows in spec["data"].items()}}, truth


def with_spikes(case, size):
    def spiked(rng):
        spec, truth = case(rng)
        x = np.array(spec["data"]["x"])
        spec["data"]["x"] = (x + size * (rng.random(len(x)) < 0.015) * rng.uniform(0.5, 1.5, len(x))).tolist()
        return spec, truth

    return spiked


def epidemic(rng):
    t = np.arange(60.0)
    path = odeint(lambda y, _: [-4e-5 * y[0] * y[1], (4e-5 * y[0] - 0.12) * y[1]], [9990, 10], t, rtol=1e-10)
    equations = ["S' = -b*S*I", "I' = b*S*I - g*I"]
    return job(equations, ["b", "g"], t, ["S(0) = 9990"], I=rng.poisson(path[:, 1])), {"b": 4e-5, "g": 0.12}


def growth(rng):
    t = np.linspace(0, 14, 80)
    n = 100 / (1 + 999 * np.exp(-0.9 * t)) * rng.lognormal(0, 0.08, 80)
    return job(["N' = r*N*(1 - N/K)"], ["r", "K"], t, N=n), {"r": 0.9}


def rubbed(rng):
    t = np.linspace(0, 12, 400)
    x = swing(t, lambda x, v: -0.1 * v - 0.3 * np.tanh(v / 1e-5) - 25 * x) + 0.01 * correlated(rng, 400, 0.8)
    return job(["x'' + c*x' + f*sign(x') + k*x = 0"], ["c", "f", "k"], t, x=x), {"c": 0.1, "f": 0.3, "k": 25}


def trials(rng, stiffness=(25, 25, 25, 25), memory=0.8):
    t, runs = np.linspace(0, 8, 160), []
    for k in stiffness:
        x = swing(t, lambda x, v, k=k: -0.3 * v - k * x, rng.uniform(0.5, 1))
        runs.append({"data": {"t": t.tolist(), "x": (x + 0.02 * correlated(rng, 160, memory)).tolist()}})
    return {"kind": "pinn", "equations": [SPRING], "unknowns": ["c", "k", "rest"], "runs": runs}, {"c": 0.3}


def stage(rng, rows=25_000):
    """A mass with viscous and dry friction that a controller moves. The force is measured, with noise."""
    h, x, v, forces, places = 1e-3, 0.0, 0.0, [], []
    t = np.arange(rows) * h
    target = 0.1 * np.sin(1.1 * t) + 0.03 * np.sin(3.7 * t + rng.uniform(0, 6)) * np.sin(0.3 * t)
    for wanted, error in zip(target.tolist(), rng.normal(0, 2e-7, rows).tolist(), strict=True):
        force = 4e4 * (wanted - x - error) - 2500 * v
        forces.append(force)
        places.append(x + error)
        for _ in range(4):
            a = (force - 200 * v - 20 * math.tanh(v / 2e-4) + 3) / 95
            x, v = x + h / 4 * (v + h / 8 * a), v + h / 4 * a
    spec = job(
        ["m*x'' + c*x' + f*sign(x') + bias = u"],
        ["m", "c", "f", "bias"],
        t,
        x=places,
        u=forces + rng.normal(0, 2, rows),
    )
    return spec | {"inputs": {"u": {"between": "hold"}}}, {"m": 95, "c": 200, "f": 20}


MORE_RIGHT_LAWS = {
    "student": lambda rng: spring(0.02 * rng.standard_t(2.5, 300)),
    "spikes-and-memory": with_spikes(RIGHT_LAWS["correlated"], 0.4),
    "spikes-and-draughts": with_spikes(draughts, 0.3),
    "hum": lambda rng: spring(rng.normal(0, 0.01, 300) + 0.02 * np.sin(1.3 * np.arange(300) + rng.uniform(0, 6))),
    "flicker": lambda rng: cooling(lambda y: y + 0.1 * sum(correlated(rng, 300, m) for m in (0, 0.7, 0.93, 0.985))),
    "wandering-zero": lambda rng: spring(rng.normal(0, 0.01, 300) + rng.normal(0, 0.004, 300).cumsum()),
    "uneven-draughts": uneven_draughts,
    "trap": relaxing,
    "blurred": blurred,
    "shaken-duffing": shaken_duffing,
    "epidemic": epidemic,
    "growth": growth,
    "rubbed": rubbed,
    "trials": trials,
}


def driven(rng):
    """The clock did not start at a crest of the drive."""
    t, phase = np.linspace(0, 20, 400), rng.uniform(0.1, 6.1)
    path = odeint(lambda y, t: [y[1], -0.6 * y[1] - 9 * y[0] + 2 * np.cos(2 * t + phase)], [1, 0], t, rtol=1e-10)
    spec = job(["x'' + c*x' + k*x = F*cos(2*t)"], ["c", "k", "F"], t, x=path[:, 0] + rng.normal(0, 0.01, 400))
    return spec, {"c": 0.6, "k": 9}


def radiating(rng):
    t = np.linspace(0, 600, 300)
    excess = odeint(lambda y, _: -y / 200 - 2e-5 * y**2, 60, t, rtol=1e-10)[:, 0]
    return job([COOLING], ["tau", "room"], t, T=22 + excess + rng.normal(0, 0.02, 300)), {"tau": 200}


def off_centre(rng):
    t = np.linspace(0, 10, 100)
    return job([DECAY], ["rate"], t, N=100 * np.exp(-0.5 * t) + 2 + rng.normal(0, 0.5, 100)), {"rate": 0.5}


def hidden_cubic(rng):
    spec, truth = shaken_duffing(rng)
    return spec | {"equations": ["x'' + c*x' + k*x = 0"], "unknowns": ["c", "k"]}, {"c": 0.4, "k": 4}


MORE_WRONG_LAWS = {
    "very-wide-swing": lambda rng: lacking(rng, lambda x, v: -0.1 * v - 9.81 * np.sin(x), 1.4, {"c": 0.1, "k": 9.81}),
    "lopsided": lambda rng: lacking(rng, lambda x, v: -0.1 * v - 16 * x - 1.5 * x**2, 1, {"c": 0.1, "k": 16}),
    "out-of-phase": driven,
    "radiating": radiating,
    "background": off_centre,
    "drifting-sensor": lambda rng: cooling(lambda y: y + np.linspace(0, 2, 300) + rng.normal(0, 0.1, 300)),
    "hidden-cubic": hidden_cubic,
    "other-springs": lambda rng: trials(rng, (25, 25.2, 24.9, 25.1), 0),
}


def clipped(rng, limit, after=0.0):
    spec, truth = spring(rng.normal(0, 0.01, 300))
    spec["data"]["x"] = (np.clip(spec["data"]["x"], -limit, limit) + rng.normal(0, after, 300)).tolist()
    return spec, truth


def two_modes(rng):
    t = np.linspace(0, 40, 1200)
    x = np.exp(-0.03 * t) * (np.cos(5 * t) + rng.uniform(0.2, 0.8) * np.cos(rng.uniform(5.4, 12) * t + 1))
    return job([SPRING], ["c", "k", "rest"], t, x=x + rng.normal(0, 0.03, 1200)), {}


def hunted(rng):
    """A swing, given the law of cooling."""
    return cooling(lambda y: y + 15 * np.sin(np.linspace(0, rng.uniform(15, 60), 300)) + rng.normal(0, 0.5, 300))


def unwritten_drive(rng):
    t, rate, size = np.linspace(0, 30, 500), rng.uniform(1.5, 4.5), rng.uniform(1.5, 4)
    path = odeint(lambda y, t: [y[1], -0.3 * y[1] - 9 * y[0] + size * np.cos(rate * t)], [1, 0], t, rtol=1e-10)
    return job([SPRING], ["c", "k", "rest"], t, x=path[:, 0] + rng.normal(0, 0.02, 500)), {"c": 0.3, "k": 9}


HOPELESS = {
    "unwritten-drive": unwritten_drive,
    "clipped": lambda rng: clipped(rng, rng.uniform(0.3, 0.85)),
    "clipped-then-noisy": lambda rng: clipped(rng, rng.uniform(0.3, 0.8), 0.005),
    "two-modes": two_modes,
    "swinging-cooler": hunted,
}
