// Moves a pack through one frame under the field and the pair law, by leapfrog steps (velocity Verlet).
#pragma once

#include "core/aether/model_parts.h"

typedef struct {
    int substeps;
    bool first_frame; // whose starting velocities lag
    // Backward only:
    float adjoint_limit; // the most that an object's velocity may matter, which chaos would otherwise blow up
    float *gradient;
} Integration;

// Sets the workspace's motion to that at the origin. Each starting velocity is a learned blend of the latest ones,
// which averages noise out. Such a velocity, like any backward difference, was true a while ago; the first kick makes
// up for that lag.
void integrator_start(const Model *model, Workspace *workspace, bool velocities_given);

// From the adjoint after the first frame's backward pass, adds the gradient of the blend.
void integrator_start_backward(const Model *model, Workspace *workspace, float *gradient);

// Advances the workspace's motion, along the frame's edges.
void integrator_forward(const Model *model, Workspace *workspace, FrameTape *frame, const Integration *integration);

// Takes the workspace's adjoint back to the start of the frame. Adds to the gradient, and to the pair tape's.
void integrator_backward(const Model *model, Workspace *workspace, const FrameTape *frame,
                         const Integration *integration);
