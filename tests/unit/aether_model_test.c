// What holds for any model: gradients, symmetries and finite results.

#include "core/aether/paper/paper.h"
#include "tests/support/aether_run.h"
#include "tests/support/floats.h"
#include "tests/support/force_laws.h"
#include "tests/support/test.h"

enum { OBJECTS = 5, FRAMES = 16, SCENES = 10, ORIGIN = 6 };

typedef struct {
    int dims;
    double noise;
    bool velocities, classes;
} Data;

static LawTracks simulate(Data data) {
    LawTracks law = law_simulate(&(LawRun){LAW_REPULSION, data.dims, SCENES, OBJECTS, FRAMES, 1, data.noise});
    double *classes = ARENA_NEW(&law.arena, double, SCENES *OBJECTS);
    for (int i = 0; i < SCENES * OBJECTS; i++)
        classes[i] = i % 3 - 1;
    law.arrays.classes = data.classes ? classes : NULL;
    law.arrays.vectors.velocities = data.velocities ? law.velocities : NULL;
    return law;
}

static AetherSettings small_settings(Architecture architecture, FieldKind field) {
    AetherSettings settings = aether_settings();
    settings.model.architecture = architecture;
    settings.model.field = field;
    settings.model.hidden = 12;
    settings.model.layers = 2;
    settings.train.steps = 20;
    settings.train.batch = 8;
    settings.horizon = (Horizon){5, 4};
    return settings;
}

static void train(AetherRun *run, const LawTracks *law) {
    run->tracks = tracks_of(&law->arrays);
    aether_run_train(run);
}

typedef struct {
    AetherRun run;
    float *scratch;
} GradientCheck;

static double loss_and_gradient(GradientCheck *check, float *gradient) {
    static const int32_t ORIGINS[] = {2, ORIGIN, FRAMES + 9, 2 * FRAMES + FRAMES - 2};
    parameters_refresh(check->run.parameters, NULL);
    return paper_gradient(check->run.trainer, ORIGINS, COUNT_OF(ORIGINS), gradient).loss;
}

static double loss_alone(void *context) {
    GradientCheck *check = context;
    return loss_and_gradient(check, check->scratch);
}

TEST(paper_gradients_hold) {
    for (FieldKind field = FIELD_STATIC; field <= FIELD_NONE; field++) {
        LawTracks law = simulate((Data){field == FIELD_STATIC ? 2 : 3, 0, true, true});
        GradientCheck check = {{tracks_of(&law.arrays), small_settings(ARCHITECTURE_PAPER, field)}};
        check.run.settings.model.target = field == FIELD_DYNAMIC ? TARGET_POSITION : TARGET_STATE;
        check.run.settings.train.loss = field == FIELD_NONE ? LOSS_ROBUST : LOSS_MSE;
        aether_run_start(&check.run);
        const Parameters *parameters = check.run.parameters;
        float *gradient = ARENA_NEW(&law.arena, float, parameters->size);
        check.scratch = ARENA_NEW(&law.arena, float, parameters->size);
        loss_and_gradient(&check, gradient);
        for (const Parameter *tensor = parameters->tensors; tensor < parameters->tensors + parameters->count; tensor++)
            assert_gradient(tensor->name, loss_alone, &check, parameters->values + tensor->offset,
                            gradient + tensor->offset, parameter_size(tensor));
        aether_run_free(&check.run);
        arena_free(&law.arena);
    }
}

// Turns by one radian about an oblique axis, or in 2-D about z.
static void turn(double *vector, int dims) {
    for (int plane = 0; plane < (dims == 2 ? 1 : 3); plane++) {
        double *x = &vector[plane], *y = &vector[(plane + 1) % dims], was = *x;
        *x = cos(1) * was - sin(1) * *y;
        *y = sin(1) * was + cos(1) * *y;
    }
}

// Turns and shifts [frames][OBJECTS][dims], and reverses the objects' order.
static void move(double *vectors, size_t frames, int dims, double shift) {
    for (size_t i = 0; i < frames * OBJECTS * dims; i++) {
        if (i % dims == 0)
            turn(vectors + i, dims);
        vectors[i] += shift;
    }
    for (double *frame = vectors; frame < vectors + frames * OBJECTS * dims; frame += OBJECTS * dims)
        for (int i = 0; i < OBJECTS / 2 * dims; i++) {
            double *other = &frame[(OBJECTS - 1 - i / dims) * dims + i % dims], was = frame[i];
            frame[i] = *other;
            *other = was;
        }
}

static void check_equivariance(Architecture architecture, Data data) {
    LawTracks law = simulate(data);
    AetherRun run = {.settings = small_settings(architecture, FIELD_NONE)};
    run.settings.model.neighbours = 3;
    train(&run, &law);
    const size_t frames = run.settings.horizon.predict, size = frames * OBJECTS * data.dims;
    double *expected = aether_run_forecast(&run, &run.tracks, ORIGIN);
    move(expected, frames, data.dims, 2.5);
    move(expected + size, frames, data.dims, 0);
    move(law.positions, FRAMES, data.dims, 2.5);
    move(law.velocities, FRAMES, data.dims, 0);
    Tracks moved = tracks_of(&law.arrays);
    const double *actual = aether_run_forecast(&run, &moved, ORIGIN);
    for (size_t i = 0; i < 2 * size; i++)
        assert_near(actual[i], expected[i], 2e-4);
    tracks_free(&moved);
    aether_run_free(&run);
    arena_free(&law.arena);
}

TEST(without_a_field_forecasts_move_turn_and_renumber_with_the_scene) {
    check_equivariance(ARCHITECTURE_PAPER, (Data){2, 0, true});
    check_equivariance(ARCHITECTURE_PHYSICAL, (Data){2, 0.02});
    check_equivariance(ARCHITECTURE_PHYSICAL, (Data){3, 0.02});
}

TEST(a_forecast_reads_only_the_frames_observed) {
    for (int variant = 0; variant < 4; variant++) {
        LawTracks law = simulate((Data){2, 0.02});
        AetherRun run = {.settings = small_settings(variant % 2, variant / 2)};
        train(&run, &law);
        const double *expected = aether_run_forecast(&run, &run.tracks, ORIGIN);
        for (int i = 0; i < FRAMES * OBJECTS * 2; i++)
            if (i / (OBJECTS * 2) > ORIGIN || i / (OBJECTS * 2) <= ORIGIN - run.settings.horizon.observe)
                law.positions[i] += 1 + i % 3;
        Tracks changed = tracks_of(&law.arrays);
        assert_memory_equal(aether_run_forecast(&run, &changed, ORIGIN), expected,
                            sizeof(double) * 2 * run.settings.horizon.predict * OBJECTS * 2);
        tracks_free(&changed);
        aether_run_free(&run);
        arena_free(&law.arena);
    }
}

// In every scene objects 0 and 1 coincide, 2 and 3 stand on one spot, and only 2 is in the last frames.
static void make_awkward(LawTracks *law, int dims) {
    for (int frame = 0; frame < SCENES * FRAMES; frame++)
        for (int d = 0; d < dims; d++) {
            double *at = law->positions + (size_t)frame * OBJECTS * dims + d;
            at[dims] = at[0];
            at[2 * dims] = at[3 * dims] = 0.5;
            for (int object = 0; frame % FRAMES > 11 && object < OBJECTS; object++)
                at[object * dims] = object == 2 ? 0.5 : NAN;
        }
}

TEST(coincident_still_and_lone_objects_give_finite_results) {
    for (int variant = 0; variant < 6; variant++) {
        const int dims = 2 + variant / 2 % 2;
        LawTracks law = simulate((Data){dims, variant % 3 ? 0 : 0.02});
        make_awkward(&law, dims);
        AetherRun run = {tracks_of(&law.arrays), small_settings(variant % 2, variant / 2)};

        aether_run_train(&run);
        for (size_t i = 0; i < run.parameters->size; i++)
            require(isfinite(run.parameters->values[i]), "weight %zu of variant %d", i, variant);
        for (size_t origin = 0; origin < FRAMES; origin += 3) {
            const double *forecast = aether_run_forecast(&run, &run.tracks, origin);
            for (int i = 0; i < 2 * run.settings.horizon.predict * run.tracks.frames[origin].row_count * dims; i++)
                require(isfinite(forecast[i]), "forecast from frame %zu of variant %d", origin, variant);
        }
        aether_run_free(&run);
        arena_free(&law.arena);
    }
}

TEST(tracks_with_nothing_to_learn_from_are_refused) {
    const double still[] = {1, 2, 3, 4, 1, 2, 3, 4, 1, 2, 3, 4}, brief[] = {1, 2, NAN, NAN, NAN, NAN, 4, 5};
    const TrackArrays cases[] = {{1, 3, 2, 2, 1, {still}}, {1, 2, 2, 2, 1, {brief}}};
    const char *const causes[] = {"no object moves", "for 2 frames in a row"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Tracks tracks = tracks_of(&cases[i]);
        Scales scales;
        Error error = {0};
        assert_false(scales_measure(&scales, &tracks, &error));
        assert_contains(error.message, causes[i]);
        tracks_free(&tracks);
    }
}

int main(void) {
    use_float32();
    const struct CMUnitTest tests[] = {

        cmocka_unit_test(paper_gradients_hold),
        cmocka_unit_test(without_a_field_forecasts_move_turn_and_renumber_with_the_scene),
        cmocka_unit_test(a_forecast_reads_only_the_frames_observed),
        cmocka_unit_test(coincident_still_and_lone_objects_give_finite_results),
        cmocka_unit_test(tracks_with_nothing_to_learn_from_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
