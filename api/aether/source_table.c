// Tracks from a table: a long one, with a row for each object at each time, or a wide one, with a row for each time.
#include <math.h>
#include <string.h>
#include <strings.h>

#include "api/aether/columns.h"
#include "api/aether/labels.h"
#include "api/aether/source.h"
#include "api/spec/json.h"
#include "core/aether/tracks/frame_clock.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

enum { BYTES_PER_CELL = 32, SORTING_BYTES_PER_ROW = 128 };
static const double LARGEST_EXACT_ID = 0x1p53;

static bool fill_defaults(json_t *spec, const json_t *summary, Error *error) {
    if (!json_at(spec, "data.time_scale") && !json_set_at(spec, "data.time_scale", json_integer(1)))
        return FAIL_NO_MEMORY(error);
    if (json_at(spec, "data.columns"))
        return true;
    json_t *guessed = dataset_track_columns(summary, json_number_at(spec, "data.time_scale", 1), error);
    return guessed && (json_set_at(spec, "data.columns", guessed) || FAIL_NO_MEMORY(error));
}

static SourceOutline outline_columns(const TrackColumns *columns, const json_t *summary) {
    size_t lines = (size_t)json_number_at(summary, "rows", 0), rows = lines * columns->objects;
    size_t cells = lines * json_array_size(json_object_get(summary, "columns"));
    double objects = (double)columns->objects;
    if (columns->roles[ROLE_OBJECT].width) { // ids are whole numbers, if numbers at all, so their range bounds a frame
        const ColumnFacts *ids = &columns->facts[columns->roles[ROLE_OBJECT].first];
        objects = fmin(fmin(ids->max - ids->min + 1, (double)rows), MAX_FRAME_OBJECTS);
    }
    return (SourceOutline){.dims = columns->dims,
                           .rows = rows,
                           .frames = lines,
                           .largest_frame = (size_t)objects,
                           .loading_bytes = cells * BYTES_PER_CELL + rows * SORTING_BYTES_PER_ROW};
}

bool table_tracks_outline(json_t *spec, const json_t *summary, SourceOutline *outline, Error *error) {
    TrackColumns columns;
    Arena arena = {0};
    bool ok = fill_defaults(spec, summary, error) && track_columns_find(&columns, spec, summary, &arena, error);
    if (ok)
        *outline = outline_columns(&columns, summary);
    arena_free(&arena);
    return ok;
}

// One object in one row of the table, with all of its values.
typedef struct {
    uint32_t row, object;
} Entry;

typedef struct {
    const json_t *spec, *summary;
    TrackColumns columns;
    Table table;
    size_t count;
    Entry *entries; // [count]
    Arena arena;
} Reading;

// NULL when the spec gives this role no column.
static const TableColumn *role_column(const Reading *reading, Role role, size_t object) {
    return reading->columns.roles[role].width ? &reading->table.columns[track_column(&reading->columns, role, object)]
                                              : NULL;
}

static bool is_complete(const Reading *reading, Entry entry) {
    for (Role role = 0; role < ROLE_COUNT; role++)
        for (size_t axis = 0; axis < reading->columns.roles[role].width; axis++)
            if (isnan(role_column(reading, role, entry.object)[axis].values[entry.row]))
                return false;
    return true;
}

static bool list_entries(Reading *reading) {
    reading->entries = ARENA_NEW(&reading->arena, Entry, reading->table.rows * reading->columns.objects);
    for (uint32_t row = 0; reading->entries && row < reading->table.rows; row++)
        for (uint32_t object = 0; object < reading->columns.objects; object++)
            if (is_complete(reading, (Entry){row, object}))
                reading->entries[reading->count++] = (Entry){row, object};
    return reading->entries;
}

// [entries][the role's width], or NULL when it has no column.
static double *gather(Reading *reading, Role role) {
    size_t width = reading->columns.roles[role].width;
    double *values = width ? arena_alloc(&reading->arena, reading->count, width * sizeof *values) : NULL;
    for (size_t i = 0; values && i < reading->count; i++)
        for (size_t axis = 0; axis < width; axis++)
            values[i * width + axis] =
                role_column(reading, role, reading->entries[i].object)[axis].values[reading->entries[i].row];
    return values;
}

static double *gather_headings(Reading *reading) {
    double *given = gather(reading, ROLE_HEADING);
    if (!given || reading->columns.roles[ROLE_HEADING].width > 1)
        return given;
    size_t dims = (size_t)reading->columns.dims;
    double unit = json_equals_at(reading->spec, "data.heading_unit", "degrees") ? M_PI / 180 : 1;
    double *vectors = arena_alloc(&reading->arena, reading->count, dims * sizeof *vectors);
    for (size_t i = 0; vectors && i < reading->count; i++) {
        vectors[i * dims] = cos(unit * given[i]);
        vectors[i * dims + 1] = sin(unit * given[i]);
    }
    return vectors;
}

static size_t label_index(const TableColumn *column, size_t row) {
    return column ? (size_t)column->values[row] : 0;
}

static int32_t *gather_indices(Reading *reading, Role role) {
    const TableColumn *column = role_column(reading, role, 0);
    int32_t *indices = ARENA_NEW(&reading->arena, int32_t, reading->count);
    for (size_t i = 0; indices && i < reading->count; i++) {
        Entry entry = reading->entries[i];
        indices[i] = (int32_t)(label_index(column, entry.row) + (role == ROLE_OBJECT ? entry.object : 0));
    }
    return indices;
}

// Without a time column, a row's frame is the number of rows before it that have its scene and object.
static double *gather_times(Reading *reading) {
    if (reading->columns.roles[ROLE_TIME].width)
        return gather(reading, ROLE_TIME);
    const TableColumn *scenes = role_column(reading, ROLE_SCENE, 0), *objects = role_column(reading, ROLE_OBJECT, 0);
    uint64_t *keys = ARENA_NEW(&reading->arena, uint64_t, reading->table.rows);
    double *frames = ARENA_NEW(&reading->arena, double, reading->table.rows);
    double *times = ARENA_NEW(&reading->arena, double, reading->count);
    if (reading->arena.failed)
        return NULL;
    for (size_t row = 0; row < reading->table.rows; row++)
        keys[row] = (uint64_t)label_index(scenes, row) << 32 | label_index(objects, row);
    if (!count_repeats(keys, reading->table.rows, frames, &reading->arena))
        return NULL;
    for (size_t i = 0; i < reading->count; i++)
        times[i] = frames[reading->entries[i].row];
    return times;
}

static json_t *label_json(const TableColumn *column, size_t index) {
    double number = column->label_numbers[index];
    return fabs(number) < LARGEST_EXACT_ID ? label_number(number) : json_string(column->labels[index]);
}

static bool store_labels(json_t *labels, const char *key, const TableColumn *column) {
    json_t *list = column ? json_array() : NULL;
    bool ok = !column || json_object_set_new(labels, key, list) == 0;
    for (size_t index = 0; ok && column && index < column->label_count; index++)
        ok = json_array_append_new(list, label_json(column, index)) == 0;
    return ok;
}

// A wide table's objects go by the titles of their first columns.
static bool store_titles(json_t *labels, const Reading *reading) {
    bool wide = reading->columns.objects > 1;
    json_t *titles = json_array();
    bool ok = json_object_set_new(labels, wide ? "objects" : "axes", titles) == 0;
    for (size_t i = 0; ok && i < (wide ? reading->columns.objects : (size_t)reading->columns.dims); i++) {
        const TableColumn *column =
            wide ? role_column(reading, ROLE_POSITION, i) : role_column(reading, ROLE_POSITION, 0) + i;
        ok = json_array_append_new(titles, json_string(column->name)) == 0;
    }
    return ok;
}

// What the summary says of a role's first column, or NULL.
static const json_t *role_details(const Reading *reading, Role role) {
    const RoleColumns *own = &reading->columns.roles[role];
    const json_t *details = json_object_get(reading->summary, "column_details");
    return own->width ? json_array_get(details, reading->columns.facts[own->first].index) : NULL;
}

static bool store_units(Source *source, const Reading *reading) {
    const json_t *time = role_details(reading, ROLE_TIME);
    source->dated = json_equals_at(time, "type", "time");
    bool in_seconds = source->dated || json_number_at(reading->spec, "data.time_scale", 1) != 1;
    json_t *units =
        json_pack("{sO* ss* sO*}", "length_unit", json_object_get(role_details(reading, ROLE_POSITION), "unit"),
                  "time_unit", in_seconds ? "s" : json_string_value(json_object_get(time, "unit")), "time_origin",
                  json_object_get(time, "origin"));
    return json_object_update_new(source->labels, units) == 0;
}

static bool store_names(Source *source, const Reading *reading) {
    json_t *labels = source->labels;
    const TableColumn *objects = role_column(reading, ROLE_OBJECT, 0);
    return store_titles(labels, reading) && store_units(source, reading) &&
           (!objects || json_object_set_new(labels, "object_column", json_string(objects->name)) == 0) &&
           store_labels(labels, "objects", objects) &&
           store_labels(labels, "scenes", role_column(reading, ROLE_SCENE, 0)) &&
           store_labels(labels, "classes", role_column(reading, ROLE_CLASS, 0));
}

static bool refuse_repeat(const Reading *reading, const RepeatedRows *repeated, Error *error) {
    const TableColumn *objects = role_column(reading, ROLE_OBJECT, 0), *times = role_column(reading, ROLE_TIME, 0);
    size_t row = reading->entries[repeated->first].row, later = reading->entries[repeated->second].row;
    double first = times->values[row], second = times->values[later];
    unsigned one = reading->table.lines[row], other = reading->table.lines[later];
    char subject[160] = "a row";
    if (objects)
        text_format(subject, sizeof subject, "object %.60s of column \"%.60s\"",
                    objects->labels[label_index(objects, row)], objects->name);
    if (first == second)
        return FAIL_FIELD(
            error, "/data/columns/object",
            "%s is repeated at time %.15g, on lines %u and %u; remove one, or if the file holds several %s", subject,
            first, one, other,
            objects || reading->columns.objects > 1 ? "recordings, name the column that tells them apart as \"scene\""
                                                    : "tracks, name the column that tells them apart as \"object\"");
    return FAIL_FIELD(error, "/data/columns/time",
                      "%s is repeated within one frame, at times %.15g and %.15g on lines %u and %u; a frame is the "
                      "commonest step of \"%.60s\", so resample the tracks to even times",
                      subject, first, second, one, other, times->name);
}

static bool differ_only_in_typing(const char *one, const char *other) {
    size_t shared = MIN(strlen(one), strlen(other));
    return strncasecmp(one, other, shared) == 0 && one[shared + strspn(one + shared, ". ")] == '\0' &&
           other[shared + strspn(other + shared, ". ")] == '\0';
}

// An object may change its class, but a change from "car" to "Car" or "car." is more likely a slip.
static bool check_class_names(const Tracks *tracks, const Reading *reading, Error *error) {
    const TableColumn *classes = role_column(reading, ROLE_CLASS, 0), *objects = role_column(reading, ROLE_OBJECT, 0);
    for (size_t row = 0; classes && row < tracks->row_count; row++) {
        if (tracks->next[row] == NO_ROW)
            continue;
        const char *now = classes->labels[(size_t)tracks->class_values[tracks->classes[row]]];
        const char *then = classes->labels[(size_t)tracks->class_values[tracks->classes[tracks->next[row]]]];
        if (now != then && differ_only_in_typing(now, then))
            return FAIL_FIELD(error, "/data/columns/class",
                              "%s%.60s changes from \"%.60s\" to \"%.60s\" in column \"%.60s\"; spell one class "
                              "the same way throughout, or give two classes names that differ more",
                              objects ? "object " : "a track", objects ? objects->labels[tracks->objects[row]] : "",
                              now, then, classes->name);
    }
    return true;
}

static bool build_tracks(Source *source, Reading *reading, const Thinning *thinning, Error *error) {
    if (!list_entries(reading))
        return FAIL_NO_MEMORY(error);
    source->rows_read = reading->count;
    source->rows_skipped =
        (reading->table.rows + reading->table.rows_skipped) * reading->columns.objects - reading->count;
    if (reading->count == 0)
        return FAIL_FIELD(error, "/data/columns", "no row has a value in every one of the columns named");
    TrackRows rows = {
        .count = reading->count,
        .dims = reading->columns.dims,
        .times = gather_times(reading),
        .time_scale = json_number_at(reading->spec, "data.time_scale", 1),
        .objects = gather_indices(reading, ROLE_OBJECT),
        .scenes = gather_indices(reading, ROLE_SCENE),
        .vectors = {.positions = gather(reading, ROLE_POSITION),
                    .velocities = gather(reading, ROLE_VELOCITY),
                    .headings = gather_headings(reading),
                    .responses = gather(reading, ROLE_RESPONSE),
                    .strengths = gather(reading, ROLE_STRENGTH)},
        .classes = gather(reading, ROLE_CLASS),
    };
    if (reading->arena.failed || !store_names(source, reading))
        return FAIL_NO_MEMORY(error);
    RepeatedRows repeated;
    if (tracks_from_rows(&source->tracks, &rows, thinning, &repeated, error))
        return check_class_names(&source->tracks, reading, error);
    return repeated.found ? refuse_repeat(reading, &repeated, error) : FAIL_AT(error, "/data/columns");
}

bool table_tracks_load(Source *source, const json_t *spec, const JobDataset *dataset, const Thinning *thinning,
                       Error *error) {
    Reading reading = {.spec = spec, .summary = dataset->summary};
    bool ok = track_columns_find(&reading.columns, spec, dataset->summary, &reading.arena, error) &&
              table_read(dataset, reading.columns.requests, reading.columns.count, &reading.table, error) &&
              build_tracks(source, &reading, thinning, error);
    arena_free(&reading.arena);
    table_free(&reading.table);
    return ok;
}
