#include <stdio.h>

#include "core/pinn/problem/evaluate.h"
#include "tests/support/test.h"

#define LIST(member, count, Type, ...)                                                                                 \
    .member = (const Type[]){__VA_ARGS__}, .count = sizeof((const Type[]){__VA_ARGS__}) / sizeof(Type)
#define EQUATIONS(...) LIST(equations, equation_count, char *, __VA_ARGS__)
#define CONDITIONS(...) LIST(conditions, condition_count, char *, __VA_ARGS__)
#define CONSTANTS(...) LIST(constants, constant_count, PinnConstant, __VA_ARGS__)
#define UNKNOWNS(...) LIST(unknowns, unknown_count, PinnUnknownSource, __VA_ARGS__)
#define DEFINITIONS(...) LIST(definitions, definition_count, PinnFormula, __VA_ARGS__)
#define INPUTS(...) LIST(inputs, input_count, PinnInputSource, __VA_ARGS__)
#define FUNCTIONS(...) LIST(functions, function_count, PinnFunction, __VA_ARGS__)
#define RUNS(...) LIST(runs, run_count, PinnRunSource, __VA_ARGS__)
#define FREE(name)                                                                                                     \
    { name, NAN, -INFINITY, INFINITY }
#define OWN(name)                                                                                                      \
    { name, NAN, -INFINITY, INFINITY, true }

static const double TIMES[] = {0, 1, 2, 3, 4, 5};
static const PinnRows RAMP = {.count = 6, .times = TIMES, .values = TIMES};

static PinnProblem *parse(const PinnSource *source) {
    Error error = {0};
    PinnProblem *problem = pinn_problem_parse(source, &error);
    require(problem, "%s: %s", error.pointer, error.message);
    return problem;
}

static void measure_all_runs(PinnProblem *problem, const char *name) {
    Error error = {0};
    for (int run = 0; run < problem->run_count; run++)
        assert_succeeds(pinn_problem_add_series(problem, run, name, &RAMP, &error), error);
    assert_succeeds(pinn_problem_complete(problem, &error), error);
}

static double value_of(const PinnProblem *problem, Expression formula, int run, double time, const double *states,
                       const double *parameters) {
    double value = NAN;
    assert_true(pinn_evaluate(problem, &formula, 1, &(PinnPoints){run, 1, &time, states, parameters}, &value));
    return value;
}

TEST(states_and_orders_come_from_the_primes) {
    PinnProblem *problem = parse(&(PinnSource){EQUATIONS("θ″″(t) = y′ - θ", "m*y'' + y' = θ"), CONSTANTS({"m", 0})});
    assert_int_equal(problem->state_count, 2);
    assert_string_equal(problem->states[0].name, "θ");
    assert_int_equal(problem->states[0].order, 4);
    assert_int_equal(problem->states[1].order, 1);
    assert_int_equal(problem->orders, 5);
    pinn_problem_free(problem);
}

TEST(mistakes_name_their_field_and_cause) {
    const struct {
        PinnSource source;
        const char *pointer, *part;
        int character;
    } cases[] = {
        {{EQUATIONS("x'' + omga*x = 0"), UNKNOWNS(FREE("omega"))}, "/equations/0", "did you mean \"omega\"", 7},
        {{EQUATIONS("x' = k(x - 1)"), UNKNOWNS(FREE("k"))}, "/equations/0", "k*(…)", 6},
        {{EQUATIONS("x' = k(x - 1)")}, "/equations/0", "k*(…)", 6},
        {{EQUATIONS("x'' + cx' + x = 0")}, "/equations/0", "write c*x'", 7},
        {{EQUATIONS("x'' + kx = 0"), UNKNOWNS(FREE("k"))}, "/equations/0", "write k*x", 7},
        {{EQUATIONS("mx'' + x = 0"), CONSTANTS({"m", 2})}, "/equations/0", "write m*x", 8},
        {{EQUATIONS("x' = k*sin x"), UNKNOWNS(FREE("k"))}, "/equations/0", "sin(…)", 8},
        {{EQUATIONS("x' = x(1)")}, "/equations/0", "conditions", 6},
        {{EQUATIONS("x' = y", "y = 2*x")}, "/equations/0", "to definitions", 6},
        {{EQUATIONS("x = 1")}, "/equations/0", "no derivative"},
        {{EQUATIONS("x' = y'")}, "/equations", "one equation for each state"},
        {{EQUATIONS("x' + y' = 0", "x = y")}, "/equations/1", "highest derivative"},
        {{EQUATIONS("x' = k'"), UNKNOWNS(FREE("k"))}, "/equations/0", "it is a state", 6},
        {{EQUATIONS("x' = k"), UNKNOWNS(FREE("k")), CONSTANTS({"k", 1})}, "/unknowns", "both"},
        {{EQUATIONS("x' = k"), UNKNOWNS({"k", NAN, 2, 1})}, "/unknowns/k/min", "below its max"},
        {{EQUATIONS("x' = x"), CONSTANTS({"pi", 3})}, "/constants", "already has a meaning"},
        {{EQUATIONS("x' = x"), CONDITIONS("x = 1")}, "/conditions/0", "fixed time", 1},
        {{EQUATIONS("x' = x"), CONDITIONS("x(0) = x(1)")}, "/conditions/0", "one time only", 8},
        {{EQUATIONS("x' = x"), CONDITIONS("y(0) = 1")}, "/conditions/0", "not a state", 1},
        {{EQUATIONS("x' = x"), CONDITIONS("x(0) = ?")}, "/conditions/0", "equation only", 8},
        {{EQUATIONS("x' = ? + ?")}, "/equations/0", "one ?", 10},
        {{EQUATIONS("x' = x"), LIST(references, reference_count, PinnFormula, {"x", "exp(x)"})},
         "/reference/x",
         "is a state",
         5},
        {{EQUATIONS("x' = a"), DEFINITIONS({"a", "b"}, {"b", "2*a"})}, "/definitions/a", "itself by way of b"},
        {{EQUATIONS("x' = a"), DEFINITIONS({"a", "b"}, {"b", "2*q"})}, "/definitions/b", "not defined", 3},
        {{EQUATIONS("x' = a"), DEFINITIONS({"a", "x"}, {"j", "x'''"})}, "/definitions/j", "cannot use"},
        {{EQUATIONS("x' = f(x, t, x)"), FUNCTIONS({"f"})}, "/equations/0", "f has more than two", 6},
        {{EQUATIONS("x' = f(x) + f(x, t)"), FUNCTIONS({"f"})}, "/equations/0", "elsewhere", 13},
        {{EQUATIONS("x' = x"), FUNCTIONS({"f"})}, "/functions", "no formula uses"},
        {{EQUATIONS("x' = u'"), INPUTS({"u", PINN_HOLD})}, "/equations/0", "input u", 6},
        {{EQUATIONS("x' = m"), RUNS({"a", CONSTANTS({"m", 1})}, {"b"})}, "/runs/1/constants", "run \"b\": it lacks"},
        {{EQUATIONS("x' = 1"), RUNS({"a"}, {NULL, CONDITIONS("x = 1")})}, "/runs/1/conditions/0", "run 1: ", 1},
        {{EQUATIONS("x' = 1"), RUNS({"a"}, {"a"})}, "/runs/1/name", "two runs"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Error error = {0};
        assert_null(pinn_problem_parse(&cases[i].source, &error));
        assert_contains(error.message, cases[i].part);
        assert_string_equal(error.pointer, cases[i].pointer);
        require(error.character == cases[i].character, "%s: at %d", error.message, error.character);
    }
}

TEST(data_are_sorted_and_cut_to_the_domain) {
    PinnProblem *problem = parse(&(PinnSource){EQUATIONS("x' = -x")});
    Error error = {0};
    PinnRows rows = {5, (double[]){3, 1, 9, 2, NAN}, (double[]){30, 10, 90, NAN, 0}, (double[]){0.3, 0.1, 0.9, NAN, 0}};
    assert_succeeds(pinn_problem_add_series(problem, 0, "x′", &rows, &error), error);
    assert_succeeds(pinn_problem_set_domain(problem, 0, 0, 5, &error), error);
    assert_succeeds(pinn_problem_complete(problem, &error), error);
    const PinnSeries *series = problem->runs[0].series;
    assert_int_equal(problem->observables[series->observable].order, 1);
    assert_string_equal(problem->observables[series->observable].name, "x'");
    assert_int_equal(series->count, 2);
    assert_memory_equal(series->values, ((double[]){10, 30}), 2 * sizeof(double));
    assert_memory_equal(series->sigmas, ((double[]){0.1, 0.3}), 2 * sizeof(double));
    assert_memory_equal(series->rows, ((uint32_t[]){1, 0}), 2 * sizeof(uint32_t));
    pinn_problem_free(problem);
}

TEST(an_incomplete_problem_is_refused) {
    const struct {
        PinnSource source;
        double start, end;
        const char *series, *pointer, *part;
    } cases[] = {
        {{EQUATIONS("x'' = -x"), CONDITIONS("x(0) = 1")}, 0, 1, NULL, "/conditions", "too few"},
        {{EQUATIONS("x' = -x"), CONDITIONS("x(2) = 1")}, 0, 1, NULL, "/conditions/0", "outside"},
        {{EQUATIONS("x' = -x"), CONDITIONS("x(0) = 1")}, 1, 0, NULL, "/domain", "before its end"},
        {{EQUATIONS("x' = -x"), CONDITIONS("x(1e18) = 1")}, 1e18, 1e18 + 1e3, NULL, "/domain", "too close"},
        {{EQUATIONS("x' = x"), UNKNOWNS(FREE("k")), DEFINITIONS({"y", "k*x"})}, 0, 5, "x", "/unknowns", "no part"},
        {{EQUATIONS("x' = u"), CONDITIONS("x(0) = 1"), INPUTS({"u"})}, 0, 6, "u", "/data", "input u runs from"},
        {{EQUATIONS("x' = u"), INPUTS({"u"})}, 0, 5, "x", "/data", "input u has no values"},
        {{EQUATIONS("x' = x"), RUNS({"a"}, {"b"})}, 0, 5, "x", "/runs/1/data", "run \"b\": it has no data"},
        {{EQUATIONS("x' = ?"), CONDITIONS("x(0) = 1")}, 0, 5, NULL, "/data", "measurements"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        PinnProblem *problem = parse(&cases[i].source);
        Error error = {0};
        assert_true(!cases[i].series || pinn_problem_add_series(problem, 0, cases[i].series, &RAMP, &error));
        assert_false(pinn_problem_set_domain(problem, 0, cases[i].start, cases[i].end, &error) &&
                     pinn_problem_complete(problem, &error));
        assert_string_equal(error.pointer, cases[i].pointer);
        assert_contains(error.message, cases[i].part);
        pinn_problem_free(problem);
    }
}

TEST(each_run_has_its_constants_conditions_and_unknowns) {
    PinnProblem *problem =
        parse(&(PinnSource){EQUATIONS("m*x'' + force = 0"), DEFINITIONS({"force", "k*(x - rest)"}, {"w", "sqrt(k/m)"}),
                            CONSTANTS({"m", 2}), UNKNOWNS(OWN("rest"), FREE("k")), CONDITIONS("x(0) = 1", "x'(m) = 0"),
                            RUNS({"light"}, {"heavy", CONSTANTS({"m", 4}), CONDITIONS("force(0) = 3")})});
    measure_all_runs(problem, "force");
    assert_int_equal(problem->parameter_count, 3);
    const double parameters[] = {16, 0.5, 0.25}, states[] = {1, 0, 3};
    assert_near(value_of(problem, problem->residuals[0], 0, 0, states, parameters), 6 + 8, 0);
    assert_near(value_of(problem, problem->residuals[0], 1, 0, states, parameters), 12 + 12, 0);
    assert_true(problem->definitions[1].is_derived && !problem->definitions[0].is_derived);
    assert_near(value_of(problem, problem->definitions[1].formula, 1, 0, NULL, parameters), 2, 0);
    const PinnRun *heavy = &problem->runs[1];
    assert_int_equal(heavy->condition_count, 2);
    assert_string_equal(heavy->conditions[0].text, "force(0) = 3");
    assert_near(heavy->conditions[1].time, 4, 0);
    assert_near(problem->runs[0].conditions[1].time, 2, 0);
    pinn_problem_free(problem);
}

TEST(inputs_are_interpolated_as_asked) {
    const double times[] = {0, 0.5, 2, 2.25, 4, 7}, at[] = {6, 0.2, 2, 3, 7};
    double cubic[6], values[5];
    for (int i = 0; i < 6; i++)
        cubic[i] = pow(times[i], 3) - 2 * times[i];
    Arena arena = {0};
    PinnInput input;
    for (size_t count = 4; count <= 6; count++)
        for (int order = 0; order < PINN_INPUT_ORDERS; order++) {
            assert_true(pinn_input_init(&input, PINN_SMOOTH, times, cubic, count, &arena));
            pinn_input_evaluate(&input, order, at, 5, values);
            for (int i = 0; i < 5; i++) {
                double exact[] = {pow(at[i], 3) - 2 * at[i], 3 * at[i] * at[i] - 2, 6 * at[i]};
                assert_near(values[i], exact[order], 1e-10);
            }
        }
    assert_true(pinn_input_init(&input, PINN_HOLD, times, (double[]){1, 1, 3, 4, 5, 6}, 6, &arena));
    pinn_input_evaluate(&input, 0, at, 5, values);
    assert_memory_equal(values, ((double[]){5, 1, 3, 4, 6}), sizeof values);
    assert_true(!pinn_input_breaks_at(&input, 1) && pinn_input_breaks_at(&input, 2));
    input.between = PINN_LINEAR;
    pinn_input_evaluate(&input, 0, at, 1, values);
    assert_near(values[0], 5 + 2.0 / 3, 1e-14);
    arena_free(&arena);
}

TEST(a_derived_problem_keeps_the_data_and_the_values) {
    PinnProblem *problem = parse(&(PinnSource){EQUATIONS("x'' + b*x = ?"), UNKNOWNS(FREE("b")), RUNS({"a"}, {"c"})});
    measure_all_runs(problem, "x");
    Arena arena = {0};
    PinnSource source = problem->source;
    assert_true(pinn_source_add_term(&source, 0, pinn_source_add_unknown(&source, "b", &arena), "x - 1", &arena));
    assert_true(pinn_source_add_to_sensor(&source, "x", pinn_source_add_unknown(&source, "d", &arena), "t", &arena));
    assert_true(pinn_source_make_per_run(&source, 0, &arena));
    source.terms = &(PinnTerm){0, "x^3"};
    source.term_count = 1;
    assert_string_equal(source.equations[0], "x'' + b*x + b2*(x - 1) = ?");
    Error error = {0};
    PinnProblem *derived = pinn_problem_derive(problem, &source, &error);
    arena_free(&arena);
    assert_succeeds(derived, error);
    assert_ptr_equal(derived->runs[1].series[0].values, problem->runs[1].series[0].values);
    double carried[5], states[] = {2, 0, 0};
    pinn_problem_carry(problem, (double[]){7}, derived, carried);
    assert_memory_equal(carried, ((double[]){0, 0, 0, 7, 7}), sizeof carried);
    const double parameters[] = {100, 0.5, 10, 7, 3};
    assert_near(value_of(derived, derived->residuals[0], 1, 0, states, parameters), 6 + 100 - 80, 0);
    assert_near(value_of(derived, derived->observables[0].formula, 1, 4, states, parameters), 4, 0);
    assert_false(derived->observables[0].is_direct);
    pinn_problem_free(derived);
    pinn_problem_free(problem);
}

TEST(a_function_is_the_same_in_formulas_and_in_numbers) {
    PinnProblem *problem = parse(&(PinnSource){EQUATIONS("x'' + f(x, x') - g(x') = 0"), FUNCTIONS({"f"}, {"g"})});
    measure_all_runs(problem, "x");
    assert_true(problem->source.functions[1].is_zero_at_zero);
    assert_int_equal(problem->parameter_count, 3 + 1);
    Arena arena = {0};
    PinnSource source = problem->source;
    double points[400], weights[200], basis[200], states[] = {0.3, 2, 0}, expected = 0;
    for (int i = 0; i < 400; i++)
        points[i] = 1 + 3 * sin(i * i);
    for (int i = 0; i < 2; i++) {
        PinnFunction function = source.functions[i];
        assert_true(pinn_function_place(&function, points, 200, &arena));
        assert_true(pinn_source_set_function(&source, i, &function, &arena));
    }
    Error error = {0};
    PinnProblem *placed = pinn_problem_derive(problem, &source, &error);
    assert_succeeds(placed, error);
    pinn_problem_carry(problem, (double[]){1, 2, 3, 4}, placed, weights);
    assert_near(value_of(placed, placed->residuals[0], 0, 0, states, weights), 1 + 0.6 + 6 - 8, 1e-12);
    int second = pinn_problem_first_weight(placed, 1);
    pinn_function_basis(&source.functions[0], states, basis);
    pinn_function_basis(&source.functions[1], states + 1, basis + second);
    for (int i = 0; i < placed->parameter_count; i++)
        expected += (weights[i] = cos(i)) * (i < second ? basis[i] : -basis[i]);
    assert_near(value_of(placed, placed->residuals[0], 0, 0, states, weights), expected, 1e-12);
    arena_free(&arena);
    pinn_problem_free(placed);
    pinn_problem_free(problem);
}

TEST(a_function_keeps_its_shape_on_other_units) {
    Arena arena = {0};
    PinnFunction wide = {"f", 1}, narrow = {"f", 1};
    assert_true(pinn_function_place(&wide, (double[]){-3, 0, 3}, 3, &arena));
    assert_true(pinn_function_place(&narrow, (double[]){-2, -1, 2.5}, 3, &arena));
    double weights[40] = {1, 2, [12] = 3, [20] = -5}, carried[40], values[2] = {0}, basis[40];
    pinn_function_carry(&wide, weights, &narrow, carried);
    for (int which = 0; which < 2; which++) {
        pinn_function_basis(which ? &narrow : &wide, (double[]){0.37}, basis);
        for (int i = 0; i < pinn_function_weight_count(&wide); i++)
            values[which] += basis[i] * (which ? carried : weights)[i];
    }
    assert_near(values[1], values[0], 1e-3);
    arena_free(&arena);
}

TEST(the_largest_problem_has_a_sparse_jacobian) {
    enum { STATES = PINN_MAX_FREEDOM, EACH = PINN_MAX_UNKNOWNS / STATES };
    static char equations[STATES][100], names[PINN_MAX_UNKNOWNS][8];
    static PinnUnknownSource unknowns[PINN_MAX_UNKNOWNS];
    const char *texts[STATES];
    for (int i = 0; i < PINN_MAX_UNKNOWNS; i++) {
        snprintf(names[i], sizeof names[i], "p%d", i);
        unknowns[i] = (PinnUnknownSource)FREE(names[i]);
    }
    for (int i = 0, p = 0; i < STATES; i++, p += EACH) {
        snprintf(equations[i], sizeof equations[i], "x%d' = p%d*x%d + p%d*sin(p%d*t + p%d) + p%d", i, p,
                 (i + 1) % STATES, p + 1, p + 2, p + 3, p + 4);
        texts[i] = equations[i];
    }
    PinnProblem *problem = parse(&(PinnSource){
        .equations = texts, .equation_count = STATES, .unknowns = unknowns, .unknown_count = PINN_MAX_UNKNOWNS});
    Arena arena = {0};
    Jacobian jacobian;
    assert_true(pinn_compile(problem, problem->residuals, STATES, &arena, &jacobian));
    assert_int_equal(jacobian.first[STATES], STATES * (2 + EACH));
    arena_free(&arena);
    pinn_problem_free(problem);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(states_and_orders_come_from_the_primes),
        cmocka_unit_test(mistakes_name_their_field_and_cause),
        cmocka_unit_test(data_are_sorted_and_cut_to_the_domain),
        cmocka_unit_test(an_incomplete_problem_is_refused),
        cmocka_unit_test(each_run_has_its_constants_conditions_and_unknowns),
        cmocka_unit_test(inputs_are_interpolated_as_asked),
        cmocka_unit_test(a_derived_problem_keeps_the_data_and_the_values),
        cmocka_unit_test(a_function_is_the_same_in_formulas_and_in_numbers),
        cmocka_unit_test(a_function_keeps_its_shape_on_other_units),
        cmocka_unit_test(the_largest_problem_has_a_sparse_jacobian),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
