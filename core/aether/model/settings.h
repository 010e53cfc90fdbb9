// The choices that make a model and a training run, and their defaults.
#pragma once

#include "core/aether/inference/forces.h"
#include "core/aether/model/scales.h"
#include "core/nn/optimizer.h"

enum { AUTO = -1 }; // any setting marked "or AUTO" follows from the data

// A `physical` model stored by 0.1.0 is ARCHITECTURE_LEGACY: it answers questions, and cannot be trained.
typedef enum { ARCHITECTURE_PHYSICAL, ARCHITECTURE_PAPER, ARCHITECTURE_LEGACY } Architecture;
typedef enum { TARGET_STATE, TARGET_POSITION } Target;
typedef enum { LOSS_ROBUST, LOSS_MSE } LossKind;

enum { MAX_SUBSTEPS = 256, MAX_ROLLOUT = 64 };

typedef struct {
    Architecture architecture;
    FieldKind field;
    DynamicsKind dynamics;         // of `physical`
    const FormulaSource *formulas; // of `physical`, or NULL
    Target target;
    bool normalize; // false keeps the data's units inside `paper`; `physical` always works in its own
    int hidden;     // or AUTO
    int layers;     // or AUTO; 0 leaves the graph network out of `physical`
    int neighbours; // or AUTO; 0 to NEIGHBOURS_MAX, heard by the graph network; 0 also leaves out the pair law
    int substeps;   // 1 to MAX_SUBSTEPS, read by ARCHITECTURE_LEGACY alone
} ModelSettings;

typedef struct {
    uint64_t seed;
    int64_t steps;        // or AUTO
    double epochs;        // or AUTO; read only when `steps` is AUTO
    int batch;            // or AUTO; frames to start from in a step
    int rollout;          // or AUTO; 1 to MAX_ROLLOUT, read by `paper` alone
    int optimizer;        // an OptimizerKind, or AUTO
    int loss;             // a LossKind, or AUTO
    int schedule;         // a ScheduleKind, or AUTO
    double decay_epochs;  // or AUTO; SCHEDULE_STEP multiplies the rate by `decay_factor` this often
    double decay_factor;  // or AUTO
    double learning_rate; // or AUTO
    double weight_decay;  // or AUTO
    double max_seconds;   // or 0 for no limit
} TrainSettings;

typedef struct {
    ModelSettings model;
    TrainSettings train;
    Horizon horizon;
} AetherSettings;

#define FILL_AUTO(setting, value) ((setting) = (setting) == AUTO ? (value) : (setting))

// A normalised, static `physical` model with everything else AUTO, and the default horizon.
AetherSettings aether_settings(void);

// Whether the architecture can take these settings, and tracks of these dimensions. Errors are located as in a spec.
bool settings_check(const ModelSettings *settings, int dims, Error *error);

// Replaces every AUTO that the architecture reads, but `epochs`. Full settings stay as they are, and give the same run.
void settings_fill(AetherSettings *settings, const Scales *scales, const Tracks *tracks);

// An upper estimate of what a model, its trainer, its scores and its verdict take, the tracks aside. Settings may be
// AUTO. `report_bytes` are what the caller needs once the training has ended.
size_t settings_memory(const AetherSettings *settings, int dims, size_t rows, size_t largest_frame, int threads,
                       size_t report_bytes);
