"""Seeded random PINN jobs, with their right answers from SciPy's integrator."""

import math
import re
from dataclasses import dataclass, field

import numpy as np
from scipy.integrate import odeint

FUNCTIONS = {name: getattr(math, name) for name in ("sin", "cos", "tanh", "exp", "sqrt")}
FUNCTIONS |= {"sign": lambda x: (x > 0) - (x < 0), "abs": abs}


@dataclass
class Law:
    """In units where a cycle takes about 2 pi and the states are about 1."""

    rates: dict  # highest derivative: formula
    constants: dict  # name: (value, power of the time unit, power of the amplitude unit)
    start: dict
    fixed: tuple = ()  # constants that are never unknown
    scalable: bool = True  # an angle has no amplitude unit
    cycles: float = 30
    hidden: str = ""  # a state that can go unobserved, given its initial conditions


def laws(rng):
    def pick(low, high):
        return float(math.exp(rng.uniform(math.log(low), math.log(high))))

    phase = rng.uniform(0, 2 * math.pi)
    swing = {"x": math.cos(phase), "x'": math.sin(phase)}
    spring = {"c": (pick(0.005, 0.3), -1, 0), "k": (1, -2, 0)}
    drive = {"F": (pick(0.1, 2), -2, 1), "w": (pick(0.3, 3), -1, 0)}
    cubic = {"b": (pick(0.05, 2), -2, -2)}
    return {
        "spring": Law({"x''": "-c*x' - k*(x - rest)"}, spring | {"rest": (pick(0.1, 3), 0, 1)}, swing, cycles=80),
        "overdamped": Law({"x''": "-c*x' - k*x"}, spring | {"c": (pick(1, 5), -1, 0)}, swing, cycles=2),
        "pendulum": Law({"x''": "-c*x' - k*sin(x)"}, spring, {"x": rng.uniform(0.3, 3), "x'": 0}, scalable=False),
        "drag": Law({"x''": "-q*x'*abs(x') - k*x"}, {"q": (pick(0.02, 0.5), 0, -1), "k": (1, -2, 0)}, swing),
        "duffing": Law({"x''": "-c*x' - k*x - b*x^3"}, spring | cubic, swing),
        "driven": Law({"x''": "-c*x' - k*x + F*cos(w*t)"}, spring | drive, swing, cycles=15),
        "driven-duffing": Law({"x''": "-c*x' - k*x - b*x^3 + F*cos(w*t)"}, spring | cubic | drive, swing, cycles=10),
        "switched": Law(
            {"x''": "-c*x' - k*x + F*sign(t - on)"},
            spring | {"F": drive["F"], "on": (rng.uniform(1, 8), 1, 0)},
            swing,
            fixed=("on",),
            cycles=10,
        ),
        "van-der-pol": Law(
            {"x''": "mu*(1 - x^2/a^2)*x' - k*x"},
            {"mu": (pick(0.1, 5), -1, 0), "a": (1, 0, 1), "k": (1, -2, 0)},
            swing,
            fixed=("a",),
            cycles=10,
        ),
        "coupled": Law(
            {"x''": "-c*x' - k*x + g*(y - x)", "y''": "-c*y' - h*y + g*(x - y)"},
            spring | {"g": (pick(0.1, 1), -2, 0), "h": (pick(0.5, 3), -2, 0)},
            swing | {"y": rng.uniform(-1, 1), "y'": 0},
            cycles=15,
            hidden="y",
        ),
        "predator-prey": Law(
            {"x'": "a*x - b*x*y", "y'": "d*x*y - c*y"},
            {"a": (pick(0.5, 2), -1, 0), "b": (1, -1, -1), "c": (pick(0.5, 2), -1, 0), "d": (1, -1, -1)},
            {"x": pick(0.2, 0.45), "y": pick(0.3, 3)},
            cycles=6,
            hidden="y",
        ),
        "logistic": Law(
            {"x'": "r*x*(1 - x/cap)"}, {"r": (1, -1, 0), "cap": (1, 0, 1)}, {"x": pick(1e-3, 0.2)}, cycles=3
        ),
        "epidemic": Law(
            {"y'": "-b*x*y", "x'": "b*x*y - g*x"},
            {"b": (pick(1, 2), -1, -1), "g": (pick(0.2, 0.5), -1, 0)},
            {"x": pick(0.003, 0.05), "y": 1},
            cycles=4,
            hidden="y",
        ),
    }


@dataclass
class Case:
    name: str
    spec: dict
    times: list = field(default_factory=list)  # at which to compare `values`
    values: dict = field(default_factory=dict)
    unknowns: dict = field(default_factory=dict)
    noise_rms: float = 0  # the data's misfit to the true curve
    sensitive: bool = False  # too nearly chaotic for the integrator to be the judge
    verdict: str = "ok"  # with any other, `ok` is wrong whatever the numbers


def integrate(law, times, nudge=0.0):
    """Each of law.start's names at the times, in the law's own units."""
    names = list(law.start)

    def python(formula):
        return re.sub(r"\b[xyz]\b'?", lambda name: f"state[{names.index(name[0])}]", formula).replace("^", "**")

    formulas = ", ".join(python(law.rates.get(name + "'", name + "'")) for name in names)
    rates = eval(f"lambda state, t: [{formulas}]", FUNCTIONS | {name: c[0] for name, c in law.constants.items()})
    start = [value * (1 + nudge) for value in law.start.values()]
    states = odeint(rates, start, [0, *times], rtol=1e-13, atol=1e-15, mxstep=10**6)[1:]
    return dict(zip(names, states.T, strict=True))


class Experiment:
    """A law in random units, over a random span."""

    def __init__(self, rng, named_law=None):
        self.rng = rng
        self.family, self.law = named_law or list(laws(rng).items())[rng.integers(len(laws(rng)))]
        self.time_unit = 10 ** rng.uniform(-6, 4)
        self.size_unit = 10 ** rng.uniform(-9, 6) if self.law.scalable else 1
        self.cycles = self.law.cycles * math.exp(rng.uniform(math.log(max(0.1, 1.5 / self.law.cycles)), 0))
        self.span = 2 * math.pi * self.cycles
        autonomous = not any(re.search(r"\bt\b", formula) for formula in self.law.rates.values())
        self.origin = self.span * 10 ** rng.uniform(-1, 3) if autonomous and rng.random() < 0.3 else 0
        self.constants = {
            name: value * self.time_unit**time_power * self.size_unit**size_power
            for name, (value, time_power, size_power) in self.law.constants.items()
        }
        self.spec = {
            "kind": "pinn",
            "equations": [f"{highest} = {formula}" for highest, formula in self.law.rates.items()],
            "constants": dict(self.constants),
            "domain": [self.clock(0), self.clock(self.span)],
            "train": {"snapshot_every": 0},
        }

    def stretch(self, cycles):
        self.cycles, self.span = cycles, 2 * math.pi * cycles
        self.spec["domain"][1] = self.clock(self.span)

    def clock(self, time):
        return (self.origin + time) * self.time_unit

    def measure(self, name, value):
        return value * self.size_unit / self.time_unit ** name.count("'")

    def conditions(self, time, names):
        states = integrate(self.law, [time])
        return [f"{name}({self.clock(time)!r}) = {float(self.measure(name, states[name][0]))!r}" for name in names]

    def case(self, kind, **fields):
        times = np.linspace(0, self.span, 41)
        truth, nudged = integrate(self.law, times), integrate(self.law, times, 1e-9)
        values = {name: self.measure(name, truth[name]) for name in truth if "'" not in name}
        sensitive = np.abs(truth["x"] - nudged["x"]).max() > 1e-5 * np.abs(truth["x"]).max()
        return Case(f"{self.family} {kind}", self.spec, list(self.clock(times)), values, sensitive=sensitive, **fields)

    def sample_times(self):
        count = int(max(25, self.cycles * math.exp(self.rng.uniform(math.log(8), math.log(80)))))
        sampling = self.rng.choice(["even", "even", "random", "gap"])
        times = np.linspace(0, self.span, count)
        if sampling == "random":
            times[1:-1] = np.sort(self.rng.uniform(0, self.span, count - 2))
        if sampling == "gap":
            times = times[(times < 0.4 * self.span) | (times > 0.55 * self.span)]
        return sampling, times

    def observe(self, times, series, noise):
        """Sets the spec's data, and returns their misfit."""
        self.spec["data"] = {"t": list(self.clock(times))}
        errors = []
        for name, values in series.items():
            errors.append(self.measure(name, noise * values.std() * self.rng.normal(size=len(times))))
            self.spec["data"][name] = list(self.measure(name, values) + errors[-1])
        return float(np.sqrt(np.mean(np.square(errors))))

    def forget_constants(self):
        self.spec["unknowns"] = [name for name in self.constants if name not in self.law.fixed]
        if "w" in self.constants:
            self.spec["unknowns"] = {name: {"min": 0} if name == "w" else {} for name in self.spec["unknowns"]}
        return {name: self.spec["constants"].pop(name) for name in self.spec["unknowns"]}


def initial_value(experiment):
    experiment.spec["conditions"] = experiment.conditions(0, experiment.law.start)
    return experiment.case("initial-value")


def boundary_value(experiment):
    if experiment.family not in ("spring", "driven", "switched"):  # others can have several solutions
        return initial_value(experiment)
    experiment.stretch(min(experiment.cycles, 1.5 / experiment.law.constants["c"][0]))
    experiment.spec["conditions"] = experiment.conditions(0, "x") + experiment.conditions(experiment.span, "x")
    return experiment.case("boundary-value")


def fit(experiment):
    rng, law = experiment.rng, experiment.law
    sampling, times = experiment.sample_times()
    seen, view = [name for name in law.start if "'" not in name], "seen"
    if law.hidden and rng.random() < 0.5:
        seen, view = ["x"], "hidden"
        experiment.spec["conditions"] = experiment.conditions(0, [name for name in law.start if law.hidden in name])
    elif experiment.family in ("overdamped", "drag", "duffing", "driven", "pendulum") and rng.random() < 0.3:
        seen, view = ["x'"], "velocity"
    noise = 0 if rng.random() < 0.25 else 10 ** rng.uniform(-4, -0.7)
    truth = integrate(law, times)
    misfit = experiment.observe(times, {name: truth[name] for name in seen}, noise)
    kind = f"fit {view} {sampling} rows={len(times)} cycles={experiment.cycles:.1f} noise={noise:.2g}"
    return experiment.case(kind, unknowns=experiment.forget_constants(), noise_rms=misfit)


def wrong_law(experiment):
    """One damped spring, against data that no such spring gives."""
    rng = experiment.rng
    experiment.stretch(rng.uniform(6, 40))
    sampling, times = experiment.sample_times()
    signals = {
        "two-modes": np.cos(times) + rng.uniform(0.5, 1) * np.cos(rng.uniform(1.3, 2.5) * times + 1),
        "chirp": np.cos(times + rng.uniform(10, 30) * (times / experiment.span) ** 2),
        "drift": np.cos(times) + rng.uniform(2, 5) * times / experiment.span,
        "noise": rng.normal(size=len(times)),
    }
    signal = rng.choice(list(signals))
    experiment.spec = {"kind": "pinn", "equations": ["x'' + c*x' + k*(x - rest) = 0"], "unknowns": ["c", "k", "rest"]}
    experiment.observe(times, {"x": signals[signal]}, 10 ** rng.uniform(-3, -1))
    return Case(f"wrong-law {signal} {sampling} rows={len(times)}", experiment.spec, verdict="poor_fit")


def lorenz(experiment, r):
    rng = experiment.rng
    law = Law(
        {"x'": "s*(y - x)", "y'": "r*x - g*x*z - d*y", "z'": "g*x*y - b*z"},
        {"s": (rng.uniform(9, 11) / 8, -1, 0), "r": (r / 8, -1, 0), "b": (rng.uniform(2.4, 2.9) / 8, -1, 0)}
        | {"g": (1, -1, -1), "d": (1 / 8, -1, 0)},
        {"x": rng.uniform(-1.5, 1.5), "y": rng.uniform(-1.5, 1.5), "z": rng.uniform(1, 4)},
        fixed=("g", "d"),
        cycles=5,
    )
    return Experiment(rng, ("lorenz", law))


def lorenz_fit(experiment):
    return fit(lorenz(experiment, experiment.rng.uniform(10, 30)))


def chaos(experiment):
    experiment = lorenz(experiment, experiment.rng.uniform(28, 40))
    experiment.stretch(experiment.rng.uniform(70, 120))
    experiment.spec["conditions"] = experiment.conditions(0, experiment.law.start)
    return Case("lorenz chaos", experiment.spec, verdict="chaotic")


def few_points(experiment):
    """About a dozen exact points, continued to three times their span."""
    if experiment.family in ("switched", "driven", "driven-duffing", "coupled"):  # these need more
        return fit(experiment)
    experiment.stretch(experiment.rng.uniform(3, 5))
    times = np.linspace(0, experiment.span / 3, experiment.rng.integers(10, 16))
    truth = integrate(experiment.law, times)
    experiment.observe(times, {name: truth[name] for name in truth if "'" not in name}, 0)
    return experiment.case(
        "few-points", unknowns=experiment.forget_constants() if experiment.rng.random() < 0.5 else {}
    )


def unknown_mass(experiment):
    """A factor on every term, which no data can fix."""
    if experiment.family not in ("overdamped", "drag", "duffing", "driven", "pendulum", "spring"):
        return fit(experiment)
    case = fit(experiment)
    case.spec["equations"] = ["m*" + case.spec["equations"][0]]
    case.spec["unknowns"] = ["m", *case.spec["unknowns"]]
    return Case(case.name + " and mass", case.spec, verdict="unidentifiable")


def random_case(seed):
    kinds = [initial_value, initial_value, boundary_value, wrong_law] + [fit] * 6
    kinds += [initial_value, few_points, few_points, unknown_mass, chaos, lorenz_fit] + [fit] * 4
    return kinds[seed % len(kinds)](Experiment(np.random.default_rng(seed)))
