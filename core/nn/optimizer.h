// From the gradients of a batch's shards to new weights. The bits never depend on the team, which may be NULL.
#pragma once

#include <stdint.h>

#include "core/nn/parameters.h"

// One gradient array for each shard of a batch.
typedef struct {
    const Kernels *kernels;
    size_t size;
    int count;
    float *shards;  // [count][size]
    float *squares; // the sum's squared norm, piece by piece
} Gradients;

// The arena may be measuring.
Gradients gradients_create(const Parameters *parameters, int shards, Arena *arena);

// Zeroes a shard's array and returns it. Call it from the task that fills it.
float *gradients_begin(const Gradients *gradients, int shard);

// Adds the first `count` shards in order into shard 0, which is `gradients->shards`, and returns the sum's norm.
double gradients_sum(const Gradients *gradients, int count, Team *team);

// AdamW (Loshchilov and Hutter), or Muon (Jordan et al.) on the tensors marked for it and AdamW on the rest.
typedef enum { OPTIMIZER_ADAMW, OPTIMIZER_MUON } OptimizerKind;

enum { MUON_SCRATCH = 4 };

// A checkpoint needs the two moments and the step number. The settings start as PyTorch's and may be changed.
typedef struct {
    OptimizerKind kind;
    double beta1, beta2, epsilon; // 0.9, 0.999, 1e-8
    double weight_decay;          // 0
    float *first, *second;        // moments, parallel to the weights
    float *scratch[MUON_SCRATCH]; // parallel too, so that tensors can be worked on at once
} Optimizer;

// The arena may be measuring.
Optimizer optimizer_create(OptimizerKind kind, const Parameters *parameters, Arena *arena);

// Takes step number `step` (from 1) along gradient_scale × gradient, and refreshes the parameters.
void optimizer_step(const Optimizer *optimizer, Parameters *parameters, const float *gradient, double gradient_scale,
                    double rate, int64_t step, Team *team);

typedef enum { SCHEDULE_CONSTANT, SCHEDULE_COSINE, SCHEDULE_LINEAR, SCHEDULE_STEP } ScheduleKind;

typedef struct {
    ScheduleKind kind;
    double rate;
    int64_t warmup; // steps of linear rise, for any kind
    int64_t steps;  // cosine and linear: the length of the run; step: steps between drops
    double factor;  // cosine and linear: the share of `rate` left at the end; step: what each drop multiplies by
} Schedule;

// The learning rate of step number `step` (from 1).
double schedule_rate(const Schedule *schedule, int64_t step);
