#include "server/routes/objects.h"

#include <inttypes.h>

#include "core/base/clock.h"
#include "server/routes/sweep_table.h"
#include "server/store/datasets.h"
#include "server/store/garbage.h"

const Option EDIT_BODY = {
    NULL,
    OPTION_OBJECT,
    .members = OPTIONS(NAME_OPTION, TAGS_OPTION, {"shared", OPTION_BOOLEAN, "Let other users read and query it."}),
};

void note_created(Request *request, int64_t id) {
    request->id = id;
    reply_header(&request->reply, "Location", "%s/%" PRId64, request->route->operation.path, id);
}

bool wait_until(Request *request, bool (*is_ready)(Db *db, const Request *request)) {
    Waiters *waiters = &request->service->waiters;
    double seconds = wait_seconds(request), until = clock_seconds() + seconds;
    if (seconds == 0)
        return true;
    waiters_watch(waiters, &request->waiter, object_of(request));
    bool ready;
    do {
        Db *db = store_read(store_of(request));
        ready = is_ready(db, request);
        if (!store_end(db, access_check_request(db, request), &request->error))
            return false;
    } while (!ready && waiters_sleep(waiters, &request->waiter, request_socket(request), until));
    return true;
}

bool handle_list(Request *request) {
    Buffer states = {0};
    const json_t *chosen = json_object_get(request->parameters, "state");
    ObjectFilter filter = {
        .page = page_of(request),
        .viewer = access_viewer(&request->user),
        .owner = text_parameter(request, "owner"),
        .tag = text_parameter(request, "tag"),
        .search = text_parameter(request, "q"),
        .states = json_array_size(chosen) > 0 ? json_text(chosen, &states) : NULL,
        .kind = text_parameter(request, "kind"),
        .sweep = integer_parameter(request, "sweep", 0),
    };
    request->reply.body.failed = states.failed;
    Db *db = store_read(store_of(request));
    objects_write_page(db, request->route->type, &filter, &request->reply.body);
    bool listed = store_end(db, true, &request->error);
    buffer_free(&states);
    return listed;
}

static bool has_ended(Db *db, const Request *request) {
    return jobs_all_ended(db, object_of(request));
}

bool handle_show(Request *request) {
    if (!wait_until(request, has_ended))
        return false;
    Db *db = store_read(store_of(request));
    bool shown = objects_write(db, object_of(request), &request->reply.body, &request->error) &&
                 (request->route->type != OBJECT_SWEEP || sweep_table_add(db, request));
    if (shown && request->route->type == OBJECT_JOB) {
        json_reopen(&request->reply.body, "given_spec");
        jobs_write_given_spec(db, request->id, &request->reply.body);
        buffer_puts(&request->reply.body, "}");
    }
    return store_end(db, shown, &request->error);
}

bool handle_edit(Request *request) {
    Buffer changes = {0};
    if (!json_text(request->json, &changes))
        return FAIL_NO_MEMORY(&request->error);
    Db *db = store_write(store_of(request));
    objects_edit(db, object_of(request), changes.data);
    bool edited = store_end(db, true, &request->error);
    buffer_free(&changes);
    waiters_announce_all(&request->service->waiters); // it may no longer be shared
    return edited && handle_show(request);
}

// Makes a change while none of the jobs is on a worker, and wakes whoever waits for them.
static bool while_held(Request *request, bool (*change)(Db *db, Request *request), bool pauses) {
    Service *service = request->service;
    Hold hold = {.jobs = object_of(request), .pauses = pauses};
    scheduler_hold(service->scheduler, &hold);
    Db *db = store_write(service->store);
    bool changed = store_end(db, change(db, request), &request->error);
    scheduler_release(service->scheduler, &hold);
    waiters_announce_all(&service->waiters);
    return changed;
}

// A sweep changes those of its jobs that can, which may be none.
static bool change_state(Db *db, Request *request, StateChange change, const char *rule) {
    JobStatus status;
    return jobs_change_state(db, object_of(request), change) > 0 || request->route->type == OBJECT_SWEEP ||
           (jobs_status(db, request->id, &status, &request->error) &&
            FAIL(&request->error, ERROR_CONFLICT, "job %" PRId64 " %s %s; %s", request->id,
                 status.ended ? "has ended as" : "is", status.state, rule));
}

static bool cancel(Db *db, Request *request) {
    return change_state(db, request, CHANGE_CANCEL, "only a queued, running or paused job can be cancelled");
}

static bool pause_jobs(Db *db, Request *request) {
    return change_state(db, request, CHANGE_PAUSE, "only a queued or running job can be paused");
}

static bool remove_jobs(Db *db, Request *request) {
    jobs_delete(db, object_of(request));
    return true;
}

bool handle_cancel(Request *request) {
    return while_held(request, cancel, false) && handle_show(request);
}

bool handle_pause(Request *request) {
    return while_held(request, pause_jobs, true) && handle_show(request);
}

// A job whose dataset was taken away stays paused, since running it would fail it and it may be shared again.
static bool resume_jobs(Db *db, Request *request) {
    Ownership ownership;
    Error *error = &request->error;
    return (objects_find(db, object_of(request), &ownership) || object_missing(object_of(request), error)) &&
           change_state(db, request, CHANGE_RESUME,
                        "only a paused job can be resumed. To go on from its weights, submit a job with init") &&
           users_check_queue(db, ownership.owner, 0, error) &&
           (request->route->type != OBJECT_JOB || datasets_check_readable(db, request->id, error));
}

bool handle_resume(Request *request) {
    Db *db = store_write(store_of(request));
    if (!store_end(db, resume_jobs(db, request), &request->error))
        return false;
    scheduler_wake(request->service->scheduler);
    return handle_show(request);
}

bool handle_delete_jobs(Request *request) {
    if (!while_held(request, remove_jobs, false))
        return false;
    garbage_collect(store_of(request));
    store_reclaim(store_of(request));
    return true;
}
