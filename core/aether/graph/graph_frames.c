#include "core/aether/graph/graph_frames.h"

#include <math.h>

#include "core/aether/graph/quad.h"
#include "core/base/numbers.h"

// A smooth 3-D frame rolls towards Σ o / (|o|² + PULL_CORE)^1.5 over the offsets o to the neighbours, and its two side
// axes fade where less than ROLL_SOFTNESS of that pull lies across the heading.
static const float PULL_CORE = 0.05f, ROLL_SOFTNESS = 0.03f;

// Adds x, y and z in that order, unlike quad_dot. Stored models' forecasts keep their bits that way.
static float dot(Quad a, Quad b) {
    const Quad products = a * b;
    return products[0] + products[1] + products[2];
}

static Quad soft_unit(Quad a, float softness) {
    return 1 / sqrtf(dot(a, a) + softness * softness) * a;
}

static Quad heading_of(const GraphInput *input, int dims, size_t node) {
    return quad_load((input->headings ? input->headings : input->velocities) + node * dims, dims);
}

static Quad pull_on(const GraphInput *input, size_t node) {
    const Quad own = quad_load(input->positions + node * 3, 3);
    Quad pull = {0};
    for (int edge = input->first_edge[node]; edge < input->first_edge[node + 1]; edge++) {
        const Quad offset = quad_load(input->positions + (size_t)input->senders[edge] * 3, 3) - own;
        const float square = dot(offset, offset) + PULL_CORE;
        pull += 1 / (square * sqrtf(square)) * offset;
    }
    return pull;
}

// Rz(azimuth) · Ry(polar angle), without the angles. With no azimuth to speak of, it is zero.
static void paper_frame(int dims, Quad heading, Quad axes[3]) {
    double level = sqrt((double)heading[0] * heading[0] + (double)heading[1] * heading[1]);
    Quad forward = level > 0 ? (Quad){(float)(heading[0] / level), (float)(heading[1] / level)} : (Quad){1};
    float cosine = dims == 2 ? 1 : heading[2] / (sqrtf(dot(heading, heading)) + 1e-7f);
    float sine = sqrtf(MAX(0, 1 - cosine * cosine));
    axes[0] = (Quad){cosine * forward[0], cosine * forward[1], -sine};
    axes[1] = (Quad){-forward[1], forward[0], 0};
    axes[2] = (Quad){sine * forward[0], sine * forward[1], cosine};
}

static void smooth_frame(const GraphConfig *config, const GraphInput *input, size_t node, Quad axes[3]) {
    axes[0] = soft_unit(heading_of(input, config->dims, node), config->softness);
    axes[2] = config->dims == 2 ? (Quad){0, 0, 1} : soft_unit(quad_cross(axes[0], pull_on(input, node)), ROLL_SOFTNESS);
    axes[1] = quad_cross(axes[2], axes[0]);
}

void frames_forward(const GraphConfig *config, const GraphInput *input, float *records) {
    const int dims = config->dims;
    for (size_t node = 0; node < (size_t)input->nodes; node++) {
        float *record = records + node * record_width(config);
        Quad axes[3];
        if (config->style == GRAPH_PAPER)
            paper_frame(dims, heading_of(input, dims, node), axes);
        else
            smooth_frame(config, input, node, axes);
        for (int axis = 0; axis < 3; axis++)
            quad_store(record + RECORD_FRAME + 3 * axis, axes[axis], 3);
        quad_store(record + RECORD_POSITION, quad_load(input->positions + node * dims, dims), 3);
        quad_store(record + RECORD_VECTORS, quad_load(input->velocities + node * dims, dims), 3);
        for (int i = 0; i < config->vectors; i++)
            quad_store(record + RECORD_VECTORS + 3 * (1 + i),
                       quad_load(input->vectors + (node * config->vectors + i) * dims, dims), 3);
        for (int i = 0; i < config->codes; i++)
            record[record_codes(config) + i] = input->codes ? input->codes[node * config->codes + i] : 1;
    }
}

void frames_backward(const GraphConfig *config, int nodes, const float *record_gradients, float *vector_gradient) {
    for (int node = 0; node < nodes; node++, record_gradients += record_width(config))
        for (int i = 0; i < config->vectors; i++, vector_gradient += config->dims)
            quad_store(vector_gradient, quad_load(record_gradients + RECORD_VECTORS + 3 * (1 + i), 3), config->dims);
}

void frames_to_world_forward(const GraphConfig *config, int nodes, const float *records, const float *local,
                             float *world) {
    const int dims = config->dims;
    for (int node = 0; node < nodes; node++, records += record_width(config)) {
        for (int i = 0; i < config->outputs; i++, local += dims, world += dims) {
            Quad sum = {0};
            for (int axis = 0; axis < dims; axis++)
                sum += local[axis] * quad_load(records + RECORD_FRAME + 3 * axis, 3);
            quad_store(world, sum, dims);
        }
    }
}

void frames_to_world_backward(const GraphConfig *config, int nodes, const float *records, const float *world_gradient,
                              float *local_gradient) {
    const int dims = config->dims;
    for (int node = 0; node < nodes; node++, records += record_width(config))
        for (int i = 0; i < config->outputs; i++, world_gradient += dims)
            for (int axis = 0; axis < dims; axis++)
                *local_gradient++ =
                    dot(quad_load(records + RECORD_FRAME + 3 * axis, 3), quad_load(world_gradient, dims));
}
