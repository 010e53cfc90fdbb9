#include "server/store/garbage.h"

#include "core/base/clock.h"
#include "server/store/blobs.h"
#include "server/store/db.h"

enum { CHUNKS_AT_ONCE = 512 };

static const double PIECE_SECONDS = 0.01;

static int64_t next_loose_blob(Db *db) {
    return db_integer(db,
                      "SELECT id FROM blobs b WHERE job IS NULL AND role IN ('context', 'model', 'state')"
                      " AND NOT EXISTS (SELECT 1 FROM jobs WHERE init = b.id)",
                      NULL);
}

static int64_t next_deleted_job(Db *db) {
    return db_integer(db, "SELECT id FROM jobs WHERE state = 'deleted'", NULL);
}

// These two return whether they found anything to do.
static bool shrink_loose_blob(Db *db) {
    int64_t blob = next_loose_blob(db);
    if (blob)
        blobs_shrink(db, blob);
    return blob;
}

static bool shrink_deleted_job(Db *db) {
    int64_t job = next_deleted_job(db);
    if (!job)
        return false;
    const DbValue *values = DB_VALUES(DB_INTEGER(job));
    if (db_run(db,
               "DELETE FROM series_chunks WHERE rowid IN (SELECT c.rowid FROM series s CROSS JOIN series_chunks c"
               " ON series = s.id WHERE job = ? LIMIT ?)",
               DB_VALUES(DB_INTEGER(job), DB_INTEGER(CHUNKS_AT_ONCE))) < CHUNKS_AT_ONCE) {
        db_run(db, "UPDATE blobs SET job = NULL WHERE job = ?", values);
        db_run(db, "DELETE FROM jobs WHERE id = ?", values);
    }
    return true;
}

static bool shrink_anything(Db *db) {
    return shrink_loose_blob(db) || shrink_deleted_job(db);
}

// Returns whether there may be more.
static bool collect_piece(Db *db, bool (*shrink)(Db *db)) {
    for (double until = clock_seconds() + PIECE_SECONDS; clock_seconds() < until;)
        if (!shrink(db))
            return false;
    return true;
}

void garbage_collect_some_blobs(Db *db) {
    collect_piece(db, shrink_loose_blob);
}

void garbage_collect(Store *store) {
    Error ignored;
    Db *db = store_read(store);
    bool more = store_end(db, next_loose_blob(db) || next_deleted_job(db), &ignored);
    while (more) {
        db = store_write_unsynced(store);
        more = collect_piece(db, shrink_anything);
        more = store_end(db, true, &ignored) && more;
    }
}
