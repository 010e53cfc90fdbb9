// Runs the workspace's pack through frames, scores it against the tracks, and takes the gradient back.
#pragma once

#include "core/aether/model/model_parts.h"

typedef struct {
    const Model *model;
    Workspace *workspace;
    const Tracks *tracks;
    int substeps;
    bool corrected;     // whether the graph network takes part
    bool forces_frozen; // so that their gradient need not be complete
} Rollout;

// Sums over each object and frame that has a target.
typedef struct {
    double count, loss;
    double distance, square; // of the error in position, in the model's units
} Tally;

// The most objects that small frames are packed up to.
int rollout_pack_limit(const Rollout *rollout, int frame_objects);

void rollout_start(const Rollout *rollout);

// Moves the workspace's motion on by one frame; `frame` counts from 0.
void rollout_advance(const Rollout *rollout, int frame);

// Rolls out and adds to the tally; ahead[f] says how many frames follow frame f of the pack as its targets.
// With a `gradient`, adds that of the summed loss to it and to the pair tape's.
void rollout_score(const Rollout *rollout, const int *ahead, LossKind loss, Tally *tally, float *gradient);
