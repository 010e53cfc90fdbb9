// Whether the field pushes some objects, or in some scenes, one way and some the other.
#pragma once

#include "core/aether/inference/pass.h"

// Gives each object's response, or each scene's gain, the sign that makes nearby forces most alike, if that clearly
// beats equal signs. Returns whether it did. The sample has factors.
bool signs_find(Workbench *bench, const ForceModel *model, const Segments *sample, bool of_scenes);
