// Uploaded files, with the summaries that jobs are checked against.
#pragma once

#include "server/store/blobs.h"

typedef struct {
    int64_t owner;
    const char *name;    // or NULL
    const char *summary; // JSON
    Blob file;
} NewDataset;

int64_t datasets_add(Db *db, const NewDataset *dataset);

// A new description as job_datasets_read takes it, without the preview that no job reads; or NULL.
json_t *datasets_describe(Db *db, int64_t dataset);
// `name`, which may be NULL, lasts until the transaction ends.
Blob datasets_file(Db *db, int64_t dataset, const char **name);
// How many unfinished jobs need it: its owner's, and while it is shared, anyone's.
int64_t datasets_count_needing(Db *db, int64_t dataset);
// Fails if the job's owner may no longer read one of its datasets.
bool datasets_check_readable(Db *db, int64_t job, Error *error);
