// Private to the graph network: each object's frame, and the record that its features are made from.
#pragma once

#include "core/aether/graph/graph.h"

// Offsets in a record, always in 3-D: the frame's three axes, the position, the velocity and the other vectors, then
// the codes. Gradients have the same layout. Records are padded to whole cache lines.
enum {
    RECORD_FRAME = 0,
    RECORD_POSITION = 9,
    RECORD_VECTORS = 12,
    RECORD_ALIGNMENT = 16,
    RECORD_MAX_WIDTH = 64,
};
_Static_assert(RECORD_VECTORS + 3 * (1 + GRAPH_MAX_VECTORS) + GRAPH_MAX_CODES <= RECORD_MAX_WIDTH, "records fit");

static inline int record_codes(const GraphConfig *config) {
    return RECORD_VECTORS + 3 * (1 + config->vectors);
}

static inline int record_width(const GraphConfig *config) {
    return (record_codes(config) + config->codes + RECORD_ALIGNMENT - 1) / RECORD_ALIGNMENT * RECORD_ALIGNMENT;
}

// Fills records [nodes][record_width].
void frames_forward(const GraphConfig *config, const GraphInput *input, float *records);
void frames_backward(const GraphConfig *config, int nodes, const float *record_gradients, float *vector_gradient);

// Turns vectors [nodes][config.outputs][dims] from each object's frame into the world's axes.
void frames_to_world_forward(const GraphConfig *config, int nodes, const float *records, const float *local,
                             float *world);
void frames_to_world_backward(const GraphConfig *config, int nodes, const float *records, const float *world_gradient,
                              float *local_gradient);
