// Maps over the tracks: the field beside the truth when that is known, its standard error, or its potential.
#include <math.h>
#include <string.h>

#include "api/aether/figures.h"
#include "api/aether/shapes.h"
#include "api/formats/streamlines.h"
#include "api/spec/json.h"
#include "core/aether/tracks/vectors.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

enum { MAX_PANELS = 2 * (1 + SURVEY_MAX_VELOCITIES), USUAL_CELLS = 84, ARROWS_ACROSS = 21, FEWEST_CELLS = 2 };
static const double FIGURE_WIDTHS[] = {800, 1200, 1500}; // by the number of columns
static const double BRIGHTEST_QUANTILE = 0.95; // the colours stop here, so that singularities leave some for the rest
static const double DIMMEST_QUANTILE = 0.02;   // and on a logarithmic scale begin here

typedef struct {
    Caption title, colours;
    PlotHeatMap heat_map;
    PlotSeries series[2];
} Map;

typedef struct {
    const FieldQuery *query;
    const json_t *parameters;
    Plane plane;
    bool logarithmic;
    size_t count;
    Map maps[MAX_PANELS];
} Figure;

static Arena *figure_arena(const Figure *figure) {
    return &figure->query->loaded->arena;
}

// The part of `vectors` within the plane, [points][2], and NaN without support.
static double *project(const Figure *figure, const FieldSamples *samples, const double *vectors) {
    int dims = figure->query->loaded->dims;
    double *projected = ARENA_NEW(figure_arena(figure), double, 2 * samples->count);
    for (size_t cell = 0; projected && cell < samples->count; cell++) {
        double scale = samples->support[cell] >= SUPPORT_THRESHOLD ? 1 : NAN;
        for (int side = 0; side < 2; side++)
            projected[2 * cell + side] = scale * vectors[cell * dims + figure->plane.axes[side]];
    }
    return projected;
}

static PlotSeries arrows(const Figure *figure, const FieldSamples *samples, const double *field) {
    enum { X, Y, U, V, NUMBERS };
    const Plane *plane = &figure->plane;
    size_t dims = (size_t)figure->query->loaded->dims, count = 0,
           every = divide_up(MAX(plane->columns, plane->rows), ARROWS_ACROSS);
    double(*points)[NUMBERS] = arena_alloc(figure_arena(figure), samples->count, sizeof *points);
    if (!points)
        return (PlotSeries){0};
    for (size_t row = MIN(every, plane->rows) / 2; row < plane->rows; row += every)
        for (size_t column = MIN(every, plane->columns) / 2; column < plane->columns; column += every, count++)
            for (size_t side = 0, cell = row * plane->columns + column; side < 2; side++) {
                points[count][X + side] = samples->positions[cell * dims + plane->axes[side]];
                points[count][U + side] = field[2 * cell + side];
            }
    return (PlotSeries){.mark = PLOT_ARROWS,
                        .colour = PLOT_BLACK,
                        .count = count,
                        .x = &points[0][X],
                        .y = &points[0][Y],
                        .u = &points[0][U],
                        .v = &points[0][V],
                        .stride = NUMBERS};
}

static PlotSeries directions(const Figure *figure, const FieldSamples *samples, const double *field,
                             const PlotHeatMap *map) {
    const double *projected = project(figure, samples, field);
    if (!projected)
        return (PlotSeries){0};
    return json_equals_at(figure->parameters, "style", "lines")
               ? streamlines_trace(map, projected, figure_arena(figure))
               : arrows(figure, samples, projected);
}

// NaN where the field has no support.
static double *magnitudes_of(const Figure *figure, const FieldSamples *samples, const double *vectors) {
    int dims = figure->query->loaded->dims;
    double *magnitudes = ARENA_NEW(figure_arena(figure), double, samples->count);
    for (size_t cell = 0; magnitudes && cell < samples->count; cell++)
        magnitudes[cell] = samples->support[cell] >= SUPPORT_THRESHOLD ? vector_norm(vectors + cell * dims, dims) : NAN;
    return magnitudes;
}

static void fit_colours(const Figure *figure, PlotHeatMap *map, double *values) {
    size_t cells = map->columns * map->rows, shown = 0;
    double *sorted = ARENA_NEW(figure_arena(figure), double, cells);
    for (size_t cell = 0; sorted && cell < cells; cell++) {
        if (figure->logarithmic)
            values[cell] = values[cell] > 0 ? log10(values[cell]) : NAN;
        if (isfinite(values[cell]))
            sorted[shown++] = values[cell];
    }
    map->min = shown && figure->logarithmic ? quantile(sorted, shown, DIMMEST_QUANTILE) : 0;
    map->max = shown ? quantile(sorted, shown, BRIGHTEST_QUANTILE) : 0;
}

static Caption title_at_velocity(const Figure *figure, const char *subject) {
    const LoadedJob *loaded = figure->query->loaded;
    const double *velocity = figure->plane.velocity;
    Caption title;
    if (loaded->has_forces && !loaded->forces.depends_on_velocity)
        text_format(title.text, CAPTION_SIZE, "%s", subject);
    else if (vector_norm(velocity, loaded->dims) == 0)
        text_format(title.text, CAPTION_SIZE, "%s, at rest", subject);
    else
        text_format(title.text, CAPTION_SIZE,
                    loaded->dims == 2 ? "%s, at v = (%.2g, %.2g)" : "%s, at v = (%.2g, %.2g, %.2g)", subject,
                    velocity[0], velocity[1], velocity[2]);
    return title;
}

typedef struct {
    const char *title;
    Caption quantity;
    double *values;      // [cells], or NULL without memory
    const double *field; // whose directions to draw, or NULL
} Layer;

static void add_map(Figure *figure, const FieldSamples *samples, Layer layer) {
    const Plane *plane = &figure->plane;
    if (!layer.values)
        return;
    Map *map = &figure->maps[figure->count++];
    map->title = title_at_velocity(figure, layer.title);
    text_format(map->colours.text, CAPTION_SIZE, "%s%s", figure->logarithmic ? "log₁₀ " : "", layer.quantity.text);
    map->heat_map = (PlotHeatMap){.values = layer.values,
                                  .columns = plane->columns,
                                  .rows = plane->rows,
                                  .x_first = plane->low[0],
                                  .x_last = plane->high[0],
                                  .y_first = plane->low[1],
                                  .y_last = plane->high[1],
                                  .label = map->colours.text};
    fit_colours(figure, &map->heat_map, layer.values);
    if (json_number_at(figure->parameters, "tracks", 1) > 0)
        map->series[0] = track_lines(&figure->query->sketch, plane->axes, figure->query->loaded->dims);
    if (layer.field)
        map->series[1] = directions(figure, samples, layer.field, &map->heat_map);
    map->series[0].no_fit = map->series[1].no_fit = true;
}

static bool add_potential(Figure *figure, const FieldSamples *samples) {
    double circulation, *potential = plane_potential(&figure->plane, figure->query, samples, &circulation);
    if (!potential)
        return false;
    char title[CAPTION_SIZE];
    text_format(title, sizeof title, "Potential, leaving out a circulation of %.0f%%", 100 * circulation);
    add_map(figure, samples,
            (Layer){title, force_caption(figure->query->loaded, "potential", 2), potential, samples->field});
    return true;
}

static bool add_maps(Figure *figure, Error *error) {
    const LoadedJob *loaded = figure->query->loaded;
    FieldSamples samples;
    if (!plane_sample(&figure->plane, figure->query, &samples, error))
        return false;
    if (json_equals_at(figure->parameters, "map", "potential"))
        return add_potential(figure, &samples) || FAIL_NO_MEMORY(error);
    if (json_equals_at(figure->parameters, "map", "error")) {
        add_map(figure, &samples,
                (Layer){"Standard error", force_caption(loaded, loaded_job_units(loaded), 1),
                        magnitudes_of(figure, &samples, samples.errors)});
        return true;
    }
    bool latent = field_query_is_latent(figure->query), none = loaded->has_forces && !loaded->forces.has_field;
    add_map(figure, &samples,
            (Layer){none ? "No field was found" : "Learned",
                    force_caption(loaded, latent ? "latent magnitude" : loaded_job_units(loaded), 1),
                    magnitudes_of(figure, &samples, samples.field), samples.field});
    if (samples.truth)
        add_map(figure, &samples,
                (Layer){"Truth", force_caption(loaded, "acceleration", 1),
                        magnitudes_of(figure, &samples, samples.truth), samples.truth});
    return true;
}

// The velocity asked for; or the usual one, and the dominant ones too where one map of the field would mislead.
static bool add_all_maps(Figure *figure, Error *error) {
    double velocities[SURVEY_MAX_VELOCITIES][TRACKS_MAX_DIMS];
    bool more = !json_object_get(figure->parameters, "velocity") && !json_object_get(figure->parameters, "map") &&
                figure->query->velocity_dependence > HIGH_VELOCITY_DEPENDENCE;
    size_t count = more ? survey_dominant_velocities(&figure->query->survey, velocities) : 0;
    bool ok = add_maps(figure, error);
    for (size_t i = 0; ok && i < count; i++) {
        memcpy(figure->plane.velocity, velocities[i], sizeof velocities[i]);
        ok = add_maps(figure, error);
    }
    return ok && (!figure_arena(figure)->failed || FAIL_NO_MEMORY(error));
}

static bool share_colours(Figure *figure, Error *error) {
    bool given = json_object_get(figure->parameters, "color_range");
    double ends[2] = {INFINITY, -INFINITY};
    for (const Map *map = figure->maps; map < figure->maps + figure->count; map++) {
        ends[0] = fmin(ends[0], map->heat_map.min);
        ends[1] = fmax(ends[1], map->heat_map.max);
    }
    if (!read_number_list(figure->parameters, "color_range", 2, ends, error))
        return false;
    if (given && (ends[0] >= ends[1] || (figure->logarithmic && ends[0] <= 0)))
        return FAIL_FIELD(error, "/color_range", "color_range must give a low end%s and then a higher one",
                          figure->logarithmic ? " above 0" : "");
    for (Map *map = figure->maps;
         (given || !field_query_is_latent(figure->query)) && map < figure->maps + figure->count; map++) {
        map->heat_map.min = given && figure->logarithmic ? log10(ends[0]) : ends[0];
        map->heat_map.max = given && figure->logarithmic ? log10(ends[1]) : ends[1];
    }
    return true;
}

// Cells are square.
bool plot_maps(Buffer *out, const FieldQuery *query, Plane plane, Error *error) {
    const LoadedJob *loaded = query->loaded;
    const json_t *parameters = loaded->input->parameters;
    double width = plane.high[0] - plane.low[0], height = plane.high[1] - plane.low[1];
    double cell = fmax(width, height) / json_number_at(parameters, "resolution", USUAL_CELLS);
    plane.columns = (size_t)fmax(round(width / cell), FEWEST_CELLS);
    plane.rows = (size_t)fmax(round(height / cell), FEWEST_CELLS);
    Figure figure = {.query = query,
                     .parameters = parameters,
                     .plane = plane,
                     .logarithmic = json_equals_at(parameters, "color_scale", "log")};
    if (!query_check_points(loaded->input, plane.columns * plane.rows, "/resolution", error) ||
        !add_all_maps(&figure, error) || !share_colours(&figure, error))
        return false;
    PlotPanel panels[MAX_PANELS];
    for (size_t i = 0; i < figure.count; i++) {
        const Map *map = &figure.maps[i];
        panels[i] = map_panel(loaded, plane.axes, map->title.text, map->series, COUNT_OF(map->series));
        panels[i].heat_map = &map->heat_map;
    }
    size_t columns = query->truth_known ? MIN(figure.count, 2) : figure.count;
    figure_write(out, loaded, query, &plane,
                 (Plot){.title = figure_title(loaded, "Field"),
                        .panels = panels,
                        .panel_count = figure.count,
                        .columns = columns,
                        .width = FIGURE_WIDTHS[CLAMP(columns, 1, COUNT_OF(FIGURE_WIDTHS)) - 1]});
    return true;
}
