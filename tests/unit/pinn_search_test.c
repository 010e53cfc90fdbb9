// The machinery of a fit: its reasons for stopping, its steps and checkpoints, and its choice of minima.
#include "core/base/random.h"
#include "core/pinn/fit/descents.h"
#include "core/pinn/fit/student.h"
#include "tests/support/pinn_solving.h"

static const Posed SPRING = {{"x'' + c*x' + k*x = 0"}, .domain = {0, 10}, {"c", "k"}};
static const Experiment SPRING_DATA = {{0.2, 9}, {{1}}, .count = 200, .noise = 0.02};

static PinnProblem *measured(const Posed *posed, const Experiment *experiment) {
    PinnProblem *problem = pose(posed);
    add_measurements(problem, posed, experiment);
    complete(problem, NULL);
    return problem;
}

TEST(a_descent_says_why_it_stopped) {
    static const struct {
        double start[2];
        int iterations;
        PinnStop stop;
    } CASES[] = {
        {{0.1, 9.5}, 50, PINN_CONVERGED}, {{0.1, 9.5}, 1, PINN_ITERATION_LIMIT}, {{-1e3, 9}, 50, PINN_UNDEFINED}};
    PinnProblem *problem = measured(&SPRING, &SPRING_DATA);
    Shooting *shooting = shooting_create(problem, NULL, NULL);
    descents_begin_rough(shooting);
    shooting->start_cells = shooting->most_cells;
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Path path = {0};
        Stopping stopping = {.iterations = CASES[i].iterations, .settled = 1e-6, .damping = 1e-2, .held = PINN_NONE};
        path_lay(shooting, &path, CASES[i].start, &(Guide){.levels = (double[]){1, 0}}, INFINITY);
        shooting_descend(shooting, &path, &stopping);
        assert_int_equal(path.minimum.stop, CASES[i].stop);
        assert_true((path.minimum.gain <= 1e-6 * path.minimum.cost) == (CASES[i].stop != PINN_ITERATION_LIMIT));
        path_free(&path);
    }
    shooting_destroy(shooting);
    pinn_problem_free(problem);
}

TEST(student_quantiles_are_the_tables) {
    assert_near(student_quantile(0.975, 1), 12.7062, 1e-4);
    assert_near(student_quantile(0.975, 2), 4.30265, 1e-5);
    assert_near(student_quantile(0.995, 10), 3.16927, 1e-5);
    assert_near(student_quantile(0.975, INFINITY), 1.95996, 1e-5);
}

// One state of two is measured, so the search is long enough to take several steps.
static const Posed HIDDEN = {{"x' = a*x - b*x*y", "y' = d*x*y - c*y"}, {"y(0) = 2"}, {0, 20}, {"a", "b", "c", "d"}};
static const Experiment HIDDEN_DATA = {{1.1, 0.4, 0.4, 0.1}, {{10}, {2}}, .count = 100, 0.1};

// Returns the steps taken.
static int take_steps(PinnSolver *solver, int most) {
    Error error = {0};
    int steps = 0;
    for (PinnProgress progress = {0}; !progress.done && steps < most; steps++)
        assert_succeeds(pinn_solver_step(solver, &progress, &error), error);
    return steps;
}

static void assert_same_model(const PinnSolver *a, const PinnSolver *b) {
    const PinnNetwork *of_a = pinn_solver_model(a).networks[0], *of_b = pinn_solver_model(b).networks[0];
    assert_memory_equal(pinn_solver_model(a).parameters, pinn_solver_model(b).parameters, 4 * sizeof(double));
    assert_int_equal(of_a->windows, of_b->windows);
    assert_memory_equal(of_a->weights, of_b->weights, of_a->windows * of_a->states * of_a->units * sizeof(double));
}

TEST(a_restored_solver_goes_on_with_the_same_bits) {
    Error error = {0};
    Buffer saved = {0};
    PinnProblem *problems[2] = {measured(&HIDDEN, &HIDDEN_DATA), measured(&HIDDEN, &HIDDEN_DATA)};
    PinnSolver *first = pinn_solver_create(problems[0], &WHITE, &error);
    PinnSolver *second = pinn_solver_create(problems[1], &WHITE, &error);
    assert_int_equal(take_steps(first, 2), 2);
    pinn_solver_save(first, &saved);
    assert_succeeds(pinn_solver_restore(second, buffer_bytes(&saved), &error), error);
    assert_same_model(first, second);
    int left = take_steps(first, 1000);
    assert_true(left > 1);
    assert_int_equal(take_steps(second, 1000), left);
    assert_same_model(first, second);
    pinn_solver_destroy(first);
    pinn_solver_destroy(second);
    pinn_problem_free(problems[0]);
    pinn_problem_free(problems[1]);
    buffer_free(&saved);
}

typedef struct {
    Work *work;
    int computed;
    double sum;
} Counting;

static void count_parts(void *context) {
    Counting *counting = context;
    for (int part = 0; part < 10; part++) {
        WorkMark mark;
        double result = part;
        if (!work_recall(counting->work, &mark, &result, sizeof result)) {
            counting->computed++;
            work_spend(counting->work, 1e9);
            work_record(counting->work, mark, &result, sizeof result);
        }
        counting->sum += result;
    }
}

TEST(a_checkpoint_redoes_only_the_part_in_progress) {
    Counting first = {0}, second = {0};
    Buffer saved = {0};
    first.work = work_create(count_parts, &first);
    second.work = work_create(count_parts, &second);
    for (int step = 0; step < 7; step++)
        assert_false(work_step(first.work));
    work_save(first.work, &saved);
    assert_true(work_restore(second.work, buffer_bytes(&saved)));
    assert_int_equal(second.computed, 1);
    assert_near(second.sum, first.sum, 0);
    work_destroy(first.work);
    work_destroy(second.work);
    buffer_free(&saved);
}

TEST(a_fit_that_is_cut_short_keeps_its_best_so_far) {
    for (int steps = 0; steps < 3; steps += 2) {
        Error error = {0};
        PinnOutcome outcome;
        PinnProblem *problem = measured(&HIDDEN, &HIDDEN_DATA);
        PinnSolver *solver = pinn_solver_create(problem, &WHITE, &error);
        take_steps(solver, steps);
        assert_succeeds(pinn_solver_finish(solver, &outcome, &error), error);
        assert_int_equal(outcome.fit->stop, PINN_CUT_SHORT);
        assert_int_equal(outcome.judgement.verdict, PINN_NOT_CONVERGED);
        assert_contains(outcome.judgement.summary, "more steps or time");
        assert_true(pinn_network_is_valid(outcome.fit->networks[0]));
        assert_true(steps == 0 || outcome.judgement.data_rms < 0.2);
        pinn_solver_destroy(solver);
        pinn_problem_free(problem);
    }
}

// A row a second shows 8 radians a second as 1.717, 4.566, 8, 10.85 and so on.
TEST(a_guess_or_bounds_choose_among_aliases) {
    static const struct {
        double guess, min, max, k;
    } CASES[] = {
        {NAN, -INFINITY, INFINITY, 2.947}, {60, -INFINITY, INFINITY, 64}, {NAN, 45, 85, 64}, {NAN, 45, INFINITY, 64}};
    Posed posed = SPRING;
    posed.domain[1] = 59;
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        PinnProblem *problem = pose(&posed);
        add_measurements(problem, &posed, &(Experiment){{0.02, 64}, {{1}}, .count = 60, 0.02});
        problem->unknowns[1].guess = CASES[i].guess;
        problem->unknowns[1].min = CASES[i].min;
        problem->unknowns[1].max = CASES[i].max;
        Solved solved = solve_problem(problem, NULL, &WHITE);
        assert_verdict(&solved, PINN_OK);
        assert_near(solved.fit->parameters[1], CASES[i].k, 0.02);
        solved_destroy(&solved);
    }
}

TEST(minima_that_fit_alike_are_all_shown) {
    static const struct {
        Posed posed;
        Experiment experiment;
        double other[3];
    } CASES[] = {
        // Swapped rates, and a mirror image.
        {{{"y' = -a*y", "x' = a*y - b*x"}, {"x(0) = 0"}, {0, 10}, {"a", "b"}},
         {{1.3, 0.3}, {{2}, {0}}, .count = 60, 0.002},
         {0.3, 1.3}},
        {{{"x'' = -k*x - q*(x - y)", "y'' = -k*y - q*(y - x)"}, .domain = {0, 12}, {"k", "q"}},
         {{9, 2}, {{1}, {0.3}}, .count = 100, 0.005},
         {13, -2}},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Solved solved = solve(&CASES[i].posed, &CASES[i].experiment);
        assert_verdict(&solved, PINN_UNIDENTIFIABLE);
        assert_contains(solved.judgement.summary, "A bound would choose");
        assert_int_equal(solved.fit->alternative_count, 1);
        for (int j = 0; j < 2; j++)
            assert_near(solved.fit->parameters[j] + solved.fit->alternatives[0].parameters[j],
                        CASES[i].experiment.truth[j] + CASES[i].other[j], 0.05);
        solved_destroy(&solved);
    }
}

TEST(hard_minima_are_reached) {
    static const struct {
        Posed posed;
        Experiment experiment;
    } CASES[] = {
        // A curved valley over nine decades, a weak drive far from resonance, and a gap that could hide a cycle.
        {{{"x' = A*exp(-E/(8.314*(400 + t/6)))*(1 - x)"}, {"x(0) = 1e-3"}, {0, 1800}, {"A", "E"}},
         {{2e9, 115000}, {{1e-3}}, .count = 60, 0.005}},
        {{{"x'' + c*x' + k*x = F*cos(w*t + p)"}, .domain = {0, 20}, {"c", "k", "F", "w", "p"}},
         {{0.15, 25, 0.5, 2.3, 1}, {{1}}, .count = 250, 0.02}},
        {{{"x'' + c*x' + k*x = 0"}, .domain = {0, 103}, {"c", "k"}},
         {{0.004, 58}, {{1}}, .count = 1031, 0.03, {3, 100}}},
        // Chaos at under three rows a cycle.
        {{{"x' = s*(y - x)", "y' = r*x - y - x*z", "z' = x*y - b*z"}, .domain = {0, 8}, {"s", "r", "b"}},
         {{10, 28, 8.0 / 3}, {{-8}, {7}, {27}}, {"x", "y", "z"}, 33, 0.3}},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Solved solved = solve(&CASES[i].posed, &CASES[i].experiment);
        assert_recovers(&solved, CASES[i].experiment.truth);
        solved_destroy(&solved);
    }
}

// Rössler's z is near zero but for spikes, each of which one row at most catches.
TEST(a_spike_in_sparse_rows_is_no_glitch) {
    Posed posed = {
        {"x' = -5*(y + z)", "y' = 5*(x + a*y)", "z' = 5*(b + z*(x - c))"}, .domain = {0, 10}, {"a", "b", "c"}};
    Experiment experiment = {{0.1, 0.2, 5.7}, {{2.3}, {1.1}, {0.8}}, {"x", "y", "z"}, 40, 0.01};
    PinnProblem *problem = pose(&posed);
    add_measurements(problem, &posed, &experiment);
    Solved solved = solve_problem(problem, NULL, &(PinnSolverOptions){0});
    assert_recovers(&solved, experiment.truth);
    solved_destroy(&solved);
}

// With x = t/tau, the slope's interval is symmetric, so tau's ends are the reciprocals of its ends.
TEST(an_interval_follows_the_profile_likelihood) {
    double times[] = {1, 2, 3, 4, 5}, values[] = {1.9, 1.1, 4.2, 2.9, 5.6}, ends[2][2];
    for (int by_tau = 0; by_tau < 2; by_tau++) {
        PinnProblem *problem = pose(&(Posed){{by_tau ? "x' = 1/a" : "x' = a"}, {"x(0) = 0"}, .unknowns = {"a"}});
        add_series(problem, "x", times, values, 5, 0);
        Solved solved = solve_problem(problem, NULL, &WHITE);
        ends[by_tau][0] = solved.fit->estimates[0].low;
        ends[by_tau][1] = solved.fit->estimates[0].high;
        assert_true(by_tau || fabs(ends[0][1] - ends[0][0] - 2 * 2.776445 * solved.fit->estimates[0].error) < 1e-4);
        solved_destroy(&solved);
    }
    assert_near(ends[1][0] * ends[0][1], 1, 0.02);
    assert_near(ends[1][1] * ends[0][0], 1, 0.03);
}

TEST(the_limit_on_windows_is_not_blamed_on_the_law) {
    Posed posed = {{"x'' = -x", "y'' = -y", "z'' = -z"},
                   {"x(0) = 1", "x'(0) = 0", "y(0) = 1", "y'(0) = 0", "z(0) = 1", "z'(0) = 0"},
                   {0, 1e6}};
    PinnProblem *problem = pose(&posed);
    Error error = {0};
    complete(problem, posed.domain);
    PinnFit *fit = pinn_fit(problem, &(PinnFitOptions){.tolerance = 1e-5}, &error);
    assert_succeeds(fit, error);
    assert_true(fit->obstacle.is_limit);
    assert_contains(fit->obstacle.reason, "limit");
    pinn_fit_free(fit);
    pinn_problem_free(problem);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_descent_says_why_it_stopped),
        cmocka_unit_test(student_quantiles_are_the_tables),
        cmocka_unit_test(a_restored_solver_goes_on_with_the_same_bits),
        cmocka_unit_test(a_checkpoint_redoes_only_the_part_in_progress),
        cmocka_unit_test(a_fit_that_is_cut_short_keeps_its_best_so_far),
        cmocka_unit_test(a_guess_or_bounds_choose_among_aliases),
        cmocka_unit_test(minima_that_fit_alike_are_all_shown),
        cmocka_unit_test(hard_minima_are_reached),
        cmocka_unit_test(a_spike_in_sparse_rows_is_no_glitch),
        cmocka_unit_test(an_interval_follows_the_profile_likelihood),
        cmocka_unit_test(the_limit_on_windows_is_not_blamed_on_the_law),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
