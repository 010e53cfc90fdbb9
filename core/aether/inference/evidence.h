// One Gauss-Newton step for all the weights, under the priors that make the data most probable (MacKay, 1992).
#pragma once

#include "core/aether/inference/posterior.h"

typedef struct {
    double rows;    // that the equations come from
    double damping; // 1, or less for shorter steps of the weights without a prior
    bool prune;     // drop the terms that the data do not support
    bool complete;  // the posterior is to cover every weight
} ProposalOptions;

typedef struct {
    Posterior *posterior;    // of the model that the equations belong to
    bool dropped[MAX_TERMS]; // of its terms
    size_t dropped_count;
} Proposal;

// Sets the model's priors, and leaves its weights. The proposal lives in `arena`. False without memory.
bool propose(Proposal *proposal, ForceModel *model, const Workbench *bench, const NormalEquations *equations,
             ProposalOptions options, Arena *arena);

// Takes a share of the step. That removes the dropped terms which it leaves without weight.
void proposal_apply(const Proposal *proposal, double share, ForceModel *model);

// Sets `out` to the model as it is, less the dropped terms that never had any weight.
void proposal_withdraw(const Proposal *proposal, const ForceModel *model, ForceModel *out);
