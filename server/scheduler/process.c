#include "server/scheduler/process.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api/spec/json.h"
#include "core/base/clock.h"
#include "core/base/numbers.h"
#include "server/base/version.h"
#include "server/store/datasets.h"

enum {
    READ_BYTES = 1 << 16,
    PIPE_BYTES = 1 << 18, // holds all that a small job sends either way, so that neither side waits for the other
};

static const double CUTOFF_CHECK_SECONDS = 0.05;
// How long a process gets to exit after its stdin closes, and then after SIGTERM, which srun passes on to Slurm.
static const double CLOSING_SECONDS = 0.05, DONE_CLOSING_SECONDS = 2, TERMINATING_SECONDS = 5;

static int spawn(pid_t *pid, const char *path, char *const arguments[], int stdin_fd, int stdout_fd) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, stdin_fd, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, stdout_fd, STDOUT_FILENO);
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    int failure = posix_spawn(pid, path, &actions, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static void close_if_open(int fd) {
    if (fd >= 0)
        close(fd);
}

static void tune_pipe(int fd) {
    fcntl(fd, F_SETFL, O_NONBLOCK);
    fcntl(fd, F_SETPIPE_SZ, PIPE_BYTES);
}

Process *process_spawn(const char *path, char *const arguments[], Error *error) {
    int to[2] = {-1, -1}, from[2] = {-1, -1};
    Process *process = calloc(1, sizeof *process);
    bool piped = process && pipe2(to, O_CLOEXEC) == 0 && pipe2(from, O_CLOEXEC) == 0;
    int failure = piped ? spawn(&process->pid, path, arguments, to[0], from[1]) : errno;
    close_if_open(to[0]);
    close_if_open(from[1]);
    if (!piped || failure) {
        error_set(error, ERROR_UNAVAILABLE, "cannot start a worker: %s", strerror(failure));
        close_if_open(to[1]);
        close_if_open(from[0]);
        free(process);
        return NULL;
    }
    process->to_worker = to[1];
    process->from_worker = from[0];
    tune_pipe(process->to_worker);
    tune_pipe(process->from_worker);
    return process;
}

bool process_is_alive(Process *process) {
    if (process->pid && waitpid(process->pid, &process->status, WNOHANG) != 0)
        process->pid = 0;
    return process->pid != 0;
}

// Its output is read meanwhile: srun neither exits nor frees its allocation while it has some left to write.
static bool exits_within(Process *process, double seconds) {
    char ignored[READ_BYTES];
    for (double until = clock_seconds() + seconds; process_is_alive(process);) {
        if (clock_seconds() > until)
            return false;
        if (read(process->from_worker, ignored, sizeof ignored) <= 0)
            usleep(1000);
    }
    return true;
}

void process_suspend(Process *process) {
    if (!process->suspended_at)
        process->suspended_at = clock_seconds();
    if (process->pid)
        kill(process->pid, SIGSTOP);
}

void process_continue(Process *process) {
    if (!process->suspended_at)
        return;
    process->suspended_seconds += clock_seconds() - process->suspended_at;
    process->suspended_at = 0;
    intptr_t microseconds = (intptr_t)(1e6 * process->suspended_seconds); // for its active clock
    if (process->pid) // NOLINTNEXTLINE(performance-no-int-to-ptr): sival_int is too narrow
        sigqueue(process->pid, SIGCONT, (union sigval){.sival_ptr = (void *)microseconds});
}

void process_end(Process *process, char *fate, size_t fate_size) {
    close(process->to_worker);
    if (!exits_within(process, process->is_done ? DONE_CLOSING_SECONDS : CLOSING_SECONDS)) {
        kill(-process->pid, SIGTERM);
        kill(-process->pid, SIGCONT);
        if (!exits_within(process, TERMINATING_SECONDS)) {
            kill(-process->pid, SIGKILL);
            waitpid(process->pid, &process->status, 0);
        }
    }
    if (fate && WIFSIGNALED(process->status))
        snprintf(fate, fate_size, "was killed by signal %d (%s)", WTERMSIG(process->status),
                 strsignal(WTERMSIG(process->status)));
    else if (fate)
        snprintf(fate, fate_size, "exited with status %d", WEXITSTATUS(process->status));
    close(process->from_worker);
    buffer_free(&process->input);
    free(process);
}

bool process_is_overdue(const Process *process) {
    return clock_seconds() >= fmin(process->patience.deadline, *process->patience.cutoff);
}

static bool write_all(Process *process, const Buffer *bytes) {
    for (size_t sent = 0; sent < bytes->size;) {
        ssize_t count = write(process->to_worker, bytes->data + sent, bytes->size - sent);
        if ((count < 0 && errno != EAGAIN && errno != EINTR) || process_is_overdue(process))
            return false;
        if (count < 0)
            event_wait(NO_EVENT, (struct pollfd){process->to_worker, POLLOUT}, clock_seconds() + CUTOFF_CHECK_SECONDS);
        else
            sent += (size_t)count;
    }
    return true;
}

static bool send_and_free(Process *process, Buffer *frame) {
    bool sent = !frame->failed && write_all(process, frame);
    buffer_free(frame);
    return sent;
}

bool process_send(Process *process, FrameType type, json_t *header) {
    Buffer frame = {0};
    frame_write(&frame, type, header, (Bytes){0});
    return send_and_free(process, &frame);
}

bool process_send_bytes(Process *process, BlobName name, Bytes bytes) {
    Buffer frame = {0};
    frame_write_blob(&frame, name, bytes);
    return send_and_free(process, &frame);
}

bool process_send_blob(Process *process, BlobName name, Db *db, Blob blob) {
    for (int64_t position = 0; position < blob.size;) {
        Bytes part = blobs_part(db, blob.id, position);
        if (part.size == 0 || !process_send_bytes(process, name, part))
            return false;
        position += (int64_t)part.size;
    }
    return true;
}

bool process_send_datasets(Process *process, Db *db, const json_t *descriptions) {
    for (size_t i = 0; i < json_array_size(descriptions); i++) {
        int64_t id = json_integer_value(json_object_get(json_array_get(descriptions, i), "id"));
        if (!process_send_blob(process, BLOB_DATASET, db, datasets_file(db, id, NULL)))
            return false;
    }
    return true;
}

bool process_send_file(Process *process, BlobName name, int fd, int64_t size) {
    char part[READ_BYTES];
    for (int64_t position = 0; position < size;) {
        ssize_t count = pread(fd, part, sizeof part, position);
        if (count <= 0 || !process_send_bytes(process, name, (Bytes){part, (size_t)count}))
            return false;
        position += count;
    }
    return true;
}

// Makes room by dropping what has been parsed, and reads what is there. False at the end of the stream.
static bool read_more(Process *process) {
    Buffer *input = &process->input;
    size_t held = input->size - process->consumed;
    if (process->consumed > 0)
        memmove(input->data, input->data + process->consumed, held);
    process->consumed = 0;
    buffer_truncate(input, held);
    char *room = buffer_extend(input, READ_BYTES);
    ssize_t count = room ? read(process->from_worker, room, READ_BYTES) : 0;
    buffer_truncate(input, held + (size_t)MAX(count, 0));
    return count > 0 || (count < 0 && (errno == EAGAIN || errno == EINTR));
}

static FrameStatus take_frame(Process *process, Frame *frame, Blobs *blobs) {
    while (process->consumed < process->input.size) {
        Bytes unread = {process->input.data + process->consumed, process->input.size - process->consumed};
        size_t size;
        FrameStatus status = frame_parse(unread, frame, &size);
        if (status != FRAME_COMPLETE)
            return status;
        process->consumed += size;
        bool is_from_spare_worker = frame->type == FRAME_HELLO && process->greeted;
        if (frame->type != FRAME_BLOB && !is_from_spare_worker)
            return FRAME_COMPLETE;
        bool added = is_from_spare_worker || (blobs && blobs_add(blobs, frame));
        json_decref(frame->header);
        if (!added)
            return FRAME_CORRUPT;
    }
    return FRAME_PARTIAL;
}

Receipt process_receive(Process *process, Event event, double until, Frame *frame, Blobs *blobs) {
    for (;;) {
        FrameStatus status = take_frame(process, frame, blobs);
        if (status != FRAME_PARTIAL)
            return status == FRAME_COMPLETE ? RECEIVED_FRAME : RECEIVED_END;
        Wakening wakening = event_wait(event, (struct pollfd){process->from_worker, POLLIN},
                                       fmin(until, clock_seconds() + CUTOFF_CHECK_SECONDS));
        if (process_is_overdue(process) || (wakening == WOKE_BY_DESCRIPTOR && !read_more(process)))
            return RECEIVED_END;
        if (wakening == WOKE_BY_EVENT || (wakening == WOKE_BY_TIME && clock_seconds() >= until))
            return RECEIVED_NOTHING;
    }
}

bool process_greet(Process *process, Error *error) {
    Frame frame;
    if (process->greeted || process_receive(process, NO_EVENT, INFINITY, &frame, NULL) != RECEIVED_FRAME)
        return process->greeted;
    const char *version = json_string_value(json_object_get(frame.header, "version"));
    process->greeted = (frame.type == FRAME_HELLO && json_equals_at(frame.header, "version", FIELDWORK_VERSION)) ||
                       FAIL(error, ERROR_INTERNAL,
                            "the worker is version %.20s and the server " FIELDWORK_VERSION
                            "; an admin must install one version everywhere and restart the server",
                            version ? version : "unknown");
    if (process->greeted) // if it has gone, the next frame finds that out
        process_send(process, FRAME_CHOSEN, json_pack("{sO*}", "worker", json_object_get(frame.header, "worker")));
    json_decref(frame.header);
    return process->greeted;
}
