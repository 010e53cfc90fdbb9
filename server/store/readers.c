#include "server/store/readers.h"

#include <stdlib.h>

#include "server/store/queue.h"

enum { MAX_IDLE = 16 };

// Lent when there is no memory for a connection. It has failed from the start, so nothing ever writes to it.
static const Db NO_READER = {.error = {ERROR_NO_MEMORY, "out of memory"}};

static Db *open_reader(Readers *readers) {
    Db *db = malloc(sizeof *db);
    if (!db)
        return (Db *)&NO_READER;
    *db = (Db){.reader_of = readers, .default_quotas = readers->default_quotas};
    db_open(db, readers->path, SQLITE_OPEN_READONLY);
    db_script(db, "PRAGMA cache_size = -512; PRAGMA temp_store = MEMORY");
    if (!db->error.code)
        queue_register(db);
    return db;
}

static void close_reader(Db *db) {
    db_close(db);
    free(db);
}

static Db *take_idle(Readers *readers) {
    pthread_mutex_lock(&readers->lock);
    Db *db = readers->idle;
    if (db) {
        readers->idle = db->next_idle;
        readers->idle_count--;
    }
    pthread_mutex_unlock(&readers->lock);
    return db;
}

static bool keep_idle(Readers *readers, Db *db) {
    pthread_mutex_lock(&readers->lock);
    bool kept = readers->idle_count < MAX_IDLE;
    if (kept) {
        db->next_idle = readers->idle;
        readers->idle = db;
        readers->idle_count++;
    }
    pthread_mutex_unlock(&readers->lock);
    return kept;
}

Db *readers_begin(Readers *readers) {
    Db *db = take_idle(readers);
    db = db ? db : open_reader(readers);
    db_run(db, "BEGIN", NULL);
    return db;
}

bool readers_end(Db *db, Error *error) {
    if (!db->reader_of)
        return FAIL_NO_MEMORY(error);
    bool sound = db_settle(db, error);
    if (sound)
        db_run(db, "COMMIT", NULL);
    if (!sound || db->error.code || !keep_idle(db->reader_of, db))
        close_reader(db);
    return sound;
}

void readers_close(Readers *readers) {
    for (Db *db; (db = take_idle(readers));)
        close_reader(db);
}
