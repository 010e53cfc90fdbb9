#include "server/store/store.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "server/store/migrate.h"
#include "server/store/readers.h"
#include "server/store/reserve.h"

// A page is 8 KiB.
enum {
    MAX_BATCH = 64,
    PROMPTLY_RECLAIMED_PAGES = 128,
    AMPLE_BYTES = 64 << 20,
    CHECKPOINT_PAGES = 500,
    FORCED_CHECKPOINT_PAGES = 4000, // readers that always overlap would otherwise keep the log from starting over
    CHECKPOINT_WAIT_MILLISECONDS = 50,
};

// A write that is done, and waits for its batch to be committed.
typedef struct Member {
    struct Member *next;
    Error *error;
    bool settled, committed;
} Member;

struct Store {
    char path[PATH_MAX];
    Readers readers;

    atomic_int arriving; // writers waiting for the lock
    pthread_mutex_t write_lock;
    pthread_cond_t batch_settled;
    Db writer;
    Reserve reserve;
    Member *batch;
    int batch_size;
    bool defers_sync; // how the connection is set
    bool owes_sync;   // a commit has not been synced
};

// Called by SQLite after each commit that wrote something. A synced one takes all before it to the disk too.
static int after_commit(void *context, sqlite3 *handle, const char *name, int pages) {
    Store *store = context;
    store->owes_sync = store->defers_sync;
    if (pages >= CHECKPOINT_PAGES)
        sqlite3_wal_checkpoint_v2(
            handle, name, pages >= FORCED_CHECKPOINT_PAGES ? SQLITE_CHECKPOINT_RESTART : SQLITE_CHECKPOINT_PASSIVE,
            NULL, NULL);
    return SQLITE_OK;
}

bool store_exists(const char *folder, Error *error) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" STORE_FILE, folder);
    return access(path, R_OK) == 0 ||
           FAIL(error, ERROR_NOT_FOUND, "cannot read %s: %s; name the data folder with --data", path, strerror(errno));
}

Store *store_open(const char *folder, Quotas default_quotas, Error *error) {
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); // its counters put every allocation under one lock
    Store *store = calloc(1, sizeof *store);
    if (!store)
        return (void)FAIL_NO_MEMORY(error), NULL;
    snprintf(store->path, sizeof store->path, "%s/" STORE_FILE, folder);
    store->readers = (Readers){store->path, default_quotas, PTHREAD_MUTEX_INITIALIZER};
    store->writer = (Db){store, .default_quotas = default_quotas};
    pthread_mutex_init(&store->write_lock, NULL);
    pthread_cond_init(&store->batch_settled, NULL);

    if (reserve_open(&store->reserve, folder)) {
        reserve_tend(&store->reserve);
        db_open(&store->writer, store->path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
        migrate(&store->writer);
    } else {
        error_set(&store->writer.error, ERROR_INTERNAL, "cannot open %s: %s", folder, strerror(errno));
    }
    if (!db_settle(&store->writer, error)) {
        store_close(store);
        return NULL;
    }
    sqlite3_busy_timeout(store->writer.handle, CHECKPOINT_WAIT_MILLISECONDS);
    sqlite3_wal_hook(store->writer.handle, after_commit, store);
    return store;
}

void store_close(Store *store) {
    if (!store)
        return;
    readers_close(&store->readers);
    db_close(&store->writer);
    reserve_close(&store->reserve);
    pthread_cond_destroy(&store->batch_settled);
    pthread_mutex_destroy(&store->write_lock);
    free(store);
}

Db *store_read(Store *store) {
    return readers_begin(&store->readers);
}

static bool in_transaction(const Db *db) {
    return !sqlite3_get_autocommit(db->handle);
}

// Empties the log into the file. After a failed write, that may be what makes room for the next.
static void empty_log(Db *db, int mode) {
    sqlite3_wal_checkpoint_v2(db->handle, NULL, mode, NULL, NULL);
}

// Commits unless the connection has failed, and tells every member which it was.
static void settle_batch(Store *store) {
    Db *db = &store->writer;
    Error failure;
    db_run(db, "COMMIT", NULL);
    bool committed = db_settle(db, &failure);
    if (!committed) {
        sqlite3_exec(db->handle, "ROLLBACK", NULL, NULL, NULL);
        empty_log(db, SQLITE_CHECKPOINT_RESTART);
    }
    for (Member *member = store->batch; member; member = member->next) {
        member->settled = true;
        member->committed = committed;
        if (!committed)
            *member->error = failure;
    }
    store->batch = NULL;
    store->batch_size = 0;
    pthread_cond_broadcast(&store->batch_settled);
}

static Db *begin_write(Store *store, bool defer_sync) {
    store->arriving++;
    pthread_mutex_lock(&store->write_lock);
    store->arriving--;
    Db *db = &store->writer;
    if (store->batch && store->defers_sync && !defer_sync)
        settle_batch(store);
    if (!in_transaction(db)) {
        if (defer_sync != store->defers_sync)
            db_script(db, defer_sync ? "PRAGMA synchronous = NORMAL" : "PRAGMA synchronous = FULL");
        if (!db->error.code)
            store->defers_sync = defer_sync;
        reserve_tend(&store->reserve);
        db_run(db, "BEGIN IMMEDIATE", NULL);
    }
    db_run(db, "SAVEPOINT member", NULL);
    return db;
}

static Db *refuse_when_full(Store *store, Db *db) {
    if (!store->reserve.held)
        error_set(&db->error, ERROR_DISK_FULL,
                  "the server's disk is full; delete jobs or datasets, or ask an admin for room");
    return db;
}

Db *store_write(Store *store) {
    return begin_write(store, false);
}

Db *store_write_unsynced(Store *store) {
    return begin_write(store, true);
}

Db *store_grow(Store *store) {
    return refuse_when_full(store, begin_write(store, false));
}

Db *store_grow_unsynced(Store *store) {
    return refuse_when_full(store, begin_write(store, true));
}

bool store_sync(Store *store, Error *error) {
    pthread_mutex_lock(&store->write_lock);
    sqlite3_file *log = NULL;
    if (store->owes_sync &&
        sqlite3_file_control(store->writer.handle, NULL, SQLITE_FCNTL_JOURNAL_POINTER, &log) == SQLITE_OK)
        store->owes_sync = log->pMethods->xSync(log, SQLITE_SYNC_NORMAL) != SQLITE_OK;
    bool synced = !store->owes_sync;
    pthread_mutex_unlock(&store->write_lock);
    return synced || FAIL(error, ERROR_INTERNAL,
                          "the server's disk is failing: this was accepted, but may be lost; tell an admin");
}

static bool end_write(Store *store, bool ok, Error *error) {
    Db *db = &store->writer;
    ok = db_settle(db, error) && ok;
    if (!in_transaction(db))
        db->error = *error; // SQLite has dropped the whole batch
    if (!ok)
        db_run(db, "ROLLBACK TO member", NULL);
    db_run(db, "RELEASE member", NULL);

    Member member = {store->batch, error};
    store->batch = &member;
    if (db->error.code || ++store->batch_size == MAX_BATCH || store->arriving == 0)
        settle_batch(store);
    while (!member.settled)
        pthread_cond_wait(&store->batch_settled, &store->write_lock);
    pthread_mutex_unlock(&store->write_lock);
    return ok && member.committed; // NOLINT(clang-analyzer-core.StackAddressEscape): settling empties the batch
}

bool store_end(Db *db, bool ok, Error *error) {
    return db->writer_of ? end_write(db->writer_of, ok, error) : readers_end(db, error) && ok;
}

bool store_has_room(Store *store, int64_t bytes) {
    return reserve_leaves_room(&store->reserve, bytes);
}

int64_t store_file_bytes(Store *store) {
    struct stat file;
    return stat(store->path, &file) == 0 ? file.st_size : 0;
}

static int64_t count_free_pages(Db *db) {
    return db_integer(db, "PRAGMA auto_vacuum", NULL) ? db_integer(db, "PRAGMA freelist_count", NULL) : 0;
}

static void reclaim(Store *store, int64_t least_pages) {
    Error ignored; // what is left is reused, or reclaimed by the next call
    Db *db = store_read(store);
    if (!store_end(db, count_free_pages(db) >= least_pages, &ignored))
        return;
    for (bool more = true; more;) {
        db = store_write_unsynced(store);
        db_script(db, "PRAGMA incremental_vacuum(128)");
        more = count_free_pages(db) > 0;
        more = store_end(db, true, &ignored) && more;
    }
    pthread_mutex_lock(&store->write_lock);
    if (store->batch)
        settle_batch(store);
    empty_log(&store->writer, SQLITE_CHECKPOINT_TRUNCATE);
    pthread_mutex_unlock(&store->write_lock);
}

void store_reclaim(Store *store) {
    reclaim(store, store_has_room(store, AMPLE_BYTES) ? PROMPTLY_RECLAIMED_PAGES : 1);
}

void store_reclaim_all(Store *store) {
    reclaim(store, 1);
}
