#include "api/aether/model_file.h"

#include <math.h>
#include <string.h>

#include "api/aether/spec.h"
#include "api/spec/json.h"
#include "api/weights.h"
#include "core/base/numbers.h"

// The layout of `paper` has not changed since 0.1.0, whose `physical` had the same.
#define NETWORKS_LAYOUT "fieldwork-aether-model-1"
#define FORCES_LAYOUT "fieldwork-aether-model-2"

static const char *const SYMBOL_KEYS[] = {"unknowns", "constants"};

static TensorType tensor_type(const NamedArray *array) {
    return array->type == ARRAY_FLOAT ? TENSOR_F32 : TENSOR_F64;
}

void arrays_save(TensorWriter *writer, const NamedArrays *arrays) {
    for (const NamedArray *array = arrays->items; array < arrays->items + arrays->count; array++)
        safetensors_add(writer, array->name, tensor_type(array), SHAPE(array->count), array->values);
}

bool arrays_overwrite(const TensorFile *file, const NamedArrays *arrays, Error *error) {
    for (const NamedArray *array = arrays->items; array < arrays->items + arrays->count; array++)
        if (!safetensors_read(file, array->name, tensor_type(array), SHAPE(array->count), array->values, error))
            return false;
    return true;
}

// Takes over the value, and adds nothing for NULL. False without memory.
static bool add_metadata(TensorWriter *writer, const char *key, json_t *value) {
    Buffer text = {0};
    if (value)
        json_write(&text, value);
    bool ok = !text.failed;
    if (value && ok)
        safetensors_add_text(writer, key, text.data);
    buffer_free(&text);
    json_decref(value);
    return ok;
}

// With the dynamics that the model has, whether the user or the fit chose them.
static json_t *model_options(const Model *model, const json_t *spec) {
    json_t *options = json_copy(json_object_get(spec, "model"));
    if (model_forces(model)) {
        ForcesSummary summary;
        forces_summarize(model_forces(model), &summary);
        json_object_set_new(options, "dynamics", json_string(DYNAMICS_NAMES[summary.dynamics]));
    }
    return options;
}

void model_file_write(Buffer *out, Model *model, const Scales *scales, const json_t *spec, const json_t *conventions) {
    double numbers[SCALES_COUNT];
    memcpy(numbers, scales, sizeof numbers);
    TensorWriter writer = {0};
    safetensors_add_text(&writer, "layout", model_forces(model) ? FORCES_LAYOUT : NETWORKS_LAYOUT);
    bool ok = add_metadata(&writer, "scales", json_finite_list(numbers, SCALES_COUNT)) &&
              add_metadata(&writer, "model", model_options(model, spec)) &&
              add_metadata(&writer, "conventions", json_deep_copy(conventions));
    for (size_t i = 0; ok && i < COUNT_OF(SYMBOL_KEYS); i++)
        ok = add_metadata(&writer, SYMBOL_KEYS[i], json_incref(json_object_get(spec, SYMBOL_KEYS[i])));
    Arena arena = {0};
    NamedArrays arrays;
    ok = ok && model_export(model, &arena, &arrays);
    if (ok)
        arrays_save(&writer, &arrays);
    const Parameters *parameters = model_parameters(model);
    weights_save(&writer, parameters, parameters->values, "");
    safetensors_finish(&writer, out);
    out->failed |= !ok;
    arena_free(&arena);
}

static json_t *parse_metadata(const TensorFile *tensors, const char *key) {
    const char *text = safetensors_text(tensors, key);
    return text ? json_loads(text, 0, NULL) : NULL;
}

bool model_file_open(ModelFile *file, Bytes bytes, Error *error) {
    *file = (ModelFile){0};
    const TensorFile *tensors = &file->tensors;
    if (!safetensors_open(bytes, &file->tensors, error))
        return false;
    const char *layout = safetensors_text(tensors, "layout");
    if (!layout || (strcmp(layout, NETWORKS_LAYOUT) != 0 && strcmp(layout, FORCES_LAYOUT) != 0))
        return FAIL(error, ERROR_INVALID, "these are not the weights of an Aether job");
    json_t *list = parse_metadata(tensors, "scales");
    double numbers[SCALES_COUNT];
    for (size_t i = 0; i < SCALES_COUNT; i++)
        numbers[i] = json_number_value(json_array_get(list, i));
    memcpy(&file->scales, numbers, sizeof numbers);
    json_decref(list);
    file->spec =
        json_pack("{so so* so*}", "model", parse_metadata(tensors, "model"), SYMBOL_KEYS[0],
                  parse_metadata(tensors, SYMBOL_KEYS[0]), SYMBOL_KEYS[1], parse_metadata(tensors, SYMBOL_KEYS[1]));
    file->conventions = parse_metadata(tensors, "conventions");
    file->is_legacy =
        strcmp(layout, NETWORKS_LAYOUT) == 0 && json_equals_at(file->spec, "model.architecture", "physical");
    return (file->spec && scales_valid(&file->scales)) || FAIL(error, ERROR_INVALID, "the model's metadata is damaged");
}

void model_file_close(ModelFile *file) {
    safetensors_close(&file->tensors);
    json_decref(file->spec);
    json_decref(file->conventions);
}

static Model *import_model(const ModelFile *file, const ModelSettings *settings, const Scales *scales, Arena *arena,
                           Error *error) {
    NamedArrays arrays = model_array_names(settings->architecture);
    for (NamedArray *array = arrays.items; array < arrays.items + arrays.count; array++) {
        TensorShape shape = SHAPE(0);
        array->values = safetensors_load(&file->tensors, array->name, tensor_type(array), &shape, arena, error);
        array->count = shape.sizes[0];
        if (!array->values)
            return NULL;
    }
    return model_import(settings, scales, &arrays, error);
}

Model *model_file_load(const ModelFile *file, const ModelSettings *settings, const Scales *scales, Error *error) {
    ModelSettings own = *settings;
    own.architecture = file->is_legacy ? ARCHITECTURE_LEGACY : own.architecture;
    Arena arena = {0};
    Model *model = import_model(file, &own, scales, &arena, error);
    arena_free(&arena);
    if (!model)
        return NULL;
    Parameters *parameters = model_parameters(model);
    if (!weights_load(&file->tensors, parameters, parameters->values, "", error)) {
        model_destroy(model);
        return NULL;
    }
    parameters_refresh(parameters, NULL);
    return model;
}

static bool is_default(const char *key, const json_t *value) {
    const Option *option = option_member(option_member(&AETHER_SPEC, "model"), key);
    json_t *fallback = option && option->fallback ? json_loads(option->fallback, JSON_DECODE_ANY, NULL) : NULL;
    bool same = json_equal(fallback, value);
    json_decref(fallback);
    return same;
}

// Gives `ours` the member where it lacks one, or where its own `yields`, and otherwise demands the same.
static bool adopt_member(json_t *ours, const char *key, json_t *theirs, bool yields, Error *error) {
    const json_t *own = json_object_get(ours, key);
    if (!theirs || json_equal(own, theirs))
        return true;
    if (!own || yields)
        return json_object_set(ours, key, theirs) == 0 || FAIL_NO_MEMORY(error);
    Buffer text = {0};
    json_write(&text, theirs);
    error_set(error, ERROR_INVALID, "its %s%s is %.300s; set the same here",
              option_member(&AETHER_SPEC, key) ? "" : "model.", key, text.data ? text.data : "another");
    buffer_free(&text);
    return false;
}

// A job that only scores has no say in the model. The weights hold whatever the number of neighbours and of substeps.
bool model_file_adopt_options(const ModelFile *file, json_t *spec, Error *error) {
    json_t *ours = json_object_get(spec, "model"), *value;
    if (json_at(spec, "model.formulas") && !json_at(file->spec, "model.formulas"))
        return FAIL(error, ERROR_INVALID, "it has no model.formulas; leave them or init out");
    const char *key;
    json_object_foreach(json_object_get(file->spec, "model"), key, value) {
        const json_t *own = json_object_get(ours, key);
        if (own && (strcmp(key, "neighbours") == 0 || strcmp(key, "substeps") == 0))
            continue;
        bool yields = is_default(key, own) && (spec_only_scores(spec) || strcmp(key, "dynamics") == 0);
        if (!adopt_member(ours, key, value, yields, error))
            return false;
    }
    for (size_t i = 0; i < COUNT_OF(SYMBOL_KEYS); i++)
        if (!adopt_member(spec, SYMBOL_KEYS[i], json_object_get(file->spec, SYMBOL_KEYS[i]), false, error))
            return false;
    return true;
}

static bool check_same_data(const Scales *theirs, const Scales *ours, Error *error) {
    if (theirs->dims != ours->dims)
        return FAIL(error, ERROR_INVALID, "its tracks were in %g-D, and these are in %g-D", theirs->dims, ours->dims);
    if (!same_frame_step(theirs->dt, ours->dt))
        return FAIL(error, ERROR_INVALID, "its frames were %g seconds apart, and these are %g", theirs->dt, ours->dt);
    bool same = theirs->class_count == ours->class_count;
    for (int i = 0; same && i < (int)ours->class_count; i++)
        same = theirs->class_values[i] == ours->class_values[i];
    return same || FAIL(error, ERROR_INVALID, "its objects had other classes: %g of them, and these have %g",
                        theirs->class_count, ours->class_count);
}

bool model_file_adopt_scales(const ModelFile *file, Scales *scales, Error *error) {
    if (!check_same_data(&file->scales, scales, error))
        return false;
    Scales ours = *scales;
    *scales = file->scales;
    scales->dt = ours.dt;
    scales->velocities_given = ours.velocities_given;
    scales->headings_given = ours.headings_given;
    return true;
}
