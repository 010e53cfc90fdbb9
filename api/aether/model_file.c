#include "api/aether/model_file.h"

#include <math.h>
#include <string.h>

#include "api/spec/json.h"
#include "api/weights.h"

#define LAYOUT "fieldwork-aether-model-1"

void model_file_write(Buffer *out, Model *model, const Scales *scales, const json_t *spec) {
    double numbers[SCALES_COUNT];
    memcpy(numbers, scales, sizeof numbers);
    Buffer scales_text = {0}, options_text = {0};
    json_write_numbers(&scales_text, numbers, SCALES_COUNT, 1);
    json_write(&options_text, json_object_get(spec, "model"));
    out->failed |= scales_text.failed || options_text.failed;
    if (!out->failed) {
        TensorWriter writer = {0};
        safetensors_add_text(&writer, "layout", LAYOUT);
        safetensors_add_text(&writer, "scales", scales_text.data);
        safetensors_add_text(&writer, "model", options_text.data);
        const Parameters *parameters = model_parameters(model);
        weights_save(&writer, parameters, parameters->values, "");
        safetensors_finish(&writer, out);
    }
    buffer_free(&scales_text);
    buffer_free(&options_text);
}

static json_t *parse_metadata(const TensorFile *tensors, const char *key) {
    const char *text = safetensors_text(tensors, key);
    return text ? json_loads(text, 0, NULL) : NULL;
}

bool model_file_open(ModelFile *file, Bytes bytes, Error *error) {
    *file = (ModelFile){0};
    if (!safetensors_open(bytes, &file->tensors, error))
        return false;
    const char *layout = safetensors_text(&file->tensors, "layout");
    if (!layout || strcmp(layout, LAYOUT) != 0)
        return FAIL(error, ERROR_INVALID, "these are not the weights of an Aether job");
    json_t *list = parse_metadata(&file->tensors, "scales");
    double numbers[SCALES_COUNT];
    for (size_t i = 0; i < SCALES_COUNT; i++)
        numbers[i] = json_number_value(json_array_get(list, i));
    memcpy(&file->scales, numbers, sizeof numbers);
    json_decref(list);
    file->options = parse_metadata(&file->tensors, "model");
    return (file->options && scales_valid(&file->scales)) ||
           FAIL(error, ERROR_INVALID, "the model's metadata is damaged");
}

void model_file_close(ModelFile *file) {
    safetensors_close(&file->tensors);
    json_decref(file->options);
}

bool model_file_load(const ModelFile *file, Model *model, Error *error) {
    Parameters *parameters = model_parameters(model);
    if (!weights_load(&file->tensors, parameters, parameters->values, "", error))
        return false;
    parameters_refresh(parameters, NULL);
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

// The weights hold whatever the number of neighbours and of substeps.
static bool adopt_options(json_t *theirs, json_t *ours, Error *error) {
    const char *key;
    json_t *value;
    json_object_foreach(theirs, key, value) {
        const json_t *own = json_object_get(ours, key);
        if (!own && json_object_set(ours, key, value) != 0)
            return FAIL_NO_MEMORY(error);
        if (!own || json_equal(own, value) || strcmp(key, "neighbours") == 0 || strcmp(key, "substeps") == 0)
            continue;
        Buffer text = {0};
        json_write(&text, value);
        error_set(error, ERROR_INVALID, "its model.%s is %s; set the same here", key,
                  text.data ? text.data : "another");
        buffer_free(&text);
        return false;
    }
    return true;
}

bool model_file_adopt(const ModelFile *file, json_t *spec, Scales *scales, Error *error) {
    if (!check_same_data(&file->scales, scales, error) ||
        !adopt_options(file->options, json_object_get(spec, "model"), error))
        return false;
    Scales ours = *scales;
    *scales = file->scales;
    scales->dt = ours.dt;
    scales->velocities_given = ours.velocities_given;
    scales->headings_given = ours.headings_given;
    return true;
}
