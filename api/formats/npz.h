// Reading NumPy's .npz archives: floats, integers and booleans, in either byte and memory order, compressed or not.
#pragma once

#include <jansson.h>

#include "api/formats/table/grid.h"
#include "api/formats/unpack.h"
#include "core/base/arena.h"
#include "core/base/buffer.h"
#include "core/base/error.h"

enum { NPZ_MAX_RANK = 8 };

typedef struct {
    size_t rank, shape[NPZ_MAX_RANK];
    size_t count;   // the product of `shape`; 1 for a scalar, whose rank is 0
    double *values; // [count] in C order, whatever the file's type and order; NULL when there is no such array
} NpzArray;

// Whether an archive's members are all arrays.
bool is_npz(const Members *members);

// A new object {name: {"dtype": "float32", "shape": […]}}, after checking every array. Unless they are dense tracks,
// the arrays of one or two axes also become columns of `grid`, which points into the members.
json_t *npz_describe(const Members *members, Grid *grid, Error *error);

// Reads one array of numbers from an archive that was accepted at upload into `arena`. An absent array is no error.
bool npz_read(Bytes file, const char *name, Arena *arena, NpzArray *array, Error *error);
