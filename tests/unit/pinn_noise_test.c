// Each kind of noise, through the whole solver.
#include "core/base/text.h"
#include "tests/support/pinn_recording.h"
#include "tests/support/test.h"

#define SPRING "x'' + c*x' + k*(x - rest) = 0"

static const Swing QUIET = {.damping = 0.3, .stiffness = 25, .start = 1, .span = 10, .rows = 300, .noise = 0.02};
static Recording recording;

static Solved solve(const char *equation, const char *unknowns, double end) {
    Arena arena = {0};
    PinnSource source = source_of(equation, unknowns, &arena);
    Solved solved = solve_recordings(&source, &recording, end);
    arena_free(&arena);
    return solved;
}

TEST(white_noise_is_left_alone) {
    record_swing(&QUIET, 1, &recording);
    Solved solved = solve(SPRING, "c k rest", 0);
    assert_verdict_is(solved, PINN_OK);
    assert_int_equal(solved.outcome.noise->series[0].kind, PINN_WHITE);
    assert_near(solved.outcome.noise->series[0].sigma, 0.02, 0.003);
    assert_int_equal(solved.outcome.suggestions->count, 0);
    solved_free(&solved);
}

TEST(correlated_noise_widens_the_errors_to_the_real_scatter) {
    enum { SEEDS = 24 };
    Swing swing = QUIET;
    swing.memory = 0.9;
    double squares = 0;
    for (int seed = 0; seed < SEEDS; seed++) {
        record_swing(&swing, seed, &recording);
        Solved solved = solve(SPRING, "c k rest", 0);
        assert_int_equal(solved.outcome.noise->series[0].kind, PINN_CORRELATED);
        squares += pow((solved_estimate(&solved, "k")->value - 25) / solved_estimate(&solved, "k")->error, 2);
        squares += pow(solved_estimate(&solved, "rest")->value / solved_estimate(&solved, "rest")->error, 2);
        solved_free(&solved);
    }
    assert_near(sqrt(squares / (2 * SEEDS)), 1, 0.35);
}

TEST(relative_errors_weigh_the_tail) {
    Random random = random_seeded(2, 0);
    recording.rows = 60;
    for (size_t row = 0; row < recording.rows; row++) {
        recording.times[row] = (double)row / 6;
        recording.values[row] = 1000 * exp(-0.5 * recording.times[row]) * (1 + 0.05 * random_normal(&random));
    }
    Solved solved = solve("x' = -rate*x", "rate", 0);
    assert_verdict_is(solved, PINN_OK);
    assert_int_equal(solved.outcome.noise->series[0].kind, PINN_GROWING);
    assert_near(solved.outcome.noise->series[0].exponent, 1, 0);
    assert_finds(solved, "rate", 0.5);
    assert_near(solved_estimate(&solved, "rate")->error, 0.0022, 0.0007); // 0.05 / sqrt(the times' squares)
    solved_free(&solved);
}

TEST(glitches_are_set_aside_and_listed) {
    record_swing(&QUIET, 3, &recording);
    recording.values[17] += 2;
    recording.values[200] = recording.values[201] = -1.5;
    Solved solved = solve(SPRING, "c k rest", 0);
    const PinnSeriesNoise *noise = &solved.outcome.noise->series[0];
    assert_verdict_is(solved, PINN_OK);
    assert_int_equal(noise->kind, PINN_HEAVY_TAILS);
    assert_int_equal(noise->aside_count, 3);
    assert_memory_equal(noise->aside, ((size_t[]){17, 200, 201}), 3 * sizeof(size_t));
    assert_finds(solved, "c", 0.3);
    assert_true(solved_estimate(&solved, "c")->error < 0.005);
    solved_free(&solved);
}

TEST(a_loggers_code_for_no_reading_is_set_aside) {
    record_swing(&QUIET, 8, &recording);
    recording.values[40] = recording.values[170] = -9999;
    Solved solved = solve(SPRING, "c k rest", 0);
    assert_verdict_is(solved, PINN_OK);
    assert_int_equal(solved.outcome.noise->series[0].aside_count, 2);
    assert_finds(solved, "k", 25);
    assert_near(solved.outcome.judgement.data_rms, 0.02, 0.003);
    solved_free(&solved);
}

TEST(under_draughts_the_curve_is_the_smoother_and_the_band_widens_beyond_the_data) {
    Swing swing = {.damping = 0.1, .stiffness = 25, .force = 0.1, .start = 1, .span = 20, .rows = 600, .noise = 0.005};
    record_swing(&swing, 4, &recording);
    Solved solved = solve(SPRING, "c k rest", 30);
    assert_verdict_is(solved, PINN_OK);
    assert_int_equal(solved.outcome.noise->series[0].kind, PINN_RANDOM_FORCE);
    assert_near(solved.outcome.noise->forces[0], 0.1, 0.025);
    assert_finds(solved, "c", 0.1);
    assert_finds(solved, "k", 25);
    assert_near(solved.outcome.judgement.data_rms, 0.0045, 0.001);
    const PinnBand *band = &solved.outcome.fit->bands[0];
    assert_true(pinn_band_at(band, 10, 0) < 0.006);
    assert_near(pinn_band_at(band, 30, 0), 0.08, 0.03); // 1.96 * force * sqrt((1 - exp(-10 c)) / (2 c k)), and more
    solved_free(&solved);
}

TEST(conditions_hold_under_a_force) {
    Arena arena = {0};
    Swing swing = {.damping = 0.1, .stiffness = 25, .force = 0.1, .start = 1, .span = 20, .rows = 600, .noise = 0.005};
    record_swing(&swing, 9, &recording);
    PinnSource source = source_of(SPRING, "c k rest", &arena);
    source.conditions = (const char *const[]){"x(0) = 1", "x'(0) = 0"};
    source.condition_count = 2;
    Solved solved = solve_recordings(&source, &recording, 0);
    assert_verdict_is(solved, PINN_OK);
    assert_non_null(solved.outcome.noise->forces);
    double start[3];
    solved.outcome.fit->curves->evaluate(solved.outcome.fit->curves->model, recording.times, 1, start);
    assert_near(start[0], 1, 1e-4);
    assert_near(start[1], 0, 0.01);
    solved_free(&solved);
    arena_free(&arena);
}

TEST(a_cantilever_that_only_kicks_move_is_fitted) {
    Swing swing = {.damping = 0.5, .stiffness = 25, .force = 5, .span = 200, .rows = 2000, .noise = 0.1};
    record_swing(&swing, 5, &recording);
    Solved solved = solve(SPRING, "c k rest", 0);
    assert_verdict_is(solved, PINN_OK);
    assert_finds(solved, "c", 0.5);
    assert_finds(solved, "k", 25);
    assert_near(solved_estimate(&solved, "c")->error, 0.075, 0.025); // sqrt(2 c / span)
    solved_free(&solved);
}

TEST(a_force_does_not_excuse_a_second_mode) {
    record_swing(&QUIET, 6, &recording);
    for (size_t row = 0; row < recording.rows; row++)
        recording.values[row] += 0.3 * cos(11 * recording.times[row]);
    Solved solved = solve(SPRING, "c k rest", 0);
    assert_verdict_is(solved, PINN_POOR_FIT);
    solved_free(&solved);
}

TEST(a_clipped_sensor_is_named) {
    record_swing(&QUIET, 7, &recording);
    for (size_t row = 0; row < recording.rows; row++)
        recording.values[row] = CLAMP(recording.values[row], -0.6, 0.6);
    Solved solved = solve(SPRING, "c k rest", 0);
    assert_verdict_is(solved, PINN_POOR_FIT);
    assert_contains(solved.outcome.judgement.summary, "clipped");
    solved_free(&solved);
}

// Such noise is smoother than any sensor's model, and a force would mimic it better, with absurd unknowns.
TEST(filtered_noise_is_not_taken_for_a_force) {
    Arena arena = {0};
    static Recording filtered;
    record_swing(&(Swing){.damping = 0.3, .stiffness = 25, .start = 1, .span = 10, .rows = 3000}, 0, &filtered);
    Random random = random_seeded(14, 0);
    double stages[3] = {0};
    for (size_t row = 0; row < filtered.rows; row++) {
        for (int i = 0; i < 3; i++)
            stages[i] += 0.3 * ((i ? stages[i - 1] : 0.08 * random_normal(&random)) - stages[i]);
        filtered.values[row] += stages[2];
    }
    PinnSource source = source_of("x'' + c*x' + k*x = 0", "c k", &arena);
    Solved solved = solve_recordings(&source, &filtered, 0);
    assert_verdict_is(solved, PINN_OK);
    assert_int_equal(solved.outcome.noise->series[0].kind, PINN_CORRELATED);
    assert_finds(solved, "k", 25);
    assert_near(solved_estimate(&solved, "k")->error, 0.02, 0.01); // what the unfiltered noise would give
    solved_free(&solved);
    arena_free(&arena);
}

enum { BATHS = 40, DRIFTING = 7, BATH_ROWS = 60 };

// Baths that cool apart from one another, each with its own rate and level. One has a drifting sensor.
static Solved solve_baths(int count) {
    Error error = {0};
    char texts[BATHS][4][32];
    const char *equations[BATHS];
    PinnUnknownSource unknowns[2 * BATHS];
    for (int i = 0; i < count; i++) {
        for (int j = 0; j < 3; j++)
            text_format(texts[i][j], sizeof texts[i][j], "%c%d", "rbx"[j], i);
        text_format(texts[i][3], sizeof texts[i][3], "x%d' = b%d - r%d*x%d", i, i, i, i);
        equations[i] = texts[i][3];
        for (int j = 0; j < 2; j++)
            unknowns[2 * i + j] =
                (PinnUnknownSource){.name = texts[i][j], .guess = NAN, .min = -INFINITY, .max = INFINITY};
    }
    PinnSource source = {
        .equations = equations, .equation_count = count, .unknowns = unknowns, .unknown_count = 2 * (size_t)count};
    PinnProblem *problem = pinn_problem_parse(&source, &error);
    for (int i = 0; i < count; i++) {
        Random random = random_seeded(i, 0);
        double times[BATH_ROWS], values[BATH_ROWS], error_now = 0;
        for (int row = 0; row < BATH_ROWS; row++) {
            times[row] = row / 10.0;
            error_now = (i == DRIFTING) * 0.95 * error_now + 0.01 * random_normal(&random);
            values[row] = 1 + exp(-(0.5 + 0.02 * i) * times[row]) + error_now;
        }
        assert_succeeds(pinn_problem_add_series(problem, 0, texts[i][2],
                                                &(PinnRows){.count = BATH_ROWS, .times = times, .values = values},
                                                &error),
                        error);
    }
    return solve_completed(problem);
}

TEST(a_large_system_has_the_errors_of_its_parts) {
    Solved all = solve_baths(BATHS), one = solve_baths(1);
    assert_verdict_is(all, PINN_OK);
    for (int i = 0; i < BATHS; i++)
        assert_int_equal(all.outcome.noise->series[i].kind, i == DRIFTING ? PINN_CORRELATED : PINN_WHITE);
    const PinnEstimate *together = solved_estimate(&all, "r0"), *alone = solved_estimate(&one, "r0");
    assert_near(together->value, alone->value, 0.05 * alone->error);
    assert_near(together->error, alone->error, 0.05 * alone->error);
    solved_free(&all);
    solved_free(&one);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(white_noise_is_left_alone),
        cmocka_unit_test(correlated_noise_widens_the_errors_to_the_real_scatter),
        cmocka_unit_test(relative_errors_weigh_the_tail),
        cmocka_unit_test(glitches_are_set_aside_and_listed),
        cmocka_unit_test(a_loggers_code_for_no_reading_is_set_aside),
        cmocka_unit_test(under_draughts_the_curve_is_the_smoother_and_the_band_widens_beyond_the_data),
        cmocka_unit_test(conditions_hold_under_a_force),
        cmocka_unit_test(a_cantilever_that_only_kicks_move_is_fitted),
        cmocka_unit_test(a_force_does_not_excuse_a_second_mode),
        cmocka_unit_test(a_clipped_sensor_is_named),
        cmocka_unit_test(filtered_noise_is_not_taken_for_a_force),
        cmocka_unit_test(a_large_system_has_the_errors_of_its_parts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
