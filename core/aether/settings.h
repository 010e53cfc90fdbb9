// The choices that make a model and a training run, and their defaults.
#pragma once

#include "core/aether/scales.h"
#include "core/nn/optimizer.h"

enum { AUTO = -1 }; // any setting marked "or AUTO" follows from the data

typedef enum { ARCHITECTURE_PHYSICAL, ARCHITECTURE_PAPER } Architecture;
typedef enum { FIELD_STATIC, FIELD_DYNAMIC, FIELD_NONE } FieldKind;
typedef enum { TARGET_STATE, TARGET_POSITION } Target;
typedef enum { LOSS_ROBUST, LOSS_MSE } LossKind;

// Noisy tracks with fewer steps of objects than this get the smallest and smoothest model.
#define FEW_SAMPLES 1e4

enum { MAX_SUBSTEPS = 256, MAX_ROLLOUT = 64 };

typedef struct {
    Architecture architecture;
    FieldKind field;
    Target target;
    bool normalize; // false keeps the data's units inside `paper`; `physical` always works in its own
    int hidden;     // or AUTO
    int layers;     // or AUTO; 0 leaves the graph network out of `physical`
    int neighbours; // or AUTO; 0 to NEIGHBOURS_MAX
    int substeps;   // or AUTO; 1 to MAX_SUBSTEPS
} ModelSettings;

typedef struct {
    uint64_t seed;
    int64_t steps;        // or AUTO
    double epochs;        // or AUTO; read only when `steps` is AUTO
    int batch;            // or AUTO; frames to start from in a step
    int rollout;          // or AUTO; 1 to MAX_ROLLOUT
    int optimizer;        // an OptimizerKind, or AUTO
    int loss;             // a LossKind, or AUTO
    int schedule;         // a ScheduleKind, or AUTO
    double decay_epochs;  // or AUTO; SCHEDULE_STEP multiplies the rate by `decay_factor` this often
    double decay_factor;  // or AUTO
    double learning_rate; // or AUTO
    double weight_decay;  // or AUTO
} TrainSettings;

typedef struct {
    ModelSettings model;
    TrainSettings train;
    Horizon horizon;
} AetherSettings;

// A normalised, static `physical` model with everything else AUTO, and the default horizon.
AetherSettings aether_settings(void);

// Replaces every AUTO but `epochs`. Settings that are already full stay as they are, and give the same run.
void settings_fill(AetherSettings *settings, const Scales *scales, const Tracks *tracks);

// An upper estimate of what a model, its trainer and one workspace a thread take, the tracks aside. Settings may be
// AUTO.
size_t settings_memory(const AetherSettings *settings, int dims, size_t rows, size_t largest_frame, int threads);
