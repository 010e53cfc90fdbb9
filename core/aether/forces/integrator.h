// Moves a pack through one frame under the field and the pair law, by leapfrog steps (velocity Verlet).
#pragma once

#include "core/aether/model/model_parts.h"

typedef struct {
    int substeps;
    // Backward only:
    float adjoint_limit; // the most that an object's velocity may matter, which chaos would otherwise blow up
    float *gradient;
} Integration;

// Advances the workspace's motion, along the frame's edges.
void integrator_forward(const Model *model, Workspace *workspace, FrameTape *frame, const Integration *integration);

// Takes the workspace's adjoint back to the start of the frame. Adds to the gradient, the pair tape's and the starts'.
void integrator_backward(const Model *model, Workspace *workspace, const FrameTape *frame,
                         const Integration *integration);
