// Curves with their bands: the field of 1-D tracks, and the pair law.
#include <math.h>

#include "api/aether/figures.h"
#include "api/aether/labels.h"
#include "api/aether/pair_curves.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

enum { PROFILE_POINTS = 240, MOST_CLASS_PAIRS = 16, SERIES_PER_PAIR = 3 };
static const double BAND_ERRORS = 2;
static const double FAINTEST = 1e-3; // of a curve's peak
static const char BAND_LABEL[] = "± 2 standard errors";

// Empty without errors.
static PlotSeries band_round(const PlotSeries *line, const double *errors, Arena *arena) {
    double *edges = errors ? ARENA_NEW(arena, double, 2 * line->count) : NULL;
    if (!edges)
        return (PlotSeries){0};
    for (size_t i = 0; i < line->count; i++) {
        edges[i] = line->y[i] - BAND_ERRORS * errors[i];
        edges[line->count + i] = line->y[i] + BAND_ERRORS * errors[i];
    }
    return (PlotSeries){.mark = PLOT_BAND,
                        .colour = line->colour,
                        .label = BAND_LABEL,
                        .count = line->count,
                        .x = line->x,
                        .y = edges,
                        .y_high = edges + line->count,
                        .no_fit = true};
}

static PlotSeries line_of(const char *label, size_t count, const double *x, const double *y) {
    return (PlotSeries){.mark = PLOT_LINE, .colour = PLOT_BLUE, .label = label, .count = count, .x = x, .y = y};
}

bool plot_profile(Buffer *out, const FieldQuery *query, Plane plane, Error *error) {
    LoadedJob *loaded = query->loaded;
    const json_t *parameters = loaded->input->parameters;
    plane.columns = (size_t)json_number_at(parameters, "resolution", PROFILE_POINTS);
    plane.rows = 1;
    FieldSamples samples;
    if (!plane_sample(&plane, query, &samples, error))
        return false;
    double circulation, *potential = plane_potential(&plane, query, &samples, &circulation);
    if (!potential)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < samples.count; i++)
        if (samples.support[i] < SUPPORT_THRESHOLD)
            samples.field[i] = samples.errors[i] = NAN;
    PlotSeries line = line_of("learned", samples.count, samples.positions, samples.field);
    PlotSeries rug = {.mark = PLOT_RUG,
                      .colour = PLOT_GREY,
                      .label = "positions seen",
                      .x = query->survey.positions,
                      .no_fit = true,
                      .count = json_number_at(parameters, "tracks", 1) > 0 ? query->survey.count : 0};
    const PlotSeries field[] = {band_round(&line, samples.errors, &loaded->arena), line, rug};
    const PlotSeries errors = line_of(NULL, samples.count, samples.positions, samples.errors);
    const PlotSeries well = line_of(NULL, samples.count, samples.positions, potential);
    Caption force = force_caption(loaded, loaded_job_units(loaded), 1), energy = force_caption(loaded, "potential", 2),
            spread = force_caption(loaded, "standard error", 1);
    PlotAxis along = {.label = labels_axis(loaded->query_data.labels, 0), .min = plane.low[0], .max = plane.high[0]};
    const PlotPanel panels[] = {{.x = along, .y = {force.text}, .series = field, .series_count = COUNT_OF(field)},
                                {.x = along, .y = {energy.text}, .series = &well, .series_count = 1},
                                {.x = along, .y = {spread.text}, .series = &errors, .series_count = 1}};
    size_t first = json_equals_at(parameters, "map", "error") ? 2 : json_equals_at(parameters, "map", "potential");
    figure_write(out, loaded, query, &plane,
                 (Plot){.title = figure_title(loaded, "Field"),
                        .panels = panels + first,
                        .panel_count = json_object_get(parameters, "map") ? 1 : 2});
    return true;
}

static const char *pair_label(LoadedJob *loaded, const ClassPair *pair) {
    if (json_array_size(loaded->classes) < 2)
        return "learned";
    Buffer text = {0};
    label_write_text(&text, json_array_get(loaded->classes, (size_t)pair->sender));
    buffer_puts(&text, " on ");
    label_write_text(&text, json_array_get(loaded->classes, (size_t)pair->receiver));
    const char *label = text.failed ? NULL : arena_string(&loaded->arena, text.data, text.size);
    buffer_free(&text);
    return label;
}

// How many distances it takes for every curve to fade from sight. A steep law would otherwise hug the axes.
static size_t visible_count(const PairCurves *curves, PairKind kind) {
    size_t count = curves->count / 2;
    for (const ClassPair *pair = curves->pairs; pair < curves->pairs + curves->pair_count; pair++) {
        const double *values = pair->curves[kind].values;
        double peak = 0;
        for (size_t i = 0; i < curves->count; i++)
            peak = fmax(peak, fabs(values[i]));
        for (size_t i = count; i < curves->count; i++)
            count = fabs(values[i]) >= FAINTEST * peak ? i + 1 : count;
    }
    return count;
}

static size_t list_pair_series(LoadedJob *loaded, const PairCurves *curves, PairKind kind, PlotSeries *series) {
    const size_t shown = visible_count(curves, kind);
    size_t count = 0;
    for (size_t index = 0; index < MIN(curves->pair_count, MOST_CLASS_PAIRS); index++) {
        const ClassPair *pair = &curves->pairs[index];
        PlotSeries line = line_of(pair_label(loaded, pair), shown, curves->distances, pair->curves[kind].values);
        line.colour = index % PLOT_HUES;
        series[count++] = band_round(&line, pair->curves[kind].errors, &loaded->arena);
        series[count++] = line;
        if (kind == PAIR_RADIAL && pair->truth)
            series[count++] = (PlotSeries){.mark = PLOT_DASHED,
                                           .colour = PLOT_BLACK,
                                           .label = "truth",
                                           .count = shown,
                                           .x = curves->distances,
                                           .y = pair->truth,
                                           .weight = 0.6,
                                           .no_fit = true};
    }
    return count;
}

bool plot_pair_law(Buffer *out, LoadedJob *loaded, Error *error) {
    PairCurves curves;
    if (!pair_curves_evaluate(&curves, loaded, error))
        return false;
    const char *unit = json_string_value(json_object_get(loaded->query_data.labels, "length_unit"));
    Caption distance, pull = force_caption(loaded, loaded_job_units(loaded), 1);
    text_format(distance.text, CAPTION_SIZE, unit ? "distance (%.20s)" : "distance", unit);
    PlotSeries series[PAIR_KIND_COUNT][MOST_CLASS_PAIRS * SERIES_PER_PAIR];
    PlotPanel panels[PAIR_KIND_COUNT];
    size_t count = 0;
    for (PairKind kind = 0; kind < PAIR_KIND_COUNT; kind++)
        if (curves.pairs->curves[kind].values)
            panels[count++] = (PlotPanel){.x = {distance.text},
                                          .y = {kind == PAIR_RADIAL ? pull.text : PAIR_KIND_NAMES[kind]},
                                          .series = series[kind],
                                          .series_count = list_pair_series(loaded, &curves, kind, series[kind])};
    panels[0].title = curves.found ? "The pull towards another object; below 0 it repels" : "No pair law was found";
    figure_write(out, loaded, NULL, NULL,
                 (Plot){.title = figure_title(loaded, "Pair law"), .panels = panels, .panel_count = count});
    return true;
}
