// Private to the graph network: what each object sees of itself and of its neighbours, from its own frame.
#pragma once

#include "core/aether/graph/graph_frames.h"

// The object's own features, which also end up in each of its edges.
//   paper:  zeros, its velocity and vectors
//   smooth: its velocity and vectors, its codes
static inline int node_feature_count(const GraphConfig *config) {
    return (1 + config->vectors) * config->dims + (config->style == GRAPH_PAPER ? config->dims : config->codes);
}

// The features that come before those, in an edge.
//   paper:  offset, the angles between the frames, distance, bearing; then the sender's velocity and vectors
//   smooth: direction, bounded offset, the sender's heading, relative velocity, two functions of distance, closing
//           speed; then the sender's vectors
static inline int pair_feature_count(const GraphConfig *config) {
    if (config->style == GRAPH_PAPER)
        return (config->dims == 2 ? 5 : 9) + (1 + config->vectors) * config->dims;
    return (4 + config->vectors) * config->dims + 3;
}

// And after them: in paper, the class product and the distance again; in smooth, the sender's codes and the products.
static inline int edge_feature_count(const GraphConfig *config) {
    return pair_feature_count(config) + node_feature_count(config) +
           (config->style == GRAPH_PAPER ? 2 : 2 * config->codes);
}

// The edge features whose gradients the backward pass reads, in paper alone: from the sender's vectors to the
// receiver's.
static inline int first_live_feature(const GraphConfig *config) {
    return pair_feature_count(config) - config->vectors * config->dims;
}

static inline int live_feature_count(const GraphConfig *config) {
    return config->vectors * config->dims + node_feature_count(config);
}

typedef struct {
    const GraphConfig *config;
    const float *records;
    float *record_gradients; // added to by the backward passes
    size_t count;            // of nodes or edges
    const int *receivers;    // [count]; for nodes, the nodes themselves
    const int *senders;      // [count]; NULL for nodes
} FeatureRows;

// Features and their gradients have a row for each node or edge; an edge's gradients are of the live features alone.
typedef struct {
    void (*forward)(const FeatureRows *rows, float *features);
    void (*backward)(const FeatureRows *rows, const float *gradients);
} GraphFeatures;

ISA_DECLARE(GraphFeatures, graph_features);
