// Lists of vectors in requests and replies.
#pragma once

#include "api/shapes.h"
#include "core/base/buffer.h"

extern const Option VECTOR;         // two or three numbers
extern const Option VECTOR_OR_NULL; // the same, where a coordinate or the whole may be null

// Appends `,"key":`, for replies that are too large to build as a tree. Each begins with a literal first member.
void write_key(Buffer *out, const char *key);

// [[x,y],…], with null for a vector that holds a NaN.
void write_vectors(Buffer *out, const double *vectors, size_t count, int dims);
