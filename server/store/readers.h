// The read-only connections, opened as they are needed and then kept. Thread-safe.
#pragma once

#include <pthread.h>

#include "server/store/db.h"

// Start one as {path, default_quotas, PTHREAD_MUTEX_INITIALIZER}.
typedef struct Readers {
    const char *path;
    Quotas default_quotas;
    pthread_mutex_t lock;
    Db *idle;
    int idle_count;
} Readers;

// Lends one, in a transaction.
Db *readers_begin(Readers *readers);
bool readers_end(Db *db, Error *error);
void readers_close(Readers *readers);
