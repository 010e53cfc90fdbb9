// The forward pass of the `physical` models that 0.1.0 stored. Their answers depend on every constant in this folder.
//
// An object's acceleration is a field network, a linear term and point sources, plus a pair law, under a limit. It is
// integrated by leapfrog, and a graph network corrects each frame.
#pragma once

#include "core/aether/legacy/force_kernels.h"
#include "core/aether/model/architecture.h"
#include "core/aether/paper/field.h"

enum { PAIR_BUMPS = 1 + 7 + 17 + 33 + 65, MAX_MEMORY = 7, ECHO_FRAMES = 12, GRAPH_VECTORS = 4 };

typedef struct {
    Model base;
    Units units;
    double acceleration_unit;    // in the data's
    float acceleration, spacing; // typical values, in the model's
    bool has_field, classes_hidden;
    float class_numbers[TRACKS_MAX_CLASSES];
    const ForceKernels *force_kernels;
    FieldNetwork field;
    Dense waves;
    int source_count;
    int groups; // of classes that share a pair law
    uint8_t group_of[TRACKS_MAX_CLASSES];
    int memory; // past velocities that are blended into the one to start from
    Graph graph;
    size_t embedding, linear, sources, pair_weights, limit, blend, standing, echo; // offsets in the weights
} LegacyModel;

// Accelerations in the observed frames.
typedef struct {
    int count;
    Quad *positions, *velocities, *accelerations;
    uint8_t *classes;
    int32_t *owners; // the object's index in the last frame
    Edges edges;
    // Scratch, by observation and then by object:
    Quad *fits[1 + TRACKS_MAX_DIMS];
    uint8_t *marks;
    int32_t *partners;
    float *gains;
} History;

// How an object sets out.
typedef struct {
    Quad past[MAX_MEMORY], usual; // its latest velocities, and their mean
    int known;                    // of those
    float lag;                    // how long before the origin its starting velocity was true
    float reach;                  // how long before the origin the forces that have acted since are best read
    float mobility;               // the share of the forces that acts on it
} Start;

typedef struct {
    Workspace base;
    size_t objects; // that there is room for
    GraphBatch batch;
    Start *starts;
    Motion motion, before; // now, and at the start of the frame
    Quad *positions, *velocities, *accelerations;
    Edges edges;
    FieldTape field;
    Quad centre; // of a dynamic field
    PairTable pairs;
    float limit;
    GraphArrays graph;
    History history;
} LegacyWorkspace;

// Sets field [objects].
void legacy_field_forward(const LegacyModel *model, LegacyWorkspace *workspace, const Objects *objects, Quad *field);

// The force under the learned limit on acceleration.
Quad legacy_limit(Quad force, float limit);

// False without memory.
bool legacy_tabulate_pairs(const LegacyModel *model, PairTable *table, Arena *arena);

// These read what the workspace last observed.
Objects legacy_gather_history(const LegacyModel *model, LegacyWorkspace *workspace);
void legacy_infer_classes(const LegacyModel *model, LegacyWorkspace *workspace);
void legacy_infer_field(const LegacyModel *model, LegacyWorkspace *workspace);
bool legacy_forecast(Workspace *base, int steps, Random *random, double *positions, double *velocities);
