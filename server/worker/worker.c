#include "server/worker/worker.h"

#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/kernels/kernels.h"
#include "server/worker/active_clock.h"
#include "server/worker/tasks.h"

// After a task this long, memory goes back to the system. Shorter ones use little, and the next would fault it in
// again.
static const double TRIM_AFTER_SECONDS = 0.02;

static bool read_spec(Task *task, Error *error) {
    Bytes text = task_blob(task, BLOB_SPEC);
    return text.size == 0 ||
           json_object_set_new(task->header, "spec", json_loadb(text.data, text.size, 0, NULL)) == 0 ||
           FAIL_NO_MEMORY(error);
}

static bool do_task(Channel *channel, Task *task, Error *error) {
    switch (task->type) {
    case FRAME_TRAIN:
        return task_train(channel, task, error);
    case FRAME_QUERY:
        return task_query(channel, task, error);
    case FRAME_SUMMARIZE:
        return task_summarize(channel, task, error);
    case FRAME_INSPECT:
        return task_inspect(channel, task, error);
    default:
        return FAIL(error, ERROR_INTERNAL, "a worker was sent a frame that is not a task");
    }
}

static void serve(Channel *channel) {
    for (Task task; channel_next_task(channel, &task);) {
        double started = clock_seconds();
        Error error = {0};
        if (!read_spec(&task, &error) || !do_task(channel, &task, &error))
            frame_write_error(&channel->output, &error);
        channel_finish_task(channel);
        task_free(&task);
        if (clock_seconds() - started > TRIM_AFTER_SECONDS)
            malloc_trim(0);
    }
}

int worker_main(void) {
    // Ctrl-C reaches the whole process group, but the daemon decides how its workers stop.
    signal(SIGINT, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    active_clock_start();
    mallopt(M_ARENA_MAX, 1); // malloc_trim would not shrink an arena of the reader thread's own
    kernels_flush_denormals();
    // Frames get a descriptor of their own, since LAPACK prints its complaints on stdout.
    int output_fd = dup(STDOUT_FILENO);
    Channel channel;
    if (output_fd < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0 || !channel_open(&channel, STDIN_FILENO, output_fd)) {
        perror("fieldworkd worker");
        return EXIT_FAILURE;
    }
    serve(&channel);
    active_clock_stop();
    channel_close(&channel);
    return EXIT_SUCCESS;
}
