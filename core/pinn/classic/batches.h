// A problem's collocation points, conditions and measurements, cut into batches that fit in cache.
#pragma once

#include "core/pinn/classic/perceptron.h"

// A measurement, and the point of its batch that it was made at.
typedef struct {
    int point;
    short state, order;
    float value, weight;
} Target;

// Its jets are first collocation points, then conditions, then times at which a derivative was measured.
typedef struct {
    JetBatch points;
    int collocation_count;
    size_t first_collocation;
    int condition_count, first_condition;
    int target_count;
    const Target *targets;
} AdamBatch;

// With `collocation` even points. The arena may be measuring: then only `measurements` is read.
AdamBatch *adam_batches_create(const PinnProblem *problem, size_t measurements, size_t collocation, size_t *count,
                               Arena *arena);
