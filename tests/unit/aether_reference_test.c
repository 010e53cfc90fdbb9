// The `paper` model against outputs and gradients from its authors' code, on each instruction set.
#include <stdio.h>
#include <stdlib.h>

#include "api/weights.h"
#include "core/aether/data/tracks_build.h"
#include "core/aether/train/trainer.h"
#include "tests/support/floats.h"
#include "tests/support/test.h"

enum { SCENES = 3, OBJECTS = 5, FRAMES = 2, MAX_NUMBERS = SCENES * OBJECTS * TRACKS_MAX_DIMS, HIDDEN = 16 };
static const double TOLERANCE = 1e-4;

typedef struct {
    const char *name;
    int dims;
    FieldKind field;
} Reference;

typedef struct {
    Arena arena;
    TensorFile file;
    Tracks tracks;
    Model *model;
    Trainer *trainer;
} Loaded;

static const float *stored(Loaded *loaded, const char *name, TensorShape shape) {
    Error error = {0};
    const float *values = safetensors_load(&loaded->file, name, TENSOR_F32, &shape, &loaded->arena, &error);
    assert_succeeds(values, error);
    return values;
}

static const float *stored_vectors(Loaded *loaded, const char *name, int dims) {
    return stored(loaded, name, SHAPE(SCENES, OBJECTS, dims));
}

// Each scene becomes two frames: the inputs, then the targets.
static void load_tracks(Loaded *loaded, int dims) {
    const float *starts = stored_vectors(loaded, "in.positions", dims),
                *ends = stored_vectors(loaded, "in.targets", dims);
    const float *speeds = stored_vectors(loaded, "in.velocities", dims);
    const float *charges = stored(loaded, "in.classes", SHAPE(SCENES, OBJECTS));
    double positions[FRAMES * MAX_NUMBERS], velocities[FRAMES * MAX_NUMBERS], classes[SCENES * OBJECTS];
    const int frame_size = OBJECTS * dims;
    for (int i = 0; i < SCENES * frame_size; i++) {
        int at = i + i / frame_size * frame_size;
        positions[at] = starts[i];
        positions[at + frame_size] = ends[i];
        velocities[at] = velocities[at + frame_size] = speeds[i];
        classes[i / dims] = charges[i / dims];
    }
    Error error = {0};
    const TrackArrays arrays = {SCENES, FRAMES, OBJECTS, dims, 1, {positions, velocities}, classes};
    assert_succeeds(tracks_from_arrays(&loaded->tracks, &arrays, &(Thinning){0}, &error), error);
}

static void load_model(Loaded *loaded, FieldKind field) {
    Error error = {0};
    Scales scales;
    AetherSettings settings = aether_settings();
    settings.model = (ModelSettings){ARCHITECTURE_PAPER, field, TARGET_POSITION, false, HIDDEN, AUTO, AUTO, AUTO};
    settings.horizon = (Horizon){1, 1};
    assert_succeeds(scales_measure(&scales, &loaded->tracks, &error), error);
    settings_fill(&settings, &scales, &loaded->tracks);
    assert_succeeds(loaded->model = model_create(&settings.model, &scales, &error), error);
    assert_succeeds(loaded->trainer = trainer_create(loaded->model, &settings, &loaded->tracks, 1, &error), error);
    Parameters *parameters = model_parameters(loaded->model);
    assert_succeeds(weights_load(&loaded->file, parameters, parameters->values, "", &error), error);
    parameters_refresh(parameters, NULL);
}

static void check_outputs(Loaded *loaded, const Reference *reference) {
    const Tracks *tracks = &loaded->tracks;
    const size_t dims = tracks->dims, count = SCENES * OBJECTS * dims;
    Workspace *workspace = model_workspace(loaded->model, OBJECTS, &loaded->arena);
    double forecast[MAX_NUMBERS], velocities[MAX_NUMBERS], field[MAX_NUMBERS];
    for (size_t scene = 0, at = 0; scene < SCENES; scene++) {
        model_forecast(loaded->model, workspace, tracks, scene * FRAMES, (Horizon){1, 1}, forecast + at, velocities);
        for (size_t row = scene * FRAMES * OBJECTS, end = row + OBJECTS; row < end; row++, at += dims)
            model_field(loaded->model, workspace, 1, tracks->positions + row * dims, tracks->velocities + row * dims,
                        tracks->classes[row], field + at);
    }
    float rounded_forecast[MAX_NUMBERS], rounded_field[MAX_NUMBERS];
    for (size_t i = 0; i < count; i++) {
        rounded_forecast[i] = (float)forecast[i];
        rounded_field[i] = (float)field[i];
    }
    assert_floats_match("positions", rounded_forecast, stored_vectors(loaded, "out.positions", tracks->dims), count,
                        TOLERANCE);
    if (reference->field != FIELD_NONE)
        assert_floats_match("field", rounded_field, stored_vectors(loaded, "out.field", tracks->dims), count,
                            TOLERANCE);
}

static void check_gradients(Loaded *loaded) {
    Error error = {0};
    const Parameters *parameters = model_parameters(loaded->model);
    float *gradient = ARENA_NEW(&loaded->arena, float, parameters->size);
    float *expected = ARENA_NEW(&loaded->arena, float, parameters->size);
    const float loss = (float)trainer_gradient(loaded->trainer, (int32_t[]){0, FRAMES, 2 * FRAMES}, SCENES, gradient);
    assert_floats_match("loss", &loss, stored(loaded, "out.loss", SHAPE(1)), 1, TOLERANCE);
    assert_succeeds(weights_load(&loaded->file, parameters, expected, "grad.", &error), error);
    for (const Parameter *t = parameters->tensors; t < parameters->tensors + parameters->count; t++) {
        // A softmax ignores the bias of its gate, whose gradient is thus rounding alone: its weight's gives the scale.
        const size_t from = strstr(t->name, "gate_nn.2.bias") ? t[-1].offset : t->offset;
        assert_floats_match(t->name, gradient + from, expected + from, t->offset + parameter_size(t) - from, TOLERANCE);
    }
    int in_file = 0;
    for (size_t i = 0; i < loaded->file.count; i++)
        in_file += strncmp(loaded->file.tensors[i].name, "grad.", strlen("grad.")) == 0;
    assert_int_equal(parameters->count, in_file);
}

static void check(Reference reference) {
    char path[100];
    snprintf(path, sizeof path, "aether_%s.safetensors", reference.name);
    Buffer bytes = read_reference_file(path);
    EACH_ISA(kernels) {
        Error error = {0};
        Loaded loaded = {0};
        setenv("FIELDWORK_ISA", kernels->name, 1);
        assert_succeeds(safetensors_open(buffer_bytes(&bytes), &loaded.file, &error), error);
        load_tracks(&loaded, reference.dims);
        load_model(&loaded, reference.field);
        assert_ptr_equal(model_parameters(loaded.model)->kernels, kernels);
        check_outputs(&loaded, &reference);
        check_gradients(&loaded);
        trainer_destroy(loaded.trainer);
        model_destroy(loaded.model);
        tracks_free(&loaded.tracks);
        safetensors_close(&loaded.file);
        arena_free(&loaded.arena);
    }
    buffer_free(&bytes);
}

TEST(static_field_in_2d) {
    check((Reference){"static_2d", 2, FIELD_STATIC});
}

TEST(static_field_in_3d) {
    check((Reference){"static_3d", 3, FIELD_STATIC});
}

TEST(dynamic_field_in_3d) {
    check((Reference){"dynamic_3d", 3, FIELD_DYNAMIC});
}

TEST(no_field_in_3d) {
    check((Reference){"none_3d", 3, FIELD_NONE});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(static_field_in_2d),
        cmocka_unit_test(static_field_in_3d),
        cmocka_unit_test(dynamic_field_in_3d),
        cmocka_unit_test(no_field_in_3d),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
