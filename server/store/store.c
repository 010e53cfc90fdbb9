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
#include "server/store/queue.h"
#include "server/store/reserve.h"

enum {
    MAX_IDLE_READERS = 16,
    MAX_BATCH = 64,
    CHECKPOINT_PAGES = 1000,
    FORCED_CHECKPOINT_PAGES = 8000, // readers that always overlap would otherwise keep the log from starting over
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
    Quotas default_quotas;

    pthread_mutex_t readers_lock;
    Db *idle_readers;
    int idle_count;

    atomic_int arriving; // writers waiting for the lock
    pthread_mutex_t write_lock;
    pthread_cond_t batch_settled;
    Db writer;
    Reserve reserve;
    Member *batch;
    int batch_size;
};

// Lent when there is no memory for a connection. It has failed from the start, so nothing ever writes to it.
static const Db NO_READER = {.error = {ERROR_NO_MEMORY, "out of memory"}};

static void open_connection(Store *store, Db *db, int flags) {
    *db = (Db){store, store->default_quotas, .writes = flags & SQLITE_OPEN_READWRITE};
    db_open(db, store->path, flags);
    if (!db->error.code)
        queue_register(db);
}

static int checkpoint_when_due(void *unused, sqlite3 *handle, const char *name, int pages) {
    (void)unused;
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
    store->default_quotas = default_quotas;
    pthread_mutex_init(&store->readers_lock, NULL);
    pthread_mutex_init(&store->write_lock, NULL);
    pthread_cond_init(&store->batch_settled, NULL);

    if (reserve_open(&store->reserve, folder)) {
        reserve_tend(&store->reserve);
        open_connection(store, &store->writer, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
        migrate(&store->writer);
    } else {
        error_set(&store->writer.error, ERROR_INTERNAL, "cannot open %s: %s", folder, strerror(errno));
    }
    if (!db_settle(&store->writer, error)) {
        store_close(store);
        return NULL;
    }
    sqlite3_busy_timeout(store->writer.handle, CHECKPOINT_WAIT_MILLISECONDS);
    sqlite3_wal_hook(store->writer.handle, checkpoint_when_due, NULL);
    return store;
}

static void close_reader(Db *db) {
    db_close(db);
    free(db);
}

void store_close(Store *store) {
    if (!store)
        return;
    for (Db *db = store->idle_readers, *next; db; db = next) {
        next = db->next_idle;
        close_reader(db);
    }
    db_close(&store->writer);
    reserve_close(&store->reserve);
    pthread_cond_destroy(&store->batch_settled);
    pthread_mutex_destroy(&store->write_lock);
    pthread_mutex_destroy(&store->readers_lock);
    free(store);
}

Db *store_read(Store *store) {
    pthread_mutex_lock(&store->readers_lock);
    Db *db = store->idle_readers;
    if (db) {
        store->idle_readers = db->next_idle;
        store->idle_count--;
    }
    pthread_mutex_unlock(&store->readers_lock);
    if (!db) {
        db = malloc(sizeof *db);
        if (!db)
            return (Db *)&NO_READER;
        open_connection(store, db, SQLITE_OPEN_READONLY);
        db_script(db, "PRAGMA cache_size = -512; PRAGMA temp_store = MEMORY");
    }
    db_run(db, "BEGIN", NULL);
    return db;
}

static bool end_read(Db *db, Error *error) {
    if (db == &NO_READER)
        return FAIL_NO_MEMORY(error);
    Store *store = db->store;
    bool sound = db_settle(db, error);
    if (sound)
        db_run(db, "COMMIT", NULL);
    pthread_mutex_lock(&store->readers_lock);
    bool kept = sound && !db->error.code && store->idle_count < MAX_IDLE_READERS;
    if (kept) {
        db->next_idle = store->idle_readers;
        store->idle_readers = db;
        store->idle_count++;
    }
    pthread_mutex_unlock(&store->readers_lock);
    if (!kept)
        close_reader(db);
    return sound;
}

static bool in_transaction(const Db *db) {
    return !sqlite3_get_autocommit(db->handle);
}

// Empties the log into the file. After a failed write, that may be what makes room for the next.
static void empty_log(Db *db, int mode) {
    sqlite3_wal_checkpoint_v2(db->handle, NULL, mode, NULL, NULL);
}

Db *store_write(Store *store) {
    store->arriving++;
    pthread_mutex_lock(&store->write_lock);
    store->arriving--;
    Db *db = &store->writer;
    if (!in_transaction(db)) {
        reserve_tend(&store->reserve);
        db_run(db, "BEGIN IMMEDIATE", NULL);
    }
    db_run(db, "SAVEPOINT member", NULL);
    return db;
}

Db *store_grow(Store *store) {
    Db *db = store_write(store);
    if (!store->reserve.held)
        error_set(&db->error, ERROR_DISK_FULL,
                  "the server's disk is full; delete jobs or datasets, or ask an admin for room");
    return db;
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
    return db->writes ? end_write(db->store, ok, error) : end_read(db, error) && ok;
}

bool store_has_room(Store *store, int64_t bytes) {
    return reserve_leaves_room(&store->reserve, bytes);
}

int64_t store_file_bytes(Store *store) {
    struct stat file;
    return stat(store->path, &file) == 0 ? file.st_size : 0;
}

void store_reclaim(Store *store) {
    Error ignored; // what is left is reused, or reclaimed after the next deletion
    for (bool more = true; more;) {
        Db *db = store_write(store);
        db_script(db, "PRAGMA incremental_vacuum(256)");
        more = db_integer(db, "PRAGMA freelist_count", NULL) > 0 && db_integer(db, "PRAGMA auto_vacuum", NULL) > 0;
        more = store_end(db, true, &ignored) && more;
    }
    pthread_mutex_lock(&store->write_lock);
    if (store->batch)
        settle_batch(store);
    empty_log(&store->writer, SQLITE_CHECKPOINT_TRUNCATE);
    pthread_mutex_unlock(&store->write_lock);
}
