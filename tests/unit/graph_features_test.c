// The graph network's edge features beside their definitions, worked out in float64, on each instruction set.
#include "core/aether/graph/graph_features.h"
#include "tests/support/floats.h"
#include "tests/support/test.h"

// Object i hears object i + 1.
enum { EDGES = 101, NODES = EDGES + 1, DIMS = 3, PAPER_FEATURES = 26 };

typedef struct {
    Arena arena;
    GraphInput input;
    int first_edge[NODES + 1], numbers[NODES];
    float *features;
} Chain;

static void chain_create(Chain *chain, const GraphConfig *config, Isa isa) {
    Random random = random_seeded(1, 0);
    *chain = (Chain){.input = {NODES, chain->first_edge, chain->numbers + 1}};
    Arena *arena = &chain->arena;
    for (int i = 0; i < NODES; i++) {
        chain->numbers[i] = i;
        chain->first_edge[i + 1] = MIN(i + 1, EDGES);
    }
    chain->input.positions = random_floats(arena, &random, NODES * DIMS);
    chain->input.velocities = random_floats(arena, &random, NODES * DIMS);
    chain->input.vectors = random_floats(arena, &random, NODES * DIMS);
    chain->input.codes = random_floats(arena, &random, NODES);
    float *records = arena_alloc(arena, NODES, record_width(config) * sizeof(float));
    chain->features = arena_alloc(arena, EDGES, edge_feature_count(config) * sizeof(float));
    frames_forward(config, &chain->input, records);
    const FeatureRows rows = {config, records, NULL, EDGES, chain->numbers, chain->numbers + 1};
    ISA_PICK(graph_features, isa)->forward(&rows, chain->features);
}

typedef struct {
    double axes[DIMS][DIMS];
} Frame;

static Frame plain_frame(const float *v) {
    double azimuth = atan2((double)v[1], v[0]), polar = acos(v[2] / (sqrt(floats_dot(v, v, DIMS)) + 1e-7));
    double ca = cos(azimuth), sa = sin(azimuth), cp = cos(polar), sp = sin(polar);
    return (Frame){{{cp * ca, cp * sa, -sp}, {-sa, ca, 0}, {sp * ca, sp * sa, cp}}};
}

static void see(const Frame *frame, const float *world, float *seen) {
    for (int axis = 0; axis < DIMS; axis++)
        seen[axis] = (float)(frame->axes[axis][0] * world[0] + frame->axes[axis][1] * world[1] +
                             frame->axes[axis][2] * world[2]);
}

static double offset_of(const GraphInput *input, int i, float offset[DIMS]) {
    for (int d = 0; d < DIMS; d++)
        offset[d] = input->positions[(i + 1) * DIMS + d] - input->positions[i * DIMS + d];
    return sqrt(floats_dot(offset, offset, DIMS));
}

static void plain_paper_features(const GraphInput *input, int i, float features[PAPER_FEATURES]) {
    const float *velocity = input->velocities + i * DIMS, *field = input->vectors + i * DIMS;
    const Frame own = plain_frame(velocity), other = plain_frame(velocity + DIMS);
    float offset[DIMS], turn[DIMS][DIMS]; // the sender's axes in the receiver's frame
    for (int k = 0; k < DIMS; k++)
        see(&own, (float[]){(float)other.axes[k][0], (float)other.axes[k][1], (float)other.axes[k][2]}, turn[k]);
    features[6] = features[25] = (float)offset_of(input, i, offset);
    see(&own, offset, features);
    features[3] = atan2f(turn[0][1], turn[0][0]) / (float)M_PI;
    features[4] = asinf(-turn[0][2]) / (float)M_PI;
    features[5] = atan2f(turn[1][2], turn[2][2]) / (float)M_PI;
    features[7] = atan2f(features[1], features[0]);
    features[8] = acosf(features[2] / features[6]);
    see(&own, velocity + DIMS, features + 9);
    see(&own, field + DIMS, features + 12);
    see(&own, velocity, features + 18);
    see(&own, field, features + 21);
    features[24] = input->codes[i] * input->codes[i + 1];
}

TEST(paper_features_are_as_published) {
    const GraphConfig config = {GRAPH_PAPER, DIMS, .vectors = 1, .codes = 1};
    assert_int_equal(edge_feature_count(&config), PAPER_FEATURES);
    EACH_ISA(kernels) {
        Chain chain;
        chain_create(&chain, &config, kernels->isa);
        for (int i = 0; i < EDGES; i++) {
            float expected[PAPER_FEATURES] = {0};
            plain_paper_features(&chain.input, i, expected);
            assert_floats_match(kernels->name, chain.features + i * PAPER_FEATURES, expected, PAPER_FEATURES, 1e-5);
        }
        arena_free(&chain.arena);
    }
}

TEST(smooth_features_hold_the_softened_distance) {
    enum { LOG_NEARNESS = 4 * DIMS, NEARNESS };
    const GraphConfig config = {GRAPH_SMOOTH, DIMS, .vectors = 1, .codes = 1, .softness = 0.1f};
    EACH_ISA(kernels) {
        Chain chain;
        chain_create(&chain, &config, kernels->isa);
        for (int i = 0; i < EDGES; i++) {
            float offset[DIMS], *features = chain.features + i * edge_feature_count(&config);
            double square = pow(offset_of(&chain.input, i, offset), 2);
            assert_near(features[LOG_NEARNESS], -log(square + 0.01) / 2, 1e-6);
            assert_near(features[NEARNESS], 1 / sqrt(square + 0.1), 1e-6);
        }
        arena_free(&chain.arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paper_features_are_as_published),
        cmocka_unit_test(smooth_features_hold_the_softened_distance),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
