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
#include "core/base/text.h"
#include "server/base/log.h"
#include "server/base/machine.h"
#include "server/scheduler/slots.h"

// Still this version after an upgrade has replaced the file.
#define RUNNING_PROGRAM "/proc/self/exe"

static const double IDLE_SECONDS = 3, CHECK_SECONDS = 0.01;

struct Pool {
    const Config *config;
    char program[PATH_MAX];
    _Atomic double cutoff;

    pthread_mutex_t lock;
    Process *idle; // the most recently used first

    Slots slots;
};

static Process *spawn_local(Pool *pool, Error *error) {
    return process_spawn(RUNNING_PROGRAM, (char *[]){pool->program, "worker", NULL}, error);
}

Pool *pool_open(const Config *config, Error *error) {
    Pool *pool = malloc(sizeof *pool);
    if (!pool)
        return (void)FAIL_NO_MEMORY(error), NULL;
    *pool = (Pool){config, .cutoff = INFINITY, .lock = PTHREAD_MUTEX_INITIALIZER};
    pool->slots = (Slots){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                          CLAMP(config->cores + 1, MIN_SLOTS, MAX_SLOTS), config->query_memory_bytes};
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

void pool_end_idle(Pool *pool) {
    pthread_mutex_lock(&pool->lock);
    Process *idle = pool->idle;
    pool->idle = NULL;
    pthread_mutex_unlock(&pool->lock);
    end_all(idle);
}

void pool_close(Pool *pool) {
    if (pool)
        pool_end_idle(pool);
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
    bool matches = text_starts_with(*text, prefix);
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

static bool refuse_memory(const Pool *pool, int64_t bytes, Error *error) {
    if (bytes <= pool->slots.max_bytes)
        return FAIL(error, ERROR_UNAVAILABLE, "other queries and uploads leave too little memory; try again shortly");
    return FAIL(error, ERROR_TOO_LARGE,
                "this needs more than the %.0f MB of memory that queries and uploads may use; send or ask for less at "
                "a time, or ask an admin to raise --query-memory-bytes",
                1e-6 * (double)pool->slots.max_bytes);
}

static bool check_client(const Errand *errand, Error *error) {
    return !errand->client_socket || poll(&(struct pollfd){errand->client_socket, POLLRDHUP}, 1, 0) <= 0 ||
           FAIL(error, ERROR_UNAVAILABLE, "the client closed its connection before the reply");
}

static bool await_reply(Pool *pool, Slot *slot, Process *process, const Errand *errand, Frame *frame, Error *error) {
    for (bool busy = errand->meanwhile;; busy = busy && errand->meanwhile(errand->context)) {
        double until = busy ? 0 : clock_seconds() + CHECK_SECONDS;
        Receipt receipt = process_receive(process, NO_EVENT, until, frame, NULL);
        if (receipt != RECEIVED_NOTHING)
            return receipt == RECEIVED_FRAME;
        if (!check_client(errand, error))
            return false;
        if (!slots_grow(&pool->slots, slot, machine_resident_bytes(process->pid)))
            return refuse_memory(pool, slot->bytes, error);
    }
}

static bool run_in_slot(Pool *pool, Slot *slot, Errand *errand, Error *error) {
    Process *process = pool_take(pool, error);
    if (!process)
        return false;
    process->patience = (Patience){clock_seconds() + errand->seconds, &pool->cutoff};
    Frame frame;
    if (!process_greet(process, error) || !errand->send(errand->context, process, error) ||
        !await_reply(pool, slot, process, errand, &frame, error))
        return give_up(pool, process, errand, error);
    bool answered = read_reply(&frame, errand, error);
    json_decref(frame.header);
    pool_give_back(pool, process);
    return answered;
}

static Slot *await_slot(Pool *pool, const Errand *errand, Error *error) {
    for (double until = clock_seconds() + errand->seconds; clock_seconds() < until;) {
        Slot *slot =
            slots_claim(&pool->slots, (Slot){errand->user, errand->input_bytes}, clock_seconds() + CHECK_SECONDS);
        if (slot || !check_client(errand, error))
            return slot;
    }
    error_set(error, ERROR_UNAVAILABLE, "the workers for queries and uploads are all busy; try again shortly");
    return NULL;
}

bool pool_run_errand(Pool *pool, Errand *errand, Error *error) {
    *error = (Error){0};
    if (errand->input_bytes > pool->slots.max_bytes)
        return refuse_memory(pool, errand->input_bytes, error);
    Slot *slot = await_slot(pool, errand, error);
    if (!slot)
        return false;
    bool answered = run_in_slot(pool, slot, errand, error);
    slots_release(&pool->slots, slot);
    return answered;
}

void pool_interrupt(Pool *pool) {
    pool->cutoff = clock_seconds();
}
