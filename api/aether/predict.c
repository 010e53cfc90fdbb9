// POST predict, and reading the scene that it and a dynamic field's query take.
#include <math.h>
#include <string.h>

#include "api/aether/labels.h"
#include "api/aether/queries.h"
#include "api/aether/shapes.h"
#include "api/aether/view.h"
#include "api/spec/json.h"
#include "core/base/numbers.h"

enum { MAX_STEPS = 10000, MAX_FORECAST_POINTS = 250000, MAX_SCENE_PAIRS = 1500000 };

static const Option FRAME = {.type = OPTION_LIST, .min = 1, .max = MAX_FRAME_OBJECTS, .item = &VECTOR_OR_NULL};

const Option SCENE_MEMBERS[] = {
    {"positions", OPTION_LIST, "[frames][objects][dims], the job's dt apart; null where an object is absent.",
     .required = true, .min = 1, .max = QUERY_POINTS_CEILING, .item = &FRAME},
    {"velocities", OPTION_LIST, "Shaped like positions; by default, backward differences.", .item = &FRAME},
    {"headings", OPTION_LIST, "Shaped like positions: where each object faces.", .item = &FRAME},
    {"classes", OPTION_LIST, "[objects]; needed when the job was given several. Null for one that is never present.",
     .item = &(const Option){.type = OPTION_EITHER, .nullable = true, .members = LABEL_FORMS}},
    {"dt", OPTION_NUMBER, "Seconds between the frames, to be checked against the job's.", .positive = true},
    {"steps", OPTION_INTEGER, "Frames to forecast; by default evaluate.predict.", .min = 1, .max = MAX_STEPS},
    {0},
};

const Option PREDICT_BODY = {.type = OPTION_OBJECT, .members = SCENE_MEMBERS};

static const Option REPLY[] = {
    {"positions", OPTION_LIST, "[steps][objects][dims]; null for objects absent from the last frame.", .required = true,
     .item = &FRAME},
    {"velocities", OPTION_LIST, "Shaped like positions.", .required = true, .item = &FRAME},
    {"dt", OPTION_NUMBER, "Seconds between steps.", .required = true},
    {0},
};

const Option PREDICT_REPLY = {.type = OPTION_OBJECT, .members = REPLY};

bool read_vectors(const json_t *list, size_t count, int dims, double *vectors, Error *error) {
    if (json_array_size(list) != count)
        return FAIL(error, ERROR_INVALID, "this list has %zu vector(s), but needs %zu, to match the positions",
                    json_array_size(list), count);
    for (size_t i = 0; i < count; i++) {
        const json_t *vector = json_array_get(list, i);
        if (json_is_array(vector) && json_array_size(vector) != (size_t)dims)
            return FAIL(error, ERROR_INVALID, "vector %zu has %zu coordinates, but this job is in %d-D", i,
                        json_array_size(vector), dims);
        for (int axis = 0; axis < dims; axis++) {
            const json_t *number = json_array_get(vector, (size_t)axis);
            vectors[i * dims + axis] = json_is_number(number) ? json_number_value(number) : NAN;
        }
    }
    return true;
}

// Leaves `*vectors` NULL when the scene has no such member.
static bool read_frames(View *view, const json_t *scene, const char *key, const char *pointer,
                        const TrackArrays *arrays, const double **vectors, Error *error) {
    const json_t *frames = json_object_get(scene, key);
    if (!frames)
        return true;
    if (json_array_size(frames) != arrays->frames) {
        error_set(error, ERROR_INVALID, "%s has %zu frame(s), and positions has %zu", key, json_array_size(frames),
                  arrays->frames);
        return FAIL_AT(error, "%s/%s", pointer, key);
    }
    size_t numbers = arrays->objects * (size_t)arrays->dims;
    double *values = ARENA_NEW(&view->arena, double, arrays->frames *numbers);
    if (!values)
        return FAIL_NO_MEMORY(error);
    for (size_t frame = 0; frame < arrays->frames; frame++)
        if (!read_vectors(json_array_get(frames, frame), arrays->objects, arrays->dims, values + frame * numbers,
                          error))
            return FAIL_AT(error, "%s/%s/%zu", pointer, key, frame);
    *vectors = values;
    return true;
}

// Gives each posted row its class. A model that was given no classes works without them.
static bool read_classes(View *view, const json_t *labels, size_t objects, Error *error) {
    Tracks *tracks = &view->posted;
    const Scales *scales = &view->scales;
    tracks_copy_classes(tracks, scales->class_values, (int)scales->class_count, scales->classes_numeric != 0);
    if (tracks->class_count == 0 || (tracks->class_count == 1 && !labels))
        return true;
    if (json_array_size(labels) != objects)
        return FAIL(error, ERROR_INVALID,
                    "this job tells %d classes apart, so \"classes\" must list one for each of the %zu object(s)",
                    tracks->class_count, objects);
    for (size_t row = 0; row < tracks->row_count; row++) {
        int index;
        if (!labels_find_class(view->classes, json_array_get(labels, (size_t)tracks->objects[row]), &index, error))
            return false;
        tracks->classes[row] = (uint8_t)index;
    }
    return true;
}

static bool check_scene(const View *view, const json_t *scene, const char *pointer, const TrackArrays *arrays,
                        Error *error) {
    double dt = json_number_at(scene, "dt", arrays->dt);
    if (!same_frame_step(dt, arrays->dt)) {
        error_set(error, ERROR_INVALID, "this job's frames are %g seconds apart, not %g; resample the scene",
                  arrays->dt, dt);
        return FAIL_AT(error, "%s/dt", pointer);
    }
    if (arrays->frames * arrays->objects > MAX_FORECAST_POINTS)
        return FAIL(error, ERROR_TOO_LARGE,
                    "the scene has %zu points, and the limit is %d; only its last %d frame(s) are used",
                    arrays->frames * arrays->objects, MAX_FORECAST_POINTS, view->settings.horizon.observe);
    const size_t neighbours = (size_t)view->settings.model.neighbours;
    if (arrays->objects * neighbours > MAX_SCENE_PAIRS)
        return FAIL(error, ERROR_TOO_LARGE, "the scene has %zu objects, and with %zu neighbours each the limit is %zu",
                    arrays->objects, neighbours, MAX_SCENE_PAIRS / neighbours);
    if (arrays->frames == 1 && !json_object_get(scene, "velocities"))
        return FAIL(error, ERROR_INVALID,
                    "one frame of positions shows no motion; give two frames or more, or velocities");
    return true;
}

bool view_read_scene(View *view, const json_t *scene, const char *pointer, Error *error) {
    const json_t *positions = json_object_get(scene, "positions");
    TrackArrays arrays = {1, json_array_size(positions), json_array_size(json_array_get(positions, 0)), view->dims,
                          view->scales.dt};
    if (!check_scene(view, scene, pointer, &arrays, error) ||
        !read_frames(view, scene, "positions", pointer, &arrays, &arrays.vectors.positions, error) ||
        !read_frames(view, scene, "velocities", pointer, &arrays, &arrays.vectors.velocities, error) ||
        !read_frames(view, scene, "headings", pointer, &arrays, &arrays.vectors.headings, error))
        return false;
    Tracks *tracks = &view->posted;
    if (!check_track_arrays(&arrays, error) || !tracks_from_arrays(tracks, &arrays, &(Thinning){0}, error))
        return FAIL_AT(error, "%s", pointer);
    if (!tracks->frame_count || tracks->frames[tracks->frame_count - 1].number != (int64_t)arrays.frames - 1) {
        error_set(error, ERROR_INVALID, "no object is present in the last frame, which is where forecasts start");
        return FAIL_AT(error, "%s/positions", pointer);
    }
    return read_classes(view, json_object_get(scene, "classes"), arrays.objects, error) ||
           FAIL_AT(error, "%s/classes", pointer);
}

// Spreads the rows of the last frame, [steps][rows][dims], over all the request's objects.
static void write_steps(Buffer *out, View *view, const double *values, size_t steps, size_t objects) {
    const Tracks *tracks = &view->posted;
    const TrackFrame *last = &tracks->frames[tracks->frame_count - 1];
    size_t dims = (size_t)view->dims;
    double *spread = ARENA_NEW(&view->arena, double, objects *dims);
    for (size_t i = 0; spread && i < objects * dims; i++)
        spread[i] = NAN;
    for (size_t step = 0; spread && step < steps; step++) {
        for (int32_t index = 0; index < last->row_count; index++, values += dims)
            memcpy(spread + tracks->objects[last->first_row + index] * dims, values, dims * sizeof *values);
        buffer_puts(out, step ? "," : "[");
        write_vectors(out, spread, objects, view->dims);
    }
    buffer_puts(out, "]");
}

// In the reply, null means absent, so it must not also stand for a forecast that overflowed.
static bool check_forecast(const View *view, const double *positions, size_t steps, Error *error) {
    const Tracks *tracks = &view->posted;
    size_t numbers = (size_t)tracks->frames[tracks->frame_count - 1].row_count * (size_t)view->dims;
    for (size_t step = 0; step < steps; step++)
        if (!all_finite(positions, step * numbers, numbers))
            return FAIL_FIELD(error, step ? "/steps" : "/positions",
                              "the forecast stops being finite at step %zu, far outside the tracks that this job "
                              "learned from; %s",
                              step + 1, step ? "ask for fewer steps" : "check the scene's units and origin");
    return true;
}

static bool answer_predict(View *view, Buffer *reply, Error *error) {
    const json_t *body = view->input->body;
    Horizon horizon = view->settings.horizon;
    horizon.predict = (int)json_number_at(body, "steps", horizon.predict);
    size_t steps = (size_t)horizon.predict, objects = json_array_size(json_array_get(json_at(body, "positions"), 0));
    if (steps * objects > MAX_FORECAST_POINTS) {
        error_set(error, ERROR_TOO_LARGE,
                  "%zu steps of %zu objects are more than the limit of %d points; ask for fewer steps", steps, objects,
                  MAX_FORECAST_POINTS);
        return FAIL_AT(error, "/steps");
    }
    Workspace *workspace = view_read_scene(view, body, "", error) ? view_workspace(view, &view->posted, error) : NULL;
    if (!workspace)
        return false;
    double *positions = ARENA_NEW(&view->arena, double, steps *objects *(size_t)view->dims);
    double *velocities = ARENA_NEW(&view->arena, double, steps *objects *(size_t)view->dims);
    if (!positions || !velocities)
        return FAIL_NO_MEMORY(error);
    model_forecast(view->model, workspace, &view->posted, view->posted.frame_count - 1, horizon, positions, velocities);
    if (!check_forecast(view, positions, steps, error))
        return false;
    buffer_puts(reply, "{\"positions\":");
    write_steps(reply, view, positions, steps, objects);
    write_key(reply, "velocities");
    write_steps(reply, view, velocities, steps, objects);
    write_key(reply, "dt");
    json_write_number(reply, view->scales.dt);
    buffer_puts(reply, "}");
    return true;
}

bool query_predict(const QueryInput *input, Buffer *reply, Error *error) {
    return view_answer(input, CONTEXT_SURVEY, answer_predict, reply, error);
}
