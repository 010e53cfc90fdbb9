"""The form sends the question that the user put, and no other."""

import gzip
import math

import pytest

from tests.browser import samples

EQUATION = "[name=equations]"


def column(name):
    return f'[name="data.columns.{name}"]'


def scope_file(titles=("time", "V_S", "V_C"), rows=120, short_rows=None):
    """Two channels, of which the first may end early."""
    lines = []
    for row in range(rows):
        t = row / 20
        first = "" if short_rows and row >= short_rows else math.exp(-t / 9) * math.cos(2 * t)
        lines.append((t, first, math.exp(-t / 5) * math.cos(6 * t)))
    return samples.table(titles, lines)


def open_with(browser, name, content):
    browser.open("new")
    browser.drop(name, content)
    browser.see(name, "[aria-label=Data]")


def test_a_copy_starts_from_what_was_typed_and_rows_left_out_are_reported(browser, api):
    open_with(browser, "scope.csv", scope_file(short_rows=70))
    browser.choose(column("x"), "V_S")
    browser.start_job()
    browser.see("50 of 120 rows were left out", ".notice")
    browser.see("50 without a value", ".notice")

    browser.click("Copy")
    assert browser.value("[name=domain]") == ""
    browser.choose(column("x"), "V_C")
    browser.click("Start job")
    browser.see("(copy)", "h1")
    browser.see("passed its checks", ".notice")
    assert api("GET", "/jobs")["items"][0]["result"]["data"]["rows_used"] == 120
    assert len(browser.all(".notice")) == 1


def test_a_column_and_its_sigma_stay_with_a_state_that_is_renamed(browser):
    open_with(browser, "scope.csv", scope_file())
    browser.choose(column("x"), "V_C")
    browser.type("[name='data.sigma.x']", "0.01")
    browser.type(EQUATION, "q'' + c*x' + k*x = 0")
    browser.type(EQUATION, "charge'' + c*charge' + k*charge = 0")
    data = browser.spec()["data"]
    assert (data["columns"], data["sigma"]) == ({"t": "time", "charge": "V_C"}, {"charge": 0.01})

    # So does a column that was matched by its title.
    open_with(browser, "titled.csv", scope_file(("t", "y", "x")))
    browser.type(EQUATION, "q'' + k*q = 0")
    assert browser.chosen(column("q")) == "x"


def test_another_file_keeps_the_choices_and_gives_its_name(browser):
    open_with(browser, "monday.csv", scope_file())
    browser.choose(column("x"), "V_C")
    browser.type("[name='data.sigma']", "0.02")
    browser.type("[name=domain]", "0, 9")
    browser.drop("tuesday.csv", scope_file(("time", "V_C", "V_S")))
    browser.see("tuesday.csv", "[aria-label=Data]")
    spec = browser.spec()
    assert (spec["name"], spec["domain"], spec["data"]["sigma"]) == ("tuesday", [0, 9], 0.02)
    assert spec["data"]["columns"] == {"t": "time", "x": "V_C"}
    browser.drop("other.csv", scope_file(("time", "a", "b")))
    browser.wait(lambda: browser.chosen(column("x")) == "V_C (not in this file)")

    open_with(browser, "first.csv", samples.orbit_file())
    browser.type("[name='data.time_scale']", "0.04")
    browser.choose(column("class"), "None")
    browser.type("[name=name]", "my own")
    browser.drop("second.csv", samples.orbit_file())
    browser.see("second.csv", "[aria-label=Data]")
    spec = browser.spec()
    assert (spec["name"], spec["data"]["time_scale"], spec["data"]["columns"].get("class")) == ("my own", 0.04, None)


def test_not_measured_is_taken_at_its_word(browser, api):
    open_with(browser, "spring.csv", samples.spring_file())
    browser.choose(column("x"), "Not measured")
    browser.click("Start job")
    browser.see("Nothing is measured", "[data-pointer='/data/columns'] > .problem")
    assert api("GET", "/jobs")["items"] == []


def test_guesses_come_from_the_server_and_doubtful_ones_are_asked_about(browser, api):
    open_with(
        browser, "video.csv", samples.table(["frame", "t", "x"], [(n, n / 30, math.cos(n / 5)) for n in range(90)])
    )
    assert (browser.chosen(column("t")), browser.chosen(column("x")), browser.all(".doubt")) == ("t", "x", [])

    rows = [(track, n / 10, track + math.cos(n / 9), math.sin(n / 9) - track) for track in range(5) for n in range(40)]
    open_with(browser, "tracks.csv", samples.table(["TrackID", "Timestamp", "PosX", "PosY"], rows))
    assert browser.spec()["data"]["columns"] == {"time": "Timestamp", "object": "TrackID", "position": ["PosX", "PosY"]}

    open_with(browser, "scope.csv", scope_file())
    browser.see("A guess", ".doubt")
    guess = browser.chosen(column("x"))
    browser.click("Start job")
    browser.see(guess, "dialog dd")
    assert api("GET", "/jobs")["items"] == []
    browser.click("Yes, start")
    browser.see("scope", "h1")


def test_a_typed_form_outlives_its_tabs_back_and_a_reload(browser):
    open_with(browser, "scope.csv", scope_file())
    browser.type(EQUATION, "y' = -rate*y")
    browser.choose(column("y"), "V_C")
    browser.type("[aria-label='guess of rate']", "3")
    typed = browser.spec()

    browser.click("Fit an equation")
    browser.click("Find a field from tracks")
    browser.click("Fit an equation")
    assert browser.spec() == typed
    browser.driver.refresh()
    assert browser.spec() == typed
    browser.click("Jobs", "nav")
    browser.driver.back()
    assert browser.spec() == typed
    assert browser.chosen(column("y")) == "V_C"

    browser.click("Sign out")
    assert browser.script("return sessionStorage.length") == 0


@pytest.mark.usefixtures("refusals")
def test_each_mistake_is_shown_at_its_own_field(browser):
    def refused(pointer, text):
        browser.click("Start job")
        browser.see(text, f"[data-pointer='{pointer}'] > .problem")
        assert not any(word in "".join(browser.texts(".problem")) for word in ["curl", "GET /", "POST /"])

    open_with(browser, "spring.csv", samples.spring_file())
    for equation, text in [("x'' + k*sin x = 0", "sin"), ("x'' + cx' + k*x = 0", "*"), ("x'' + k(x - rest) = 0", "*")]:
        browser.type(EQUATION, equation)
        refused("/equations/0", text)
    browser.type(EQUATION, "x'' + c*x' + k*x = 0")
    browser.type("[aria-label='min of k']", "5")
    browser.type("[aria-label='max of k']", "2")
    refused("/unknowns/k/min", "max")


def test_packed_files_workbooks_and_old_encodings_open(browser):
    open_with(browser, "spring.csv.gz", gzip.compress(samples.spring_file()))
    browser.see("400 rows, 2 columns")
    assert browser.value("[name=name]") == "spring"

    text = samples.spring_file(("Zeit in Sekunden", "Länge der größeren Feder")).decode()
    for encoding in ["utf-16", "cp1252"]:
        open_with(browser, f"{encoding}.txt", text.encode(encoding))
        browser.see("Länge der größeren Feder", ".preview th")
    browser.choose(".toolbar select", "windows-1251")
    browser.see("Lдnge", ".preview th")

    sheets = {name: [["t", name], *[[n, n * n] for n in range(9)]] for name in ["first", "second"]}
    open_with(browser, "book.xlsx", samples.workbook(sheets))
    browser.see("first", ".preview th")
    browser.choose(".toolbar select", "second")
    browser.see("second", ".preview th")
