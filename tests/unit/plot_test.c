#include <float.h>

#include "api/formats/plot/marks.h"
#include "core/base/random.h"
#include "tests/support/test.h"

static void assert_ticks(double min, double max, const char *expected) {
    Ticks ticks = ticks_for((Range){min, max}, 400, 90);
    Buffer text = {0};
    for (size_t i = 0; i < ticks.count; i++)
        buffer_printf(&text, "%s ", ticks.labels[i]);
    buffer_printf(&text, "[%s]", ticks.note);
    assert_string_equal(text.data, expected);
    buffer_free(&text);
}

TEST(ticks_are_round_at_any_scale_and_offset) {
    assert_ticks(-1.05, 1.05, "−1.0 −0.5 0.0 0.5 1.0 []");
    assert_ticks(1900, 1920, "1900 1905 1910 1915 1920 []");
    assert_ticks(0, 8e-6, "0 2 4 6 8 [×10⁻⁶]");
    assert_ticks(-1e12, 3e12, "−1 0 1 2 3 [×10¹²]");
    assert_ticks(1.7e9 + 10, 1.7e9 + 50, "10 20 30 40 50 [+ 1700000000]");
}

TEST(every_range_gets_distinct_ticks) {
    Random random = random_seeded(1, 0);
    for (int trial = 0; trial < 5000; trial++) {
        double start = random_normal(&random) * pow(10, random_uniform(&random, -200, 200));
        Range range = range_padded((Range){start, start + fabs(start) * pow(10, random_uniform(&random, -16, 3))}, 0);
        Ticks ticks = ticks_for(range, random_uniform(&random, 40, 700), 55);
        require(ticks.count >= 2, "%zu ticks from %.17g to %.17g", ticks.count, range.min, range.max);
        for (size_t i = 1; i < ticks.count; i++)
            assert_string_not_equal(ticks.labels[i], ticks.labels[i - 1]);
    }
}

TEST(text_cannot_become_markup) {
    const char *text = "</text><script>&\1\xFF";
    PlotSeries series = {PLOT_LINE, PLOT_BLUE, text, 1, &(double){0}, &(double){0}};
    PlotPanel panel = {text, {text}, {text}, false, &series, 1, &(PlotHeatMap){&(double){1}, 1, 1, .label = text}};
    Buffer svg = {0};
    plot_write(&svg, &(Plot){text, text, &panel, 1});
    assert_null(strstr(svg.data, "<script"));
    size_t escaped = 0;
    for (const char *at = svg.data; (at = strstr(at + 1, ">&lt;/text&gt;&lt;script&gt;&amp; ?<"));)
        escaped++;
    assert_int_equal(escaped, 7);
    buffer_free(&svg);
}

static Buffer plot_every_mark(const double *x, const double *y, size_t side, bool equal_aspect) {
    PlotSeries series[PLOT_ARROWS + 1];
    for (size_t mark = 0; mark < COUNT_OF(series); mark++)
        series[mark] = (PlotSeries){(PlotMark)mark, PLOT_RED, "series", side * side, x, y, x, y, x};
    PlotHeatMap map = {y, side, side, x[0], x[1], y[0], y[1]};
    PlotPanel panels[] = {{.equal_aspect = equal_aspect, .series = series, COUNT_OF(series)},
                          {.x = {NULL, x[2], x[3]}, .series = series, COUNT_OF(series), &map}};
    Buffer svg = {0};
    plot_write(&svg, &(Plot){.panels = panels, 2});
    assert_false(svg.failed);
    return svg;
}

TEST(odd_numbers_never_reach_the_file) {
    static const double ODD[] = {0, 1, 1, -1, 5e-324, 1e-300, DBL_MAX, -DBL_MAX, INFINITY, -INFINITY, NAN};
    Random random = random_seeded(2, 0);
    for (int trial = 0; trial < 300; trial++) {
        double values[8];
        for (size_t i = 0; i < COUNT_OF(values); i++)
            values[i] = ODD[random_below(&random, COUNT_OF(ODD))];
        Buffer svg = plot_every_mark(values, values + 4, trial % 3, trial % 2);
        require(!strstr(svg.data, "nan") && !strstr(svg.data, "inf"), "trial %d: %s", trial, svg.data);
        buffer_free(&svg);
    }
}

TEST(a_huge_tangle_makes_a_small_file) {
    enum { SIDE = 400 };
    static double x[SIDE * SIDE], y[SIDE * SIDE];
    Random random = random_seeded(3, 0);
    for (size_t i = 0; i < COUNT_OF(x); i++) {
        x[i] = random_normal(&random);
        y[i] = i % 50 == 49 ? NAN : random_normal(&random);
    }
    Buffer svg = plot_every_mark(x, y, SIDE, true);
    assert_in_range(svg.size, 100000, 1500000);
    buffer_free(&svg);
}

TEST(thinning_keeps_a_spike_and_a_gap) {
    enum { COUNT = 100000 };
    static double x[COUNT], y[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        x[i] = (double)i;
    y[25500] = 1;
    y[50000] = NAN;
    Buffer path = {0};
    path_line(&path, &(PlotSeries){.count = COUNT, x, y}, &(Frame){{0, 0, 100, 10}, {0, COUNT}, {0, 1}}, 1000);
    assert_contains(path.data, "L25.5 0L");
    assert_contains(path.data, "M50 10");
    assert_in_range(path.size, 100, 2000);
    buffer_free(&path);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(ticks_are_round_at_any_scale_and_offset),
                                       cmocka_unit_test(every_range_gets_distinct_ticks),
                                       cmocka_unit_test(text_cannot_become_markup),
                                       cmocka_unit_test(odd_numbers_never_reach_the_file),
                                       cmocka_unit_test(a_huge_tangle_makes_a_small_file),
                                       cmocka_unit_test(thinning_keeps_a_spike_and_a_gap)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
