// What training promises: the same bits however it is run, no leak from the test part, and the true forces.
#include <stdlib.h>

#include "core/aether/score/field_quality.h"
#include "core/aether/tracks/vectors.h"
#include "tests/support/aether_run.h"
#include "tests/support/force_laws.h"
#include "tests/support/test.h"

enum { DIMS = 2, OBJECTS = 6, FRAMES = 24, SCENE_SIZE = FRAMES * OBJECTS * DIMS, SHORT_RUN = 20, VARIANTS = 4 };

// Training to the end takes a second on a real CPU, and ten minutes under qemu.
static void skip_when_emulated(void) {
    if (getenv("EMULATOR"))
        skip();
}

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

static void assert_same_weights(const AetherRun *a, const AetherRun *b) {
    assert_int_equal(a->parameters->size, b->parameters->size);
    assert_memory_equal(a->parameters->values, b->parameters->values, a->parameters->size * sizeof(float));
}

static void resume(AetherRun *to, AetherRun *from) {
    TrainerArray saved[TRAINER_MAX_ARRAYS], loaded[TRAINER_MAX_ARRAYS];
    const size_t count = trainer_state(from->trainer, saved);
    assert_int_equal(trainer_state(to->trainer, loaded), count);
    for (size_t i = 0; i < count; i++)
        memcpy(loaded[i].values, saved[i].values, saved[i].count * sizeof(float));
    memcpy(to->parameters->values, from->parameters->values, from->parameters->size * sizeof(float));
    parameters_refresh(to->parameters, NULL);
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
        const TrainerReport expected = aether_run_steps(&whole, 1, SHORT_RUN, NULL);
        const int pause = 6 + 2 * variant;
        aether_run_steps(&first, 1, pause, team);
        resume(&second, &first);
        const TrainerReport actual = aether_run_steps(&second, pause + 1, SHORT_RUN, team);
        assert_same_weights(&whole, &second);
        assert_true(actual.validated && actual.loss == expected.loss &&
                    actual.validation_loss == expected.validation_loss);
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
    for (int variant = 0; variant < 2 * VARIANTS; variant++) {
        LawTracks law =
            law_simulate(&(LawRun){LAW_TRAP, DIMS, 2, OBJECTS, LONG_SCENE, 3, variant < VARIANTS ? 0 : 0.01});
        AetherRun plain, changed;
        start_short_run(&plain, &law, variant % VARIANTS);
        for (int i = FIRST_TEST_FRAME * OBJECTS * DIMS; i < LONG_SCENE * OBJECTS * DIMS; i++)
            law.positions[i] =
                i / DIMS % OBJECTS == 0 || i / (OBJECTS * DIMS) == FIRST_TEST_FRAME + 9 ? NAN : 100.0 * (i % 7);
        start_short_run(&changed, &law, variant % VARIANTS);
        assert_memory_equal(&plain.scales, &changed.scales, sizeof(Scales));
        assert_true(aether_run_steps(&plain, 1, SHORT_RUN, NULL).validation_loss ==
                    aether_run_steps(&changed, 1, SHORT_RUN, NULL).validation_loss);
        assert_same_weights(&plain, &changed);
        aether_run_free(&plain);
        aether_run_free(&changed);
        arena_free(&law.arena);
    }
}

TEST(other_units_and_origins_give_the_same_field) {
    const double length = 3780, time = 1 / 60.0, origin = 5e6;
    LawTracks law = simulate(LAW_VORTEX, 20, 0);
    AetherRun plain = run_on(&law, 60);
    for (int i = 0; i < 20 * SCENE_SIZE; i++)
        law.positions[i] = origin + length * law.positions[i];
    law.arrays.dt *= time;
    AetherRun other = run_on(&law, 60);
    aether_run_train(&plain);
    aether_run_train(&other);
    for (int i = -3; i <= 3; i++) {
        const double here[] = {0.5 * i, 0.7}, there[] = {origin + length * here[0], origin + length * here[1]};
        double expected[DIMS], actual[DIMS];
        model_field(plain.model, plain.workspace, 1, here, NULL, 0, expected);
        model_field(other.model, other.workspace, 1, there, NULL, 0, actual);
        assert_true(vector_norm(expected, DIMS) > 0.1);
        for (int d = 0; d < DIMS; d++)
            assert_near(actual[d] * time * time / length, expected[d], 5e-3);
    }
    aether_run_free(&plain);
    aether_run_free(&other);
    arena_free(&law.arena);
}

// The median relative error at the test windows' origins. Each scene's field is `law`'s, moved by its shift.
static double field_error(AetherRun *run, const LawTracks *simulated, ForceLaw law, const double *shifts) {
    double *errors = ARENA_NEW(&run->arena, double, run->tests.count *OBJECTS);
    for (size_t i = 0; i < run->tests.count * OBJECTS; i++) {
        const size_t origin = run->tests.origins[i / OBJECTS], row = origin * OBJECTS + i % OBJECTS;
        const double *position = simulated->positions + row * DIMS, *velocity = simulated->velocities + row * DIMS;
        double found[DIMS], truth[DIMS], unmoved[DIMS];
        for (int d = 0; d < DIMS; d++)
            unmoved[d] = position[d] - (shifts ? shifts[origin / FRAMES * DIMS + d] : 0);
        if (i % OBJECTS == 0)
            model_observe(run->model, run->workspace, &run->tracks, origin, run->settings.horizon.observe);
        model_field(run->model, run->workspace, 1, position, velocity, 0, found);
        law_field(law, DIMS, unmoved, velocity, truth);
        errors[i] = vector_distance(found, truth, DIMS) / vector_norm(truth, DIMS);
    }
    return quantile(errors, run->tests.count * OBJECTS, 0.5);
}

TEST(fields_and_pair_laws_are_recovered_from_positions_alone) {
    skip_when_emulated();
    for (ForceLaw kind = LAW_VORTEX; kind <= LAW_REPULSION; kind++) {
        LawTracks law = simulate(kind, 100, 0);
        AetherRun run = run_on(&law, 600);
        aether_run_train(&run);
        assert_false(run.scales.noisy || run.scales.classes_hidden);
        assert_near(field_error(&run, &law, kind, NULL), 0, 0.05);
        const double distances[] = {0.3, 0.5, 0.8};
        double found[COUNT_OF(distances)];
        model_pair_accelerations(run.model, run.workspace, COUNT_OF(distances), distances, found);
        for (size_t i = 0; i < COUNT_OF(distances); i++)
            assert_near(found[i], law_pair(kind, distances[i]), 0.02 + 0.05 * fabs(law_pair(kind, distances[i])));
        aether_run_free(&run);
        arena_free(&law.arena);
    }
}

TEST(brief_collisions_are_not_taken_for_noise) {
    skip_when_emulated();
    LawTracks law = simulate(LAW_COLLISIONS, 200, 0);
    AetherRun run = run_on(&law, 600);
    aether_run_train(&run);
    assert_false(run.scales.noisy || run.scales.classes_hidden);
    const double distances[] = {0.25, 0.35, 0.8};
    double found[COUNT_OF(distances)];
    model_pair_accelerations(run.model, run.workspace, COUNT_OF(distances), distances, found);
    for (size_t i = 0; i < COUNT_OF(distances); i++)
        assert_near(found[i], law_pair(LAW_COLLISIONS, distances[i]), 1.2);
    aether_run_free(&run);
    arena_free(&law.arena);
}

TEST(smooth_and_rippled_fields_are_recovered_through_noise) {
    skip_when_emulated();
    const LawRun cases[] = {{LAW_TRAP, .noise = 0.01}, {LAW_LATTICE, .noise = 0.003}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        LawTracks law = simulate(cases[i].law, 100, cases[i].noise);
        AetherRun run = run_on(&law, 400);
        run.settings.model.layers = 0;
        aether_run_train(&run);
        assert_true(run.scales.noisy);
        assert_near(field_error(&run, &law, cases[i].law, NULL), 0, i ? 0.1 : 0.05);
        aether_run_free(&run);
        arena_free(&law.arena);
    }
}

TEST(a_dynamic_field_is_found_in_unseen_scenes) {
    skip_when_emulated();
    enum { SCENES = 100 };
    LawTracks law = simulate(LAW_TRAP, SCENES, 0);
    double shifts[SCENES * DIMS];
    Random random = random_seeded(5, 0);
    for (int i = 0; i < SCENES * DIMS; i++)
        shifts[i] = random_normal(&random);
    for (int i = 0; i < SCENES * SCENE_SIZE; i++)
        law.positions[i] += shifts[i / SCENE_SIZE * DIMS + i % DIMS];
    AetherRun run = run_on(&law, 500);
    run.settings.model.field = FIELD_DYNAMIC;
    aether_run_train(&run);
    assert_near(field_error(&run, &law, LAW_TRAP, shifts), 0, 0.05);
    aether_run_free(&run);
    arena_free(&law.arena);
}

TEST(hidden_charges_and_their_field_are_found) {
    skip_when_emulated();
    const Simulation simulation = {SYSTEM_ELECTROSTATIC, 300, 5};
    AetherRun run = {.settings = aether_settings()};
    FieldProbe probe;
    Error error = {0};
    assert_succeeds(simulate_tracks(&run.tracks, &simulation, &(Thinning){0}, true, NULL, &error), error);
    run.settings.horizon = (Horizon){29, 10};
    run.settings.model.substeps = 12;
    run.settings.train.steps = 600;
    aether_run_train(&run);
    assert_int_equal(model_class_count(run.model), 2);
    assert_near(run.scales.velocity_lag, 0.5 / SIMULATE_STEPS_PER_FRAME, 2e-4);
    assert_true(
        field_probe_create(&probe, &run.tracks, &simulation, PART_TEST, run.settings.horizon, 5000, &run.arena));
    assert_near(field_probe_error(&probe, run.model, run.workspace), 0, 0.1);
    aether_run_free(&run);
}

// A tracker's smoothing makes each acceleration much like the last, without making it any more lawful.
TEST(a_smoothed_random_walk_counts_as_noisy) {
    enum { LENGTH = 200, SIZE = LENGTH * OBJECTS * DIMS };
    LawTracks law = law_simulate(&(LawRun){LAW_RANDOM_WALK, DIMS, 1, OBJECTS, LENGTH, 3});
    for (int pass = 0; pass < 8; pass++)
        for (int i = 0; i < SIZE - OBJECTS * DIMS; i++)
            law.positions[i] = (law.positions[i] + law.positions[i + OBJECTS * DIMS]) / 2;
    for (int i = 0; i < SIZE; i += DIMS)
        law.positions[i] += floor((double)i / (OBJECTS * DIMS)) * 0.3;
    AetherRun run = run_on(&law, 1);
    aether_run_start(&run);
    assert_true(run.scales.noisy);
    aether_run_free(&run);
    arena_free(&law.arena);
}

TEST(a_crowd_is_limited_to_nearest_neighbours) {
    enum { CROWD = 1500 };
    LawTracks law = law_simulate(&(LawRun){LAW_TRAP, DIMS, 1, CROWD, FRAMES, 3});
    AetherRun run = run_on(&law, 8);
    run.settings.horizon = (Horizon){3, 1};
    aether_run_start(&run);
    assert_in_range(run.settings.model.neighbours, 1, 32);
    const double first = aether_run_steps(&run, 1, 1, NULL).loss;
    assert_true(aether_run_steps(&run, 2, 8, NULL).loss < first);
    aether_run_free(&run);
    arena_free(&law.arena);
}

int main(void) {
    kernels_flush_denormals();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_bits_do_not_depend_on_cores_or_on_resuming),
        cmocka_unit_test(the_test_part_never_reaches_the_weights),
        cmocka_unit_test(other_units_and_origins_give_the_same_field),
        cmocka_unit_test(fields_and_pair_laws_are_recovered_from_positions_alone),
        cmocka_unit_test(brief_collisions_are_not_taken_for_noise),
        cmocka_unit_test(smooth_and_rippled_fields_are_recovered_through_noise),
        cmocka_unit_test(a_dynamic_field_is_found_in_unseen_scenes),
        cmocka_unit_test(hidden_charges_and_their_field_are_found),
        cmocka_unit_test(a_smoothed_random_walk_counts_as_noisy),
        cmocka_unit_test(a_crowd_is_limited_to_nearest_neighbours),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
