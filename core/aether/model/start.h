// How each object sets out, from its latest velocities.
//
// On noisy tracks the starting velocity is a learned blend of several, which averages the noise out. Such a velocity,
// like any backward difference, was true a while ago: the integrator first catches up on that lag. And since
// people and cars that stand tend to stay, whatever would steer them if they moved, forces act less on those slower
// than a learned speed. Where that is not so, the speed shrinks to nothing.
#pragma once

#include "core/aether/model/model_parts.h"

void start_declare(Model *model);
void start_initialize(Model *model);

// Sets the workspace's motion and its starts.
void start_forward(const Model *model, Workspace *workspace, bool velocities_given);

// From the adjoint at the origin and the gradients in the starts, adds to `gradient`.
void start_backward(const Model *model, const Workspace *workspace, bool velocities_given, float *gradient);
