// Sorts the training tracks into two kinds that a field pushes opposite ways, without a model.
//
// Learning the kinds and the field together lets the field's sign settle differently in different regions. Here a map
// of directions grows outwards from one track instead, and a track joins only once it clearly agrees or disagrees with
// what is mapped, so one sign holds everywhere.
#pragma once

#include "core/aether/scales.h"

// Whether two kinds explain the directions of acceleration much better than one. Uses the arena for scratch.
bool hidden_classes_found(const Tracks *tracks, const Scales *scales, Arena *arena);

// Sets classes [rows] to 0 or 1 in the training part. False without memory.
bool hidden_classes_label(const Tracks *tracks, const Scales *scales, uint8_t *classes);
