// Picking a workbook's sheet, or an archive's member, from the list of their names.
#pragma once

#include <jansson.h>

#include "core/base/error.h"

// `wanted` is a name, in any case, or else a position from 1. `parameter` is "sheet" or "member".
bool choice_find(const json_t *names, const char *parameter, const char *wanted, size_t *index, Error *error);

// The one member that looks like the table, by its name.
bool choice_of_member(const json_t *names, size_t *index, Error *error);

// Adds the list to the error's message, and points it at the parameter. Returns false.
bool choice_offer(const json_t *names, const char *parameter, Error *error);
