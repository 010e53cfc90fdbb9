// Declarations of JSON shapes. A spec option, request body or reply is declared once, and its validation, its
// defaults and its OpenAPI schema all come from that.
#pragma once

#include <jansson.h>

#include "core/base/error.h"

typedef enum {
    OPTION_END, // closes a list of options: write it as {0}
    OPTION_BOOLEAN,
    OPTION_INTEGER, // 2e4 and 20000.0 pass, and become 20000
    OPTION_NUMBER,
    OPTION_STRING,
    OPTION_LIST,   // of `item`
    OPTION_OBJECT, // with `members`; other keys are refused, unless `item` describes them
    OPTION_EITHER, // the first of `members` (unnamed) whose JSON type fits
    OPTION_ANY,
} OptionType;

typedef struct Option {
    const char *name;
    OptionType type;
    const char *help;     // one line for users
    const char *fallback; // the default as JSON text; give an object "{}" to have its members' defaults filled in
    bool required;
    bool nullable;                // null is a value here; elsewhere a null member counts as left out
    bool positive;                // a number must be above 0
    double min, max;              // a number's range, or a list's, string's or object's size; both 0 for no limit
    const char *const *choices;   // the strings allowed, ending in NULL
    const char *excludes;         // a sibling that is this one's alternative; declare it on both
    const struct Option *members; // ending in {0}
    const struct Option *item;
} Option;

// Checks `value` and fills in defaults, in place. The error is ERROR_INVALID, with a pointer.
bool option_check(const Option *option, json_t *value, Error *error);

// Merges `patch` over the object `target` (RFC 7386). Setting an option also removes the one it excludes.
bool option_merge(const Option *option, json_t *target, json_t *patch, Error *error);

typedef struct {
    double min, max; // infinite where there is no limit
} OptionRange;

// A positive `min` declared alone leaves the top open.
OptionRange option_range(const Option *option);

// The member called `name`, or NULL.
const Option *option_member(const Option *option, const char *name);

// A new JSON Schema (2020-12, as in OpenAPI 3.1), or NULL without memory.
json_t *option_schema(const Option *option);
