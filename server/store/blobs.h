// Files in the database, kept in parts so that none is ever read or written whole.
#pragma once

#include "server/store/store.h"

enum { BLOB_PART_BYTES = 1 << 20 };

typedef enum { ROLE_CONTEXT, ROLE_STATE, ROLE_MODEL } BlobRole;

typedef struct {
    int64_t id; // 0 for none
    int64_t size;
    int64_t step; // a model's; otherwise 0
} Blob;

typedef struct {
    Bytes bytes;
    int64_t staged; // a blob that holds them already, or 0
} Content;

// A job has one blob of each role, but a model for each of several steps. Storing replaces, and what it replaces is
// garbage.
void blobs_put(Db *db, int64_t job, BlobRole role, int64_t step, Content content);
Blob blobs_find(Db *db, int64_t job, BlobRole role, int64_t step);

// The part that starts at `position`, until the next call or the transaction's end. Empty past the blob's end.
Bytes blobs_part(Db *db, int64_t blob, int64_t position);

// Deletes a few of its parts, and with the last the blob. Returns whether any is left.
bool blobs_shrink(Db *db, int64_t blob);

// The rest make transactions of their own, a few parts in each, so that a large file does not hold up other writers.

// Stores large content ahead of blobs_put. Whatever happens then, unstage it: that discards it if it was not put.
bool blobs_stage(Store *store, Content *content, Error *error);
void blobs_unstage(Store *store, Content content);

// A file on its way into a blob for a dataset. Start one as {fd, {.size = size}}, and discard it unless it gets used.
typedef struct {
    int fd;
    Blob blob;
    int64_t position;
} Import;

// Stores some more. It is all there once `position` is the size.
bool blobs_import_more(Store *store, Import *import, Error *error);

// A blob that cannot be discarded now, as on a failing disk, is abandoned.
void blobs_discard(Store *store, int64_t blob);
// Abandons what a stopped daemon had imported or staged, and not used. Call it before any import begins.
void blobs_abandon_unused(Store *store);
void blobs_discard_abandoned(Store *store);
