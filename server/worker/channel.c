#include "server/worker/channel.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "api/spec/json.h"
#include "server/base/version.h"
#include "server/worker/active_clock.h"

enum { READ_SIZE = 1 << 16, KEPT_CAPACITY = 1 << 18, WATCH_MILLISECONDS = 200 };

static _Noreturn void give_up(const char *reason) {
    fprintf(stderr, "fieldworkd worker: %s\n", reason);
    _exit(EXIT_FAILURE);
}

static void hand_over(Channel *channel, Task task) {
    pthread_mutex_lock(&channel->lock);
    if (channel->busy)
        give_up("got a second task before finishing the first");
    channel->waiting = task;
    channel->busy = true;
    pthread_cond_signal(&channel->changed);
    pthread_mutex_unlock(&channel->lock);
}

// It keeps reading, since a launcher that feeds several workers may give up when one of them stops.
static _Noreturn void stand_aside(const Channel *channel) {
    fputs("fieldworkd worker: the launcher started a spare worker, which stays idle; give srun -n1\n", stderr);
    char ignored[READ_SIZE];
    while (TEMP_FAILURE_RETRY(read(channel->input_fd, ignored, sizeof ignored)) > 0)
        ;
    _exit(EXIT_SUCCESS);
}

static void receive(Channel *channel, const Frame *frame, Blobs *blobs) {
    if (frame->type == FRAME_CHOSEN && !json_equals_at(frame->header, "worker", channel->name))
        stand_aside(channel);
    if (frame->type == FRAME_TRAIN || frame->type == FRAME_STOP)
        channel->stop = frame->type == FRAME_STOP;
    if (frame->type == FRAME_TRAIN || frame->type == FRAME_CORES)
        channel->cores = (int)json_number_at(frame->header, "cores", 1);
    if (frame->type == FRAME_BLOB && !blobs_add(blobs, frame))
        give_up("cannot hold its input");
    if (frame->type == FRAME_BLOB || frame->type == FRAME_STOP || frame->type == FRAME_CORES ||
        frame->type == FRAME_CHOSEN) {
        json_decref(frame->header);
        return;
    }
    hand_over(channel, (Task){frame->type, frame->header, *blobs});
    *blobs = (Blobs){0};
}

// Handles the whole frames in `input`, and keeps the rest.
static void receive_all(Channel *channel, Buffer *input, Blobs *blobs) {
    size_t used = 0, size;
    Frame frame;
    FrameStatus status;
    while ((status = frame_parse((Bytes){input->data + used, input->size - used}, &frame, &size)) == FRAME_COMPLETE) {
        receive(channel, &frame, blobs);
        used += size;
    }
    if (status == FRAME_CORRUPT)
        give_up("its input is not from a Fieldwork daemon");
    if (used > 0)
        memmove(input->data, input->data + used, input->size - used);
    buffer_truncate(input, input->size - used);
    if (input->size == 0 && input->capacity > KEPT_CAPACITY && !blobs->named[BLOB_DATASET].size)
        buffer_free(input);
}

static void write_all(int fd, const Buffer *bytes) {
    if (bytes->failed)
        give_up("out of memory");
    for (size_t sent = 0; sent < bytes->size;) {
        ssize_t count = TEMP_FAILURE_RETRY(write(fd, bytes->data + sent, bytes->size - sent));
        if (count < 0)
            return; // the daemon is gone, which the reader will find too
        sent += (size_t)count;
    }
}

static bool is_overdue(const Channel *channel) {
    return active_clock_seconds() > channel->deadline;
}

static void abandon_overdue_step(Channel *channel) {
    pthread_mutex_lock(&channel->writing);
    if (is_overdue(channel)) {
        Buffer frame = {0};
        frame_write(&frame, FRAME_OVERRUN, json_pack("{sI}", "last_step", (json_int_t)channel->last_step), (Bytes){0});
        write_all(channel->output_fd, &frame);
        _exit(EXIT_SUCCESS);
    }
    pthread_mutex_unlock(&channel->writing);
}

// A step must be overdue at two looks, since this thread may wake from a suspension before the clock knows of it.
static void watch_until_input(Channel *channel) {
    pthread_mutex_lock(&channel->lock);
    int timeout = channel->busy ? WATCH_MILLISECONDS : -1;
    pthread_mutex_unlock(&channel->lock);
    struct pollfd input = {.fd = channel->input_fd, .events = POLLIN};
    for (bool was_overdue = false; TEMP_FAILURE_RETRY(poll(&input, 1, timeout)) == 0; was_overdue = is_overdue(channel))
        if (was_overdue)
            abandon_overdue_step(channel);
}

static bool read_more(Channel *channel, Buffer *input) {
    watch_until_input(channel);
    size_t held = input->size;
    char *room = buffer_extend(input, READ_SIZE);
    if (!room)
        give_up("cannot hold its input");
    ssize_t count = TEMP_FAILURE_RETRY(read(channel->input_fd, room, READ_SIZE));
    buffer_truncate(input, held + (count > 0 ? (size_t)count : 0));
    return count > 0;
}

static void *read_frames(void *argument) {
    Channel *channel = argument;
    Buffer input = {0};
    Blobs blobs = {0};
    while (read_more(channel, &input))
        receive_all(channel, &input, &blobs);
    buffer_free(&input);
    blobs_free(&blobs);
    pthread_mutex_lock(&channel->lock);
    if (channel->busy)
        _exit(EXIT_SUCCESS);
    channel->closed = true;
    pthread_cond_signal(&channel->changed);
    pthread_mutex_unlock(&channel->lock);
    return NULL;
}

bool channel_open(Channel *channel, int input_fd, int output_fd) {
    *channel = (Channel){.deadline = INFINITY, .input_fd = input_fd, .output_fd = output_fd};
    pthread_mutex_init(&channel->lock, NULL);
    pthread_cond_init(&channel->changed, NULL);
    pthread_mutex_init(&channel->writing, NULL);
    unsigned char random[CHANNEL_NAME_SIZE / 2];
    randombytes_buf(random, sizeof random);
    sodium_bin2hex(channel->name, sizeof channel->name, random, sizeof random);
    frame_write(&channel->output, FRAME_HELLO,
                json_pack("{ss ss}", "version", FIELDWORK_VERSION, "worker", channel->name), (Bytes){0});
    channel_flush(channel);
    return pthread_create(&channel->reader, NULL, read_frames, channel) == 0;
}

bool channel_next_task(Channel *channel, Task *task) {
    pthread_mutex_lock(&channel->lock);
    while (!channel->waiting.header && !channel->closed)
        pthread_cond_wait(&channel->changed, &channel->lock);
    *task = channel->waiting;
    channel->waiting = (Task){0};
    pthread_mutex_unlock(&channel->lock);
    return task->header;
}

void task_free(Task *task) {
    json_decref(task->header);
    blobs_free(&task->blobs);
}

void channel_flush(Channel *channel) {
    Buffer *output = &channel->output;
    pthread_mutex_lock(&channel->writing);
    write_all(channel->output_fd, output);
    pthread_mutex_unlock(&channel->writing);
    buffer_truncate(output, 0);
    if (output->capacity > KEPT_CAPACITY)
        buffer_free(output);
}

void channel_finish_task(Channel *channel) {
    pthread_mutex_lock(&channel->lock);
    channel->busy = false; // first, since the next task may arrive the moment the daemon has read this one's end
    pthread_mutex_unlock(&channel->lock);
    channel_flush(channel);
}

void channel_close(Channel *channel) {
    pthread_join(channel->reader, NULL);
    pthread_cond_destroy(&channel->changed);
    pthread_mutex_destroy(&channel->lock);
    pthread_mutex_destroy(&channel->writing);
    buffer_free(&channel->output);
}
