// Fills one lane of a group of scenes.
#pragma once

#include "core/simulate/dynamics.h"

void scene_place_sources(const SceneLanes *scenes, int lane, const Sources *sources);

// The sources, and the objects as they are at step 0.
void scene_start(const SceneLanes *scenes, int lane, const Simulation *simulation, size_t scene);
