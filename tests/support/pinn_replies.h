// Reading and checking the replies about a PINN job.
#pragma once

#include "tests/support/daemon.h"

// Posts the spec, and returns the job once it has succeeded.
Response run_spec(Client *client, const json_t *spec);

// Fails, with the job's summary, unless it has this verdict.
Response expect_verdict(Response job, const char *verdict);

// One number of the list at a dotted path; it must be there.
double listed_at(Response response, const char *path, size_t index);

// A copy of the job's latest checkpoint.
Buffer latest_checkpoint(Client *client, int job);
void assert_same_checkpoint(Client *client, int job, int other_job);
