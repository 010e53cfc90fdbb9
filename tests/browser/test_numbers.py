"""The dashboard's own arithmetic, run in the browser."""


def call(browser, module, expression):
    script = f"import('./assets/{module}').then((it) => arguments[0]({expression}))"
    return browser.driver.execute_async_script(script)


def test_a_value_is_rounded_to_the_place_of_its_error(browser):
    for (value, error), text in {
        (39.98765, 0.01234): "39.988 ± 0.012",
        (-0.5, 0.0996): "−0.50 ± 0.10",
        (-0.00001, 0.25): "0.00 ± 0.25",
        (1.23456e-7, 4.5e-10): "(1.2346 ± 0.0045)×10⁻⁷",
        (123456.0, 789.0): "(1.2346 ± 0.0079)×10⁵",
        (400.0, 3e-14): "400 ± 3×10⁻¹⁴",
        (2.5, "null"): "2.5",
    }.items():
        assert call(browser, "base/format.js", f"it.estimate({value}, {error})") == text


def test_ticks_stay_distinct_far_from_zero(browser):
    labels = call(browser, "charts/ticks.js", "it.linearTicks([1.7e9, 1.7e9 + 4], 4).map((tick) => tick.label)")
    assert labels == [str(1_700_000_000 + second) for second in range(5)]


def test_thinning_keeps_the_ends_and_the_spikes(browser):
    series = "{x: [...Array(1e5).keys()], y: Array(1e5).fill(0).with(54321, 9).with(54322, -9)}"
    rows = call(browser, "charts/thin.js", f"it.rowsOf([{series}], [-1, 1e6])")
    assert len(rows) < 3000
    assert (rows[0], rows[-1]) == ([0, 0], [99999, 0])
    assert [row for row in rows if row[1]] == [[54321, 9], [54322, -9]]


def test_smoothing_finds_the_trend_after_a_huge_start(browser):
    series = "{x: [...Array(1000).keys()], y: [...Array(1000).keys()].map((i) => (i ? 1e-9 * (i % 2) : 1e12))}"
    trend = call(browser, "charts/smooth.js", f"it.smoothed([{series}])[1].y")
    assert all(0.47e-9 < value < 0.53e-9 for value in trend[50:])


def test_times_keep_their_meaning_far_from_zero(browser):
    def captions(times, units):
        return call(browser, "views/job/units.js", f"it.timeCaptions({times}, {units})")

    assert captions([1.7e9, 1.7e9 + 0.04], {"time_unit": "s"}) == ["t = 1700000000 s", "t = 1700000000.04 s"]
    assert captions([0, 60], {"time_origin": "2024-01-31T10:30:05Z"}) == ["2024-01-31 10:30:05", "2024-01-31 10:31:05"]
    assert call(browser, "base/format.js", "it.interval(1.7e9, 1.7e9 + 12)") == "1700000000 to 1700000012"
