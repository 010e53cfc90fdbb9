// Turns specs into queued jobs: one for POST /jobs, or a sweep's.
#pragma once

#include "server/routes/objects.h"

typedef struct {
    Request *request;
    Buffer jobs;      // of NewJob
    int64_t bytes;    // of their specs
    json_t *datasets; // descriptions of those named so far, by id
} Submission;

// Checks a spec whole, and adds its job. `setting` is NULL outside a sweep.
bool submission_add(Submission *submission, json_t *body, const json_t *setting);

// A route's `admit`: refuses a user who has no room for another job.
bool submission_admit(Request *request);

// Calls `prepare` to add the jobs, stores all or none, and shows the new job or sweep. A request that repeats an
// Idempotency-Key is shown what the first one made.
bool submission_handle(Request *request, bool (*prepare)(Submission *submission));
