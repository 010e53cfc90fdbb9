#include "core/aether/model/correction.h"

#include <string.h>

// What `physical` tells the graph about each object, besides its velocity. Each is a change of velocity, in units of a
// typical frame's. The last two are there when velocities are noisy.
enum { VECTOR_KICK, VECTOR_DRIFT, VECTOR_LATEST, VECTOR_USUAL, VECTOR_COUNT };

enum { ECHO_FRAMES = 12 };

#define VECTOR_LIMIT 3.0f // close encounters give kicks a hundred times the typical one
#define FRAME_SOFTNESS 0.2f

static int code_count(const Model *model) {
    if (!model->physical)
        return 1;
    const bool named = !model->scales.classes_numeric && model->classes > 2 && model->classes <= GRAPH_MAX_CODES;
    return named ? model->classes : model->classes > 1;
}

void correction_declare(Model *model) {
    const int physical_vectors = model->memory > 1 ? VECTOR_COUNT : VECTOR_LATEST;
    const GraphConfig config = {.style = model->physical ? GRAPH_SMOOTH : GRAPH_PAPER,
                                .dims = model->units.dims,
                                .hidden = model->settings.hidden,
                                .layers = model->settings.layers,
                                .vectors = model->physical ? physical_vectors : model->has_field,
                                .codes = code_count(model),
                                .outputs = model->physical || model->settings.target == TARGET_STATE ? 2 : 1,
                                .zero_output = model->physical,
                                .softness = FRAME_SOFTNESS};
    graph_declare(&model->graph, &config, &model->parameters);
    if (model->memory > 1)
        model->echo = parameters_declare(&model->parameters, (Parameter){.rows = ECHO_FRAMES, .columns = model->memory},
                                         "echo.weight");
}

GraphArrays correction_arrays(const Model *model, size_t objects, size_t edges, bool training, Arena *arena) {
    const GraphConfig *config = &model->graph.config;
    const size_t size = objects * config->dims;
    GraphArrays arrays = {.tape = graph_tape(&model->graph, objects, edges, training, arena)};
    arrays.positions = ARENA_NEW(arena, float, size);
    arrays.velocities = ARENA_NEW(arena, float, size);
    arrays.headings = ARENA_NEW(arena, float, size);
    arrays.vectors = ARENA_NEW(arena, float, VECTOR_COUNT *size);
    arrays.codes = ARENA_NEW(arena, float, config->codes *objects + 1);
    arrays.output = ARENA_NEW(arena, float, config->outputs *size);
    arrays.gradient.positions = ARENA_NEW(arena, float, size);
    arrays.gradient.velocities = ARENA_NEW(arena, float, size);
    arrays.gradient.vectors = ARENA_NEW(arena, float, VECTOR_COUNT *size);
    return arrays;
}

static GraphInput graph_input(const Model *model, const Workspace *workspace, const FrameTape *frame) {
    const GraphArrays *arrays = &workspace->graph;
    const bool headings = !model->physical || workspace->pack.headings_given;
    return (GraphInput){workspace->pack.count, frame->edges.first, frame->edges.senders,
                        arrays->positions,     arrays->velocities, headings ? arrays->headings : NULL,
                        arrays->vectors,       arrays->codes};
}

// The graph's units of position, and of change in velocity.
static float graph_length(const Model *model) {
    return model->physical ? model->units.spacing : 1;
}

static float graph_kick(const Model *model) {
    return model->physical ? model->units.acceleration * model->units.frame : 1;
}

static Quad usual_velocity(const Pack *pack, int i) {
    Quad usual = {0};
    for (int age = 0; age < pack->past_count[i]; age++)
        usual += pack->past[i * PACK_MEMORY + age] / (float)pack->past_count[i];
    return usual;
}

// Jitter at the origin wears off, and a swaying head swings back. So the first frames of a noisy forecast also move by
// a learned mix of how the latest velocities differed from their mean. Adds that to the motion or, given a `gradient`,
// the mix's gradient to it.
static void echo(const Model *model, Workspace *workspace, const FrameTape *frame, float *gradient) {
    const Pack *pack = &workspace->pack;
    const size_t mix = model->echo + (size_t)frame->number * model->memory;
    for (int i = 0; model->memory > 1 && frame->number < ECHO_FRAMES && i < pack->count; i++) {
        const Quad usual = usual_velocity(pack, i);
        for (int age = 0; age < pack->past_count[i]; age++) {
            const Quad step = model->units.frame * (pack->past[i * PACK_MEMORY + age] - usual);
            if (gradient)
                gradient[mix + age] += quad_dot(workspace->adjoint.shifts[i], step);
            else
                workspace->motion.shifts[i] += model->parameters.values[mix + age] * step;
        }
    }
}

// Before they are squashed.
static void physical_vectors(const Model *model, const Pack *pack, const FrameTape *frame, int i, Quad *vectors) {
    const Quad velocity = frame->start.velocities[i], *past = pack->past + i * PACK_MEMORY;
    vectors[VECTOR_KICK] = frame->integrated.velocities[i];
    vectors[VECTOR_DRIFT] = (frame->integrated.shifts[i] - frame->start.shifts[i]) / model->units.frame;
    vectors[VECTOR_LATEST] = past[0];
    vectors[VECTOR_USUAL] = usual_velocity(pack, i);
    for (int k = 0; k < VECTOR_COUNT; k++)
        vectors[k] = (vectors[k] - velocity) / graph_kick(model);
}

static void gather_object(const Model *model, Workspace *workspace, const FrameTape *frame, int i) {
    const GraphConfig *config = &model->graph.config;
    const GraphArrays *arrays = &workspace->graph;
    const Pack *pack = &workspace->pack;
    const int dims = config->dims;
    const Quad velocity = frame->start.velocities[i];
    const bool keeps_heading = pack->headings_given || quad_dot(velocity, velocity) == 0;
    quad_store(arrays->positions + i * dims, frame->positions[i] / graph_length(model), dims);
    quad_store(arrays->velocities + i * dims, velocity, dims);
    quad_store(arrays->headings + i * dims, keeps_heading ? pack->headings[i] : velocity, dims);
    for (int k = 0; k < config->codes; k++)
        arrays->codes[i * config->codes + k] =
            config->codes == 1 ? model->class_numbers[pack->classes[i]] : (float)(pack->classes[i] == k);
    Quad vectors[VECTOR_COUNT] = {workspace->accelerations[i]};
    if (model->physical)
        physical_vectors(model, pack, frame, i, vectors);
    for (int k = 0; k < config->vectors; k++)
        quad_store(arrays->vectors + (i * config->vectors + k) * dims,
                   model->physical ? quad_squash(vectors[k], VECTOR_LIMIT) : vectors[k], dims);
}

static Objects start_objects(const Workspace *workspace, const FrameTape *frame) {
    return (Objects){workspace->pack.count, frame->positions, frame->start.velocities, workspace->pack.classes};
}

void correction_forward(const Model *model, Workspace *workspace, FrameTape *frame) {
    const int count = workspace->pack.count, dims = model->units.dims, outputs = model->graph.config.outputs;
    const float kick = graph_kick(model), step = model->physical ? kick * model->units.frame : 1;
    for (int i = 0; i < count; i++)
        frame->positions[i] = workspace->pack.positions[i] + frame->start.shifts[i];
    const Objects objects = start_objects(workspace, frame);
    if (!model->physical && model->has_field)
        field_forward(&model->field, &model->parameters, &workspace->field, &objects, workspace->accelerations);
    for (int i = 0; i < count; i++)
        gather_object(model, workspace, frame, i);
    const GraphInput input = graph_input(model, workspace, frame);
    graph_forward(&model->graph, &model->parameters, &input, workspace->graph.tape, workspace->graph.output);
    for (int i = 0; i < count; i++) {
        const float *output = workspace->graph.output + i * outputs * dims;
        const Quad shift = step * quad_load(output, dims);
        workspace->motion.shifts[i] = frame->integrated.shifts[i] + shift;
        workspace->motion.velocities[i] = outputs == 1
                                              ? shift / model->units.frame
                                              : frame->integrated.velocities[i] + kick * quad_load(output + dims, dims);
    }
    echo(model, workspace, frame, NULL);
}

// Leaves the gradient of the graph's output in its place.
static void output_backward(const Model *model, Workspace *workspace) {
    const int dims = model->units.dims, outputs = model->graph.config.outputs;
    const float kick = graph_kick(model), step = model->physical ? kick * model->units.frame : 1;
    const Motion *adjoint = &workspace->adjoint;
    for (int i = 0; i < workspace->pack.count; i++) {
        float *output = workspace->graph.output + i * outputs * dims;
        Quad d_shift = adjoint->shifts[i];
        if (outputs == 1) {
            d_shift += adjoint->velocities[i] / model->units.frame;
            adjoint->velocities[i] = (Quad){0};
        } else {
            quad_store(output + dims, kick * adjoint->velocities[i], dims);
        }
        quad_store(output, step * d_shift, dims);
    }
}

static void physical_vectors_backward(const Model *model, Workspace *workspace, const FrameTape *frame,
                                      const Motion *bypass, int i) {
    const int dims = model->units.dims, count = model->graph.config.vectors;
    Quad vectors[VECTOR_COUNT];
    physical_vectors(model, &workspace->pack, frame, i, vectors);
    for (int k = 0; k < count; k++) {
        const Quad d_squashed = quad_load(workspace->graph.gradient.vectors + (i * count + k) * dims, dims);
        vectors[k] = quad_squash_backward(vectors[k], VECTOR_LIMIT, d_squashed) / graph_kick(model);
        bypass->velocities[i] -= vectors[k];
    }
    workspace->adjoint.velocities[i] += vectors[VECTOR_KICK];
    workspace->adjoint.shifts[i] += vectors[VECTOR_DRIFT] / model->units.frame;
    bypass->shifts[i] -= vectors[VECTOR_DRIFT] / model->units.frame;
}

void correction_backward(const Model *model, Workspace *workspace, const FrameTape *frame, const Motion *bypass,
                         float *gradient) {
    const int count = workspace->pack.count, dims = model->units.dims;
    const GraphInputGradient *d_input = &workspace->graph.gradient;
    const size_t bytes = sizeof(float) * count * dims;
    memset(d_input->positions, 0, bytes);
    memset(d_input->velocities, 0, bytes);
    memset(d_input->vectors, 0, bytes * model->graph.config.vectors);
    echo(model, workspace, frame, gradient);
    output_backward(model, workspace);
    const GraphInput input = graph_input(model, workspace, frame);
    graph_backward(&model->graph, &model->parameters, &input, workspace->graph.tape, workspace->graph.output, d_input,
                   gradient);
    for (int i = 0; i < count; i++) {
        bypass->shifts[i] = quad_load(d_input->positions + i * dims, dims) / graph_length(model);
        bypass->velocities[i] = quad_load(d_input->velocities + i * dims, dims);
        if (model->physical)
            physical_vectors_backward(model, workspace, frame, bypass, i);
    }
    if (model->physical || !model->has_field)
        return;
    Quad *d_field = workspace->scratch[0];
    for (int i = 0; i < count; i++)
        d_field[i] = quad_load(d_input->vectors + i * dims, dims);
    const Objects objects = start_objects(workspace, frame);
    field_backward(&model->field, &model->parameters, &workspace->field, &objects, d_field,
                   &(ObjectsGradient){bypass->shifts, bypass->velocities}, gradient);
}
