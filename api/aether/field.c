// The field at posted points, and on a grid over the data.
#include "api/aether/labels.h"
#include "api/aether/lens.h"
#include "api/aether/queries.h"
#include "api/aether/shapes.h"
#include "api/formats/csv.h"
#include "api/spec/json.h"
#include "core/base/text.h"

enum { MAX_RESOLUTION = 3162 }; // its square is within QUERY_POINTS_CEILING

static const Option POINTS_BODY[] = {
    {"positions", OPTION_LIST, "[points][dims]", .required = true, .min = 1, .max = QUERY_POINTS_CEILING,
     .item = &VECTOR},
    {"velocities", OPTION_LIST, "[points][dims]; by default at rest.", .max = QUERY_POINTS_CEILING, .item = &VECTOR},
    {"class", OPTION_EITHER, "The objects' class; by default 1, or else the first.", .members = LABEL_FORMS},
    {"scene", OPTION_INTEGER, "For a dynamic field: an index into the test part; by default the first.", .max = 1e9,
     .excludes = "history"},
    {"history", OPTION_OBJECT, "For a dynamic field: a scene as predict takes it.", .members = SCENE_MEMBERS,
     .excludes = "scene"},
    {0},
};

const Option FIELD_POINTS_BODY = {.type = OPTION_OBJECT, .members = POINTS_BODY};

static const char *const UNITS[] = {"acceleration", "latent", NULL};

// clang-format off
#define SAMPLE_OPTIONS \
    {"units", OPTION_STRING, "A latent field may be turned, flipped or scaled.", .required = true, .choices = UNITS}, \
    {"field", OPTION_LIST, "[points][dims]", .required = true, .item = &VECTOR_OR_NULL}, \
    {"support", OPTION_LIST, "How much data lay near each point, in place and velocity, from 0 to 1.", \
     .required = true, .item = &NUMBER_OR_NULL}, \
    {"support_threshold", OPTION_NUMBER, "Below this support, do not trust the field.", .required = true}, \
    {"truth", OPTION_LIST, "The true field, where it is known.", .item = &VECTOR_OR_NULL}, \
    {"class", OPTION_EITHER, "The class that was used, if there are any.", .members = LABEL_FORMS}, \
    {"scene", OPTION_INTEGER, "The test scene that was used, for a dynamic field."}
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
    {"rows", OPTION_INTEGER, "Rows of points.", .required = true},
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
    {"grid", OPTION_OBJECT, "How the points are laid out.", .required = true, .members = GRID},
    {"slice", OPTION_OBJECT, "In 3-D, the plane of the grid.", .members = SLICE},
    {"axis_names", OPTION_LIST, "What the data calls each coordinate.", .required = true, .item = &TEXT},
    {"velocity", OPTION_LIST, "The velocity that was used.", .required = true, .item = &NUMBER},
    {"velocity_dependence", OPTION_NUMBER, "From 0 to 1.", .required = true, .nullable = true},
    {"velocity_matters", OPTION_BOOLEAN, "Whether the map at rest misleads.", .required = true},
    {"dominant_velocities", OPTION_LIST, "Up to two that objects mostly move at.", .required = true, .item = &VECTOR},
    {"classes", OPTION_LIST, "The classes on offer.", .required = true, .item = &LABEL},
    {"scenes", OPTION_LIST, "The test scenes on offer; none for a static field.", .required = true,
     .item = &WHOLE_NUMBER},
    {"tracks", OPTION_LIST, "Some tracks to draw, as points; a null ends each.", .required = true,
     .item = &VECTOR_OR_NULL},
    {0},
};

const Option FIELD_GRID_REPLY = {.type = OPTION_OBJECT, .members = GRID_REPLY};

// Opens the reply's object and leaves it open.
static void write_samples(Buffer *out, const Lens *lens, const FieldSamples *samples) {
    const View *view = lens->view;
    buffer_printf(out, "{\"units\":\"%s\",\"support_threshold\":%g", UNITS[lens_is_latent(lens)], SUPPORT_THRESHOLD);
    write_key(out, "field");
    write_vectors(out, samples->field, samples->count, view->dims);
    write_key(out, "support");
    json_write_numbers(out, samples->support, samples->count, 1);
    if (samples->truth) {
        write_key(out, "truth");
        write_vectors(out, samples->truth, samples->count, view->dims);
    }
    if (json_array_size(view->classes) > 0) {
        write_key(out, "class");
        label_write_json(out, view->classes, lens->class_index);
    }
    if (lens->scene >= 0)
        buffer_printf(out, ",\"scene\":%d", lens->scene);
}

static bool answer_points(View *view, Buffer *reply, Error *error) {
    const json_t *body = view->input->body;
    const json_t *positions = json_object_get(body, "positions"), *velocities = json_object_get(body, "velocities");
    Lens lens;
    FieldSamples samples;
    if (!query_check_points(view->input, json_array_size(positions), "/positions", error) ||
        !lens_open(&lens, view, body, error) || !samples_create(&samples, &lens, json_array_size(positions), error))
        return false;
    if (!read_vectors(positions, samples.count, view->dims, samples.positions, error))
        return FAIL_AT(error, "/positions");
    if (velocities && !read_vectors(velocities, samples.count, view->dims, samples.velocities, error))
        return FAIL_AT(error, "/velocities");
    samples_evaluate(&samples, &lens);
    write_samples(reply, &lens, &samples);
    buffer_puts(reply, "}");
    return true;
}

bool query_field_points(const QueryInput *input, Buffer *reply, Error *error) {
    return view_answer(input, lens_depth(input->spec), answer_points, reply, error);
}

static void write_csv(Buffer *out, const FieldSamples *samples, int dims) {
    const char *const prefixes[] = {"", "field_", "true_"};
    const double *const vectors[] = {samples->positions, samples->field, samples->truth};
    size_t groups = samples->truth ? 3 : 2;
    CsvWriter csv = {out};
    for (size_t column = 0; column < groups * dims; column++) {
        char name[16];
        text_format(name, sizeof name, "%s%s", prefixes[column / dims], AXIS_NAMES[column % dims]);
        csv_text(&csv, name);
    }
    csv_text(&csv, "support");
    csv_end_row(&csv);
    for (size_t point = 0; point < samples->count; point++) {
        for (size_t column = 0; column < groups * dims; column++)
            csv_number(&csv, vectors[column / dims][point * dims + column % dims]);
        csv_number(&csv, samples->support[point]);
        csv_end_row(&csv);
    }
}

static void write_plane(Buffer *out, const Lens *lens, const Plane *plane, size_t resolution) {
    const View *view = lens->view;
    buffer_printf(out, ",\"grid\":{\"columns\":%zu,\"rows\":%zu,\"axes\":[%d,%d]}", resolution, resolution,
                  plane->axes[0], plane->axes[1]);
    if (view->dims == 3) {
        double range[2];
        lens_span(lens, plane->normal, &range[0], &range[1]);
        buffer_printf(out, ",\"slice\":{\"axis\":\"%s\",\"at\":", AXIS_NAMES[plane->normal]);
        json_write_number(out, plane->depth);
        write_key(out, "range");
        json_write_numbers(out, range, 2, 1);
        buffer_puts(out, "}");
    }
    write_key(out, "axis_names");
    for (int axis = 0; axis < view->dims; axis++) {
        buffer_puts(out, axis ? "," : "[");
        json_write_string(out, labels_axis(view->context.labels, axis));
    }
    buffer_puts(out, "]");
    write_key(out, "velocity");
    json_write_numbers(out, plane->velocity, (size_t)view->dims, 1);
}

// What else could be asked for.
static void write_choices(Buffer *out, const Lens *lens) {
    const Context *context = &lens->view->context;
    write_key(out, "velocity_dependence");
    json_write_number(out, lens->velocity_dependence);
    write_key(out, "velocity_matters");
    buffer_puts(out, lens->velocity_dependence > HIGH_VELOCITY_DEPENDENCE ? "true" : "false");
    double velocities[SURVEY_MAX_VELOCITIES][TRACKS_MAX_DIMS];
    buffer_puts(out, ",\"dominant_velocities\":[");
    for (size_t i = 0, count = survey_dominant_velocities(&lens->survey, velocities); i < count; i++) {
        buffer_puts(out, i ? "," : "");
        json_write_numbers(out, velocities[i], (size_t)lens->view->dims, 1);
    }
    buffer_puts(out, "],\"classes\":");
    json_write(out, lens->view->classes);
    buffer_puts(out, ",\"scenes\":[");
    for (size_t window = 0; lens->scene >= 0 && window < context->windows.count; window++)
        if (window == 0 || context->test_scenes[window] != context->test_scenes[window - 1])
            buffer_printf(out, "%s%d", window ? "," : "", context->test_scenes[window]);
    buffer_puts(out, "]");
}

static bool answer_grid(View *view, Buffer *reply, Error *error) {
    const json_t *parameters = view->input->parameters;
    size_t resolution = (size_t)json_number_at(parameters, "resolution", 0);
    Lens lens;
    Plane plane;
    FieldSamples samples;
    if (!query_check_points(view->input, resolution * resolution, "/resolution", error) ||
        !lens_open(&lens, view, parameters, error) || !plane_choose(&plane, &lens, parameters, error) ||
        !plane_sample(&plane, &lens, resolution, resolution, &samples, error))
        return false;
    if (csv_is_wanted(parameters)) {
        write_csv(reply, &samples, view->dims);
        return true;
    }
    write_samples(reply, &lens, &samples);
    write_key(reply, "positions");
    write_vectors(reply, samples.positions, samples.count, view->dims);
    write_plane(reply, &lens, &plane, resolution);
    write_choices(reply, &lens);
    write_key(reply, "tracks");
    write_vectors(reply, lens.sketch.points, lens.sketch.count, view->dims);
    buffer_puts(reply, "}");
    return true;
}

bool query_field_grid(const QueryInput *input, Buffer *reply, Error *error) {
    return view_answer(input, lens_depth(input->spec), answer_grid, reply, error);
}
