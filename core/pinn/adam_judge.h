// The verdict on a network trained by Adam.
//
// Such a curve obeys its equations only to a few percent, and so it can pass with unknowns that are far off. One that
// passes is therefore held against the best exact fit near it, which Gauss-Newton finds.
#pragma once

#include "core/pinn/adam.h"
#include "core/pinn/verdict.h"

// What a PinnSolution borrows. Start as {0}, and free the uncertainty.
typedef struct {
    double unknowns[PINN_MAX_UNKNOWNS];
    PinnUncertainty uncertainty; // its standard errors include the distance to the exact fit
} AdamEstimate;

// Fails only without memory.
bool adam_judge(const AdamTrainer *trainer, AdamEstimate *estimate, PinnSolution *solution, PinnJudgement *judgement,
                Error *error);
