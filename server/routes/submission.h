// Turns specs into queued jobs: one for POST /jobs, or a sweep's.
#pragma once

#include "server/routes/objects.h"

typedef struct {
    Request *request;
    Buffer jobs;      // of NewJob
    int64_t bytes;    // of their specs
    json_t *datasets; // descriptions of those named so far, by id
} Submission;

typedef struct {
    const json_t *setting; // the job's values from the grid, but for its seed
    const char *name;      // in place of its spec's, or NULL
} SweepPlace;

// Checks a spec whole, and adds its job. `place` is NULL outside a sweep.
bool submission_add(Submission *submission, json_t *body, const SweepPlace *place);

// What the user may not see is refused just as what does not exist.
bool submission_check_reference(Request *request, Db *db, Object object, const char *pointer);
bool submission_check_init(Request *request, Db *db, int64_t job);

// A route's `admit`: refuses a user who has no room for another job.
bool submission_admit(Request *request);

// Calls `prepare` to add the jobs, stores all or none, and shows the new job or sweep. A request that repeats an
// Idempotency-Key is shown what the first one made.
bool submission_handle(Request *request, bool (*prepare)(Submission *submission));
