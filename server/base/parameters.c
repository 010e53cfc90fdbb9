#include "server/base/parameters.h"

#include <string.h>

#include "api/spec/json.h"

static json_t *typed(const Option *option, Bytes text);

static json_t *typed_list(const Option *item, Bytes text) {
    if (text.size > 0 && text.data[0] == '[' && text.data[text.size - 1] == ']' && item && item->type != OPTION_STRING)
        text = (Bytes){text.data + 1, text.size - 2};
    json_t *list = json_array();
    for (size_t start = 0, end; list && start < text.size; start = end + 1) {
        const char *comma = memchr(text.data + start, ',', text.size - start);
        end = comma ? (size_t)(comma - text.data) : text.size;
        if (json_array_append_new(list, typed(item, (Bytes){text.data + start, end - start})) != 0) {
            json_decref(list);
            return NULL;
        }
    }
    return list;
}

static json_t *typed(const Option *option, Bytes text) {
    if (option && option->type == OPTION_LIST)
        return typed_list(option->item, text);
    if (option && option->type != OPTION_STRING) {
        json_t *value = json_decode(text, &(json_error_t){0});
        if (json_is_number(value) || json_is_boolean(value))
            return value;
        json_decref(value);
    }
    return json_stringn(text.data, text.size);
}

bool parameters_add(json_t *values, const Option *declared, const char *name, Bytes text, Error *error) {
    if (json_object_get(values, name))
        return FAIL(error, ERROR_INVALID, "%.64s is given twice; give it once, with commas between a list's items",
                    name);
    return (!memchr(text.data, '\0', text.size) &&
            json_object_set_new(values, name, typed(option_member(declared, name), text)) == 0) ||
           FAIL(error, ERROR_INVALID, "%.64s must be text in UTF-8", name);
}
