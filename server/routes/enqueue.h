// Stores a submission's jobs, all or none.
#pragma once

#include "server/routes/submission.h"

// Sets `made->id` to the new job or sweep, or to what an earlier request with this key made.
bool enqueue(const Submission *submission, const IdempotencyKey *key, Object *made);
