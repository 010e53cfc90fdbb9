#include "api/symbols.h"

const char *unknown_name(json_t *unknowns, size_t index) {
    if (json_is_array(unknowns))
        return json_string_value(json_array_get(unknowns, index));
    void *member = json_object_iter(unknowns);
    for (; member && index > 0; index--)
        member = json_object_iter_next(unknowns, member);
    return json_object_iter_key(member);
}

void error_name_character(Error *error) {
    if (error->character == 0)
        return;
    Error located = *error;
    error_set(error, located.code, "%s, at character %d: %s", located.pointer + 1, located.character, located.message);
    error_locate(error, "%s", located.pointer);
    error->character = located.character;
}
