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

// After a restart, nothing is running.
void queue_requeue_running(Db *db);

typedef struct {
    int64_t id, bytes_needed;
} ShortJob;

// Appends the ShortJobs that paused for lack of room and would now fit their owner's quota.
void queue_read_short_of_room(Db *db, Buffer *jobs);
void queue_resume_short_of_room(Db *db, int64_t job);

// Gives a connection the SQL function queue_position(owner, id).
void queue_register(Db *db);
