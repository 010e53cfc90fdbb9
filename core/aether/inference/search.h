// The search for a model's terms.
#pragma once

#include "core/aether/inference/candidates.h"
#include "core/aether/inference/gauss_newton.h"
#include "core/aether/inference/space.h"

typedef struct {
    Workbench bench;
    Menu menu;
    TrackScales scales;
    Segments all; // that may be fitted to
    bool dynamic; // the field differs from scene to scene
} Search;

// With no terms, and about the noise that it would then have.
void search_blank_model(const Search *search, int order, ForceModel *model);

// Offers every candidate, and fits those that stay.
Merit search_offer(Search *search, ForceModel *model, const Segments *sample);

// Refines the bases, and offers again, until that gains no more.
Merit search_grow(Search *search, ForceModel *model, const Segments *sample, Merit merit, int rounds);

// Sets the model to a first one of the dynamics asked for, or of those that the data choose.
Merit search_dynamics(Search *search, DynamicsKind dynamics, const Segments *sample, ForceModel *model);

// Lengthens the pair law's reach while that gains. Returns whether it stopped only because of the cost.
bool search_reach(Search *search, ForceModel *model, const Segments *sample, Merit *merit);

extern const Descent EXPLORING;
