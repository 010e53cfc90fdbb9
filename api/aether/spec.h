// The Aether spec: its declaration, and the core's settings that a checked one stands for.
#pragma once

#include "api/kind.h"
#include "core/aether/settings.h"
#include "core/simulate/simulate.h"

enum { MAX_FRAME_OBJECTS = 20000, MAX_HORIZON = 1000 };

extern const Option AETHER_SPEC;
extern const char *const AXIS_NAMES[]; // "x", "y", "z", NULL

// What the spec leaves out is AUTO, in the horizon too.
AetherSettings spec_settings(const json_t *spec);

// Writes full settings into the spec. False without memory.
bool spec_store_settings(json_t *spec, const AetherSettings *settings);

// False when the data is not simulated.
bool spec_simulation(const json_t *spec, Simulation *simulation);

// False without memory.
bool spec_thinning(const json_t *spec, Thinning *thinning, Arena *arena);

void spec_split(const json_t *spec, double sizes[PART_COUNT]);

bool spec_hides_classes(const json_t *spec);

// JobKind.check
bool aether_check(json_t *spec, JobDatasets datasets, JobSize *size, Error *error);
