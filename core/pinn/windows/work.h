// Runs long, straight-line numerical code in bounded steps that can be paused, cut short and restored.
//
// The code runs as a coroutine and counts its work, in about nanoseconds. The count depends on the problem alone, and
// so do the steps. A checkpoint is that count, with a journal of what the costly parts gave. To restore one, the code
// runs again from its start and takes those parts from the journal.
//
// The calls for the running code accept a NULL Work, which never pauses.
#pragma once

#include <stdint.h>

#include "core/base/buffer.h"

typedef struct Work Work;

// The body first runs in work_step. NULL without memory.
Work *work_create(void (*body)(void *context), void *context);
void work_destroy(Work *work);

// Runs the body to its next pause. Returns whether it has ended.
bool work_step(Work *work);

// Tells the body to wrap up, and runs it to its end.
void work_cut_short(Work *work);

void work_save(const Work *work, Buffer *out);
// Before the first step. False when the bytes are damaged, or without memory.
bool work_restore(Work *work, Bytes saved);

// For the body. May pause. False once it should wrap up with what it has.
bool work_spend(Work *work, double amount);
// Ends the step here, because there is something new to show.
void work_pause(Work *work);
bool work_is_cut_short(const Work *work);

// For a part that may be given up: once it has spent `amount` more, the work counts as cut short until work_lift_limit.
void work_limit(Work *work, double amount);
void work_lift_limit(Work *work);

// A costly part, whose only effect is to fill `size` bytes:
//     WorkMark mark;
//     if (!work_recall(work, &mark, result, size)) { …compute…; work_record(work, mark, result, size); }
// Parts may nest.
typedef struct {
    int64_t start;
    size_t position;
} WorkMark;

bool work_recall(Work *work, WorkMark *mark, void *result, size_t size);
void work_record(Work *work, WorkMark mark, const void *result, size_t size);
