// Which frames a step trains on, and how a run of them goes through the model.
#pragma once

#include "core/aether/model/rollout.h"

// The training frames that a rollout can start from, dealt out in a new order each epoch.
typedef struct {
    size_t count;
    int32_t *origins; // [count] ascending
    int32_t *order;   // [count] shuffled for `epoch`
    int64_t epoch;
    uint64_t seed;
} Deck;

// Counts the frames, and lists them unless `origins` is NULL.
size_t deck_origins(const Tracks *tracks, int32_t *origins);

// The arena may be measuring, when `tracks` is not read.
Deck deck_create(const Tracks *tracks, size_t count, uint64_t seed, Arena *arena);

// Sets `origins` to the `count` frames from number `first` on, counted across epochs.
void deck_deal(Deck *deck, int64_t first, size_t count, int32_t *origins);

// Finding a `physical` dynamic field costs as much as training on several frames, so that many share each one found.
enum { FRAMES_PER_SCENE_FIELD = 8 };

typedef struct {
    Rollout rollout;
    Horizon horizon; // `predict` is the length of the rollouts
    Part part;       // that the targets lie in
    LossKind loss;
    const uint8_t *classes; // [rows]
    bool infers_classes;    // where they are hidden; `classes` then only stand in for objects that leave too soon
    bool shares_fields;     // each origin stands for FRAMES_PER_SCENE_FIELD frames around it
    uint64_t seed;          // picks those
} BatchRun;

// Adds the rollouts from these frames to the tally, and their summed loss's gradient to `gradient` unless it is NULL.
void batch_run(const BatchRun *run, const int32_t *origins, size_t count, Tally *tally, float *gradient);
