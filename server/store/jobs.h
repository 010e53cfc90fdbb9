// Jobs and sweeps as their users see and change them. What training writes is in training.h.
#pragma once

#include "api/kind.h"
#include "server/store/blobs.h"
#include "server/store/objects.h"

typedef struct {
    const JobKind *kind;
    JobSize size;
    int64_t init_job, steps;        // or 0
    char *name;                     // or NULL
    char *tags, *spec, *given_spec; // JSON
    char *datasets;                 // a JSON list of ids
    char *setting;                  // JSON, in a sweep; else NULL
} NewJob;

// A staged job is stored, but nobody sees it until it is queued. `init_model` is a blob, and it and `sweep` may be 0.
int64_t jobs_stage(Db *db, int64_t owner, int64_t init_model, const NewJob *job);
void jobs_queue_staged(Db *db, const int64_t *jobs, size_t count, int64_t sweep);
// Null for a job from before these were kept.
void jobs_write_given_spec(Db *db, int64_t job, Buffer *out);
// `tags` and `grid` are JSON.
int64_t sweeps_add(Db *db, int64_t owner, const char *name, const char *tags, const char *grid);

enum { JOB_STATE_SIZE = 16 };

typedef struct {
    const JobKind *kind;
    char state[JOB_STATE_SIZE];
    bool ended;
    int64_t step;
} JobStatus;

bool jobs_status(Db *db, int64_t job, JobStatus *status, Error *error);

// Below, `jobs` is one job, or a sweep standing for all of its own.
bool jobs_all_ended(Db *db, Object jobs);

typedef enum { CHANGE_CANCEL, CHANGE_PAUSE, CHANGE_RESUME } StateChange;

// Returns how many were in a state to change so.
int64_t jobs_change_state(Db *db, Object jobs, StateChange change);

// They vanish at once, and what they stored is left as garbage.
void jobs_delete(Db *db, Object jobs);

// Each has an id of 0 when there is none. Before the first checkpoint, the newest snapshot stands in.
Blob jobs_latest_model(Db *db, int64_t job);
Blob jobs_best_model(Db *db, int64_t job);

// These write {"items": […]}.
void jobs_write_checkpoints(Db *db, int64_t job, Page page, Buffer *out);
void jobs_write_snapshots(Db *db, int64_t job, Page page, Buffer *out);

// As text, until the next call or the transaction's end.
Bytes jobs_spec(Db *db, int64_t job);
// A new one, or NULL if there is none.
json_t *jobs_result(Db *db, int64_t job);

int64_t jobs_count_in_state(Db *db, const char *state);

// Borrowed for the length of a visit.
typedef struct {
    int64_t id;
    const char *state, *setting;
    const json_t *result; // or NULL
} SweepJob;

// In order of id. `viewer` is as in ObjectFilter.
void sweeps_each_job(Db *db, int64_t sweep, int64_t viewer, void (*visit)(void *context, const SweepJob *job),
                     void *context);
