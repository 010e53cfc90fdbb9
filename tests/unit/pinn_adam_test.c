#include "core/pinn/classic/judge.h"
#include "tests/support/floats.h"
#include "tests/support/test.h"

// A nonlinear system with everything the loss can hold: unknowns, mixed conditions, and weighted data on derivatives.
static PinnProblem *awkward_problem(size_t rows) {
    const char *equations[] = {"x'' + c*x'*y + k*sin(x) = cos(3*t) + k*u", "y' = x - y^2/k"};
    const char *conditions[] = {"x(0) = 1", "x'(1) + 2*y(1) = v"};
    PinnUnknownSource unknowns[] = {{"c", 0.3, 0.25, 0.35}, {"k", 2, 0, INFINITY}, {"v", NAN, -INFINITY, INFINITY}};
    PinnSource source = {equations,
                         conditions,
                         .unknowns = unknowns,
                         .equation_count = 2,
                         .condition_count = 2,
                         .unknown_count = 3,
                         .inputs = &(PinnInputSource){"u"},
                         .input_count = 1};
    Error error = {0};
    PinnProblem *problem = pinn_problem_parse(&source, &error);
    assert_succeeds(problem, error);
    Arena arena = {0};
    double *times = ARENA_NEW(&arena, double, rows), *values = ARENA_NEW(&arena, double, rows);
    for (size_t i = 0; i < rows; i++) {
        times[i] = floor(evenly_spaced(0, 100, rows, i)) / 50; // some repeat
        values[i] = cos(times[i]);
    }
    const char *series[] = {"x", "y", "x'", "x''"};
    for (size_t i = 0; i < COUNT_OF(series); i++)
        assert_succeeds(pinn_problem_add_series(problem, 0, series[i],
                                                &(PinnRows){rows - i, times + i, values, .sigma = 0.5 * (double)i},
                                                &error),
                        error);
    assert_succeeds(pinn_problem_add_series(problem, 0, "u", &(PinnRows){rows, times, values}, &error), error);
    assert_succeeds(pinn_problem_complete(problem, &error), error);
    arena_free(&arena);
    return problem;
}

static PinnProblem *first_order_problem(const char *equation) {
    PinnSource source = {&equation, (const char *[]){"x(0) = 1"}, .equation_count = 1, .condition_count = 1};
    Error error = {0};
    PinnProblem *problem = pinn_problem_parse(&source, &error);
    assert_succeeds(
        problem && pinn_problem_set_domain(problem, 0, 0, 2, &error) && pinn_problem_complete(problem, &error), error);
    return problem;
}

static AdamTrainer *trainer_for(PinnProblem *problem, PerceptronShape shape, const Kernels *kernels) {
    shape.states = problem->state_count;
    Error error = {0};
    AdamTrainer *trainer = adam_create(problem, &(AdamOptions){shape, 45, 1e-2, 0.7, 5}, kernels, &error);
    assert_succeeds(trainer, error);
    return trainer;
}

static void train(AdamTrainer *trainer, int steps, Team *team) {
    Error error = {0};
    AdamLoss loss;
    for (int step = 1; step <= steps; step++)
        assert_succeeds(adam_step(trainer, step, team, &loss, &error), error);
}

static void release(AdamTrainer *trainer) {
    pinn_problem_free(trainer->problem);
    adam_destroy(trainer);
}

static double loss_of(void *context) {
    AdamTrainer *trainer = context;
    parameters_refresh(&trainer->network.parameters, NULL);
    return adam_gradient(trainer, NULL).total;
}

static void check_gradients(AdamTrainer *trainer) {
    Parameters *parameters = &trainer->network.parameters;
    adam_gradient(trainer, NULL);
    const float *gradient = arena_copy(&trainer->arena, trainer->gradients.shards, parameters->size, sizeof(float));
    for (const Parameter *tensor = parameters->tensors; tensor < parameters->tensors + parameters->count; tensor++)
        assert_gradient(tensor->name, loss_of, trainer, parameters->values + tensor->offset, gradient + tensor->offset,
                        parameter_size(tensor));
    release(trainer);
}

TEST(gradients_match_finite_differences) {
    const PerceptronShape shapes[] = {
        {ACTIVATION_TANH, 2, {32, 32}},
        {ACTIVATION_SIN, 3, {19, 5, 37}},
        {ACTIVATION_TANH, 1, {7}},
    };
    EACH_ISA(kernels) {
        for (size_t i = 0; i < COUNT_OF(shapes); i++) {
            check_gradients(trainer_for(awkward_problem(150), shapes[i], kernels));
            check_gradients(trainer_for(first_order_problem("x' = -x*t"), shapes[i], kernels));
        }
    }
}

TEST(the_curve_carries_its_own_derivatives) {
    const double h = 1e-2, times[] = {0.7 - h, 0.7, 0.7 + h};
    for (Activation activation = ACTIVATION_TANH; activation <= ACTIVATION_SIN; activation++) {
        AdamTrainer *trainer =
            trainer_for(awkward_problem(20), (PerceptronShape){activation, 2, {20, 9}}, kernels_for(ISA_BASELINE));
        train(trainer, 50, NULL);
        double values[3][2][JET_ORDERS];
        PinnCurve curve = perceptron_curve(&trainer->network);
        curve.evaluate(curve.model, times, 3, &values[0][0][0]);
        for (int i = 0; i < 2; i++)
            for (int order = 1; order < JET_ORDERS; order++)
                assert_near(values[1][i][order], (values[2][i][order - 1] - values[0][i][order - 1]) / (2 * h), 1e-3);
        release(trainer);
    }
}

TEST(the_loss_is_the_stated_one) {
    AdamTrainer *trainer = trainer_for(first_order_problem("x' = -x*t"), (PerceptronShape){ACTIVATION_TANH, 2, {8, 8}},
                                       kernels_for(ISA_BASELINE));
    PinnCurve curve = perceptron_curve(&trainer->network);
    double physics = 0, x[JET_ORDERS];
    for (int i = 44; i >= 0; i--) {
        double t = evenly_spaced(0, 2, 45, i);
        curve.evaluate(curve.model, &t, 1, x);
        physics += pow(x[1] + x[0] * t, 2) / 45;
    }
    AdamLoss loss = adam_gradient(trainer, NULL);
    assert_near(loss.physics, physics, 1e-6);
    assert_near(loss.data, pow(x[0] - 1, 2), 1e-6);
    assert_near(loss.total, loss.data + 0.7 * loss.physics, 1e-12);
    release(trainer);
}

TEST(it_solves_an_easy_equation_on_each_instruction_set) {
    EACH_ISA(kernels) {
        AdamTrainer *trainer =
            trainer_for(first_order_problem("x' = -x*t"), (PerceptronShape){ACTIVATION_TANH, 2, {12, 12}}, kernels);
        train(trainer, 600, NULL);
        PinnCurve curve = perceptron_curve(&trainer->network);
        double x[JET_ORDERS];
        curve.evaluate(curve.model, (double[]){1}, 1, x);
        assert_near(x[0], exp(-0.5), 0.02);
        Error error = {0};
        AdamVerdict verdict = {0};
        assert_succeeds(adam_judge(trainer, &verdict, &error), error);
        assert_int_equal(verdict.judgement.verdict, PINN_OK);
        adam_verdict_free(&verdict);
        release(trainer);
    }
}

TEST(any_team_gives_the_same_bits_within_the_bounds) {
    Error error = {0};
    Team *team = team_create();
    team_resize(team, 3);
    AdamTrainer *trainers[2];
    for (int i = 0; i < 2; i++) {
        trainers[i] =
            trainer_for(awkward_problem(900), (PerceptronShape){ACTIVATION_TANH, 2, {40, 40}}, kernels_select(&error));
        train(trainers[i], 20, i == 0 ? NULL : team);
    }
    assert_true(trainers[0]->gradients.count > 1);
    const Parameters *alone = &trainers[0]->network.parameters;
    assert_memory_equal(alone->values, trainers[1]->network.parameters.values, alone->size * sizeof(float));
    assert_near(adam_unknown(trainers[0], 0), 0.3, 0.05 + 1e-12);
    assert_true(fabs(adam_unknown(trainers[0], 2) - 1) > 0.01);
    release(trainers[0]);
    release(trainers[1]);
    team_destroy(team);
}

TEST(a_loss_that_is_not_finite_fails_the_step) {
    AdamTrainer *trainer = trainer_for(first_order_problem("x' = log(x - 100)"),
                                       (PerceptronShape){ACTIVATION_TANH, 1, {4}}, kernels_for(ISA_BASELINE));
    Error error = {0};
    AdamLoss loss;
    assert_false(adam_step(trainer, 1, NULL, &loss, &error));
    assert_int_equal(error.code, ERROR_DIVERGED);
    assert_contains(error.message, "step 1");
    release(trainer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gradients_match_finite_differences),
        cmocka_unit_test(the_curve_carries_its_own_derivatives),
        cmocka_unit_test(the_loss_is_the_stated_one),
        cmocka_unit_test(it_solves_an_easy_equation_on_each_instruction_set),
        cmocka_unit_test(any_team_gives_the_same_bits_within_the_bounds),
        cmocka_unit_test(a_loss_that_is_not_finite_fails_the_step),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
