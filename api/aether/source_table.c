// Tracks from a table with a row for each object at each time.
#include <math.h>
#include <string.h>
#include <strings.h>

#include "api/aether/labels.h"
#include "api/aether/source.h"
#include "api/formats/table.h"
#include "api/spec/json.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

typedef enum { TIME, OBJECT, POSITION, VELOCITY, HEADING, CLASS, SCENE, ROLE_COUNT } Role;

static const struct {
    const char *key;
    ColumnUse use;
} ROLES[ROLE_COUNT] = {
    {"time", COLUMN_TIMES},      {"object", COLUMN_LABELS}, {"position", COLUMN_NUMBERS}, {"velocity", COLUMN_NUMBERS},
    {"heading", COLUMN_NUMBERS}, {"class", COLUMN_LABELS},  {"scene", COLUMN_LABELS},
};

enum { MAX_COLUMNS = 4 + 3 * TRACKS_MAX_DIMS, POINTER_SIZE = 40 };
enum { BYTES_PER_CELL = 32, SORTING_BYTES_PER_ROW = 128 };
static const double LARGEST_RADIANS = 2 * M_PI + 0.01, LARGEST_EXACT_ID = 0x1p53;

// The columns that a spec names, role after role.
typedef struct {
    size_t count;
    ColumnRequest requests[MAX_COLUMNS];
    char pointers[MAX_COLUMNS][POINTER_SIZE];
    size_t first[ROLE_COUNT], width[ROLE_COUNT];
} Columns;

static void list_columns(const json_t *spec, Columns *columns) {
    *columns = (Columns){0};
    for (Role role = 0; role < ROLE_COUNT; role++) {
        const json_t *choice = json_object_get(json_at(spec, "data.columns"), ROLES[role].key);
        bool listed = json_is_array(choice), used = choice && !(role == CLASS && spec_hides_classes(spec));
        columns->first[role] = columns->count;
        columns->width[role] = listed ? json_array_size(choice) : used;
        for (size_t i = 0; i < columns->width[role]; i++) {
            char *pointer = columns->pointers[columns->count];
            text_format(pointer, POINTER_SIZE, listed ? "/data/columns/%s/%zu" : "/data/columns/%s", ROLES[role].key,
                        i);
            columns->requests[columns->count++] =
                (ColumnRequest){listed ? json_array_get(choice, i) : choice, ROLES[role].use, true, pointer};
        }
    }
}

static bool check_widths(const Columns *columns, Error *error) {
    size_t dims = columns->width[POSITION];
    for (Role role = VELOCITY; role <= HEADING; role++)
        if (columns->width[role] > 1 && columns->width[role] != dims) {
            error_set(error, ERROR_INVALID, "data.columns.%s needs %zu columns, as many as position", ROLES[role].key,
                      dims);
            return FAIL_AT(error, "/data/columns/%s", ROLES[role].key);
        }
    return true;
}

// A heading may be the velocity's own columns, and a class the object's or the scene's.
static bool find_columns(const Columns *columns, const json_t *summary, ColumnFacts *facts, Error *error) {
    for (size_t i = 0; i < columns->count; i++) {
        const ColumnRequest *request = &columns->requests[i];
        if (!dataset_column(summary, request->selector, request->use, &facts[i], error))
            return FAIL_AT(error, "%s", request->pointer);
        for (size_t earlier = 0; i < columns->first[HEADING] && earlier < i; earlier++)
            if (facts[earlier].index == facts[i].index)
                return FAIL_FIELD(error, request->pointer, "column \"%.60s\" is already used, at %s; pick another",
                                  facts[i].name, columns->pointers[earlier]);
    }
    return true;
}

static bool check_values(const json_t *spec, const Columns *columns, const ColumnFacts *facts, Error *error) {
    const ColumnFacts *time = &facts[columns->first[TIME]];
    if (time->min == time->max)
        return FAIL_FIELD(error, "/data/columns/time",
                          "the time column \"%.60s\" is %g in every row, so every track "
                          "has one row; pick the column with the time or frame",
                          time->name, time->min);
    for (size_t i = columns->first[POSITION]; i < columns->first[VELOCITY]; i++)
        if (facts[i].min == facts[i].max)
            return FAIL_FIELD(error, columns->pointers[i], "the coordinate \"%.60s\" is constant, %g in every row; %s",
                              facts[i].name, facts[i].min,
                              columns->width[POSITION] > 2 ? "leave it out, for tracks in 2-D"
                                                           : "pick one that varies");
    const ColumnFacts *angle = columns->width[HEADING] == 1 ? &facts[columns->first[HEADING]] : NULL;
    if (angle && !json_at(spec, "data.heading_unit") && fmax(angle->max, -angle->min) > LARGEST_RADIANS)
        return FAIL_FIELD(error, "/data/heading_unit",
                          "the heading \"%.60s\" runs from %g to %g, more than a turn in "
                          "radians; set data.heading_unit to \"degrees\" or \"radians\"",
                          angle->name, angle->min, angle->max);
    return true;
}

bool table_tracks_outline(json_t *spec, const json_t *summary, SourceOutline *outline, Error *error) {
    if (!json_at(spec, "data.columns"))
        return FAIL_FIELD(error, "/data/columns",
                          "tracks in a table need data.columns, such as {\"time\": \"frame\", "
                          "\"object\": \"id\", \"position\": [\"x\", \"y\"]}");
    Columns columns;
    ColumnFacts facts[MAX_COLUMNS];
    list_columns(spec, &columns);
    if (!check_widths(&columns, error) || !find_columns(&columns, summary, facts, error) ||
        !check_values(spec, &columns, facts, error))
        return false;
    size_t rows = (size_t)json_number_at(summary, "rows", 0);
    size_t cells = rows * json_array_size(json_object_get(summary, "columns"));
    // Ids are whole numbers, if numbers at all, so their range bounds the objects in a frame.
    const ColumnFacts *ids = &facts[columns.first[OBJECT]];
    double objects = fmin(fmin(ids->max - ids->min + 1, (double)rows), MAX_FRAME_OBJECTS);
    *outline = (SourceOutline){(int)columns.width[POSITION], rows, rows, (size_t)objects,
                               .loading_bytes = cells * BYTES_PER_CELL + rows * SORTING_BYTES_PER_ROW};
    return json_at(spec, "data.time_scale") || json_set_at(spec, "data.time_scale", json_integer(1)) ||
           FAIL_NO_MEMORY(error);
}

typedef struct {
    Columns columns;
    Table table;
    Arena arena;
} Reading;

// NULL when the spec gives this role no column.
static const TableColumn *role_column(const Reading *reading, Role role) {
    return reading->columns.width[role] ? &reading->table.columns[reading->columns.first[role]] : NULL;
}

static double *gather_vectors(Reading *reading, Role role) {
    const TableColumn *columns = role_column(reading, role);
    size_t rows = reading->table.rows, dims = reading->columns.width[role];
    double *vectors = columns ? ARENA_NEW(&reading->arena, double, rows *dims) : NULL;
    for (size_t row = 0; vectors && row < rows; row++)
        for (size_t axis = 0; axis < dims; axis++)
            vectors[row * dims + axis] = columns[axis].values[row];
    return vectors;
}

static double *gather_headings(Reading *reading, const json_t *spec) {
    if (reading->columns.width[HEADING] != 1)
        return gather_vectors(reading, HEADING);
    size_t rows = reading->table.rows, dims = reading->columns.width[POSITION];
    double unit = json_equals_at(spec, "data.heading_unit", "degrees") ? M_PI / 180 : 1;
    double *vectors = ARENA_NEW(&reading->arena, double, rows *dims);
    for (size_t row = 0; vectors && row < rows; row++) {
        double angle = unit * role_column(reading, HEADING)->values[row];
        vectors[row * dims] = cos(angle);
        vectors[row * dims + 1] = sin(angle);
    }
    return vectors;
}

static int32_t *gather_indices(Reading *reading, Role role) {
    const TableColumn *column = role_column(reading, role);
    int32_t *indices = column ? ARENA_NEW(&reading->arena, int32_t, reading->table.rows) : NULL;
    for (size_t row = 0; indices && row < reading->table.rows; row++)
        indices[row] = (int32_t)column->values[row];
    return indices;
}

// Classes that are all numbers keep their values; others go by the rank of their names.
static void gather_classes(Reading *reading, TrackRows *rows) {
    const TableColumn *column = role_column(reading, CLASS);
    if (!column)
        return;
    rows->classes_numeric = isfinite(column->label_numbers[column->label_count - 1]);
    double *classes = gather_vectors(reading, CLASS);
    for (size_t row = 0; classes && rows->classes_numeric && row < rows->count; row++)
        classes[row] = column->label_numbers[(size_t)classes[row]];
    rows->classes = classes;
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

static bool store_names(json_t *labels, const Reading *reading, bool classes_numeric) {
    json_t *axes = json_array();
    bool ok = json_object_set_new(labels, "axes", axes) == 0;
    for (size_t axis = 0; ok && axis < reading->columns.width[POSITION]; axis++)
        ok = json_array_append_new(axes, json_string(role_column(reading, POSITION)[axis].name)) == 0;
    return ok && json_object_set_new(labels, "object_column", json_string(role_column(reading, OBJECT)->name)) == 0 &&
           store_labels(labels, "objects", role_column(reading, OBJECT)) &&
           store_labels(labels, "scenes", role_column(reading, SCENE)) &&
           (classes_numeric || store_labels(labels, "classes", role_column(reading, CLASS)));
}

static bool refuse_repeat(const Reading *reading, const RepeatedRows *repeated, Error *error) {
    const TableColumn *objects = role_column(reading, OBJECT), *times = role_column(reading, TIME);
    const char *object = objects->labels[(size_t)objects->values[repeated->first]];
    double first = times->values[repeated->first], second = times->values[repeated->second];
    unsigned one = reading->table.lines[repeated->first], other = reading->table.lines[repeated->second];
    if (first == second)
        return FAIL_FIELD(
            error, "/data/columns/object",
            "object %.60s of column \"%.60s\" is repeated at time %.15g, on lines %u and %u; remove one, or "
            "if the file holds several recordings, name the column that tells them apart as \"scene\"",
            object, objects->name, first, one, other);
    return FAIL_FIELD(
        error, "/data/columns/time",
        "object %.60s of column \"%.60s\" is repeated within one frame, at times %.15g and %.15g on lines %u "
        "and %u; a frame is the commonest step of \"%.60s\", so resample the tracks to even times",
        object, objects->name, first, second, one, other, times->name);
}

static bool differ_only_in_typing(const char *one, const char *other) {
    size_t shared = MIN(strlen(one), strlen(other));
    return strncasecmp(one, other, shared) == 0 && one[shared + strspn(one + shared, ". ")] == '\0' &&
           other[shared + strspn(other + shared, ". ")] == '\0';
}

// An object may change its class, but a change from "car" to "Car" or "car." is more likely a slip.
static bool check_class_names(const Tracks *tracks, const Reading *reading, Error *error) {
    const TableColumn *classes = role_column(reading, CLASS);
    for (size_t row = 0; classes && !tracks->classes_numeric && row < tracks->row_count; row++) {
        if (tracks->next[row] == NO_ROW)
            continue;
        const char *now = classes->labels[(size_t)tracks->class_values[tracks->classes[row]]];
        const char *then = classes->labels[(size_t)tracks->class_values[tracks->classes[tracks->next[row]]]];
        if (now != then && differ_only_in_typing(now, then))
            return FAIL_FIELD(error, "/data/columns/class",
                              "object %.60s changes from \"%.60s\" to \"%.60s\" in column \"%.60s\"; spell one class "
                              "the same way throughout, or give two classes names that differ more",
                              role_column(reading, OBJECT)->labels[tracks->objects[row]], now, then, classes->name);
    }
    return true;
}

static bool build_tracks(Source *source, Reading *reading, const json_t *spec, const Thinning *thinning, Error *error) {
    source->rows_read = reading->table.rows;
    source->rows_skipped = reading->table.rows_skipped;
    if (reading->table.rows == 0)
        return FAIL_FIELD(error, "/data/columns", "no row has a value in every one of the columns named");
    TrackRows rows = {
        .count = reading->table.rows,
        .dims = (int)reading->columns.width[POSITION],
        .times = role_column(reading, TIME)->values,
        .time_scale = json_number_at(spec, "data.time_scale", 1),
        .objects = gather_indices(reading, OBJECT),
        .scenes = gather_indices(reading, SCENE),
        .vectors = {gather_vectors(reading, POSITION), gather_vectors(reading, VELOCITY),
                    gather_headings(reading, spec)},
    };
    gather_classes(reading, &rows);
    if (reading->arena.failed || !store_names(source->labels, reading, rows.classes_numeric))
        return FAIL_NO_MEMORY(error);
    RepeatedRows repeated;
    if (tracks_from_rows(&source->tracks, &rows, thinning, &repeated, error))
        return check_class_names(&source->tracks, reading, error);
    return repeated.found ? refuse_repeat(reading, &repeated, error) : FAIL_AT(error, "/data/columns");
}

bool table_tracks_load(Source *source, const JobInput *input, const Thinning *thinning, Error *error) {
    Reading reading = {0};
    list_columns(input->spec, &reading.columns);
    if (!table_read(input->datasets.items, reading.columns.requests, reading.columns.count, &reading.table, error))
        return false;
    bool ok = build_tracks(source, &reading, input->spec, thinning, error);
    arena_free(&reading.arena);
    table_free(&reading.table);
    return ok;
}
