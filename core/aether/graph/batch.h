// A graph batch: frames that go through the graph network together, with their objects numbered as one.
#pragma once

#include "core/aether/graph/graph.h"
#include "core/aether/graph/units.h"

// Small frames are batched up to these sizes, which keep the kernels busy and the activations in cache.
enum { BATCH_OBJECTS = 64, BATCH_EDGES = 512 };

// Object i hears senders[first[i]] up to senders[first[i + 1]].
typedef struct {
    int *first, *senders;
} Edges;

// The arena may be measuring, here and below.
Edges edges_create(size_t objects, size_t edges, Arena *arena);

// Gives the objects from `first` up to `end` their nearest `wanted` among themselves. Those before `first` have theirs.
void edges_link(const Edges *edges, const Quad *positions, int first, int end, int dims, int wanted, void *scratch);

typedef struct {
    int count;
    const Quad *positions, *velocities;
    const uint8_t *classes;
} Objects;

// How objects have moved since the origin. Positions are kept as shifts, or float32 would lose small steps.
typedef struct {
    Quad *shifts, *velocities;
} Motion;

Motion motion_create(size_t objects, Arena *arena);
void motion_copy(const Motion *to, const Motion *from, int count);

typedef struct {
    int frame_count, count;
    int first[BATCH_OBJECTS + 1]; // each frame's first object
    int32_t *rows;                // [count] in the tracks
    uint8_t *classes;
    Quad *positions, *velocities; // a velocity is zero where it is not known
    Quad *headings;               // from the heading column, or else the latest velocity that was not zero
    bool headings_given;
    void *neighbour_scratch;
} GraphBatch;

// The objects that a batch has room for, when frames have up to `objects`.
static inline size_t graph_batch_capacity(size_t objects) {
    return objects > BATCH_OBJECTS ? objects : BATCH_OBJECTS;
}

GraphBatch graph_batch_create(size_t objects, Arena *arena);

static inline void graph_batch_clear(GraphBatch *batch) {
    batch->frame_count = batch->count = 0;
}

// Adds a frame, reading the `observe` frames that end with it.
void graph_batch_add(GraphBatch *batch, const Units *units, const Tracks *tracks, size_t frame, int observe);

// The way that object i faces once it has this velocity.
static inline Quad graph_batch_heading(const GraphBatch *batch, int i, Quad velocity) {
    return batch->headings_given || quad_dot(velocity, velocity) == 0 ? batch->headings[i] : velocity;
}

// Sets one step of a forecast, positions and velocities [count][dims] in the data's units.
void graph_batch_report(const GraphBatch *batch, const Units *units, const Tracks *tracks, const Motion *motion,
                        double *positions, double *velocities);

// The graph network's input and output, in its layout.
typedef struct {
    GraphTape *tape;
    float *positions, *velocities, *headings, *vectors, *codes, *output;
} GraphArrays;

GraphArrays graph_arrays_create(const Graph *graph, size_t objects, size_t edges, bool training, Arena *arena);
GraphInput graph_arrays_input(const GraphArrays *arrays, int count, const Edges *edges, bool headings);
