// The classic recipe (Raissi, Perdikaris and Karniadakis, 2019): Adam on one perceptron, minimising
//   mean (x - data)² + physics_weight · mean residual²
// Conditions count as data, and a series with a known noise is measured in units of it.
#pragma once

#include "core/nn/optimizer.h"
#include "core/pinn/classic/perceptron.h"

typedef struct {
    PerceptronShape shape;
    size_t collocation; // points spread evenly over the domain; at least 2
    double learning_rate, physics_weight;
    uint64_t seed;
} AdamOptions;

typedef struct {
    double total, data, physics;
} AdamLoss;

typedef struct {
    Arena arena;
    PinnProblem *problem;
    AdamOptions options;
    Perceptron network; // with the optimiser's moments, all that a checkpoint needs
    Optimizer optimizer;
    Gradients gradients;
    struct AdamWork *work;
} AdamTrainer;

typedef struct {
    size_t memory_bytes;
    int threads; // more would not help
    double step_flops;
} AdamSize;

// Refuses, by name, what one perceptron that carries two derivatives cannot do.
bool adam_check(const PinnProblem *problem, Error *error);
bool adam_refuse(const char *feature, const char *pointer, Error *error);

// Upper estimates, for a problem that need not have its data yet.
AdamSize adam_size(const PinnProblem *problem, const AdamOptions *options, size_t measurements);

// Borrows the completed problem. An unknown starts at its guess, or as near 1 as its bounds allow.
AdamTrainer *adam_create(PinnProblem *problem, const AdamOptions *options, const Kernels *kernels, Error *error);
void adam_destroy(AdamTrainer *trainer);

// The loss of the weights as they are. Leaves its gradient in gradients.shards.
AdamLoss adam_gradient(AdamTrainer *trainer, Team *team);

// Takes step number `step` (from 1), and gives the loss before it. Fails when that is not finite.
bool adam_step(AdamTrainer *trainer, int64_t step, Team *team, AdamLoss *loss, Error *error);

double adam_unknown(const AdamTrainer *trainer, int unknown);
// parameters: [parameter_count]
void adam_parameters(const AdamTrainer *trainer, double *parameters);
// Keeps the value within the unknown's bounds.
void adam_set_unknown(AdamTrainer *trainer, int unknown, double value);
