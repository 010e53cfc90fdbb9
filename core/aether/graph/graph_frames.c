#include "core/aether/graph/graph_frames.h"

#include <math.h>

#include "core/base/numbers.h"

// A smooth 3-D frame rolls towards Σ o / (|o|² + PULL_CORE)^1.5 over the offsets o to the neighbours, and its two side
// axes fade where less than ROLL_SOFTNESS of that pull lies across the heading.
static const float PULL_CORE = 0.05f, ROLL_SOFTNESS = 0.03f;

typedef struct {
    float x, y, z;
} Triple;

static Triple load(const float *from, int dims) {
    return (Triple){from[0], from[1], dims == 3 ? from[2] : 0};
}

static void store(float *to, int dims, Triple a) {
    to[0] = a.x;
    to[1] = a.y;
    if (dims == 3)
        to[2] = a.z;
}

static Triple plus(Triple a, Triple b) {
    return (Triple){a.x + b.x, a.y + b.y, a.z + b.z};
}

static Triple times(float factor, Triple a) {
    return (Triple){factor * a.x, factor * a.y, factor * a.z};
}

static float dot(Triple a, Triple b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static Triple cross(Triple a, Triple b) {
    return (Triple){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

static void add_to(float *to, int dims, Triple a) {
    store(to, dims, plus(load(to, dims), a));
}

static Triple soft_unit(Triple a, float softness) {
    return times(1 / sqrtf(dot(a, a) + softness * softness), a);
}

static Triple soft_unit_backward(Triple a, float softness, Triple gradient) {
    float inverse_square = 1 / (dot(a, a) + softness * softness);
    return times(sqrtf(inverse_square), plus(gradient, times(-dot(a, gradient) * inverse_square, a)));
}

static Triple heading_of(const GraphInput *input, int dims, size_t node) {
    return load((input->headings ? input->headings : input->velocities) + node * dims, dims);
}

static Triple offset_of(const GraphInput *input, size_t node, int edge) {
    return plus(load(input->positions + (size_t)input->senders[edge] * 3, 3),
                times(-1, load(input->positions + node * 3, 3)));
}

static Triple pull_on(const GraphInput *input, size_t node) {
    Triple pull = {0};
    for (int edge = input->first_edge[node]; edge < input->first_edge[node + 1]; edge++) {
        Triple offset = offset_of(input, node, edge);
        float square = dot(offset, offset) + PULL_CORE;
        pull = plus(pull, times(1 / (square * sqrtf(square)), offset));
    }
    return pull;
}

static void pull_backward(const GraphInput *input, size_t node, Triple gradient, float *position_gradients) {
    Triple total = {0};
    for (int edge = input->first_edge[node]; edge < input->first_edge[node + 1]; edge++) {
        Triple offset = offset_of(input, node, edge);
        float inverse = 1 / (dot(offset, offset) + PULL_CORE);
        Triple share = plus(gradient, times(-3 * dot(offset, gradient) * inverse, offset));
        share = times(inverse * sqrtf(inverse), share);
        add_to(position_gradients + (size_t)input->senders[edge] * 3, 3, share);
        total = plus(total, share);
    }
    add_to(position_gradients + node * 3, 3, times(-1, total));
}

// Rz(azimuth) · Ry(polar angle), without the angles. With no azimuth to speak of, it is zero.
static void paper_frame(int dims, Triple heading, Triple axes[3]) {
    double level = sqrt((double)heading.x * heading.x + (double)heading.y * heading.y);
    Triple forward = level > 0 ? (Triple){(float)(heading.x / level), (float)(heading.y / level)} : (Triple){1};
    float cosine = dims == 2 ? 1 : heading.z / (sqrtf(dot(heading, heading)) + 1e-7f);
    float sine = sqrtf(MAX(0, 1 - cosine * cosine));
    axes[0] = (Triple){cosine * forward.x, cosine * forward.y, -sine};
    axes[1] = (Triple){-forward.y, forward.x, 0};
    axes[2] = (Triple){sine * forward.x, sine * forward.y, cosine};
}

static void smooth_frame_forward(const GraphConfig *config, const GraphInput *input, size_t node, Triple axes[3]) {
    axes[0] = soft_unit(heading_of(input, config->dims, node), config->softness);
    axes[2] = config->dims == 2 ? (Triple){0, 0, 1} : soft_unit(cross(axes[0], pull_on(input, node)), ROLL_SOFTNESS);
    axes[1] = cross(axes[2], axes[0]);
}

static void smooth_frame_backward(const GraphConfig *config, const GraphInput *input, size_t node,
                                  const float *gradient, const GraphInputGradient *input_gradient) {
    const int dims = config->dims;
    Triple heading = heading_of(input, dims, node), forward = soft_unit(heading, config->softness), up = {0, 0, 1};
    Triple forward_gradient = load(gradient, 3), side_gradient = load(gradient + 3, 3);
    if (dims == 3) {
        Triple pull = pull_on(input, node), normal = cross(forward, pull);
        Triple up_gradient = plus(load(gradient + 6, 3), cross(forward, side_gradient));
        Triple normal_gradient = soft_unit_backward(normal, ROLL_SOFTNESS, up_gradient);
        up = soft_unit(normal, ROLL_SOFTNESS);
        forward_gradient = plus(forward_gradient, cross(pull, normal_gradient));
        if (input_gradient->positions)
            pull_backward(input, node, cross(normal_gradient, forward), input_gradient->positions);
    }
    forward_gradient = plus(forward_gradient, cross(side_gradient, up));
    if (input_gradient->velocities && !input->headings)
        add_to(input_gradient->velocities + node * dims, dims,
               soft_unit_backward(heading, config->softness, forward_gradient));
}

void frames_forward(const GraphConfig *config, const GraphInput *input, float *records) {
    const int dims = config->dims;
    for (size_t node = 0; node < (size_t)input->nodes; node++) {
        float *record = records + node * record_width(config);
        Triple axes[3];
        if (config->style == GRAPH_PAPER)
            paper_frame(dims, heading_of(input, dims, node), axes);
        else
            smooth_frame_forward(config, input, node, axes);
        for (int axis = 0; axis < 3; axis++)
            store(record + RECORD_FRAME + 3 * axis, 3, axes[axis]);
        store(record + RECORD_POSITION, 3, load(input->positions + node * dims, dims));
        store(record + RECORD_VECTORS, 3, load(input->velocities + node * dims, dims));
        for (int i = 0; i < config->vectors; i++)
            store(record + RECORD_VECTORS + 3 * (1 + i), 3,
                  load(input->vectors + (node * config->vectors + i) * dims, dims));
        for (int i = 0; i < config->codes; i++)
            record[record_codes(config) + i] = input->codes ? input->codes[node * config->codes + i] : 1;
    }
}

void frames_backward(const GraphConfig *config, const GraphInput *input, const float *record_gradients,
                     const GraphInputGradient *input_gradient) {
    const int dims = config->dims;
    for (size_t node = 0; node < (size_t)input->nodes; node++) {
        const float *gradient = record_gradients + node * record_width(config);
        for (int i = 0; input_gradient->vectors && i < config->vectors; i++)
            add_to(input_gradient->vectors + (node * config->vectors + i) * dims, dims,
                   load(gradient + RECORD_VECTORS + 3 * (1 + i), 3));
        if (config->style == GRAPH_PAPER)
            continue;
        for (int i = 0; input_gradient->codes && i < config->codes; i++)
            input_gradient->codes[node * config->codes + i] += gradient[record_codes(config) + i];
        if (input_gradient->positions)
            add_to(input_gradient->positions + node * dims, dims, load(gradient + RECORD_POSITION, 3));
        if (input_gradient->velocities)
            add_to(input_gradient->velocities + node * dims, dims, load(gradient + RECORD_VECTORS, 3));
        if (input_gradient->positions || input_gradient->velocities)
            smooth_frame_backward(config, input, node, gradient + RECORD_FRAME, input_gradient);
    }
}

void frames_to_world_forward(const GraphConfig *config, int nodes, const float *records, const float *local,
                             float *world) {
    const int dims = config->dims;
    for (int node = 0; node < nodes; node++, records += record_width(config)) {
        for (int i = 0; i < config->outputs; i++, local += dims, world += dims) {
            Triple sum = {0};
            for (int axis = 0; axis < dims; axis++)
                sum = plus(sum, times(local[axis], load(records + RECORD_FRAME + 3 * axis, 3)));
            store(world, dims, sum);
        }
    }
}

void frames_to_world_backward(const GraphConfig *config, int nodes, const float *records, const float *local,
                              const float *world_gradient, float *local_gradient, float *record_gradients) {
    const int dims = config->dims;
    for (size_t node = 0, at = 0; node < (size_t)nodes; node++) {
        size_t frame = node * record_width(config) + RECORD_FRAME;
        for (int i = 0; i < config->outputs; i++, at += dims) {
            Triple gradient = load(world_gradient + at, dims);
            for (int axis = 0; axis < dims; axis++) {
                local_gradient[at + axis] = dot(load(records + frame + 3 * axis, 3), gradient);
                add_to(record_gradients + frame + 3 * axis, 3, times(local[at + axis], gradient));
            }
        }
    }
}
