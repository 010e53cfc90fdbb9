// What jobs, sweeps and datasets have in common: an owner, labels, sharing, and a JSON form that can be listed.
#pragma once

#include "server/store/store.h"

typedef enum { OBJECT_NONE, OBJECT_JOB, OBJECT_SWEEP, OBJECT_DATASET } ObjectType;

typedef struct {
    ObjectType type;
    int64_t id;
} Object;

typedef struct {
    int64_t owner;
    bool shared;
} Ownership;

// Members left zero don't filter.
typedef struct {
    Page page;
    int64_t viewer; // only this user's and the shared ones
    const char *owner, *tag, *search;
    const char *states; // a JSON list; not for datasets
    const char *kind;   // this and the next are for jobs
    int64_t sweep;
} ObjectFilter;

// "job", "sweep" or "dataset".
const char *object_noun(ObjectType type);
// Fails as for an object that does not exist, which is also how one that is hidden must look.
bool object_missing(Object object, Error *error);

bool objects_find(Db *db, Object object, Ownership *ownership);
bool objects_write(Db *db, Object object, Buffer *out, Error *error);
void objects_write_page(Db *db, ObjectType type, const ObjectFilter *filter, Buffer *out);

// Sets those of `name`, `tags` and `shared` that the JSON object `changes` has. Sharing a sweep shares its jobs.
void objects_edit(Db *db, Object object, const char *changes);
// Its row, and no blob. Jobs go through jobs_delete.
void objects_remove(Db *db, Object object);

// An Idempotency-Key, and a hash of the request that came with it.
typedef struct {
    int64_t owner;
    const char *key;
    Bytes fingerprint;
} IdempotencyKey;

// Sets `made->id` to what the key made before, or 0. Fails if the key was used for another request.
bool objects_recall(Db *db, const IdempotencyKey *key, Object *made, Error *error);
void objects_remember(Db *db, const IdempotencyKey *key, Object made);
