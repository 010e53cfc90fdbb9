// The inner loops of 0.1.0's forces beside plain twins, on each instruction set.
#include "core/aether/legacy/force_kernels.h"
#include "tests/support/floats.h"
#include "tests/support/test.h"

// Object i feels i % 12 others, so that every remainder of a vector occurs.
enum { OBJECTS = 40, MOST_SENDERS = 11, CLASSES = 2, SOURCES = 32, FLOATS = 4 * OBJECTS };
enum { ENTRIES = PAIR_ENTRIES * CLASSES * CLASSES, SOURCE_FLOATS = (SOURCE_STRENGTH + CLASSES) * SOURCES };
static const uint8_t GROUPS[CLASSES] = {0, 1};

typedef struct {
    const ForceKernels *kernels;
    Quad positions[OBJECTS], velocities[OBJECTS], output[OBJECTS], entries[ENTRIES];
    float source_table[SOURCE_FLOATS];
    uint8_t classes[OBJECTS];
    int first[OBJECTS + 1], senders[OBJECTS * MOST_SENDERS];
    Objects objects;
    Edges edges;
    PairTable table;
    PointSources sources;
} Scene;

static Quad random_quad(Random *random) {
    return (Quad){(float)random_normal(random), (float)random_normal(random), (float)random_normal(random)};
}

static void scene_create(Scene *scene, Isa isa) {
    Random random = random_seeded(1, 0);
    *scene = (Scene){.kernels = ISA_PICK(force_kernels, isa)};
    for (int i = 0; i < OBJECTS; i++) {
        scene->positions[i] = random_quad(&random);
        scene->velocities[i] = random_quad(&random);

        scene->classes[i] = (uint8_t)random_below(&random, CLASSES);
        scene->first[i + 1] = scene->first[i];
        for (int step = 1; step <= i % (MOST_SENDERS + 1); step++)
            scene->senders[scene->first[i + 1]++] = (i + step) % OBJECTS;
    }
    for (int entry = 0; entry < PAIR_ENTRIES; entry++)
        for (int pair = 0; pair < CLASSES * CLASSES; pair++)
            for (int k = 0; k < 4; k++)
                scene->entries[entry * CLASSES * CLASSES + pair][k] = (float)sin(0.02 * entry + pair + 2 * k);
    for (int i = 0; i < SOURCE_FLOATS; i++)
        scene->source_table[i] = (float)random_normal(&random) + (i / SOURCES == SOURCE_LOG_CORE ? 2.0f : 0);
    scene->objects = (Objects){OBJECTS, scene->positions, scene->velocities, scene->classes};
    scene->edges = (Edges){scene->first, scene->senders};
    scene->table = (PairTable){CLASSES, 0.5f, GROUPS, GROUPS, scene->entries};
    scene->sources = (PointSources){SOURCES, 0.5f, {0.1f, 0.2f, 0.3f}, scene->source_table};
}

static Quad plain_pair(const Scene *scene, int i, int j) {
    const Quad d = scene->positions[j] - scene->positions[i], u = scene->velocities[j] - scene->velocities[i];
    int octave;
    double mantissa = frexpf(quad_dot(d, d) * scene->table.inverse_square_spacing / PAIR_LOWEST + 1, &octave);
    double place = (octave - 2 + 2 * mantissa) * (1 << PAIR_STEP_BITS);
    const Quad *below = &scene->entries[((int)place * CLASSES + scene->classes[i]) * CLASSES + scene->classes[j]];
    const Quad t = *below + (float)(place - floor(place)) * (below[CLASSES * CLASSES] - *below);
    return (t[0] + t[1] * quad_dot(u, d) + t[2] * quad_dot(scene->velocities[i], d)) * d + t[3] * u;
}

static Quad plain_source(const Scene *scene, int i, int source) {
    const float *column = scene->source_table + source;
    const Quad place = {column[SOURCE_X * SOURCES], column[SOURCE_Y * SOURCES], column[SOURCE_Z * SOURCES]};
    const Quad d = scene->positions[i] - scene->sources.origin - place;
    const float r2 = quad_dot(d, d), s2 = powf(SOURCE_CORE * expf(column[SOURCE_LOG_CORE * SOURCES]), 2);
    const float quartic = r2 * r2 + expm1f(column[SOURCE_LOG_SHAPE * SOURCES]) * s2 * r2 + s2 * s2;
    return scene->sources.scale * column[(SOURCE_STRENGTH + scene->classes[i]) * SOURCES] * powf(quartic, -0.75f) * d;
}

TEST(pair_forces) {
    EACH_ISA(kernels) {
        Scene scene;
        scene_create(&scene, kernels->isa);
        Quad expected[OBJECTS] = {0};
        for (int i = 0; i < OBJECTS; i++)
            for (int edge = scene.first[i]; edge < scene.first[i + 1]; edge++)
                expected[i] += plain_pair(&scene, i, scene.senders[edge]);
        scene.kernels->pairs_forward(&scene.table, &scene.objects, &scene.edges, scene.output);
        assert_floats_match(kernels->name, (float *)scene.output, (float *)expected, FLOATS, 1e-5);
    }
}

TEST(point_sources) {
    EACH_ISA(kernels) {
        Scene scene;
        scene_create(&scene, kernels->isa);
        Quad expected[OBJECTS] = {0};
        for (int i = 0; i < OBJECTS; i++)
            for (int source = 0; source < SOURCES; source++)
                expected[i] += plain_source(&scene, i, source);
        scene.kernels->sources_forward(&scene.sources, &scene.objects, scene.output);
        assert_floats_match(kernels->name, (float *)scene.output, (float *)expected, FLOATS, 1e-5);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pair_forces),
        cmocka_unit_test(point_sources),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
