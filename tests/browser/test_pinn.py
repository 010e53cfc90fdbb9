import json
import os
import subprocess

import pytest
from selenium.webdriver.common.keys import Keys

from tests.browser import samples

EQUATION = "[name=equations]"


def test_a_dropped_file_with_decimal_commas_gives_its_constants(browser):
    browser.click("New job")
    browser.drop("Feder.csv", samples.spring_file())
    browser.see("400 rows, 2 columns")
    assert browser.texts(".preview tbody tr:nth-child(2) td")[0] == "0.02"
    assert browser.chosen("[name='data.columns.t']") == "Zeit (s)"
    browser.type(EQUATION, "y'' + damping*y' + k*(y - rest) = 0")
    assert browser.chosen("[name='data.columns.y']") == "Auslenkung (m)"
    browser.click("Start job")

    browser.see("This result passed its checks", ".notice")
    shown = dict(zip(browser.texts(".constant dt"), browser.texts(".constant dd"), strict=True))
    for name, truth in {"damping": samples.DAMPING, "k": samples.STIFFNESS, "rest": samples.REST}.items():
        value, error = map(float, shown[name].split(" ± "))
        assert abs(value - truth) < 4 * error < 0.05 * truth
    browser.find(".curves canvas")
    assert browser.texts(".curves .legend .entry") == ["Data", "Prediction", "95% band", "Collocation points"]
    browser.find("[aria-label='Data residuals'] canvas")


@pytest.mark.usefixtures("refusals")
def test_mistakes_are_shown_at_their_field_and_character(browser):
    browser.open("new?preset=spring")
    browser.type(EQUATION, "x'' + mu*x' + * k*x = 0")
    browser.click("Start job")
    browser.see("*", "[data-pointer='/equations/0'] .problem mark")
    assert browser.script("return document.activeElement.selectionStart") == len("x'' + mu*x' + ")

    browser.type(EQUATION, "x'' + mu*x' + k*x = 0")
    assert browser.all(".problem mark") == []
    browser.press(browser.find("details.card summary"))
    browser.type("[name='train.steps']", "many")
    browser.press(browser.find("details.card summary"))
    browser.click("Start job")
    browser.see("many", "details[open] [data-pointer='/train/steps'] .problem")


def test_the_json_and_the_curl_command_are_the_job_in_the_form(browser, api):
    browser.open("new?preset=spring")
    browser.type("[name=name]", "it's $HOME")
    browser.type("[aria-label='value of k']", "")
    spec = browser.spec()
    assert (spec["constants"], spec["unknowns"]) == ({"mu": 4}, ["k"])
    assert "reference" not in spec

    browser.click("curl")
    command = browser.find("dialog pre").text
    ran = subprocess.run(["sh", "-c", command], env={**os.environ, "FIELDWORK_TOKEN": api.token}, capture_output=True)
    job = json.loads(ran.stdout)
    assert (job["name"], job["spec"]["constants"]) == ("it's $HOME", {"mu": 4})


def test_a_copy_starts_from_its_json_with_the_same_spec(browser, api):
    original = api.run({"preset": "spring-fit", "unknowns": {"mu": {"min": 0}, "k": {"guess": 20}, "rest": {}}})
    browser.open(f"new?from={original['id']}")
    browser.click("JSON")
    browser.click("Start job", "dialog")
    browser.see("spring-fit (copy)", "h1")
    copy = api("GET", "/jobs")["items"][0]
    assert {**copy["spec"], "name": None, "preset": None} == {**original["spec"], "name": None, "preset": None}


def test_snapshots_play_and_their_links_reload(browser, api):
    job = api.run({"preset": "spring-no-physics", "train": {"steps": 300, "snapshot_every": 100}})
    browser.open(f"jobs/{job['id']}")
    browser.see("does not obey the equation", ".notice")
    browser.find(".curves canvas")
    final = browser.picture(".curves canvas")

    browser.find(".player input").send_keys(Keys.HOME, Keys.RIGHT)
    step = browser.texts(".player output")[0]
    browser.wait(lambda: browser.picture(".curves canvas") != final)
    browser.driver.refresh()
    browser.see(step, ".player output")
    assert step != "Final"

    browser.click("Play")
    browser.see("Final", ".player output")
    browser.wait(lambda: browser.picture(".curves canvas") == final)


def test_names_are_found_in_an_equation_pasted_from_a_paper(browser):
    browser.open("new?preset=spring")
    browser.type(EQUATION, 'θ" + 2e-3·γ·θ’ + ω₀²·sin(θ) = F_1*cos(2*pi*t)')
    assert browser.texts(".symbol var") == ["γ", "ω₀", "F_1"]
