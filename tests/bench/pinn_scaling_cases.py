"""Jobs that grow with `size`, one for each feature. No default was tuned on them."""

import numpy as np

from tests.cases.experiments import noisy, pinn, solve
from tests.cases.noise import SPRING, correlated, kicked


def runs(rng, size):
    """Each has its own start, room and rate."""
    t, own = np.linspace(0, 300, 60), {"per_run": True}
    trials = [rng.uniform(15, 25) + rng.uniform(30, 70) * np.exp(-t / rng.uniform(80, 120)) for _ in range(50 * size)]
    listed = [{"data": {"t": t.tolist(), "T": noisy(rng, temperature)}} for temperature in trials]
    return pinn(["T' = (room - T)/tau"], {"room": own, "tau": own}, runs=listed)


def shaken(rng, size, pull):
    t, tones, phases = np.arange(1500 * size) * 0.03, rng.uniform(0.5, 6, 7), rng.uniform(0, 6.3, 7)

    def drive(time):
        return 2 * np.sin(np.multiply.outer(time, tones) + phases).sum(-1)

    x, _ = solve(lambda y, time: [y[1], pull(*y) + drive(time)], [0, 0], t)
    return {"t": t.tolist(), "u": drive(t).tolist(), "x": noisy(rng, x)}


def inputs(rng, size):
    data = shaken(rng, size, lambda x, v: -0.8 * v - 11 * np.sin(x))
    return pinn(["x'' + c*x' + k*sin(x) = g*u"], ["c", "k", "g"], inputs=["u"], data=data)


def function(rng, size):
    data = shaken(rng, size, lambda x, v: -0.8 * v - 6 * x - 4 * np.arctan(3 * x))
    return pinn(["x'' + c*x' + f(x) = u"], ["c"], functions=["f"], inputs=["u"], data=data)


def blank(rng, size):
    data = shaken(rng, size, lambda x, v: -0.5 * v - 0.2 * v * abs(v) - 9 * x - 2 * x**3)
    return pinn(["x'' = ?"], [], inputs=["u"], data=data)


def memory(rng, size):
    t = np.linspace(0, 40, 20_000 * size)
    x = np.exp(-0.05 * t) * np.cos(3 * t) + 0.02 * correlated(rng, len(t), 0.95)
    return pinn([SPRING], ["c", "k", "rest"], data={"t": t.tolist(), "x": x.tolist()})


def force(rng, size):
    t = np.arange(10_000 * size) * 0.05
    x = kicked(rng, t, lambda x, v: -0.7 * v - 12 * x, 2, 0.0, substeps=4)
    return pinn([SPRING], ["c", "k", "rest"], data={"t": t.tolist(), "x": noisy(rng, x, 0.05)})


def states(rng, size):
    """Tanks in a row, each with its own rate, and all measured."""
    count, t = 10 * size, np.linspace(0, 6, 80)
    rates = rng.uniform(0.5, 2, count)
    levels = solve(lambda y, _: np.r_[0, (rates * y)[:-1]] - rates * y, rng.uniform(0, 5, count), t)
    equations = [f"x{i}' = {f'r{i - 1}*x{i - 1}' if i else ''} - r{i}*x{i}" for i in range(count)]
    data = {f"x{i}": (level + rng.normal(0, 0.01, len(t))).tolist() for i, level in enumerate(levels)}
    return pinn(equations, [f"r{i}" for i in range(count)], data=data | {"t": t.tolist()})


FEATURES = {case.__name__: case for case in (runs, inputs, function, blank, memory, force, states)}
