"""What is downloaded, and what stands beside a picture, is of the model and the choices that the page shows."""

import pytest
from selenium.webdriver.common.keys import Keys

from tests.browser import samples

SLIDER = "[aria-label='Training step']"


def test_an_early_snapshot_has_no_verdict_and_its_files_are_its_own(browser, api):
    job = api.run({"preset": "spring-no-physics", "train": {"steps": 300, "snapshot_every": 100}})
    path = f"/jobs/{job['id']}"
    browser.open(f"{path[1:]}?step=100")
    browser.see("model at step 100", ".notice")
    browser.find(".curves canvas")
    assert browser.all("[aria-label=Fit]") == [] and "obey" not in browser.texts("main")[0]
    for label, name, source in [
        ("Predictions (CSV)", "predictions-step-100.csv", "predictions?format=csv&step=100"),
        ("Checkpoint (safetensors)", "model-step-100.safetensors", "checkpoints/100"),
    ]:
        assert browser.download(label) == (f"job-{job['id']}-{name}", api.file(f"{path}/{source}"))

    browser.click("Show the final model")
    browser.see("does not obey the equation", ".notice")
    browser.find("[aria-label=Fit]")
    assert browser.download("Checkpoint (safetensors)")[1] == api.file(f"{path}/checkpoints/best")


def test_a_paused_job_gives_the_step_on_its_slider(browser, api):
    job = api.start({**samples.ENDLESS, "train": {**samples.ENDLESS["train"], "snapshot_every": 1000}})
    path = f"/jobs/{job['id']}"
    browser.open(path[1:])
    browser.find(".player:not([hidden])")
    browser.click("Pause")
    browser.see("Paused", ".subtitle")
    step = api("GET", f"{path}/snapshots")["items"][0]["step"]
    browser.see(f"Step {step:,}", ".player output")
    name, content = browser.download("Predictions (CSV)")
    assert f"step-{step}." in name and content == api.file(f"{path}/predictions?format=csv&step={step}")


def test_the_figure_has_the_zoom_and_the_series_that_are_shown(browser, api):
    job = api.run({"preset": "spring", "domain": [0, 1]})
    browser.open(f"jobs/{job['id']}")
    browser.click("Derivatives")
    browser.wait(lambda: len(browser.all(".curves .chart canvas:first-of-type")) == 2)
    browser.find(".curves .plot").send_keys("+")
    browser.see("Reset zoom", "[aria-label='Equation residual']")
    _, content = browser.download("Figure (SVG)")
    asked = browser.last_query("plot.svg")
    assert asked["series"] == "x,x'" and [float(asked[end]) for end in ["from", "to"]] == pytest.approx(
        [0.25, 0.75], abs=0.01
    )
    assert content == api.file(f"/jobs/{job['id']}/plot.svg", asked) != api.file(f"/jobs/{job['id']}/plot.svg")


def test_the_field_is_downloaded_as_it_is_drawn(browser, api):
    job = api.run(samples.orbit_job(api, **samples.SMALL_AETHER))
    path = f"/jobs/{job['id']}"
    browser.open(path[1:])
    browser.choose("[name=class]", "light")
    browser.click("Tracks")
    browser.find(SLIDER).send_keys(Keys.HOME)
    step = api("GET", f"{path}/snapshots")["items"][-1]["step"]
    browser.wait(lambda: browser.last_query("field").get("step") == str(step))
    browser.settle()
    drawn = browser.last_query("field")
    assert browser.all("[aria-label^=Scores]") == []

    name, content = browser.download("Field (CSV)")
    assert name.startswith(f"job-{job['id']}-field-step-{step}-class-light")
    assert content == api.file(f"{path}/field", {**drawn, "format": "csv"})
    browser.download("Figure (SVG)")
    asked = browser.last_query("plot.svg")
    assert drawn.items() <= asked.items() and asked["tracks"] == "0" and len(asked["color_range"].split(",")) == 2
    assert browser.download("Predictions (CSV)")[1] == api.file(f"{path}/predictions?format=csv&step={step}")
    assert browser.last_query("interaction")["step"] == str(step)


@pytest.mark.usefixtures("refusals")
def test_a_bad_choice_in_the_address_leaves_the_pickers(browser, api):
    job = api.run(samples.orbit_job(api, **samples.SMALL_AETHER))
    browser.open(f"jobs/{job['id']}?velocity=fast&window=99999&class=light")
    browser.see("That choice was not used", ".toast")
    browser.find("[aria-label='Learned field']")
    browser.find("[aria-label='Velocity components']")
    assert browser.value("[aria-label=Forecasts] [type=number]") == "1"
    assert browser.chosen("[name=class]") == "light"
