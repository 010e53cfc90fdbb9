// Uploaded files, with the summaries that jobs are checked against.
#pragma once

#include "server/store/blobs.h"

typedef struct {
    int64_t owner;
    const char *name, *encoding; // or NULL
    const char *summary;         // JSON
    Blob file;
} NewDataset;

int64_t datasets_add(Db *db, const NewDataset *dataset);

// A new value, or NULL.
json_t *datasets_summary(Db *db, int64_t dataset);
// `name`, which may be NULL, lasts until the transaction ends.
Blob datasets_file(Db *db, int64_t dataset, const char **name);
// NULL for the default. It lasts until the transaction ends.
const char *datasets_encoding(Db *db, int64_t dataset);
// How many unfinished jobs still need it.
int64_t datasets_count_needing(Db *db, int64_t dataset);
