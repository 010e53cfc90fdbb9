// Doubles to and from text through the C++ library, which is exact and many times faster than anything in libc.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { DIGITS_BYTES = 32 };

// Writes the fewest digits that read back exactly, with no NUL, and returns how many bytes that took. A whole number
// of up to 15 digits has no exponent.
size_t digits_print(char text[DIGITS_BYTES], double value);

// Whether all of the text is a number as C writes it, NaN and infinity included, with no plus sign before it.
bool digits_parse(const char *text, size_t size, double *value);

#ifdef __cplusplus
}
#endif
