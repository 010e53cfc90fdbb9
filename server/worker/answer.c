// The tasks that end in one reply: queries on a job, summaries of uploads, and checks of a spec against its dataset.
#include "api/formats/csv.h"
#include "api/formats/dataset.h"
#include "api/kind.h"
#include "api/spec/json.h"
#include "server/worker/tasks.h"

static const char *text_member(const json_t *object, const char *name) {
    return json_string_value(json_object_get(object, name));
}

static bool send_reply(Channel *channel, const char *content_type, const Buffer *body, Error *error) {
    if (body->failed)
        return FAIL_NO_MEMORY(error);
    frame_write(&channel->output, FRAME_REPLY, json_pack("{ss}", "content_type", content_type), buffer_bytes(body));
    return true;
}

static const char *content_type_of(const JobQuery *query, const json_t *parameters) {
    if (!query->reply)
        return "image/svg+xml";
    return csv_is_wanted(parameters) ? CSV_CONTENT_TYPE : "application/json";
}

static bool run_query(Channel *channel, const Task *task, const JobQuery *query, const json_t *body, Error *error) {
    const json_t *result = json_object_get(task->header, "result");
    QueryInput input = {
        .spec = json_object_get(task->header, "spec"),
        .result = json_is_object(result) ? result : NULL,
        .parameters = json_object_get(task->header, "parameters"),
        .body = body,
        .context = task_blob(task, BLOB_CONTEXT),
        .model = task_blob(task, BLOB_MODEL),
        .step = (int64_t)json_number_at(task->header, "step", 0),
        .is_best = json_is_true(json_object_get(task->header, "is_best")),
        .max_points = (size_t)json_number_at(task->header, "max_points", 0),
    };
    Buffer reply = {0};
    bool answered = query->run(&input, &reply, error) &&
                    send_reply(channel, content_type_of(query, input.parameters), &reply, error);
    buffer_free(&reply);
    return answered;
}

bool task_query(Channel *channel, Task *task, Error *error) {
    const JobKind *kind = job_kind_named(json_string_value(json_at(task->header, "spec.kind")));
    const char *method = text_member(task->header, "method"), *name = text_member(task->header, "name");
    const JobQuery *query = kind && method && name ? job_kind_query(kind, method, name) : NULL;
    if (!query)
        return FAIL(error, ERROR_NOT_FOUND, "this kind of job has no such query");
    if (!query->body)
        return run_query(channel, task, query, NULL, error);
    json_t *body = json_parse(task_blob(task, BLOB_BODY), error);
    bool answered = body && option_check(query->body, body, error) && run_query(channel, task, query, body, error);
    json_decref(body);
    return answered;
}

bool task_inspect(Channel *channel, Task *task, Error *error) {
    JobInput input = {.spec = json_object_get(task->header, "spec")};
    const JobKind *kind = job_kind_named(text_member(input.spec, "kind"));
    Buffer storage = {0};
    bool sound = task_datasets(task, &storage, &input.datasets, error) &&
                 (!kind || !kind->inspect || kind->inspect(&input, error));
    buffer_free(&storage);
    return sound && send_reply(channel, "text/plain", &(Buffer){0}, error);
}

bool task_summarize(Channel *channel, Task *task, Error *error) {
    UploadOptions options = {.encoding = text_member(task->header, "encoding"),
                             .sheet = text_member(task->header, "sheet"),
                             .member = text_member(task->header, "member"),
                             .max_bytes = (size_t)json_number_at(task->header, "max_bytes", 0)};
    json_t *summary = dataset_summarize(task_blob(task, BLOB_DATASET), options, error);
    if (!summary)
        return false;
    Buffer reply = {0};
    json_write(&reply, summary);
    json_decref(summary);
    bool answered = send_reply(channel, "application/json", &reply, error);
    buffer_free(&reply);
    return answered;
}
