// One SQLite connection, with its statements kept prepared. For use inside store/ only.
//
// The first failure sticks: every later call does nothing and finds nothing, so code runs straight on and the failure
// is reported once, when the transaction ends.
#pragma once

#include <sqlite3.h>

#include "server/base/list.h"
#include "server/store/store.h"

#define SQL_NOW "strftime('%Y-%m-%dT%H:%M:%fZ')"
#define SQL_BOOLEAN(column) "json(iif(" column ", 'true', 'false'))"
// Sets a column from the member of that name, if the JSON object bound as ?2 has one.
#define SQL_SET_IF_GIVEN(name)                                                                                         \
    name " = iif(json_type(?2, '$." name "') IS NULL, " name ", json_extract(?2, '$." name "'))"
#define SQL_ACTIVE "state IN ('queued', 'running')" // spelled as in the index jobs_active
#define SQL_UNFINISHED "state IN ('queued', 'running', 'paused')"
#define SQL_VISIBLE "state NOT IN ('staged', 'deleted')"

struct Db {
    Store *writer_of;          // or NULL
    struct Readers *reader_of; // or NULL
    Quotas default_quotas;
    sqlite3 *handle;
    Buffer statements;      // of sqlite3_stmt *
    Error error;            // ERROR_NONE until something fails
    Buffer queue;           // queue.c's, for the length of a transaction
    Buffer abandoned_blobs; // blobs.c's, on the writing connection
    Db *next_idle;
};

typedef sqlite3_stmt Row;

typedef struct {
    int type; // SQLITE_INTEGER and so on; 0 ends a list
    int64_t integer;
    double real;
    Bytes bytes;
} DbValue;

// Texts and blobs are borrowed while the statement runs. A NULL text, an id of 0 and a NaN are bound as NULL.
#define DB_INTEGER(value) ((DbValue){SQLITE_INTEGER, .integer = (int64_t)(value)})
#define DB_ID(value) ((DbValue){(value) ? SQLITE_INTEGER : SQLITE_NULL, .integer = (value)})
#define DB_REAL(value) ((DbValue){SQLITE_FLOAT, .real = (value)})
#define DB_TEXT(value) ((DbValue){SQLITE_TEXT, .bytes = {(value)}})
#define DB_BLOB(value) ((DbValue){SQLITE_BLOB, .bytes = (value)})
#define DB_VALUES(...) ((const DbValue[]){__VA_ARGS__, {0}})

// Check `error` for whether it opened; close it either way.
void db_open(Db *db, const char *path, int flags);
void db_close(Db *db);

// Runs statements that take no values, and does not keep them.
void db_script(Db *db, const char *sql);

// Binds `values`, which may be NULL. Step through the result with db_next; it lasts until the same SQL runs again.
Row *db_query(Db *db, const char *sql, const DbValue *values);
bool db_next(Db *db, Row *row);

// The first row, or NULL.
Row *db_row(Db *db, const char *sql, const DbValue *values);
// The first column of the first row, or 0.
int64_t db_integer(Db *db, const char *sql, const DbValue *values);
// Returns how many rows changed.
int64_t db_run(Db *db, const char *sql, const DbValue *values);
// Returns the new row's id, or 0.
int64_t db_insert(Db *db, const char *sql, const DbValue *values);

// Fails the connection when `buffer` has failed.
void db_check_buffer(Db *db, const Buffer *buffer);

// Ends every open query, and hands over the failure if there was one. `error` may be NULL.
bool db_settle(Db *db, Error *error);

static inline int64_t row_integer(Row *row, int column) {
    return sqlite3_column_int64(row, column);
}

static inline const char *row_text(Row *row, int column) {
    return (const char *)sqlite3_column_text(row, column);
}

// With no alignment.
static inline Bytes row_bytes(Row *row, int column) {
    const char *data = sqlite3_column_blob(row, column);
    return (Bytes){data, (size_t)sqlite3_column_bytes(row, column)};
}

void row_append(Row *row, int column, Buffer *out);
// A new value, or NULL for NULL.
json_t *row_json(Row *row, int column);

// Writes {"items": […], "next": …} from rows of an id and a JSON text. The query must allow one row past `limit`.
void db_write_page(Db *db, Row *rows, int64_t limit, Buffer *out);
