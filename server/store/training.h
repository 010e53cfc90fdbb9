// What a running job reads to begin, and writes as it goes.
#pragma once

#include "server/store/blobs.h"
#include "server/worker/protocol.h"

// A new {"datasets", "resume"?} as in a TRAIN frame, or NULL; and the job's own blobs that go with it.
json_t *training_input(Db *db, int64_t job, Blob blobs[BLOB_COUNT]);

void training_mark_running(Db *db, int64_t job, double seconds_ago);
// For a run from step 0. Drops whatever checkpoint its worker could not use. The context may be left to its end.
void training_start_over(Db *db, int64_t job, Content context);
// Stores the completed spec, and drops whatever came after the last checkpoint, since it will come again.
void training_start(Db *db, int64_t job, const char *spec, int64_t steps);
void training_set_spec(Db *db, int64_t job, const char *spec);
// `seconds_per_step` may be NaN.
void training_advance(Db *db, int64_t job, int64_t step, double train_seconds, double seconds_per_step);
void training_add_snapshot(Db *db, int64_t job, int64_t step, Content model);

typedef struct {
    int64_t step, best_step;
    Content model, best; // `model` unless it is a snapshot already; `best` only when it is the older
} Models;

// `resume` is the JSON to give back to a worker.
void training_checkpoint(Db *db, int64_t job, const Models *models, Content state, const char *resume);

// The ways a run ends. `result` is JSON.
void training_succeed(Db *db, int64_t job, const Models *models, Content context, const char *result);
void training_fail(Db *db, int64_t job, const Error *error);
// It goes on by itself once there is room for `bytes_needed`, or if that is 0, when the daemon next starts.
void training_pause(Db *db, int64_t job, int64_t bytes_needed, const Error *error);
void training_requeue(Db *db, int64_t job);
// Returns how many of its workers have died since its last checkpoint.
int64_t training_count_death(Db *db, int64_t job);
