// Whole force fits to beads in a trap: their verdicts, their storage and their bits.
#include "tests/support/force_fits.h"

static const double DT = 0.05, STIFFNESS = 3, DIFFUSION = 0.5, TRACKER = 0.1;

// Beads on a line, one to a scene: x' = -stiffness (x - centre) + noise.
typedef struct {
    double stiffness;
    double shift; // of the centre, halfway through each scene
    uint64_t seed;
} Trap;

static Tracks beads_in(Trap trap) {
    enum { SCENES = 20, FRAMES = 300 };
    static double seen[SCENES * FRAMES];
    Random random = random_seeded(trap.seed, 0);
    const double kept = exp(-trap.stiffness * DT);
    const double kick = sqrt(trap.stiffness > 0 ? DIFFUSION * (1 - kept * kept) / trap.stiffness : 2 * DIFFUSION * DT);
    double x = 0;
    for (size_t row = 0; row < COUNT_OF(seen); row++) {
        const double centre = row % FRAMES >= FRAMES / 2 ? trap.shift : 0;
        x = (row % FRAMES == 0 ? 0 : centre + kept * (x - centre)) + kick * random_normal(&random);
        seen[row] = x + TRACKER * random_normal(&random);
    }
    const TrackArrays arrays = {
        .scenes = SCENES, .frames = FRAMES, .objects = 1, .dims = 1, .dt = DT, .vectors.positions = seen};
    return split_tracks(&arrays);
}

static Study trapped; // shared by the tests that only read it

static int fit_the_trap(void **state __attribute__((unused))) {
    study_run(&trapped, beads_in((Trap){.stiffness = STIFFNESS, .seed = 1}));
    return 0;
}

static int free_the_trap(void **state __attribute__((unused))) {
    study_free(&trapped);
    return 0;
}

static Estimate field_at(const Forces *forces, double x) {
    ForceScene *scene = force_scene_create(forces);
    Estimate field = {0};
    require(scene && force_scene_field(scene, &(FieldPoints){.count = 1, .positions = &x}, &field.value, &field.error),
            "out of memory");
    force_scene_destroy(scene);
    return field;
}

// Within three standard errors, which are themselves no more than a share of the truth.
static void assert_covers(Estimate estimate, double truth, double share) {
    assert_near(estimate.value, truth, 3 * estimate.error);
    assert_near(estimate.error, 0, share * fabs(truth));
}

TEST(a_noisy_trap_gives_its_stiffness_and_both_noises) {
    require(trapped.judgement.verdict == FORCES_OK, "%s", trapped.judgement.summary);
    assert_int_equal(trapped.summary.dynamics, DYNAMICS_OVERDAMPED);
    assert_false(trapped.summary.shutter_open);
    assert_covers(field_at(trapped.forces, -0.5), 0.5 * STIFFNESS, 0.12);
    assert_covers(field_at(trapped.forces, 0.5), -0.5 * STIFFNESS, 0.12);
    assert_covers(trapped.summary.diffusion, DIFFUSION, 0.1);
    assert_covers(trapped.summary.tracker, TRACKER, 0.1);
}

TEST(a_random_walk_has_no_forces) {
    Study walk;
    study_run(&walk, beads_in((Trap){.seed = 2}));
    require(walk.judgement.verdict == FORCES_NO_BETTER_THAN_BASELINE, "%s", walk.judgement.summary);
    assert_false(walk.summary.has_field);
    assert_near(field_at(walk.forces, 1).value, 0, 0);
    assert_covers(walk.summary.diffusion, DIFFUSION, 0.1);
    study_free(&walk);
}

TEST(a_force_that_switches_on_is_a_poor_fit_in_time) {
    Study pushed;
    study_run(&pushed, beads_in((Trap){.stiffness = STIFFNESS, .shift = 1, .seed = 3}));
    require(pushed.judgement.verdict == FORCES_POOR_FIT, "%s", pushed.judgement.summary);
    assert_contains(pushed.judgement.summary, "depends on time");
    study_free(&pushed);
}

TEST(an_imported_model_gives_the_same_field) {
    Forces *copy = copy_of(trapped.forces);
    for (int point = -4; point <= 4; point++) {
        const Estimate before = field_at(trapped.forces, 0.3 * point), after = field_at(copy, 0.3 * point);
        assert_near(after.value, before.value, 0);
        assert_near(after.error, before.error, 0);
    }
    forces_destroy(copy);
}

static void assert_refused(const ForcesArrays *arrays) {
    Error error = {0};
    assert_null(forces_import(arrays, NULL, &error));
    assert_contains(error.message, "damaged");
}

TEST(a_damaged_model_is_refused) {
    Arena arena = {0};
    const ForcesArrays whole = exported(trapped.forces, &arena);
    ForcesArrays damaged = whole;
    size_t *counts[] = {&damaged.layout_count, &damaged.weight_count, &damaged.posterior_count};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        --*counts[i];
        assert_refused(&damaged);
        ++*counts[i];
    }
    double *layout = arena_copy(&arena, whole.layout, whole.layout_count, sizeof *layout);
    require(layout, "out of memory");
    damaged.layout = layout;
    for (size_t i = 0; i < whole.layout_count; i++) {
        layout[i] = NAN;
        assert_refused(&damaged);
        layout[i] = whole.layout[i];
    }
    layout[0]++; // the version
    assert_refused(&damaged);
    arena_free(&arena);
}

static void assert_refits_to_the_same_bits(Team *team, bool interrupted) {
    Arena arena = {0};
    ForceFit *fit = fit_to(&trapped.tracks, team, interrupted);
    const ForcesArrays one = exported(trapped.forces, &arena), other = exported(force_fit_model(fit), &arena);
    assert_int_equal(one.layout_count, other.layout_count);
    assert_memory_equal(one.layout, other.layout, one.layout_count * sizeof *one.layout);
    assert_memory_equal(one.weights, other.weights, one.weight_count * sizeof *one.weights);
    assert_true(one.posterior_count > 0 && one.posterior_count == other.posterior_count);
    assert_memory_equal(one.posterior, other.posterior, one.posterior_count * sizeof *one.posterior);
    force_fit_destroy(fit);
    arena_free(&arena);
}

TEST(two_threads_give_the_bits_of_one) {
    Team *team = team_create();
    require(team, "out of memory");
    team_resize(team, 2);
    assert_int_equal(team_size(team), 2);
    assert_refits_to_the_same_bits(team, false);
    team_destroy(team);
}

TEST(a_fit_restored_at_every_step_gives_the_same_bits) {
    assert_refits_to_the_same_bits(NULL, true);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_noisy_trap_gives_its_stiffness_and_both_noises),
        cmocka_unit_test(a_random_walk_has_no_forces),
        cmocka_unit_test(a_force_that_switches_on_is_a_poor_fit_in_time),
        cmocka_unit_test(an_imported_model_gives_the_same_field),
        cmocka_unit_test(a_damaged_model_is_refused),
        cmocka_unit_test(two_threads_give_the_bits_of_one),
        cmocka_unit_test(a_fit_restored_at_every_step_gives_the_same_bits),
    };
    return cmocka_run_group_tests(tests, fit_the_trap, free_the_trap);
}
