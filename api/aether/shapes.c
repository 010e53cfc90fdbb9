#include "api/aether/shapes.h"

#include "api/spec/json.h"
#include "core/aether/tracks/tracks.h"
#include "core/aether/tracks/vectors.h"
#include "core/base/text.h"

const Option VECTOR = {.type = OPTION_LIST, .min = 1, .max = 3, .item = &NUMBER};
const Option VECTOR_OR_NULL = {.type = OPTION_LIST, .nullable = true, .min = 1, .max = 3, .item = &NUMBER_OR_NULL};

const Option ESTIMATE_MEMBERS[] = {
    {"value", OPTION_NUMBER, "The estimate.", .required = true, .nullable = true},
    {"stderr", OPTION_NUMBER, "Its standard error.", .required = true, .nullable = true},
    {0},
};

void write_key(Buffer *out, const char *key) {
    buffer_printf(out, ",\"%s\":", key);
}

void write_numbers(Buffer *out, const char *key, const double *values, size_t count) {
    if (!values)
        return;
    write_key(out, key);
    json_write_numbers(out, values, count, 1);
}

void write_member(Buffer *out, const json_t *object, const char *key) {
    if (!json_object_get(object, key))
        return;
    write_key(out, key);
    json_write(out, json_object_get(object, key));
}

void write_vectors(Buffer *out, const double *vectors, size_t count, int dims) {
    buffer_puts(out, "[");
    for (size_t i = 0; i < count; i++, vectors += dims) {
        buffer_puts(out, i ? "," : "");
        if (isnan(vector_dot(vectors, vectors, dims)))
            buffer_puts(out, "null");
        else
            json_write_numbers(out, vectors, (size_t)dims, 1);
    }
    buffer_puts(out, "]");
}

json_t *box_json(const double *box, int dims) {
    double periods[TRACKS_MAX_DIMS];
    for (int axis = 0; axis < dims; axis++)
        periods[axis] = box[axis] > 0 ? box[axis] : NAN;
    return json_finite_list(periods, (size_t)dims);
}

bool read_number_list(const json_t *parameters, const char *name, size_t count, double *numbers, Error *error) {
    const char *text = json_string_value(json_object_get(parameters, name));
    if (!text)
        return true;
    char listed[512];
    text_format(listed, sizeof listed, *text == '[' ? "%s" : "[%s]", text);
    json_t *list = json_loads(listed, JSON_DECODE_INT_AS_REAL, NULL);
    bool ok = json_array_size(list) == count;
    for (size_t i = 0; ok && i < count; i++) {
        ok = json_is_number(json_array_get(list, i));
        numbers[i] = json_number_value(json_array_get(list, i));
    }
    json_decref(list);
    if (ok)
        return true;
    error_set(error, ERROR_INVALID, "%s must be %zu number%s, not \"%.60s\"", name, count,
              count == 1 ? "" : "s with commas between them", text);
    return FAIL_AT(error, "/%s", name);
}
