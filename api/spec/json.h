// Reading and writing JSON around jansson's traps.
#pragma once

#include <jansson.h>

#include "core/base/buffer.h"
#include "core/base/error.h"

// Parses a user's value. A repeated key is refused. An integer past 64 bits, as jq and JavaScript write 2.6867e19, is a
// real number.
json_t *json_decode(Bytes text, json_error_t *fault);

// The same for a request's body, which may start with a BOM. The error is ERROR_MALFORMED, with the line.
json_t *json_parse(Bytes text, Error *error);

// Appends compact JSON, each number in the fewest digits that read back exactly.
void json_write(Buffer *out, const json_t *value);

// For replies too large to build as a tree. Non-finite numbers become null.
void json_write_string(Buffer *out, const char *text);
void json_write_number(Buffer *out, double value);
void json_write_numbers(Buffer *out, const double *values, size_t count, size_t stride); // [a,b,…]

// New values. Non-finite numbers become null.
json_t *json_finite(double value);
json_t *json_finite_list(const double *values, size_t count);

// The member at a dotted path such as "train.steps" (borrowed), or NULL.
json_t *json_at(const json_t *root, const char *path);
double json_number_at(const json_t *root, const char *path, double when_absent);
// Whether the member there is this string.
bool json_equals_at(const json_t *root, const char *path, const char *text);
// Takes over `value`, and makes the objects on the way. False if the path runs into something else.
bool json_set_at(json_t *root, const char *path, json_t *value);
