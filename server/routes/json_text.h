// JSON as text, which is how the store takes and gives it.
#pragma once

#include <jansson.h>

#include "core/base/buffer.h"

// Appends a value, and returns the buffer's text; NULL for no value or no memory.
const char *json_text(const json_t *value, Buffer *text);

// Begins one more member of the object that `text` ends with. Append its value, and a closing brace.
void json_reopen(Buffer *text, const char *key);
