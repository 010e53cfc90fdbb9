#include "server/store/objects.h"

#include <inttypes.h>
#include <stdio.h>

#include "server/store/db.h"

enum { SQL_SIZE = 2048, LISTED_SPEC_BYTES = 8192 };

typedef struct {
    const char *noun, *table;
    const char *exists;        // a condition on the table's rows
    const char *json, *source; // an expression over `source`, where the object is `o`; ?1 is the longest spec to show
} Table;

// clang-format off
#define COMMON_MEMBERS(P) \
    "'" P "id', o.id, '" P "owner', (SELECT name FROM users WHERE id = o.owner), '" P "name', o.name," \
    " '" P "tags', json(o.tags), '" P "shared', " SQL_BOOLEAN("o.shared") ", '" P "created_at', o.created_at"
#define ANY_IN(state) "WHEN EXISTS (SELECT 1 FROM jobs INDEXED BY jobs_by_sweep WHERE sweep = o.id AND state = '" \
    state "') THEN '" state "' "
#define SWEEP_STATE \
    "CASE " ANY_IN("running") ANY_IN("queued") ANY_IN("paused") ANY_IN("cancelled") ANY_IN("failed") "ELSE 'succeeded' END"

static const Table TABLES[] = {
    [OBJECT_JOB] = {"job", "jobs", SQL_VISIBLE,
        "json_object(" COMMON_MEMBERS("") ", 'started_at', started_at, 'finished_at', finished_at, 'kind', kind,"
        " 'state', state, 'sweep', sweep, 'storage_bytes', stored_bytes,"
        " 'progress', json_object('step', step, 'steps', steps,"
        "  'seconds_left', CASE state WHEN 'running' THEN seconds_left WHEN 'succeeded' THEN 0 END,"
        "  'queue_position', iif(state = 'queued', queue_position(o.owner, o.id), NULL)),"
        " 'result', json(result), 'error', json(error), 'spec', json(iif(spec_size <= ?1, spec, NULL)))",
        "jobs o CROSS JOIN job_documents ON job = o.id"},
    [OBJECT_SWEEP] = {"sweep", "sweeps", "TRUE",
        "json_object(" COMMON_MEMBERS("") ", 'grid', json(grid), 'state', " SWEEP_STATE ","
        " 'states', json((SELECT json_group_object(state, count) FROM"
        "  (SELECT state, count(*) AS count FROM jobs WHERE sweep = o.id GROUP BY state))))",
        "sweeps o"},
    [OBJECT_DATASET] = {"dataset", "datasets", "TRUE",
        "json_set(summary, " COMMON_MEMBERS("$.") ", '$.size', size, '$.encoding', coalesce(summary ->> 'encoding', encoding))",
        "datasets o"},
};
// clang-format on

const char *object_noun(ObjectType type) {
    return TABLES[type].noun;
}

bool object_missing(Object object, Error *error) {
    return FAIL(error, ERROR_NOT_FOUND, "there is no %s %" PRId64 " that you may see", object_noun(object.type),
                object.id);
}

bool objects_find(Db *db, Object object, Ownership *ownership) {
    char sql[SQL_SIZE];
    snprintf(sql, sizeof sql, "SELECT owner, shared FROM %s WHERE id = ? AND %s", TABLES[object.type].table,
             TABLES[object.type].exists);
    Row *row = db_row(db, sql, DB_VALUES(DB_INTEGER(object.id)));
    if (row)
        *ownership = (Ownership){row_integer(row, 0), row_integer(row, 1)};
    return row;
}

bool objects_write(Db *db, Object object, Buffer *out, Error *error) {
    const Table *table = &TABLES[object.type];
    char sql[SQL_SIZE];
    snprintf(sql, sizeof sql, "SELECT %s FROM %s WHERE o.id = ?2 AND %s", table->json, table->source, table->exists);
    Row *row = db_row(db, sql, DB_VALUES(DB_INTEGER(INT64_MAX), DB_INTEGER(object.id)));
    if (!row)
        return object_missing(object, error);
    row_append(row, 0, out);
    return true;
}

// The number that the search ?6 is, after any #; or NULL.
#define SEARCHED_ID "(SELECT CAST(n AS INTEGER) FROM (SELECT ltrim(trim(?6), '#') AS n) WHERE n NOT GLOB '*[^0-9]*')"

// Only the conditions in use are written, so that SQLite can pick an index for them.
static void write_conditions(ObjectType type, const ObjectFilter *filter, Buffer *sql) {
    buffer_puts(sql, "id < ?2");
    buffer_puts(sql, filter->viewer ? " AND (+owner = ?3 OR shared)" : "");
    buffer_puts(sql, filter->owner ? " AND owner = (SELECT id FROM users WHERE fold(name) = fold(?4))" : "");
    buffer_puts(sql, filter->tag ? " AND tags != '[]' AND fold(?5) IN (SELECT fold(value) FROM json_each(tags))" : "");
    buffer_puts(sql, filter->search ? " AND (contains_fold(name, fold(?6)) OR +id = " SEARCHED_ID ")" : "");
    if (filter->states)
        buffer_printf(sql, " AND %s IN (SELECT value FROM json_each(?7))",
                      type == OBJECT_SWEEP ? SWEEP_STATE : "state");
    buffer_puts(sql, filter->kind ? " AND kind = ?8" : "");
    buffer_puts(sql, filter->sweep ? " AND sweep = ?9" : "");
    buffer_printf(sql, " AND %s", TABLES[type].exists); // last, since nearly all pass
}

void objects_write_page(Db *db, ObjectType type, const ObjectFilter *filter, Buffer *out) {
    const Table *table = &TABLES[type];
    Buffer sql = {0};
    buffer_printf(&sql, "SELECT o.id, %s FROM %s WHERE o.id IN (SELECT id FROM %s o WHERE ", table->json, table->source,
                  table->table);
    write_conditions(type, filter, &sql);
    buffer_puts(&sql, " ORDER BY id DESC LIMIT ?10) ORDER BY o.id DESC");
    db_check_buffer(db, &sql);
    Row *rows = db_query(db, sql.data,
                         DB_VALUES(DB_INTEGER(LISTED_SPEC_BYTES), DB_INTEGER(filter->page.before),
                                   DB_INTEGER(filter->viewer), DB_TEXT(filter->owner), DB_TEXT(filter->tag),
                                   DB_TEXT(filter->search), DB_TEXT(filter->states), DB_TEXT(filter->kind),
                                   DB_INTEGER(filter->sweep), DB_INTEGER(filter->page.limit + 1)));
    db_write_page(db, rows, filter->page.limit, out);
    buffer_free(&sql);
}

void objects_edit(Db *db, Object object, const char *changes) {
    const DbValue *values = DB_VALUES(DB_INTEGER(object.id), DB_TEXT(changes));
    char sql[SQL_SIZE];
    snprintf(sql, sizeof sql,
             "UPDATE %s SET " SQL_SET_IF_GIVEN("name") "," SQL_SET_IF_GIVEN("tags") "," //
             SQL_SET_IF_GIVEN("shared") " WHERE id = ?1",
             TABLES[object.type].table);
    db_run(db, sql, values);
    if (object.type == OBJECT_SWEEP)
        db_run(db, "UPDATE jobs SET " SQL_SET_IF_GIVEN("shared") " WHERE sweep = ?1", values);
}

void objects_remove(Db *db, Object object) {
    char sql[SQL_SIZE];
    snprintf(sql, sizeof sql, "DELETE FROM %s WHERE id = ?", TABLES[object.type].table);
    db_run(db, sql, DB_VALUES(DB_INTEGER(object.id)));
}

bool objects_recall(Db *db, const IdempotencyKey *key, Object *made, Error *error) {
    Row *row = db_row(db, "SELECT fingerprint = ?3, job, sweep FROM idempotency_keys WHERE owner = ?1 AND key = ?2",
                      DB_VALUES(DB_INTEGER(key->owner), DB_TEXT(key->key), DB_BLOB(key->fingerprint)));
    made->id = row ? row_integer(row, made->type == OBJECT_JOB ? 1 : 2) : 0;
    return !row || (row_integer(row, 0) && made->id) ||
           FAIL(error, ERROR_INVALID, "this Idempotency-Key was used for a different request; send a new key");
}

void objects_remember(Db *db, const IdempotencyKey *key, Object made) {
    db_run(db, "INSERT INTO idempotency_keys VALUES (?, ?, ?, ?, ?)",
           DB_VALUES(DB_INTEGER(key->owner), DB_TEXT(key->key), DB_BLOB(key->fingerprint),
                     DB_ID(made.type == OBJECT_JOB ? made.id : 0), DB_ID(made.type == OBJECT_SWEEP ? made.id : 0)));
}
