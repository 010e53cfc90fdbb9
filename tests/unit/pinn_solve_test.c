// Problems without data, and the network that holds their solutions.
#include "core/base/random.h"
#include "tests/support/pinn_solving.h"

enum { ORDERS = 3 };

// The values are what 0.1.0 gives for these weights, and pin down the meaning of stored ones.
TEST(stored_weights_keep_their_meaning) {
    PinnNetwork *network = pinn_network_create(1, ORDERS, 3);
    double values[ORDERS];
    memcpy(network->knots, (double[]){0, 1, 3}, 3 * sizeof(double));
    for (int i = 0; i < 3 * WINDOW_UNITS; i++)
        network->weights[i] = sin(i);
    pinn_network_curve(network).evaluate(network, &(double){1.7}, 1, values);
    assert_near(values[0], -0.22769887464572275, 1e-14);
    assert_near(values[1], -8.1048699840674505, 1e-13);
    assert_near(values[2], -66.317942973642218, 1e-12);
    pinn_network_free(network);
}

TEST(a_network_gives_the_derivatives_of_its_own_curve) {
    PinnNetwork *network = pinn_network_create(1, ORDERS, 5);
    Random random = random_seeded(1, 0);
    memcpy(network->knots, (double[]){0, 1, 1, 1.5, 3}, 5 * sizeof(double));
    for (int i = 0; i < 5 * WINDOW_UNITS; i++)
        network->weights[i] = random_normal(&random);
    assert_true(pinn_network_is_valid(network));
    for (int i = 0; i < 10; i++) {
        double time = 0.05 + 0.3 * i, values[3][ORDERS];
        pinn_network_curve(network).evaluate(network, (double[]){time - 1e-6, time, time + 1e-6}, 3, values[0]);
        for (int order = 1; order < ORDERS; order++)
            assert_near(values[1][order], (values[2][order - 1] - values[0][order - 1]) / 2e-6, 1e-3);
    }
    network->knots[3] = 1;
    assert_false(pinn_network_is_valid(network));
    pinn_network_free(network);
}

static void assert_matches_reference(const Posed *posed) {
    Solved solved = solve(posed, NULL);
    assert_verdict(&solved, PINN_OK);
    require(solved.judgement.relative_l2 < 1e-9, "%s is off by %g", posed->equations[0], solved.judgement.relative_l2);
    solved_destroy(&solved);
}

TEST(closed_forms_are_matched) {
    static const Posed CASES[] = {
        {{"x' = x*(1 - x)"}, {"x(0) = 1e-12"}, {0, 45}, .reference = {"x", "1/(1 + (1e12 - 1)*exp(-t))"}},
        {{"x' = -1e6*(x - cos(t))"},
         {"x(0) = 0"},
         {0, 10},
         .reference = {"x", "(cos(t) + 1e-6*sin(t) - exp(-1e6*t))/(1 + 1e-12)"}},
        {{"x'' + 2*x'/t + x = 0"}, {"x(0) = 1", "x'(0) = 0"}, {0, 30}, .reference = {"x", "sin(t)/t"}},
        {{"x' = (t - 30)*x"}, {"x(0) = 1"}, {0, 60}, .reference = {"x", "exp(t^2/2 - 30*t)"}},
        {{"x' = sqrt(t)"}, {"x(0) = 0"}, {0, 1}, .reference = {"x", "t^1.5/1.5"}},
        {{"x'^3 + x' = 2"}, {"x(0) = 1"}, {0, 1}, .reference = {"x", "1 + t"}},
        {{"x'' + x = 0"},
         {"x(1.7e9) = 1", "x'(1.7e9) = 0"},
         {1.7e9 - 30, 1.7e9 + 70},
         .reference = {"x", "cos(t - 1.7e9)"}},
        {{"x'' + x = 1 + sign(t - 3.3)"},
         {"x(0) = 0", "x'(0) = 0"},
         {0, 10},
         .reference = {"x", "2 - 2*cos(max(t - 3.3, 0))"}},
        {{"x' = sign(t - 5) - sign(t - 5.001)"},
         {"x(0) = 1"},
         {0, 9},
         .reference = {"x", "1 + 2*min(max(t - 5, 0), 0.001)"}},
        {{"x' = 1e4/cosh((t - 5)/1e-4)^2"},
         {"x(4.99) = 0"},
         {4.99, 5.02},
         .reference = {"x", "1 + tanh((t - 5)/1e-4)"}},
        {{"x' = 1e4*exp(-((t - 5)/1e-4)^2)"},
         {"x(0) = 1"},
         {0, 20},
         .reference = {"x", "1 + sqrt(pi)*(1 + sign(t - 5))/2"}},
        {{"x'' + x + 0.3*sign(x') = 0"},
         {"x(0) = 0.8", "x'(0) = 0"},
         {0, 20},
         .reference = {"x", "0.3 + 0.5*cos(min(t, pi))"}},
        {{"x'' + x + 0.3*sign(x') = 0"}, {"x(0) = 0.2", "x'(0) = 0"}, {0, 20}, .reference = {"x", "0.2"}},
        {{"x'' + sign(x') = t/2"}, {"x(0) = 1", "x'(0) = 0"}, {0, 5}, .reference = {"x", "1 + max(t - 2, 0)^3/12"}},
        {{"x'''' = 24"}, {"x(0) = 0", "x'(0) = 0", "x''(1) = 12", "x'''(1) = 24"}, {0, 1}, .reference = {"x", "t^4"}},
        {{"x'''''' = -x"},
         {"x(0) = 1", "x'(0) = 0", "x''(0) = -1", "x'''(0) = 0", "x''''(0) = 1", "x'''''(0) = 0"},
         {0, 5},
         .reference = {"x", "cos(t)"}},
        {{"x'' + sign(x) = 0"}, {"x(0) = 2", "x'(0) = 0"}, {0, 6}, .reference = {"x", "2 - t^2/2 + max(t - 2, 0)^2"}},
        {{"x'' + y'' = -x - y", "x'' - y'' = 4*(y - x)"},
         {"x(0) = 2", "x'(0) = 0", "y(0) = 0", "y'(0) = 0"},
         {0, 9},
         .reference = {"y", "cos(t) - cos(2*t)"}},
        {{"x'' + 400*x = 0"}, {"x(0) = 0", "x(3) = 1"}, {-1, 5}, .reference = {"x", "sin(20*t)/sin(60)"}},
        {{"1e-4*x'' = x'"}, {"x(0) = 0", "x(1) = 1"}, {0, 1}, .reference = {"x", "exp(1e4*(t - 1))"}},
        {{"x'' = -1"}, {"x'(0) = 0", "x'(1) + 2*x(1) = 0"}, {0, 1}, .reference = {"x", "1 - t^2/2"}},
        {{"x'' + k*x = 0"}, {"x(0) = 0", "x'(0) = 1", "x(1) = 0"}, {0, 1}, {"k"}, .reference = {"x", "sin(pi*t)/pi"}},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_matches_reference(&CASES[i]);
}

TEST(random_springs_are_matched_in_any_units) {
    for (uint64_t seed = 0; seed < 60; seed++) {
        Random random = random_seeded(seed, 0);
        double rate = pow(10, random_uniform(&random, -6, 9)), span = pow(10, random_uniform(&random, -1, 2.3)) / rate;
        assert_matches_reference(&(Posed){{"m*x'' + 2*m*g*x' + m*(w^2 + g^2)*x = 0"},
                                          {"x(0) = A*sin(p)", "x'(0) = A*(w*cos(p) - g*sin(p))"},
                                          {-span * (double)(seed % 2), span},
                                          .constants = {{"w", rate},
                                                        {"g", random_uniform(&random, -3, 10) / span},
                                                        {"A", pow(10, random_uniform(&random, -15, 9))},
                                                        {"p", random_uniform(&random, 0, 6)},
                                                        {"m", pow(10, random_uniform(&random, -20, 9))}},
                                          .reference = {"x", "A*exp(-g*t)*sin(w*t + p)"}});
    }
}

TEST(stiff_systems_keep_their_known_values) {
    Solved solved = solve(&(Posed){{"x' = -0.04*x + 1e4*y*z", "y' = 0.04*x - 1e4*y*z - 3e7*y^2", "z' = 3e7*y^2"},
                                   {"x(0) = 1", "y(0) = 0", "z(0) = 0"},
                                   {0, 4e5}},
                          NULL);
    assert_verdict(&solved, PINN_OK);
    assert_near(solved_at(&solved, 40, 0, 0), 0.7158271, 1e-7);
    assert_near(solved_at(&solved, 4e5, 0, 0) + solved_at(&solved, 4e5, 1, 0) + solved_at(&solved, 4e5, 2, 0), 1,
                1e-10);
    solved_destroy(&solved);
}

TEST(what_cannot_be_solved_says_where_and_why) {
    static const struct {
        Posed posed;
        const char *part;
    } CASES[] = {
        {{{"x' = x^2"}, {"x(0) = 1"}, {0, 2}}, "past t = 1: the solution grows without bound"},
        {{{"x' = x"}, {"x(0) = 1"}, {0, 1e4}}, "grows without bound"},
        {{{"x' = -sqrt(x)"}, {"x(0) = 1"}, {0, 3}}, "past t = 2: the equation stops giving finite numbers"},
        {{{"x' = log(x)"}, {"x(0) = -1"}, {0, 3}}, "past t = 0"},
        {{{"x' = -1/x"}, {"x(0) = 1"}, {0, 3}}, "past t = 0.5: the equation is singular"},
        {{{"x'' + pi^2*x = 1"}, {"x(0) = 0", "x(1) = 0"}, {0, 1}}, "No solution meets"},
        {{{"x'' + x = 0"}, {"x(0) = 0", "x(0) = 1"}, {0, 1}}, "misses the condition"},
        {{{"x'' + pi^2*x = 0"}, {"x(0) = 0", "x(1) = 1"}, {0, 1}}, "misses the condition"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Solved solved = solve(&CASES[i].posed, NULL);
        assert_verdict(&solved, PINN_NOT_CONVERGED);
        assert_contains(solved.judgement.summary, CASES[i].part);
        solved_destroy(&solved);
    }
}

TEST(chaos_is_trusted_only_for_a_while) {
    Posed lorenz = {{"x' = 10*(y - x)", "y' = x*(28 - z) - y", "z' = x*y - 8/3*z"},
                    {"x(0) = -8", "y(0) = 7", "z(0) = 27"},
                    {0, 35}};
    Solved long_run = solve(&lorenz, NULL);
    assert_verdict(&long_run, PINN_CHAOTIC);
    assert_in_range(long_run.judgement.trust_until, 15, 30);
    lorenz.domain[1] = 12;
    Solved short_run = solve(&lorenz, NULL);
    assert_verdict(&short_run, PINN_OK);
    assert_near(solved_at(&long_run, 12, 0, 0), solved_at(&short_run, 12, 0, 0), 1e-6);
    solved_destroy(&long_run);
    solved_destroy(&short_run);
}

TEST(conditions_that_allow_many_curves_are_not_ok) {
    Solved solved = solve(&(Posed){{"x'' + pi^2*x = 0"}, {"x(0) = 0", "x(1) = 0"}, {0, 1}}, NULL);
    assert_verdict(&solved, PINN_UNIDENTIFIABLE);
    solved_destroy(&solved);
}

// A catenary hangs between two points in two ways, and Bratu's problem has two solutions below its critical load.
TEST(a_boundary_value_problem_shows_its_other_solution) {
    static const struct {
        Posed posed;
        double middles[2];
    } CASES[] = {
        {{{"x*x'' = 1 + x'^2"}, {"x(0) = cosh(0.5)", "x(1) = cosh(0.5)"}, {0, 1}}, {1, 0.2124785221}},
        {{{"x'' + exp(x) = 0"}, {"x(0) = 0", "x(1) = 0"}, {0, 1}}, {0.1405392144, 4.091467246}},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Solved solved = solve(&CASES[i].posed, NULL);
        double values[ORDERS];
        assert_verdict(&solved, PINN_UNIDENTIFIABLE);
        assert_int_equal(solved.fit->alternative_count, 1);
        const PinnNetwork *other = solved.fit->alternatives[0].network;
        pinn_network_curve(other).evaluate(other, &(double){0.5}, 1, values);
        assert_near(solved_at(&solved, 0.5, 0, 0), CASES[i].middles[0], 1e-8);
        assert_near(values[0], CASES[i].middles[1], 1e-8);
        solved_destroy(&solved);
    }
}

// exp(-decay t) cos(rate t), with model = {decay, rate}.
static void evaluate_wave(const void *model, const double *times, size_t count, double *values) {
    double decay = ((const double *)model)[0], rate = ((const double *)model)[1];
    for (size_t i = 0; i < count; i++, values += ORDERS) {
        values[0] = exp(-decay * times[i]) * cos(rate * times[i]);
        values[1] = -decay * values[0] - rate * exp(-decay * times[i]) * sin(rate * times[i]);
        values[2] = -2 * decay * values[1] - (decay * decay + rate * rate) * values[0];
    }
}

TEST(a_curve_without_knots_is_judged_too) {
    static const struct {
        double wave[2];
        PinnVerdict verdict;
    } CASES[] = {{{0, 10.001}, PINN_OK},
                 {{0.1, 10}, PINN_NOT_CONVERGED},
                 {{0, 10.1}, PINN_NOT_CONVERGED},
                 {{1000, 10}, PINN_NOT_CONVERGED}};
    PinnProblem *problem = pose(&(Posed){{"x'' + 100*x = 0"}, {"x(0) = 1", "x'(0) = 0"}});
    Error error = {0};
    complete(problem, (double[]){0, 3});
    PinnFit *exact = pinn_fit(problem, &(PinnFitOptions){0}, &error);
    assert_succeeds(exact && pinn_fit_estimate(exact, &(PinnEstimateOptions){0}, &error), error);
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Solved judged = {0};
        PinnFit rough = *exact;
        rough.curves = &(PinnCurve){.model = CASES[i].wave, .evaluate = evaluate_wave};
        PinnEvidence evidence = {.fit = &rough, .tolerance = PINN_TOLERANCE_ADAM};
        assert_succeeds(pinn_judge(&evidence, &judged.judgement, &error), error);
        assert_verdict(&judged, CASES[i].verdict);
    }
    pinn_fit_free(exact);
    pinn_problem_free(problem);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stored_weights_keep_their_meaning),
        cmocka_unit_test(a_network_gives_the_derivatives_of_its_own_curve),
        cmocka_unit_test(closed_forms_are_matched),
        cmocka_unit_test(random_springs_are_matched_in_any_units),
        cmocka_unit_test(stiff_systems_keep_their_known_values),
        cmocka_unit_test(what_cannot_be_solved_says_where_and_why),
        cmocka_unit_test(chaos_is_trusted_only_for_a_while),
        cmocka_unit_test(conditions_that_allow_many_curves_are_not_ok),
        cmocka_unit_test(a_boundary_value_problem_shows_its_other_solution),
        cmocka_unit_test(a_curve_without_knots_is_judged_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
