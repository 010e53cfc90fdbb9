// What the frames before a forecast say about its scene: the dynamic field, and the hidden classes.
#pragma once

#include "core/aether/model_parts.h"

// For frames of up to `objects` objects, each with up to `neighbours`. The arena may be measuring.
History history_create(size_t objects, size_t neighbours, Arena *arena);

// Sets the field tape's centre and modulation from the `observe` frames that end at `last`. No gradient passes through
// the centre: it is a best fit, where the loss is nearly flat.
void history_find_field(const Model *model, Workspace *workspace, const Tracks *tracks, size_t last, int observe);

// Sets classes [objects in frame `last`] to those that best explain the accelerations seen.
void history_find_classes(const Model *model, Workspace *workspace, const Tracks *tracks, size_t last, int observe,
                          uint8_t *classes);
