"""More laws for `?` to find, like those of tests/cases/experiments.py."""

from tests.cases.experiments import law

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
