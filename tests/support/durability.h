// For showing that a disturbed daemon lost and changed nothing.
#pragma once

#include "tests/support/daemon.h"

// All that a finished job stored and that must not depend on its history: metrics, checkpoints, snapshots and result.
Buffer job_record(Client *client, int job);

// Waits for the job, which must succeed with that record.
void assert_job_ends_as(Client *client, int job, const Buffer *record);

// The first value that a query of the daemon's database gives. The daemon may be running.
int64_t store_number(const Daemon *daemon, const char *sql);

// SQLite's own checks pass, every object is whole, and the bytes counted against quotas are the bytes stored.
void assert_store_is_sound(const Daemon *daemon);

// Fills `workers` with the daemon's living children, and returns their number.
size_t daemon_workers(const Daemon *daemon, pid_t *workers, size_t capacity);
