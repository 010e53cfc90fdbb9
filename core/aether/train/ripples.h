// Finds fine ripples in a field, such as a lattice's, from the accelerations in the training part. Gradient descent
// tunes a wave that is nearly right, but never finds one that is far off.
#pragma once

#include "core/aether/model/model_parts.h"

// Turns some of a static field's waves into the ripples found, if any. False without memory.
bool ripples_find(Model *model, const Tracks *tracks, Random *random);
