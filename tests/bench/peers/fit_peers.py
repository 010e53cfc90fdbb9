"""The fastest alternatives for fitting constants and for finding a law. Needs CasADi, PySINDy and SciPy.

    python fit_peers.py casadi FILE.csv C K REST    x'' + c*x' + k*(x - rest) = 0 from a good guess; FILE holds t,x rows
    python fit_peers.py pysindy [NOISE]             the laws of tests/cases/experiments.py

Each prints one line of JSON. Imports are not timed.
"""

import json
import sys
import time
import warnings
from pathlib import Path

import numpy as np


def casadi(file, *guess):
    """Single shooting by Runge-Kutta, with exact derivatives, under Levenberg-Marquardt."""
    import casadi as ca
    from scipy.optimize import least_squares

    t, x = np.loadtxt(file, delimiter=",").T
    guess = np.array(guess, float)
    start = time.perf_counter()
    y, p, gap = ca.SX.sym("y", 2), ca.SX.sym("p", 3), ca.SX.sym("gap")

    def rate(y):
        return ca.vertcat(y[1], -p[0] * y[1] - p[1] * (y[0] - p[2]))

    substeps = int(np.ceil(np.diff(t).max() * np.sqrt(guess[1]) / 0.1))
    z, h = y, gap / substeps
    for _ in range(substeps):
        a = rate(z)
        b = rate(z + h / 2 * a)
        c = rate(z + h / 2 * b)
        z = z + h / 6 * (a + 2 * b + 2 * c + rate(z + h * c))
    free = ca.MX.sym("free", 5)
    path = ca.Function("step", [y, p, gap], [z]).mapaccum(len(t))(free[3:], free[:3], np.diff(t, prepend=t[0])[None])
    misfit = path[0, :].T - x
    value, slope = ca.Function("value", [free], [misfit]), ca.Function("slope", [free], [ca.jacobian(misfit, free)])
    first = np.r_[guess, x[0], (x[2] - x[0]) / (t[2] - t[0])]
    fit = least_squares(lambda q: value(q).full().ravel(), first, lambda q: slope(q).full(), method="lm", x_scale="jac")
    return {"seconds": time.perf_counter() - start, "unknowns": fit.x[:3].tolist()}


def pysindy(noise="0.05"):
    """Sparse regression on smoothed derivatives, with the smoothing and threshold picked for each law by its truth."""
    from pysindy import STLSQ
    from scipy.signal import savgol_filter

    sys.path.insert(0, str(Path(__file__).parents[2] / "cases"))
    from experiments import LAWS, evaluate, library

    found = {}
    for name, case in LAWS.items():
        job, truth = case(np.random.default_rng(0), float(noise))
        data, best = job["data"], np.inf
        for window in (9, 15, 21, 31, 45, 61):

            def smooth(text, data=data, window=window):
                return savgol_filter(data[text.rstrip("'")], window, 5, text.count("'"), data["t"][1])[
                    window // 2 : -window // 2
                ]

            values, terms = {state: smooth(state) for state in truth["path"]}, library(list(truth["path"]))
            design = np.stack([evaluate(term, values) + 0 * smooth("x") for term in terms], 1)
            exact = np.stack([evaluate(term, truth["path"]) + 0 * truth["path"]["x"] for term in terms], 1)
            sides = np.stack([evaluate(side, truth["path"]) for side in truth["sides"].values()], 1)
            for threshold in np.geomspace(0.01, 3, 25):
                with warnings.catch_warnings(action="ignore"):
                    weights = (
                        STLSQ(threshold=threshold).fit(design, np.stack([smooth(s) for s in truth["sides"]], 1)).coef_
                    )
                if np.count_nonzero(weights) == truth["terms"]:
                    best = min(best, float(np.linalg.norm(exact @ weights.T - sides) / np.linalg.norm(sides)))
        found[name] = round(best, 4) if best < 1 else None
    return {"error_with_the_right_number_of_terms": found}


if __name__ == "__main__":
    print(json.dumps({"casadi": casadi, "pysindy": pysindy}[sys.argv[1]](*sys.argv[2:])))
