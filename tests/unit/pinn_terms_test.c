// Suggestions, the terms of a `?`, and unknown functions, through the whole solver.
#include "tests/support/pinn_recording.h"
#include "tests/support/test.h"

#define SPRING "x'' + c*x' + k*(x - rest) = 0"

static const Swing LINEAR = {.damping = 0.1, .stiffness = 16, .start = 1, .span = 15, .rows = 400, .noise = 0.003};
static Recording recordings[3];

// The first suggestion must hold `part`, and end ok. Frees the arena.
static Solved mend(const PinnSource *source, const char *part, Arena *arena) {
    Solved first = solve_recordings(source, recordings, 0);
    require(first.outcome.judgement.verdict != PINN_OK && first.outcome.suggestions->count > 0, "%s",
            first.outcome.judgement.summary);
    assert_contains(first.outcome.suggestions->items[0].summary, part);
    Solved second = solve_recordings(&first.outcome.suggestions->items[0].source, recordings, 0);
    assert_verdict_is(second, PINN_OK);
    solved_free(&first);
    arena_free(arena);
    return second;
}

TEST(two_missing_terms_are_suggested_about_the_rest_position) {
    Arena arena = {0};
    Swing swing = LINEAR;
    swing.cubic = 1;
    swing.drag = 0.02;
    record_swing(&swing, 1, recordings);
    for (size_t row = 0; row < swing.rows; row++)
        recordings->values[row] += 3;
    PinnSource source = source_of(SPRING, "c k rest", &arena);
    Solved solved = mend(&source, "cubic*(x - rest)^3", &arena);
    assert_finds(solved, "k", 16);
    assert_finds(solved, "c", 0.1);
    assert_finds(solved, "drag", 0.02);
    solved_free(&solved);
}

TEST(a_slight_term_makes_the_law_incomplete) {
    Arena arena = {0};
    Swing swing = LINEAR;
    swing.cubic = 0.1;
    record_swing(&swing, 2, recordings);
    PinnSource source = source_of(SPRING, "c k rest", &arena);
    Solved solved = solve_recordings(&source, recordings, 0);
    assert_verdict_is(solved, PINN_INCOMPLETE);
    assert_contains(solved.outcome.judgement.summary, "moves k");
    solved_free(&solved);
    arena_free(&arena);
}

TEST(a_drive_is_given_its_phase) {
    for (int turn = 0; turn < 2; turn++) {
        Arena arena = {0};
        Swing swing = LINEAR;
        swing.drive = 3;
        swing.phase = turn ? 1.6 : 0.3;
        record_swing(&swing, 3, recordings);
        PinnSource source = source_of("x'' + c*x' + k*x = F*cos(2*t)", "c k F", &arena);
        Solved solved = mend(&source, "phase", &arena);
        assert_near(tan(solved_estimate(&solved, "phase")->value - swing.phase), 0, 0.01);
        solved_free(&solved);
    }
}

TEST(a_wrong_condition_is_dropped) {
    Arena arena = {0};
    record_swing(&LINEAR, 4, recordings);
    PinnSource source = source_of(SPRING, "c k rest", &arena);
    source.conditions = (const char *const[]){"x(0) = 1.01", "x'(0) = 0"};
    source.condition_count = 2;
    Solved solved = mend(&source, "x(0) = 1.01", &arena);
    assert_int_equal(solved.problem->runs[0].condition_count, 1);
    assert_finds(solved, "c", 0.1);
    solved_free(&solved);
}

TEST(runs_that_disagree_get_their_own_unknown) {
    Arena arena = {0};
    Swing swing = LINEAR;
    for (int run = 0; run < 3; run++) {
        swing.stiffness = 16 + 0.05 * run;
        record_swing(&swing, 5 + run, &recordings[run]);
    }
    PinnSource source = source_of(SPRING, "c k rest", &arena);
    source.runs = (const PinnRunSource[3]){0};
    source.run_count = 3;
    Solved solved = mend(&source, "k per_run", &arena);
    assert_finds(solved, "k", 16);
    solved_free(&solved);
}

TEST(a_term_is_found_under_a_strong_random_force) {
    Arena arena = {0};
    Swing swing = {.damping = 0.4, .stiffness = 4, .cubic = 3, .force = 1.5, .span = 150, .rows = 2000, .noise = 0.03};
    record_swing(&swing, 8, recordings);
    PinnSource source = source_of("x'' + c*x' + k*x = 0", "c k", &arena);
    Solved solved = mend(&source, "x^3", &arena);
    assert_finds(solved, "cubic", 3);
    solved_free(&solved);
}

static Solved discover(const Swing *swing) {
    Arena arena = {0};
    record_swing(swing, 9, recordings);
    PinnSource source = source_of("x'' = ?", "", &arena);
    Solved solved = solve_recordings(&source, recordings, 0);
    arena_free(&arena);
    return solved;
}

TEST(a_blank_becomes_the_true_terms) {
    Swing swing = {.damping = 0.15, .stiffness = 2, .cubic = 3, .start = 1.5, .span = 25, .rows = 500, .noise = 0.03};
    Solved solved = discover(&swing);
    const PinnFit *fit = solved.outcome.fit;
    assert_verdict_is(solved, PINN_OK);
    assert_int_equal(fit->problem->source.term_count, 3);
    const struct {
        const char *term;
        double value;
    } truth[] = {{"x", -2}, {"x^3", -3}, {"x'", -0.15}};
    for (int i = 0; i < 3; i++) {
        assert_string_equal(fit->problem->source.terms[i].formula, truth[i].term);
        assert_near(fit->parameters[i], truth[i].value, 3.5 * fit->estimates[i].error);
    }
    solved_free(&solved);
}

TEST(a_small_swing_cannot_tell_x_from_its_sine) {
    Swing swing = {.damping = 0.3, .stiffness = 9, .start = 0.05, .span = 15, .rows = 400, .noise = 0.001};
    Solved solved = discover(&swing);
    assert_verdict_is(solved, PINN_UNIDENTIFIABLE);
    assert_contains(solved.outcome.judgement.summary, "sin(x)");
    assert_int_equal(solved.outcome.discovery->rival_count, 2);
    solved_free(&solved);
}

static double learned_value(const Solved *solved, const double *point) {
    const PinnFit *fit = solved->outcome.fit;
    const PinnFunction *function = &fit->problem->source.functions[0];
    double basis[100], value = 0;
    pinn_function_basis(function, point, basis);
    for (int weight = 0; weight < pinn_function_weight_count(function); weight++)
        value += basis[weight] * fit->parameters[pinn_problem_first_weight(fit->problem, 0) + weight];
    return value;
}

TEST(a_function_follows_the_true_curve) {
    Arena arena = {0};
    Swing swing = {.damping = 0.25, .stiffness = 4, .cubic = 6, .start = 1, .span = 15, .rows = 400, .noise = 0.01};
    record_swing(&swing, 10, recordings);
    PinnSource source = source_of("x'' + c*x' + f(x) = 0", "c", &arena);
    source.functions = &(PinnFunction){.name = "f"};
    source.function_count = 1;
    Solved solved = solve_recordings(&source, recordings, 0);
    assert_verdict_is(solved, PINN_OK);
    assert_finds(solved, "c", 0.25);

    for (int i = -4; i <= 4; i++) {
        double x = 0.2 * i;
        assert_near(learned_value(&solved, &x), 4 * x + 6 * x * x * x, 0.1);
    }
    solved_free(&solved);
    arena_free(&arena);
}

// With little of the free swing, the fit takes the drive for an undamped spring, and the rest for noise.
TEST(a_drive_that_the_law_lacks_is_suggested) {
    for (int is_steady = 0; is_steady < 2; is_steady++) {
        Arena arena = {0};
        Swing swing = {.damping = 0.3,
                       .stiffness = 9,
                       .drive = is_steady ? 4.6 : 2,
                       .start = 1,
                       .span = 20,
                       .rows = 300,
                       .noise = 0.02};
        record_swing(&swing, 11, recordings);
        PinnSource source = source_of(SPRING, "c k rest", &arena);
        Solved solved = mend(&source, "drive*cos(omega*t + phase)", &arena);
        assert_finds(solved, "k", 9);
        assert_finds(solved, "omega", 2);
        solved_free(&solved);
    }
}

static Solved discover_rate(double (*curve)(double), double span) {
    Arena arena = {0};
    Random random = random_seeded(12, 0);
    recordings->rows = 300;
    for (size_t row = 0; row < recordings->rows; row++) {
        recordings->times[row] = span * (double)row / 300;
        recordings->values[row] = curve(recordings->times[row]) + 0.02 * random_normal(&random);
    }
    PinnSource source = source_of("x' = ?", "", &arena);
    Solved solved = solve_recordings(&source, recordings, 0);
    arena_free(&arena);
    return solved;
}

static double draining(double t) {
    return pow(2 - t / 4, 2);
}

static double saturating(double t) { // x' = -tanh(x)
    return asinh(sinh(6) * exp(-t));
}

TEST(a_polynomial_does_not_pass_for_another_curve) {
    Solved solved = discover_rate(draining, 6.5);
    assert_int_equal(solved.outcome.fit->problem->source.term_count, 1);
    assert_string_equal(solved.outcome.fit->problem->source.terms[0].formula, "sqrt(abs(x))");
    solved_free(&solved);
    solved = discover_rate(saturating, 10);
    assert_verdict_is(solved, PINN_UNIDENTIFIABLE);
    solved_free(&solved);
}

TEST(a_function_of_two_arguments_follows_the_true_surface) {
    Arena arena = {0};
    Swing swing = {.damping = 0.15, .stiffness = 2, .cubic = 3, .start = 1.5, .span = 15, .rows = 300, .noise = 0.01};
    record_swing(&swing, 13, recordings);
    PinnSource source = source_of("x'' + f(x, x') = 0", "", &arena);
    source.functions = &(PinnFunction){.name = "f"};
    source.function_count = 1;
    Solved solved = solve_recordings(&source, recordings, 0);
    assert_verdict_is(solved, PINN_OK);
    for (int i = 0; i < 6; i++) {
        double x = cos(i), v = 1.7 * sin(i);
        assert_near(learned_value(&solved, (double[]){x, v}), 0.15 * v + 2 * x + 3 * x * x * x, 0.08);
    }
    solved_free(&solved);
    arena_free(&arena);
}

TEST(a_function_is_learned_under_a_strong_random_force) {
    Arena arena = {0};
    Swing swing = {.damping = 0.4, .stiffness = 4, .cubic = 3, .force = 1.5, .span = 50, .rows = 500, .noise = 0.02};
    record_swing(&swing, 15, recordings);
    PinnSource source = source_of("x'' + c*x' + f(x) = 0", "c", &arena);
    source.functions = &(PinnFunction){.name = "f"};
    source.function_count = 1;
    Solved solved = solve_recordings(&source, recordings, 0);
    assert_verdict_is(solved, PINN_OK);
    assert_non_null(solved.outcome.noise->forces);
    assert_near(learned_value(&solved, &(double){1}) - learned_value(&solved, &(double){-1}), 14, 2);
    solved_free(&solved);
    arena_free(&arena);
}

TEST(runs_with_rates_far_apart_each_find_their_own) {
    Arena arena = {0};
    Swing swing = {.damping = 0.1, .start = 1, .span = 30, .rows = 120, .noise = 0.02};
    for (int run = 0; run < 3; run++) {
        swing.stiffness = 2 + 45 * run;
        record_swing(&swing, 16 + run, &recordings[run]);
    }
    PinnSource source = source_of("x'' + c*x' + k*x = 0", "c k", &arena);
    source.runs = (const PinnRunSource[3]){0};
    source.run_count = 3;
    assert_true(pinn_source_make_per_run(&source, 1, &arena));
    Solved solved = solve_recordings(&source, recordings, 0);
    assert_verdict_is(solved, PINN_OK);
    for (int run = 0; run < 3; run++)
        assert_near(solved.outcome.fit->parameters[pinn_parameter(solved.problem, 1, run)], 2 + 45 * run, 0.05);
    solved_free(&solved);
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_missing_terms_are_suggested_about_the_rest_position),
        cmocka_unit_test(a_slight_term_makes_the_law_incomplete),
        cmocka_unit_test(a_drive_is_given_its_phase),
        cmocka_unit_test(a_wrong_condition_is_dropped),
        cmocka_unit_test(runs_that_disagree_get_their_own_unknown),
        cmocka_unit_test(a_term_is_found_under_a_strong_random_force),
        cmocka_unit_test(a_blank_becomes_the_true_terms),
        cmocka_unit_test(a_small_swing_cannot_tell_x_from_its_sine),
        cmocka_unit_test(a_function_follows_the_true_curve),
        cmocka_unit_test(a_drive_that_the_law_lacks_is_suggested),
        cmocka_unit_test(a_polynomial_does_not_pass_for_another_curve),
        cmocka_unit_test(a_function_of_two_arguments_follows_the_true_surface),
        cmocka_unit_test(a_function_is_learned_under_a_strong_random_force),
        cmocka_unit_test(runs_with_rates_far_apart_each_find_their_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
