// How every fallible function reports: it returns false or NULL and fills the caller's Error.
#pragma once

#include <stdbool.h>

typedef enum {
    ERROR_NONE,
    ERROR_MALFORMED,    // not JSON at all
    ERROR_INVALID,      // a bad spec, file or query
    ERROR_TOO_LARGE,    // past a stated limit
    ERROR_NOT_FOUND,    // absent, or hidden from the caller
    ERROR_CONFLICT,     // right request, wrong state
    ERROR_UNAUTHORIZED, // no valid token
    ERROR_FORBIDDEN,    // visible to the caller, but not theirs to change
    ERROR_QUOTA,
    ERROR_DISK_FULL,
    ERROR_UNAVAILABLE, // busy or stopping; worth trying again
    ERROR_DIVERGED,    // a loss stopped being finite
    ERROR_NO_MEMORY,
    ERROR_INTERNAL,
} ErrorCode;

// Start one as `Error error = {0}`. Both texts are valid UTF-8 if their parts were, even when cut to fit.
typedef struct {
    ErrorCode code;
    char message[768]; // for the user: the cause, and the fix
    char pointer[192]; // JSON pointer to the field at fault, or empty
    int character;     // position from 1 within that field's text, or 0
} Error;

// Sets the code and message, and clears the location.
void error_set(Error *error, ErrorCode code, const char *format, ...) __attribute__((format(printf, 3, 4)));

// Says which field the error already set belongs to.
void error_locate(Error *error, const char *pointer_format, ...) __attribute__((format(printf, 2, 3)));

// These yield false, for `return FAIL(...)`. They are macros so that analysers can see that.
#define FAIL(error, code, ...) (error_set(error, code, __VA_ARGS__), false)
#define FAIL_AT(error, ...) (error_locate(error, __VA_ARGS__), false)
#define FAIL_FIELD(error, pointer, ...) (error_set(error, ERROR_INVALID, __VA_ARGS__), FAIL_AT(error, "%s", pointer))
#define FAIL_NO_MEMORY(error) FAIL(error, ERROR_NO_MEMORY, "out of memory")
