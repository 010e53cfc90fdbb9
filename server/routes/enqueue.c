// A large sweep is staged over several transactions, so that it holds up no other writer, and queued by the last.
#include "server/routes/enqueue.h"

#include <inttypes.h>
#include <string.h>

#include "server/base/list.h"
#include "server/store/garbage.h"

enum { JOBS_AT_ONCE = 500, BYTES_AT_ONCE = 4 << 20 };

typedef struct {
    const Submission *submission;
    Request *request;
    Buffer ids;          // of the jobs staged so far
    json_t *init_models; // by the id of their job, which may still be training: a sweep starts from one model
} Staging;

static size_t staged_count(const Staging *staging) {
    return BUFFER_COUNT(int64_t, &staging->ids);
}

static bool find_init_model(Staging *staging, Db *db, int64_t job, int64_t *model) {
    Request *request = staging->request;
    char key[24];
    snprintf(key, sizeof key, "%" PRId64, job);
    *model = json_integer_value(json_object_get(staging->init_models, key));
    if (*model || !job)
        return true;
    if (!submission_check_init(request, db, job))
        return false;
    *model = jobs_best_model(db, job).id;
    return json_object_set_new(staging->init_models, key, json_integer(*model)) == 0 || FAIL_NO_MEMORY(&request->error);
}

static bool stage_some(Staging *staging, Db *db) {
    Request *request = staging->request;
    const Buffer *jobs = &staging->submission->jobs;
    size_t end = MIN(staged_count(staging) + JOBS_AT_ONCE, BUFFER_COUNT(NewJob, jobs));
    for (size_t i = staged_count(staging), bytes = 0; i < end && bytes < BYTES_AT_ONCE; i++) {
        const NewJob *job = &BUFFER_ITEMS(NewJob, jobs)[i];
        int64_t init_model;
        if (!find_init_model(staging, db, job->init_job, &init_model))
            return false;
        buffer_append(&staging->ids, &(int64_t){jobs_stage(db, request->user.id, init_model, job)}, sizeof(int64_t));
        bytes += strlen(job->spec) + strlen(job->given_spec);
    }
    return (!staging->ids.failed || FAIL_NO_MEMORY(&request->error)) &&
           users_check_storage(db, request->user.id, 0, &request->error);
}

static int64_t add_sweep(Db *db, const Request *request) {
    Buffer tags = {0}, grid = {0};
    const char *name = json_string_value(json_object_get(request->json, "name"));
    const json_t *given_tags = json_object_get(request->json, "tags");
    int64_t id = sweeps_add(db, request->user.id, name, given_tags ? json_text(given_tags, &tags) : "[]",
                            json_text(json_object_get(request->json, "grid"), &grid));
    buffer_free(&tags);
    buffer_free(&grid);
    return id;
}

// The datasets are checked again, since they may have gone in the meantime.
static bool queue_all(const Staging *staging, Db *db, const IdempotencyKey *key, Object *made) {
    Request *request = staging->request;
    if (!users_check_queue(db, request->user.id, (int64_t)staged_count(staging), &request->error))
        return false;
    const char *name;
    json_t *description;
    json_object_foreach(staging->submission->datasets, name, description) {
        Object dataset = {OBJECT_DATASET, json_integer_value(json_object_get(description, "id"))};
        if (!submission_check_reference(request, db, dataset, "/data"))
            return false;
    }
    int64_t sweep = made->type == OBJECT_SWEEP ? add_sweep(db, request) : 0;
    const int64_t *ids = BUFFER_ITEMS(int64_t, &staging->ids);
    jobs_queue_staged(db, ids, staged_count(staging), sweep);
    made->id = sweep ? sweep : ids[0];
    if (key->key)
        objects_remember(db, key, *made);
    return true;
}

// One transaction. If it fails, `ids` goes back to those that are stored, since SQLite reuses the others.
static bool advance(Staging *staging, const IdempotencyKey *key, Object *made, bool *queued) {
    Request *request = staging->request;
    size_t stored_size = staging->ids.size;
    // When the reply waits for a short job, the sync of its result serves for its submission too.
    Db *db = wait_seconds(request) > 0 ? store_grow_unsynced(store_of(request)) : store_grow(store_of(request));
    bool sound = !key->key || objects_recall(db, key, made, &request->error);
    if (sound && !made->id) {
        sound = stage_some(staging, db);
        if (sound && staged_count(staging) == BUFFER_COUNT(NewJob, &staging->submission->jobs))
            sound = *queued = queue_all(staging, db, key, made);
    }
    if (store_end(db, sound, &request->error))
        return true;
    *queued = false;
    buffer_truncate(&staging->ids, stored_size);
    return false;
}

// What a failing disk leaves staged is deleted at the daemon's next start.
static void drop_staged(const Staging *staging) {
    Error ignored;
    Db *db = store_write(store_of(staging->request));
    BUFFER_EACH(int64_t, job, &staging->ids) jobs_delete(db, (Object){OBJECT_JOB, *job});
    store_end(db, true, &ignored);
    garbage_collect(store_of(staging->request));
}

bool enqueue(const Submission *submission, const IdempotencyKey *key, Object *made) {
    Staging staging = {.submission = submission, .request = submission->request, .init_models = json_object()};
    bool sound = true, queued = false;
    while (sound && !made->id)
        sound = advance(&staging, key, made, &queued);
    if (!queued && staging.ids.size > 0)
        drop_staged(&staging);
    buffer_free(&staging.ids);
    json_decref(staging.init_models);
    return sound;
}
