#include "core/aether/forecast/network.h"

#include <string.h>

#include "core/aether/tracks/neighbours.h"
#include "core/aether/tracks/vectors.h"
#include "core/base/numbers.h"

// What the network is told of each object, besides its velocity. The last two place it on the map.
enum { VECTOR_CHANGE, VECTOR_TREND, VECTOR_BLEND, VECTOR_CENTRE, VECTOR_AXIS, VECTOR_COUNT };

#define VECTOR_LIMIT 3.0f // close encounters give changes a hundred times the typical one
#define FRAME_SOFTNESS 0.2f
#define LOSS_FLOOR 0.02 // in the robust loss, misses below this share of the typical one count as squares

void network_declare(Network *network, const ModelSettings *settings, const Scales *scales, Parameters *parameters) {
    const int classes = (int)scales->class_count;
    *network = (Network){.scales = scales,
                         .parameters = parameters,
                         .neighbours = settings->neighbours,
                         .knows_place = settings->field != FIELD_NONE};
    const GraphConfig config = {.style = GRAPH_SMOOTH,
                                .dims = MAX(2, (int)scales->dims),
                                .hidden = settings->hidden,
                                .layers = settings->layers,
                                .vectors = network->knows_place ? VECTOR_COUNT : VECTOR_CENTRE,
                                .codes = classes > 2 && classes <= GRAPH_MAX_CODES ? classes : classes > 1,
                                .outputs = KNOTS,
                                .zero_output = true,
                                .softness = FRAME_SOFTNESS};
    graph_declare(&network->graph, &config, parameters);
}

NetworkUnits network_measure_units(const Cases *cases) {
    double change = 0, count = 0;
    for (size_t i = 0; i < cases->count; i++) {
        const Subject *subject = &cases->subjects[i];
        if (cases->targets[i] == 0)
            continue;
        change += vector_distance(subject->velocities[0], subject->velocities[1], TRACKS_MAX_DIMS);
        count++;
    }
    return (NetworkUnits){.change = change / fmax(count, 1), .miss = cases_mean_miss(cases, cases->blended)};
}

NetworkTape network_tape(const Network *network, const CaseShape *shape, size_t objects, bool training, Arena *arena) {
    const size_t capacity = graph_batch_capacity(objects);
    const size_t edges = capacity * MIN((size_t)network->neighbours, MAX(objects, 1) - 1);
    NetworkTape tape = {.arrays = graph_arrays_create(&network->graph, capacity, edges, training, arena)};
    tape.edges = edges_create(capacity, edges, arena);
    tape.positions = ARENA_NEW(arena, Quad, capacity);
    tape.subjects = ARENA_NEW(arena, size_t, capacity);
    tape.path = ARENA_NEW(arena, double, path_size(shape));
    tape.neighbour_scratch = arena_alloc(arena, 1, neighbours_scratch_bytes(capacity));
    return tape;
}

// (a - b) / unit, kept within bounds; zero where that is not a number.
static Quad bounded_difference(const double *a, const double *b, double unit, float limit) {
    Quad difference = {0};
    for (int axis = 0; axis < TRACKS_MAX_DIMS; axis++)
        difference[axis] = (float)((a[axis] - b[axis]) / unit);
    return isfinite(quad_dot(difference, difference)) ? quad_squash(difference, limit) : (Quad){0};
}

static void describe_node(const Network *network, const NetworkTape *tape, const Cases *cases, int node) {
    static const double ZERO[TRACKS_MAX_DIMS];
    const GraphConfig *config = &network->graph.config;
    const Scales *scales = network->scales;
    const CaseShape *shape = &cases->shape;
    const Subject *subject = &cases->subjects[tape->subjects[node]];
    const double *end = cases->blended + path_at(shape, tape->subjects[node], shape->steps - 1);
    const double *latest = subject->velocities[0], duration = shape->steps * scales->dt;
    double ahead[TRACKS_MAX_DIMS] = {0};
    for (int axis = 0; axis < shape->dims; axis++)
        ahead[axis] = subject_is_corrected(cases, tape->subjects[node]) ? end[axis] / duration : latest[axis];
    const Quad vectors[VECTOR_COUNT] = {
        [VECTOR_CHANGE] = bounded_difference(latest, subject->velocities[1], network->units.change, VECTOR_LIMIT),
        [VECTOR_TREND] = bounded_difference(latest, subject->usual, 2 * network->units.change, VECTOR_LIMIT),
        [VECTOR_BLEND] = bounded_difference(ahead, latest, 2 * network->units.miss / duration, VECTOR_LIMIT),
        [VECTOR_CENTRE] = bounded_difference(scales->centre, subject->place, scales->length, 2 * VECTOR_LIMIT),
        [VECTOR_AXIS] = {1}};
    const Quad velocity = bounded_difference(latest, ZERO, scales->speed, 2 * VECTOR_LIMIT);
    const Quad heading = bounded_difference(subject->heading, ZERO, 1, INFINITY);
    const GraphArrays *arrays = &tape->arrays;
    const int dims = config->dims;
    tape->positions[node] = bounded_difference(subject->place, scales->centre, scales->spacing, INFINITY);
    quad_store(arrays->positions + node * dims, tape->positions[node], dims);
    quad_store(arrays->velocities + node * dims, velocity, dims);
    quad_store(arrays->headings + node * dims, quad_dot(heading, heading) > 0 ? heading : velocity, dims);
    for (int k = 0; k < config->vectors; k++)
        quad_store(arrays->vectors + (node * config->vectors + k) * dims, vectors[k], dims);
    for (int k = 0; k < config->codes; k++)
        arrays->codes[node * config->codes + k] =
            config->codes == 1 ? (float)(2 * subject->class_index / (scales->class_count - 1) - 1)
                               : (float)(subject->class_index == k);
}

// Runs the first of these frames, and as many more as fit in a batch. Returns how many.
static size_t forward(const Network *network, const NetworkTape *tape, const Cases *cases, const int32_t *frames,
                      size_t count, GraphInput *input) {
    int nodes = 0;
    size_t taken = 0;
    for (; taken < count; taken++) {
        const size_t first = cases->first[frames[taken]], objects = cases->first[frames[taken] + 1] - first;
        if (taken > 0 && nodes + objects > BATCH_OBJECTS)
            break;
        for (size_t i = 0; i < objects; i++) {
            tape->subjects[nodes + i] = first + i;
            describe_node(network, tape, cases, nodes + (int)i);
        }
        edges_link(&tape->edges, tape->positions, nodes, nodes + (int)objects, network->graph.config.dims,
                   network->neighbours, tape->neighbour_scratch);
        nodes += (int)objects;
    }
    *input = graph_arrays_input(&tape->arrays, nodes, &tape->edges, true);
    graph_forward(&network->graph, network->parameters, input, tape->arrays.tape, tape->arrays.output);
    return taken;
}

// Misses grow with time, so an output of order one stands for more at a later knot.
static float *scale_knots(const Network *network, const NetworkTape *tape, const Cases *cases, int node) {
    const int steps = cases->shape.steps;
    const float mobility = (float)cases->subjects[tape->subjects[node]].mobility;
    const int dims = network->graph.config.dims;
    float *knots = tape->arrays.output + node * KNOTS * dims;
    for (int knot = 0; knot < KNOTS; knot++)
        for (int axis = 0; axis < dims; axis++)
            knots[knot * dims + axis] *= 2 * mobility * (float)(knot + 1) / (float)knot_count(steps);
    return knots;
}

void network_apply(const Network *network, const NetworkTape *tape, const Cases *cases, const int32_t *frames,
                   size_t count, double factor, double *paths) {
    const CaseShape *shape = &cases->shape;
    for (size_t done = 0; done < count;) {
        GraphInput input;
        done += forward(network, tape, cases, frames + done, count - done, &input);
        for (int node = 0; node < input.nodes; node++)
            if (subject_is_corrected(cases, tape->subjects[node]))
                path_add_knots(shape, scale_knots(network, tape, cases, node), network->graph.config.dims,
                               factor * network->units.miss, paths + path_at(shape, tape->subjects[node], 0));
    }
}

// Adds a node's loss to the tally, and leaves the loss's gradient in place of its output.
static void score_node(const Network *network, const NetworkTape *tape, const Cases *cases, LossKind loss, int node,
                       Tally *tally) {
    const CaseShape *shape = &cases->shape;
    const size_t subject = tape->subjects[node], first = path_at(shape, subject, 0);
    const int stride = network->graph.config.dims, targets = cases->targets[subject];
    float *knots = scale_knots(network, tape, cases, node);
    for (size_t i = 0; i < path_size(shape); i++)
        tape->path[i] = (cases->blended[first + i] - cases->truth[first + i]) / network->units.miss;
    path_add_knots(shape, knots, stride, 1, tape->path);
    for (int step = 0; step < shape->steps; step++) {
        double *miss = tape->path + step * shape->dims;
        const double square = vector_dot(miss, miss, shape->dims), distance = sqrt(square + LOSS_FLOOR * LOSS_FLOOR);
        for (int axis = 0; axis < shape->dims; axis++)
            miss[axis] = step >= targets ? 0 : loss == LOSS_MSE ? 2 * miss[axis] : miss[axis] / distance;
        tally->loss += step >= targets ? 0 : loss == LOSS_MSE ? square : distance;
    }
    tally->count += targets;
    memset(knots, 0, sizeof(float) * KNOTS * stride);
    path_add_knots_backward(shape, tape->path, 1, knots, stride);
    scale_knots(network, tape, cases, node);
}

Tally network_train(const Network *network, const NetworkTape *tape, const Cases *cases, LossKind loss,
                    const Shard *shard) {
    Tally tally = {0};
    for (size_t done = 0; done < shard->count && !(done > 0 && shard_is_late(shard));) {
        GraphInput input;
        done += forward(network, tape, cases, shard->examples + done, shard->count - done, &input);
        for (int node = 0; node < input.nodes; node++)
            score_node(network, tape, cases, loss, node, &tally);
        graph_backward(&network->graph, network->parameters, &input, tape->arrays.tape, tape->arrays.output, NULL,
                       shard->gradient);
    }
    return tally;
}
