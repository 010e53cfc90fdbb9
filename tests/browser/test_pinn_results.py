"""All that a PINN job can be asked, and all that it answers, without JSON."""

import math
import random

import pytest

from tests.browser import samples

EQUATION = "[name=equations]"
SPRING = "x'' + c*x' + k*x = 0"


def swings(pull, start=1.0, rows=300, seconds=12, noise=0.003):
    """Rows of t and x, for x'' = pull(x, x', t)."""
    generator, x, v, substeps = random.Random(3), start, 0.0, 40
    h = seconds / rows / substeps
    for step in range(rows * substeps):
        t = step * h
        if step % substeps == 0:
            yield t, x + generator.gauss(0, noise)
        x += h / 2 * v
        v += h * pull(x, v + h / 2 * pull(x, v, t + h / 2), t + h / 2)
        x += h / 2 * v


def fit(api, equation, rows, **more):
    t, x = zip(*rows, strict=True)
    return api.run({"kind": "pinn", "equations": [equation], "data": {"t": t, "x": x}, **more})


def constants(browser):
    browser.find(".constant")
    values = [float(text.split(" ± ")[0].replace("−", "-")) for text in browser.texts(".constant dd")]
    return dict(zip(browser.texts(".constant dt"), values, strict=True))


def test_a_recorded_drive_and_a_definition_give_intervals_noise_and_correlations(browser):
    def drive(t):
        return math.sin(1.3 * t) + math.cos(3.1 * t)

    rows = [(t, x, drive(t)) for t, x in swings(lambda x, v, t: -0.5 * v - 16 * x + drive(t))]
    browser.open("new")
    browser.drop("driven.csv", samples.table(["t (s)", "x (mm)", "shaker (V)"], rows))
    browser.type(EQUATION, "x'' + c*x' + k*x = u")
    browser.click("Add input")
    browser.type("[aria-label='Name of the input']", "u")
    browser.choose("[name='data.columns.u']", "shaker (V)")
    browser.click("Add definition")
    browser.type("[aria-label='Name of the definition']", "Q")
    browser.type("[name=definitions]", "sqrt(k)/c")
    assert browser.texts(".symbol var") == ["c", "k"]
    browser.click("Start job")

    assert constants(browser) == pytest.approx({"c": 0.5, "k": 16, "Q": 8}, rel=0.01)
    assert all(text.startswith("95%: ") for text in browser.texts(".constant .about")) and browser.all(
        ".constant .about"
    )
    browser.see("White", "[aria-label=Noise]")
    assert len(browser.all("[aria-label=Correlations] .coefficient")) == 1
    browser.wait(lambda: browser.texts(".curves .y-label") == ["x (mm)", "u: shaker (V)"])


def test_several_files_are_runs_with_constants_of_their_own(browser):
    files = []
    for mass in [1, 2]:
        files += [f"load {mass}.csv", samples.table(["t", "x"], swings(lambda x, v, t, m=mass: -9 * (x - m / 10) / m))]
    browser.open("new")
    browser.drop(*files)
    browser.type(EQUATION, "m*x'' + k*(x - rest) = 0")
    for run, mass in enumerate([1, 2]):
        browser.type(f"[name='runs.{run}.constants']", f"m = {mass}")
    browser.press(browser.find("[aria-label='rest differs by run']"))
    browser.click("Start job")

    assert constants(browser) == pytest.approx({"k": 9}, rel=0.001)
    rests = [float(text.split(" ± ")[0]) for text in browser.texts("[aria-label=Runs] td:nth-child(2)")]
    assert rests == pytest.approx([0.1, 0.2], abs=0.002)
    first = browser.picture(".curves canvas")
    browser.click("load 2", "[aria-label=Runs]")
    browser.wait(lambda: browser.picture(".curves canvas") != first)
    assert browser.chosen("[aria-label=Solution] select") == "load 2"
    assert browser.download("Predictions (CSV)")[0].endswith("-run-load_2.csv")


def test_a_copy_keeps_every_part_of_a_rich_spec(browser, api):
    rows = [(t, x, x, 0, 0.01) for t, x in swings(lambda x, v, t: -9 * x, rows=40)]
    dataset = api("POST", "/datasets", content=samples.table(["t", "a", "b", "u", "error"], rows))["id"]
    spec = {
        "kind": "pinn",
        "equations": ["m*x'' + k*x + f(x') = u"],
        "unknowns": {"drift": {}, "k": {"guess": 9, "per_run": True}},
        "constants": {"m": 1},
        "definitions": {"w": "sqrt(k/m)"},
        "sensors": {"x": "x + drift*t"},
        "inputs": {"u": {"between": "hold"}},
        "functions": ["f"],
        "data": {"dataset": dataset, "columns": {"t": "t", "u": "u"}, "sigma": {"x": "error"}, "noise": "white"},
        "runs": [{"name": name, "data": {"columns": {"x": name}}, "constants": {"m": 1}} for name in "ab"],
    }
    browser.open(f"new?from={api.start(spec)['id']}")
    assert {**browser.spec(), "name": None, "tags": None} == {**spec, "name": None, "tags": None}


def test_a_suggestion_is_applied_with_one_click(browser, api):
    rows = swings(lambda x, v, t: -0.05 * v - 9.81 * math.sin(x), start=0.35, seconds=20)
    browser.open(f"jobs/{fit(api, SPRING, rows, unknowns=['c', 'k'], name='swing')['id']}")
    browser.see("lacks something", ".notice")
    browser.click("Apply", "[aria-label=Suggestions]")
    browser.see("swing (suggestion 1)", "h1")
    browser.see("passed its checks", ".notice")
    assert constants(browser)["k"] == pytest.approx(9.81, rel=0.002)


def test_an_alternative_is_applied_with_one_click(browser, api):
    generator = random.Random(4)
    rows = [(n / 10, 2 * (math.exp(-n / 20) - math.exp(-n / 5)) + generator.gauss(0, 0.003)) for n in range(100)]
    job = fit(api, "x'' + (a + b)*x' + a*b*x = 0", rows, unknowns=["a", "b"])
    browser.open(f"jobs/{job['id']}")
    first = constants(browser)
    browser.click("Apply", "[aria-label^=Alternatives]")
    browser.see("alternative 1", "h1")
    assert constants(browser) == pytest.approx({"a": first["b"], "b": first["a"]}, rel=0.01)


def test_a_discovered_law_is_typeset(browser, api):
    job = fit(api, "x'' = ?", swings(lambda x, v, t: -0.15 * v - 2 * x - 3 * x**3, start=1.5, seconds=20))
    browser.open(f"jobs/{job['id']}")
    browser.see("x″ = ", ".law")
    assert browser.texts(".law sup") == ["3"]
    assert sorted(browser.texts("[aria-label='Discovered law'] td:first-child")) == ["x", "x3", "x′"]


def test_a_learned_function_has_its_band(browser, api):
    rows = swings(lambda x, v, t: -0.2 * v - 9 * math.tanh(x), start=2)
    job = fit(api, "x'' + c*x' + f(x) = 0", rows, unknowns=["c"], functions=["f"])
    browser.open(f"jobs/{job['id']}")
    card = "[aria-label='Learned function f']"
    browser.see("95% band", f"{card} .legend")
    assert browser.texts(f"{card} :is(.y-label, .x-label)") == ["f(x)", "x"]
    assert browser.download("Function f (CSV)")[1] == api.file(f"/jobs/{job['id']}/function?name=f&format=csv")
