// The factors of many scenes at once, and the priors that they share. All this does nothing for a model without
// factors.
#pragma once

#include "core/aether/inference/factors.h"

// Gives the segments factors, at the priors' means, which live in `arena`.
void population_create(Workbench *bench, const ForceModel *model, const Segments *segments, Arena *arena);

// Creates them, and finds them.
void population_infer(Workbench *bench, const ForceModel *model, const Segments *segments, Arena *arena);

// Improves them by one round, sets the priors to their spread, and rescales them and the model's weights so that their
// mean size is 1. Returns their complexity, as in a Merit.
double population_refine(Workbench *bench, ForceModel *model, const Segments *segments);

// A copy of the factors, to go back to after a trial that failed. NULL when the arena fails.
typedef struct SavedFactors SavedFactors;
SavedFactors *population_save(Workbench *bench, const Segments *segments, Arena *arena);
void population_restore(const SavedFactors *saved, const Segments *segments);
