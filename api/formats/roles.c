// What a summary says of the columns' roles and of the box, for jobs whose spec leaves them out.
#include <math.h>
#include <string.h>

#include "api/formats/dataset.h"
#include "api/spec/json.h"
#include "core/base/numbers.h"

// The guessed time scale comes from differences of positions, which coarse frames shorten.
static const double TIME_SCALE_TOLERANCE = 0.3;

static const char *const TRACK_ROLES[] = {"time", "object", "position", "class", "scene"};

bool dataset_is_table(const json_t *summary) {
    return json_object_get(summary, "columns") != NULL;
}

static bool is_sure(const json_t *summary, const char *role) {
    const json_t *unsure = json_at(summary, "guess.unsure");
    for (size_t i = 0; i < json_array_size(unsure); i++)
        if (strcmp(json_string_value(json_array_get(unsure, i)), role) == 0)
            return false;
    return unsure != NULL;
}

json_t *dataset_guess(const json_t *summary, const char *role) {
    return is_sure(summary, role) ? json_object_get(json_at(summary, "guess.columns"), role) : NULL;
}

static bool copy_role(json_t *columns, const json_t *summary, const char *role) {
    const json_t *guessed = json_object_get(json_at(summary, "guess.columns"), role);
    return !guessed || json_object_set_new(columns, role, json_deep_copy(guessed)) == 0;
}

static bool check_sure(const json_t *summary, const json_t *columns, Error *error) {
    if (!json_object_get(columns, "position"))
        return FAIL_FIELD(error, "/data/columns",
                          "tracks in this table need data.columns, such as {\"time\": \"frame\", \"object\": \"id\", "
                          "\"position\": [\"x\", \"y\"]}");
    if (json_object_get(summary, "frames") && !json_object_get(columns, "object") &&
        json_number_at(summary, "rows", 0) > json_number_at(summary, "frames", 0))
        return FAIL_FIELD(error, "/data/columns",
                          "the file has no id column to follow each atom from frame to frame; add id to the dump "
                          "command, or name the column that tells atoms apart in data.columns");
    for (size_t i = 0; i < COUNT_OF(TRACK_ROLES); i++) {
        if (is_sure(summary, TRACK_ROLES[i]))
            continue;
        Buffer guess = {0};
        json_write(&guess, columns);
        error_set(error, ERROR_INVALID,
                  "the file does not show for sure which column is the %s, so give data.columns; the best guess is "
                  "%.400s",
                  TRACK_ROLES[i], guess.failed ? "" : guess.data);
        buffer_free(&guess);
        return FAIL_AT(error, "/data/columns");
    }
    return true;
}

json_t *dataset_track_columns(const json_t *summary, double time_scale, Error *error) {
    json_t *columns = json_object();
    bool copied = columns != NULL;
    for (size_t i = 0; i < COUNT_OF(TRACK_ROLES); i++)
        copied = copied && copy_role(columns, summary, TRACK_ROLES[i]);
    double mismatch = log(time_scale / json_number_at(summary, "guess.time_scale", 1));
    if (fabs(mismatch) < TIME_SCALE_TOLERANCE && dataset_guess(summary, "velocity"))
        copied = copied && copy_role(columns, summary, "velocity");
    if ((copied || FAIL_NO_MEMORY(error)) && check_sure(summary, columns, error))
        return columns;
    json_decref(columns);
    return NULL;
}

bool dataset_box(const json_t *summary, double periods[BOX_AXES], Error *error) {
    for (size_t axis = 0; axis < BOX_AXES; axis++)
        periods[axis] = json_number_value(json_array_get(json_object_get(summary, "box"), axis));
    const char *problem = json_string_value(json_object_get(summary, "box_problem"));
    return !problem || FAIL(error, ERROR_INVALID, "%s", problem);
}
