#include "server/store/datasets.h"

#include "server/store/db.h"

int64_t datasets_add(Db *db, const NewDataset *dataset) {
    return db_insert(db, "INSERT INTO datasets (owner, name, encoding, summary, blob, size) VALUES (?, ?, ?, ?, ?, ?)",
                     DB_VALUES(DB_INTEGER(dataset->owner), DB_TEXT(dataset->name), DB_TEXT(dataset->encoding),
                               DB_TEXT(dataset->summary), DB_INTEGER(dataset->file.id),
                               DB_INTEGER(dataset->file.size)));
}

json_t *datasets_summary(Db *db, int64_t dataset) {
    Row *row = db_row(db, "SELECT summary FROM datasets WHERE id = ?", DB_VALUES(DB_INTEGER(dataset)));
    return row ? row_json(row, 0) : NULL;
}

Blob datasets_file(Db *db, int64_t dataset, const char **name) {
    Row *row = db_row(db, "SELECT blob, size, name FROM datasets WHERE id = ?", DB_VALUES(DB_INTEGER(dataset)));
    if (name)
        *name = row ? row_text(row, 2) : NULL;
    return row ? (Blob){row_integer(row, 0), row_integer(row, 1)} : (Blob){0};
}

const char *datasets_encoding(Db *db, int64_t dataset) {
    Row *row = db_row(db, "SELECT encoding FROM datasets WHERE id = ?", DB_VALUES(DB_INTEGER(dataset)));
    return row ? row_text(row, 0) : NULL;
}

int64_t datasets_count_needing(Db *db, int64_t dataset) {
    return db_integer(db, "SELECT count(*) FROM jobs WHERE dataset = ? AND " SQL_UNFINISHED,
                      DB_VALUES(DB_INTEGER(dataset)));
}
