// Named values that arrive as text, in a URL or on the command line, turned into JSON for option_check.
#pragma once

#include "api/spec/option.h"
#include "core/base/buffer.h"

// Sets `name` in `values`, typed as that member of `declared`. A list is separated by commas. Text that is not of its
// type stays a string, for the check to refuse.
bool parameters_add(json_t *values, const Option *declared, const char *name, Bytes text, Error *error);
