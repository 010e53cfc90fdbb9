#include "server/store/datasets.h"

#include <inttypes.h>

#include "server/store/db.h"

int64_t datasets_add(Db *db, const NewDataset *dataset) {
    return db_insert(db, "INSERT INTO datasets (owner, name, summary, blob, size) VALUES (?, ?, ?, ?, ?)",
                     DB_VALUES(DB_INTEGER(dataset->owner), DB_TEXT(dataset->name), DB_TEXT(dataset->summary),
                               DB_INTEGER(dataset->file.id), DB_INTEGER(dataset->file.size)));
}

json_t *datasets_describe(Db *db, int64_t dataset) {
    Row *row = db_row(db, "SELECT name, json_remove(summary, '$.preview'), encoding, size FROM datasets WHERE id = ?",
                      DB_VALUES(DB_INTEGER(dataset)));
    return row ? json_pack("{sI ss* so ss* sI}", "id", (json_int_t)dataset, "name", row_text(row, 0), "summary",
                           row_json(row, 1), "encoding", row_text(row, 2), "size", (json_int_t)row_integer(row, 3))
               : NULL;
}

Blob datasets_file(Db *db, int64_t dataset, const char **name) {
    Row *row = db_row(db, "SELECT blob, size, name FROM datasets WHERE id = ?", DB_VALUES(DB_INTEGER(dataset)));
    if (name)
        *name = row ? row_text(row, 2) : NULL;
    return row ? (Blob){row_integer(row, 0), row_integer(row, 1)} : (Blob){0};
}

int64_t datasets_count_needing(Db *db, int64_t dataset) {
    return db_integer(db,
                      "SELECT count(*) FROM datasets d CROSS JOIN jobs j WHERE d.id = ?1 AND " SQL_UNFINISHED
                      " AND (d.shared OR j.owner = d.owner) AND ?1 IN (SELECT value FROM json_each(j.datasets))",
                      DB_VALUES(DB_INTEGER(dataset)));
}

static int64_t first_withdrawn(Db *db, int64_t job) {
    return db_integer(db,
                      "SELECT value FROM jobs j CROSS JOIN users u ON u.id = j.owner CROSS JOIN json_each(j.datasets)"
                      " WHERE j.id = ? AND NOT EXISTS"
                      " (SELECT 1 FROM datasets d WHERE d.id = value AND (d.shared OR d.owner = u.id OR u.admin))",
                      DB_VALUES(DB_INTEGER(job)));
}

bool datasets_check_readable(Db *db, int64_t job, Error *error) {
    int64_t dataset = first_withdrawn(db, job);
    return !dataset || FAIL(error, ERROR_CONFLICT,
                            "job %" PRId64 " needs dataset %" PRId64 ", which has been deleted or is no longer shared",
                            job, dataset);
}
