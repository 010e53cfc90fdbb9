// The thread that starts, resizes and stops runs, so that they follow the plan (plan.h) for the jobs in the database.
#pragma once

#include "server/scheduler/pool.h"
#include "server/state/waiters.h"

typedef struct Scheduler Scheduler;

Scheduler *scheduler_start(const Config *config, Store *store, Pool *pool, Waiters *waiters, Error *error);
// Tells every run to checkpoint, and starts no more.
void scheduler_drain(Scheduler *scheduler);
// Drains it, waits for its runs and frees it.
void scheduler_stop(Scheduler *scheduler);

// Call after queueing jobs or changing quotas.
void scheduler_wake(Scheduler *scheduler);

// Keeps a job, or all of a sweep's, off the workers while its state is changed.
typedef struct Hold {
    Object jobs;
    bool pauses; // so a long step is waited for, since its checkpoint will be needed
    struct Hold *next;
} Hold;

// Returns once none of them is running, and all they reported is stored.
void scheduler_hold(Scheduler *scheduler, Hold *hold);
void scheduler_release(Scheduler *scheduler, Hold *hold);

typedef struct {
    int cores;
    int64_t memory_bytes;
} SchedulerLoad;

SchedulerLoad scheduler_load(Scheduler *scheduler);
