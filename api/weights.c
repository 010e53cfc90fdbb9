#include "api/weights.h"

#include "core/base/text.h"

typedef struct {
    char name[2 * PARAMETER_NAME_SIZE];
    TensorShape shape;
} Stored;

static Stored stored_as(const Parameter *tensor, const char *prefix) {
    Stored stored = {.shape = tensor->columns ? SHAPE(tensor->rows, tensor->columns) : SHAPE(tensor->rows)};
    text_format(stored.name, sizeof stored.name, "%s%s", prefix, tensor->name);
    return stored;
}

void weights_save(TensorWriter *writer, const Parameters *parameters, const float *values, const char *prefix) {
    for (int i = 0; i < parameters->count; i++) {
        Stored stored = stored_as(&parameters->tensors[i], prefix);
        safetensors_add(writer, stored.name, TENSOR_F32, stored.shape, values + parameters->tensors[i].offset);
    }
}

bool weights_load(const TensorFile *file, const Parameters *parameters, float *values, const char *prefix,
                  Error *error) {
    for (int i = 0; i < parameters->count; i++) {
        Stored stored = stored_as(&parameters->tensors[i], prefix);
        if (!safetensors_read(file, stored.name, TENSOR_F32, stored.shape, values + parameters->tensors[i].offset,
                              error))
            return false;
    }
    return true;
}
