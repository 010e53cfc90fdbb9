#include "server/routes/checkpoints.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { STREAMED_BYTES = 32 << 20 };

static bool refuse_untrained(Db *db, Request *request) {
    JobStatus status;
    return jobs_status(db, request->id, &status, &request->error) &&
           FAIL(&request->error, ERROR_CONFLICT, "job %" PRId64 " %s %s and has no checkpoint%s", request->id,
                status.ended ? "has ended as" : "is", status.state, status.ended ? "" : " yet; wait for it to train");
}

bool find_best_model(Db *db, Request *request, Blob *model) {
    *model = jobs_best_model(db, request->id);
    return model->id || refuse_untrained(db, request);
}

bool find_model_at(Db *db, Request *request, int64_t step, Blob *model) {
    *model = blobs_find(db, request->id, ROLE_MODEL, step);
    return model->id || FAIL(&request->error, ERROR_NOT_FOUND,
                             "job %" PRId64 " has no snapshot or checkpoint at step %" PRId64, request->id, step);
}

static bool find_named_model(Db *db, Request *request, Blob *model) {
    if (strcmp(request->word, "best") == 0)
        return find_best_model(db, request, model);
    if (strcmp(request->word, "latest") == 0) {
        *model = jobs_latest_model(db, request->id);
        return model->id || refuse_untrained(db, request);
    }
    char *end;
    int64_t step = strtoll(request->word, &end, 10);
    return *end ? FAIL(&request->error, ERROR_NOT_FOUND, "name a checkpoint by its step, or as latest or best")
                : find_model_at(db, request, step, model);
}

// A running job replaces its checkpoints, which would cut off a stream. So all but a huge one are read at once.
static void attach(Db *db, Blob model, Reply *reply) {
    if (model.size > STREAMED_BYTES) {
        reply->blob = model;
        return;
    }
    for (Bytes part; !reply->body.failed && (part = blobs_part(db, model.id, (int64_t)reply->body.size)).size > 0;)
        buffer_append(&reply->body, part.data, part.size);
}

static bool get_checkpoint(Request *request) {
    Blob model;
    Db *db = store_read(store_of(request));
    bool found = find_named_model(db, request, &model);
    if (found) {
        char name[80];
        snprintf(name, sizeof name, "job-%" PRId64 "-step-%" PRId64 ".safetensors", request->id, model.step);
        reply_as_file(&request->reply, request->route->operation.media_type, name);
        attach(db, model, &request->reply);
    }
    return store_end(db, found, &request->error);
}

static bool list_checkpoints(Request *request) {
    Db *db = store_read(store_of(request));
    jobs_write_checkpoints(db, request->id, page_of(request), &request->reply.body);
    return store_end(db, true, &request->error);
}

static bool list_snapshots(Request *request) {
    Db *db = store_read(store_of(request));
    jobs_write_snapshots(db, request->id, page_of(request), &request->reply.body);
    return store_end(db, true, &request->error);
}

static const Option STEP = {"step", OPTION_STRING, "latest, best, or the step of a checkpoint or a snapshot."};
static const Option WHOLE_PAGE[] = {PAGE_PARAMETERS(1000), {0}};

// clang-format off
const Route CHECKPOINT_ROUTES[] = {
    {{"GET", "/jobs/{id}/checkpoints", "list_checkpoints", "Lists the latest and the best checkpoint.",
      .parameters = WHOLE_PAGE, .reply = &CHECKPOINT_SHAPE, .is_list = true},
     ACCESS_READER, OBJECT_JOB, list_checkpoints},
    {{"GET", "/jobs/{id}/checkpoints/{step}", "get_checkpoint", "Gives a model's weights as a safetensors file.", &STEP,
      .media_type = "application/octet-stream"},
     ACCESS_READER, OBJECT_JOB, get_checkpoint},
    {{"GET", "/jobs/{id}/snapshots", "list_snapshots", "Lists the steps at which the model was kept, newest first.",
      .parameters = WHOLE_PAGE, .reply = &SNAPSHOT_SHAPE, .is_list = true},
     ACCESS_READER, OBJECT_JOB, list_snapshots},
    END_OF_ROUTES,
};
// clang-format on
