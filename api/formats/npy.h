// The header and the items of one .npy array, as NumPy's format description (NEP 1) lays them out.
#pragma once

#include "api/formats/npz.h"

enum { NPY_DTYPE_BYTES = 24 };

typedef struct {
    char dtype[NPY_DTYPE_BYTES]; // NumPy's name: "float32"
    char kind;                   // 'f', 'i', 'u' or 'b'; 0 for text, objects, records and other types not read here
    size_t item_size;
    bool big_endian, fortran_order;
    NpzArray array; // without values
} NpyHeader;

// Parses the Python dictionary that heads an array.
bool npy_parse_header(const char *text, NpyHeader *header);

// Converts `count` items of a type that has a `kind`.
void npy_convert(const NpyHeader *header, const unsigned char *items, size_t count, double *values);
