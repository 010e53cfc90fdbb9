// The published model (Kofinas et al., 2023): a latent field vector for each object, then a graph network that predicts
// the next frame.
#pragma once

#include "core/aether/graph/batch.h"
#include "core/aether/graph/sgd.h"
#include "core/aether/model/architecture.h"
#include "core/aether/paper/field.h"

typedef struct {
    Model base;
    Units units;
    bool has_field;
    FieldNetwork field;
    size_t embeddings[TRACKS_MAX_CLASSES]; // each class's offset in the weights
    float class_numbers[TRACKS_MAX_CLASSES];
    Graph graph;
} PaperModel;

// What the backward pass needs of one frame of a rollout.
typedef struct {
    Motion start;
    Quad *positions;
    Edges edges;
    Motion loss_gradient; // at the frame's end
} FrameTape;

// One thread's memory for running a graph batch through frames.
typedef struct {
    const PaperModel *model;
    GraphBatch batch;
    Motion motion, adjoint; // the adjoint is the loss's gradient with respect to the motion
    int32_t *target_rows;
    int frame_count; // 1 when not training, when one tape serves every frame
    FrameTape frames[MAX_ROLLOUT];
    FieldTape field;
    GraphArrays graph;
    float *field_gradient; // [objects][dims]
} Rollout;

// For frames of up to `objects` objects, and training through `frames` frames, or 0 for none. The arena may be
// measuring.
void rollout_lay_out(Rollout *rollout, const PaperModel *model, size_t objects, int frames, Arena *arena);

// Reads a dynamic field from the `observe` frames that end at `last`.
void rollout_find_field(Rollout *rollout, const Tracks *tracks, size_t last, int observe);

// Sets field [objects][dims].
void rollout_field(Rollout *rollout, const Objects *objects, float *field);

void rollout_start(Rollout *rollout);

// Moves the motion on by one frame; `frame` counts from 0.
void rollout_advance(Rollout *rollout, int frame);

// Rolls the batch out and adds to the tally; ahead[f] says how many frames follow its frame f as targets. With a
// `gradient`, adds that of the summed loss to it and to the film tape's.
void rollout_score(Rollout *rollout, const Tracks *tracks, const int *ahead, LossKind loss, Tally *tally,
                   float *gradient);

// For the reference tests: adds the gradient of the summed loss of rollouts from these frames to `gradient`, which is
// parallel to the weights. Changes no weight.
Tally paper_gradient(Trainer *trainer, const int32_t *origins, size_t count, float *gradient);
