// GET predictions: the test forecasts as columns.
#include <string.h>

#include "api/aether/labels.h"
#include "api/aether/loaded_job.h"
#include "api/aether/queries.h"
#include "api/aether/shapes.h"
#include "api/formats/csv.h"
#include "api/spec/json.h"
#include "core/aether/tracks/box.h"
#include "core/base/numbers.h"

enum { LIVE_POINTS = 20000 }; // forecast on request, for a model that was not scored
enum { MAX_SAMPLES = 1000 };

static const Option PARAMETERS[] = {
    {"window", OPTION_INTEGER, "Only this window, from 0, and with the history that it observed.", .max = 1e9},
    {"samples", OPTION_INTEGER, "With `window`: random futures to draw.", .max = MAX_SAMPLES},
    FORMAT_OPTION,
    {0},
};

const Option PREDICTIONS_PARAMETERS = {.type = OPTION_OBJECT, .members = PARAMETERS};

static const Option HISTORY[] = {
    {"time", OPTION_LIST, "As in the data.", .required = true, .item = &NUMBER},
    {"object", OPTION_LIST, "Everyone present, scored or not.", .required = true, .item = &LABEL},
    {"x", OPTION_LIST, "The observed position.", .required = true, .item = &NUMBER},
    {"y", OPTION_LIST, "The observed position, from 2-D on.", .item = &NUMBER},
    {"z", OPTION_LIST, "The observed position, in 3-D.", .item = &NUMBER},
    {0},
};

static const Option SAMPLE[] = {
    {"x", OPTION_LIST, "A row for each of the forecast's.", .required = true, .item = &NUMBER_OR_NULL},
    {"y", OPTION_LIST, "From 2-D on.", .item = &NUMBER_OR_NULL},
    {"z", OPTION_LIST, "In 3-D.", .item = &NUMBER_OR_NULL},
    {0},
};

static const Option REPLY[] = {
    {"window_count", OPTION_INTEGER, "The windows on offer: all of the test part's, or evenly spread ones.",
     .required = true},
    {"scene", OPTION_LIST, "A row for each scored object at each step of each window.", .required = true,
     .item = &LABEL},
    {"origin_time", OPTION_LIST, "The last observed time, as in the data.", .required = true, .item = &NUMBER},
    {"time", OPTION_LIST, "The time forecast.", .required = true, .item = &NUMBER},
    {"object", OPTION_LIST, "The object's id in the data.", .required = true, .item = &LABEL},
    {"x", OPTION_LIST, "The forecast position.", .required = true, .item = &NUMBER_OR_NULL},
    {"y", OPTION_LIST, "The forecast position, from 2-D on.", .item = &NUMBER_OR_NULL},
    {"z", OPTION_LIST, "The forecast position, in 3-D.", .item = &NUMBER_OR_NULL},
    {"true_x", OPTION_LIST, "What happened.", .required = true, .item = &NUMBER},
    {"true_y", OPTION_LIST, "What happened, from 2-D on.", .item = &NUMBER},
    {"true_z", OPTION_LIST, "What happened, in 3-D.", .item = &NUMBER},
    {"history", OPTION_OBJECT, "With `window`: the observed frames, as columns.", .members = HISTORY},
    {"samples", OPTION_LIST, "Where asked for: random futures.",
     .item = &(const Option){.type = OPTION_OBJECT, .members = SAMPLE}},
    {"axis_names", OPTION_LIST, "What the data calls each coordinate.", .required = true, .item = &TEXT},
    {"box", OPTION_LIST,
     "The period along each axis, if there is any. Forecasts, and what happened, go on past its sides.",
     .item = &NUMBER_OR_NULL},
    {"time_origin", OPTION_STRING, "For dates: the one that the times count seconds from."},
    UNIT_OPTIONS,
    {0},
};

const Option PREDICTIONS_REPLY = {.type = OPTION_OBJECT, .members = REPLY};

// One object at one time.
typedef struct {
    const TrackFrame *origin, *frame;
    int32_t row;
    double forecast[TRACKS_MAX_DIMS];
    double truth[TRACKS_MAX_DIMS];
} Entry;

typedef struct {
    const LoadedJob *loaded;
    size_t count;
    Entry *entries;
} Entries;

typedef enum { SCENE, ORIGIN_TIME, TIME, OBJECT, FORECAST, TRUTH } Quantity;

typedef struct {
    const char *name;
    Quantity quantity;
    int axis;
} Column;

static const Column FORECAST_COLUMNS[] = {
    {"scene", SCENE},
    {"origin_time", ORIGIN_TIME},
    {"time", TIME},
    {"object", OBJECT},
    {"x", FORECAST, 0},
    {"y", FORECAST, 1},
    {"z", FORECAST, 2},
    {"true_x", TRUTH, 0},
    {"true_y", TRUTH, 1},
    {"true_z", TRUTH, 2},
    {0},
};

static const Column HISTORY_COLUMNS[] = {
    {"time", TIME}, {"object", OBJECT}, {"x", TRUTH, 0}, {"y", TRUTH, 1}, {"z", TRUTH, 2}, {0},
};

static const Column SAMPLE_COLUMNS[] = {{"x", FORECAST, 0}, {"y", FORECAST, 1}, {"z", FORECAST, 2}, {0}};

// A number, or for scenes and objects an index into their labels.
static double cell(const Tracks *tracks, const Entry *entry, const Column *column) {
    switch (column->quantity) {
    case SCENE:
        return tracks->scenes[entry->frame->scene].id;
    case ORIGIN_TIME:
        return entry->origin->time;
    case TIME:
        return entry->frame->time;
    case OBJECT:
        return tracks->objects[entry->row];
    case FORECAST:
        return entry->forecast[column->axis];
    default:
        return entry->truth[column->axis];
    }
}

// NULL for a column of plain numbers.
static const json_t *column_labels(const LoadedJob *loaded, const Column *column) {
    const char *key = column->quantity == SCENE ? "scenes" : column->quantity == OBJECT ? "objects" : NULL;
    return key ? json_object_get(loaded->query_data.labels, key) : NULL;
}

static void write_json_columns(Buffer *out, const Entries *entries, const Column *columns) {
    for (const Column *column = columns; column->name; column++) {
        if (column->axis >= entries->loaded->dims)
            continue;
        const json_t *labels = column_labels(entries->loaded, column);
        buffer_printf(out, "%s\"%s\":[", column == columns ? "" : ",", column->name);
        for (size_t i = 0; i < entries->count; i++) {
            buffer_append(out, ",", i > 0);
            label_write_json(out, labels, cell(&entries->loaded->query_data.tracks, &entries->entries[i], column));
        }
        buffer_puts(out, "]");
    }
}

static void write_csv(Buffer *out, const Entries *entries) {
    const LoadedJob *loaded = entries->loaded;
    const json_t *labels[COUNT_OF(FORECAST_COLUMNS)];
    CsvWriter csv = {out};
    for (const Column *column = FORECAST_COLUMNS; column->name; column++) {
        labels[column - FORECAST_COLUMNS] = column_labels(loaded, column);
        if (column->axis < loaded->dims)
            csv_text(&csv, column->name);
    }
    csv_end_row(&csv);
    for (size_t i = 0; i < entries->count; i++) {
        for (const Column *column = FORECAST_COLUMNS; column->name; column++)
            if (column->axis < loaded->dims)
                label_write_csv(&csv, labels[column - FORECAST_COLUMNS],
                                cell(&loaded->query_data.tracks, &entries->entries[i], column));
        csv_end_row(&csv);
    }
}

static Entry entry_at(const Tracks *tracks, const TrackFrame *origin, const TrackFrame *frame, int32_t row) {
    Entry entry = {.origin = origin, .frame = frame, .row = row};
    memcpy(entry.truth, tracks->positions + (size_t)row * (size_t)tracks->dims, (size_t)tracks->dims * sizeof(double));
    return entry;
}

static void add_forecasts(Entries *entries, size_t window, const double *forecast) {
    const QueryData *data = &entries->loaded->query_data;
    const Tracks *tracks = &data->tracks;
    const TrackFrame *origin = &tracks->frames[data->windows.origins[window]];
    for (int32_t index = 0; index < origin->row_count; index++) {
        Entry entry = entry_at(tracks, origin, origin, origin->first_row + index);
        if (!window_scores(tracks, data->windows.horizon, entry.row))
            continue;
        for (int step = 0; step < data->windows.horizon.predict; step++) {
            entry.frame++;
            entry.row = tracks->next[entry.row];
            memcpy(entry.forecast, forecast + ((size_t)step * origin->row_count + index) * tracks->dims,
                   (size_t)tracks->dims * sizeof *forecast);
            tracks_follow_position(tracks, entry.row, entry.truth);
            entries->entries[entries->count++] = entry;
        }
    }
}

// Lists the `span` windows from `first`, or an even spread of them where they have to be forecast now.
static bool list_forecasts(LoadedJob *loaded, size_t first, size_t span, Entries *entries, Error *error) {
    const QueryData *data = &loaded->query_data;
    size_t points = (data->first_forecast[first + span] - data->first_forecast[first]) / (size_t)loaded->dims;
    size_t count = data->forecasts || points == 0 ? span : CLAMP(span * LIVE_POINTS / points, 1, span);
    *entries = (Entries){.loaded = loaded, .entries = ARENA_NEW(&loaded->arena, Entry, points)};
    if (!entries->entries)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        size_t window = first + i * span / count;
        if (!data->forecasts && !loaded_job_observe_window(loaded, window, error))
            return false;
        const double *forecast = data->forecasts ? data->forecasts + data->first_forecast[window]
                                                 : loaded_job_forecast_window(loaded, window, 0, error);
        if (!forecast)
            return false;
        add_forecasts(entries, window, forecast);
    }
    return true;
}

// Reuses the window's entries.
static bool write_samples(Buffer *out, LoadedJob *loaded, size_t window, size_t samples, Entries *entries,
                          Error *error) {
    const size_t *offsets = loaded->query_data.first_forecast + window;
    if (!loaded_job_check_samples(loaded, samples, error))
        return false;
    if (samples * (offsets[1] - offsets[0]) > (size_t)MAX_FORECAST_POINTS * (size_t)loaded->dims)
        return FAIL_FIELD(error, "/samples", "%zu samples of this window are more than the limit of %d points", samples,
                          MAX_FORECAST_POINTS);
    if (!loaded_job_observe_window(loaded, window, error))
        return false;
    buffer_puts(out, ",\"samples\":[");
    for (size_t sample = 1; sample <= samples; sample++) {
        const double *forecast = loaded_job_forecast_window(loaded, window, sample, error);
        if (!forecast)
            return false;
        entries->count = 0;
        add_forecasts(entries, window, forecast);
        buffer_puts(out, sample > 1 ? ",{" : "{");
        write_json_columns(out, entries, SAMPLE_COLUMNS);
        buffer_puts(out, "}");
    }
    buffer_puts(out, "]");
    return true;
}

static void write_setting(Buffer *out, const LoadedJob *loaded) {
    const QueryData *data = &loaded->query_data;
    labels_write_axes(out, data->labels, loaded->dims);
    labels_write_units(out, data->labels);
    write_member(out, data->labels, "time_origin");
    if (box_is_periodic(data->survey.box, loaded->dims)) {
        json_t *box = box_json(data->survey.box, loaded->dims);
        write_key(out, "box");
        json_write(out, box);
        json_decref(box);
    }
}

static void write_history(Buffer *out, LoadedJob *loaded, size_t window) {
    const Tracks *tracks = &loaded->query_data.tracks;
    size_t origin = (size_t)loaded->query_data.windows.origins[window];
    const TrackFrame *last = &tracks->frames[origin];
    const TrackFrame *first = last - tracks_frames_behind(tracks, origin, loaded->settings.horizon.observe - 1);
    Entries history = {
        loaded, .entries = ARENA_NEW(&loaded->arena, Entry, last->first_row + last->row_count - first->first_row)};
    for (const TrackFrame *frame = first; history.entries && frame <= last; frame++)
        for (int32_t row = frame->first_row; row < frame->first_row + frame->row_count; row++)
            history.entries[history.count++] = entry_at(tracks, last, frame, row);
    buffer_puts(out, ",\"history\":{");
    write_json_columns(out, &history, HISTORY_COLUMNS);
    buffer_puts(out, "}");
}

static bool answer_predictions(LoadedJob *loaded, Buffer *reply, Error *error) {
    const json_t *parameters = loaded->input->parameters;
    bool single = json_object_get(parameters, "window");
    size_t window = (size_t)json_number_at(parameters, "window", 0), count = loaded->query_data.windows.count;
    size_t samples = (size_t)json_number_at(parameters, "samples", 0);
    if (samples > 0 && !single)
        return FAIL_FIELD(error, "/samples", "samples are drawn for one window; give window too");
    if (single && count == 0)
        return FAIL_FIELD(error, "/window", "there is no window: no test track is long enough to forecast");
    if (single && window >= count)
        return FAIL_FIELD(error, "/window", "there is no window %zu; they run from 0 to %zu", window, count - 1);
    Entries entries;
    if (!list_forecasts(loaded, window, single ? 1 : count, &entries, error))
        return false;
    if (csv_is_wanted(parameters)) {
        write_csv(reply, &entries);
        return true;
    }
    buffer_printf(reply, "{\"window_count\":%zu,", count);
    write_json_columns(reply, &entries, FORECAST_COLUMNS);
    if (single)
        write_history(reply, loaded, window);
    if (samples > 0 && !write_samples(reply, loaded, window, samples, &entries, error))
        return false;
    write_setting(reply, loaded);
    buffer_puts(reply, "}");
    return true;
}

bool query_predictions(const QueryInput *input, Buffer *reply, Error *error) {
    return loaded_job_answer(input, QUERY_DATA_WINDOWS | (input->is_best ? QUERY_DATA_FORECASTS : 0),
                             answer_predictions, reply, error);
}
