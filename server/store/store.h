// The database file, and transactions on it. The other headers here work inside a transaction, on its Db.
//
// Any thread may begin one, and must end it before beginning another. Readers never wait. Writers take turns on one
// connection, and those that arrive together share a commit and its sync.
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "core/base/buffer.h"
#include "core/base/error.h"

#define STORE_FILE "fieldwork.db"

typedef struct Store Store;
typedef struct Db Db;

typedef struct {
    int64_t max_queued, max_cores, max_storage_bytes;
} Quotas;

// Of a list that runs from the highest id, or step, down.
typedef struct {
    int64_t before, limit;
} Page;

bool store_exists(const char *folder, Error *error);

// Creates or upgrades the database in `folder`, which the caller has locked.
Store *store_open(const char *folder, Quotas default_quotas, Error *error);
void store_close(Store *store);

// These never return NULL: a failure shows when the transaction ends.
Db *store_read(Store *store);
Db *store_write(Store *store);
// For what a power cut may undo at no loss.
Db *store_write_unsynced(Store *store);
// A write that adds data. It fails while the disk is nearly full, leaving the rest for pausing and deleting.
Db *store_grow(Store *store);
// The same, but it ends without waiting for the disk. Call store_sync before saying that it is stored; that costs
// nothing if another write has come in between.
Db *store_grow_unsynced(Store *store);
bool store_sync(Store *store, Error *error);

// Keeps the changes if `ok`, and returns once they are on disk. False if not `ok`, or if the database failed, in which
// case that replaces `error`.
bool store_end(Db *db, bool ok, Error *error);

// Whether the disk could take this many more bytes.
bool store_has_room(Store *store, int64_t bytes);
int64_t store_file_bytes(Store *store);

// Gives the space of deleted rows back to the file system, a little at a time. That takes several syncs, so the first
// leaves less than a megabyte for a later call of the second, unless the disk is nearly full.
void store_reclaim(Store *store);
void store_reclaim_all(Store *store);

// Copies the database in `folder` to a new file. A daemon may be using it.
bool store_backup(const char *folder, const char *destination, Error *error);
