#include "server/scheduler/scheduler.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/arena.h"
#include "core/base/clock.h"
#include "core/base/numbers.h"
#include "server/base/list.h"
#include "server/scheduler/plan.h"
#include "server/scheduler/run.h"

static const double TICK_SECONDS = 0.05;
// How long a worker gets to checkpoint before it is killed.
static const double CHANGE_GRACE_SECONDS = 0.6, PAUSE_GRACE_SECONDS = 10;
static const double DISABLED_GRACE_SECONDS = 10, SHUTDOWN_GRACE_SECONDS = 3;
// A job that is stopping counts as gone after this, so that one long step does not keep a newcomer waiting.
static const double HANDOVER_SECONDS = 0.04;
// With these, users who outnumber the cores take turns of about 11 s, a running job keeps three quarters of its core
// against a stream of small ones, and a job waits for the launcher for about 70 s before it loses its turn.
static const double USAGE_MEMORY_SECONDS = 10, TENURE = 3, LAUNCHING_TENURE = 1000;
// A job loses its worker only after training this many times as long as it loaded, so loading adds at most a third.
static const double TRAINING_PER_LOADING = 3;
// Suspending would free nothing under a launcher, so there a job runs on beside the newcomer, which may be short, for
// this long before it gives up its slot.
static const double LINGER_SECONDS = 2;

struct Scheduler {
    RunSetting setting;
    pthread_t thread;
    pthread_mutex_t lock; // the queue is read under it too, so a hold can never fall between reading and starting
    pthread_cond_t runs_reaped;
    Run *runs;
    Hold *holds;
    bool draining;
    Buffer usage; // a double for each user id: core-seconds, fading
    double usage_time;
};

static Run *run_of(const Scheduler *scheduler, int64_t job) {
    Run *run = scheduler->runs;
    while (run && run->job.id != job)
        run = run->next;
    return run;
}

static bool covers(const Hold *hold, const QueuedJob *job) {
    return hold->jobs.id == (hold->jobs.type == OBJECT_JOB ? job->id : job->sweep);
}

static bool is_going(const Run *run) {
    return run && !run->stop && run->phase < RUN_CLOSING;
}

static bool is_suspended(const Run *run) {
    return is_going(run) && run->suspended;
}

static bool is_cheap_to_stop(const Run *run) {
    return run->phase == RUN_LAUNCHING ||
           (run->phase == RUN_TRAINING && run->training_seconds >= TRAINING_PER_LOADING * run->loading_seconds);
}

// A job on its way back to the queue keeps its place there, though it cannot start until its last run is over.
static bool is_available(const Scheduler *scheduler, const QueuedJob *job) {
    for (const Hold *hold = scheduler->holds; hold; hold = hold->next)
        if (covers(hold, job))
            return false;
    const Run *run = run_of(scheduler, job->id);
    return !run || (run->stop != STOP_FOR_CHANGE && !run->leaves_queue);
}

static void reap(Scheduler *scheduler) {
    for (Run **link = &scheduler->runs; *link;) {
        Run *run = *link;
        if (run->phase == RUN_OVER) {
            *link = run->next;
            run_free(run);
            pthread_cond_broadcast(&scheduler->runs_reaped);
        } else {
            link = &run->next;
        }
    }
}

static double usage_of(const Scheduler *scheduler, int64_t user) {
    return (size_t)user < BUFFER_COUNT(double, &scheduler->usage) ? BUFFER_ITEMS(double, &scheduler->usage)[user] : 0;
}

static void account_usage(Scheduler *scheduler) {
    Buffer *usage = &scheduler->usage;
    double now = clock_seconds(), elapsed = now - scheduler->usage_time, fading = exp(-elapsed / USAGE_MEMORY_SECONDS);
    scheduler->usage_time = now;
    BUFFER_EACH(double, seconds, usage) *seconds *= fading;
    for (Run *run = scheduler->runs; run; run = run->next) {
        if (is_suspended(run))
            continue;
        run->loading_seconds += run->phase == RUN_LOADING ? elapsed : 0;
        run->training_seconds += run->phase == RUN_TRAINING ? elapsed : 0;
        while (!usage->failed && BUFFER_COUNT(double, usage) <= (size_t)run->job.owner)
            buffer_append(usage, &(double){0}, sizeof(double));
        if (!usage->failed)
            BUFFER_ITEMS(double, usage)[run->job.owner] += elapsed * run->cores;
    }
}

// The available jobs at the front of the queue, each beside its claim.
typedef struct {
    QueuedJob *jobs;
    Claim *claims;
    size_t count;
} Plan;

static int capacity(const Config *config) {
    return config->launcher ? config->launcher_slots : config->cores;
}

static double tenure_of(const Config *config, const Run *run) {
    if (!is_going(run) || run->making_way_since)
        return 0;
    return config->launcher && run->phase == RUN_LAUNCHING ? LAUNCHING_TENURE : TENURE;
}

// Memory that a run cannot give up yet is taken out of `memory_to_deal`, and not claimed.
static Claim claim_for(const Scheduler *scheduler, QueuedJob *job, size_t *memory_to_deal) {
    const Config *config = scheduler->setting.config;
    const Run *run = run_of(scheduler, job->id);
    double tenure = tenure_of(config, run);
    job->size.max_threads = MIN(job->size.max_threads, config->cores);
    if (config->launcher) {
        job->size.max_threads = is_going(run) ? run->cores : MIN(job->size.max_threads, job->owner_max_cores);
        return (Claim){.wanted = 1, .width = job->size.max_threads, .tenure = tenure};
    }
    // A job admitted when the server had more memory runs alone, rather than never.
    job->size.memory_bytes = MIN(job->size.memory_bytes, (size_t)config->memory_bytes);
    size_t kept = is_going(run) && !is_cheap_to_stop(run) ? job->size.memory_bytes : 0;
    *memory_to_deal -= MIN(kept, *memory_to_deal);
    return (Claim){
        .wanted = job->size.max_threads, .width = 1, .memory_bytes = job->size.memory_bytes - kept, .tenure = tenure};
}

static bool make_plan(const Scheduler *scheduler, Buffer *front, Arena *arena, Plan *plan) {
    const Config *config = scheduler->setting.config;
    size_t most = BUFFER_COUNT(QueuedJob, front), share_count = 0, memory = (size_t)config->memory_bytes;
    *plan = (Plan){BUFFER_ITEMS(QueuedJob, front), ARENA_NEW(arena, Claim, most + 1)};
    Share *shares = ARENA_NEW(arena, Share, most + 1);
    if (arena->failed)
        return false;
    BUFFER_EACH(QueuedJob, job, front) {
        if (!is_available(scheduler, job))
            continue;
        if (plan->count == 0 || plan->jobs[plan->count - 1].owner != job->owner)
            shares[share_count++] =
                (Share){&plan->claims[plan->count], 0, job->owner_max_cores, usage_of(scheduler, job->owner)};
        shares[share_count - 1].claim_count++;
        plan->claims[plan->count] = claim_for(scheduler, job, &memory);
        plan->jobs[plan->count++] = *job;
    }
    plan_deal(shares, share_count, capacity(config), memory);
    return true;
}

static void make_way(const Config *config, Run *run) {
    double now = clock_seconds();
    if (!run->making_way_since)
        run->making_way_since = now;
    if (!config->launcher)
        run_set_suspended(run, true);
    else if (now >= run->making_way_since + LINGER_SECONDS && is_cheap_to_stop(run))
        run_stop(run, STOP_TO_REQUEUE, INFINITY);
}

static void steer_runs(Scheduler *scheduler, const Plan *plan) {
    for (Run *run = scheduler->runs; run; run = run->next) {
        if (!is_going(run))
            continue;
        size_t i = 0;
        while (i < plan->count && plan->jobs[i].id != run->job.id)
            i++;
        if (i == plan->count) {
            run_stop(run, STOP_TO_REQUEUE, DISABLED_GRACE_SECONDS);
        } else if (plan->claims[i].dealt == 0) {
            make_way(scheduler->setting.config, run);
        } else {
            run->making_way_since = 0;
            run_set_cores(run, plan->claims[i].dealt * plan->claims[i].width);
            run_set_suspended(run, false);
        }
    }
}

// What the runs hold now, which includes those that have been told to stop.
static SchedulerLoad current_load(const Scheduler *scheduler) {
    SchedulerLoad load = {0};
    for (const Run *run = scheduler->runs; run; run = run->next) {
        if (run->phase >= RUN_CLOSING)
            continue;
        if (run->stop ? clock_seconds() < run->stop_asked + HANDOVER_SECONDS : !run->suspended)
            load.cores += run->cores;
        load.memory_bytes += (int64_t)run->job.size.memory_bytes;
    }
    return load;
}

static bool has_free_slot(const Scheduler *scheduler) {
    int slots = scheduler->setting.config->launcher_slots, held = 0, lingering = 0;
    for (const Run *run = scheduler->runs; run; run = run->next) {
        held += run->phase < RUN_CLOSING && !run->making_way_since;
        lingering += run->phase < RUN_CLOSING && run->making_way_since;
    }
    return held < slots && held + lingering < 2 * slots;
}

// Has suspended runs checkpoint and leave, unless those that are leaving already free enough.
static void free_memory(Scheduler *scheduler, int64_t bytes) {
    for (const Run *run = scheduler->runs; run; run = run->next)
        bytes -= run->stop && run->phase < RUN_CLOSING ? (int64_t)run->job.size.memory_bytes : 0;
    for (Run *run = scheduler->runs; run && bytes > 0; run = run->next) {
        if (is_suspended(run) && is_cheap_to_stop(run)) {
            run_stop(run, STOP_TO_REQUEUE, INFINITY);
            bytes -= (int64_t)run->job.size.memory_bytes;
        }
    }
}

// Whether the job can start now.
static bool make_room(Scheduler *scheduler, const Claim *claim) {
    const Config *config = scheduler->setting.config;
    if (config->launcher)
        return has_free_slot(scheduler);
    SchedulerLoad load = current_load(scheduler);
    int64_t lacking = load.memory_bytes + (int64_t)claim->memory_bytes - config->memory_bytes;
    free_memory(scheduler, lacking);
    return load.cores < config->cores && lacking <= 0;
}

static void start_runs(Scheduler *scheduler, const Plan *plan) {
    for (size_t i = 0; i < plan->count; i++) {
        const Claim *claim = &plan->claims[i];
        if (claim->dealt == 0 || run_of(scheduler, plan->jobs[i].id) || !make_room(scheduler, claim))
            continue;
        Run *run = run_start(&scheduler->setting, &plan->jobs[i], claim->dealt * claim->width);
        if (run) {
            run->next = scheduler->runs;
            scheduler->runs = run;
        }
    }
}

// Deep enough to reach past every job that cannot start now.
static int queue_depth(const Scheduler *scheduler) {
    int depth = capacity(scheduler->setting.config);
    for (const Run *run = scheduler->runs; run; run = run->next)
        depth++;
    for (const Hold *hold = scheduler->holds; hold; hold = hold->next)
        depth++;
    return depth;
}

static void rebalance(Scheduler *scheduler) {
    Buffer front = {0};
    Arena arena = {0};
    Plan plan;
    Error ignored; // the next tick tries again
    Db *db = store_read(scheduler->setting.store);
    queue_read_front(db, queue_depth(scheduler), &front);
    if (store_end(db, true, &ignored) && make_plan(scheduler, &front, &arena, &plan)) {
        steer_runs(scheduler, &plan);
        start_runs(scheduler, &plan);
    }
    arena_free(&arena);
    buffer_free(&front);
}

static void *scheduler_thread(void *argument) {
    Scheduler *scheduler = argument;
    for (;;) {
        pthread_mutex_lock(&scheduler->lock);
        account_usage(scheduler);
        reap(scheduler);
        if (!scheduler->draining)
            rebalance(scheduler);
        bool busy = scheduler->runs, done = scheduler->draining && !busy;
        pthread_mutex_unlock(&scheduler->lock);
        if (done)
            return NULL;
        event_wait(scheduler->setting.phase_changed, NO_DESCRIPTOR, busy ? clock_seconds() + TICK_SECONDS : INFINITY);
    }
}

Scheduler *scheduler_start(const Config *config, Store *store, Pool *pool, Waiters *waiters, Error *error) {
    Scheduler *scheduler = malloc(sizeof *scheduler);
    if (!scheduler)
        return (void)FAIL_NO_MEMORY(error), NULL;
    *scheduler = (Scheduler){
        {config, store, pool, waiters}, .lock = PTHREAD_MUTEX_INITIALIZER, .runs_reaped = PTHREAD_COND_INITIALIZER};
    if (event_open(&scheduler->setting.phase_changed, error) &&
        (pthread_create(&scheduler->thread, NULL, scheduler_thread, scheduler) == 0 ||
         FAIL(error, ERROR_INTERNAL, "cannot start a thread")))
        return scheduler;
    event_close(scheduler->setting.phase_changed);
    free(scheduler);
    return NULL;
}

void scheduler_wake(Scheduler *scheduler) {
    event_signal(scheduler->setting.phase_changed);
}

void scheduler_drain(Scheduler *scheduler) {
    pthread_mutex_lock(&scheduler->lock);
    scheduler->draining = true;
    for (Run *run = scheduler->runs; run; run = run->next)
        run_stop(run, STOP_TO_REQUEUE, SHUTDOWN_GRACE_SECONDS);
    pthread_mutex_unlock(&scheduler->lock);
    scheduler_wake(scheduler);
}

void scheduler_stop(Scheduler *scheduler) {
    if (!scheduler)
        return;
    scheduler_drain(scheduler);
    pthread_join(scheduler->thread, NULL);
    event_close(scheduler->setting.phase_changed);
    buffer_free(&scheduler->usage);
    free(scheduler);
}

static bool stop_covered(Scheduler *scheduler, const Hold *hold) {
    bool any = false;
    for (Run *run = scheduler->runs; run; run = run->next) {
        if (covers(hold, &run->job)) {
            run_stop(run, STOP_FOR_CHANGE, hold->pauses ? PAUSE_GRACE_SECONDS : CHANGE_GRACE_SECONDS);
            any = true;
        }
    }
    return any;
}

void scheduler_hold(Scheduler *scheduler, Hold *hold) {
    pthread_mutex_lock(&scheduler->lock);
    hold->next = scheduler->holds;
    scheduler->holds = hold;
    while (stop_covered(scheduler, hold))
        pthread_cond_wait(&scheduler->runs_reaped, &scheduler->lock);
    pthread_mutex_unlock(&scheduler->lock);
}

void scheduler_release(Scheduler *scheduler, Hold *hold) {
    pthread_mutex_lock(&scheduler->lock);
    Hold **link = &scheduler->holds;
    while (*link != hold)
        link = &(*link)->next;
    *link = hold->next;
    pthread_mutex_unlock(&scheduler->lock);
    scheduler_wake(scheduler);
}

SchedulerLoad scheduler_load(Scheduler *scheduler) {
    pthread_mutex_lock(&scheduler->lock);
    SchedulerLoad load = current_load(scheduler);
    pthread_mutex_unlock(&scheduler->lock);
    return load;
}
