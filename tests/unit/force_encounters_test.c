// Whole force fits to exact tracks with violent encounters: collisions, and charges of unknown sign.
#include "tests/support/force_fits.h"

enum { DIMS = 2, MOST_OBJECTS = 9, MOST_ROWS = 6000 };

typedef struct {
    size_t scenes, frames, objects, substeps;
    double dt, spacing;
    bool charged, velocities_given;
    void (*field)(const double *position, double *force);
    double (*pull)(double distance); // between like charges
} Plane;

typedef struct {
    double position[DIMS], velocity[DIMS], charge;
} Disc;

static double charge_of(const Plane *plane, size_t scene, size_t object) {
    Random random = random_seeded(scene, object + 1);
    return plane->charged && random_below(&random, 2) ? -1 : 1;
}

static void kick(const Plane *plane, Disc *discs, double h) {
    for (Disc *disc = discs; disc < discs + plane->objects; disc++) {
        double force[DIMS];
        plane->field(disc->position, force);
        for (const Disc *other = discs; other < discs + plane->objects; other++) {
            const double offset[DIMS] = {other->position[0] - disc->position[0],
                                         other->position[1] - disc->position[1]};
            const double distance = hypot(offset[0], offset[1]);
            for (int a = 0; other != disc && a < DIMS; a++)
                force[a] += other->charge * plane->pull(distance) * offset[a] / distance;
        }
        for (int a = 0; a < DIMS; a++)
            disc->velocity[a] += h * disc->charge * force[a];
    }
}

static void drift(const Plane *plane, Disc *discs, double h) {
    for (Disc *disc = discs; disc < discs + plane->objects; disc++)
        for (int a = 0; a < DIMS; a++)
            disc->position[a] += h * disc->velocity[a];
}

// Objects start near a grid of three by three.
static void place(const Plane *plane, size_t scene, Disc *discs) {
    Random random = random_seeded(scene, 0);
    for (size_t i = 0; i < plane->objects; i++) {
        const int cell[DIMS] = {(int)i % 3 - 1, (int)i / 3 - 1};
        discs[i].charge = charge_of(plane, scene, i);
        for (int a = 0; a < DIMS; a++) {
            discs[i].position[a] = plane->spacing * (cell[a] + random_uniform(&random, -0.2, 0.2));
            discs[i].velocity[a] = random_normal(&random);
        }
    }
}

static Tracks run_plane(const Plane *plane) {
    static double positions[MOST_ROWS][DIMS], velocities[MOST_ROWS][DIMS];
    require(plane->scenes * plane->frames * plane->objects <= MOST_ROWS, "too many rows");
    const double h = plane->dt / (double)plane->substeps;
    Disc discs[MOST_OBJECTS] = {0};
    for (size_t frame = 0, row = 0; frame < plane->scenes * plane->frames; frame++) {
        if (frame % plane->frames == 0)
            place(plane, frame / plane->frames, discs);
        for (size_t i = 0; i < plane->objects; i++, row++) {
            memcpy(positions[row], discs[i].position, sizeof *positions);
            memcpy(velocities[row], discs[i].velocity, sizeof *velocities);
        }
        for (size_t step = 0; step < plane->substeps; step++) {
            drift(plane, discs, h / 2);
            kick(plane, discs, h);
            drift(plane, discs, h / 2);
        }
    }
    return split_tracks(&(TrackArrays){
        .scenes = plane->scenes,
        .frames = plane->frames,
        .objects = plane->objects,
        .dims = DIMS,
        .dt = plane->dt,
        .vectors = {.positions = *positions, .velocities = plane->velocities_given ? *velocities : NULL}});
}

static void assert_pull(const Study *study, const Plane *plane, double distance, double tolerance) {
    ForceScene *scene = force_scene_create(study->forces);
    double pull = NAN;
    require(scene && force_scene_pair(scene, PAIR_RADIAL, 0, 0, 1, &distance, &pull, NULL), "out of memory");
    force_scene_destroy(scene);
    assert_near(pull, plane->pull(distance), tolerance);
}

static void bowl(const double *position, double *force) {
    for (int a = 0; a < DIMS; a++)
        force[a] = -0.3 * position[a];
}

static double hard_core(double distance) {
    return -24 / pow(distance, 25);
}

// A collision lasts about half a frame.
TEST(a_hard_core_is_found_from_positions_alone) {
    const Plane plane = {.scenes = 10,
                         .frames = 50,
                         .objects = 9,
                         .substeps = 60,
                         .dt = 0.25,
                         .spacing = 2,
                         .field = bowl,
                         .pull = hard_core};
    Study study;
    study_run(&study, run_plane(&plane));
    require(study.judgement.verdict == FORCES_OK, "%s", study.judgement.summary);
    assert_pull(&study, &plane, 1.02, 0.03 * fabs(hard_core(1.02)));
    assert_pull(&study, &plane, 1.1, 0.03 * fabs(hard_core(1.1)));
    assert_pull(&study, &plane, 1.6, 0.01);
    study_free(&study);
}

static void slope(const double *position, double *force) {
    force[0] = 1 + 0.2 * position[1];
    force[1] = 0.2 * position[0];
}

static double soft_charge(double distance) {
    return -2 * distance / pow(distance * distance + 0.1, 1.5);
}

TEST(hidden_charges_get_their_signs_and_one_size) {
    const Plane plane = {.scenes = 60,
                         .frames = 20,
                         .objects = 5,
                         .substeps = 30,
                         .dt = 0.05,
                         .spacing = 1,
                         .charged = true,
                         .velocities_given = true,
                         .field = slope,
                         .pull = soft_charge};
    Study study;
    study_run(&study, run_plane(&plane));
    require(study.judgement.verdict == FORCES_OK, "%s", study.judgement.summary);
    assert_pull(&study, &plane, 0.5, 0.01 * fabs(soft_charge(0.5)));
    Arena arena = {0};
    Error error = {0};
    ObjectFactors *objects;
    size_t count;
    assert_succeeds(forces_objects(study.forces, &study.tracks, NULL, &arena, &objects, &count, &error), error);
    assert_int_equal(count, plane.scenes * plane.objects);
    const double convention = copysign(1, objects->response.value) * charge_of(&plane, 0, 0);
    for (size_t i = 0; i < count; i++)
        assert_near(convention * objects[i].response.value, charge_of(&plane, i / plane.objects, i % plane.objects),
                    0.01);
    arena_free(&arena);
    study_free(&study);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_hard_core_is_found_from_positions_alone),
        cmocka_unit_test(hidden_charges_get_their_signs_and_one_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
