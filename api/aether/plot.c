// GET plot.svg: the field over the tracks, beside the truth when that is known.
#include <math.h>
#include <string.h>

#include "api/aether/labels.h"
#include "api/aether/lens.h"
#include "api/aether/queries.h"
#include "api/formats/plot.h"
#include "api/spec/json.h"
#include "core/aether/tracks/vectors.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

enum { MAX_PANELS = 2 * (1 + SURVEY_MAX_VELOCITIES), CELLS = 84, ARROW_EVERY = 4, TITLE_SIZE = 120 };
static const double FIGURE_WIDTHS[] = {800, 1200, 1500}; // by the number of columns
static const double BRIGHTEST_QUANTILE = 0.95; // the colours stop here, so that singularities leave some for the rest

static const Option PARAMETERS[] = {PLANE_OPTIONS, {0}};

const Option PLOT_PARAMETERS = {.type = OPTION_OBJECT, .members = PARAMETERS};

typedef struct {
    char title[TITLE_SIZE];
    PlotHeatMap heat_map;
    PlotSeries series[2];
} Map;

typedef struct {
    const Lens *lens;
    Plane plane;
    size_t columns, rows; // of square cells
    size_t count;
    Map maps[MAX_PANELS];
} Figure;

static PlotSeries track_lines(const Sketch *sketch, const int axes[2], int dims) {
    return (PlotSeries){PLOT_LINE,
                        PLOT_GREY,
                        "tracks",
                        sketch->count,
                        sketch->points + axes[0],
                        sketch->points + axes[1],
                        .stride = (size_t)dims,
                        .weight = 0.5,
                        .opacity = 0.5};
}

// Lengths go with the root of the magnitude, so that weak parts still show their direction.
static PlotSeries arrows(const Figure *figure, const FieldSamples *samples, const double *field,
                         const double *magnitudes, double top) {
    enum { X, Y, U, V, NUMBERS };
    const int *axes = figure->plane.axes;
    size_t dims = (size_t)figure->lens->view->dims, count = 0;
    double(*points)[NUMBERS] = arena_alloc(&figure->lens->view->arena, samples->count, sizeof *points);
    for (size_t row = ARROW_EVERY / 2; points && row < figure->rows; row += ARROW_EVERY)
        for (size_t column = ARROW_EVERY / 2; column < figure->columns; column += ARROW_EVERY, count++) {
            size_t cell = row * figure->columns + column;
            double scale = magnitudes[cell] > top ? sqrt(top) / magnitudes[cell] : 1 / sqrt(magnitudes[cell]);
            for (int side = 0; side < 2; side++) {
                points[count][X + side] = samples->positions[cell * dims + axes[side]];
                points[count][U + side] = scale * field[cell * dims + axes[side]];
            }
        }
    if (!points)
        return (PlotSeries){0};
    return (PlotSeries){
        PLOT_ARROWS,        PLOT_BLACK,       NULL, count, &points[0][X], &points[0][Y], .u = &points[0][U],
        .v = &points[0][V], .stride = NUMBERS};
}

// Returns the top of the colour scale for these magnitudes, which are NaN where the field has no support.
static double measure(const FieldSamples *samples, const double *field, int dims, double *magnitudes, double *scratch) {
    size_t shown = 0;
    for (size_t cell = 0; cell < samples->count; cell++) {
        magnitudes[cell] = samples->support[cell] >= SUPPORT_THRESHOLD ? vector_norm(field + cell * dims, dims) : NAN;
        if (isfinite(magnitudes[cell]))
            scratch[shown++] = magnitudes[cell];
    }
    return shown ? quantile(scratch, shown, BRIGHTEST_QUANTILE) : 0;
}

static void title_map(char *title, const char *subject, const double *velocity, int dims) {
    if (vector_norm(velocity, dims) == 0)
        text_format(title, TITLE_SIZE, "%s at rest", subject);
    else
        text_format(title, TITLE_SIZE, dims == 2 ? "%s at v = (%.2g, %.2g)" : "%s at v = (%.2g, %.2g, %.2g)", subject,
                    velocity[0], velocity[1], velocity[2]);
}

static void add_map(Figure *figure, const FieldSamples *samples, bool truth) {
    const Lens *lens = figure->lens;
    const Plane *plane = &figure->plane;
    int dims = lens->view->dims;
    const double *field = truth ? samples->truth : samples->field;
    double *magnitudes = ARENA_NEW(&lens->view->arena, double, 2 * samples->count);
    if (!magnitudes)
        return;
    double top = measure(samples, field, dims, magnitudes, magnitudes + samples->count);
    Map *map = &figure->maps[figure->count++];
    title_map(map->title, truth ? "Truth" : "Learned", plane->velocity, dims);
    map->heat_map = (PlotHeatMap){magnitudes,
                                  figure->columns,
                                  figure->rows,
                                  plane->low[0],
                                  plane->high[0],
                                  plane->low[1],
                                  plane->high[1],
                                  lens_is_latent(lens) && !truth ? "latent magnitude" : "acceleration",
                                  top};
    map->series[0] = track_lines(&lens->sketch, plane->axes, dims);
    map->series[0].no_fit = true;
    map->series[1] = arrows(figure, samples, field, magnitudes, top);
}

static bool add_maps(Figure *figure, const double *velocity, Error *error) {
    FieldSamples samples;
    memmove(figure->plane.velocity, velocity, sizeof figure->plane.velocity);
    if (!plane_sample(&figure->plane, figure->lens, figure->columns, figure->rows, &samples, error))
        return false;
    add_map(figure, &samples, false);
    if (samples.truth)
        add_map(figure, &samples, true);
    return !figure->lens->view->arena.failed || FAIL_NO_MEMORY(error);
}

// The velocity asked for; or rest, and the dominant ones too where the map at rest would mislead.
static bool add_all_maps(Figure *figure, const json_t *parameters, Error *error) {
    double velocities[SURVEY_MAX_VELOCITIES][TRACKS_MAX_DIMS];
    bool more =
        !json_object_get(parameters, "velocity") && figure->lens->velocity_dependence > HIGH_VELOCITY_DEPENDENCE;
    size_t count = more ? survey_dominant_velocities(&figure->lens->survey, velocities) : 0;
    bool ok = add_maps(figure, figure->plane.velocity, error);
    for (size_t i = 0; ok && i < count; i++)
        ok = add_maps(figure, velocities[i], error);
    return ok;
}

static void share_colours(Figure *figure) {
    double top = 0;
    for (size_t i = 0; i < figure->count; i++)
        top = fmax(top, figure->maps[i].heat_map.max);
    for (size_t i = 0; !lens_is_latent(figure->lens) && i < figure->count; i++)
        figure->maps[i].heat_map.max = top;
}

static void write_subtitle(Buffer *out, const Figure *figure) {
    const Lens *lens = figure->lens;
    const View *view = lens->view;
    buffer_printf(out, "Step %lld", (long long)view->input->step);
    if (json_array_size(view->classes) > 1) {
        buffer_puts(out, view->scales.classes_hidden ? ", inferred class " : ", class ");
        label_write_json(out, view->classes, lens->class_index);
    }
    if (lens->scene >= 0)
        buffer_printf(out, ", test scene %d", lens->scene);
    if (view->dims == 3)
        buffer_printf(out, ", slice at %s = %.4g", labels_axis(view->context.labels, figure->plane.normal),
                      figure->plane.depth);
    buffer_puts(out, ". Blank where there was no data.");
    if (view->input->result && !json_equals_at(view->input->result, "verdict", "ok"))
        buffer_puts(out, " Not to be trusted: no better than a baseline.");
}

static const char *title_of(const View *view, const char *otherwise) {
    const char *name = json_string_value(json_object_get(view->input->spec, "name"));
    return name && *name ? name : otherwise;
}

static PlotPanel map_panel(const View *view, const int axes[2], const char *title, const PlotSeries *series,
                           size_t count) {
    const json_t *labels = view->context.labels;
    return (PlotPanel){title, {labels_axis(labels, axes[0])}, {labels_axis(labels, axes[1])}, true, series, count};
}

static void write_figure(Buffer *out, const Figure *figure) {
    const View *view = figure->lens->view;
    PlotPanel panels[MAX_PANELS];
    for (size_t i = 0; i < figure->count; i++) {
        const Map *map = &figure->maps[i];
        panels[i] = map_panel(view, figure->plane.axes, map->title, map->series, COUNT_OF(map->series));
        panels[i].heat_map = &map->heat_map;
    }
    Buffer subtitle = {0};
    write_subtitle(&subtitle, figure);
    size_t columns = figure->lens->truth_known ? 2 : figure->count;
    plot_write(out, &(Plot){title_of(view, "Field"), subtitle.data, panels, figure->count, columns,
                            .width = FIGURE_WIDTHS[columns - 1]});
    out->failed |= subtitle.failed;
    buffer_free(&subtitle);
}

// Without a field there are only the tracks, and the forecasts of one window to lay over them.
static bool plot_forecasts(View *view, Buffer *reply, Error *error) {
    const Context *context = &view->context;
    size_t window = context->windows.count / 2, origin = (size_t)context->windows.origins[window];
    Horizon horizon = context->windows.horizon;
    Workspace *workspace = view_workspace(view, &context->tracks, error);
    const double *forecast = workspace ? view_forecast(view, workspace, window) : NULL;
    FrameRange frames = {origin + 1 - (size_t)horizon.observe, origin + 1 + (size_t)horizon.predict, PART_COUNT};
    Sketch happened;
    if (!forecast || !excerpt_sketch(&happened, &context->tracks, frames, &view->arena))
        return FAIL_NO_MEMORY(error);
    const int axes[2] = {0, 1};
    size_t points = (size_t)context->tracks.frames[origin].row_count * (size_t)horizon.predict;
    PlotSeries series[] = {
        track_lines(&context->sketch, axes, view->dims),
        {PLOT_LINE, PLOT_BLUE, "what happened", happened.count, happened.points, happened.points + 1,
         .stride = (size_t)view->dims},
        {PLOT_DOTS, PLOT_ORANGE, "forecast", points, forecast, forecast + 1, .stride = (size_t)view->dims,
         .weight = 0.6, .no_fit = true},
    };
    PlotPanel panel = map_panel(view, axes, NULL, series, COUNT_OF(series));
    plot_write(reply,
               &(Plot){title_of(view, "Forecasts"), "One test window, from a model without a field.", &panel, 1});
    return true;
}

static bool answer_plot(View *view, Buffer *reply, Error *error) {
    if (view->settings.model.field == FIELD_NONE)
        return plot_forecasts(view, reply, error);
    const json_t *parameters = view->input->parameters;
    Lens lens;
    Figure figure = {&lens};
    if (!lens_open(&lens, view, parameters, error) || !plane_choose(&figure.plane, &lens, parameters, error))
        return false;
    double width = figure.plane.high[0] - figure.plane.low[0], height = figure.plane.high[1] - figure.plane.low[1];
    figure.columns = (size_t)fmax(CELLS * width / fmax(width, height), ARROW_EVERY);
    figure.rows = (size_t)fmax(CELLS * height / fmax(width, height), ARROW_EVERY);
    if (!add_all_maps(&figure, parameters, error))
        return false;
    share_colours(&figure);
    write_figure(reply, &figure);
    return true;
}

bool query_plot(const QueryInput *input, Buffer *reply, Error *error) {
    return view_answer(input, lens_depth(input->spec), answer_plot, reply, error);
}
