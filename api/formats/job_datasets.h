// The uploaded files that a job's spec names.
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "core/base/buffer.h"
#include "core/base/error.h"

typedef struct {
    int64_t id;
    const char *name; // or NULL
    const json_t *summary;
    Bytes file;           // as uploaded; empty in a kind's `check`
    const char *encoding; // the ?encoding= of an upload to 0.1.0, or NULL; later ones have it in the summary
} JobDataset;

// Each dataset once, however often the spec names it.
typedef struct {
    const JobDataset *items;
    size_t count;
} JobDatasets;

// The dataset whose id is this value of the spec. NULL when `id` is.
const JobDataset *job_dataset(JobDatasets datasets, const json_t *id);

// From a list of {id, name?, summary, encoding?, size}, and either their files end to end or no bytes at all. The
// result points into those two and into `storage`, which the caller frees.
bool job_datasets_read(const json_t *descriptions, Bytes files, Buffer *storage, JobDatasets *datasets, Error *error);

// A new object of the ids at a kind's `dataset_paths`, by their JSON pointers. NULL without memory.
json_t *job_datasets_named(const char *const *paths, json_t *spec);
