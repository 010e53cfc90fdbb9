#pragma once

#include "core/aether/model/model_parts.h"

// Draws a model's weights, and gives its field the point sources and ripples that the training part hints at. False
// without memory.
bool starting_weights_draw(Model *model, const Tracks *tracks, size_t largest_frame, uint64_t seed);
