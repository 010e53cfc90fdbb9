// Lists of vectors in requests and replies.
#pragma once

#include "api/shapes.h"
#include "core/base/buffer.h"

extern const Option VECTOR;         // one to three numbers
extern const Option VECTOR_OR_NULL; // the same, where a coordinate or the whole may be null

// Appends `,"key":`, for replies that are too large to build as a tree. Each begins with a literal first member.
void write_key(Buffer *out, const char *key);

// Appends `,"key":[…]`, unless the values are NULL.
void write_numbers(Buffer *out, const char *key, const double *values, size_t count);

// Appends a member of `object` in the same way, if it has it.
void write_member(Buffer *out, const json_t *object, const char *key);

// [[x,y],…], with null for a vector that holds a NaN.
void write_vectors(Buffer *out, const double *vectors, size_t count, int dims);

// A new list of the periods, with null for none.
json_t *box_json(const double *box, int dims);

// Reads a URL parameter of `count` finite numbers with commas between them. An absent one leaves them as they are.
bool read_number_list(const json_t *parameters, const char *name, size_t count, double *numbers, Error *error);

// A `value` and its `stderr`.
extern const Option ESTIMATE_MEMBERS[];

// clang-format off
#define UNIT_OPTIONS \
    {"length_unit", OPTION_STRING, "The positions' unit, where the file names it."}, \
    {"time_unit", OPTION_STRING, "The unit of time in velocities and forces, where it is known."}
// clang-format on
