// A worker's end of the pipes. A thread of its own reads them, so that the worker hears STOP and CORES while it
// computes, and never outlives the daemon.
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "server/worker/protocol.h"

typedef struct {
    FrameType type;
    json_t *header;
    Blobs blobs;
} Task;

typedef struct {
    Buffer output; // write frames here, then flush

    // The daemon's latest wishes for the job in training.
    atomic_int cores;
    atomic_bool stop;

    // Private to channel.c.
    int input_fd, output_fd;
    pthread_t reader;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    Task waiting; // `header` is NULL when there is none
    bool busy, closed;
} Channel;

bool channel_open(Channel *channel, int input_fd, int output_fd);

// Waits for a task, which the caller then frees. False once the input has closed; if it closes during a task, the
// process exits on the spot.
bool channel_next_task(Channel *channel, Task *task);
void task_free(Task *task);

// Sends the output. Exits if memory ran out while it was written: the daemon treats that as any worker's death.
void channel_flush(Channel *channel);

// Sends the output that ends a task.
void channel_finish_task(Channel *channel);

// After channel_next_task has returned false.
void channel_close(Channel *channel);
