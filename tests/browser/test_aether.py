from selenium.webdriver.common.keys import Keys

from tests.browser import samples

FIELD = "[aria-label='Learned field']"
FORECAST = "[aria-label=Forecasts] canvas"

COLOURED_SHARE = """
const {data} = arguments[0].getContext("2d").getImageData(0, 0, arguments[0].width, arguments[0].height);
return data.filter((alpha, index) => index % 4 === 3 && alpha === 255).length / (data.length / 4);
"""


def redraws(browser, selector, action):
    before = browser.picture(selector)
    action()
    browser.wait(lambda: browser.picture(selector) != before, f"{selector} to change")


def test_dropped_tracks_give_a_field_and_forecasts(browser):
    browser.open("new")
    browser.drop("orbits.csv", samples.orbit_file())
    assert browser.chosen("[name='data.columns.object']") == "particle"
    browser.choose("[name='data.columns.class']", "kind")
    browser.press(browser.find("details.card summary"))
    for path, value in {"train.steps": "20", "train.batch": "4", "model.hidden": "8"}.items():
        browser.type(f"[name='{path}']", value)
    browser.click("Start job")
    browser.see("Constant velocity", "[aria-label='Scores on the test part']")
    browser.settle()

    # The orbits leave the middle and the corners without data, and so blank.
    assert 0.1 < browser.script(COLOURED_SHARE, browser.find(FIELD)) < 0.7
    assert browser.all("[aria-label='True field']") == []
    redraws(browser, FIELD, lambda: browser.click("Arrows"))
    redraws(browser, FIELD, lambda: browser.click("Tracks"))
    redraws(browser, FIELD, lambda: browser.choose("[name=class]", "light"))
    redraws(browser, FORECAST, lambda: browser.find("[aria-label=Time]").send_keys(Keys.HOME))
    redraws(browser, FORECAST, lambda: browser.type("[aria-label=Forecasts] [type=number]", "2" + Keys.ENTER))


def test_a_simulated_field_in_three_dimensions_stands_beside_the_truth(browser, api):
    spec = {
        "kind": "aether",
        "data": {"simulate": {"system": "gravitational", "scenes": 20}},
        "model": {"architecture": "paper", "hidden": 8, "field": "dynamic"},
        "train": samples.SMALL_AETHER["train"],
        "evaluate": {"observe": 44, "predict": 3},
    }
    browser.open(f"jobs/{api.run(spec)['id']}")
    truth = "[aria-label='True field']"
    scene, slice_axis = "[name=scene]", "[name=axis]"
    redraws(browser, truth, lambda: browser.choose(scene, "19"))
    redraws(browser, truth, lambda: browser.choose(slice_axis, "x"))
    redraws(browser, truth, lambda: browser.find("[aria-label='Position of the slice']").send_keys(Keys.LEFT))
    browser.driver.refresh()
    assert (browser.chosen(scene), browser.chosen(slice_axis)) == ("19", "x")


def test_a_model_without_a_field_shows_only_its_forecasts(browser, api):
    model = {"architecture": "paper", "field": "none", "hidden": 8}
    data = {"simulate": {"system": "electrostatic", "scenes": 20}}
    job = api.run({"kind": "aether", "data": data, "model": model, "train": samples.SMALL_AETHER["train"]})
    browser.open(f"jobs/{job['id']}")
    browser.find(FORECAST)
    browser.find("[aria-label='Error by step'] canvas")
    assert browser.all("[aria-label=Field], [aria-label='Pair law']") == []
