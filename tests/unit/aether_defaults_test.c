// How the defaults read the tracks.
#include "tests/support/aether_run.h"
#include "tests/support/force_laws.h"
#include "tests/support/test.h"

enum { DIMS = 2 };

typedef struct {
    Scales scales;
    AetherSettings settings;
} Defaults;

static Defaults defaults_of(LawTracks law) {
    AetherRun run = {tracks_of(&law.arrays), aether_settings()};
    aether_run_start(&run);
    const Defaults defaults = {run.scales, run.settings};
    aether_run_free(&run);
    arena_free(&law.arena);
    return defaults;
}

static Defaults defaults_for(LawRun run) {
    return defaults_of(law_simulate(&run));
}

// The pull of any left out would be put down to the field.
TEST(every_pair_is_kept_where_that_can_be_afforded) {
    const Defaults clean = defaults_for((LawRun){LAW_TRAP, DIMS, 10, 100, 24, 1});
    const Defaults noisy = defaults_for((LawRun){LAW_TRAP, DIMS, 10, 30, 24, 1, 0.01});
    assert_true(noisy.scales.noisy && !clean.scales.noisy);
    assert_int_equal(clean.settings.model.neighbours, 99);
    assert_int_equal(noisy.settings.model.neighbours, 29);
}

TEST(a_looser_bound_on_a_frames_objects_never_admits_less_memory) {
    const AetherSettings settings = aether_settings();
    assert_true(settings_memory(&settings, DIMS, 100000, 400, 2) >= settings_memory(&settings, DIMS, 100000, 250, 2));
}

TEST(objects_that_settle_to_a_steady_fall_are_not_taken_for_noisy) {
    assert_false(defaults_for((LawRun){LAW_DRAG, DIMS, 40, 5, 70, 1}).scales.noisy);
}

TEST(forces_under_a_trackers_noise_train_for_longer_than_whim) {
    const Defaults tracked = defaults_for((LawRun){LAW_VORTEX, DIMS, 40, 5, 40, 1, 0.005});
    const Defaults walked = defaults_for((LawRun){LAW_RANDOM_WALK, DIMS, 40, 5, 40, 1});
    assert_true(tracked.scales.noisy && tracked.scales.lawful);
    assert_true(walked.scales.noisy && !walked.scales.lawful);
    assert_true(tracked.settings.train.steps > walked.settings.train.steps);
}

// Each object circles a place of its own.
static LawTracks circles(double turn_per_frame) {
    enum { SCENES = 20, OBJECTS = 3, FRAMES = 30 };
    LawTracks law = law_simulate(&(LawRun){LAW_TRAP, DIMS, SCENES, OBJECTS, FRAMES, 1});
    for (size_t row = 0; row < (size_t)SCENES * FRAMES * OBJECTS; row++) {
        const size_t frame = row / OBJECTS, object = row % OBJECTS;
        const double angle = turn_per_frame * (double)frame;
        law.positions[row * DIMS] = cos(angle) + 3 * (double)object;
        law.positions[row * DIMS + 1] = sin(angle);
    }
    return law;
}

TEST(sharp_turns_get_more_substeps_and_shorter_rollouts_than_noise) {
    const Defaults turning = defaults_of(circles(0.9));
    const Defaults shaking = defaults_for((LawRun){LAW_VORTEX, DIMS, 40, 5, 40, 1, 0.05});
    assert_true(turning.scales.noisy && shaking.scales.noisy);
    assert_true(turning.settings.model.substeps > 2 * shaking.settings.model.substeps);
    assert_true(turning.settings.train.rollout < shaking.settings.train.rollout);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_pair_is_kept_where_that_can_be_afforded),
        cmocka_unit_test(a_looser_bound_on_a_frames_objects_never_admits_less_memory),
        cmocka_unit_test(objects_that_settle_to_a_steady_fall_are_not_taken_for_noisy),
        cmocka_unit_test(forces_under_a_trackers_noise_train_for_longer_than_whim),
        cmocka_unit_test(sharp_turns_get_more_substeps_and_shorter_rollouts_than_noise),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
