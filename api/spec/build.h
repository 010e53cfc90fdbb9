// Building JSON in a loop. Each call takes over both values, and once anything is NULL for lack of memory, so is the
// whole: check only the end result.
#pragma once

#include <jansson.h>

static inline json_t *json_with(json_t *object, const char *key, json_t *value) {
    if (json_object_set_new(object, key, value) == 0)
        return object;
    json_decref(object);
    return NULL;
}

static inline json_t *json_appended(json_t *list, json_t *value) {
    if (json_array_append_new(list, value) == 0)
        return list;
    json_decref(list);
    return NULL;
}
