#include "api/formats/npz.h"
#include "core/aether/data/vectors.h"
#include "core/base/text.h"
#include "core/simulate/scenes.h"
#include "tests/support/test.h"

enum { MAX_BODIES = 25 };

typedef struct {
    NpzArray positions, velocities, classes, sources;
} Reference;

// Starts a scene at one reference frame, and returns the largest difference from the next.
static double miss_after_frame(const Dynamics *dynamics, System system, const Reference *reference, size_t scene,
                               size_t frame) {
    size_t objects = reference->positions.shape[2], dims = reference->positions.shape[3];
    size_t first = (scene * reference->positions.shape[1] + frame) * objects * dims;
    Body bodies[MAX_BODIES] = {0};
    SceneLanes lanes = {system, objects, SYSTEM_TRAITS[system].sources, bodies};
    Sources sources;
    simulate_sources(&(Simulation){system}, 0, &sources);
    if (system == SYSTEM_GRAVITATIONAL)
        memcpy(sources.positions[0], reference->sources.values + scene * dims, dims * sizeof(double));
    scene_place_sources(&lanes, 0, &sources);
    for (size_t i = 0; i < objects * dims; i++) {
        bodies[i / dims].position[i % dims][0] = reference->positions.values[first + i];
        bodies[i / dims].velocity[i % dims][0] = reference->velocities.values[first + i];
        bodies[i / dims].strength[0] =
            reference->classes.values ? reference->classes.values[scene * objects + i / dims] : 1;
    }
    dynamics->advance(&lanes, SIMULATE_STEPS_PER_FRAME);
    double miss = 0;
    for (size_t i = 0, next = first + objects * dims; i < objects * dims; i++)
        miss += fabs(bodies[i / dims].position[i % dims][0] - reference->positions.values[next + i]) +
                fabs(bodies[i / dims].velocity[i % dims][0] - reference->velocities.values[next + i]);
    return miss;
}

TEST(each_reference_frame_follows_from_the_one_before) {
    for (System system = 0; system < SYSTEM_COUNT; system++) {
        char path[64];
        text_format(path, sizeof path, "%s.npz", SYSTEM_NAMES[system]);
        Buffer file = read_reference_file(path);
        Arena arena = {0};
        Error error = {0};
        Reference reference;
        Bytes bytes = buffer_bytes(&file);
        assert_succeeds(npz_read(bytes, "positions", &arena, &reference.positions, &error) &&
                            npz_read(bytes, "velocities", &arena, &reference.velocities, &error) &&
                            npz_read(bytes, "classes", &arena, &reference.classes, &error) &&
                            npz_read(bytes, "source_positions", &arena, &reference.sources, &error),
                        error);
        for (Isa isa = 0; isa < ISA_COUNT; isa++)
            for (size_t scene = 0; kernels_for(isa) && scene < reference.positions.shape[0]; scene++)
                for (size_t frame = 0; frame + 1 < reference.positions.shape[1]; frame++)
                    assert_near(miss_after_frame(ISA_PICK(dynamics, isa), system, &reference, scene, frame), 0, 1e-10);
        arena_free(&arena);
        buffer_free(&file);
    }
}

static Tracks simulate(Simulation simulation, Thinning thinning, Team *team) {
    Tracks tracks;
    Error error = {0};
    assert_succeeds(simulate_tracks(&tracks, &simulation, &thinning, false, team, &error), error);
    return tracks;
}

TEST(a_scene_is_the_same_whatever_the_cores_the_other_scenes_and_the_frames_kept) {
    Team *team = team_create();
    team_resize(team, 2);
    for (System system = 0; system < SYSTEM_COUNT; system++) {
        Tracks all = simulate((Simulation){system, 20, 3, 7}, (Thinning){(int64_t[]){0, 1, 2, 3}, 4}, NULL);
        Tracks few = simulate((Simulation){system, 18, 3, 7}, (Thinning){(int64_t[]){1, 3}, 2}, team);
        assert_near(few.dt, 0.2, 1e-15);
        size_t frame = 3 * (size_t)all.dims;
        assert_memory_equal(few.positions + (17 * 2 + 1) * frame, all.positions + (17 * 4 + 3) * frame,
                            frame * sizeof(double));
        assert_memory_not_equal(all.positions, all.positions + 4 * frame, frame * sizeof(double));
        tracks_free(&all);
        tracks_free(&few);
    }
    team_destroy(team);
}

TEST(a_lone_object_follows_the_true_field) {
    for (System system = 0; system < SYSTEM_COUNT; system++) {
        Simulation simulation = {system, 9, 1, 3};
        Tracks tracks = simulate(simulation, (Thinning){(int64_t[]){0, 1}, 2}, NULL);
        double misses[9];
        for (size_t scene = 0, dims = (size_t)tracks.dims; scene < simulation.scenes; scene++) {
            Sources sources;
            simulate_sources(&simulation, scene, &sources);
            double ends[2][TRACKS_MAX_DIMS], field[TRACKS_MAX_DIMS], observed[TRACKS_MAX_DIMS];
            const double *positions = tracks.positions + 2 * scene * dims,
                         *velocities = tracks.velocities + 2 * scene * dims;
            for (size_t end = 0; end < 2; end++)
                simulate_field(system, &sources, positions + end * dims, velocities + end * dims,
                               simulate_charge(&simulation, scene, 0), ends[end]);
            for (size_t axis = 0; axis < dims; axis++) {
                field[axis] = (ends[0][axis] + ends[1][axis]) / 2;
                observed[axis] = (velocities[dims + axis] - velocities[axis]) / tracks.dt;
            }
            misses[scene] = vector_distance(field, observed, tracks.dims) / vector_norm(field, tracks.dims);
        }
        assert_near(quantile(misses, COUNT_OF(misses), 0.5), 0, 0.02);
        tracks_free(&tracks);
    }
}

TEST(scenes_start_as_published) {
    Body bodies[MAX_BODIES] = {0};
    double squares = 0, charges = 0;
    enum { SCENES = 200, OBJECTS = 20 };
    for (size_t scene = 0; scene < SCENES; scene++) {
        scene_start(&(SceneLanes){SYSTEM_LORENTZ, OBJECTS, 0, bodies}, 0,
                    &(Simulation){SYSTEM_LORENTZ, SCENES, OBJECTS}, scene);
        for (const Body *body = bodies; body < bodies + OBJECTS; body++) {
            assert_near(hypot(hypot(body->velocity[0][0], body->velocity[1][0]), body->velocity[2][0]), 0.5, 1e-12);
            assert_true(fabs(body->position[0][0]) <= 5);
            squares += body->position[0][0] * body->position[0][0];
            charges += body->strength[0];
        }
    }
    assert_near(sqrt(squares / (SCENES * OBJECTS)), cbrt(4), 0.06);
    assert_near(charges / (SCENES * OBJECTS), 0, 0.05);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_reference_frame_follows_from_the_one_before),
        cmocka_unit_test(a_scene_is_the_same_whatever_the_cores_the_other_scenes_and_the_frames_kept),
        cmocka_unit_test(a_lone_object_follows_the_true_field),
        cmocka_unit_test(scenes_start_as_published),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
