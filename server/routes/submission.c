#include "server/routes/submission.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "api/jobs/spec.h"
#include "server/base/list.h"
#include "server/routes/body.h"
#include "server/routes/enqueue.h"
#include "server/store/datasets.h"

#define KEY_HEADER "Idempotency-Key"

enum { MAX_KEY_LENGTH = 255, MAX_SUBMISSION_BYTES = 128 << 20, INSPECTION_SECONDS = 5 };

bool submission_check_reference(Request *request, Db *db, Object object, const char *pointer) {
    Error *error = &request->error;
    return access_check_object(db, &request->user, ACCESS_READER, object, error) ||
           FAIL_FIELD(error, pointer, "%s", error->message);
}

bool submission_check_init(Request *request, Db *db, int64_t job) {
    return submission_check_reference(request, db, (Object){OBJECT_JOB, job}, "/init/job") &&
           (jobs_best_model(db, job).id ||
            FAIL_FIELD(&request->error, "/init/job",
                       "job %" PRId64 " has no checkpoint to start from; wait for it to train", job));
}

// Adds its description to those of the submission and to `own`, unless it is there already.
static bool find_dataset(Submission *submission, Db *db, int64_t id, const char *pointer, json_t *own) {
    Request *request = submission->request;
    char key[24];
    snprintf(key, sizeof key, "%" PRId64, id);
    if (!json_object_get(submission->datasets, key)) {
        if (!submission_check_reference(request, db, (Object){OBJECT_DATASET, id}, pointer))
            return false;
        json_object_set_new(submission->datasets, key, datasets_describe(db, id));
    }
    return json_object_set(own, key, json_object_get(submission->datasets, key)) == 0 ||
           FAIL_NO_MEMORY(&request->error);
}

// Checks what a spec refers to, and lists the descriptions of its datasets.
static bool find_references(Submission *submission, const NewJob *job, json_t *spec, json_t *descriptions) {
    Request *request = submission->request;
    json_t *named = job_datasets_named(job->kind->dataset_paths, spec), *own = json_object(), *value;
    bool found = named || FAIL_NO_MEMORY(&request->error);
    const char *key;
    if (found && (json_object_size(named) > 0 || job->init_job)) {
        Db *db = store_read(store_of(request));
        json_object_foreach(named, key, value) {
            found = found && find_dataset(submission, db, json_integer_value(value), key, own);
        }
        found = found && (!job->init_job || submission_check_init(request, db, job->init_job));
        found = store_end(db, found, &request->error);
    }
    json_object_foreach(own, key, value) {
        found = found && (json_array_append(descriptions, value) == 0 || FAIL_NO_MEMORY(&request->error));
    }
    json_decref(own);
    json_decref(named);
    return found;
}

static bool check_spec(const Config *config, NewJob *job, json_t *spec, const json_t *descriptions, Error *error) {
    Buffer storage = {0};
    JobDatasets datasets;
    job->size.cores = config->cores;
    bool sound = job_datasets_read(descriptions, (Bytes){0}, &storage, &datasets, error) &&
                 spec_check(job->kind, spec, datasets, &job->size, error);
    buffer_free(&storage);
    return sound;
}

static bool check_memory(const Config *config, const JobSize *size, Error *error) {
    return size->memory_bytes <= (size_t)config->memory_bytes ||
           FAIL(error, ERROR_INVALID,
                "this job needs about %.0f MB of memory, and the server has %.0f MB for training; make the model, the "
                "batch or the data smaller",
                1e-6 * (double)size->memory_bytes, 1e-6 * (double)config->memory_bytes);
}

typedef struct {
    Request *request;
    json_t *spec, *datasets;
} Inspection;

static bool send_inspection(void *context, Process *process, Error *error) {
    const Inspection *inspection = context;
    Db *db = store_read(store_of(inspection->request));
    bool sent = process_send_datasets(process, db, inspection->datasets) &&
                process_send(process, FRAME_INSPECT,
                             json_pack("{sO sO}", "spec", inspection->spec, "datasets", inspection->datasets));
    return store_end(db, sent, error);
}

// Only a finding refuses the job: when no worker can look in time, the job makes the same checks at its start. So do
// a sweep's jobs after the first.
static bool inspect_datasets(Submission *submission, const NewJob *job, json_t *spec, json_t *descriptions) {
    if (!job->size.quick_to_inspect || submission->jobs.size > 0)
        return true;
    Request *request = submission->request;
    Inspection inspection = {request, spec, descriptions};
    Buffer reply = {0};
    Errand errand = {request->user.id, INSPECTION_SECONDS, send_inspection, &inspection, &reply};
    Error finding;
    bool refused = !pool_run_errand(request->service->pool, &errand, &finding) && finding.code == ERROR_INVALID;
    buffer_free(&reply);
    if (refused)
        request->error = finding;
    return !refused;
}

// A new text, or NULL.
static char *new_json_text(const json_t *value) {
    Buffer text = {0};
    char *copy = json_text(value, &text) ? strdup(text.data) : NULL;
    buffer_free(&text);
    return copy;
}

// A new text, or NULL.
static char *new_id_list(const json_t *descriptions) {
    Buffer text = {0};
    for (size_t i = 0; i < json_array_size(descriptions); i++)
        buffer_printf(&text, "%s%.0f", i ? "," : "[", json_number_at(json_array_get(descriptions, i), "id", 0));
    buffer_puts(&text, text.size ? "]" : "[]");
    if (text.failed)
        buffer_free(&text);
    return text.data;
}

static void free_job(NewJob *job) {
    free(job->datasets);
    free(job->name);
    free(job->tags);
    free(job->spec);
    free(job->given_spec);
    free(job->setting);
}

// Fills in what is stored as text, but for `given_spec`.
static bool write_texts(NewJob *job, const json_t *spec, const json_t *descriptions, const SweepPlace *place,
                        Error *error) {
    const char *name = place && place->name ? place->name : json_string_value(json_object_get(spec, "name"));
    job->name = name ? strdup(name) : NULL;
    job->tags = new_json_text(json_object_get(spec, "tags"));
    job->spec = new_json_text(spec);
    job->setting = place ? new_json_text(place->setting) : NULL;
    job->datasets = new_id_list(descriptions);
    return (job->spec && job->given_spec && job->datasets && job->tags && !job->name == !name &&
            !job->setting == !place) ||
           FAIL_NO_MEMORY(error);
}

static bool prepare_job(Submission *submission, NewJob *job, json_t *spec, const SweepPlace *place) {
    Error *error = &submission->request->error;
    job->given_spec = new_json_text(spec);
    if (!option_check(job->kind->spec, spec, error))
        return false;
    job->init_job = json_integer_value(json_at(spec, "init.job"));
    json_t *descriptions = json_array();
    bool prepared = find_references(submission, job, spec, descriptions) &&
                    check_spec(submission->request->service->config, job, spec, descriptions, error) &&
                    check_memory(submission->request->service->config, &job->size, error) &&
                    inspect_datasets(submission, job, spec, descriptions) &&
                    write_texts(job, spec, descriptions, place, error);
    job->steps = (int64_t)json_number_at(spec, "train.steps", 0);
    json_decref(descriptions);
    return prepared;
}

bool submission_add(Submission *submission, json_t *body, const SweepPlace *place) {
    Error *error = &submission->request->error;
    NewJob job = {0};
    json_t *spec = spec_merge(body, &job.kind, error);
    bool prepared = spec && prepare_job(submission, &job, spec, place);
    json_decref(spec);
    NewJob *slot = prepared ? buffer_extend(&submission->jobs, sizeof job) : NULL;
    if (!slot) {
        free_job(&job);
        return prepared && FAIL_NO_MEMORY(error);
    }
    *slot = job;
    submission->bytes += (int64_t)strlen(job.spec);
    return submission->bytes <= MAX_SUBMISSION_BYTES ||
           FAIL(error, ERROR_TOO_LARGE, "these jobs' specs come to over %d MiB; upload their data as a dataset",
                MAX_SUBMISSION_BYTES >> 20);
}

bool submission_admit(Request *request) {
    const char *key = request_header(request, KEY_HEADER);
    if (key) // it may be a repeat, which needs no room
        return (*key && strlen(key) <= MAX_KEY_LENGTH) ||
               FAIL(&request->error, ERROR_INVALID, KEY_HEADER " must have 1 to %d characters", MAX_KEY_LENGTH);
    Db *db = store_read(store_of(request));
    bool room = users_check_queue(db, request->user.id, 1, &request->error) &&
                users_check_storage(db, request->user.id, 1, &request->error);
    return store_end(db, room, &request->error);
}

static bool create(Request *request, bool (*prepare)(Submission *), const IdempotencyKey *key, Object *made) {
    Submission submission = {request, .datasets = json_object()};
    bool created = prepare(&submission) && enqueue(&submission, key, made);
    if (created)
        scheduler_wake(request->service->scheduler);
    BUFFER_EACH(NewJob, job, &submission.jobs) free_job(job);
    buffer_free(&submission.jobs);
    json_decref(submission.datasets);
    return created;
}

static int hash_text(const char *text, size_t size, void *state) {
    return crypto_generichash_update(state, (const unsigned char *)text, size);
}

// The same for the same JSON, however it was spaced or ordered.
static void take_fingerprint(const json_t *body, unsigned char fingerprint[crypto_generichash_BYTES]) {
    crypto_generichash_state state;
    crypto_generichash_init(&state, NULL, 0, crypto_generichash_BYTES);
    json_dump_callback(body, hash_text, &state, JSON_COMPACT | JSON_SORT_KEYS | JSON_ENCODE_ANY);
    crypto_generichash_final(&state, fingerprint, crypto_generichash_BYTES);
}

bool submission_handle(Request *request, bool (*prepare)(Submission *submission)) {
    unsigned char fingerprint[crypto_generichash_BYTES];
    IdempotencyKey key = {
        request->user.id, request_header(request, KEY_HEADER), {(char *)fingerprint, sizeof fingerprint}};
    Object made = {request->route->type};
    if (key.key) {
        take_fingerprint(request->json, fingerprint);
        Db *db = store_read(store_of(request));
        if (!store_end(db, objects_recall(db, &key, &made, &request->error), &request->error))
            return false;
    }
    bool repeated = made.id;
    if (!repeated && !create(request, prepare, &key, &made))
        return false;
    body_free(request); // the wait may be long
    note_created(request, made.id);
    bool is_synced = !repeated && wait_seconds(request) == 0;
    return handle_show(request) && (is_synced || store_sync(store_of(request), &request->error));
}
