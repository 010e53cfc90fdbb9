// Aether's graph network (Kofinas et al., 2023): objects pass messages, each seeing the others from its own frame.
#pragma once

#include "core/nn/dense.h"

enum { GRAPH_MAX_LAYERS = 32, GRAPH_MAX_VECTORS = 6, GRAPH_MAX_CODES = 16 };

typedef enum {
    // As published: angles, and frames from the heading alone. The one code is the class as a number.
    GRAPH_PAPER,
    // No angles, frames that fade out at rest and, in 3-D, take their roll from the neighbours: continuous
    // everywhere, and equivariant to every rotation. Expects positions and speeds of order one.
    GRAPH_SMOOTH,
} GraphStyle;

typedef struct {
    GraphStyle style;
    int dims, hidden, layers; // 2 or 3; any; 1 to GRAPH_MAX_LAYERS
    int vectors;              // given for each object besides its velocity: the field, forces, a kick
    int codes;                // numbers given for each object, such as its class; paper: 1
    int outputs;              // vectors predicted for each object
    bool zero_output;         // the last layer starts at zero
    float softness;           // smooth: the speed below which a frame fades; positive
} GraphConfig;

typedef struct {
    Dense message, message_out; // the edge function
    Mlp update;
} GraphLayer;

typedef struct {
    GraphConfig config;
    int node_features, edge_features;
    Dense lift;
    GraphLayer layers[GRAPH_MAX_LAYERS];
    GraphLayer rough_layers[GRAPH_MAX_LAYERS]; // the same, for training: see Product.rough
    Mlp output;
} Graph;

// Any number of scenes, their objects numbered together. Edges are sorted by receiver and never cross scenes.
typedef struct {
    int nodes;
    const int *first_edge;   // [nodes + 1], from 0: object i hears edges first_edge[i] up to first_edge[i + 1]
    const int *senders;      // [edges]
    const float *positions;  // [nodes][dims]
    const float *velocities; // [nodes][dims]
    const float *headings;   // [nodes][dims], to orient the frames in place of the velocities; or NULL
    const float *vectors;    // [nodes][config.vectors][dims]
    const float *codes;      // [nodes][config.codes]; paper: NULL means all ones
} GraphInput;

// Working memory for one thread, and the record of one forward pass.
typedef struct GraphTape GraphTape;

// Rough processor cycles to train on one object that hears this many edges.
static inline double graph_cycles(double hidden, double layers, double edges) {
    return layers * hidden * hidden * (0.25 * edges + 1) + 100 * edges;
}

// Declares the tensors under the authors' names, "gnn.…".
void graph_declare(Graph *graph, const GraphConfig *config, Parameters *parameters);

// For inputs up to these sizes. A tape that is not for `training` is much smaller, and allows no backward pass.
// NULL when the arena fails or is measuring. Batches of 300 to 500 edges, or one scene if larger, run fastest.
GraphTape *graph_tape(const Graph *graph, size_t nodes, size_t edges, bool training, Arena *arena);

// Sets output [nodes][config.outputs][dims], in the world's axes: the change to add to each object's state.
void graph_forward(const Graph *graph, const Parameters *parameters, const GraphInput *input, GraphTape *tape,
                   float *output);

// Follows graph_forward on the same input, and uses the tape up. Adds to `gradient`. In the paper style,
// sets `vector_gradient`, shaped like input.vectors, unless that is NULL; every other input counts as a constant.
void graph_backward(const Graph *graph, const Parameters *parameters, const GraphInput *input, GraphTape *tape,
                    const float *output_gradient, float *vector_gradient, float *gradient);
