// Reads the scene that predict and a dynamic field's query take.
#include <math.h>

#include "api/aether/labels.h"
#include "api/aether/loaded_job.h"
#include "api/aether/shapes.h"
#include "api/spec/json.h"

enum { MAX_STEPS = 10000, MAX_SAMPLES = 10000, MAX_SCENE_PAIRS = 1500000 };

const Option FRAME = {.type = OPTION_LIST, .min = 1, .max = MAX_FRAME_OBJECTS, .item = &VECTOR_OR_NULL};

const Option SCENE_MEMBERS[] = {
    {"positions", OPTION_LIST, "[frames][objects][dims], the job's dt apart; null where an object is absent.",
     .required = true, .min = 1, .max = QUERY_POINTS_CEILING, .item = &FRAME},
    {"velocities", OPTION_LIST, "Shaped like positions; by default, backward differences.", .item = &FRAME},
    {"headings", OPTION_LIST, "Shaped like positions: where each object faces.", .item = &FRAME},
    {"classes", OPTION_LIST, "[objects]; needed when the job was given several. Null for one that is never present.",
     .item = &(const Option){.type = OPTION_EITHER, .nullable = true, .members = LABEL_FORMS}},
    {"responses", OPTION_LIST, "[objects], in the unit of the job's response column, if it had one.",
     .item = &NUMBER_OR_NULL},
    {"strengths", OPTION_LIST, "The same for its strength column.", .item = &NUMBER_OR_NULL},
    {"time", OPTION_NUMBER, "For a varying field: the time of the last frame, in seconds."},
    {"dt", OPTION_NUMBER, "Seconds between the frames, to be checked against the job's.", .positive = true},
    {"steps", OPTION_INTEGER, "Frames to forecast; by default evaluate.predict.", .min = 1, .max = MAX_STEPS},
    {"samples", OPTION_INTEGER, "Random futures to draw, as well as the mean.", .max = MAX_SAMPLES},
    {"seed", OPTION_INTEGER, "Seeds the samples; by default 0.", .max = 0x1p53},
    {0},
};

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
static bool read_frames(LoadedJob *loaded, const json_t *scene, const char *key, const char *pointer,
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
    double *values = ARENA_NEW(&loaded->arena, double, arrays->frames *numbers);
    if (!values)
        return FAIL_NO_MEMORY(error);
    for (size_t frame = 0; frame < arrays->frames; frame++)
        if (!read_vectors(json_array_get(frames, frame), arrays->objects, arrays->dims, values + frame * numbers,
                          error))
            return FAIL_AT(error, "%s/%s/%zu", pointer, key, frame);
    *vectors = values;
    return true;
}

// A job that was given a factor needs it of every object, and any other has no use for it.
static bool read_factors(LoadedJob *loaded, const json_t *scene, const char *key, const char *scale_key,
                         const TrackArrays *arrays, const double **factors, Error *error) {
    const json_t *list = json_object_get(scene, key);
    double scale = json_number_at(loaded->query_data.labels, scale_key, 0);
    if (scale == 0)
        return !list || FAIL(error, ERROR_INVALID, "this job was given no %s; leave them out", key);
    double *values = ARENA_NEW(&loaded->arena, double, arrays->frames * arrays->objects);
    if (!values)
        return FAIL_NO_MEMORY(error);
    for (size_t index = 0; index < arrays->frames * arrays->objects; index++) {
        const json_t *value = json_array_get(list, index % arrays->objects);
        if (json_array_size(list) != arrays->objects || (!json_is_number(value) && track_arrays_present(arrays, index)))
            return FAIL(error, ERROR_INVALID,
                        "this job was given %s, so \"%s\" must list one for each of the %zu object(s)", key, key,
                        arrays->objects);
        values[index] = json_number_value(value) / scale;
    }
    *factors = values;
    return true;
}

// Puts the scene in the job's box, and on its clock.
static bool place_scene(LoadedJob *loaded, const json_t *scene, Error *error) {
    Tracks *tracks = &loaded->scene;
    tracks_set_box(tracks, loaded->query_data.survey.box, loaded->query_data.survey.corner);
    if (!json_object_get(scene, "time"))
        return !loaded->forces.depends_on_time ||
               FAIL(error, ERROR_INVALID, "this job's field changes in time, so give the \"time\" of the last frame");
    tracks->scenes->time_origin = tracks->frames[tracks->frame_count - 1].time - json_number_at(scene, "time", 0);
    return true;
}

// Gives each posted row its class. A model that was given no classes works without them.
static bool read_classes(LoadedJob *loaded, const json_t *labels, size_t objects, Error *error) {
    Tracks *tracks = &loaded->scene;
    const Scales *scales = &loaded->scales;
    tracks_copy_classes(tracks, scales->class_values, (int)scales->class_count, scales->classes_numeric != 0);
    if (tracks->class_count == 0 || (tracks->class_count == 1 && !labels))
        return true;
    if (json_array_size(labels) != objects)
        return FAIL(error, ERROR_INVALID,
                    "this job tells %d classes apart, so \"classes\" must list one for each of the %zu object(s)",
                    tracks->class_count, objects);
    for (size_t row = 0; row < tracks->row_count; row++) {
        int index;
        if (!labels_find_class(loaded->classes, json_array_get(labels, (size_t)tracks->objects[row]), &index, error))
            return false;
        tracks->classes[row] = (uint8_t)index;
    }
    return true;
}

static bool check_scene(const LoadedJob *loaded, const json_t *scene, const char *pointer, const TrackArrays *arrays,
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
                    arrays->frames * arrays->objects, MAX_FORECAST_POINTS, loaded->settings.horizon.observe);
    const size_t neighbours = (size_t)fmax(loaded->settings.model.neighbours, 0);
    if (arrays->objects * neighbours > MAX_SCENE_PAIRS)
        return FAIL(error, ERROR_TOO_LARGE, "the scene has %zu objects, and with %zu neighbours each the limit is %zu",
                    arrays->objects, neighbours, MAX_SCENE_PAIRS / neighbours);
    if (arrays->frames == 1 && !json_object_get(scene, "velocities") && loaded->forces.dynamics != DYNAMICS_OVERDAMPED)
        return FAIL(error, ERROR_INVALID,
                    "one frame of positions shows no motion; give two frames or more, or velocities");
    return true;
}

bool loaded_job_read_scene(LoadedJob *loaded, const json_t *scene, const char *pointer, Error *error) {
    const json_t *positions = json_object_get(scene, "positions");
    TrackArrays arrays = {1, json_array_size(positions), json_array_size(json_array_get(positions, 0)), loaded->dims,
                          loaded->scales.dt};
    if (!check_scene(loaded, scene, pointer, &arrays, error) ||
        !read_frames(loaded, scene, "positions", pointer, &arrays, &arrays.vectors.positions, error) ||
        !read_frames(loaded, scene, "velocities", pointer, &arrays, &arrays.vectors.velocities, error) ||
        !read_frames(loaded, scene, "headings", pointer, &arrays, &arrays.vectors.headings, error))
        return false;
    if (!read_factors(loaded, scene, "responses", "response_scale", &arrays, &arrays.vectors.responses, error))
        return FAIL_AT(error, "%s/responses", pointer);
    if (!read_factors(loaded, scene, "strengths", "strength_scale", &arrays, &arrays.vectors.strengths, error))
        return FAIL_AT(error, "%s/strengths", pointer);
    Tracks *tracks = &loaded->scene;
    if (!check_track_arrays(&arrays, error) || !tracks_from_arrays(tracks, &arrays, &(Thinning){0}, error))
        return FAIL_AT(error, "%s", pointer);
    if (!tracks->frame_count || tracks->frames[tracks->frame_count - 1].number != (int64_t)arrays.frames - 1) {
        error_set(error, ERROR_INVALID, "no object is present in the last frame, which is where forecasts start");
        return FAIL_AT(error, "%s/positions", pointer);
    }
    if (!place_scene(loaded, scene, error))
        return FAIL_AT(error, "%s/time", pointer);
    return read_classes(loaded, json_object_get(scene, "classes"), arrays.objects, error) ||
           FAIL_AT(error, "%s/classes", pointer);
}
