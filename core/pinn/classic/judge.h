// The verdict on a network trained by Adam.
//
// Such a curve obeys its equations only to a few percent, and so it can pass with unknowns that are far off. One that
// passes is therefore held against the best exact fit near it, which Gauss-Newton finds.
#pragma once

#include "core/pinn/classic/adam.h"
#include "core/pinn/verdict/verdict.h"

// Start one as {0}.
typedef struct {
    // The network's curve and unknowns, with the exact fit's errors widened by the distance to it. It borrows from the
    // trainer and from `exact`.
    PinnFit fit;
    PinnJudgement judgement;
    PinnFit *exact;
} AdamVerdict;

// Fails only without memory. Free the verdict either way.
bool adam_judge(const AdamTrainer *trainer, AdamVerdict *verdict, Error *error);
void adam_verdict_free(AdamVerdict *verdict);
