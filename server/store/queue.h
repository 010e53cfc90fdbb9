// The jobs that are waiting or running. The database is the only queue, so there is nothing to rebuild at a restart.
#pragma once

#include "api/kind.h"
#include "server/store/store.h"

typedef struct {
    int64_t id, owner, sweep;
    int owner_max_cores;
    JobSize size;
} QueuedJob;

// Appends each enabled user's oldest QueuedJobs, at most `depth` of them, in order of owner and then id.
void queue_read_front(Db *db, int depth, Buffer *jobs);

// Queues the jobs that were running, and those that paused to wait for a restart. Deletes the staged ones.
void queue_recover(Db *db);

// Queues the jobs that paused for lack of room and now have it, on the disk and in their owner's quota. Makes its own
// transactions.
void queue_resume_with_room(Store *store);

// Gives a connection the SQL function queue_position(owner, id).
void queue_register(Db *db);
