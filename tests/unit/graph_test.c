#include <stdlib.h>

#include "core/aether/graph/graph.h"
#include "tests/support/floats.h"
#include "tests/support/test.h"

// Three scenes in one batch: all pairs of 21 (enough edges for several runs), a lone object, and a ring of 4 who each
// hear the next two.
enum { CROWD = 21, LONE = CROWD, RING = 4, NODES = CROWD + 1 + RING, EDGES = CROWD * (CROWD - 1) + 2 * RING };
enum { MAX_OUTPUT = NODES * 2 * 3 };

static const GraphConfig CONFIGS[] = {
    {GRAPH_PAPER, .dims = 2, .hidden = 19, .layers = 2, .vectors = 1, .codes = 1, .outputs = 2},
    {GRAPH_PAPER, .dims = 3, .hidden = 16, .layers = 3, .vectors = 1, .codes = 1, .outputs = 1},
    {GRAPH_SMOOTH, .dims = 2, .hidden = 7, .layers = 1, .vectors = 0, .codes = 0, .outputs = 1, .softness = 0.5f},
    {GRAPH_SMOOTH, .dims = 3, .hidden = 20, .layers = 2, .vectors = 3, .codes = 2, .outputs = 2, .softness = 0.5f},
};
#define EACH_CONFIG(config)                                                                                            \
    for (const GraphConfig *(config) = CONFIGS; (config) < CONFIGS + COUNT_OF(CONFIGS); (config)++)

typedef struct {
    Arena arena;
    Parameters parameters;
    Graph graph;
    GraphTape *tape;
    int first_edge[NODES + 1], senders[EDGES];
    struct {
        float *positions, *velocities, *vectors, *codes;
    } values; // the inputs, where they can be changed
    float *vector_gradients;
    GraphInput input;
    float *probe, *weight_gradients; // the loss is output · probe
    float output[MAX_OUTPUT];
    size_t states, outputs; // floats in the positions, and in the output
} Case;

static void connect_scenes(Case *c) {
    int edge = 0;
    for (int node = 0; node < NODES; node++) {
        for (int other = 0; node < CROWD && other < CROWD; other++)
            if (other != node)
                c->senders[edge++] = other;
        for (int step = 1; node > LONE && step <= 2; step++)
            c->senders[edge++] = LONE + 1 + (node - LONE - 1 + step) % RING;
        c->first_edge[node + 1] = edge;
    }
}

static Case *case_create(const GraphConfig *config, const Kernels *kernels) {
    Arena start = {0};
    Case *c = ARENA_NEW(&start, Case, 1);
    require(c, "out of memory");
    *c = (Case){.arena = start, .parameters.kernels = kernels, .states = NODES * config->dims};
    Arena *arena = &c->arena;
    Random random = random_seeded(3, 0);
    graph_declare(&c->graph, config, &c->parameters);
    for (int t = 0; t < c->parameters.count; t++)
        c->parameters.tensors[t].bound *= 2; // so that every layer shows in the output
    parameters_allocate(&c->parameters, arena);
    parameters_initialize(&c->parameters, &random);
    connect_scenes(c);
    c->outputs = c->states * config->outputs;
    c->tape = graph_tape(&c->graph, NODES, EDGES, true, arena);
    c->probe = random_floats(arena, &random, c->outputs);
    c->weight_gradients = ARENA_NEW(arena, float, c->parameters.size);
    float **values[] = {&c->values.positions, &c->values.velocities, &c->values.vectors, &c->values.codes};
    c->vector_gradients = ARENA_NEW(arena, float, c->states * config->vectors);
    const size_t sizes[] = {c->states, c->states, c->states * config->vectors, NODES * config->codes};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        *values[i] = random_floats(arena, &random, sizes[i]);
    c->input = (GraphInput){NODES, c->first_edge,     c->senders,     c->values.positions, c->values.velocities,
                            NULL,  c->values.vectors, c->values.codes};
    return c;
}

static double loss(void *context) {
    Case *c = context;
    parameters_refresh(&c->parameters, NULL);
    graph_forward(&c->graph, &c->parameters, &c->input, c->tape, c->output);
    return floats_dot(c->output, c->probe, c->outputs);
}

static void differentiate(Case *c) {
    loss(c);
    graph_backward(&c->graph, &c->parameters, &c->input, c->tape, c->probe,
                   c->graph.config.style == GRAPH_PAPER ? c->vector_gradients : NULL, c->weight_gradients);
}

static float *forecast(Case *c) {
    loss(c);
    return arena_copy(&c->arena, c->output, c->outputs, sizeof(float));
}

TEST(gradients_match_finite_differences) {
    EACH_CONFIG(config) {
        Case *c = case_create(config, use_float32());
        differentiate(c);
        for (const Parameter *t = c->parameters.tensors; t < c->parameters.tensors + c->parameters.count; t++)
            assert_gradient(t->name, loss, c, c->parameters.values + t->offset, c->weight_gradients + t->offset,
                            parameter_size(t));
        if (config->style == GRAPH_PAPER)
            assert_gradient("vectors", loss, c, c->values.vectors, c->vector_gradients, c->states * config->vectors);
        arena_free(&c->arena);
    }
}

TEST(instruction_sets_agree) {
    EACH_CONFIG(config) {
        Case *expected = case_create(config, use_float32());
        differentiate(expected);
        EACH_ISA(kernels) {
            Case *c = case_create(config, kernels);
            differentiate(c);
            assert_floats_match("output", c->output, expected->output, c->outputs, 2e-5);
            assert_floats_match("weights", c->weight_gradients, expected->weight_gradients, c->parameters.size, 2e-5);

            arena_free(&c->arena);
        }
        arena_free(&expected->arena);
    }
}

TEST(bfloat16_changes_gradients_a_little_and_forecasts_not_at_all) {
    Error error = {0};
    unsetenv("FIELDWORK_ISA");
    const Kernels *best = kernels_select(&error);
    EACH_CONFIG(config) {
        Case *c = case_create(config, best), *expected = case_create(config, use_float32());
        differentiate(c);
        differentiate(expected);
        assert_floats_match("weights", c->weight_gradients, expected->weight_gradients, c->parameters.size, 5e-2);
        c->tape = graph_tape(&c->graph, NODES, EDGES, false, &c->arena);
        assert_memory_equal(forecast(c), expected->output, c->outputs * sizeof(float));
        arena_free(&c->arena);
        arena_free(&expected->arena);
    }
}

// By 1 radian about z and, if `tilted`, then about x.
static void turn(float *vectors, size_t floats, int dims, bool tilted) {
    for (float *v = vectors; v < vectors + floats; v += dims) {
        for (int axis = 0; axis <= tilted; axis++) {
            float x = v[axis], y = v[axis + 1];
            v[axis] = cosf(1) * x - sinf(1) * y;
            v[axis + 1] = sinf(1) * x + cosf(1) * y;
        }
    }
}

TEST(moving_and_turning_a_scene_turns_the_output) {
    EACH_CONFIG(config) {
        Case *c = case_create(config, use_float32());
        bool tilted = config->dims == 3 && config->style == GRAPH_SMOOTH;
        float *expected = forecast(c);
        turn(expected, c->outputs, config->dims, tilted);
        turn(c->values.positions, c->states, config->dims, tilted);
        turn(c->values.velocities, c->states, config->dims, tilted);
        turn(c->values.vectors, c->states * config->vectors, config->dims, tilted);
        for (size_t i = 0; i < c->states; i++)
            c->values.positions[i] += (float)(1 + i % config->dims);
        assert_floats_match("output", forecast(c), expected, c->outputs, 1e-4);
        arena_free(&c->arena);
    }
}

static void swap_objects(float *values, size_t width, size_t a, size_t b) {
    for (size_t i = 0; i < width; i++) {
        float kept = values[a * width + i];
        values[a * width + i] = values[b * width + i];
        values[b * width + i] = kept;
    }
}

TEST(renumbering_objects_renumbers_the_output) {
    EACH_CONFIG(config) {
        Case *c = case_create(config, use_float32());
        float *expected = forecast(c);
        swap_objects(expected, c->outputs / NODES, 2, 13);
        swap_objects(c->values.positions, config->dims, 2, 13);
        swap_objects(c->values.velocities, config->dims, 2, 13);
        swap_objects(c->values.vectors, config->dims * config->vectors, 2, 13);
        swap_objects(c->values.codes, config->codes, 2, 13);
        assert_floats_match("output", forecast(c), expected, c->outputs, 1e-5);
        arena_free(&c->arena);
    }
}

TEST(a_scene_alone_on_a_small_tape_gives_what_it_does_in_a_batch) {
    EACH_CONFIG(config) {
        Case *c = case_create(config, use_float32());
        float *expected = forecast(c);
        c->input.nodes = CROWD;
        c->tape = graph_tape(&c->graph, CROWD, c->first_edge[CROWD], false, &c->arena);
        memset(c->output, 0, sizeof c->output);
        assert_floats_match("output", forecast(c), expected, c->outputs / NODES * CROWD, 1e-6);
        arena_free(&c->arena);
    }
}

TEST(headings_orient_the_frames) {
    EACH_CONFIG(config) {
        Case *c = case_create(config, use_float32());
        float *expected = forecast(c),
              *headings = arena_copy(&c->arena, c->values.velocities, c->states, sizeof(float));
        c->input.headings = headings;
        assert_memory_equal(forecast(c), expected, c->outputs * sizeof(float));
        turn(headings, c->states, config->dims, false);
        assert_memory_not_equal(forecast(c), expected, c->outputs * sizeof(float));
        arena_free(&c->arena);
    }
}

TEST(coincident_objects_at_rest_stay_finite) {
    EACH_CONFIG(config) {
        Case *c = case_create(config, use_float32());
        memset(c->values.positions, 0, c->states * sizeof(float));
        for (size_t i = 0; i < c->states / 2; i++)
            c->values.velocities[i] = i % 2 ? 0.0f : -0.0f;
        differentiate(c);
        assert_true(isfinite(floats_dot(c->output, c->output, c->outputs)));
        assert_true(isfinite(floats_dot(c->weight_gradients, c->weight_gradients, c->parameters.size)));

        arena_free(&c->arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gradients_match_finite_differences),
        cmocka_unit_test(instruction_sets_agree),
        cmocka_unit_test(bfloat16_changes_gradients_a_little_and_forecasts_not_at_all),
        cmocka_unit_test(moving_and_turning_a_scene_turns_the_output),
        cmocka_unit_test(renumbering_objects_renumbers_the_output),
        cmocka_unit_test(a_scene_alone_on_a_small_tape_gives_what_it_does_in_a_batch),
        cmocka_unit_test(headings_orient_the_frames),
        cmocka_unit_test(coincident_objects_at_rest_stay_finite),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
