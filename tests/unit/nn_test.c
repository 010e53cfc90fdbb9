#include "core/nn/dense.h"
#include "core/nn/optimizer.h"
#include "tests/support/floats.h"
#include "tests/support/test.h"

enum { ROWS = 150, INPUTS = 5, OUTPUTS = 3 };

typedef struct {
    Arena arena;
    Parameters parameters;
    Mlp mlp;
    MlpTape tape;
    float *x, *probe, *gradient; // the loss is y · probe
    float y[ROWS * OUTPUTS];
} Network;

static void network_create(Network *net, const Kernels *kernels, int hidden, int flags) {
    *net = (Network){.parameters.kernels = kernels};
    Random random = random_seeded(1, 0);
    net->mlp = mlp_declare(&net->parameters, 3, (int[]){INPUTS, hidden, hidden + 1, OUTPUTS}, flags, "net.%d", 7);
    parameters_allocate(&net->parameters, &net->arena);
    parameters_initialize(&net->parameters, &random);
    net->tape = mlp_tape(&net->mlp, ROWS, &net->arena);
    net->x = random_floats(&net->arena, &random, ROWS * INPUTS);
    net->probe = random_floats(&net->arena, &random, ROWS * OUTPUTS);
    net->gradient = ARENA_NEW(&net->arena, float, net->parameters.size);
}

static double loss(void *context) {
    Network *net = context;
    parameters_refresh(&net->parameters, NULL);
    mlp_forward(&net->parameters, &net->mlp, ROWS, net->x, &net->tape, net->y);
    return floats_dot(net->y, net->probe, COUNT_OF(net->y));
}

TEST(tensors_have_pytorch_names_and_shapes) {
    Network net;
    network_create(&net, kernels_for(ISA_BASELINE), 8, DENSE_ZERO);
    const Parameter *weight = &net.parameters.tensors[2], *bias = weight + 1;
    assert_string_equal(weight->name, "net.7.2.weight");
    assert_string_equal(bias->name, "net.7.2.bias");
    assert_true(weight->rows == 9 && weight->columns == 8 && bias->rows == 9 && bias->columns == 0);
    assert_true(net.parameters.values[weight->offset] != 0);
    assert_true(loss(&net) == 0);
    arena_free(&net.arena);
}

TEST(gradients_match_finite_differences) {
    EACH_ISA(kernels) {
        for (Activation activation = ACTIVATION_SILU; activation <= ACTIVATION_SIN; activation++) {
            Network net;
            float x_gradient[ROWS * INPUTS];
            network_create(&net, kernels, 18, 0);
            net.mlp.activation = activation;
            loss(&net);
            mlp_backward(&net.parameters, &net.mlp, ROWS, net.x, &net.tape, net.probe, x_gradient, net.gradient);
            for (const Parameter *t = net.parameters.tensors; t < net.parameters.tensors + net.parameters.count; t++)
                assert_gradient(t->name, loss, &net, net.parameters.values + t->offset, net.gradient + t->offset,
                                parameter_size(t));
            assert_gradient("x", loss, &net, net.x, x_gradient, COUNT_OF(x_gradient));
            arena_free(&net.arena);
        }
    }
}

TEST(adamw_follows_its_definition) {
    Arena arena = {0};
    Parameters parameters = {.kernels = kernels_for(ISA_BASELINE)};
    dense_declare(&parameters, 1, 1, DENSE_MUON, "one");
    parameters_allocate(&parameters, &arena);
    Optimizer optimizer = optimizer_create(OPTIMIZER_ADAMW, &parameters, &arena);
    optimizer.weight_decay = 0.1;
    float *gradient = ARENA_NEW(&arena, float, parameters.size);
    double weight = parameters.values[0] = 1, m = 0, v = 0;
    for (int step = 1; step <= 20; step++) {
        double g = 1e-7 * sin(step); // small enough for epsilon to matter
        m = 0.9 * m + 0.1 * g;
        v = 0.999 * v + 0.001 * g * g;
        weight -= 0.01 * (0.1 * weight + m / (1 - pow(0.9, step)) / (sqrt(v / (1 - pow(0.999, step))) + 1e-8));
        gradient[0] = (float)(2 * g);
        optimizer_step(&optimizer, &parameters, gradient, 0.5, 0.01, step, NULL);
    }
    assert_near(parameters.values[0], weight, 1e-5);
    assert_near(parameters.transposed[0], weight, 1e-5);
    arena_free(&arena);
}

// A gradient with singular values 1, 0.1 and 0.01 gives an update whose three are all near one.
TEST(muon_evens_out_singular_values) {
    for (int tall = 0; tall < 2; tall++) {
        Arena arena = {0};
        Parameters parameters = {.kernels = kernels_for(ISA_BASELINE)};
        Dense layer = dense_declare(&parameters, tall ? 3 : 25, tall ? 25 : 3, DENSE_MUON, "matrix");
        parameters_allocate(&parameters, &arena);
        Optimizer optimizer = optimizer_create(OPTIMIZER_MUON, &parameters, &arena);
        float *gradient = ARENA_NEW(&arena, float, parameters.size);
        for (int i = 0; i < 3; i++)
            gradient[i * layer.inputs + (i + 1) % 3] = powf(0.1f, (float)i);
        optimizer_step(&optimizer, &parameters, gradient, 1, 1, 1, NULL);
        for (size_t i = 0; i < parameters.size; i++)
            assert_near(parameters.values[i], gradient[i] != 0 ? -1 : 0, gradient[i] != 0 ? 0.35 : 1e-6);
        arena_free(&arena);
    }
}

static void train_on_noise(Network *net, Team *team) {
    enum { SHARDS = 3 };
    network_create(net, kernels_for(ISA_BASELINE), 180, 0);
    net->parameters.tensors[0].muon = true;
    const size_t size = net->parameters.size;
    Gradients gradients = gradients_create(&net->parameters, SHARDS + 1, &net->arena);
    Optimizer optimizer = optimizer_create(OPTIMIZER_MUON, &net->parameters, &net->arena);
    Random random = random_seeded(2, 0);
    for (int shard = 0; shard < SHARDS; shard++) {
        float *gradient = gradients_begin(&gradients, shard);
        for (size_t i = 0; i < size; i++)
            net->gradient[i] += gradient[i] = (float)random_uniform(&random, -1, 1);
    }
    double norm = gradients_sum(&gradients, SHARDS, team);
    assert_memory_equal(gradients.shards, net->gradient, size * sizeof(float));
    assert_near(norm, sqrt(floats_dot(net->gradient, net->gradient, size)), 1e-5 * norm);
    optimizer_step(&optimizer, &net->parameters, gradients.shards, 1 / norm, 0.01, 1, team);
}

TEST(a_team_gives_the_same_bits_as_one_thread) {
    Network alone, together;
    Team *team = team_create();
    team_resize(team, 3);
    train_on_noise(&alone, NULL);
    train_on_noise(&together, team);
    assert_memory_equal(alone.parameters.values, together.parameters.values, alone.parameters.size * sizeof(float));
    team_destroy(team);
    arena_free(&alone.arena);
    arena_free(&together.arena);
}

TEST(schedules_rise_and_fall) {
    const Schedule cosine = {SCHEDULE_COSINE, .rate = 2, .warmup = 10, .steps = 110, .factor = 0.1};
    assert_near(schedule_rate(&cosine, 5), 1, 1e-12);
    assert_near(schedule_rate(&cosine, 11), 2, 1e-12);
    assert_near(schedule_rate(&cosine, 61), 1.1, 1e-12);
    assert_near(schedule_rate(&cosine, 500), 0.2, 1e-12);
    const Schedule drops = {SCHEDULE_STEP, .rate = 1, .steps = 75, .factor = 0.9};
    assert_near(schedule_rate(&drops, 75), 1, 1e-12);
    assert_near(schedule_rate(&drops, 151), 0.81, 1e-12);
    assert_near(schedule_rate(&(Schedule){SCHEDULE_LINEAR, .rate = 1, .steps = 100}, 26), 0.75, 1e-12);
    assert_near(schedule_rate(&(Schedule){SCHEDULE_CONSTANT, .rate = 3}, 9), 3, 1e-12);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tensors_have_pytorch_names_and_shapes),
        cmocka_unit_test(gradients_match_finite_differences),
        cmocka_unit_test(adamw_follows_its_definition),
        cmocka_unit_test(muon_evens_out_singular_values),
        cmocka_unit_test(a_team_gives_the_same_bits_as_one_thread),
        cmocka_unit_test(schedules_rise_and_fall),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
