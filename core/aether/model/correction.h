// The graph network's part in a frame: the whole step in `paper`, and what the integrator missed in `physical`.
#pragma once

#include "core/aether/model/model_parts.h"

void correction_declare(Model *model);

// The arena may be measuring.
GraphArrays correction_arrays(const Model *model, size_t objects, size_t edges, bool training, Arena *arena);

// Sets the workspace's motion to that at the end of the frame.
void correction_forward(const Model *model, Workspace *workspace, FrameTape *frame);

// Follows correction_forward on the same frame. Takes the workspace's adjoint back to the integrated motion, and sets
// `bypass` to the part that reaches the frame's start directly.
void correction_backward(const Model *model, Workspace *workspace, const FrameTape *frame, const Motion *bypass,
                         float *gradient);
