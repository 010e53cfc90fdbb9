// Sorts the training tracks into two kinds that a field pushes opposite ways, without a model.
//
// Learning the kinds and the field together lets the field's sign settle differently in different regions. Here a map
// of directions grows from one faint seed instead. Signs stay small, and so add up linearly, until the evidence of all
// tracks has carried the seed's sign everywhere.
#pragma once

#include "core/aether/scales.h"

// Whether two kinds explain the directions of acceleration much better than one. Uses the arena for scratch.
bool hidden_classes_found(const Tracks *tracks, const Scales *scales, Arena *arena);

// Sets classes [rows] to 0 or 1 in the training part. False without memory.
bool hidden_classes_label(const Tracks *tracks, const Scales *scales, uint8_t *classes);
