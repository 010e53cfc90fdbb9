// A worker's end of the pipes. A thread of its own reads them, so that the worker hears STOP and CORES while it
// computes, can abandon a step, and never outlives the daemon.
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "server/worker/protocol.h"

typedef struct {
    FrameType type;
    json_t *header;
    Blobs blobs;
} Task;

enum { CHANNEL_NAME_SIZE = 17 };

typedef struct {
    Buffer output; // write frames here, then flush

    // The daemon's latest wishes for the job in training.
    atomic_int cores;
    atomic_bool stop;

    // Past this time of the active clock, the worker says OVERRUN with this `last_step`, and exits.
    _Atomic double deadline;
    _Atomic int64_t last_step;

    // Private to channel.c.
    int input_fd, output_fd;
    pthread_t reader;
    char name[CHANNEL_NAME_SIZE];
    pthread_mutex_t lock, writing;
    pthread_cond_t changed;
    Task waiting; // `header` is NULL when there is none
    bool busy, closed;
} Channel;

// Says HELLO.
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
