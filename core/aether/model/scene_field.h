// Infers a scene's dynamic field from the frames before a forecast.
#pragma once

#include "core/aether/model/model_parts.h"

// Sets the field tape's centre and modulation from the `observe` frames that end at `last`. No gradient passes through
// the centre: it is a best fit, where the loss is nearly flat.
void scene_field_find(const Model *model, Workspace *workspace, const Tracks *tracks, size_t last, int observe);
