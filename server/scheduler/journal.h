// What a job's worker has reported and the database does not hold yet. It is stored in one transaction, so a short job
// costs a single sync from start to end.
#pragma once

#include "server/store/store.h"
#include "server/worker/protocol.h"

// Start one as {job, owner}.
typedef struct {
    int64_t job, owner;
    double began; // when the worker took the job, until that is stored; else 0
    Buffer entries;
    int64_t bytes; // of payloads and blobs in them
    struct {
        double step, seconds;
    } pace_origin; // the first report of this run, from which the time left is judged
} Journal;

// Takes over the frame's header and the blobs.
void journal_add(Journal *journal, Frame *frame, Blobs *blobs);
// Empties the journal whether or not it succeeds.
bool journal_store(Journal *journal, Store *store, Error *error);
