// What training promises: the same bits however it is run, no leak from the test part, and its limits.

#include "core/aether/inference/gauss_newton.h"
#include "core/aether/tracks/vectors.h"
#include "core/base/clock.h"
#include "tests/support/aether_run.h"
#include "tests/support/force_laws.h"
#include "tests/support/test.h"

enum { DIMS = 2, OBJECTS = 6, FRAMES = 24, SHORT_RUN = 20, VARIANTS = 4 };

static LawTracks simulate(ForceLaw law, size_t scenes, double noise) {
    return law_simulate(&(LawRun){law, DIMS, scenes, OBJECTS, FRAMES, 3, noise});
}

static AetherRun run_on(const LawTracks *law, int64_t steps) {
    AetherRun run = {tracks_of(&law->arrays), aether_settings()};
    run.settings.horizon = (Horizon){8, 4};
    run.settings.train.steps = steps;
    return run;
}

// Both architectures, with static and dynamic fields.
static void start_short_run(AetherRun *run, const LawTracks *law, int variant) {
    *run = run_on(law, SHORT_RUN);
    run->settings.model.architecture = variant % 2;
    run->settings.model.field = variant / 2;
    run->settings.model.hidden = 16;
    run->settings.train.batch = 24;
    aether_run_start(run);
}

static size_t bytes_of(const NamedArray *array) {
    return array->count * (array->type == ARRAY_DOUBLE ? sizeof(double) : sizeof(float));
}

static void assert_same_weights(AetherRun *a, AetherRun *b) {
    NamedArrays left, right;
    require(model_export(a->model, &a->arena, &left) && model_export(b->model, &b->arena, &right), "out of memory");
    for (size_t i = 0; i < left.count; i++) {

        require(left.items[i].count == right.items[i].count &&
                    memcmp(left.items[i].values, right.items[i].values, bytes_of(&left.items[i])) == 0,
                "%s differs", left.items[i].name);
    }
    assert_int_equal(a->parameters->size, b->parameters->size);
    assert_memory_equal(a->parameters->values, b->parameters->values, a->parameters->size * sizeof(float));
}

static void resume(AetherRun *to, AetherRun *from) {
    Error error = {0};
    Model *stored = aether_run_reload(from);
    assert_succeeds(trainer_restore(to->trainer, stored, &error), error);
    model_destroy(stored);
    const NamedArrays saved = trainer_state(from->trainer), loaded = trainer_state(to->trainer);
    assert_int_equal(loaded.count, saved.count);
    for (size_t i = 0; i < saved.count; i++)
        memcpy(loaded.items[i].values, saved.items[i].values, bytes_of(&saved.items[i]));
}

TEST(the_bits_do_not_depend_on_cores_or_on_resuming) {
    LawTracks law = simulate(LAW_REPULSION, 10, 0.01);
    Team *team = team_create();
    team_resize(team, RUN_MAX_THREADS);
    for (int variant = 0; variant < VARIANTS; variant++) {
        AetherRun whole, first, second;
        start_short_run(&whole, &law, variant);
        start_short_run(&first, &law, variant);
        start_short_run(&second, &law, variant);
        const TrainerStep expected = aether_run_steps(&whole, 1, SHORT_RUN, NULL);
        const int pause = 16 - 5 * variant; // in the correction, and among the forces
        aether_run_steps(&first, 1, pause, team);
        resume(&second, &first);
        const TrainerStep actual = aether_run_steps(&second, pause + 1, SHORT_RUN, team);
        assert_same_weights(&whole, &second);
        assert_true(actual.loss == expected.loss && actual.validation_loss == expected.validation_loss);
        aether_run_free(&whole);
        aether_run_free(&first);
        aether_run_free(&second);
    }
    team_destroy(team);
    arena_free(&law.arena);
}

// A few long scenes are split by time, so their tracks run on into the test part.
TEST(the_test_part_never_reaches_the_weights) {
    enum { LONG_SCENE = 200, FIRST_TEST_FRAME = 160 };
    for (int variant = 0; variant < VARIANTS; variant++) {
        LawTracks law = law_simulate(&(LawRun){LAW_TRAP, DIMS, 2, OBJECTS, LONG_SCENE, 3, 0.01});
        AetherRun plain, changed;
        start_short_run(&plain, &law, variant);
        for (int i = FIRST_TEST_FRAME * OBJECTS * DIMS; i < LONG_SCENE * OBJECTS * DIMS; i++)
            law.positions[i] =
                i / DIMS % OBJECTS == 0 || i / (OBJECTS * DIMS) == FIRST_TEST_FRAME + 9 ? NAN : 100.0 * (i % 7);
        start_short_run(&changed, &law, variant);
        assert_memory_equal(&plain.scales, &changed.scales, sizeof(Scales));
        const double expected = aether_run_steps(&plain, 1, SHORT_RUN, NULL).validation_loss;
        const double actual = aether_run_steps(&changed, 1, SHORT_RUN, NULL).validation_loss;
        assert_same_weights(&plain, &changed);
        assert_true(actual == expected);
        aether_run_free(&plain);
        aether_run_free(&changed);
        arena_free(&law.arena);
    }
}

TEST(however_few_the_steps_the_forces_are_fitted_whole) {
    LawTracks law = simulate(LAW_TRAP, 10, 0.01);
    const FieldPoints point = {.count = 1, .positions = (double[]){0.5, -0.4}};
    const int64_t lengths[] = {SHORT_RUN, 5, 1};
    double fields[COUNT_OF(lengths)][DIMS], truth[DIMS];
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        AetherRun run = run_on(&law, lengths[i]);
        assert_true(isfinite(aether_run_train(&run).validation_loss));
        assert_true(model_field(run.workspace, &point, fields[i], NULL));
        assert_memory_equal(fields[i], fields[0], sizeof fields[0]);
        aether_run_free(&run);
    }
    law_field(LAW_TRAP, DIMS, point.positions, (double[DIMS]){0}, truth);
    assert_near(vector_distance(fields[0], truth, DIMS), 0, 0.1 * vector_norm(truth, DIMS));
    arena_free(&law.arena);
}

TEST(under_a_time_limit_the_schedule_follows_the_clock) {
    LawTracks law = simulate(LAW_TRAP, 10, 0.01);
    for (Architecture architecture = ARCHITECTURE_PHYSICAL; architecture <= ARCHITECTURE_PAPER; architecture++) {
        AetherRun run = run_on(&law, 1000000000);
        run.settings.model.architecture = architecture;
        run.settings.model.hidden = run.settings.train.batch = 8;
        run.settings.train.schedule = SCHEDULE_LINEAR;
        aether_run_start(&run);
        aether_run_steps(&run, 1, SHORT_RUN, NULL);
        Error error = {0};
        TrainerStep late = {.step = SHORT_RUN + 1, .time_share = 0.9};
        assert_succeeds(trainer_step(run.trainer, NULL, &late, &error), error);
        assert_near(late.learning_rate / run.settings.train.learning_rate, 0.1, 0.01);
        assert_true(isfinite(late.validation_loss));
        aether_run_free(&run);
    }
    arena_free(&law.arena);
}

// The whole batch would take minutes.
TEST(a_time_limit_cuts_a_huge_batch_short) {
    LawTracks law = simulate(LAW_TRAP, 10, 0);
    AetherRun run = run_on(&law, 1000);
    run.settings.model.architecture = ARCHITECTURE_PAPER;
    run.settings.model.hidden = 128;
    run.settings.train.batch = 65536;
    run.settings.train.rollout = 16;
    run.settings.train.max_seconds = 1;
    aether_run_start(&run);
    const double started = clock_seconds();
    assert_true(isfinite(aether_run_steps(&run, 1, 1, NULL).loss));
    assert_true(clock_seconds() - started < 30);
    aether_run_free(&run);
    arena_free(&law.arena);
}

TEST(a_looser_bound_on_a_frames_objects_never_admits_less_memory) {
    AetherSettings settings = aether_settings();
    for (Architecture architecture = ARCHITECTURE_PHYSICAL; architecture <= ARCHITECTURE_PAPER; architecture++) {
        settings.model.architecture = architecture;
        assert_true(settings_memory(&settings, DIMS, 100000, 400, 2, 0) >=
                    settings_memory(&settings, DIMS, 100000, 128, 2, 0));
    }
}

TEST(a_far_worse_model_does_not_win_by_its_own_misfit) {
    const Merit good = {.log_likelihood = 0, .complexity = 300, .temper = 1};
    const Merit bad = {.log_likelihood = -1000, .complexity = 100, .temper = 20};
    assert_near(merit_over(bad, good), -800, 0);
}

int main(void) {
    kernels_flush_denormals();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_bits_do_not_depend_on_cores_or_on_resuming),
        cmocka_unit_test(the_test_part_never_reaches_the_weights),
        cmocka_unit_test(a_far_worse_model_does_not_win_by_its_own_misfit),
        cmocka_unit_test(however_few_the_steps_the_forces_are_fitted_whole),
        cmocka_unit_test(under_a_time_limit_the_schedule_follows_the_clock),
        cmocka_unit_test(a_time_limit_cuts_a_huge_batch_short),
        cmocka_unit_test(a_looser_bound_on_a_frames_objects_never_admits_less_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
