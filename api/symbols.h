// `unknowns` and `constants`: the names that the formulas of any kind of job may use.
#pragma once

#include "api/spec/option.h"

enum { MAX_CONSTANTS = 256 };

// What may be said of any unknown, as the members of its object.
// clang-format off
#define UNKNOWN_HINTS \
    {"guess", OPTION_NUMBER, "Where to start; never required."}, \
    {"min", OPTION_NUMBER, "The lowest value allowed."}, \
    {"max", OPTION_NUMBER, "The highest value allowed."}
// clang-format on

// The name of an unknown in either form of `unknowns`, a list or an object. NULL past the last.
const char *unknown_name(json_t *unknowns, size_t index);

// Adds the place of an error within a formula to its message, for those who read only that.
void error_name_character(Error *error);
