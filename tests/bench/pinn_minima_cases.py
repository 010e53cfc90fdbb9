"""Seeded fits from kinetics, physiology and mechanics, in the form that pinn_minima_bench.py reads."""

import math
import re
from typing import Any

import numpy as np
from scipy.integrate import odeint

FUNCTIONS = {name: getattr(math, name) for name in ("sin", "cos", "tanh", "exp", "log", "sqrt")} | {"abs": abs}

# name: right sides, typical unknowns, start, the states that are measured, those whose start is stated, span, rows
Family = tuple[dict[str, str], dict[str, float], dict[str, float], str, str, float, int]
FAMILIES: dict[str, Family] = {
    "gompertz": ({"N'": "r*N*log(K/N)"}, {"r": 0.05, "K": 3e6}, {"N": 2e3}, "N", "", 120, 20),
    "richards": ({"N'": "r*N*(1 - (N/K)^n)"}, {"r": 0.6, "K": 700, "n": 1.5}, {"N": 10}, "N", "", 15, 30),
    "oral-dose": (
        {"A'": "-ka*A", "C'": "ka*A/V - ke*C"},
        {"ka": 1.5, "ke": 0.1, "V": 30},
        {"A": 320, "C": 0},
        *("C", "A C", 24, 25),
    ),
    "saturable-clearance": (
        {"A'": "-ka*A", "C'": "ka*A - Vm*C/(Km + C)"},
        {"ka": 2, "Vm": 1.2, "Km": 3},
        {"A": 15, "C": 0},
        *("C", "A C", 24, 30),
    ),
    "enzyme": (
        {"S'": "-kf*S*(1 - C) + kb*C", "C'": "kf*S*(1 - C) - (kb + kc)*C", "P'": "kc*C"},
        {"kf": 2, "kb": 1, "kc": 0.7},
        {"S": 5, "C": 0, "P": 0},
        *("S P", "S C P", 15, 60),
    ),
    "virus": (
        {"T'": "-b*T*V", "I'": "b*T*V - d*I", "V'": "p*I - 5*V"},
        {"b": 3e-5, "d": 3, "p": 0.012},
        {"T": 4e8, "I": 0, "V": 0.1},
        *("V", "T I V", 6, 40),
    ),
    "reported-cases": (
        {"S'": "-b*S*I/1e6", "I'": "b*S*I/1e6 - g*I", "R'": "f*g*I"},
        {"b": 0.45, "g": 0.15, "f": 0.2},
        {"S": 999980, "I": 20, "R": 0},
        *("R", "S I R", 100, 50),
    ),
    "fitzhugh-hidden": (
        {"V'": "c*(V - V^3/3 + R)", "R'": "-(V - a + b*R)/c"},
        {"a": 0.2, "b": 0.2, "c": 3},
        {"V": -1, "R": 1},
        *("V", "", 25, 120),
    ),
    "brusselator-hidden": (
        {"x'": "a + x^2*y - (b + 1)*x", "y'": "b*x - x^2*y"},
        {"a": 0.9, "b": 3},
        {"x": 1, "y": 1},
        *("x", "", 30, 100),
    ),
    "repressilator": (
        {"x'": "a/(1 + z^n) - d*x", "y'": "a/(1 + x^n) - d*y", "z'": "a/(1 + y^n) - d*z"},
        {"a": 10, "n": 3, "d": 0.8},
        {"x": 1, "y": 2, "z": 5},
        *("x", "y z", 30, 100),
    ),
    "lorenz-hidden": (
        {"x'": "s*(y - x)", "y'": "r*x - y - x*z", "z'": "x*y - b*z"},
        {"s": 10, "r": 28, "b": 2.7},
        {"x": -8, "y": 7, "z": 27},
        *("x", "", 5, 200),
    ),
    "two-rooms": (
        {"T'": "(W - T)/tau + q", "W'": "(T - W)/wall - (W - 280)/out"},
        {"tau": 900, "q": 0.004, "wall": 4000, "out": 9000},
        {"T": 285, "W": 285},
        *("T", "T W", 30000, 150),
    ),
    "diode": ({"V'": "-Is*(exp(V/Vt) - 1) - V/tau"}, {"Is": 1e-6, "Vt": 0.04, "tau": 3}, {"V": 0.6}, "V", "", 4, 200),
    "parachute": (
        {"h''": "-g + q*h'^2*exp(-h/H)"},
        {"g": 9.8, "q": 4e-3, "H": 8e3},
        {"h": 3e4, "h'": 0},
        "h",
        "",
        200,
        80,
    ),
    "forced-well": (
        {"x''": "-c*x' + a*x - b*x^3 + F*cos(w*t + p)"},
        {"c": 0.3, "a": 1, "b": 1, "F": 0.5, "w": 1.2, "p": 1},
        {"x": 1, "x'": 0},
        *("x", "", 80, 400),
    ),
    "two-tones": (
        {"x''": "-c*x' - k*x + F*cos(w*t) + G*cos(v*t)"},
        {"c": 0.3, "k": 16, "F": 3, "w": 1.5, "G": 9, "v": 7},
        {"x": 0.3, "x'": 0},
        *("x", "", 25, 400),
    ),
    "parametric": (
        {"x''": "-c*x' - k*(1 + h*cos(w*t))*sin(x)"},
        {"c": 0.1, "k": 4, "h": 0.3, "w": 3.9},
        {"x": 0.5, "x'": 0},
        *("x", "", 40, 300),
    ),
    "spring-pendulum": (
        {"r''": "r*a'^2 + g*cos(a) - k*(r - L)", "a''": "-(2*r'*a' + g*sin(a))/r"},
        {"g": 9.8, "k": 35, "L": 1},
        {"r": 1.4, "r'": 0, "a": 0.5, "a'": 0},
        *("r a", "", 12, 150),
    ),
    "pulse": (
        {"x'": "-x/tau + A*exp(-((t - on)/width)^2)"},
        {"tau": 8, "A": 3, "on": 30, "width": 1.5},
        {"x": 1},
        *("x", "", 70, 140),
    ),
}


def solve(sides: dict[str, str], values: dict[str, float], start: dict[str, float], times: Any) -> dict[str, Any]:
    names = list(start)

    def python(formula: str) -> str:
        return re.sub(r"\b[A-Za-z]+'?", lambda m: f"_y[{names.index(m[0])}]" if m[0] in names else m[0], formula)

    rates = ", ".join(python(sides.get(name + "'", name + "'")) for name in names).replace("^", "**")
    rate = eval(f"lambda _y, t: [{rates}]", FUNCTIONS | values)
    return dict(
        zip(names, odeint(rate, list(start.values()), times, rtol=1e-11, atol=1e-13, mxstep=10**5).T, strict=True)
    )


def make_case(name: str, seed: int) -> dict[str, Any]:
    """The best minimum costs no more than the truth does."""
    rng = np.random.default_rng([seed, list(FAMILIES).index(name)])
    sides, typical, start, measured, stated, span, rows = FAMILIES[name]
    truth = {unknown: value * math.exp(rng.uniform(-0.25, 0.25)) for unknown, value in typical.items()}
    times, share = np.linspace(0, span, rows), rng.choice([0.005, 0.02, 0.05])
    states, data, sigma, cost = solve(sides, truth, start, times), {"t": times.tolist()}, {}, 0.0
    for state in measured.split():
        noise, sigma[state] = rng.normal(size=rows), share * states[state].std()
        data[state] = (states[state] + sigma[state] * noise).tolist()
        cost += noise @ noise
    job = {
        "kind": "pinn",
        "equations": [f"{highest} = {side}" for highest, side in sides.items()],
        "unknowns": list(truth),
        "conditions": [f"{state}(0) = {start[state]}" for state in stated.split()],
        "data": data,
    }
    return {"name": f"{name}-{seed}", "job": job, "expect": {"sigma": sigma, "cost": 1.02 * cost + 2, "truth": truth}}


def make_cases(seeds: range) -> list[dict[str, Any]]:
    return [make_case(name, seed) for name in FAMILIES for seed in seeds]
