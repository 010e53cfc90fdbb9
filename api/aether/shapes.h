// Pieces that the declarations of results, requests and replies share.
#pragma once

#include "api/spec/option.h"
#include "core/base/buffer.h"

enum { QUERY_MAX_POINTS = 100000 };

extern const Option NUMBER, NUMBER_OR_NULL, WHOLE_NUMBER, TEXT;
extern const Option VECTOR;         // two or three numbers
extern const Option VECTOR_OR_NULL; // the same, where a coordinate or the whole may be null

// Appends `,"key":`, for replies that are too large to build as a tree. Each begins with a literal first member.
void write_key(Buffer *out, const char *key);

// [[x,y],…], with null for a vector that holds a NaN.
void write_vectors(Buffer *out, const double *vectors, size_t count, int dims);

// The `format` parameter of a query that can answer in CSV.
#define FORMAT_OPTION                                                                                                  \
    { "format", OPTION_STRING, "The reply's format.", "\"json\"", .choices = FORMATS }
extern const char *const FORMATS[];
