// Stochastic gradient descent on a network's weights, over numbered examples. Without a time limit, a step's bits
// depend on the settings, its number, the weights and the moments alone.
#pragma once

#include "core/aether/model/trainer.h"

// Sums over each object and frame that has a target.
typedef struct {
    double count, loss;
    double distance, square; // of the error in position
} Tally;

// Some examples for one thread.
typedef struct {
    const int32_t *examples;
    size_t count;
    int member;
    float *gradient; // to add that of the summed loss to, or NULL
    double deadline; // on clock_seconds; those not begun by then are left out
} Shard;

// Asked after each example, so that a shard takes at least one.
bool shard_is_late(const Shard *shard);

typedef struct {
    Tally (*run)(void *context, const Shard *shard);
    void *context;
} Objective;

// Without a gradient, in shards that depend on the count alone.
Tally objective_measure(const Objective *objective, const int32_t *examples, size_t count, Team *team);

// Deals examples out in a new order each epoch.
typedef struct {
    size_t count;
    int32_t *examples; // [count], for the owner to fill
    int32_t *order;    // [count] shuffled for `epoch`
    int64_t epoch;
    uint64_t seed;
} Sampler;

typedef struct {
    TrainSettings settings; // `steps` are those of the descent alone
    Parameters *parameters;
    Sampler sampler;
    int32_t *batch;
    Optimizer optimizer;
    Gradients gradients;
    int64_t validate_every; // steps, for the owner to set
    int64_t validated;      // the place in the schedule when a validation was last due
} Sgd;

// For up to `examples` examples, each of which takes about `cycles` to train on. The arena may be measuring.
Sgd sgd_create(const TrainSettings *settings, Parameters *parameters, size_t examples, double cycles, Arena *arena);

// Where step number `step` stands in the schedule: at itself, or later when time is running out faster than steps.
int64_t sgd_place(const Sgd *sgd, int64_t step, double time_share);

// Takes step number `step`, and sets the report's loss and learning rate. Fails with ERROR_DIVERGED.
bool sgd_step(Sgd *sgd, const Objective *objective, int64_t step, int64_t place, Team *team, TrainerStep *report,
              Error *error);

// At regular places in the schedule, and at its end.
bool sgd_validation_due(Sgd *sgd, int64_t step, int64_t place);

// Adds the optimiser's moments.
void sgd_state(const Sgd *sgd, NamedArrays *state);
