// Reading NumPy's .npz archives: floats, integers and booleans, in either byte and memory order, compressed or not.
#pragma once

#include <jansson.h>

#include "core/base/arena.h"
#include "core/base/buffer.h"
#include "core/base/error.h"

enum { NPZ_MAX_RANK = 8 };

typedef struct {
    size_t rank, shape[NPZ_MAX_RANK];
    size_t count;   // the product of `shape`; 1 for a scalar, whose rank is 0
    double *values; // [count] in C order, whatever the file's type and order; NULL when there is no such array
} NpzArray;

// A new object {name: {"dtype": "float32", "shape": […]}}, after checking every array's data. An archive that unpacks
// to more than `max_bytes` is ERROR_TOO_LARGE.
json_t *npz_summarize(Bytes file, size_t max_bytes, Error *error);

// Reads one array of an archive that npz_summarize accepted into `arena`. An absent array is no error.
bool npz_read(Bytes file, const char *name, Arena *arena, NpzArray *array, Error *error);
