// What a Trainer is made of, for the memory estimate.
#pragma once

#include "core/aether/train/batch.h"
#include "core/aether/train/trainer.h"

enum { MAX_SHARDS = 64 };

// `physical` trains its forces, then holds them still and trains the correction: that way the field explains all that
// it can. `paper` has the second phase alone, over all its weights.
typedef struct {
    int64_t first_step, steps;
    bool corrected;
    Parameters parameters; // a view of the tensors that it trains
    Schedule schedule;
} Phase;

enum { PHASE_FORCES, PHASE_GRAPH, PHASE_COUNT };

// What a checkpoint keeps beside the optimiser's moments and the best forces.
enum { RECORD_TYPICAL_NORM, RECORD_BEST_LOSS, RECORD_COUNT };

struct Trainer {
    Arena arena;
    Model *model;
    const Tracks *tracks;
    AetherSettings settings;
    Phase phases[PHASE_COUNT];
    Optimizer optimizer;
    Gradients gradients;
    float *best_forces;
    float record[RECORD_COUNT]; // 0 until set

    Deck deck;
    size_t draws;    // frames dealt for a step
    int32_t *dealt;  // [draws]
    uint8_t *labels; // [rows] the hidden classes of the training part
    Windows validation;
    int64_t validate_every;
    Workspace *workspaces[TEAM_MAX_SIZE];
};

// How much there is to train on.
typedef struct {
    size_t rows, origins, largest_frame;
    int threads;
} TrainerSize;

// Allocates everything in `arena`, for a trainer whose model, tracks and settings are set. When the arena is measuring
// the tracks may be NULL.
void trainer_lay_out(Trainer *trainer, const TrainerSize *size, Arena *arena);

// Rough processor cycles to train on one frame of the average size, with or without the graph network.
double frame_cost(const ModelSettings *settings, const Scales *scales, bool corrected);

// The share of the steps that train the forces; the rest train the graph network.
double force_share(const ModelSettings *settings, const Scales *scales);
