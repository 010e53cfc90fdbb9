// Scores, the verdict, support, and the excerpt that a job keeps.
#include "core/aether/forecast/score.h"
#include "core/aether/tracks/excerpt.h"
#include "core/base/random.h"
#include "tests/support/aether_run.h"
#include "tests/support/force_laws.h"
#include "tests/support/test.h"

static const Horizon HORIZON = {4, 5};

static Tracks finish(LawTracks *law) {
    Tracks tracks;
    Error error = {0};
    bool by_scene;
    assert_succeeds(tracks_from_arrays(&tracks, &law->arrays, &(Thinning){0}, &error), error);
    assert_succeeds(tracks_split(&tracks, (double[]){0.7, 0.1, 0.2}, &by_scene, &error), error);
    arena_free(&law->arena);
    return tracks;
}

// Goes `foresight` of the way to the truth, and adds a drift of its own at each step.
typedef struct {
    const Tracks *tracks;
    double foresight, drift;
} Oracle;

static bool consult(void *context, int member __attribute__((unused)), size_t origin, double *positions,
                    double *velocities) {
    const Oracle *oracle = context;
    const Tracks *tracks = oracle->tracks;
    const TrackFrame *frame = &tracks->frames[origin];
    for (int step = 1; step <= HORIZON.predict; step++)
        for (int32_t row = frame->first_row; row < frame->first_row + frame->row_count; row++)
            for (int axis = 0; axis < 2; axis++) {
                double now = tracks->positions[2 * row + axis];
                int32_t later = 2 * tracks_follow(tracks, row, step) + axis;
                *positions++ = now + oracle->foresight * (tracks->positions[later] - now) + oracle->drift * step;
                *velocities++ = tracks->velocities[later];
            }
    return true;
}

static Scores score(Tracks *tracks, double foresight, double drift, Team *team) {
    Windows windows;
    Scores scores;
    Error error = {0};
    assert_true(windows_find(&windows, tracks, PART_TEST, HORIZON, &tracks->arena));
    Forecaster forecaster = {consult, &(Oracle){tracks, foresight, drift}};
    assert_succeeds(scores_measure(&scores, tracks, &windows, &forecaster, team, &tracks->arena, &error), error);
    return scores;
}

TEST(scores_are_those_worked_out_by_hand) {
    LawTracks law = law_simulate(&(LawRun){LAW_TRAP, 2, 20, 3, 12});
    for (size_t i = 0; i < 20 * 12 * 3; i++) {
        double time = LAW_DT * (double)(i / 3 % 12);
        law.positions[2 * i] = time * time; // an acceleration of 2
        law.positions[2 * i + 1] = (double)(i % 3);
    }
    Tracks tracks = finish(&law);
    Scores scores = score(&tracks, 1, 0.5, NULL);
    assert_near(scores.model.ade, 1.5 * sqrt(2), 1e-12);
    assert_near(scores.model.fde, 2.5 * sqrt(2), 1e-12);
    assert_near(scores.model.position_mse_by_step[1], 1, 1e-12);
    assert_near(scores.model.mse_by_step[1], 0.5, 1e-12);
    assert_near(scores.model.position_mse, 0.25 * 11, 1e-12);
    assert_near(scores.model.median_se, 1.5 * 1.5 / 2, 1e-12);
    assert_near(scores.baselines[BASELINE_CONSTANT_VELOCITY].fde, 5 * 6 * LAW_DT * LAW_DT, 1e-12);
    assert_near(scores.baselines[BASELINE_LINEAR].ade, 0, 1e-6);
    assert_int_equal(scores.best, BASELINE_LINEAR);
    assert_false(scores_model_wins(&scores));
    tracks_free(&tracks);
}

TEST(the_linear_baseline_is_fitted_however_short_the_training_part) {
    enum { FRAMES = 13, OBJECTS = 3 };
    LawTracks law = law_simulate(&(LawRun){LAW_TRAP, 2, 1, OBJECTS, FRAMES});
    for (size_t i = 0; i < FRAMES * OBJECTS * 2; i++) {
        size_t frame = i / 2 / OBJECTS;
        law.positions[i] = (double)(1 + i % (2 * OBJECTS)) * pow(0.8, (double)frame); // pure drag
    }
    Tracks tracks;
    Error error = {0};
    assert_succeeds(tracks_from_arrays(&tracks, &law.arrays, &(Thinning){0}, &error), error);
    assert_succeeds(tracks_split(&tracks, (double[]){7, 1, 5}, &(bool){0}, &error), error);
    assert_near(score(&tracks, 0, 0, NULL).baselines[BASELINE_LINEAR].ade, 0, 1e-6);
    arena_free(&law.arena);
    tracks_free(&tracks);
}

TEST(wrapping_tracks_into_a_box_changes_no_baseline) {
    const double period = 3;
    LawTracks law = law_simulate(&(LawRun){LAW_DRAG, 2, 20, 3, 20});
    Tracks plain = tracks_of(&law.arrays);
    for (size_t i = 0; i < 20 * 3 * 20 * 2; i++)
        law.positions[i] -= period * floor(law.positions[i] / period);
    Tracks wrapped = finish(&law);
    wrapped.box[0] = wrapped.box[1] = period;
    tracks_finish(&wrapped);
    for (size_t frame = 0; frame < plain.frame_count; frame++)
        plain.frames[frame].part = wrapped.frames[frame].part;
    const Scores expected = score(&plain, 0, 0, NULL), actual = score(&wrapped, 0, 0, NULL);
    for (int kind = 0; kind < BASELINE_COUNT; kind++)
        assert_near(actual.baselines[kind].ade, expected.baselines[kind].ade, 1e-7);
    tracks_free(&plain);
    tracks_free(&wrapped);
}

TEST(many_windows_are_thinned_evenly) {
    LawTracks law = law_simulate(&(LawRun){LAW_RANDOM_WALK, 2, 1, 10, 4000});
    Tracks tracks = finish(&law);
    Windows windows;
    assert_true(scored_windows_find(&windows, &tracks, (Horizon){50, 50}, &tracks.arena));
    assert_near((double)windows.count * 10 * 100, MOST_SCORED_POSITIONS, 0.01 * MOST_SCORED_POSITIONS);
    assert_true(windows.origins[0] < 3205 && windows.origins[windows.count - 1] > 3945);
    tracks_free(&tracks);
}

TEST(on_random_walks_only_foresight_wins) {
    Team *team = team_create();
    team_resize(team, 2);
    for (uint64_t seed = 0; seed < 40; seed++) {
        LawTracks law = law_simulate(&(LawRun){LAW_RANDOM_WALK, 2, 1, 6, 100, seed});
        Tracks tracks = finish(&law);
        Scores guess = score(&tracks, 0, 0.005, NULL), shared = score(&tracks, 0, 0.005, team);
        assert_false(scores_model_wins(&guess));
        assert_true(guess.margin == shared.margin && guess.model.ade == shared.model.ade);
        Scores informed = score(&tracks, 0.5, 0, NULL), wild = score(&tracks, NAN, 0, NULL);
        assert_true(scores_model_wins(&informed));
        assert_false(scores_model_wins(&wild));
        tracks_free(&tracks);
    }
    team_destroy(team);
}

TEST(a_few_overlapping_windows_prove_nothing) {
    LawTracks law = law_simulate(&(LawRun){LAW_RANDOM_WALK, 2, 1, 2, 60});
    Tracks tracks = finish(&law);
    Scores scores = score(&tracks, 1, 0, NULL);
    assert_true(isinf(scores.margin));
    assert_false(scores_model_wins(&scores));
    tracks_free(&tracks);
}

TEST(one_good_guess_at_a_shaking_camera_proves_nothing) {
    enum { OBJECTS = 30, FRAMES = 30 };
    LawTracks law = law_simulate(&(LawRun){LAW_RANDOM_WALK, 2, 1, OBJECTS, FRAMES});
    for (size_t i = 0; i < FRAMES * OBJECTS * 2; i++) {
        size_t frame = i / 2 / OBJECTS, object = i / 2 % OBJECTS;
        law.positions[i] = law.positions[frame * OBJECTS * 2 + i % 2] + (double)object;
    }
    Tracks tracks = finish(&law);
    Scores scores = score(&tracks, 0.5, 0, NULL);
    assert_true(scores.model.ade < 0.9 * scores.baselines[scores.best].ade);
    assert_false(scores_model_wins(&scores));
    tracks_free(&tracks);
}

// Two lanes of traffic along x, far from the origin: eastwards at y = 0, and westwards at y = 10.
static Tracks two_lanes(void) {
    enum { FRAMES = 200, OBJECTS = 30 };
    LawTracks law = law_simulate(&(LawRun){LAW_RANDOM_WALK, 2, 1, OBJECTS, FRAMES});
    for (size_t i = 0; i < FRAMES * OBJECTS; i++) {
        size_t object = i % OBJECTS, frame = i / OBJECTS;
        double travelled = LAW_DT * (double)frame - 7;
        law.positions[2 * i] = 1e9 + (object < 20 ? travelled : -travelled);
        law.positions[2 * i + 1] = (object < 20 ? 0 : 10) + 0.1 * (double)(object % 10);
    }
    return finish(&law);
}

TEST(support_needs_data_near_in_place_and_velocity) {
    Tracks tracks = two_lanes();
    Survey survey;
    assert_true(survey_take(&survey, &tracks, (FrameRange){0, tracks.frame_count, PART_TRAIN}, &tracks.arena));
    // With the traffic; against it; between the lanes; where only the test part went; at rest.
    const double positions[] = {1e9, 0.5, 1e9, 0.5, 1e9, 5, 1e9 + 12, 0.5, 1e9, 0.5};
    const double velocities[] = {1, 0, -1, 0, 1, 0, 1, 0, 0, 0};
    double support[5];
    survey_support(&survey, (SupportRule){-1, VELOCITY_TIGHT, 100}, 5, positions, velocities, support);
    assert_true(support[0] > 0.9 && support[1] == 0 && support[2] == 0 && support[3] == 0 && support[4] == 0);
    survey_support(&survey, (SupportRule){-1, VELOCITY_ANY, 100}, 5, positions, velocities, support);
    assert_true(support[4] > 0.9);
    double dominant[SURVEY_MAX_VELOCITIES][TRACKS_MAX_DIMS];
    assert_int_equal(survey_dominant_velocities(&survey, dominant), 2);
    assert_near(dominant[0][0], 1, 1e-5);
    assert_near(dominant[1][0], -1, 1e-5);

    tracks_free(&tracks);
}

TEST(an_excerpt_is_bounded_and_keeps_its_windows_whole) {
    LawTracks law = law_simulate(&(LawRun){LAW_RANDOM_WALK, 2, 1, 40, 600});
    Tracks tracks = finish(&law), copy;
    Windows windows, copied;
    Error error = {0};
    assert_true(windows_find(&windows, &tracks, PART_TRAIN, (Horizon){3, 100}, &tracks.arena));
    size_t all = windows.count;
    assert_succeeds(excerpt_windows(&copy, &copied, &tracks, &windows, &error), error);
    assert_true(copied.count == windows.count && copied.count > 1 && copied.count < all);
    for (size_t i = 0; i < copied.count; i++) {
        int32_t row = copy.frames[copied.origins[i]].first_row, original = tracks.frames[windows.origins[i]].first_row;
        assert_true(window_scores(&copy, copied.horizon, row));
        assert_memory_equal(copy.velocities + 2 * tracks_follow(&copy, row, -2),
                            tracks.velocities + 2 * tracks_follow(&tracks, original, -2), 2 * sizeof(double));
    }
    tracks_free(&copy);
    tracks_free(&tracks);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scores_are_those_worked_out_by_hand),
        cmocka_unit_test(the_linear_baseline_is_fitted_however_short_the_training_part),
        cmocka_unit_test(wrapping_tracks_into_a_box_changes_no_baseline),
        cmocka_unit_test(many_windows_are_thinned_evenly),
        cmocka_unit_test(on_random_walks_only_foresight_wins),
        cmocka_unit_test(a_few_overlapping_windows_prove_nothing),
        cmocka_unit_test(one_good_guess_at_a_shaking_camera_proves_nothing),
        cmocka_unit_test(support_needs_data_near_in_place_and_velocity),
        cmocka_unit_test(an_excerpt_is_bounded_and_keeps_its_windows_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
