#include "api/aether/shapes.h"

#include "api/spec/json.h"
#include "core/aether/tracks/vectors.h"

const Option VECTOR = {.type = OPTION_LIST, .min = 2, .max = 3, .item = &NUMBER};
const Option VECTOR_OR_NULL = {.type = OPTION_LIST, .nullable = true, .min = 2, .max = 3, .item = &NUMBER_OR_NULL};

void write_key(Buffer *out, const char *key) {
    buffer_printf(out, ",\"%s\":", key);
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
