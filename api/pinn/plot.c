// The job's picture: a panel for each state, and for each derivative that was measured.
#include "api/formats/plot.h"

#include <math.h>
#include <string.h>

#include "api/pinn/queries.h"
#include "api/spec/json.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

enum {
    PANEL_SERIES = 6,
    MANY_POINTS = 150,   // more than this are drawn small
    MANY_SAMPLES = 8000, // a curve that needs more is drawn thin
    MOST_TICKS = 120,    // more collocation points would be one bar
    MOST_DIGITS = 7,
    SUBTITLE_BYTES = 110, // about what fits the figure's width
};

typedef struct {
    PinnView *view;
    PlotSeries collocation;
    char collocation_label[64];
    size_t covered_from, covered_to; // the sampled times that the network has reached
    size_t trusted_to;
    size_t count;
    PlotPanel panels[PINN_MAX_SERIES];
    PlotSeries series[PINN_MAX_SERIES][PANEL_SERIES];
    PinnName labels[PINN_MAX_SERIES];
} Figure;

static size_t count_before(const double *times, size_t count, double limit) {
    size_t before = 0;
    while (before < count && times[before] < limit)
        before++;
    return before;
}

static size_t count_up_to(const double *times, size_t count, double limit) {
    return count_before(times, count, nextafter(limit, INFINITY));
}

// The file's own title for the column, which has the units, or else the name in the equations.
static const char *axis_label(const json_t *spec, const char *name) {
    const char *title = json_string_value(json_object_get(json_at(spec, "data.columns"), name));
    return title ? title : name;
}

static PlotSeries data_series(const PinnView *view, const PinnSeries *data) {
    size_t first = count_before(data->times, data->count, view->times[0]);
    size_t count = count_up_to(data->times, data->count, view->times[view->count - 1]) - first;
    bool many = count > MANY_POINTS;
    return (PlotSeries){
        PLOT_DOTS, PLOT_ORANGE, "data", count, data->times + first, data->values + first, .weight = many ? 0.85 : 1.2};
}

static const double *curve_of(const PinnView *view, int state, int order) {
    if (order < PINN_SHOWN_ORDERS)
        return view->states[state].value[order];
    double *values = ARENA_NEW(&view->problem->arena, double, view->count);
    for (size_t i = 0; values && i < view->count; i++)
        values[i] = view->values[(i * view->problem->state_count + state) * PINN_ORDERS + order];
    return values;
}

static size_t add_curve(const Figure *figure, const double *values, PlotSeries *series) {
    const double *times = figure->view->times;
    size_t from = figure->covered_from, trusted = CLAMP(figure->trusted_to, from, figure->covered_to), count = 0;
    double weight = figure->view->count > MANY_SAMPLES ? 0.5 : 0.8;
    if (trusted < figure->covered_to) {
        size_t join = trusted > from ? trusted - 1 : from;
        series[count++] = (PlotSeries){PLOT_LINE,    PLOT_GREY,     "not to be trusted", figure->covered_to - join,
                                       times + join, values + join, .weight = weight,    .no_fit = trusted > from + 1};
    }
    if (trusted > from)
        series[count++] = (PlotSeries){PLOT_LINE,    PLOT_BLUE,     "network",       trusted - from,
                                       times + from, values + from, .weight = weight};
    return count;
}

// The same at every step, with room for a marker at either end.
static PlotAxis time_axis(const PinnView *view) {
    double first = view->times[0], last = view->times[view->count - 1], margin = 0.012 * (last - first);
    return (PlotAxis){NULL, first - margin, last + margin};
}

static void add_panel(Figure *figure, int state, int order) {
    const PinnView *view = figure->view;
    const PinnSeries *data = pinn_problem_series(view->problem, state, order);
    const double *values = curve_of(view, state, order), *reference = order == 0 ? view->states[state].reference : NULL;
    if (!values || (order > 0 && !data))
        return;
    PlotSeries *series = figure->series[figure->count];
    size_t count = 0;
    if (order < PINN_SHOWN_ORDERS && view->band.count > 0)
        series[count++] = (PlotSeries){PLOT_BAND,
                                       PLOT_SKY,
                                       "95% band",
                                       view->count,
                                       view->times,
                                       view->states[state].lower[order],
                                       view->states[state].upper[order],
                                       .no_fit = true};
    if (data && data->count > MANY_POINTS)
        series[count++] = data_series(view, data);
    count += add_curve(figure, values, series + count);
    if (reference)
        series[count++] =
            (PlotSeries){PLOT_DASHED, PLOT_BLACK, "reference", view->count, view->times, reference, .weight = 0.6};
    if (data && data->count <= MANY_POINTS)
        series[count++] = data_series(view, data);
    series[count++] = figure->collocation;
    figure->labels[figure->count] = pinn_series_name(view->problem, state, order);
    figure->panels[figure->count] = (PlotPanel){
        .x = time_axis(view),
        .y = {axis_label(view->input->spec, figure->labels[figure->count].text)},
        .series = series,
        .series_count = count,
    };
    figure->count++;
}

// To the error's second digit.
static void write_estimate(Buffer *out, const char *name, double value, double error) {
    int last_place = error > 0 ? (int)floor(log10(error)) - 1 : 0;
    int first_place = error > 0 ? (int)floor(log10(fmax(fabs(value), error))) : 0;
    if (!(error > 0) || first_place - last_place > MOST_DIGITS)
        buffer_printf(out, "%s = %.*g", name, MOST_DIGITS, value);
    else if (first_place < -4 || last_place > 0)
        buffer_printf(out, "%s = %.*e ± %.1e", name, first_place - last_place, value, error);
    else
        buffer_printf(out, "%s = %.*f ± %.*f", name, -last_place, value, -last_place, error);
}

static void write_subtitle(const PinnView *view, Buffer *out) {
    const json_t *result = view->result;
    buffer_printf(out, "%s, step %lld", view->model.method->name, (long long)view->input->step);
    if (result)
        buffer_printf(out, ": %s", json_string_value(json_object_get(result, "verdict")));
    for (int i = 0; i < view->problem->unknown_count; i++) {
        const char *name = view->problem->unknowns[i].name;
        size_t before = out->size;
        buffer_puts(out, i == 0 ? " · " : ", ");
        write_estimate(out, name, view->model.unknowns[i],
                       json_number_at(json_object_get(json_object_get(result, "unknowns"), name), "stderr", NAN));
        if (out->size > SUBTITLE_BYTES) {
            buffer_truncate(out, before);
            buffer_puts(out, ", …");
            return;
        }
    }
}

static void write_title(const json_t *spec, Buffer *out) {
    size_t index;
    json_t *equation;
    json_array_foreach(json_object_get(spec, "equations"), index, equation)
        buffer_printf(out, "%s%s", index == 0 ? "" : ";  ", json_string_value(equation));
}

static void describe_coverage(Figure *figure) {
    const PinnView *view = figure->view;
    const PinnCurve *curve = &view->model.curve;
    figure->covered_from = curve->knots ? count_before(view->times, view->count, curve->knots[0]) : 0;
    figure->covered_to =
        curve->knots ? count_up_to(view->times, view->count, curve->knots[curve->knot_count - 1]) : view->count;
    figure->trusted_to = count_up_to(view->times, view->count, json_number_at(view->result, "trust_until", INFINITY));
}

static void describe_collocation(Figure *figure) {
    PinnTimes points = pinn_view_collocation(figure->view);
    size_t stride = MAX(divide_up(points.count, MOST_TICKS), 1);
    text_format(figure->collocation_label, sizeof figure->collocation_label, "collocation points (1 in %zu)", stride);
    figure->collocation = (PlotSeries){PLOT_RUG,
                                       PLOT_GREEN,
                                       stride > 1 ? figure->collocation_label : "collocation points",
                                       divide_up(points.count, stride),
                                       points.times,
                                       .stride = stride,
                                       .no_fit = true};
}

void pinn_write_plot(PinnView *view, Buffer *out) {
    Figure *figure = ARENA_NEW(&view->problem->arena, Figure, 1);
    if (!figure)
        return;
    figure->view = view;
    describe_collocation(figure);
    describe_coverage(figure);
    for (int state = 0; state < view->problem->state_count; state++)
        for (int order = 0; order < PINN_ORDERS; order++)
            add_panel(figure, state, order);
    if (view->problem->arena.failed)
        return;
    figure->panels[figure->count - 1].x.label = axis_label(view->input->spec, "t");
    Buffer title = {0}, subtitle = {0};
    write_title(view->input->spec, &title);
    write_subtitle(view, &subtitle);
    plot_write(out, &(Plot){title.data, subtitle.data, figure->panels, figure->count});
    out->failed |= title.failed || subtitle.failed;
    buffer_free(&title);
    buffer_free(&subtitle);
}
