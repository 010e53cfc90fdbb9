// POST predict.
#include <math.h>
#include <string.h>

#include "api/aether/loaded_job.h"
#include "api/aether/queries.h"
#include "api/aether/shapes.h"
#include "api/spec/json.h"

const Option PREDICT_BODY = {.type = OPTION_OBJECT, .members = SCENE_MEMBERS};

static const Option REPLY[] = {
    {"positions", OPTION_LIST, "[steps][objects][dims]; null for objects absent from the last frame.", .required = true,
     .item = &FRAME},
    {"velocities", OPTION_LIST, "Shaped like positions.", .required = true, .item = &FRAME},
    {"samples", OPTION_LIST, "Where asked for: [samples] of positions.",
     .item = &(const Option){.type = OPTION_LIST, .item = &FRAME}},
    {"dt", OPTION_NUMBER, "Seconds between steps.", .required = true},
    {0},
};

const Option PREDICT_REPLY = {.type = OPTION_OBJECT, .members = REPLY};

// Spreads the rows of the last frame, [steps][rows][dims], over all the request's objects.
static void write_steps(Buffer *out, LoadedJob *loaded, const double *values, size_t steps, size_t objects) {
    const Tracks *tracks = &loaded->scene;
    const TrackFrame *last = &tracks->frames[tracks->frame_count - 1];
    size_t dims = (size_t)loaded->dims;
    double *spread = ARENA_NEW(&loaded->arena, double, objects *dims);
    for (size_t i = 0; spread && i < objects * dims; i++)
        spread[i] = NAN;
    for (size_t step = 0; spread && step < steps; step++) {
        for (int32_t index = 0; index < last->row_count; index++, values += dims)
            memcpy(spread + tracks->objects[last->first_row + index] * dims, values, dims * sizeof *values);
        buffer_puts(out, step ? "," : "[");
        write_vectors(out, spread, objects, loaded->dims);
    }
    buffer_puts(out, "]");
}

// In the reply, null means absent, so it must not also stand for a forecast that overflowed.
static bool check_forecast(const LoadedJob *loaded, const double *positions, size_t steps, Error *error) {
    const Tracks *tracks = &loaded->scene;
    size_t numbers = (size_t)tracks->frames[tracks->frame_count - 1].row_count * (size_t)loaded->dims;
    for (size_t step = 0; step < steps; step++)
        if (!all_finite(positions, step * numbers, numbers))
            return FAIL_FIELD(error, step ? "/steps" : "/positions",
                              "the forecast stops being finite at step %zu, far outside the tracks that this job "
                              "learned from; %s",
                              step + 1, step ? "ask for fewer steps" : "check the scene's units and origin");
    return true;
}

typedef struct {
    size_t steps, objects, samples;
} Request;

static bool check_size(Request request, Error *error) {
    if (request.steps * request.objects * (1 + request.samples) <= MAX_FORECAST_POINTS)
        return true;
    bool samples = request.steps * request.objects <= MAX_FORECAST_POINTS;
    error_set(error, ERROR_TOO_LARGE,
              "%zu steps of %zu objects%s are more than the limit of %d points; ask for fewer %s", request.steps,
              request.objects, samples ? ", with their samples," : "", MAX_FORECAST_POINTS,
              samples ? "samples" : "steps");
    return FAIL_AT(error, samples ? "/samples" : "/steps");
}

// Writes the positions, and returns the velocities. NULL on failure.
static const double *write_forecast(Buffer *out, LoadedJob *loaded, Request request, size_t sample, Error *error) {
    size_t rows = (size_t)loaded->scene.frames[loaded->scene.frame_count - 1].row_count;
    const double *positions = loaded_job_forecast(loaded, rows, (int)request.steps, sample, error);
    if (!positions || !check_forecast(loaded, positions, request.steps, error))
        return NULL;
    write_steps(out, loaded, positions, request.steps, request.objects);
    return positions + request.steps * rows * (size_t)loaded->dims;
}

static bool write_samples(Buffer *out, LoadedJob *loaded, Request request, Error *error) {
    buffer_puts(out, ",\"samples\":[");
    for (size_t sample = 1; sample <= request.samples; sample++) {
        buffer_puts(out, sample > 1 ? "," : "");
        if (!write_forecast(out, loaded, request, sample, error))
            return false;
    }
    buffer_puts(out, "]");
    return true;
}

static bool answer_predict(LoadedJob *loaded, Buffer *reply, Error *error) {
    const json_t *body = loaded->input->body;
    Request request = {.steps = (size_t)json_number_at(body, "steps", loaded->settings.horizon.predict),
                       .objects = json_array_size(json_array_get(json_at(body, "positions"), 0)),
                       .samples = (size_t)json_number_at(body, "samples", 0)};
    if (!check_size(request, error) || !loaded_job_check_samples(loaded, request.samples, error) ||
        !loaded_job_read_scene(loaded, body, "", error))
        return false;
    if (!model_observe(loaded->workspace, &loaded->scene, loaded->scene.frame_count - 1,
                       loaded->settings.horizon.observe))
        return FAIL_NO_MEMORY(error);
    buffer_puts(reply, "{\"positions\":");
    const double *velocities = write_forecast(reply, loaded, request, 0, error);
    if (!velocities || (request.samples > 0 && !write_samples(reply, loaded, request, error)))
        return false;
    write_key(reply, "velocities");
    write_steps(reply, loaded, velocities, request.steps, request.objects);
    write_key(reply, "dt");
    json_write_number(reply, loaded->scales.dt);
    buffer_puts(reply, "}");
    return true;
}

bool query_predict(const QueryInput *input, Buffer *reply, Error *error) {
    return loaded_job_answer(input, 0, answer_predict, reply, error);
}
