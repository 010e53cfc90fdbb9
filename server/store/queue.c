#include "server/store/queue.h"

#include "core/base/numbers.h"
#include "server/store/db.h"

void queue_read_front(Db *db, int depth, Buffer *jobs) {
    Row *rows = db_query(db,
                         "SELECT j.id, u.id, sweep, min(ifnull(max_cores, ?1), 1000000), memory_bytes, max_threads"
                         " FROM users u CROSS JOIN jobs j ON j.id IN (SELECT id FROM jobs INDEXED BY jobs_active"
                         "  WHERE owner = u.id AND " SQL_ACTIVE " ORDER BY id LIMIT ?2)"
                         " WHERE NOT disabled ORDER BY u.id, j.id",
                         DB_VALUES(DB_INTEGER(db->default_quotas.max_cores), DB_INTEGER(depth)));
    while (db_next(db, rows)) {
        QueuedJob job = {row_integer(rows, 0),
                         row_integer(rows, 1),
                         row_integer(rows, 2),
                         (int)row_integer(rows, 3),
                         {(size_t)row_integer(rows, 4), (int)row_integer(rows, 5)}};
        buffer_append(jobs, &job, sizeof job);
    }
    db_check_buffer(db, jobs);
}

void queue_recover(Db *db) {
    db_run(db,
           "UPDATE jobs SET state = 'queued', error = NULL"
           " WHERE state = 'running' OR (state = 'paused' AND error NOT NULL AND room_needed IS NULL)",
           NULL);
    db_run(db, "UPDATE jobs SET state = 'deleted', init = NULL WHERE state = 'staged'", NULL);
}

static void list_jobs_with_room(Store *store, Db *db, Buffer *jobs) {
    Row *rows =
        db_query(db,
                 "SELECT j.id, room_needed FROM jobs j CROSS JOIN users u ON u.id = owner WHERE state = 'paused'"
                 " AND room_needed NOT NULL AND u.stored_bytes + room_needed <= ifnull(max_storage_bytes, ?)",
                 DB_VALUES(DB_INTEGER(db->default_quotas.max_storage_bytes)));
    while (db_next(db, rows))
        if (store_has_room(store, 2 * row_integer(rows, 1))) // once in the log and once in the file
            buffer_append(jobs, &(int64_t){row_integer(rows, 0)}, sizeof(int64_t));
}

void queue_resume_with_room(Store *store) {
    Buffer jobs = {0};
    Error ignored; // the next call tries again
    Db *db = store_read(store);
    list_jobs_with_room(store, db, &jobs);
    if (store_end(db, jobs.size > 0, &ignored)) {
        db = store_grow(store);
        BUFFER_EACH(int64_t, job, &jobs) {
            db_run(db,
                   "UPDATE jobs SET state = 'queued', error = NULL, room_needed = NULL WHERE id = ? AND room_needed",
                   DB_VALUES(DB_INTEGER(*job)));
        }
        store_end(db, true, &ignored);
    }
    buffer_free(&jobs);
}

typedef struct {
    int64_t owner, id;
} Entry;

// Read once a transaction, however many jobs a page shows.
static void load_entries(Db *db) {
    Row *rows = db_query(db,
                         "SELECT owner, id FROM jobs INDEXED BY jobs_active WHERE " SQL_ACTIVE
                         " AND +state = 'queued' ORDER BY owner, id",
                         NULL);
    while (db_next(db, rows))
        buffer_append(&db->queue, &(Entry){row_integer(rows, 0), row_integer(rows, 1)}, sizeof(Entry));
}

static size_t count_before(const Buffer *queue, Entry key) {
    size_t low = 0, high = BUFFER_COUNT(Entry, queue);
    while (low < high) {
        size_t middle = (low + high) / 2;
        const Entry *entry = &BUFFER_ITEMS(Entry, queue)[middle];
        if (entry->owner < key.owner || (entry->owner == key.owner && entry->id < key.id))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// A job's place, from 1, if users took turns: everyone's oldest job, then everyone's second, and so on.
static void queue_position(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    Db *db = sqlite3_user_data(context);
    if (db->queue.size == 0)
        load_entries(db);
    const Buffer *queue = &db->queue;
    const Entry *entries = BUFFER_ITEMS(Entry, queue);
    Entry job = {sqlite3_value_int64(arguments[0]), sqlite3_value_int64(arguments[1])};
    size_t turn = count_before(queue, job) - count_before(queue, (Entry){job.owner, 0}), ahead = 0;
    for (size_t first = 0, end; first < BUFFER_COUNT(Entry, queue); first = end) {
        end = count_before(queue, (Entry){entries[first].owner + 1, 0});
        ahead += MIN(end - first, turn) + (first + turn < end && entries[first + turn].id < job.id);
    }
    sqlite3_result_int64(context, (int64_t)ahead + 1);
}

void queue_register(Db *db) {
    sqlite3_create_function(db->handle, "queue_position", 2, SQLITE_UTF8, db, queue_position, NULL, NULL);
}
