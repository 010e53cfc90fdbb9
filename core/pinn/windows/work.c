#include "core/pinn/windows/work.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define STEP_WORK 40000000 // about 40 ms

typedef struct {
    int64_t spent;     // in all
    int64_t last_stop; // what was spent when the present step began
} Tally;

// Followed by `size` bytes. The journal's entries ascend in `start`, which no two parts share.
typedef struct {
    int64_t start;
    Tally after;
    uint64_t size;
} Entry;

struct Work {
    void (*body)(void *context);
    void *context;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool running; // the body's turn
    bool ended, cut_short;
    Tally tally;
    int64_t limit;           // on what is spent, or 0
    int64_t restoring_until; // no pauses before this much is spent
    Buffer journal;
    size_t position; // of the next entry to recall or record
};

static void wait_for_turn(Work *work, bool of_body) {
    pthread_mutex_lock(&work->lock);
    while (work->running != of_body)
        pthread_cond_wait(&work->changed, &work->lock);
    pthread_mutex_unlock(&work->lock);
}

static void give_turn(Work *work, bool to_body) {
    pthread_mutex_lock(&work->lock);
    work->running = to_body;
    pthread_mutex_unlock(&work->lock);
    pthread_cond_signal(&work->changed);
}

static void *run_body(void *argument) {
    Work *work = argument;
    wait_for_turn(work, true);
    if (work->body)
        work->body(work->context);
    work->ended = true;
    give_turn(work, false);
    return NULL;
}

Work *work_create(void (*body)(void *context), void *context) {
    Work *work = malloc(sizeof *work);
    if (!work)
        return NULL;
    *work = (Work){
        .body = body, .context = context, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    if (pthread_create(&work->thread, NULL, run_body, work) == 0)
        return work;
    free(work);
    return NULL;
}

void work_destroy(Work *work) {
    if (!work)
        return;
    work->body = NULL;
    work_cut_short(work);
    pthread_join(work->thread, NULL);
    buffer_free(&work->journal);
    free(work);
}

bool work_step(Work *work) {
    if (!work->ended) {
        give_turn(work, true);
        wait_for_turn(work, false);
    }
    return work->ended;
}

void work_cut_short(Work *work) {
    work->cut_short = !work->ended;
    work_step(work);
}

void work_save(const Work *work, Buffer *out) {
    int64_t spent = work->ended ? INT64_MAX : work->tally.spent;
    buffer_append(out, &spent, sizeof spent);
    if (work->position > 0)
        buffer_append(out, work->journal.data, work->position);
}

bool work_restore(Work *work, Bytes saved) {
    if (saved.size < sizeof work->restoring_until)
        return false;
    memcpy(&work->restoring_until, saved.data, sizeof work->restoring_until);
    buffer_append(&work->journal, saved.data + sizeof(int64_t), saved.size - sizeof(int64_t));
    if (work->restoring_until > 0 && !work->journal.failed)
        work_step(work);
    return !work->journal.failed;
}

void work_pause(Work *work) {
    if (!work || work->cut_short)
        return;
    work->tally.last_stop = ++work->tally.spent;
    if (work->tally.spent < work->restoring_until)
        return;
    give_turn(work, false);
    wait_for_turn(work, true);
}

bool work_is_cut_short(const Work *work) {
    return work && (work->cut_short || (work->limit > 0 && work->tally.spent > work->limit));
}

void work_limit(Work *work, double amount) {
    if (work)
        work->limit = work->tally.spent + (int64_t)amount;
}

void work_lift_limit(Work *work) {
    if (work)
        work->limit = 0;
}

bool work_spend(Work *work, double amount) {
    if (!work)
        return true;
    work->tally.spent += (int64_t)amount;
    if (work->tally.spent - work->tally.last_stop >= STEP_WORK)
        work_pause(work);
    return !work_is_cut_short(work);
}

bool work_recall(Work *work, WorkMark *mark, void *result, size_t size) {
    if (!work)
        return false;
    *mark = (WorkMark){.start = ++work->tally.spent, .position = work->position};
    Entry entry;
    if (work->journal.size - work->position < sizeof entry + size)
        return false;
    memcpy(&entry, work->journal.data + work->position, sizeof entry);
    if (entry.start != mark->start || entry.size != size)
        return false;
    memcpy(result, work->journal.data + work->position + sizeof entry, size);
    work->position += sizeof entry + size;
    work->tally = entry.after;
    return true;
}

// An entry replaces those of the parts within it.
void work_record(Work *work, WorkMark mark, const void *result, size_t size) {
    if (!work || work->cut_short || work->journal.failed)
        return;
    Entry entry = {.start = mark.start, .after = work->tally, .size = size};
    buffer_truncate(&work->journal, mark.position);
    buffer_append(&work->journal, &entry, sizeof entry);
    buffer_append(&work->journal, result, size);
    work->position = work->journal.failed ? mark.position : work->journal.size;
}
