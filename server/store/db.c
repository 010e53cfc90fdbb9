#include "server/store/db.h"

#include <inttypes.h>
#include <string.h>

#include "server/store/fold.h"

enum { BUSY_MILLISECONDS = 5000 };

static bool is_failed_write(int code) {
    return code == SQLITE_FULL || code == SQLITE_IOERR_WRITE || code == SQLITE_IOERR_FSYNC ||
           code == SQLITE_IOERR_TRUNCATE || code == SQLITE_IOERR_SHMSIZE;
}

static bool check(Db *db, int code) {
    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
        return true;
    if (is_failed_write(code))
        return FAIL(&db->error, ERROR_DISK_FULL,
                    "the server could not write to its disk (%s); delete jobs or datasets, or ask an admin for room",
                    sqlite3_errstr(code));
    return FAIL(&db->error, code == SQLITE_NOMEM ? ERROR_NO_MEMORY : ERROR_INTERNAL, "the database failed: %s",
                sqlite3_errmsg(db->handle));
}

void db_open(Db *db, const char *path, int flags) {
    if (check(db, sqlite3_open_v2(path, &db->handle, flags | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_EXRESCODE, NULL))) {
        sqlite3_busy_timeout(db->handle, BUSY_MILLISECONDS);
        fold_register(db);
    }
}

void db_close(Db *db) {
    BUFFER_EACH(Row *, statement, &db->statements) sqlite3_finalize(*statement);
    sqlite3_close(db->handle);
    buffer_free(&db->statements);
    buffer_free(&db->queue);
    buffer_free(&db->abandoned_blobs);
}

void db_script(Db *db, const char *sql) {
    if (!db->error.code)
        check(db, sqlite3_exec(db->handle, sql, NULL, NULL, NULL));
}

static Row *prepare(Db *db, const char *sql) {
    BUFFER_EACH(Row *, kept, &db->statements) {
        if (strcmp(sqlite3_sql(*kept), sql) == 0) {
            sqlite3_reset(*kept);
            return *kept;
        }
    }
    Row *statement;
    if (!check(db, sqlite3_prepare_v3(db->handle, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, NULL)))
        return NULL;
    buffer_append(&db->statements, &statement, sizeof statement);
    db_check_buffer(db, &db->statements);
    if (!db->error.code)
        return statement;
    sqlite3_finalize(statement);
    return NULL;
}

static int bind(Row *row, int index, const DbValue *value) {
    switch (value->type) {
    case SQLITE_INTEGER:
        return sqlite3_bind_int64(row, index, value->integer);
    case SQLITE_FLOAT:
        return sqlite3_bind_double(row, index, value->real);
    case SQLITE_TEXT:
        return sqlite3_bind_text(row, index, value->bytes.data, -1, SQLITE_STATIC);
    case SQLITE_BLOB:
        return sqlite3_bind_blob64(row, index, value->bytes.data, value->bytes.size, SQLITE_STATIC);
    default:
        return sqlite3_bind_null(row, index);
    }
}

Row *db_query(Db *db, const char *sql, const DbValue *values) {
    Row *row = db->error.code ? NULL : prepare(db, sql);
    for (int i = 0; row && values && values[i].type; i++)
        if (!check(db, bind(row, i + 1, &values[i])))
            return NULL;
    return row;
}

bool db_next(Db *db, Row *row) {
    if (db->error.code)
        return false;
    int code = sqlite3_step(row);
    return check(db, code) && code == SQLITE_ROW;
}

Row *db_row(Db *db, const char *sql, const DbValue *values) {
    Row *row = db_query(db, sql, values);
    return db_next(db, row) ? row : NULL;
}

int64_t db_integer(Db *db, const char *sql, const DbValue *values) {
    Row *row = db_row(db, sql, values);
    int64_t value = row ? row_integer(row, 0) : 0;
    sqlite3_reset(row);
    return value;
}

int64_t db_run(Db *db, const char *sql, const DbValue *values) {
    db_row(db, sql, values);
    return db->error.code ? 0 : sqlite3_changes64(db->handle);
}

int64_t db_insert(Db *db, const char *sql, const DbValue *values) {
    return db_run(db, sql, values) ? sqlite3_last_insert_rowid(db->handle) : 0;
}

void db_check_buffer(Db *db, const Buffer *buffer) {
    if (buffer->failed && !db->error.code)
        (void)FAIL_NO_MEMORY(&db->error);
}

bool db_settle(Db *db, Error *error) {
    BUFFER_EACH(Row *, statement, &db->statements) {
        if (sqlite3_stmt_busy(*statement))
            sqlite3_reset(*statement);
    }
    buffer_free(&db->queue);
    if (!db->error.code)
        return true;
    if (error)
        *error = db->error;
    db->error.code = ERROR_NONE;
    return false;
}

void row_append(Row *row, int column, Buffer *out) {
    Bytes bytes = row_bytes(row, column);
    buffer_append(out, bytes.data, bytes.size);
}

json_t *row_json(Row *row, int column) {
    const char *text = row_text(row, column);
    return text ? json_loads(text, 0, NULL) : NULL;
}

void db_write_page(Db *db, Row *rows, int64_t limit, Buffer *out) {
    int64_t count = 0, last = 0;
    buffer_puts(out, "{\"items\":[");
    for (; count < limit && db_next(db, rows); count++) {
        last = row_integer(rows, 0);
        buffer_puts(out, count ? "," : "");
        row_append(rows, 1, out);
    }
    if (count == limit && db_next(db, rows))
        buffer_printf(out, "],\"next\":%" PRId64 "}", last);
    else
        buffer_puts(out, "],\"next\":null}");
}
