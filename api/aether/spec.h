// The Aether spec: its declaration, and the core's settings that a checked one stands for.
#pragma once

#include "api/kind.h"
#include "api/symbols.h"
#include "core/aether/model/settings.h"
#include "core/simulate/simulate.h"

enum { MAX_FRAME_OBJECTS = 20000, MAX_HORIZON = 1000, MAX_DATASETS = 1000 };

extern const Option AETHER_SPEC;
extern const char *const AXIS_NAMES[]; // "x", "y", "z", NULL

extern const char *const DYNAMICS_NAMES[]; // by DynamicsKind

// Room for the formulas of some settings. Their texts stay the spec's.
typedef struct {
    FormulaSource source;
    FormulaSymbol unknowns[FORMULA_MAX_UNKNOWNS], constants[MAX_CONSTANTS];
} Formulas;

// What the spec leaves out is AUTO, in the horizon too.
AetherSettings spec_settings(const json_t *spec, Formulas *formulas);

// Writes the settings that are not AUTO into the spec. False without memory.
bool spec_store_settings(json_t *spec, const AetherSettings *settings);

// Sets the default `train.snapshot_every` for so many steps. False without memory.
bool spec_fill_snapshots(json_t *spec, int64_t steps);

// Whether the job takes no step, and only scores the model that it starts from.
bool spec_only_scores(const json_t *spec);

// Those of `data.dataset` or `data.datasets`.
size_t spec_dataset_count(const json_t *spec);
const JobDataset *spec_dataset(const json_t *spec, JobDatasets datasets, size_t index);

// False when the spec has none.
bool spec_box(const json_t *spec, double box[TRACKS_MAX_DIMS]);

// False when the data is not simulated.
bool spec_simulation(const json_t *spec, Simulation *simulation);

// False without memory.
bool spec_thinning(const json_t *spec, Thinning *thinning, Arena *arena);

void spec_split(const json_t *spec, double sizes[PART_COUNT]);

bool spec_hides_classes(const json_t *spec);

// JobKind.trim_preset and JobKind.check
void aether_trim_preset(json_t *preset, const json_t *body);
bool aether_check(json_t *spec, JobDatasets datasets, JobSize *size, Error *error);
