// The correction of `physical` forecasts: its parts, and what it gains.
#include "core/aether/forecast/lead.h"
#include "core/aether/forecast/physical.h"
#include "core/aether/tracks/vectors.h"
#include "tests/support/aether_run.h"
#include "tests/support/floats.h"
#include "tests/support/force_laws.h"
#include "tests/support/test.h"

TEST(a_path_runs_straight_between_its_knots) {
    for (int steps = 1; steps <= 20; steps++) {
        const CaseShape shape = {.dims = 1, .steps = steps};
        float knots[KNOTS];
        double path[20] = {0};
        assert_int_equal(knot_step(steps, knot_count(steps) - 1), steps - 1);
        for (int knot = 0; knot < knot_count(steps); knot++)
            knots[knot] = (float)(knot_step(steps, knot) + 1);
        path_add_knots(&shape, knots, 1, 2, path);
        for (int step = 0; step < steps; step++)
            assert_near(path[step], 2 * (step + 1), 1e-12);
    }
}

typedef struct {
    Parameters parameters;
    Network network;
    NetworkTape tape;
    Cases cases;
    LossKind loss;
    float *gradient;
} GradientCheck;

static double network_loss(void *context) {
    GradientCheck *check = context;
    const Shard shard = {.examples = (int32_t[]){1, 0}, .count = 2, .gradient = check->gradient, .deadline = INFINITY};
    parameters_refresh(&check->parameters, NULL);
    return network_train(&check->network, &check->tape, &check->cases, check->loss, &shard).loss;
}

// Two frames, in which some tracks end early.
static Cases random_cases(CaseShape shape, Random *random, Arena *arena) {
    enum { SUBJECTS = 9 };
    const Cases cases = cases_create(shape, SUBJECTS, 2, arena);
    cases.first[1] = 4;
    cases.first[2] = SUBJECTS;
    for (int i = 0; i < SUBJECTS; i++) {
        cases.subjects[i] = (Subject){.class_index = i % 3, .mobility = 0.8, .lags_known = shape.lags};
        cases.targets[i] = i % (shape.steps + 1);
        for (int axis = 0; axis < shape.dims; axis++) {
            cases.subjects[i].place[axis] = random_normal(random);
            for (int lag = 0; lag < shape.lags; lag++)
                cases.subjects[i].velocities[lag][axis] = random_normal(random);
        }
    }
    for (size_t i = 0; i < SUBJECTS * path_size(&shape); i++)
        cases.truth[i] = 3 * random_normal(random);
    return cases;
}

TEST(the_networks_gradients_hold_in_any_dimension) {
    for (int dims = 1; dims <= TRACKS_MAX_DIMS; dims++) {
        Arena arena = {0};
        Random random = random_seeded(1, 0);
        const Scales scales = {.dims = dims, .dt = 1, .length = 1, .speed = 1, .spacing = 1, .class_count = 3};
        const CaseShape shape = {.dims = dims, .steps = 3 * dims - 1, .lags = 3};
        GradientCheck check = {
            .parameters.kernels = use_float32(), .cases = random_cases(shape, &random, &arena), .loss = dims % 2};
        Parameters *parameters = &check.parameters;
        network_declare(&check.network, &(ModelSettings){.hidden = 8, .layers = 2, .neighbours = 3}, &scales,
                        parameters);
        for (int t = 0; t < parameters->count; t++)
            parameters->tensors[t].bound = 0.4f; // the last layer's zeros would hide the rest
        parameters_allocate(parameters, &arena);
        parameters_initialize(parameters, &random);
        check.network.units = network_measure_units(&check.cases);
        check.tape = network_tape(&check.network, &shape, check.cases.count, true, &arena);
        const float *gradient = check.gradient = ARENA_NEW(&arena, float, parameters->size);
        network_loss(&check);
        check.gradient = ARENA_NEW(&arena, float, parameters->size);
        for (const Parameter *t = parameters->tensors; t < parameters->tensors + parameters->count; t++)
            assert_gradient(t->name, network_loss, &check, parameters->values + t->offset, gradient + t->offset,
                            parameter_size(t));
        arena_free(&arena);
    }
}

enum { DRIVES = 40, CARS = 2, DRIVE_FRAMES = 36 };

// Cars that each keep a speed of their own, and a rate of gaining it, round one bend in the road; in 1-D, over one
// hill.
static LawTracks drive(int dims) {
    LawTracks law = law_simulate(&(LawRun){LAW_RANDOM_WALK, 2, DRIVES, CARS, DRIVE_FRAMES});
    Random random = random_seeded(2, 0);
    law.arrays.dims = dims;
    for (size_t car = 0; car < DRIVES * CARS; car++) {
        const double speed = random_uniform(&random, 0.1, 0.2), gain = random_uniform(&random, -1e-3, 2e-3);
        const double start = random_uniform(&random, -4, -1);
        for (size_t frame = 0; frame < DRIVE_FRAMES; frame++) {
            const double along = start + (speed + gain * (double)frame) * (double)frame;
            double *position = law.positions + ((car / CARS * DRIVE_FRAMES + frame) * CARS + car % CARS) * dims;
            position[0] = along + (dims == 1 ? 0.4 * tanh(2 * along) : -log1p(exp(3 * along)) / 3);
            if (dims == 2)
                position[1] = log1p(exp(3 * along)) / 3;
        }
    }
    return law;
}

// The cars pass through each other, so the search for a pair law is spared.
static AetherRun run_on_cars(const LawTracks *law) {
    AetherRun run = {tracks_of(&law->arrays), aether_settings()};
    run.settings.model.dynamics = DYNAMICS_INERTIAL;
    run.settings.model.neighbours = 0;
    return run;
}

static double forces_alone(AetherRun *run) {
    PhysicalModel *model = (PhysicalModel *)run->model;
    const int steps = model->shape.steps;
    model->shape.steps = 0;
    const double ade = aether_run_score(run).model.ade;
    model->shape.steps = steps;
    return ade;
}

TEST(forecasts_learn_the_map_and_survive_storing) {
    for (int dims = 1; dims <= 2; dims++) {
        LawTracks law = drive(dims);
        AetherRun run = run_on_cars(&law);
        run.settings.train.steps = 60;
        aether_run_train(&run);
        const Scores scores = aether_run_score(&run);
        assert_near(scores.model.ade / scores.baselines[BASELINE_LINEAR].ade, 0, 0.5);
        // A field explains the hill about as well, but not the bend.
        assert_near(scores.model.ade / forces_alone(&run), 0, dims == 1 ? 1.2 : 0.9);
        Model *stored = aether_run_reload(&run);
        workspace_destroy(run.workspace);
        run.workspace = workspace_create(stored);
        assert_true(aether_run_score(&run).model.ade == scores.model.ade);
        aether_run_free(&run);
        model_destroy(stored);
        arena_free(&law.arena);
    }
}

TEST(a_longer_or_shorter_forecast_starts_the_same) {
    enum { ORIGIN = 12, SIZE = CARS * 2, LONG = 30 };
    LawTracks law = drive(2);
    AetherRun run = run_on_cars(&law);
    run.settings.train.steps = 30;
    aether_run_train(&run);
    const double *usual = aether_run_forecast(&run, &run.tracks, ORIGIN);
    double positions[LONG * SIZE], velocities[LONG * SIZE];
    for (int steps = 3; steps <= LONG; steps += LONG - 3) {
        assert_true(model_forecast(run.workspace, steps, NULL, positions, velocities));
        assert_memory_equal(positions, usual, sizeof(double) * SIZE * MIN(steps, DEFAULT_PREDICT));
        for (int i = SIZE; i < steps * SIZE; i++)
            assert_near(velocities[i], (positions[i] - positions[i - SIZE]) / LAW_DT, 1e-9);
    }
    // Random futures share the mean's working, and must leave it as it was.
    Random random = random_seeded(0, 0);
    double drawn[LONG * SIZE], again[LONG * SIZE];
    assert_true(model_forecast(run.workspace, LONG, &random, drawn, velocities));
    assert_true(model_forecast(run.workspace, LONG, NULL, again, velocities));
    assert_memory_not_equal(drawn, positions, sizeof drawn);
    assert_memory_equal(again, positions, sizeof again);
    aether_run_free(&run);
    arena_free(&law.arena);
}

// A blend without them corrects a short history too, and past the horizon objects coast.
TEST(forces_that_are_not_trusted_stay_out_of_forecasts) {
    enum { ORIGIN = (DRIVES - 1) * DRIVE_FRAMES + 12, SIZE = CARS * 2, STEPS = DEFAULT_PREDICT + 3 };
    LawTracks law = drive(2);
    AetherRun run = run_on_cars(&law);
    run.settings.model.layers = 0;
    aether_run_train(&run);
    PhysicalModel *model = (PhysicalModel *)run.model;
    for (int step = 0; step < model->shape.steps; step++) { // constant velocity, whatever the fit chose
        memset(model->blend + step * BLEND_TERMS, 0, BLEND_TERMS * sizeof(double));
        model->blend[step * BLEND_TERMS + BLEND_LAGS] = (step + 1) * LAW_DT;
    }
    model->weights.regression_share = 0;
    Model *stored = aether_run_reload(&run);
    Workspace *workspace = workspace_create(stored);
    double positions[STEPS * SIZE], velocities[STEPS * SIZE];
    assert_true(model_observe(workspace, &run.tracks, ORIGIN, 2));
    assert_true(model_forecast(workspace, STEPS, NULL, positions, velocities));
    const double *now = law.positions + ORIGIN * SIZE;
    for (int i = 0; i < STEPS * SIZE; i++)
        assert_near(velocities[i], (now[i % SIZE] - now[i % SIZE - SIZE]) / LAW_DT, 1e-9);
    workspace_destroy(workspace);
    model_destroy(stored);
    aether_run_free(&run);
    arena_free(&law.arena);
}

TEST(no_frame_is_a_target_both_kept_and_held_out) {
    LawTracks law = law_simulate(&(LawRun){LAW_RANDOM_WALK, 2, 1, 3, 100});
    AetherRun run = {tracks_of(&law.arrays), aether_settings()};
    aether_run_start(&run);
    const CaseRequest request = {
        .tracks = &run.tracks, .shape = {.dims = 2, .steps = 12, .lags = 7}, .observe = 8, .subjects = 1000};
    Cases cases;
    assert_true(cases_gather(&cases, &request, NULL, &run.arena));
    const Folds folds = folds_create(&cases, &run.arena);
    assert_true(folds_deal(&folds, &run.tracks));
    int holder[100] = {0};
    for (int pass = 0; pass < 2; pass++)
        for (int fold = 0; fold < FOLD_COUNT; fold++)
            for (size_t i = 0; i < cases.count; i++)
                for (int step = 1; step <= (pass ? folds.kept : folds.held)[fold].targets[i]; step++) {
                    int *own = &holder[cases.origins[i / 3] + step];
                    assert_true(pass ? *own != 0 && *own != fold + 1 : *own == 0 || *own == fold + 1);
                    *own = pass ? *own : fold + 1;
                }
    for (int frame = 8; frame < 100; frame++) {
        assert_true((holder[frame] == 0) == (run.tracks.frames[frame].part == PART_TEST));
        assert_true((holder[frame] == VALIDATION_FOLD + 1) == (run.tracks.frames[frame].part == PART_VALIDATION));
    }
    // Forecasts that start in the training part are followed into the validation part.
    assert_int_equal(cases.targets[3 * (65 - 7)], 12);
    assert_int_equal(folds.kept[VALIDATION_FOLD].targets[3 * (65 - 7)], 4);
    aether_run_free(&run);
    arena_free(&law.arena);
}

TEST(a_lead_is_real_when_it_holds_throughout_and_not_when_it_comes_from_one_stretch) {
    LawTracks law = law_simulate(&(LawRun){LAW_RANDOM_WALK, 2, 1, 6, 200});
    AetherRun run = {tracks_of(&law.arrays), aether_settings()};
    aether_run_start(&run);
    const CaseRequest request = {
        .tracks = &run.tracks, .shape = {.dims = 2, .steps = 12, .lags = 7}, .observe = 8, .subjects = 2000};
    Cases cases;
    assert_true(cases_gather(&cases, &request, NULL, &run.arena));
    const Contest contest = {
        .cases = &cases, .tracks = &run.tracks, .horizon = {8, 12}, .paths = cases.blended, .rival = cases.forces};
    memcpy(cases.blended, cases.truth, path_at(&cases.shape, cases.first[15], 0) * sizeof(double));
    assert_true(cases_miss(&cases, contest.paths) < 0.95 * cases_miss(&cases, contest.rival));
    assert_false(lead_is_real(&contest, &run.arena));
    for (size_t i = 0; i < path_at(&cases.shape, cases.count, 0); i++)
        cases.blended[i] = 0.02 * cases.truth[i];
    assert_true(lead_is_real(&contest, &run.arena));
    aether_run_free(&run);
    arena_free(&law.arena);
}

// Groups of walkers, each group at a velocity of its own, under a tracker's noise as large as a step. No force acts,
// but companions show a walker's velocity better than its own track does.
TEST(forecasts_learn_from_companions) {
    enum { SCENES = 30, GROUPS = 2, MEMBERS = 6, FRAMES = 12 };
    LawTracks law = law_simulate(&(LawRun){LAW_RANDOM_WALK, 2, SCENES, GROUPS * MEMBERS, FRAMES});
    Random random = random_seeded(4, 0);
    for (size_t line = 0; line < SCENES * GROUPS * 2; line++) {
        const size_t axis = line % 2, group = line / 2 % GROUPS, scene = line / 2 / GROUPS;
        const double centre = 300 * random_normal(&random), velocity = 3 * random_normal(&random);
        for (size_t walker = group * MEMBERS; walker < (group + 1) * MEMBERS; walker++) {
            const double start = centre + 10 * random_normal(&random);
            for (size_t frame = 0; frame < FRAMES; frame++)
                law.positions[((scene * FRAMES + frame) * GROUPS * MEMBERS + walker) * 2 + axis] =
                    start + velocity * (double)frame + random_normal(&random);
        }
    }
    AetherRun run = {tracks_of(&law.arrays), aether_settings()};
    run.settings.horizon = (Horizon){.observe = 4, .predict = 8};
    run.settings.model.dynamics = DYNAMICS_OVERDAMPED; // so that no alignment force can stand in
    run.settings.model.layers = 0;
    aether_run_train(&run);
    const Scores scores = aether_run_score(&run);
    assert_near(scores.model.ade / scores.baselines[BASELINE_LINEAR].ade, 0, 0.85);
    aether_run_free(&run);
    arena_free(&law.arena);
}

// How far random futures end from the mean forecast, over how far the truth does, in the last scenes.
static double relative_spread(AetherRun *run, size_t scenes) {
    const Tracks *tracks = &run->tracks;
    const int steps = run->settings.horizon.predict;
    Random random = random_seeded(3, 0);
    double drawn_sum = 0, true_sum = 0;
    for (size_t scene = tracks->scene_count - scenes; scene < tracks->scene_count; scene++) {
        const size_t origin = (size_t)tracks->scenes[scene].first_frame + (size_t)run->settings.horizon.observe;
        const size_t size = 2 * (size_t)tracks->frames[origin].row_count, last = (steps - 1) * size;
        const double *mean = aether_run_forecast(run, tracks, origin);
        const double *truth = tracks->positions + 2 * tracks->frames[origin + steps].first_row;
        double *drawn = ARENA_NEW(&run->arena, double, 2 * steps * size);
        assert_true(model_forecast(run->workspace, steps, &random, drawn, drawn + steps * size));
        for (size_t at = 0; at < size; at += 2) {
            drawn_sum += vector_distance(drawn + last + at, mean + last + at, 2);
            true_sum += vector_distance(truth + at, mean + last + at, 2);
        }
    }
    return drawn_sum / true_sum;
}

// With every default, so that whatever could be learned from chance has the time to be.
TEST(random_walks_end_early_beat_no_baseline_and_spread_as_they_should) {
    for (uint64_t seed = 0; seed < 2; seed++) {
        LawTracks law = law_simulate(&(LawRun){LAW_RANDOM_WALK, 2, 100, 4, 24, seed});
        AetherRun run = {tracks_of(&law.arrays), aether_settings()};
        const TrainerStep last = aether_run_train(&run);
        assert_true(last.done && last.step == FORCE_FIT_STEPS + 1);
        const Scores scores = aether_run_score(&run);
        assert_false(scores_model_wins(&scores));
        assert_near(scores.model.ade / scores.baselines[scores.best].ade, 1, 0.02);
        assert_near(relative_spread(&run, 20), 1, 0.2);
        aether_run_free(&run);
        arena_free(&law.arena);
    }
}

TEST(long_training_on_random_walks_gains_nothing_and_loses_nothing) {
    LawTracks law = law_simulate(&(LawRun){LAW_RANDOM_WALK, 2, 1, 8, 300, 1});
    AetherRun run = {tracks_of(&law.arrays), aether_settings()};
    run.settings.train.steps = 400;
    assert_int_equal(aether_run_train(&run).step, 400);
    const Scores scores = aether_run_score(&run);
    assert_false(scores_model_wins(&scores));
    assert_true(scores.model.ade < scores.baselines[BASELINE_LINEAR].ade + scores.margin);
    aether_run_free(&run);
    arena_free(&law.arena);
}

int main(void) {
    kernels_flush_denormals();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_path_runs_straight_between_its_knots),
        cmocka_unit_test(the_networks_gradients_hold_in_any_dimension),
        cmocka_unit_test(forecasts_learn_the_map_and_survive_storing),
        cmocka_unit_test(a_longer_or_shorter_forecast_starts_the_same),
        cmocka_unit_test(forces_that_are_not_trusted_stay_out_of_forecasts),
        cmocka_unit_test(no_frame_is_a_target_both_kept_and_held_out),
        cmocka_unit_test(a_lead_is_real_when_it_holds_throughout_and_not_when_it_comes_from_one_stretch),
        cmocka_unit_test(forecasts_learn_from_companions),
        cmocka_unit_test(random_walks_end_early_beat_no_baseline_and_spread_as_they_should),
        cmocka_unit_test(long_training_on_random_walks_gains_nothing_and_loses_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
