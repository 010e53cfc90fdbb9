// The field at posted points, and on a grid over the data.
#include "api/aether/labels.h"
#include "api/aether/plane.h"
#include "api/aether/queries.h"
#include "api/aether/shapes.h"
#include "api/formats/csv.h"
#include "api/spec/json.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

enum { MAX_RESOLUTION = 3162 }; // its square is within QUERY_POINTS_CEILING

static const Option POINTS_BODY[] = {
    {"positions", OPTION_LIST, "[points][dims]", .required = true, .min = 1, .max = QUERY_POINTS_CEILING,
     .item = &VECTOR},
    {"velocities", OPTION_LIST, "[points][dims]; by default at rest.", .max = QUERY_POINTS_CEILING, .item = &VECTOR},
    {"class", OPTION_EITHER, "The objects' class; by default 1, or else the first.", .members = LABEL_FORMS},
    {"times", OPTION_LIST, "For a varying field: [points], in seconds; by default the middle of the data.",
     .max = QUERY_POINTS_CEILING, .item = &NUMBER},
    {"scene", OPTION_EITHER, "For a dynamic field: a scene's id in the data; by default the first of the test part.",
     .members = LABEL_FORMS, .excludes = "history"},
    {"history", OPTION_OBJECT, "For a dynamic field: a scene as predict takes it.", .members = SCENE_MEMBERS,
     .excludes = "scene"},
    {0},
};

const Option FIELD_POINTS_BODY = {.type = OPTION_OBJECT, .members = POINTS_BODY};

// clang-format off
#define SAMPLE_OPTIONS \
    {"units", OPTION_STRING, "A drift velocity when overdamped. A latent field may be turned, flipped or scaled.", \
     .required = true, .choices = FORCE_UNITS}, \
    {"field", OPTION_LIST, "[points][dims], for a response of 1.", .required = true, .item = &VECTOR_OR_NULL}, \
    {"stderr", OPTION_LIST, "Its standard error, shaped like it.", .item = &VECTOR_OR_NULL}, \
    {"support", OPTION_LIST, "From 0 to 1; it falls as the error rises, and away from the data.", \
     .required = true, .item = &NUMBER_OR_NULL}, \
    {"support_threshold", OPTION_NUMBER, "Below this support, do not trust the field.", .required = true}, \
    {"truth", OPTION_LIST, "The true field, where it is known.", .item = &VECTOR_OR_NULL}, \
    {"class", OPTION_EITHER, "The class that was used, if there are any.", .members = LABEL_FORMS}, \
    {"scene", OPTION_EITHER, "The scene that was used, for a dynamic field.", .members = LABEL_FORMS}, \
    UNIT_OPTIONS
// clang-format on

static const Option POINTS_REPLY[] = {SAMPLE_OPTIONS, {0}};

const Option FIELD_POINTS_REPLY = {.type = OPTION_OBJECT, .members = POINTS_REPLY};

static const Option GRID_PARAMETERS[] = {
    {"resolution", OPTION_INTEGER, "Points along each side.", "32", .min = 2, .max = MAX_RESOLUTION},
    PLANE_OPTIONS,
    FORMAT_OPTION,
    {0},
};

const Option FIELD_GRID_PARAMETERS = {.type = OPTION_OBJECT, .members = GRID_PARAMETERS};

static const Option GRID[] = {
    {"columns", OPTION_INTEGER, "Points in a row. They are listed row by row, from the lowest.", .required = true},
    {"rows", OPTION_INTEGER, "Rows of points; one in 1-D.", .required = true},
    {"axes", OPTION_LIST, "The coordinates, from 0, that run across and up.", .required = true, .item = &WHOLE_NUMBER},
    {0},
};

static const Option SLICE[] = {
    {"axis", OPTION_STRING, "The axis that the slice is across.", .required = true, .choices = AXIS_NAMES},
    {"at", OPTION_NUMBER, "Where along it.", .required = true, .nullable = true},
    {"range", OPTION_LIST, "The data's span along it.", .required = true, .item = &NUMBER_OR_NULL},
    {0},
};

static const Option GRID_REPLY[] = {
    SAMPLE_OPTIONS,
    {"positions", OPTION_LIST, "[points][dims]", .required = true, .item = &VECTOR_OR_NULL},
    {"potential", OPTION_LIST, "[points]: minus its gradient is nearest to the field. Null without support.",
     .item = &NUMBER_OR_NULL},
    {"circulation", OPTION_NUMBER, "The RMS of what the potential leaves out, as a share of the field's.",
     .nullable = true},
    {"time", OPTION_NUMBER, "The time that was used, for a varying field."},
    {"times", OPTION_LIST, "The first and last time of the data, for a varying field.", .item = &NUMBER},
    {"grid", OPTION_OBJECT, "How the points are laid out.", .required = true, .members = GRID},
    {"slice", OPTION_OBJECT, "In 3-D, the plane of the grid.", .members = SLICE},
    {"axis_names", OPTION_LIST, "What the data calls each coordinate.", .required = true, .item = &TEXT},
    {"velocity", OPTION_LIST, "The velocity that was used.", .required = true, .item = &NUMBER},
    {"velocity_dependence", OPTION_NUMBER, "From 0 to 1.", .required = true, .nullable = true},
    {"velocity_matters", OPTION_BOOLEAN, "Whether the map at rest misleads.", .required = true},
    {"dominant_velocities", OPTION_LIST, "Up to two that objects mostly move at.", .required = true, .item = &VECTOR},
    {"classes", OPTION_LIST, "The classes on offer.", .required = true, .item = &LABEL},
    {"scenes", OPTION_LIST, "The scenes on offer; none unless the field is dynamic.", .required = true, .item = &LABEL},
    {"tracks", OPTION_LIST, "Some tracks to draw, as points; a null ends each.", .required = true,
     .item = &VECTOR_OR_NULL},
    {0},
};

const Option FIELD_GRID_REPLY = {.type = OPTION_OBJECT, .members = GRID_REPLY};

// Opens the reply's object and leaves it open.
static void write_samples(Buffer *out, const FieldQuery *query, const FieldSamples *samples) {
    const LoadedJob *loaded = query->loaded;
    buffer_printf(out, "{\"units\":\"%s\",\"support_threshold\":%g", loaded_job_units(loaded), SUPPORT_THRESHOLD);
    labels_write_units(out, loaded->query_data.labels);
    write_key(out, "field");
    write_vectors(out, samples->field, samples->count, loaded->dims);
    if (samples->errors) {
        write_key(out, "stderr");
        write_vectors(out, samples->errors, samples->count, loaded->dims);
    }
    write_numbers(out, "support", samples->support, samples->count);
    if (samples->truth) {
        write_key(out, "truth");
        write_vectors(out, samples->truth, samples->count, loaded->dims);
    }
    if (json_array_size(loaded->classes) > 0) {
        write_key(out, "class");
        label_write_json(out, loaded->classes, query->class_index);
    }
    if (query->scene >= 0) {
        write_key(out, "scene");
        label_write_json(out, field_query_scene_labels(query), query->scene);
    }
}

static bool read_times(const json_t *times, FieldSamples *samples, Error *error) {
    if (times && json_array_size(times) != samples->count)
        return FAIL_FIELD(error, "/times", "this list has %zu time(s), but needs %zu, to match the positions",
                          json_array_size(times), samples->count);
    for (size_t i = 0; i < json_array_size(times); i++)
        samples->times[i] = json_number_value(json_array_get(times, i));
    return true;
}

static bool answer_points(LoadedJob *loaded, Buffer *reply, Error *error) {
    const json_t *body = loaded->input->body;
    const json_t *positions = json_object_get(body, "positions"), *velocities = json_object_get(body, "velocities");
    FieldQuery query;
    FieldSamples samples;
    if (!query_check_points(loaded->input, json_array_size(positions), "/positions", error) ||
        !field_query_open(&query, loaded, body, error) ||
        !samples_create(&samples, &query, json_array_size(positions), error))
        return false;
    if (!read_vectors(positions, samples.count, loaded->dims, samples.positions, error))
        return FAIL_AT(error, "/positions");
    if (velocities && !read_vectors(velocities, samples.count, loaded->dims, samples.velocities, error))
        return FAIL_AT(error, "/velocities");
    if (!read_times(json_object_get(body, "times"), &samples, error) || !samples_evaluate(&samples, &query, error))
        return false;
    write_samples(reply, &query, &samples);
    buffer_puts(reply, "}");
    return true;
}

bool query_field_points(const QueryInput *input, Buffer *reply, Error *error) {
    return loaded_job_answer(input, field_query_parts(input->spec), answer_points, reply, error);
}

typedef struct {
    char title[16];
    const double *values;
    size_t stride;
} CsvColumn;

// The columns that 0.1.0 had keep their places.
static void write_csv(Buffer *out, const FieldSamples *samples, const double *potential, size_t dims) {
    const struct {
        const char *title;
        const double *values;
        size_t width;
    } groups[] = {{"", samples->positions, dims}, {"field_", samples->field, dims},   {"true_", samples->truth, dims},
                  {"support", samples->support},  {"stderr_", samples->errors, dims}, {"potential", potential}};
    CsvColumn columns[COUNT_OF(groups) * TRACKS_MAX_DIMS], *end = columns;
    CsvWriter csv = {.out = out};
    for (size_t group = 0; group < COUNT_OF(groups); group++)
        for (size_t axis = 0, width = groups[group].width; groups[group].values && axis < MAX(width, 1);
             axis++, end++) {
            *end = (CsvColumn){.values = groups[group].values + axis, .stride = MAX(width, 1)};
            text_format(end->title, sizeof end->title, "%s%s", groups[group].title, width ? AXIS_NAMES[axis] : "");
            csv_text(&csv, end->title);
        }
    csv_end_row(&csv);
    for (size_t point = 0; point < samples->count; point++) {
        for (const CsvColumn *column = columns; column < end; column++)
            csv_number(&csv, column->values[point * column->stride]);
        csv_end_row(&csv);
    }
}

static void write_plane(Buffer *out, const FieldQuery *query, const Plane *plane) {
    const LoadedJob *loaded = query->loaded;
    buffer_printf(out, ",\"grid\":{\"columns\":%zu,\"rows\":%zu,\"axes\":[%d", plane->columns, plane->rows,
                  plane->axes[0]);
    if (plane->sides == 2)
        buffer_printf(out, ",%d", plane->axes[1]);
    buffer_puts(out, "]}");
    if (loaded->dims == 3) {
        double range[2];
        plane_span(query, plane->normal, &range[0], &range[1]);
        buffer_printf(out, ",\"slice\":{\"axis\":\"%s\",\"at\":", AXIS_NAMES[plane->normal]);
        json_write_number(out, plane->depth);
        write_key(out, "range");
        json_write_numbers(out, range, 2, 1);
        buffer_puts(out, "}");
    }
    labels_write_axes(out, loaded->query_data.labels, loaded->dims);
    write_numbers(out, "velocity", plane->velocity, (size_t)loaded->dims);
    if (field_query_varies(query)) {
        write_key(out, "time");
        json_write_number(out, plane->time);
        write_numbers(out, "times", loaded->query_data.time_span, 2);
    }
}

// What else could be asked for.
static void write_choices(Buffer *out, const FieldQuery *query) {
    write_key(out, "velocity_dependence");
    json_write_number(out, query->velocity_dependence);
    write_key(out, "velocity_matters");
    buffer_puts(out, query->velocity_dependence > HIGH_VELOCITY_DEPENDENCE ? "true" : "false");
    double velocities[SURVEY_MAX_VELOCITIES][TRACKS_MAX_DIMS];
    buffer_puts(out, ",\"dominant_velocities\":[");
    for (size_t i = 0, count = survey_dominant_velocities(&query->survey, velocities); i < count; i++) {
        buffer_puts(out, i ? "," : "");
        json_write_numbers(out, velocities[i], (size_t)query->loaded->dims, 1);
    }
    buffer_puts(out, "],\"classes\":");
    json_write(out, query->loaded->classes);
    buffer_puts(out, ",\"scenes\":[");
    for (size_t index = 0, count = query->scene >= 0 ? field_query_scene_count(query) : 0; index < count; index++)
        if (index == 0 || field_query_scene_id(query, index) != field_query_scene_id(query, index - 1)) {
            buffer_puts(out, index ? "," : "");
            label_write_json(out, field_query_scene_labels(query), field_query_scene_id(query, index));
        }
    buffer_puts(out, "]");
}

static bool answer_grid(LoadedJob *loaded, Buffer *reply, Error *error) {
    const json_t *parameters = loaded->input->parameters;
    size_t resolution = (size_t)json_number_at(parameters, "resolution", 0);
    FieldQuery query;
    Plane plane;
    FieldSamples samples;
    if (!field_query_open(&query, loaded, parameters, error) || !plane_choose(&plane, &query, parameters, error))
        return false;
    plane.columns = resolution;
    plane.rows = plane.sides == 2 ? resolution : 1;
    if (!query_check_points(loaded->input, plane.columns * plane.rows, "/resolution", error) ||
        !plane_sample(&plane, &query, &samples, error))
        return false;
    double circulation = NAN,
           *potential = loaded->has_forces ? plane_potential(&plane, &query, &samples, &circulation) : NULL;
    if (loaded->has_forces && !potential)
        return FAIL_NO_MEMORY(error);
    if (csv_is_wanted(parameters)) {
        write_csv(reply, &samples, potential, (size_t)loaded->dims);
        return true;
    }
    write_samples(reply, &query, &samples);
    write_key(reply, "positions");
    write_vectors(reply, samples.positions, samples.count, loaded->dims);
    if (potential) {
        write_numbers(reply, "potential", potential, samples.count);
        write_key(reply, "circulation");
        json_write_number(reply, circulation);
    }
    write_plane(reply, &query, &plane);
    write_choices(reply, &query);
    write_key(reply, "tracks");
    write_vectors(reply, query.sketch.points, query.sketch.count, loaded->dims);
    buffer_puts(reply, "}");
    return true;
}

bool query_field_grid(const QueryInput *input, Buffer *reply, Error *error) {
    return loaded_job_answer(input, field_query_parts(input->spec), answer_grid, reply, error);
}
