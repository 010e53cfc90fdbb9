// What a Model and a Workspace are made of. For the model's own files only.
#pragma once

#include "core/aether/forces/field.h"
#include "core/aether/forces/pair_law.h"
#include "core/aether/graph/graph.h"
#include "core/aether/model/model.h"
#include "core/aether/model/pack.h"

struct Model {
    Arena arena;
    ModelSettings settings;
    Scales scales;
    Units units;
    bool physical, has_field, has_graph, classes_hidden;
    int classes;
    float class_numbers[TRACKS_MAX_CLASSES]; // as given in `paper`, else between -1 and 1
    const ForceKernels *force_kernels;

    Field field;
    PairLaw pairs;
    size_t ceiling;         // offset of the learned limit on acceleration
    int memory;             // past velocities that are blended into the one to start from
    size_t blend, standing; // offsets of what is learned about starting, when there are several
    Graph graph;
    size_t echo; // offset of [ECHO_FRAMES][memory], when there is a graph and a memory

    Parameters parameters;
    int force_tensors; // they come first, and the graph's follow
};

// How objects have moved since the origin. Positions are kept as shifts, or float32 would lose small steps.
typedef struct {
    Quad *shifts, *velocities;
} Motion;

// How an object sets out.
typedef struct {
    float lag;      // how long before the origin its starting velocity was true
    float reach;    // how long before the origin the forces that have acted since are best read
    float mobility; // the share of the forces that acts on it
    float d_lag, d_reach, d_mobility;
} Start;

// What the backward pass needs of one frame of a rollout.
typedef struct {
    int number;               // from 0 at the origin
    Motion start, integrated; // `integrated` is before the correction
    Edges edges;
    Quad *positions, *velocities, *forces; // [substeps + 2][objects], the last for catching up
    Motion loss_gradient;                  // at the frame's end
} FrameTape;

// The graph network's input and output, and their gradients, in its layout.
typedef struct {
    GraphTape *tape;
    float *positions, *velocities, *headings, *vectors, *codes, *output;
    GraphInputGradient gradient;
} GraphArrays;

// Observations from the frames before a forecast.
typedef struct {
    int count, capacity;
    Quad *positions, *velocities, *accelerations;
    uint8_t *classes;
    int32_t *owners; // the object's index in the last frame, or NO_ROW
    Edges edges;
    // Scratch, by observation and then by object:
    Quad *fits[1 + TRACKS_MAX_DIMS];
    uint8_t *marks;
    int32_t *partners;
    float *gains;
} History;

struct Workspace {
    Pack pack;
    Motion motion, adjoint; // the adjoint is the loss's gradient with respect to the motion
    Start *starts;
    float trail;  // how long before their positions the tracks' velocities were true
    bool lagging; // whether any starting velocity has a lag to catch up on
    Quad *accelerations, *scratch[2];
    int32_t *target_rows;
    int frame_count; // 1 when not training, when one tape serves every frame
    bool training;
    FrameTape frames[MAX_ROLLOUT];

    FieldTape field;
    PairTape pairs;
    float ceiling;
    GraphArrays graph;
    History history;
    uint8_t *observed_classes; // [objects]
    void *neighbour_scratch;
};

// Declares everything, with the model's arrays in `arena`, which may be measuring.
void model_lay_out(Model *model, const ModelSettings *settings, const Scales *scales, const Kernels *kernels,
                   Arena *arena);

// For training through `rollout` frames, or for inference alone when that is 0. NULL when the arena fails or measures.
Workspace *workspace_create(const Model *model, size_t objects, int rollout, Arena *arena);

// Must follow any change of weights, before the forces are used.
void workspace_refresh(const Model *model, Workspace *workspace);
