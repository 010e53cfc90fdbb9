// Infers hidden classes from the frames before a forecast.
#pragma once

#include "core/aether/model/model_parts.h"

// Sets classes [objects in frame `last`] to those that best explain the `observe` frames that end there.
void class_fit(const Model *model, Workspace *workspace, const Tracks *tracks, size_t last, int observe,
               uint8_t *classes);
