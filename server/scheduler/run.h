// One stay of a job on a worker, followed by a thread of its own from start to stop.
#pragma once

#include "server/scheduler/pool.h"
#include "server/state/waiters.h"
#include "server/store/queue.h"

typedef struct {
    const Config *config;
    Store *store;
    Pool *pool;
    Waiters *waiters;
    Event phase_changed; // signalled when a run gives up its worker, and when it is over
} RunSetting;

typedef enum {
    RUN_LAUNCHING, // it has no worker yet
    RUN_LOADING,
    RUN_TRAINING,
    RUN_CLOSING, // its cores and memory are free, and its outcome is on the way to the disk
    RUN_OVER,
} RunPhase;

typedef enum {
    STOP_NONE,
    STOP_TO_REQUEUE, // its memory or its slot is needed, or the daemon is stopping
    STOP_FOR_CHANGE, // whoever asked will set the job's state
} StopReason;

typedef struct Run {
    const RunSetting *setting;
    QueuedJob job;
    pthread_t thread;
    Event steered;
    _Atomic RunPhase phase;
    atomic_bool leaves_queue; // set before it closes, if the job has ended or is pausing
    atomic_int cores;
    _Atomic StopReason stop;
    _Atomic double cutoff; // when a worker that was told to stop is killed instead
    atomic_bool suspended;
    // The scheduler's own.
    double stop_asked;
    double making_way_since; // 0 while it is dealt cores
    double loading_seconds, training_seconds;
    struct Run *next;
} Run;

// The job may later have up to `job->size.max_threads` cores. NULL when the system has no thread to give.
Run *run_start(const RunSetting *setting, const QueuedJob *job, int cores);
void run_set_cores(Run *run, int cores);
// A suspended run keeps its worker and its memory, and its job shows as queued. Not under a launcher.
void run_set_suspended(Run *run, bool suspended);
// Asks for a checkpoint. Killing the worker instead loses only time, since the job
// resumes to the same bits.
void run_stop(Run *run, StopReason reason, double grace_seconds);
// Once it is over.
void run_free(Run *run);
