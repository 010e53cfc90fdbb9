// The noise models on plain arrays, against dense linear algebra and against seeded noise of each kind.
#include <lapacke.h>

#include "core/base/random.h"
#include "core/pinn/noise/checks.h"
#include "core/pinn/noise/choice.h"
#include "core/pinn/terms/subsets.h"
#include "tests/support/test.h"

enum { ROWS = 300, FEW = 24 };

typedef double (*Noise)(Random *random, double signal, double *memory);

static double white(Random *random, double signal, double *memory) {
    (void)signal;
    return *memory = random_normal(random);
}

static double relative(Random *random, double signal, double *memory) {
    return signal * white(random, signal, memory);
}

static double counted(Random *random, double signal, double *memory) {
    return sqrt(signal) * white(random, signal, memory);
}

static double sluggish(Random *random, double signal, double *memory) {
    (void)signal;
    return *memory = 0.85 * *memory + random_normal(random);
}

static double glitchy(Random *random, double signal, double *memory) {
    return white(random, signal, memory) + (random_below(random, 40) == 0 ? 50 : 0);
}

// In each run, signal = its own amplitude * exp(-t), and a shared slope of the sensor.
static Design decays(Arena *arena, int runs, size_t rows, Noise noise, uint64_t seed) {
    Random random = random_seeded(seed, 0);
    Design design = {.run_count = runs,
                     .series_count = runs,
                     .sensor_count = 1,
                     .unknown_count = 1 + runs,
                     .shared = 1,
                     .fitted = 1,
                     .unknowns = ARENA_NEW(arena, int, 1),
                     .runs = ARENA_NEW(arena, DesignRun, runs),
                     .series = ARENA_NEW(arena, DesignSeries, runs)};
    for (int run = 0; run < runs; run++) {
        int unknown = 1 + run;
        double *times = ARENA_NEW(arena, double, rows), *signal = ARENA_NEW(arena, double, rows);
        double *columns = ARENA_NEW(arena, double, 3 * rows), memory = 0;
        for (size_t row = 0; row < rows; row++) {
            times[row] = 5 * ((double)row + random_uniform(&random, 0, 0.5)) / (double)rows;
            columns[3 * row] = signal[row] = exp(-times[row]);
            columns[3 * row + 1] = times[row];
            columns[3 * row + 2] = 0.01 * noise(&random, signal[row], &memory);
        }
        design.runs[run] = (DesignRun){
            .own = 1, .unknowns = arena_copy(arena, &unknown, 1, sizeof(int)), .first_series = run, .series_count = 1};
        design.series[run] =
            (DesignSeries){.run = run, .rows = rows, .times = times, .scale = 1, .signal = signal, .columns = columns};
    }
    return design;
}

static double log_determinant(double *matrix, int size) {
    assert_int_equal(LAPACKE_dpotrf(LAPACK_ROW_MAJOR, 'L', size, matrix, size), 0);
    double sum = 0;
    for (int i = 0; i < size; i++)
        sum += 2 * log(matrix[i * size + i]);
    return sum;
}

TEST(the_filter_and_the_elimination_of_runs_give_the_dense_restricted_likelihood) {
    enum { RUNS = 2, ALL = RUNS * FEW, WIDTH = RUNS + 2 };
    Arena arena = {0};
    Design design = decays(&arena, RUNS, FEW, sluggish, 1);
    NoiseModel model;
    Regression regression;
    require(noise_model_init(&model, &design, &arena) && regression_init(&regression, &design, &arena), "no memory");
    model.sensors[0] = (SensorNoise){.slow_variance = 3, .slow_time = 0.7};
    double levels[RUNS] = {0.01, 0.03}, covariance[ALL][ALL] = {0}, columns[ALL][WIDTH] = {0}, gram[WIDTH][WIDTH] = {0};
    assert_true(noise_whiten(&design, &model, -1, regression.whitened));
    regression_solve(&regression, levels);

    for (int i = 0; i < ALL; i++) {
        const DesignSeries *series = &design.series[i / FEW];
        const double *row = series->columns + 3 * (i % FEW);
        columns[i][0] = row[1];
        columns[i][1 + i / FEW] = row[0];
        columns[i][WIDTH - 1] = row[2];
        for (int j = i / FEW * FEW; j < (i / FEW + 1) * FEW; j++)
            covariance[i][j] = pow(levels[i / FEW], 2) *
                               ((i == j) + 3 * exp(-fabs(series->times[i % FEW] - series->times[j % FEW]) / 0.7));
    }
    double deviance = log_determinant(covariance[0], ALL) + ALL * log(2 * M_PI);
    LAPACKE_dtrtrs(LAPACK_ROW_MAJOR, 'L', 'N', 'N', ALL, WIDTH, covariance[0], ALL, columns[0], WIDTH);
    for (int i = 0; i < ALL; i++)
        for (int a = 0; a < WIDTH * WIDTH; a++)
            gram[a / WIDTH][a % WIDTH] += columns[i][a / WIDTH] * columns[i][a % WIDTH];
    for (int column = 0; column < WIDTH - 1; column++) {
        deviance += log(gram[column][column]);
        sweep(gram[0], WIDTH, column);
    }
    assert_near(regression.deviance, deviance + gram[WIDTH - 1][WIDTH - 1], 0.01);
    for (int unknown = 0; unknown < WIDTH - 1; unknown++) {
        assert_near(regression.changes[unknown], gram[unknown][WIDTH - 1], 1e-5);
        assert_near(regression.variances[unknown] / -gram[unknown][unknown], 1, 1e-3);
    }
    arena_free(&arena);
}

// A random walk seen through white noise, whose smoother is a dense Gaussian regression.
TEST(the_smoother_gives_the_dense_posterior) {
    Random random = random_seeded(2, 0);
    double ones[FEW], zeros[FEW] = {0}, times[FEW], values[FEW], variances[FEW], force = 0.3, start = 2;
    double means[FEW], covariances[FEW], surprises[FEW], dense[FEW][FEW], weights[FEW];
    Observation observations[FEW];
    for (int i = 0; i < FEW; i++) {
        ones[i] = 1;
        times[i] = i;
        weights[i] = values[i] = random_normal(&random);
        variances[i] = 0.5;
        observations[i] = (Observation){.node = i, .row = i};
        for (int j = 0; j < FEW; j++)
            dense[i][j] = start + force * MIN(i, j) + (i == j) * 0.5;
    }
    StateSpace space = {.size = 1,
                        .force_count = 1,
                        .node_count = FEW,
                        .observation_count = FEW,
                        .times = times,
                        .transitions = ones,
                        .diffusions = ones,
                        .defects = zeros,
                        .observations = observations,
                        .gradients = ones};
    KalmanData data = {.forces = &force, .initial_variances = &start, .residuals = values, .variances = variances};
    assert_true(pinn_kalman_smooth(&space, &data, &(Smoothed){means, covariances, surprises}));
    LAPACKE_dposv(LAPACK_ROW_MAJOR, 'L', FEW, 1, dense[0], FEW, weights, 1);
    LAPACKE_dpotri(LAPACK_ROW_MAJOR, 'L', FEW, dense[0], FEW);
    for (int i = 0; i < FEW; i++) {
        assert_near(means[i], values[i] - 0.5 * weights[i], 1e-10);
        assert_near(covariances[i], 0.5 - 0.25 * dense[i][i], 1e-10);
        assert_near(surprises[i], weights[i] / sqrt(dense[i][i]), 1e-10);
    }
}

TEST(each_kind_of_noise_is_chosen_and_its_intervals_cover) {
    enum { SEEDS = 60 };
    const struct {
        Noise noise;
        int power;
        bool is_correlated, has_glitches;
    } kinds[] = {{white}, {relative, 2}, {counted, 1}, {sluggish, 0, true}, {glitchy, 0, false, true}};
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        int right = 0, covered = 0;
        for (int seed = 0; seed < SEEDS; seed++) {
            Arena arena = {0};
            Design design = decays(&arena, 1, ROWS, kinds[kind].noise, seed);
            NoiseChoice choice;
            assert_true(noise_choose(&design, false, &arena, &choice));
            right += choice.model.sensors[0].power == kinds[kind].power &&
                     noise_is_correlated(&choice.model, &design) == kinds[kind].is_correlated &&
                     (memchr(choice.model.aside[0], true, ROWS) != NULL) == kinds[kind].has_glitches;
            covered += pow(choice.regression.changes[1], 2) < 4 * choice.regression.variances[1] * choice.inflations[1];
            arena_free(&arena);
        }
        require(right >= 0.85 * SEEDS && covered >= 0.87 * SEEDS, "kind %zu: %d right and %d covered of %d", kind,
                right, covered, SEEDS);
    }
}

TEST(a_tone_in_the_innovations_is_not_white) {
    Random random = random_seeded(3, 0);
    double plain[2000], toned[2000];
    for (size_t i = 0; i < COUNT_OF(plain); i++) {
        plain[i] = i == 7 ? NAN : random_normal(&random);
        toned[i] = plain[i] + 0.5 * sin(0.3 * (double)i);
    }
    assert_int_equal(innovations_pattern(plain, COUNT_OF(plain)), PATTERN_NONE);
    assert_int_equal(innovations_pattern(toned, COUNT_OF(toned)), PATTERN_LARGE);
}

TEST(a_limit_is_clipping_but_rounding_is_not) {
    double signal[ROWS], clipped[ROWS], rounded[ROWS];
    bool aside[ROWS] = {0};
    for (int i = 0; i < ROWS; i++) {
        signal[i] = exp(-0.005 * i) * cos(0.1 * i);
        clipped[i] = fmin(signal[i], 0.8);
        rounded[i] = round(signal[i] * 5) / 5;
    }
    Readings readings = {
        .rows = ROWS, .values = clipped, .signal = signal, .aside = aside, .sigma = 0.01, .spread = 0.4};
    assert_near(find_clipping(&readings), 0.8, 0);
    readings.values = rounded;
    assert_true(isnan(find_clipping(&readings)));
}

// Column 2 is nearly the sum of 0 and 1, and so the best single one; the truth is 0 and 1.
TEST(the_best_subset_need_not_hold_the_best_single_term) {
    enum { COUNT = 8, WIDTH = COUNT + 1 };
    Random random = random_seeded(4, 0);
    double gram[WIDTH * WIDTH] = {0}, floors[COUNT] = {0}, penalties[COUNT], row[WIDTH], coefficients[2];
    for (int i = 0; i < ROWS; i++) {
        for (int c = 0; c < WIDTH; c++)
            row[c] = random_normal(&random);
        row[2] = row[0] + row[1] + 0.3 * row[2];
        row[COUNT] = 2 * row[0] + 2 * row[1] + 0.5 * row[COUNT];
        for (int c = 0; c < WIDTH * WIDTH; c++)
            gram[c] += row[c / WIDTH] * row[c % WIDTH];
    }
    for (int c = 0; c < COUNT; c++)
        penalties[c] = 12;
    Evidence evidence = {.gram = gram, .floors = floors, .freedom = ROWS};
    SubsetSearch search = {.count = COUNT, .model_count = 1, .models = &evidence, .penalties = penalties, .largest = 4};
    Ranking ranking;
    assert_true(subsets_rank(&search, &ranking));
    assert_true(subset_equals(&ranking.items[0], &(Subset){.size = 2, .members = {0, 1}}));
    assert_near(subset_score(&search, &ranking.items[0], coefficients), ranking.items[0].score, 1e-6);
    assert_near(coefficients[0], 2, 0.1);
    assert_near(coefficients[1], 2, 0.1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_filter_and_the_elimination_of_runs_give_the_dense_restricted_likelihood),
        cmocka_unit_test(the_smoother_gives_the_dense_posterior),
        cmocka_unit_test(each_kind_of_noise_is_chosen_and_its_intervals_cover),
        cmocka_unit_test(a_tone_in_the_innovations_is_not_white),
        cmocka_unit_test(a_limit_is_clipping_but_rounding_is_not),
        cmocka_unit_test(the_best_subset_need_not_hold_the_best_single_term),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
