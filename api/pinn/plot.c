// The picture of one run: a panel for each series that is shown, and for each learned function.
#include "api/formats/plot.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/pinn/function.h"
#include "api/pinn/queries.h"
#include "api/spec/json.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

enum {
    PANEL_SERIES = 7,
    USUAL_PANELS = 12, // unless the query names more
    MOST_PANELS = 36,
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
    PlotPanel panels[MOST_PANELS];
    PlotSeries series[MOST_PANELS][PANEL_SERIES];
    PlotHeatMap maps[MOST_PANELS];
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

static const char *axis_label(const PinnView *view, const char *name) {
    return pinn_view_title(view, name) ? pinn_view_title(view, name) : name;
}

static PlotSeries data_series(const PinnView *view, const PinnSeries *data) {
    size_t first = count_before(data->times, data->count, view->times[0]);
    size_t count = count_up_to(data->times, data->count, view->times[view->count - 1]) - first;
    bool many = count > MANY_POINTS;
    return (PlotSeries){
        PLOT_DOTS, PLOT_ORANGE, "data", count, data->times + first, data->values + first, .weight = many ? 0.85 : 1.2};
}

// Only those among the stored rows, which are all unless there are very many.
static PlotSeries set_aside_series(PinnView *view, const PinnShown *shown) {
    PinnTimes aside = pinn_view_set_aside(view, shown->name);
    double *values = ARENA_NEW(&view->problem->arena, double, aside.count);
    size_t count = 0;
    for (size_t i = 0, row = 0; values && i < aside.count; i++) {
        row += count_before(shown->data->times + row, shown->data->count - row, aside.times[i]);
        if (row < shown->data->count && shown->data->times[row] == aside.times[i]) {
            aside.times[count] = aside.times[i];
            values[count++] = shown->data->values[row];
        }
    }
    return (PlotSeries){PLOT_CIRCLES, PLOT_RED, "set aside", count, aside.times, values, .weight = 1.5, .no_fit = true};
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

static size_t add_fitted(const Figure *figure, const PinnShown *shown, PlotSeries *series) {
    PinnView *view = figure->view;
    const PinnSeries *data = shown->data;
    size_t count = 0;
    if (shown->lower)
        series[count++] = (PlotSeries){PLOT_BAND,   PLOT_SKY,     "95% band",   view->count,
                                       view->times, shown->lower, shown->upper, .no_fit = true};
    if (data && data->count > MANY_POINTS)
        series[count++] = data_series(view, data);
    count += add_curve(figure, shown->value, series + count);
    if (shown->reference)
        series[count++] = (PlotSeries){PLOT_DASHED, PLOT_BLACK,       "reference",  view->count,
                                       view->times, shown->reference, .weight = 0.6};
    if (data && data->count <= MANY_POINTS)
        series[count++] = data_series(view, data);
    if (data && (series[count] = set_aside_series(view, shown)).count > 0)
        count++;
    series[count++] = figure->collocation;
    return count;
}

static void add_panel(Figure *figure, const PinnShown *shown) {
    const PinnView *view = figure->view;
    PlotSeries *series = figure->series[figure->count];
    if (shown->is_input)
        series[0] =
            (PlotSeries){PLOT_LINE, PLOT_PURPLE, "input", view->count, view->times, shown->value, .weight = 0.6};
    figure->panels[figure->count++] = (PlotPanel){
        .x = time_axis(view),
        .y.label = axis_label(view, shown->name),
        .series = series,
        .series_count = shown->is_input ? 1 : add_fitted(figure, shown, series),
    };
}

static bool add_function_panel(Figure *figure, int function, Error *error) {
    PinnFunctionView f;
    if (!pinn_function_view_grid(figure->view, function, 0, &f, error))
        return false;
    PlotSeries *series = figure->series[figure->count];
    PlotHeatMap *map = &figure->maps[figure->count];
    PlotPanel *panel = &figure->panels[figure->count++];
    if (f.function->arguments == 1) {
        series[0] = (PlotSeries){PLOT_BAND, PLOT_SKY, "95% band", f.count, f.at, f.lower, f.upper, .no_fit = true};
        series[1] = (PlotSeries){PLOT_LINE, PLOT_BLUE, "network", f.count, f.at, f.value, .weight = 0.8};
        bool has_band = !isnan(f.error[0]);
        *panel = (PlotPanel){.x.label = f.arguments[0],
                             .y.label = f.function->name,
                             .series = series + !has_band,
                             .series_count = 1 + has_band};
        return true;
    }
    *map = (PlotHeatMap){.values = f.value,
                         .columns = f.side,
                         .rows = f.side,
                         .x_first = f.range[1][0],
                         .x_last = f.range[1][1],
                         .y_first = f.range[0][0],
                         .y_last = f.range[0][1],
                         .label = f.function->name};
    *panel = (PlotPanel){.x.label = f.arguments[1], .y.label = f.arguments[0], .heat_map = map};
    return true;
}

// What matters most comes first when there is no room for all: the measured, the states, then the rest.
static int urgency(const PinnShown *shown) {
    if (shown->data)
        return 3;
    if (shown->state != PINN_NONE)
        return shown->order == 0 ? 2 : 0;
    return !shown->is_constant;
}

static void choose_usual_panels(PinnView *view) {
    size_t wanted[4] = {0}, room = USUAL_PANELS, kept = 0;
    for (size_t i = 0; i < view->shown_count; i++)
        wanted[urgency(&view->shown[i])]++;
    wanted[0] = 0;
    for (int level = 3; level > 0; level--)
        room -= wanted[level] = MIN(wanted[level], room);
    for (size_t i = 0; i < view->shown_count; i++)
        if (wanted[urgency(&view->shown[i])] > 0) {
            wanted[urgency(&view->shown[i])]--;
            view->shown[kept++] = view->shown[i];
        }
    view->shown_count = kept;
    for (; view->function_count < view->problem->source.function_count; view->function_count++)
        view->functions[view->function_count] = (int)view->function_count;
}

static bool set_ranges(Figure *figure, Error *error) {
    const char *text = json_string_value(json_object_get(figure->view->input->parameters, "y"));
    for (size_t i = 0; text && *text; i++) {
        char *middle, *end;
        double low = strtod(text, &middle), high = strtod(middle + (*middle == ','), &end);
        if (i == figure->count || middle == text || *middle != ',' || end == middle + 1 || (*end && *end != ',') ||
            !(low < high) || !isfinite(high - low))
            return FAIL_FIELD(error, "/y", "y takes a low and a high number for each of the %zu panels, as in -1,1",
                              figure->count);
        figure->panels[i].y.min = low;
        figure->panels[i].y.max = high;
        text = end + (*end == ',');
    }
    return true;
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
    const PinnProblem *problem = view->problem;
    const json_t *result = view->result, *own = json_array_get(json_object_get(result, "runs"), view->run);
    if (problem->source.run_count > 0)
        buffer_printf(out, "run %s (%d in all) · ", pinn_view_run(view)->name, problem->run_count);
    buffer_printf(out, "%s, step %lld", view->model.method->name, (long long)view->input->step);
    if (result)
        buffer_printf(out, ": %s", json_string_value(json_object_get(result, "verdict")));
    for (int i = 0; i < (int)problem->source.unknown_count; i++) {
        const char *name = problem->unknowns[i].name;
        const json_t *estimates = json_object_get(own && problem->unknowns[i].per_run ? own : result, "unknowns");
        size_t before = out->size;
        buffer_puts(out, i == 0 ? " · " : ", ");
        write_estimate(out, name, view->model.parameters[pinn_parameter(problem, i, view->run)],
                       json_number_at(json_object_get(estimates, name), "stderr", NAN));
        if (out->size > SUBTITLE_BYTES) {
            buffer_truncate(out, before);
            buffer_puts(out, ", …");
            return;
        }
    }
}

static void write_title(const PinnView *view, Buffer *out) {
    const json_t *law = json_object_get(view->result, "law");
    size_t index;
    json_t *equation;
    json_array_foreach(law ? law : json_object_get(view->input->spec, "equations"), index, equation)
        buffer_printf(out, "%s%s", index == 0 ? "" : ";  ", json_string_value(equation));
}

static void describe_coverage(Figure *figure) {
    const PinnView *view = figure->view;
    const PinnCurve *curve = &view->model.curves[view->run];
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

static bool lay_out(Figure *figure, Error *error) {
    PinnView *view = figure->view;
    if (!json_object_get(view->input->parameters, "series"))
        choose_usual_panels(view);
    if (view->shown_count + view->function_count > MOST_PANELS)
        return FAIL_FIELD(error, "/series", "a plot has at most %d panels", MOST_PANELS);
    if (!pinn_view_sample_evenly(view, error))
        return false;
    describe_collocation(figure);
    describe_coverage(figure);
    for (size_t i = 0; i < view->shown_count; i++)
        add_panel(figure, &view->shown[i]);
    if (figure->count > 0)
        figure->panels[figure->count - 1].x.label = axis_label(view, "t");
    for (size_t i = 0; i < view->function_count; i++)
        if (!add_function_panel(figure, view->functions[i], error))
            return false;
    return view->problem->arena.failed ? FAIL_NO_MEMORY(error) : set_ranges(figure, error);
}

bool pinn_write_plot(PinnView *view, Buffer *out, Error *error) {
    Figure *figure = ARENA_NEW(&view->problem->arena, Figure, 1);
    if (!figure)
        return FAIL_NO_MEMORY(error);
    figure->view = view;
    if (!lay_out(figure, error))
        return false;
    Buffer title = {0}, subtitle = {0};
    write_title(view, &title);
    write_subtitle(view, &subtitle);
    plot_write(out, &(Plot){.title = title.data,
                            .subtitle = subtitle.data,
                            .panels = figure->panels,
                            .panel_count = figure->count});
    out->failed |= title.failed || subtitle.failed;
    buffer_free(&title);
    buffer_free(&subtitle);
    return true;
}
