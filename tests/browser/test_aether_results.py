"""All that an Aether job can be asked, and all that it answers, without JSON."""

import math

import numpy as np
import pytest
from selenium.webdriver.common.keys import Keys

from tests.browser import samples

TITLES = ["run", "t (s)", "bead", "x (µm)", "y (µm)"]


def beads(drift, runs=(1,), count=1, frames=400, dims=2, seed=5, cohesion=0):
    """Brownian beads, 0.1 s between frames, under `drift(coordinate, t, bead)` along each axis."""
    generator, rows = np.random.default_rng(seed), []
    numbers = np.arange(count)[:, None]
    for run in runs:
        x = generator.normal(size=(count, dims))
        for frame in range(frames):
            rows += [(run, frame / 10, bead, *place) for bead, place in enumerate(x.tolist())]
            for _ in range(4):
                velocity = drift(x, frame / 10, numbers) + cohesion * (x.mean(0) - x)
                x = x + 0.025 * velocity + generator.normal(0, 0.07, x.shape)
    return samples.table(TITLES[: 3 + dims], rows)


def run_on(api, content, dims=2, **options):
    columns = {"scene": "run", "time": "t (s)", "object": "bead", "position": TITLES[3 : 3 + dims]}
    dataset = api("POST", "/datasets", content=content)["id"]
    return api.run({"kind": "aether", "data": {"dataset": dataset, "columns": columns}, **options})


def trap(x, t, bead):
    return -x


@pytest.mark.usefixtures("refusals")  # a lone bead has no pair law
def test_a_drift_is_shown_with_its_error_potential_and_futures_and_scores_a_new_file(browser, api):
    job = run_on(api, beads(trap, runs=range(31, 41)), name="trap")
    browser.open(f"jobs/{job['id']}")
    browser.see("passed its checks", ".notice")
    browser.see("Overdamped", "[aria-label=Forces]")
    browser.see("Diffusion (µm²/s)", "[aria-label=Forces]")
    browser.see("this field is a drift", "[aria-label=Field]")
    assert not browser.find("[aria-label='Velocity components']").is_displayed()
    pictures = set()
    for label in ["Error", "Potential", "Field"]:
        browser.click(label, "[aria-label=Map]")
        pictures.add(browser.picture(f"[aria-label='Learned {label.lower()}']"))
    assert len(pictures) == 3

    browser.see("in scene 39", "[aria-label=Forecasts]")
    browser.click("Sampled futures")
    browser.see("Sampled futures", "[aria-label=Forecasts] .legend")

    browser.click("Score a file")
    browser.drop("next day.csv", beads(trap, seed=6))
    browser.see("next day.csv", "[aria-label=Data]")
    browser.click("Start job")
    browser.see("trap (scored)", "h1")
    browser.see("0 steps", "[aria-label^=Scores]")
    browser.see("No pair law")


def test_several_files_and_a_formula_give_a_constant_and_a_curve(browser):
    browser.open("new")
    browser.drop(*[part for seed in range(3) for part in (f"{seed}.csv", beads(trap, count=3, dims=1, seed=seed))])
    browser.click("Find a field from tracks")
    browser.click("Remove this file")
    browser.click("Add field formula")
    browser.type("[name='model.formulas.field']", "-k*x")
    for role, title in {"time": "t (s)", "object": "bead", "position.0": "x (µm)"}.items():
        browser.choose(f"[name='data.columns.{role}']", title)
    assert len(browser.spec()["data"]["datasets"]) == 2
    browser.start_job()
    assert float(browser.find(".constant dd").text.split(" ± ")[0]) == pytest.approx(1, abs=0.3)
    browser.see("drift velocity (µm/s)", "[aria-label=Field] .y-label")
    browser.see("95% band", "[aria-label=Field] .legend")
    browser.find("[aria-label=Forecasts] .chart canvas")


def test_the_pair_law_has_its_band(browser, api):
    job = run_on(api, beads(lambda x, t, bead: 0, count=2, frames=800, cohesion=3), model={"field": "none"})
    browser.open(f"jobs/{job['id']}")
    browser.see("95% band", "[aria-label='Pair law'] .legend")
    assert browser.texts("[aria-label='Pair law'] :is(.y-label, .x-label)") == [
        "drift velocity (µm/s)",
        "distance (µm)",
    ]
    assert {"loss", "validation_loss"} <= set(browser.wait(lambda: browser.texts(".metrics h2")))


def test_a_field_that_varies_has_a_time_slider(browser, api):
    job = run_on(
        api, beads(lambda x, t, bead: 2 * math.sin(t / 4) - x, count=3, frames=200), model={"field": "varying"}
    )
    browser.open(f"jobs/{job['id']}")
    before = browser.picture("[aria-label='Learned field']")
    browser.find("[aria-label='Time of the field']").send_keys(Keys.END)
    browser.wait(lambda: browser.picture("[aria-label='Learned field']") != before)
    browser.see("t = 19.9 s", "[aria-label=Field] .player")
    assert "-time-19.9" in browser.download("Field (CSV)")[0]


def test_objects_that_differ_are_listed_with_their_factors(browser, api):
    job = run_on(api, beads(lambda x, t, bead: -x * np.where(bead % 2, 0.4, 2.4), count=10))
    browser.open(f"jobs/{job['id']}")
    browser.see("1 to 8 of 10", "[aria-label=Objects]")
    browser.click("Next", "[aria-label=Objects]")
    browser.see("9 to 10 of 10", "[aria-label=Objects]")
    strong, weak = (float(text.split(" ± ")[0]) for text in browser.texts("[aria-label=Objects] td:nth-child(3)"))
    assert strong > 2 * weak


def test_scenes_go_by_the_ids_in_the_file(browser, api):
    days = [f"2024-03-{day}" for day in range(11, 23)]
    job = run_on(api, beads(trap, runs=days, count=2, frames=40), model={"field": "dynamic"}, train={"steps": 20})
    browser.open(f"jobs/{job['id']}")
    browser.find("[name=scene] option")
    assert set(browser.texts("[name=scene] option")) <= set(days)
    browser.choose("[name=scene]", days[-1])
    browser.wait(lambda: browser.last_query("field").get("scene") == days[-1])
    assert f"-scene-{days[-1]}" in browser.download("Field (CSV)")[0]
