// From a request body to a checked job spec.
#pragma once

#include "api/kind.h"

enum { SPEC_USUAL_SNAPSHOTS = 20, SPEC_MAX_SNAPSHOTS = 200 };
enum { SPEC_USUAL_SERIES_POINTS = 2000, SPEC_MAX_SERIES_POINTS = 1000000 };

// A new object of the built-in specs by name (the files in api/presets), or NULL without memory.
json_t *spec_presets(void);

// A new spec: `body` merged over its preset. Next, option_check it against its kind's declarations.
json_t *spec_merge(json_t *body, const JobKind **kind, Error *error);

// Finishes such a spec once the datasets it names are known: the kind's own check, then the size.
bool spec_check(const JobKind *kind, json_t *spec, JobDatasets datasets, JobSize *size, Error *error);

int64_t spec_usual_interval(int64_t steps, int64_t usual_count);

// Fills in `train.log_every` and `train.snapshot_every` for a job of this many steps, where they are absent.
bool spec_fill_intervals(json_t *spec, int64_t steps, Error *error);

// Whether to log or take a snapshot at `step`. When `every` would give more than `most` over the job, the first half
// of them come as asked and the others are spread over the remaining steps.
bool spec_interval_due(int64_t step, int64_t every, int64_t steps, int64_t most);
