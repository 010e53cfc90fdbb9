"""Laws for `?` to find. Each maps a NumPy generator and a level of noise to a job and what to expect of it."""

import numpy as np
from scipy.integrate import odeint


def evaluate(text, values):
    """A formula of the equation language, with `values` by name, such as {"x": …, "x'": …}."""
    names = {name.replace("'", "_"): value for name, value in values.items()}
    return eval(text.replace("^", "**").replace("'", "_"), vars(np) | names)


def law(sides, terms, start, span):
    """`sides` maps "x''" or "x'" to its right side. Every state is measured, and no slope."""
    names = [side[: -1 - lower] for side in sides for lower in reversed(range(side.count("'")))]

    def rate(y, _):
        values = dict(zip(names, y, strict=True))
        return [values[name + "'"] if name + "'" in values else evaluate(sides[name + "'"], values) for name in names]

    def case(rng, share=0.05):
        t = np.linspace(0, span, 500)
        path = dict(zip(names, odeint(rate, start, t, rtol=1e-10, atol=1e-12, mxstep=100_000).T, strict=True))
        data = {"t": t.tolist()} | {
            name: (path[name] + rng.normal(0, share * np.std(path[name]), 500)).tolist()
            for name in names
            if "'" not in name
        }
        return {"kind": "pinn", "equations": [f"{side} = ?" for side in sides], "data": data}, {
            "sides": sides,
            "terms": terms,
            "path": path,
        }

    return case


LAWS = {
    "damped": law({"x''": "-0.3*x' - 9*x"}, 2, [1, 0], 15),
    "duffing": law({"x''": "-0.15*x' - 2*x - 3*x^3"}, 3, [1.5, 0], 25),
    "double-well": law({"x''": "-0.1*x' + x - x^3"}, 3, [2, 0], 40),
    "van-der-pol": law({"x''": "1.5*x' - 1.5*x^2*x' - x"}, 3, [0.1, 0], 30),
    "pendulum": law({"x''": "-0.15*x' - 5*sin(x)"}, 2, [2.8, 0], 25),
    "air-drag": law({"x''": "-0.1*x'*abs(x') - 9*x"}, 2, [1.5, 0], 20),
    "coupled": law({"x''": "-9*x + 2*y", "y''": "2*x - 6*y"}, 4, [1, 0, 0, 0], 25),
    "logistic": law({"x'": "0.8*x - 0.1*x^2"}, 2, [0.1], 12),
    "predator-prey": law({"x'": "x - 0.5*x*y", "y'": "0.3*x*y - 0.9*y"}, 4, [8, 1], 25),
    "lorenz": law({"x'": "10*y - 10*x", "y'": "28*x - y - x*z", "z'": "x*y - 8/3*z"}, 7, [-8, 7, 27], 5),
}

MORE_LAWS = {
    "rayleigh": law({"x''": "0.8*x' - 0.3*x'^3 - 2*x"}, 3, [0.2, 0], 30),
    "rubbing": law({"x''": "-0.25*tanh(x'/1e-4) - 9*x"}, 2, [1.5, 0], 22),
    "lopsided": law({"x''": "-0.1*x' - 4*x - 1.2*x^2"}, 3, [1.3, 0], 25),
    "falling": law({"x'": "9.8 - 0.02*x^2"}, 2, [0], 8),
    "brusselator": law({"x'": "1 - 4*x + x^2*y", "y'": "3*x - x^2*y"}, 5, [1, 1], 25),
    "roessler": law({"x'": "-y - z", "y'": "x + 0.2*y", "z'": "0.2 + x*z - 5.7*z"}, 7, [3, 5, 0], 25),
    "epidemic": law({"x'": "-1.5*x*y", "y'": "1.5*x*y - 0.4*y"}, 3, [0.99, 0.01], 20),
    "cubic-rotor": law({"x'": "-0.1*x^3 + 2*y^3", "y'": "-2*x^3 - 0.1*y^3"}, 4, [1.5, 0], 15),
    "fitzhugh": law({"x'": "3*x - x^3 + 3*y", "y'": "0.1 - 0.33*x - 0.1*y"}, 6, [-1, 1], 25),
    "millimetres": law({"x''": "-30*x' - 90000*x - 4e10*x^3"}, 3, [0.002, 0], 0.15),
}
