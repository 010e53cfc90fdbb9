#include <inttypes.h>
#include <string.h>
#include <unicode/utf8.h>

#include "server/routes/submission.h"

#define REPEAT_OPTION "seed" // what a sweep's table averages over

enum { MAX_NAME_BYTES = 200, MAX_CHOICE_BYTES = 120 };

// Refuses too many before any is built.
static bool count_jobs(Request *request, json_t *grid, size_t *count) {
    double product = 1;
    const char *path;
    json_t *values;
    json_object_foreach(grid, path, values) product *= (double)json_array_size(values);
    int64_t limit = request->service->config->max_sweep_jobs;
    if (product > (double)limit) {
        error_set(&request->error, ERROR_TOO_LARGE,
                  "the grid makes %.15g jobs, and a sweep may have %" PRId64 "; try fewer values, or split it", product,
                  limit);
        return FAIL_AT(&request->error, "/grid");
    }
    *count = (size_t)product;
    Db *db = store_read(store_of(request));
    return store_end(db, users_check_queue(db, request->user.id, (int64_t)product, &request->error), &request->error);
}

// Whether a JSON pointer into a spec is at, or inside, a dotted path.
static bool points_into(const char *pointer, const char *path) {
    if (*pointer++ != '/')
        return false;
    for (; *path; path++, pointer++)
        if (*pointer != (*path == '.' ? '/' : *path))
            return *pointer == '\0' && *path == '.';
    return *pointer == '\0' || *pointer == '/';
}

// Moves an error in one job's spec to the place in the request that it came from.
static bool blame_request(json_t *choice, Error *error) {
    if (error->code != ERROR_INVALID)
        return false;
    Error inner = *error;
    Buffer described = {0};
    error_set(error, ERROR_INVALID, "%s (in the job with %.200s)", inner.message,
              json_text(choice, &described) ? described.data : "these values");
    buffer_free(&described);
    error_locate(error, "/base%s", inner.pointer);
    error->character = inner.character;
    const char *path;
    json_t *value;
    json_object_foreach(choice, path, value) {
        if (points_into(inner.pointer, path))
            error_locate(error, "/grid/%s", path);
    }
    return false;
}

// Sets the values of the job numbered `index` in both its body and `choice`. The last option varies fastest.
static bool choose(json_t *grid, size_t count, size_t index, json_t *body, json_t *choice, Error *error) {
    const char *path;
    json_t *values;
    json_object_foreach(grid, path, values) {
        count /= json_array_size(values);
        json_t *value = json_array_get(values, index / count % json_array_size(values));
        if (json_object_set(choice, path, value) != 0)
            return FAIL_NO_MEMORY(error);
        if (!json_set_at(body, path, json_deep_copy(value))) {
            error_set(error, ERROR_INVALID, "\"%.100s\" is not a path to an option, such as train.learning_rate", path);
            return FAIL_AT(error, "/grid/%s", path);
        }
    }
    return true;
}

// "k=1, seed=2" for the options that vary, or "3 of 12" when that would be long.
static void describe_choice(json_t *grid, json_t *choice, size_t count, size_t index, Buffer *out) {
    const char *path;
    json_t *value;
    json_object_foreach(choice, path, value) {
        if (json_array_size(json_object_get(grid, path)) == 1)
            continue;
        buffer_printf(out, "%s%s=", out->size ? ", " : "", path);
        if (json_is_string(value))
            buffer_puts(out, json_string_value(value));
        else
            json_write(out, value);
    }
    if (out->size == 0 || out->size > MAX_CHOICE_BYTES) {
        buffer_truncate(out, 0);
        buffer_printf(out, "%zu of %zu", index + 1, count);
    }
}

// The name that the jobs would share, if any.
static const char *common_name(const json_t *sweep, const json_t *body) {
    const json_t *names[] = {json_object_get(body, "name"), json_object_get(sweep, "name"),
                             json_object_get(body, "preset")};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (json_string_length(names[i]) > 0)
            return json_string_value(names[i]);
    return NULL;
}

// Empty where the grid itself gives the name of each job.
static void name_job(const json_t *sweep, const json_t *body, json_t *choice, size_t count, size_t index,
                     Buffer *name) {
    json_t *grid = json_object_get(sweep, "grid");
    if (json_array_size(json_object_get(grid, "name")) == count)
        return;
    Buffer values = {0};
    describe_choice(grid, choice, count, index, &values);
    const char *common = common_name(sweep, body);
    if (common && !values.failed) {
        int32_t length = (int32_t)MIN(strlen(common), MAX_NAME_BYTES - strlen(" ()") - values.size);
        U8_SET_CP_START((const uint8_t *)common, 0, length);
        buffer_printf(name, "%.*s (%s)", length, common, values.data);
    } else {
        buffer_append(name, values.data, values.size);
    }
    buffer_free(&values);
}

static bool add_combination(Submission *submission, size_t count, size_t index) {
    Request *request = submission->request;
    json_t *body = json_deep_copy(json_object_get(request->json, "base")), *choice = json_object(), *setting = NULL;
    bool added = choose(json_object_get(request->json, "grid"), count, index, body, choice, &request->error) &&
                 ((setting = json_copy(choice)) || FAIL_NO_MEMORY(&request->error));
    json_object_del(setting, REPEAT_OPTION);
    Buffer name = {0};
    name_job(request->json, body, choice, count, index, &name);
    SweepPlace place = {.setting = setting, .name = name.data};
    added = added && (submission_add(submission, body, &place) || blame_request(choice, &request->error));
    buffer_free(&name);
    json_decref(setting);
    json_decref(choice);
    json_decref(body);
    return added;
}

static bool prepare_sweep(Submission *submission) {
    Request *request = submission->request;
    size_t count;
    if (!json_is_object(json_object_get(request->json, "base")))
        return FAIL_FIELD(&request->error, "/base", "base must be a spec, such as {\"preset\": \"spring\"}");
    if (!count_jobs(request, json_object_get(request->json, "grid"), &count))
        return false;
    for (size_t index = 0; index < count; index++)
        if (!add_combination(submission, count, index))
            return false;
    return true;
}

static bool create_sweep(Request *request) {
    return submission_handle(request, prepare_sweep);
}

static const Option SWEEP_BODY = {
    NULL,
    OPTION_OBJECT,
    .members = OPTIONS(
        NAME_OPTION, TAGS_OPTION,
        {"base", OPTION_ANY, "The spec that every job starts from.", .required = true, .item = &REFER_TO_SPEC_REQUEST},
        {"grid", OPTION_OBJECT, "The values to try, by dotted path: {\"seed\": [0, 1, 2]}.", .required = true, .min = 1,
         .max = 64, .item = &(const Option){NULL, OPTION_LIST, .min = 1}}),
};

#define SWEEP_WAIT WAIT_PARAMETER("all its jobs have ended")

// clang-format off
const Route SWEEP_ROUTES[] = {
    {{"POST", "/sweeps", "create_sweep", "Queues a job for each combination of values, all or none.",
      .parameters = OPTIONS(SWEEP_WAIT), .body = &SWEEP_BODY, .idempotent = true, .status = 201, .reply = &SWEEP_SHAPE},
     ACCESS_USER, OBJECT_SWEEP, create_sweep, submission_admit},
    {{"GET", "/sweeps", "list_sweeps", "Lists sweeps, newest first.",
      .parameters = OPTIONS(LIST_PARAMETERS, STATE_PARAMETER), .reply = &LISTED_SWEEP_SHAPE, .is_list = true},
     ACCESS_USER, OBJECT_SWEEP, handle_list},
    {{"GET", "/sweeps/{id}", "get_sweep", "Shows a row for each setting, with the mean and spread over seeds.",
      .parameters = OPTIONS(SWEEP_WAIT, FORMAT_PARAMETER), .reply = &SWEEP_SHAPE},
     ACCESS_READER, OBJECT_SWEEP, handle_show},
    {{"PATCH", "/sweeps/{id}", "edit_sweep", "Renames or tags a sweep, or shares it and its jobs.", .body = &EDIT_BODY,
      .reply = &SWEEP_SHAPE},
     ACCESS_OWNER, OBJECT_SWEEP, handle_edit},
    {{"DELETE", "/sweeps/{id}", "delete_sweep", "Stops and deletes a sweep and its jobs.", .status = 204},
     ACCESS_OWNER, OBJECT_SWEEP, handle_delete_jobs},
    {{"POST", "/sweeps/{id}/cancel", "cancel_sweep", "Cancels its unfinished jobs.", .reply = &SWEEP_SHAPE},
     ACCESS_OWNER, OBJECT_SWEEP, handle_cancel},
    {{"POST", "/sweeps/{id}/pause", "pause_sweep", "Pauses its queued and running jobs.", .reply = &SWEEP_SHAPE},
     ACCESS_OWNER, OBJECT_SWEEP, handle_pause},
    {{"POST", "/sweeps/{id}/resume", "resume_sweep", "Queues its paused jobs again.", .reply = &SWEEP_SHAPE},
     ACCESS_OWNER, OBJECT_SWEEP, handle_resume},
    END_OF_ROUTES,
};
// clang-format on
