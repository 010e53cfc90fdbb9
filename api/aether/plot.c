// GET plot.svg: chooses the figure, and holds what they all share.
#include <math.h>

#include "api/aether/figures.h"
#include "api/aether/labels.h"
#include "api/aether/queries.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

enum { MOST_CELLS = 400 };

static const Option PARAMETERS[] = {
    PLANE_OPTIONS,
    {"map", OPTION_STRING, "What to draw; by default the field or, where there is none, the pair law.",
     .choices = (const char *const[]){"field", "error", "potential", "interaction", NULL}},
    {"resolution", OPTION_INTEGER, "Cells along the longer side.", .min = 2, .max = MOST_CELLS},
    {"tracks", OPTION_INTEGER, "0 leaves the tracks out.", "1", .max = 1},
    {"style", OPTION_STRING, "How to show the field's direction.", "\"arrows\"",
     .choices = (const char *const[]){"arrows", "lines", NULL}},
    {"color_scale", OPTION_STRING, "How colours follow magnitudes.", "\"linear\"",
     .choices = (const char *const[]){"linear", "log", NULL}},
    {"color_range", OPTION_STRING, "The ends of the colour bar, as low,high; by default fitted.", .max = 100},
    {0},
};

const Option PLOT_PARAMETERS = {.type = OPTION_OBJECT, .members = PARAMETERS};

Caption force_caption(const LoadedJob *loaded, const char *name, int lengths) {
    const char *length = json_string_value(json_object_get(loaded->query_data.labels, "length_unit"));
    const char *time = json_string_value(json_object_get(loaded->query_data.labels, "time_unit"));
    Caption caption;
    text_format(caption.text, sizeof caption.text, "%s", name);
    if (length && time && loaded->settings.model.architecture != ARCHITECTURE_PAPER)
        text_format(caption.text, sizeof caption.text, "%s (%.20s%s/%.20s%s)", name, length, lengths > 1 ? "²" : "",
                    time, loaded->forces.dynamics == DYNAMICS_OVERDAMPED ? "" : "²");
    return caption;
}

const char *figure_title(const LoadedJob *loaded, const char *otherwise) {
    const char *name = json_string_value(json_object_get(loaded->input->spec, "name"));
    return name && *name ? name : otherwise;
}

static void describe_choices(Buffer *out, const FieldQuery *query, const Plane *plane) {
    const LoadedJob *loaded = query->loaded;
    if (json_array_size(loaded->classes) > 1) {
        buffer_puts(out, loaded->scales.class_count == 0 ? ", inferred class " : ", class ");
        label_write_json(out, loaded->classes, query->class_index);
    }
    if (query->scene >= 0) {
        buffer_puts(out, loaded->query_data.test_scenes ? ", test scene " : ", scene ");
        label_write_json(out, field_query_scene_labels(query), query->scene);
    }
    if (field_query_varies(query))
        buffer_printf(out, ", t = %.6g", plane->time);
    if (loaded->dims == 3)
        buffer_printf(out, ", slice at %s = %.4g", labels_axis(loaded->query_data.labels, plane->normal), plane->depth);
    buffer_puts(out, loaded->has_forces ? ". Blank where the data do not fix it" : ". Blank where there was no data");
}

// A verdict is of the best model alone.
static void describe_verdict(Buffer *out, const QueryInput *input) {
    static const char *const WARNINGS[][2] = {
        {"uncertain", " Uncertain: the data fix the forces only roughly."},
        {"poor_fit", " Not to be trusted: held-out tracks disagree."},
        {"no_better_than_baseline", " Not to be trusted: no better than a baseline."}};
    if (!input->result || !input->is_best) {
        buffer_puts(out, " This step has no verdict.");
        return;
    }
    for (size_t i = 0; i < COUNT_OF(WARNINGS); i++)
        if (json_equals_at(input->result, "verdict", WARNINGS[i][0]))
            buffer_puts(out, WARNINGS[i][1]);
}

void figure_write(Buffer *out, const LoadedJob *loaded, const FieldQuery *query, const Plane *plane, Plot plot) {
    Buffer subtitle = {0};
    buffer_printf(&subtitle, "Step %lld", (long long)loaded->input->step);
    if (query)
        describe_choices(&subtitle, query, plane);
    buffer_puts(&subtitle, ".");
    describe_verdict(&subtitle, loaded->input);
    plot.subtitle = subtitle.data;
    plot_write(out, &plot);
    out->failed |= subtitle.failed;
    buffer_free(&subtitle);
}

PlotSeries track_lines(const Sketch *sketch, const int axes[2], int dims) {
    return (PlotSeries){.mark = PLOT_LINE,
                        .colour = PLOT_GREY,
                        .label = "tracks",
                        .count = sketch->count,
                        .x = sketch->points + axes[0],
                        .y = sketch->points + axes[1],
                        .stride = (size_t)dims,
                        .weight = 0.5,
                        .opacity = 0.5};
}

PlotPanel map_panel(const LoadedJob *loaded, const int axes[2], const char *title, const PlotSeries *series,
                    size_t count) {
    const json_t *labels = loaded->query_data.labels;
    return (PlotPanel){.title = title,
                       .x = {labels_axis(labels, axes[0])},
                       .y = {labels_axis(labels, axes[1])},
                       .equal_aspect = true,
                       .series = series,
                       .series_count = count};
}

// Without forces to draw there are only the tracks, and the forecasts of one window to lay over them.
static bool plot_forecasts(LoadedJob *loaded, Buffer *reply, Error *error) {
    const QueryData *data = &loaded->query_data;
    if (data->windows.count == 0 || loaded->dims == 1)
        return FAIL(error, ERROR_INVALID,
                    "there is nothing to draw: this job has no field, no pair law and no map of forecasts");
    size_t window = data->windows.count / 2, origin = (size_t)data->windows.origins[window],
           dims = (size_t)loaded->dims;
    Horizon horizon = data->windows.horizon;
    const double *forecast =
        loaded_job_observe_window(loaded, window, error) ? loaded_job_forecast_window(loaded, window, 0, error) : NULL;
    FrameRange frames = {origin + 1 - (size_t)horizon.observe, origin + 1 + (size_t)horizon.predict, PART_COUNT};
    Sketch happened;
    if (!forecast || !excerpt_sketch(&happened, &data->tracks, frames, &loaded->arena))
        return FAIL_NO_MEMORY(error);
    const int axes[2] = {0, 1};
    size_t points = (size_t)data->tracks.frames[origin].row_count * (size_t)horizon.predict;
    PlotSeries series[] = {
        track_lines(&data->sketch, axes, loaded->dims),
        {PLOT_LINE, PLOT_BLUE, "what happened", happened.count, happened.points, happened.points + 1, .stride = dims},
        {PLOT_DOTS, PLOT_ORANGE, "forecast", points, forecast, forecast + 1, .stride = dims, .weight = 0.6,
         .no_fit = true},
    };
    PlotPanel panel = map_panel(loaded, axes, NULL, series, COUNT_OF(series));
    plot_write(reply,
               &(Plot){figure_title(loaded, "Forecasts"), "One test window, from a model without a field.", &panel, 1});
    return true;
}

static bool answer_plot(LoadedJob *loaded, Buffer *reply, Error *error) {
    const json_t *parameters = loaded->input->parameters;
    bool chosen = json_object_get(parameters, "map");
    if (json_equals_at(parameters, "map", "interaction") ||
        (!chosen && !loaded->forces.has_field && loaded->forces.has_pair[PAIR_RADIAL]))
        return plot_pair_law(reply, loaded, error);
    if (!chosen && loaded->settings.model.field == FIELD_NONE)
        return plot_forecasts(loaded, reply, error);
    if (chosen && !loaded->has_forces && !json_equals_at(parameters, "map", "field"))
        return FAIL_FIELD(error, "/map",
                          "this model has no error or potential to draw; train a new one with \"physical\"");
    FieldQuery query;
    Plane plane;
    return field_query_open(&query, loaded, parameters, error) && plane_choose(&plane, &query, parameters, error) &&
           (loaded->dims == 1 ? plot_profile(reply, &query, plane, error) : plot_maps(reply, &query, plane, error));
}

bool query_plot(const QueryInput *input, Buffer *reply, Error *error) {
    unsigned parts =
        field_query_parts(input->spec) | (json_equals_at(input->spec, "model.field", "none") ? QUERY_DATA_WINDOWS : 0);
    return loaded_job_answer(input, parts, answer_plot, reply, error);
}
