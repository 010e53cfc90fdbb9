// Reads the frames before a forecast, to infer a dynamic field or hidden classes from.
#pragma once

#include "core/aether/model/model_parts.h"

// For frames of up to `objects` objects, each with up to `neighbours`. The arena may be measuring.
History history_create(size_t objects, size_t neighbours, Arena *arena);

// Fills the workspace's history from the `observe` frames that end at `last`, the latest first. It takes whole frames,
// evenly spaced if there are too many; which ones depends on those frames alone, never on the workspace.
Objects history_gather(const Model *model, Workspace *workspace, const Tracks *tracks, size_t last, int observe);
