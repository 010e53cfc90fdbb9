// Where workers come from: warm ones on this machine, or new ones through the launcher. Thread-safe.
#pragma once

#include "server/scheduler/process.h"
#include "server/state/config.h"

typedef struct Pool Pool;

Pool *pool_open(const Config *config, Error *error);
void pool_close(Pool *pool);

Process *pool_take(Pool *pool, Error *error);
// For a worker that has ended its task. Any other goes to process_end.
void pool_give_back(Pool *pool, Process *process);
// Ends the workers that have been idle for a while, but one.
void pool_shrink(Pool *pool);
void pool_end_idle(Pool *pool);

// A worker for one job.
Process *pool_launch(const Pool *pool, int cores, size_t memory_bytes, Error *error);

// A query or the reading of an upload: one task with one reply. These have slots of their own, so training never
// delays them. When their workers together pass the limit on memory, the largest is stopped.
typedef struct {
    int64_t user;
    double seconds; // the longest to wait for a slot, and then for the reply
    // Sends the task's frames. It may leave `error` unset when the worker has gone.
    bool (*send)(void *context, Process *process, Error *error);
    void *context;
    Buffer *reply;
    // Or NULL. Called again and again while the worker is busy, until it returns false.
    bool (*meanwhile)(void *context);
    int64_t input_bytes;   // if that may be much; it waits until they fit in memory
    int client_socket;     // if the errand is pointless once this closes; else 0
    char content_type[64]; // out
} Errand;

bool pool_run_errand(Pool *pool, Errand *errand, Error *error);
// Fails the errands under way, and any to come.
void pool_interrupt(Pool *pool);
