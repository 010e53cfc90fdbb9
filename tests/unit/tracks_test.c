// Building, thinning and splitting tracks, and finding neighbours.
#include <stdlib.h>

#include "core/aether/tracks/neighbours.h"
#include "core/aether/tracks/periods.h"
#include "core/aether/tracks/split.h"
#include "core/aether/tracks/tracks_build.h"
#include "core/base/random.h"
#include "tests/support/force_laws.h"
#include "tests/support/test.h"

enum { MAX_ROWS = 6000 };

typedef struct {
    size_t count;
    double times[MAX_ROWS], positions[2 * MAX_ROWS];
    int32_t objects[MAX_ROWS];
} Rows;

static Rows rows;
static RepeatedRows repeated;

static void add(double time, int32_t object, double x) {
    rows.times[rows.count] = time;
    rows.objects[rows.count] = object;
    rows.positions[2 * rows.count++] = x;
}

static bool build(Tracks *tracks, Thinning thinning) {
    Error error = {0};
    TrackRows source = {rows.count, 2, rows.times, 1, rows.objects, .vectors = {rows.positions}};
    rows.count = 0;
    return tracks_from_rows(tracks, &source, &thinning, &repeated, &error);
}

static size_t count_links(const Tracks *tracks) {
    size_t links = 0;
    for (size_t row = 0; row < tracks->row_count; row++)
        links += tracks->next[row] != NO_ROW;
    return links;
}

TEST(rows_in_any_order_are_linked_and_a_gap_splits_a_track) {
    const double times[] = {50, 10, 20, 60, 30};
    for (size_t i = 0; i < COUNT_OF(times); i++)
        add(times[i], 1, times[i] * times[i]);
    add(20, 0, -1);
    Tracks tracks;
    assert_true(build(&tracks, (Thinning){0}));
    assert_near(tracks.dt, 10, 0);
    assert_int_equal(tracks.frame_count, 5);
    assert_int_equal(count_links(&tracks), 3);
    assert_int_equal(tracks_follow(&tracks, 0, 2), 3);
    assert_int_equal(tracks_follow(&tracks, 0, 3), NO_ROW);
    assert_near(tracks.velocities[2 * 3], (900 - 400) / 10.0, 0);
    assert_false(tracks_velocity_known(&tracks, 4));
    tracks_free(&tracks);
}

TEST(velocities_are_differenced_after_thinning) {
    const int64_t listed[] = {3, 6, 9};
    const Thinning thinnings[] = {{.every = 3}, {listed, COUNT_OF(listed)}};
    for (size_t i = 0; i < COUNT_OF(thinnings); i++) {
        for (int frame = 0; frame < 10; frame++)
            add(100 + frame, 0, frame * frame);
        Tracks tracks;
        assert_true(build(&tracks, thinnings[i]));
        assert_near(tracks.dt, 3, 0);
        assert_int_equal(tracks.row_count, 4 - i);
        assert_near(tracks.velocities[2 * (tracks.row_count - 1)], (81 - 36) / 3.0, 0);
        tracks_free(&tracks);
    }
}

TEST(rounded_jittered_and_far_off_times_find_their_frames) {
    const struct {
        double start, step, rounding, jitter;
    } clocks[] = {{0, 1 / 30.0, 0.01}, {0, 1 / 29.97, 0.001}, {0, 0.025, 0.01},   {0, 1 / 60.0, 0.01},
                  {1.7e9, 0.04},       {5, 0.1, 0, 0.015},    {0, 2e-9, 0, 1e-10}};
    enum { FRAMES = 2000, OBJECTS = 3 };
    Random random = random_seeded(1, 1);
    for (size_t i = 0; i < COUNT_OF(clocks); i++) {
        for (int frame = 0; frame < FRAMES; frame++)
            for (int object = 0; object < OBJECTS; object++) {
                double time =
                    clocks[i].start + frame * clocks[i].step + clocks[i].jitter * random_uniform(&random, -1, 1);
                add(clocks[i].rounding ? round(time / clocks[i].rounding) * clocks[i].rounding : time, object, frame);
            }
        Tracks tracks;
        require(build(&tracks, (Thinning){0}), "clock %zu", i);
        assert_near(tracks.dt / clocks[i].step, 1, 1e-3);
        assert_int_equal(tracks.frame_count, FRAMES);
        assert_int_equal(count_links(&tracks), (FRAMES - 1) * OBJECTS);
        tracks_free(&tracks);
    }
}

TEST(objects_with_clocks_of_their_own_keep_whole_tracks) {
    enum { FRAMES = 50, OBJECTS = 40 };
    Random random = random_seeded(3, 0);
    for (int object = 0; object < OBJECTS; object++) {
        double start = random_uniform(&random, 0, 30);
        for (int frame = 0; frame < FRAMES; frame++)
            add(start + frame, object, frame);
    }
    Tracks tracks;
    assert_true(build(&tracks, (Thinning){0}));
    assert_int_equal(count_links(&tracks), (FRAMES - 1) * OBJECTS);
    tracks_free(&tracks);
}

TEST(a_repeated_row_is_reported) {
    const double again[] = {2, 2.1, 2.5};
    for (size_t i = 0; i < COUNT_OF(again); i++) {
        for (int time = 1; time <= 30; time++)
            add(time, 0, time);
        add(again[i], 0, 5);
        Tracks tracks;
        assert_false(build(&tracks, (Thinning){0}));
        assert_true(repeated.found && repeated.first == 1 && repeated.second == 30);
        tracks_free(&tracks);
    }
}

static Tracks split_law(size_t scenes, size_t frames, const double sizes[PART_COUNT], bool *by_scene) {
    LawTracks law = law_simulate(&(LawRun){LAW_TRAP, 2, scenes, 3, frames});
    Tracks tracks;
    Error error = {0};
    assert_succeeds(tracks_from_arrays(&tracks, &law.arrays, &(Thinning){0}, &error), error);
    assert_succeeds(tracks_split(&tracks, sizes, by_scene, &error), error);
    arena_free(&law.arena);
    return tracks;
}

TEST(splits_go_by_scene_or_else_by_time) {
    const struct {
        size_t scenes;
        double sizes[PART_COUNT];
        bool by_scene;
        size_t frames[PART_COUNT];
    } cases[] = {
        {10, {0.7, 0.1, 0.2}, true, {140, 20, 40}},
        {2, {0.7, 0.1, 0.2}, false, {28, 4, 8}},
        {5, {2, 1, 1}, true, {40, 20, 20}},
        {1, {10, 0, 5}, false, {10, 0, 5}},
        {10, {0.98, 0.01, 0.01}, true, {160, 20, 20}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        bool by_scene;
        Tracks tracks = split_law(cases[i].scenes, 20, cases[i].sizes, &by_scene);
        assert_int_equal(by_scene, cases[i].by_scene);
        for (Part part = 0; part < PART_COUNT; part++) {
            PartCensus census;
            assert_true(split_census(&census, &tracks, part, (Horizon){2, 1}));
            assert_int_equal(census.frames, cases[i].frames[part]);
        }
        tracks_free(&tracks);
    }
}

TEST(fractions_are_of_the_clock_unless_a_pause_would_empty_a_part) {
    enum { FRAMES = 80 };
    const struct {
        double pause; // after the tenth frame
        size_t frames[PART_COUNT];
    } cases[] = {{20, {50, 10, 20}}, {1000, {56, 8, 16}}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        double times[FRAMES], positions[FRAMES][2] = {0};
        for (int frame = 0; frame < FRAMES; frame++)
            times[frame] = frame + (frame >= 10) * cases[i].pause;
        TrackRows lone = {FRAMES, 2, times, 1, (const int32_t[FRAMES]){0}, .vectors = {positions[0]}};
        Tracks tracks;
        Error error = {0};
        assert_succeeds(tracks_from_rows(&tracks, &lone, &(Thinning){0}, &(RepeatedRows){0}, &error), error);
        assert_succeeds(tracks_split(&tracks, (double[]){0.7, 0.1, 0.2}, &(bool){0}, &error), error);
        size_t frames[PART_COUNT] = {0};
        for (int frame = 0; frame < FRAMES; frame++)
            frames[tracks.frames[frame].part]++;
        assert_memory_equal(frames, cases[i].frames, sizeof frames);
        tracks_free(&tracks);
    }
}

TEST(a_window_has_its_targets_in_one_part) {
    bool by_scene;
    Tracks tracks = split_law(1, 50, (double[]){0.7, 0.1, 0.2}, &by_scene);
    Windows test, train;
    assert_true(windows_find(&test, &tracks, PART_TEST, (Horizon){8, 4}, &tracks.arena));
    assert_true(windows_find(&train, &tracks, PART_TRAIN, (Horizon){8, 4}, &tracks.arena));
    assert_true(test.count == 7 && test.origins[0] == 39 && test.origins[6] == 45);
    assert_true(train.origins[0] == 7 && train.origins[train.count - 1] == 30);
    assert_int_equal(longest_forecast(&tracks, PART_TEST, 8, 100), 10);
    assert_int_equal(longest_forecast(&tracks, PART_TEST, 45, 100), 5);
    tracks_free(&tracks);
}

TEST(stretches_are_held_out_throughout_a_scene_but_not_at_its_ends) {
    bool by_scene;
    const double sizes[] = {0.7, 0.1, 0.2};
    Tracks tracks = split_law(2, 400, sizes, &by_scene);
    tracks_split_in_stretches(&tracks, sizes, 10);
    size_t held_out[4] = {0};
    for (size_t frame = 0; frame < 400; frame++) {
        held_out[frame / 100] += tracks.frames[frame].part == PART_TEST;
        assert_true(tracks.frames[frame].part == PART_TRAIN || tracks.frames[400 + frame].part == PART_TRAIN);
    }
    for (size_t quarter = 0; quarter < 4; quarter++)
        assert_in_range(held_out[quarter], 10, 30);
    assert_true(tracks.frames[0].part == PART_TRAIN && tracks.frames[399].part == PART_TRAIN);
    assert_int_equal(longest_forecast(&tracks, PART_TEST, 8, 100), 10);
    tracks_free(&tracks);
}

typedef enum { WRAPPED_SMOOTH, WRAPPED_WALK, WALLED_WALK, MISLINKED_WALK } Motion;

static double period_of(Motion motion, double width) {
    enum { OBJECTS = 10 };
    Random random = random_seeded(5, motion);
    for (int object = 0; object < OBJECTS; object++) {
        double x = width * object / OBJECTS;
        for (int frame = 0; frame < MAX_ROWS / OBJECTS; frame++) {
            x += motion == WRAPPED_SMOOTH ? 0.2 * sin(0.03 * frame + object) : 0.15 * random_normal(&random);
            x = motion <= WRAPPED_WALK ? x - width * floor(x / width) : width - fabs(width - fabs(x));
            bool wild = motion == MISLINKED_WALK && rows.count % 100 == 0;
            add(frame, object, wild ? random_uniform(&random, 0, width) : x);
        }
    }
    Tracks tracks;
    double box[TRACKS_MAX_DIMS];
    assert_true(build(&tracks, (Thinning){0}) && periods_find(&tracks, box));
    assert_near(box[1], 0, 0);
    tracks_free(&tracks);
    return box[0];
}

TEST(a_period_is_found_from_wraps_and_from_nothing_else) {
    assert_near(period_of(WRAPPED_SMOOTH, 5.1287), 5.1287, 1e-5);
    assert_near(period_of(WRAPPED_WALK, 5.1287), 5.1287, 0.01);
    assert_near(period_of(WRAPPED_WALK, 6), 6, 0);
    assert_near(period_of(WALLED_WALK, 6), 0, 0);
    assert_near(period_of(MISLINKED_WALK, 6), 0, 0);
}

TEST(scenes_share_a_clock_unless_no_time_is_common_to_them) {
    for (int late = 0; late < 2; late++) {
        const double times[] = {10, 11, 12, 11 + 5 * late, 12 + 5 * late}, positions[5] = {0};
        TrackRows source = {5, 1, times, 0.5, (const int32_t[5]){0}, (const int32_t[]){0, 0, 0, 1, 1}, {positions}};
        Tracks tracks;
        Error error = {0};
        assert_succeeds(tracks_from_rows(&tracks, &source, &(Thinning){0}, &(RepeatedRows){0}, &error), error);
        tracks_choose_clocks(&tracks, false);
        assert_near(tracks_seconds(&tracks, 4), late ? 0.5 : 6, 0);
        tracks_free(&tracks);
    }
}

static float square_apart(const float *points, size_t i, size_t j, int dims) {
    float square = 0;
    for (int axis = 0; axis < dims; axis++)
        square += (points[3 * i + axis] - points[3 * j + axis]) * (points[3 * i + axis] - points[3 * j + axis]);
    return square;
}

static void check_neighbours(const float *points, size_t count, int dims) {
    enum { WANTED = 7 };
    Arena arena = {0};
    int32_t *nearest = ARENA_NEW(&arena, int32_t, count * WANTED);
    double *squares = ARENA_NEW(&arena, double, count);
    size_t found = neighbours_find(points, 3, count, dims, WANTED, nearest,
                                   arena_alloc(&arena, neighbours_scratch_bytes(count), 1));
    assert_int_equal(found, MIN(WANTED, count - 1));
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < count; j++)
            squares[j] = i == j ? INFINITY : square_apart(points, i, j, dims);
        qsort(squares, count, sizeof *squares, compare_doubles);
        for (size_t rank = 0; rank < found; rank++) {
            assert_int_not_equal(nearest[i * found + rank], i);
            assert_near(square_apart(points, i, (size_t)nearest[i * found + rank], dims), squares[rank], 0);
        }
    }
    arena_free(&arena);
}

TEST(neighbours_match_a_full_search_even_among_coincident_points) {
    const size_t counts[] = {1, 2, 8, 17, 300};
    float points[3 * 300];
    Random random = random_seeded(2, 0);
    for (int coarse = 0; coarse < 2; coarse++)
        for (size_t i = 0; i < COUNT_OF(counts); i++) {
            for (size_t j = 0; j < COUNT_OF(points); j++)
                points[j] = (float)(coarse ? round(random_normal(&random)) : random_normal(&random));
            check_neighbours(points, counts[i], 2);
            check_neighbours(points, counts[i], 3);
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_in_any_order_are_linked_and_a_gap_splits_a_track),
        cmocka_unit_test(velocities_are_differenced_after_thinning),
        cmocka_unit_test(rounded_jittered_and_far_off_times_find_their_frames),
        cmocka_unit_test(objects_with_clocks_of_their_own_keep_whole_tracks),
        cmocka_unit_test(a_repeated_row_is_reported),
        cmocka_unit_test(splits_go_by_scene_or_else_by_time),
        cmocka_unit_test(fractions_are_of_the_clock_unless_a_pause_would_empty_a_part),
        cmocka_unit_test(a_window_has_its_targets_in_one_part),
        cmocka_unit_test(stretches_are_held_out_throughout_a_scene_but_not_at_its_ends),
        cmocka_unit_test(a_period_is_found_from_wraps_and_from_nothing_else),
        cmocka_unit_test(scenes_share_a_clock_unless_no_time_is_common_to_them),
        cmocka_unit_test(neighbours_match_a_full_search_even_among_coincident_points),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
