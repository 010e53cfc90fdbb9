// Fits to data, from no guess.
#include "core/base/random.h"
#include "tests/support/pinn_solving.h"

static const Posed SPRING = {{"x'' + c*x' + k*x = 0"}, .domain = {0, 10}, {"c", "k"}};
static const Experiment SPRING_DATA = {{0.2, 9.01}, {{1, -0.1}}, .count = 200, .noise = 0.02};

static double spring_truth(double time) {
    return exp(-0.1 * time) * cos(3 * time);
}

TEST(unknowns_are_found_without_guesses) {
    static const struct {
        Posed posed;
        Experiment experiment;
    } CASES[] = {
        {{{"x'' + c*x' + k*(x - rest) = 0"}, .domain = {0, 10}, {"c", "k", "rest"}},
         {{0.2, 9, 1e7}, {{1e7 + 1}}, .count = 200, 0.02}},
        {{{"L*x'' + 10*x' + x/C = 0"}, .domain = {0, 1e-5}, {"L", "C"}}, {{5e-5, 2e-9}, {{1e-3}}, .count = 200, 2e-5}},
        {{{"x'' + c*x' + 9.81/L*sin(x) = 0"}, .domain = {0, 20}, {"c", "L"}},
         {{0.05, 0.7}, {{2.8}}, .count = 300, 0.1}},
        {{{"x'' + c*x' + k*x = 0"}, .domain = {0, 40}, {"c", "k"}}, {{0.05, 9}, {{1}}, .count = 50, 0.02}},
        {{{"x'' + c*x' + k*x = 0"}, .domain = {0, 10}, {"c", "k"}}, {{0.3, 25}, {{1}}, {"x'"}, 200}},
        {{{"x'' + c*x' + k*x = 0"}, .domain = {0, 10}, {"c", "k"}}, {{0.1, 7}, {{1}}, {"x''"}, 120, 0.1}},
        {{{"x'' + c*x' + k*x = 0"}, .domain = {0, 205}, {"c", "k"}},
         {{0.002, 9}, {{1}}, .count = 4000, 0.02, {5, 200}}},
        {{{"x'' + c*x' + k*x = 0"}, {"x(0) = 1", "x'(0) = v"}, {0, 10}, {"c", "k", "v"}},
         {{0.2, 9, 4}, {{1, 4}}, .count = 100, 0.02, {-1, 6}}},
        {{{"x'' + c*x' + k*x = F*cos(w*t)"}, .domain = {0, 30}, {"c", "k", "F", "w"}},
         {{0.06, 4.4, 0.4, 2.03}, {{1}}, .count = 400, 0.1}},
        {{{"x'' + c*x' + k*x = F*(1 + sign(t - on))"}, .domain = {0, 15}, {"c", "k", "F", "on"}},
         {{0.2, 12, 4, 5.3}, {{1}}, .count = 200, 0.02}},
        {{{"x'' + f*sign(x') + k*x = 0"}, .domain = {0, 15}, {"f", "k"}}, {{0.15, 9}, {{1}}, .count = 200, 0.02}},
        {{{"x'' + q*x'*abs(x') + k*x = 0"}, .domain = {0, 15}, {"q", "k"}}, {{0.1, 9}, {{1}}, .count = 200, 0.02}},
        {{{"x' = r*x*log(K/x)"}, .domain = {0, 10}, {"r", "K"}}, {{0.8, 50}, {{0.1}}, .count = 200, 0.5}},
        {{{"x' = v", "v' = -c*v - k*x"}, .domain = {0, 3e4}, {"c", "k"}}, {{6e-6, 4.5e-6}, {{1}, {0}}, .count = 90}},
        {{{"x' = a*x - b*x*y", "y' = d*x*y - c*y"}, {"y(0) = 2"}, {0, 30}, {"a", "b", "c", "d"}},
         {{1.1, 0.4, 0.4, 0.1}, {{10}, {2}}, .count = 200}},
        {{{"x'' = -c*x' - k*x + g*(y - x)", "y'' = -c*y' - k*y + g*(x - y)"}, {"y(0) = 1.1"}, {0, 40}, {"c", "k", "g"}},
         {{0.01, 1.5, 0.9}, {{2}, {1.1}}, .count = 200, 0.01}},
        // Unknowns that divide, and that act through a product.
        {{{"L*x'' + 50*x' + x/C = 0"}, .domain = {0, 1e-3}, {"L", "C"}}, {{0.01, 1e-8}, {{1}}, .count = 300, 0.006}},
        {{{"m*x'' + 0.004*x' + m*w^2*x = 0"}, .domain = {0, 0.02}, {"m", "w"}},
         {{2e-4, 2250}, {{0.3, 2000}}, .count = 300}},
        // A drive whose phase is tied to a distant t = 0.
        {{{"x'' + c*x' + k*x = F*cos(w*t)"}, .domain = {500, 540}, {"c", "k", "F", "w"}},
         {{0.25, 4, 2, 1.7}, {{1.5}}, .count = 400}},
        // A pendulum whose angle is read from a mark of its own.
        {{{"x'' + c*x' + k*sin(x - r) = 0"}, .domain = {0, 20}, {"c", "k", "r"}},
         {{0.06, 9, 0.7}, {{2}}, .count = 300}},
        {{{"x'' + k*(x - r) + b*sin(x - r) = 0"}, .domain = {0, 30}, {"k", "b", "r"}},
         {{1, 4, 9.6}, {{12}}, .count = 300}},
        // Two rest positions, both far from zero.
        {{{"x'' = -a*(x - p) + b*(y - q - x + p)", "m*y'' = -b*(y - q - x + p) - c*(y - q)"},
          .domain = {0, 12},
          {"a", "b", "c", "m", "p", "q"}},
         {{19.76, 3.54, 16.28, 2.35, -9.9, -25.9}, {{-6.9}, {-24.9}}, {"x", "y"}, 300}},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Solved solved = solve(&CASES[i].posed, &CASES[i].experiment);
        assert_recovers(&solved, CASES[i].experiment.truth);
        solved_destroy(&solved);
    }
}

TEST(intervals_and_bands_cover_the_truth_in_any_units) {
    enum { TRIALS = 150 };
    int unknowns_covered = 0, curves_covered = 0;
    for (uint64_t seed = 0; seed < TRIALS; seed++) {
        Random random = random_seeded(seed, 1);
        double rate = pow(10, random_uniform(&random, -4, 7)), size = pow(10, random_uniform(&random, -10, 6));
        double span = random_uniform(&random, 10, 25) / rate, decay = random_uniform(&random, 0.2, 2) / span;
        Posed posed = SPRING;
        posed.domain[1] = span;
        Experiment experiment = {{2 * decay, rate * rate + decay * decay},
                                 {{size, -size * decay}},
                                 .count = 80,
                                 size * pow(10, random_uniform(&random, -4, -1)),
                                 .seed = seed};
        PinnProblem *problem = pose(&posed);
        add_measurements(problem, &posed, &experiment);
        Solved solved = solve_problem(problem, (double[]){0, 1.5 * span}, &WHITE);
        assert_verdict(&solved, PINN_OK);
        for (int i = 0; i < 2; i++) {
            unknowns_covered +=
                fabs(solved.fit->parameters[i] - experiment.truth[i]) <= 1.96 * solved.fit->estimates[i].error;
            double time = span * (i ? random_uniform(&random, 1, 1.5) : random_uniform(&random, 0, 1));
            double miss = solved_at(&solved, time, 0, 0) - size * exp(-decay * time) * cos(rate * time);
            curves_covered += fabs(miss) <= pinn_band_at(solved.fit->bands, time, 0);
        }
        solved_destroy(&solved);
    }
    assert_in_range(unknowns_covered, 0.90 * 2 * TRIALS, 0.99 * 2 * TRIALS);
    assert_in_range(curves_covered, 0.90 * 2 * TRIALS, 0.99 * 2 * TRIALS);
}

// For a straight line through n even points, the slope's error is sigma sqrt(12 / (n (n^2 - 1))) over their spacing.
TEST(a_stated_sigma_gives_the_textbook_error) {
    PinnProblem *problem = pose(&(Posed){{"x' = v"}, .unknowns = {"v"}});
    add_series(problem, "x", (double[]){0, 1, 2, 3, 4}, (double[]){1, 3, 5, 7, 9}, 5, 0.1);
    Solved solved = solve_problem(problem, NULL, &WHITE);
    assert_near(solved.fit->estimates[0].error, 0.1 * sqrt(0.1), 1e-5);
    assert_near(pinn_band_at(solved.fit->bands, 2, 0), 1.96 * 0.1 / sqrt(5), 1e-3);
    assert_contains(solved.judgement.summary, "v = 2.000 ± 0.032");
    solved_destroy(&solved);
}

static Solved fit_to_spring_data(const Posed *posed, const PinnUnknown *first, const PinnSolverOptions *options) {
    PinnProblem *truth = pose(&SPRING), *problem = pose(posed);
    add_measurements(truth, &SPRING, &SPRING_DATA);
    const PinnSeries *series = &truth->runs[0].series[0];
    add_series(problem, "x", series->times, series->values, series->count, 0);
    pinn_problem_free(truth);
    if (first) {
        problem->unknowns[0].guess = first->guess;
        problem->unknowns[0].min = first->min;
    }
    return solve_problem(problem, NULL, options);
}

TEST(a_bound_holds_and_a_bad_guess_does_no_harm) {
    Solved bounded = fit_to_spring_data(&SPRING, &(PinnUnknown){"c", NAN, 0.22, INFINITY}, &WHITE);
    assert_near(bounded.fit->parameters[0], 0.22, 0);
    assert_contains(bounded.judgement.summary, "The bounds hold c");
    Solved guessed = fit_to_spring_data(&SPRING, &(PinnUnknown){"c", -5000, -INFINITY, INFINITY}, &WHITE);
    assert_recovers(&guessed, SPRING_DATA.truth);
    assert_near(solved_at(&guessed, 7, 0, 0), spring_truth(7), 0.01);
    solved_destroy(&bounded);
    solved_destroy(&guessed);
}

TEST(a_law_that_cannot_be_told_or_is_wrong_is_not_ok) {
    static const struct {
        Posed posed;
        PinnVerdict verdict;
        const char *part;
    } CASES[] = {
        {{{"m*x'' + c*x' + k*x = 0"}, .unknowns = {"m", "c", "k"}}, PINN_UNIDENTIFIABLE, "m, c and k"},
        {{{"x'' + c*x' + a*b*x = 0"}, .unknowns = {"c", "a", "b"}}, PINN_UNIDENTIFIABLE, "fix a and b"},
        {{{"x'' + c*x' + k*x = 0", "y' = x"}, .unknowns = {"c", "k"}}, PINN_UNIDENTIFIABLE, "fix y"},
        {{{"x'' + k*x = 0"}, .unknowns = {"k"}}, PINN_POOR_FIT, "pattern"},
        {{{"x'' + 0.2*x' + 900*x = 0"}}, PINN_POOR_FIT, "not the data"},
        {{{"x'' + 9*x = 0"}, {"x(0) = 0", "x'(0) = 0"}}, PINN_POOR_FIT, "not the data"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Solved solved = fit_to_spring_data(&CASES[i].posed, NULL, &WHITE);
        assert_verdict(&solved, CASES[i].verdict);
        assert_contains(solved.judgement.summary, CASES[i].part);
        solved_destroy(&solved);
    }
}

// k = 1.72284, g = 0.404798 and h = 4.36756 give the very same x.
TEST(two_systems_behind_one_measured_state_are_not_ok) {
    Posed posed = {{"x'' = -c*x' - k*x + g*(y - x)", "y'' = -c*y' - h*y + g*(x - y)"},
                   {"y(0) = 1.1", "y'(0) = 0"},
                   {0, 20},
                   {"c", "k", "g", "h"}};
    Solved solved = solve(&posed, &(Experiment){{0.01, 1.5, 0.9, 3.6}, {{2}, {1.1}}, .count = 100});
    assert_verdict(&solved, PINN_UNIDENTIFIABLE);
    assert_contains(solved.judgement.summary, "k, g and h");
    solved_destroy(&solved);
}

// Each of the nine swings takes 2 f / k off the amplitude, so the resting place is as uncertain as eighteen of those.
TEST(the_band_lasts_after_friction_stops_the_motion) {
    Posed posed = {{"x'' + f*sign(x') + 9*x = 0"}, {"x(0) = 1", "x'(0) = 0"}, {0, 5}, {"f"}};
    PinnProblem *problem = pose(&posed);
    add_measurements(problem, &posed, &(Experiment){{0.49}, {{1, -1e-12}}, .count = 100, 0.01});
    Solved solved = solve_problem(problem, (double[]){0, 40}, &WHITE);
    assert_recovers(&solved, (double[]){0.49});
    assert_near(solved_at(&solved, 40, 0, 0), 2 * solved.fit->parameters[0] - 1, 1e-6);
    double expected = 2 * 2 * solved.fit->estimates[0].error;
    assert_near(pinn_band_at(solved.fit->bands, 40, 0), expected, expected / 20);
    solved_destroy(&solved);
}

// Under x'' + 0.6 sign(x') + 9 x = 0 from rest at 1.03, each half swing is about a centre of its own.
static double sliding_truth(double time) {
    double from = 1.03, hold = 0.6 / 9;
    while (fabs(from) > hold) {
        double centre = copysign(hold, from);
        if (time < M_PI / 3)
            return centre + (from - centre) * cos(3 * time);
        from = 2 * centre - from;
        time -= M_PI / 3;
    }
    return from;
}

TEST(data_may_go_on_after_friction_stops_the_motion) {
    enum { ROWS = 240 };
    for (int noisy = 0; noisy < 2; noisy++) {
        Random random = random_seeded(1, 0);
        double times[ROWS], values[ROWS];
        for (int i = 0; i < ROWS; i++) {
            times[i] = i / 15.0;
            values[i] = sliding_truth(times[i]) + 0.01 * noisy * random_normal(&random);
        }
        PinnProblem *problem = pose(&(Posed){{"x'' + f*sign(x') + k*x = 0"}, .unknowns = {"f", "k"}});
        add_series(problem, "x", times, values, ROWS, 0);
        Solved solved = solve_problem(problem, NULL, &WHITE);
        assert_recovers(&solved, (double[]){0.6, 9});
        assert_near(solved_at(&solved, 15, 0, 0), sliding_truth(15), noisy ? 0.02 : 1e-7);
        assert_int_equal(pinn_problem_measurements(problem), ROWS);
        solved_destroy(&solved);
    }
}

TEST(an_unknown_whose_sign_is_free_comes_out_positive) {
    Posed posed = {{"x'' + 0.2*x' + w^2*x = 0"}, .unknowns = {"w"}};
    Solved solved = fit_to_spring_data(&posed, &(PinnUnknown){"w", -3, -INFINITY, INFINITY}, &WHITE);
    assert_recovers(&solved, (double[]){sqrt(9.01)});
    solved_destroy(&solved);
}

TEST(a_drive_that_is_not_there_has_no_frequency) {
    Posed posed = {{"x'' + c*x' + k*x = F*cos(w*t)"}, .domain = {0, 20}, {"c", "k", "F", "w"}};
    Solved solved = solve(&posed, &(Experiment){{0.3, 9, 0, 1}, {{1}}, .count = 200});
    assert_verdict(&solved, PINN_UNIDENTIFIABLE);
    assert_contains(solved.judgement.summary, "cannot fix w");
    solved_destroy(&solved);
}

TEST(a_wild_measurement_is_named) {
    double times[100], values[100];
    for (int i = 0; i < 100; i++) {
        times[i] = i / 10.0;
        values[i] = i == 37 ? 50 : spring_truth(times[i]);
    }
    PinnProblem *problem = pose(&(Posed){{"x'' + 0.2*x' + 9.01*x = 0"}});
    add_series(problem, "x", times, values, 100, 0);
    Solved solved = solve_problem(problem, NULL, &WHITE);
    assert_verdict(&solved, PINN_POOR_FIT);
    assert_contains(solved.judgement.summary, "at t = 3.7 (50)");
    solved_destroy(&solved);
}

TEST(a_chaotic_fit_is_trusted_while_there_are_data) {
    Posed duffing = {{"x'' + c*x' - x + x^3 = F*cos(1.2*t)"}, .domain = {0, 80}, {"c", "F"}};
    Experiment experiment = {{0.3, 0.5}, {{1}}, .count = 600, 0.02};
    Solved inside = solve(&duffing, &experiment);
    assert_recovers(&inside, experiment.truth);
    PinnProblem *problem = pose(&duffing);
    add_measurements(problem, &duffing, &experiment);
    Solved beyond = solve_problem(problem, (double[]){0, 250}, &WHITE);
    assert_verdict(&beyond, PINN_CHAOTIC);
    assert_in_range(beyond.judgement.trust_until, 80, 160);
    assert_near(beyond.fit->estimates[0].error, inside.fit->estimates[0].error, 0);
    solved_destroy(&inside);
    solved_destroy(&beyond);
}

TEST(a_fit_repeats_to_the_bit_and_starts_the_next) {
    Solved first = fit_to_spring_data(&SPRING, NULL, &WHITE);
    Solved again = fit_to_spring_data(&SPRING, NULL, &WHITE);
    const PinnNetwork *network = first.fit->networks[0];
    assert_memory_equal(network->weights, again.fit->networks[0]->weights,
                        network->windows * WINDOW_UNITS * sizeof(double));
    Solved warm = fit_to_spring_data(&SPRING, NULL,
                                     &(PinnSolverOptions){.white_noise = true,
                                                          .initial_curves = first.fit->curves,
                                                          .initial_parameters = first.fit->parameters});
    assert_near(warm.fit->parameters[1], first.fit->parameters[1], first.fit->estimates[1].error / 100);
    solved_destroy(&first);
    solved_destroy(&again);
    solved_destroy(&warm);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unknowns_are_found_without_guesses),
        cmocka_unit_test(intervals_and_bands_cover_the_truth_in_any_units),
        cmocka_unit_test(a_stated_sigma_gives_the_textbook_error),
        cmocka_unit_test(a_bound_holds_and_a_bad_guess_does_no_harm),
        cmocka_unit_test(a_law_that_cannot_be_told_or_is_wrong_is_not_ok),
        cmocka_unit_test(two_systems_behind_one_measured_state_are_not_ok),
        cmocka_unit_test(the_band_lasts_after_friction_stops_the_motion),
        cmocka_unit_test(data_may_go_on_after_friction_stops_the_motion),
        cmocka_unit_test(an_unknown_whose_sign_is_free_comes_out_positive),
        cmocka_unit_test(a_drive_that_is_not_there_has_no_frequency),
        cmocka_unit_test(a_wild_measurement_is_named),
        cmocka_unit_test(a_chaotic_fit_is_trusted_while_there_are_data),
        cmocka_unit_test(a_fit_repeats_to_the_bit_and_starts_the_next),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
