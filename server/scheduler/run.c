#include "server/scheduler/run.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "core/base/clock.h"
#include "core/base/numbers.h"
#include "server/base/log.h"
#include "server/scheduler/journal.h"
#include "server/store/datasets.h"
#include "server/store/jobs.h"
#include "server/store/training.h"

enum { MAX_DEATHS = 3, MAX_JOURNAL_BYTES = 8 << 20 };

static const double FIRST_STORE_SECONDS = 0.02; // a shorter job goes from queued to done in one write
static const double STORE_SECONDS = 0.002;      // frames that a worker sends together are stored together
// A worker that has not reported yet may be loading data, which is not worth waiting for, or may have just begun.
static const double LOADING_GRACE_SECONDS = 0.08;
// A short suspension is not worth a write. A long one is renewed, since the end of the thread that started the worker
// wakes it as the daemon's death would.
static const double UNSHOWN_SUSPENSION_SECONDS = 0.05, RENEW_SUSPENSION_SECONDS = 1;
static const double FIRST_RETRY_SECONDS = 0.005, RETRY_SECONDS = 1;

typedef enum {
    ENDING_NONE,
    ENDING_FINISHED,
    ENDING_STOPPED,
    ENDING_FAILED,
    ENDING_DIED,
    ENDING_OVERRUN, // another worker will end the job at `last_step`
    ENDING_BLOCKED, // by no fault of the job: what it reported cannot be stored, or its worker is another version
} Ending;

// What only the run's own thread touches.
typedef struct {
    Run *run;
    const RunSetting *setting;
    Process *process;
    int sent_cores;
    bool sent_stop, shown_as_queued;
    int64_t last_step; // or 0
    Journal journal;
    double store_at;
    Ending ending;
    Error error;
    int64_t unstored_bytes;
} Session;

static void set_phase(Run *run, RunPhase phase) {
    run->phase = phase;
    event_signal(run->setting->phase_changed);
}

static void store_journal(Session *session) {
    int64_t bytes = session->journal.bytes;
    Error error = {0};
    if (!journal_store(&session->journal, session->setting->store, &error) && session->ending != ENDING_FAILED) {
        session->ending = ENDING_BLOCKED;
        session->error = error;
        session->unstored_bytes = MAX(bytes, 1);
    }
    session->store_at = INFINITY;
    waiters_announce(session->setting->waiters, (Object){OBJECT_JOB, session->run->job.id});
}

static bool send_task(Session *session) {
    const Run *run = session->run;
    Blob blobs[BLOB_COUNT] = {0};
    Db *db = store_read(session->setting->store);
    if (!datasets_check_readable(db, run->job.id, &session->error)) {
        session->process->is_done = true;
        session->ending = ENDING_FAILED;
        return store_end(db, true, &session->error);
    }
    json_t *header = training_input(db, run->job.id, blobs);
    session->sent_cores = run->cores;
    bool sent =
        json_object_update_new(header, json_pack("{si si sf so*}", "cores", session->sent_cores, "max_cores",
                                                 run->job.size.max_threads, "checkpoint_seconds",
                                                 session->setting->config->checkpoint_seconds, "last_step",
                                                 session->last_step ? json_integer(session->last_step) : NULL)) == 0;
    sent = sent && process_send_bytes(session->process, BLOB_SPEC, jobs_spec(db, run->job.id)) &&
           process_send_datasets(session->process, db, json_object_get(header, "datasets"));
    for (int name = 0; sent && name < BLOB_COUNT; name++)
        sent = process_send_blob(session->process, name, db, blobs[name]);
    sent = store_end(db, sent, &session->error) && process_send(session->process, FRAME_TRAIN, json_incref(header));
    json_decref(header);
    return sent;
}

static void begin(Session *session) {
    const RunSetting *setting = session->setting;
    Run *run = session->run;
    session->process = setting->config->launcher
                           ? pool_launch(setting->pool, run->cores, run->job.size.memory_bytes, &session->error)
                           : pool_take(setting->pool, &session->error);
    if (!session->process) { // the machine's fault, so it does not count against the job
        log_line("job %" PRId64 " waits: %s", run->job.id, session->error.message);
        event_wait(run->steered, NO_DESCRIPTOR, clock_seconds() + RETRY_SECONDS);
        session->ending = ENDING_STOPPED;
        return;
    }
    session->process->patience = (Patience){INFINITY, &run->cutoff};
    if (!process_greet(session->process, &session->error)) {
        session->ending = session->error.code ? ENDING_BLOCKED : ENDING_DIED;
        return;
    }
    run->phase = RUN_LOADING;
    session->journal.began = clock_seconds();
    session->store_at = session->journal.began + FIRST_STORE_SECONDS;
    if (!send_task(session))
        session->ending = ENDING_DIED;
}

static void show_as_queued(Session *session) {
    store_journal(session);
    Error ignored; // then it goes on showing as running
    Db *db = store_write_unsynced(session->setting->store);
    training_requeue(db, session->run->job.id);
    store_end(db, true, &ignored);
    session->shown_as_queued = true;
}

// Returns when to come back.
static double keep_suspended(Session *session) {
    process_suspend(session->process);
    double show_at = session->process->suspended_at + UNSHOWN_SUSPENSION_SECONDS;
    if (!session->shown_as_queued && clock_seconds() >= show_at)
        show_as_queued(session);
    return session->shown_as_queued ? clock_seconds() + RENEW_SUSPENSION_SECONDS : show_at;
}

static void keep_running(Session *session) {
    process_continue(session->process);
    if (session->shown_as_queued && !session->run->stop) {
        session->journal.began = session->store_at = clock_seconds();
        session->shown_as_queued = false;
    }
}

// A failure to send shows as the end of the worker's output, after what it had still to say.
static void pass_on_steering(Session *session) {
    int cores = session->run->cores;
    if (cores != session->sent_cores)
        process_send(session->process, FRAME_CORES, json_pack("{si}", "cores", cores));
    session->sent_cores = cores;
    if (session->run->stop && !session->sent_stop) {
        process_send(session->process, FRAME_STOP, json_object());
        session->sent_stop = true;
    }
}

static void note_overrun(Session *session, const json_t *header) {
    session->last_step = json_integer_value(json_object_get(header, "last_step"));
    session->ending = session->last_step ? ENDING_OVERRUN : ENDING_FAILED;
    if (!session->last_step)
        (void)FAIL_FIELD(&session->error, "/train/max_seconds",
                         "not even one step fits in train.max_seconds; allow more time, or make the model or the batch "
                         "smaller");
}

static void note_frame(Session *session, Frame *frame, Blobs *blobs) {
    static const Ending ENDINGS[FRAME_TYPE_COUNT] = {
        [FRAME_FINISHED] = ENDING_FINISHED, [FRAME_STOPPED] = ENDING_STOPPED, [FRAME_FAILED] = ENDING_FAILED};
    session->ending = ENDINGS[frame->type];
    session->process->is_done = session->ending != ENDING_NONE;
    if (frame->type == FRAME_STARTED)
        session->run->phase = RUN_TRAINING;
    if (frame->type == FRAME_FAILED)
        frame_read_error(frame->header, &session->error);
    if (frame->type == FRAME_OVERRUN)
        note_overrun(session, frame->header);
    journal_add(&session->journal, frame, blobs);
    if (!isfinite(session->store_at))
        session->store_at = clock_seconds() + STORE_SECONDS;
}

static void follow(Session *session) {
    Blobs blobs = {0};
    while (!session->ending) {
        double until = INFINITY;
        if (session->run->suspended && !session->run->stop) {
            until = keep_suspended(session);
        } else {
            keep_running(session);
            pass_on_steering(session);
        }
        if (session->ending)
            break;
        Frame frame;
        Receipt receipt =
            process_receive(session->process, session->run->steered, fmin(until, session->store_at), &frame, &blobs);
        if (receipt == RECEIVED_FRAME)
            note_frame(session, &frame, &blobs);
        else if (receipt == RECEIVED_END)
            session->ending = ENDING_DIED;
        bool due = (receipt == RECEIVED_NOTHING && clock_seconds() >= session->store_at) ||
                   session->journal.bytes > MAX_JOURNAL_BYTES;
        if (due && !session->ending)
            store_journal(session);
    }
    blobs_free(&blobs);
}

static void note_death(Session *session, const char *fate, bool greeted) {
    // Whatever killed it may have hit them too, and one that is still dying would count against the job again.
    pool_end_idle(session->setting->pool);
    if (!session->error.code)
        error_set(&session->error, ERROR_INTERNAL, "it %s%s", fate,
                  greeted ? "" : " before the job began; the server's log may say why");
    log_line("job %" PRId64 " lost its worker: %s", session->run->job.id, session->error.message);
    // Whatever keeps workers from starting should not race through the whole queue.
    if (!greeted)
        event_wait(session->run->steered, NO_DESCRIPTOR, clock_seconds() + RETRY_SECONDS);
}

static void release_worker(Session *session) {
    Process *process = session->process;
    if (!process)
        return;
    process_continue(process);
    bool greeted = process->greeted;
    char fate[96] = "";
    if (process->is_done && !session->setting->config->launcher) {
        pool_give_back(session->setting->pool, process);
    } else {
        if (process->is_done)
            store_journal(session); // first, since a launcher may be slow to exit
        process_end(process, fate, sizeof fate);
    }
    if (session->ending == ENDING_DIED && session->run->stop)
        session->ending = ENDING_STOPPED;
    else if (session->ending == ENDING_DIED)
        note_death(session, fate, greeted);
}

static void write_ending(const Session *session, Db *db) {
    int64_t job = session->run->job.id;
    Error error = session->error;
    bool failed = session->ending == ENDING_FAILED;
    if (session->ending == ENDING_DIED && training_count_death(db, job) >= MAX_DEATHS) {
        error_set(&error, ERROR_INTERNAL,
                  "the job's worker died %d times without reaching a new checkpoint; the last time, %s. If the job "
                  "ran out of memory, make its model, batch or data smaller",
                  MAX_DEATHS, session->error.message);
        failed = true;
    }
    if (failed)
        training_fail(db, job, &error);
    else if (session->ending == ENDING_BLOCKED)
        training_pause(db, job, session->unstored_bytes, &error);
    else
        training_requeue(db, job);
}

// Until this is on disk the job counts as running, so that it is not started again and again.
static void store_ending(Session *session) {
    Run *run = session->run;
    if (session->ending == ENDING_BLOCKED)
        log_line("job %" PRId64 " pauses: %s", run->job.id, session->error.message);
    for (double delay = FIRST_RETRY_SECONDS;; delay = fmin(2 * delay, RETRY_SECONDS)) {
        Error error;
        Db *db = store_write(session->setting->store);
        write_ending(session, db);
        if (store_end(db, true, &error) || run->stop)
            return;
        event_wait(run->steered, NO_DESCRIPTOR, clock_seconds() + delay);
    }
}

static void *run_thread(void *argument) {
    Run *run = argument;
    Session session = {run, run->setting, .journal = {run->job.id, run->job.owner}};
    do {
        session.ending = ENDING_NONE;
        session.sent_stop = false;
        begin(&session);
        follow(&session);
        release_worker(&session);
        if (session.ending == ENDING_OVERRUN)
            store_journal(&session);
    } while (session.ending == ENDING_OVERRUN);
    run->leaves_queue = session.ending != ENDING_STOPPED && session.ending != ENDING_DIED;
    set_phase(run, RUN_CLOSING);
    store_journal(&session);
    if (session.ending != ENDING_FINISHED && (session.ending != ENDING_STOPPED || run->stop != STOP_FOR_CHANGE)) {
        store_ending(&session);
        waiters_announce(run->setting->waiters, (Object){OBJECT_JOB, run->job.id});
    }
    if (run->job.sweep)
        waiters_announce(run->setting->waiters, (Object){OBJECT_SWEEP, run->job.sweep});
    set_phase(run, RUN_OVER);
    return NULL;
}

Run *run_start(const RunSetting *setting, const QueuedJob *job, int cores) {
    Run *run = malloc(sizeof *run);
    if (!run)
        return NULL;
    *run = (Run){setting, *job, .cores = cores, .cutoff = INFINITY};
    Error ignored;
    if (event_open(&run->steered, &ignored) && pthread_create(&run->thread, NULL, run_thread, run) == 0)
        return run;
    event_close(run->steered);
    free(run);
    return NULL;
}

void run_set_cores(Run *run, int cores) {
    if (atomic_exchange(&run->cores, cores) != cores)
        event_signal(run->steered);
}

void run_set_suspended(Run *run, bool suspended) {
    if (atomic_exchange(&run->suspended, suspended) != suspended)
        event_signal(run->steered);
}

void run_stop(Run *run, StopReason reason, double grace_seconds) {
    double now = clock_seconds();
    if (!run->stop)
        run->stop_asked = now;
    run->stop = MAX(run->stop, reason);
    run->cutoff = fmin(run->cutoff, now + (run->phase < RUN_TRAINING ? LOADING_GRACE_SECONDS : grace_seconds));
    event_signal(run->steered);
}

void run_free(Run *run) {
    pthread_join(run->thread, NULL);
    event_close(run->steered);
    free(run);
}
