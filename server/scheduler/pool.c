#include "server/scheduler/pool.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/numbers.h"
#include "server/log.h"

// Still this version after an upgrade has replaced the file.
#define RUNNING_PROGRAM "/proc/self/exe"

enum { MIN_ERRAND_SLOTS = 3, MAX_ERRAND_SLOTS = 9 };

static const double IDLE_SECONDS = 3;

struct Pool {
    const Config *config;
    char program[PATH_MAX];
    _Atomic double cutoff;

    pthread_mutex_t lock;
    Process *idle; // the most recently used first
    pthread_cond_t slot_freed;
    int slot_count;
    int64_t slot_users[MAX_ERRAND_SLOTS]; // 0 where free
};

static Process *spawn_local(Pool *pool, Error *error) {
    return process_spawn(RUNNING_PROGRAM, (char *[]){pool->program, "worker", NULL}, error);
}

Pool *pool_open(const Config *config, Error *error) {
    Pool *pool = malloc(sizeof *pool);
    if (!pool)
        return (void)FAIL_NO_MEMORY(error), NULL;
    *pool =
        (Pool){config, .cutoff = INFINITY, .lock = PTHREAD_MUTEX_INITIALIZER, .slot_freed = PTHREAD_COND_INITIALIZER,
               .slot_count = CLAMP(config->cores + 1, MIN_ERRAND_SLOTS, MAX_ERRAND_SLOTS)};
    if (!realpath(RUNNING_PROGRAM, pool->program))
        error_set(error, ERROR_INTERNAL, "cannot find this program's own file: %s", strerror(errno));
    else if ((pool->idle = spawn_local(pool, error)))
        return pool;
    free(pool);
    return NULL;
}

static void end_all(Process *first) {
    for (Process *next; first; first = next) {
        next = first->next_idle;
        process_end(first, NULL, 0);
    }
}

void pool_close(Pool *pool) {
    if (pool)
        end_all(pool->idle);
    free(pool);
}

Process *pool_take(Pool *pool, Error *error) {
    for (;;) {
        pthread_mutex_lock(&pool->lock);
        Process *process = pool->idle;
        if (process)
            pool->idle = process->next_idle;
        pthread_mutex_unlock(&pool->lock);
        if (!process)
            return spawn_local(pool, error);
        if (process_is_alive(process))
            return process;
        process_end(process, NULL, 0);
    }
}

void pool_give_back(Pool *pool, Process *process) {
    buffer_free(&process->input);
    process->consumed = 0;
    process->is_done = false;
    process->idle_since = clock_seconds();
    pthread_mutex_lock(&pool->lock);
    process->next_idle = pool->idle;
    pool->idle = process;
    pthread_mutex_unlock(&pool->lock);
}

void pool_shrink(Pool *pool) {
    pthread_mutex_lock(&pool->lock);
    Process *kept = pool->idle, *stale = NULL;
    while (kept && kept->next_idle && kept->next_idle->idle_since > clock_seconds() - IDLE_SECONDS)
        kept = kept->next_idle;
    if (kept) {
        stale = kept->next_idle;
        kept->next_idle = NULL;
    }
    pthread_mutex_unlock(&pool->lock);
    end_all(stale);
}

static bool skip_prefix(const char **text, const char *prefix) {
    bool matches = strncmp(*text, prefix, strlen(prefix)) == 0;
    *text += matches ? strlen(prefix) : 0;
    return matches;
}

// Only the admin's own words and two numbers reach the shell.
Process *pool_launch(const Pool *pool, int cores, size_t memory_bytes, Error *error) {
    Buffer script = {0};
    buffer_puts(&script, "exec ");
    for (const char *text = pool->config->launcher; *text;) {
        if (skip_prefix(&text, "{cores}"))
            buffer_printf(&script, "%d", cores);
        else if (skip_prefix(&text, "{megabytes}"))
            buffer_printf(&script, "%zu", divide_up(memory_bytes, 1 << 20));
        else
            buffer_append(&script, text++, 1);
    }
    buffer_puts(&script, " \"$0\" worker");
    Process *process = NULL;
    if (!script.failed || FAIL_NO_MEMORY(error))
        process = process_spawn("/bin/sh", (char *[]){"sh", "-c", script.data, (char *)pool->program, NULL}, error);
    buffer_free(&script);
    return process;
}

// A user never gets the last slot of all.
static int64_t *free_slot(Pool *pool, int64_t user) {
    int64_t *slot = NULL;
    int held = 0;
    for (int i = 0; i < pool->slot_count; i++) {
        held += pool->slot_users[i] == user;
        slot = pool->slot_users[i] ? slot : &pool->slot_users[i];
    }
    return held < pool->slot_count - 1 ? slot : NULL;
}

static int64_t *claim_slot(Pool *pool, int64_t user, double deadline) {
    struct timespec until = {(time_t)deadline, (long)(1e9 * fmod(deadline, 1))};
    pthread_mutex_lock(&pool->lock);
    int64_t *slot;
    while (!(slot = free_slot(pool, user)) &&
           pthread_cond_clockwait(&pool->slot_freed, &pool->lock, CLOCK_MONOTONIC, &until) == 0)
        ;
    if (slot)
        *slot = user;
    pthread_mutex_unlock(&pool->lock);
    return slot;
}

static void release_slot(Pool *pool, int64_t *slot) {
    pthread_mutex_lock(&pool->lock);
    *slot = 0;
    pthread_cond_broadcast(&pool->slot_freed);
    pthread_mutex_unlock(&pool->lock);
}

static bool read_reply(const Frame *frame, Errand *errand, Error *error) {
    if (frame->type != FRAME_REPLY) {
        frame_read_error(frame->header, error);
        return false;
    }
    const char *type = json_string_value(json_object_get(frame->header, "content_type"));
    snprintf(errand->content_type, sizeof errand->content_type, "%s", type ? type : "");
    buffer_append(errand->reply, frame->payload.data, frame->payload.size);
    return !errand->reply->failed || FAIL_NO_MEMORY(error);
}

static bool give_up(Pool *pool, Process *process, const Errand *errand, Error *error) {
    bool overdue = process_is_overdue(process);
    char fate[96];
    process_end(process, fate, sizeof fate);
    if (error->code)
        return false;
    if (isfinite(pool->cutoff))
        return FAIL(error, ERROR_UNAVAILABLE, "the server is stopping; try again shortly");
    if (overdue)
        return FAIL(error, ERROR_TOO_LARGE, "this took more than the limit of %g seconds; ask for less at a time",
                    errand->seconds);
    log_line("a query worker %s", fate);
    return FAIL(error, ERROR_UNAVAILABLE, "the worker for this request %s; try again", fate);
}

static bool await_reply(Process *process, const Errand *errand, Frame *frame) {
    for (bool busy = errand->meanwhile;; busy = busy && errand->meanwhile(errand->context)) {
        Receipt receipt = process_receive(process, NO_EVENT, busy ? 0 : INFINITY, frame, NULL);
        if (receipt != RECEIVED_NOTHING)
            return receipt == RECEIVED_FRAME;
    }
}

static bool run_in_slot(Pool *pool, Errand *errand, Error *error) {
    Process *process = pool_take(pool, error);
    if (!process)
        return false;
    process->patience = (Patience){clock_seconds() + errand->seconds, &pool->cutoff};
    Frame frame;
    if (!process_greet(process, error) || !errand->send(errand->context, process, error) ||
        !await_reply(process, errand, &frame))
        return give_up(pool, process, errand, error);
    bool answered = read_reply(&frame, errand, error);
    json_decref(frame.header);
    pool_give_back(pool, process);
    return answered;
}

bool pool_run_errand(Pool *pool, Errand *errand, Error *error) {
    *error = (Error){0};
    int64_t *slot = claim_slot(pool, errand->user, clock_seconds() + errand->seconds);
    if (!slot)
        return FAIL(error, ERROR_UNAVAILABLE, "the workers for queries and uploads are all busy; try again shortly");
    bool answered = run_in_slot(pool, errand, error);
    release_slot(pool, slot);
    return answered;
}

void pool_interrupt(Pool *pool) {
    pool->cutoff = clock_seconds();
}
