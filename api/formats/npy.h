// One .npy array, as NumPy's format description (NEP 1) lays it out.
#pragma once

#include "api/formats/npz.h"
#include "api/formats/table/grid.h"

enum { NPY_DTYPE_BYTES = 24 };

typedef struct {
    char dtype[NPY_DTYPE_BYTES]; // NumPy's name: "float32", or "record"
    ItemType type;               // its `kind` is 0 for records, and for objects and other types not read here
    Bytes fields;                // of a record: the header's list of them
    bool fortran_order, names_in_utf8;
    NpzArray array; // without values
    Bytes items;
} Npy;

bool is_npy(Bytes file);

// The result points into the file. `name` is for messages.
bool npy_parse(Bytes file, const char *name, Npy *npy, Error *error);

// Converts an array of numbers into `values`, in C order.
void npy_convert(const Npy *npy, double *values);

// How many columns it gives a table, counting a list of records as one; 0 if its shape or type makes none.
size_t npy_width(const Npy *npy);

// Adds the columns of an array that has some. `name` is empty for an array that is the whole file.
bool npy_add_columns(const Npy *npy, const char *name, Grid *grid, Error *error);
