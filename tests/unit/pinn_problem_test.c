#include "tests/support/pinn_solving.h"

TEST(states_and_orders_come_from_the_primes) {
    PinnProblem *problem = pose(&(Posed){{"θ″(t) = y′ - θ", "m*y'' + y' = θ"}, .constants = {{"m", 0}}});
    assert_int_equal(problem->state_count, 2);
    assert_string_equal(problem->states[0].name, "θ");
    assert_int_equal(problem->states[0].order, 2);
    assert_int_equal(problem->states[1].order, 1);
    pinn_problem_free(problem);
}

TEST(mistakes_name_their_field_and_cause) {
    static const struct {
        Posed posed;
        const char *pointer, *part;
        int character;
    } CASES[] = {
        {{{"x'' + omga*x = 0"}, .unknowns = {"omega"}}, "/equations/0", "did you mean \"omega\"", 7},
        {{{"x''' = x"}}, "/equations/0", "add a state", 1},
        {{{"x' = k(x - 1)"}, .unknowns = {"k"}}, "/equations/0", "write * to multiply", 6},
        {{{"x' = erf(x)"}}, "/equations/0", "not a function", 6},
        {{{"x' = x(1)"}}, "/equations/0", "conditions", 6},
        {{{"x = 1"}}, "/equations/0", "no derivative"},
        {{{"x' = y'"}}, "/equations", "one equation for each state"},
        {{{"x' + y' = 0", "x = y"}}, "/equations/1", "highest derivative"},
        {{{"x' = k'"}, .unknowns = {"k"}}, "/equations/0", "it is a state", 6},
        {{{"x' = x"}, .unknowns = {"k"}}, "/unknowns", "plays no part"},
        {{{"x' = k"}, .unknowns = {"k"}, .constants = {{"k", 1}}}, "/unknowns", "both"},
        {{{"x' = x"}, .constants = {{"pi", 3}}}, "/constants", "already has a meaning"},
        {{{"x' = x"}, {"x = 1"}}, "/conditions/0", "fixed time", 1},
        {{{"x' = x"}, {"x(0) = x(1)"}}, "/conditions/0", "one time only", 8},
        {{{"x' = x"}, {"y(0) = 1"}}, "/conditions/0", "not a state", 1},
        {{{"x' = x"}, .reference = {"x", "exp(x)"}}, "/reference/x", "is a state", 5},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Error error = {0};
        assert_null(try_pose(&CASES[i].posed, &error));
        assert_contains(error.message, CASES[i].part);
        assert_string_equal(error.pointer, CASES[i].pointer);
        assert_int_equal(error.character, CASES[i].character);
    }
}

TEST(data_are_sorted_and_cut_to_the_domain) {
    PinnProblem *problem = pose(&(Posed){{"x' = -x"}});
    Error error = {0};
    assert_succeeds(pinn_problem_add_series(problem, "x'", (double[]){3, 1, 9, 2, NAN}, (double[]){30, 10, 90, NAN, 0},
                                            5, 0, &error),
                    error);
    assert_succeeds(pinn_problem_complete(problem, (double[]){0, 5}, &error), error);
    assert_int_equal(problem->series[0].order, 1);
    assert_int_equal(problem->series[0].count, 2);
    assert_memory_equal(problem->series[0].values, ((double[]){10, 30}), 2 * sizeof(double));
    pinn_problem_free(problem);
}

TEST(an_incomplete_problem_is_refused) {
    static const struct {
        Posed posed;
        const char *pointer;
    } CASES[] = {{{{"x'' = -x"}, {"x(0) = 1"}, {0, 1}}, "/conditions"},
                 {{{"x' = -x"}, {"x(2) = 1"}, {0, 1}}, "/conditions/0"},
                 {{{"x' = -x"}, {"x(0) = 1"}, {1, 0}}, "/domain"},
                 {{{"x' = -x"}, {"x(1e18) = 1"}, {1e18, 1e18 + 1e3}}, "/domain"}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        PinnProblem *problem = pose(&CASES[i].posed);
        Error error = {0};
        assert_false(pinn_problem_complete(problem, CASES[i].posed.domain, &error));
        assert_string_equal(error.pointer, CASES[i].pointer);
        pinn_problem_free(problem);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(states_and_orders_come_from_the_primes),
        cmocka_unit_test(mistakes_name_their_field_and_cause),
        cmocka_unit_test(data_are_sorted_and_cut_to_the_domain),
        cmocka_unit_test(an_incomplete_problem_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
