// Both linearisations against finite differences: the fit's, and the one that noise and missing terms are tested on.
#include "core/pinn/fit/descents.h"
#include "core/pinn/noise/linearise.h"
#include "tests/support/pinn_solving.h"

enum { ROWS = 31, MOST_PARAMETERS = 100, MOST_RUNS = 2 };
#define TEXTS(...)                                                                                                     \
    (const char *const[]) {                                                                                            \
        __VA_ARGS__                                                                                                    \
    }
#define UNKNOWN(text, own)                                                                                             \
    { .name = (text), .guess = NAN, .min = -INFINITY, .max = INFINITY, .per_run = (own) }

// The linearisation must predict how the cost changes along each variable, nodes included.
static void compare_with_differences(Shooting *shooting, const Path *path) {
    Arena arena = {0};
    Objective objective;
    Linear here, there;
    assert_true(shooting_objective(shooting, path, &arena, &objective));
    linear_init(&here, shooting->problem, objective.blocks, objective.block_count, &arena);
    linear_init(&there, shooting->problem, objective.blocks, objective.block_count, &arena);
    double *x = path_x(path), *step = ARENA_NEW(&arena, double, here.size);
    assert_true(objective.linearise(objective.context, x, INFINITY, &here));
    for (size_t i = 0; i < here.size; i++) {
        double value = x[i], actual = 0, predicted = 0;
        for (int side = -1; side <= 1; side += 2) {
            step[i] = side * 1e-6 * step_unit(value, objective.typical[i]);
            x[i] = value + step[i];
            assert_true(objective.linearise(objective.context, x, 1e300, &there));
            actual += side * there.cost;
            predicted += side * linear_cost(&here, step);
        }
        require(fabs(actual - predicted) < 1e-4 * fabs(actual) + 1e-10 * here.cost && predicted != 0,
                "variable %zu of %s: %g, not %g", i, shooting->problem->source.equations[0], predicted, actual);
        x[i] = value;
        step[i] = 0;
    }
    arena_free(&arena);
}

static Shooting *create_shooting(PinnProblem *problem, const double *priors) {
    Shooting *shooting = shooting_create(problem, priors, NULL);
    descents_begin_rough(shooting);
    shooting->tolerance = 1e-11;
    shooting->firmness = 3;
    shooting->start_cells = shooting->most_cells;
    return shooting;
}

static void check_fit(PinnProblem *problem, const double *parameters, const double *priors) {
    Shooting *shooting = create_shooting(problem, priors);
    PinnCurve curves[MOST_RUNS];
    Path path = {0};
    for (int run = 0; run < problem->run_count; run++)
        curves[run] = smoother_curve(&shooting->smoothers[run]);
    path_lay(shooting, &path, parameters, &(Guide){curves, (double[]){1, 1, 1, 1}}, 2);
    assert_int_equal(path_segment_count(&path), 3 * problem->run_count);
    compare_with_differences(shooting, &path);
    path_free(&path);
    shooting_destroy(shooting);
}

// The conditions must pin the start. The design's arrays outlive the curves.
static void linearise_at(Shooting *shooting, const double *parameters, Linearisation *linear, Arena *arena) {
    PinnProblem *problem = shooting->problem;
    PinnNetwork *networks[MOST_RUNS] = {0};
    PinnCurve curves[MOST_RUNS];
    Path path = {0};
    shooting->marcher.cells_left = shooting->most_cells;
    path_lay(shooting, &path, parameters, &(Guide){0}, INFINITY);
    for (int run = 0; run < problem->run_count; run++) {
        networks[run] = path_draw(shooting, &path, run, &(PinnObstacle){0});
        curves[run] = pinn_network_curve(networks[run]);
    }
    assert_true(linearise(linear, &(FitPoint){.problem = problem, .curves = curves, .parameters = parameters}, arena));
    for (int run = 0; run < MOST_RUNS; run++)
        pinn_network_free(networks[run]);
    path_free(&path);
}

static void compare_column(const Design *design, const Design *moved, int parameter, double step) {
    for (int index = 0; index < design->series_count; index++) {
        const DesignSeries *series = &design->series[index];
        int width = design_width(design, series->run);
        double error = 0, size = 0;
        for (size_t row = 0; row < series->rows; row++) {
            double actual = (moved->series[index].signal[row] - series->signal[row]) / step, predicted = 0;
            for (int column = 0; column + 1 < width; column++)
                predicted += design_unknown(design, series->run, column) == parameter
                                 ? series->columns[row * width + column]
                                 : 0;
            error = fmax(error, fabs(actual - predicted));
            size = fmax(size, fabs(actual));
        }
        require(error <= 2e-3 * size + 1e-4, "parameter %d, series %d: off by %g of %g", parameter, index, error, size);
    }
}

static void check_design(PinnProblem *problem, double *parameters) {
    Arena arena = {0};
    Shooting *shooting = create_shooting(problem, NULL);
    Linearisation here, there;
    linearise_at(shooting, parameters, &here, &arena);
    for (int i = 0; i < problem->parameter_count; i++) {
        double value = parameters[i];
        parameters[i] += 1e-5;
        linearise_at(shooting, parameters, &there, &arena);
        compare_column(&here.design, &there.design, i, 1e-5);
        parameters[i] = value;
    }
    shooting_destroy(shooting);
    arena_free(&arena);
}

// The data need not obey the law. Each name is a series or an input, and each row has its own sigma.
static void check_source(const PinnSource *source, const char *const *names, size_t count) {
    Error error = {0};
    PinnProblem *problem = pinn_problem_parse(source, &error);
    assert_succeeds(problem, error);
    double times[ROWS], values[ROWS], sigmas[ROWS], parameters[MOST_PARAMETERS] = {0}, priors[MOST_PARAMETERS] = {0};
    for (int run = 0; run < problem->run_count; run++)
        for (size_t i = 0; i < count; i++) {
            for (int row = 0; row < ROWS; row++) {
                times[row] = row / 5.0;
                values[row] = cos(times[row] * (double)(i + 1) + run) + 0.1 * sin(row * row);
                sigmas[row] = 0.1 + 0.01 * row;
            }
            bool is_input = pinn_problem_find_input(problem, names[i]) != PINN_NONE;
            PinnRows rows = {.count = ROWS, .times = times, .values = values, .sigmas = is_input ? NULL : sigmas};
            assert_succeeds(pinn_problem_add_series(problem, run, names[i], &rows, &error), error);
        }
    assert_succeeds(pinn_problem_complete(problem, &error), error);
    for (int i = 0; i < problem->parameter_count; i++) {
        bool is_hidden = i < problem->unknown_count && problem->unknowns[i].role == PINN_HIDDEN;
        parameters[i] = is_hidden ? 0.02 * sin(i) : 0.5 + 0.2 * sin(i);
        priors[i] = is_hidden ? 0.1 : 0;
    }
    check_fit(problem, parameters, priors);
    check_design(problem, parameters);
    pinn_problem_free(problem);
}

TEST(nonlinear_implicit_and_switching_laws) {
    static const struct {
        Posed posed;
        Experiment experiment;
    } CASES[] = {
        {{{"x'' + c*x' + k*sin(x) = 0"}, .domain = {0, 6}, {"c", "k"}}, {{0.2, 9}, {{2}}, {"x", "x'", "x''"}, 40, 0.1}},
        {{{"x' = a*x - b*x*y", "y' = x*y/4 - y"}, {"y(0) = 2*b", "x(5)*y(5) = a"}, {0, 6}, {"a", "b"}},
         {{1.1, 0.4}, {{3}, {0.8}}, .count = 40, 0.1}},
        {{{"x'' + f*sign(x') + k*x = 0"}, .domain = {0, 6}, {"f", "k"}}, {{0.3, 9}, {{1, -0.1}}, .count = 40, 0.02}},
        {{{"x' = -max(x, b) + F*sign(t - on)"}, .domain = {0, 6}, {"b", "F", "on"}},
         {{0.2, 1, 2.3}, {{2}}, .count = 40, 0.05}},
        {{{"x'' + m*y'' = -x", "y'' + y'^3 = x - y"}, .domain = {0, 6}, {"m"}},
         {{0.3}, {{1}, {0.5}}, {"x", "y"}, 40, 0.05}},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        PinnProblem *problem = pose(&CASES[i].posed);
        add_measurements(problem, &CASES[i].posed, &CASES[i].experiment);
        complete(problem, NULL);
        check_fit(problem, CASES[i].experiment.truth, NULL);
        pinn_problem_free(problem);
    }
}

TEST(runs_definitions_and_sensors) {
    PinnSource source = {.equations = TEXTS("m*x'' + c*x' + sin(x - rest) = 0"),
                         .equation_count = 1,
                         .conditions = TEXTS("x(0) = start", "x'(0) = c"),
                         .condition_count = 2,
                         .unknowns =
                             (PinnUnknownSource[]){UNKNOWN("rest", true), UNKNOWN("c", false), UNKNOWN("start", true),
                                                   UNKNOWN("full", false), UNKNOWN("drift", false)},
                         .unknown_count = 5,
                         .definitions = &(PinnFormula){"light", "full*cos(x)^2 + x''"},
                         .definition_count = 1,
                         .sensors = &(PinnFormula){"x", "x + drift*t"},
                         .sensor_count = 1,
                         .runs = (PinnRunSource[]){{.constants = &(PinnConstant){"m", 1}, .constant_count = 1},
                                                   {.constants = &(PinnConstant){"m", 0.3}, .constant_count = 1}},
                         .run_count = 2};
    check_source(&source, TEXTS("x", "light"), 2);
}

TEST(inputs_and_found_terms) {
    PinnSource source = {.equations = TEXTS("x'' + c*(x' - u') + x = g*v + w*x + ?"),
                         .equation_count = 1,
                         .conditions = TEXTS("x(0) = 1", "x'(0) = 0"),
                         .condition_count = 2,
                         .unknowns = (PinnUnknownSource[]){UNKNOWN("c", false), UNKNOWN("g", false)},
                         .unknown_count = 2,
                         .inputs = (PinnInputSource[]){{"u", PINN_SMOOTH}, {"v", PINN_HOLD}, {"w", PINN_LINEAR}},
                         .input_count = 3,
                         .terms = (PinnTerm[]){{0, "-x^3"}, {0, "-x'*abs(x')"}},
                         .term_count = 2};
    check_source(&source, TEXTS("x", "u", "v", "w"), 4);
}

TEST(high_orders_and_friction) {
    PinnSource source = {.equations = TEXTS("x'''' + a*x''' + 3*x'' + x' + x = y", "y'' + f*sign(y')/5 + 4*y = 0"),
                         .equation_count = 2,
                         .conditions =
                             TEXTS("x(0) = 1", "x'(0) = 0", "x''(0) = a", "x'''(0) = 0", "y(0) = 1", "y'(0) = 1"),
                         .condition_count = 6,
                         .unknowns = (PinnUnknownSource[]){UNKNOWN("a", false), UNKNOWN("f", false)},
                         .unknown_count = 2};
    check_source(&source, TEXTS("y", "x"), 2);
}

TEST(functions_with_their_priors) {
    for (int arguments = 1; arguments <= 2; arguments++) {
        Arena arena = {0};
        double points[400];
        for (size_t i = 0; i < COUNT_OF(points); i++)
            points[i] = 2 * sin((double)(i * i));
        PinnFunction function = {.name = "f", .arguments = arguments};
        assert_true(pinn_function_place(&function, points, 200, &arena));
        PinnSource source = {.equations = TEXTS(arguments == 1 ? "x'' + x + f(x') = 0" : "x'' + f(x, x') = 0"),
                             .equation_count = 1,
                             .conditions = TEXTS("x(0) = 1", "x'(0) = 0"),
                             .condition_count = 2,
                             .functions = &function,
                             .function_count = 1};
        check_source(&source, TEXTS("x"), 1);
        arena_free(&arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nonlinear_implicit_and_switching_laws),
        cmocka_unit_test(runs_definitions_and_sensors),
        cmocka_unit_test(inputs_and_found_terms),
        cmocka_unit_test(high_orders_and_friction),
        cmocka_unit_test(functions_with_their_priors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
