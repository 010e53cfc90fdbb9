// Checks JSON against its declaration, and merges patches.
#include "api/spec/option.h"

#include <math.h>
#include <string.h>

#include "api/spec/json.h"
#include "core/base/text.h"

// The way from the root to a value, kept on the stack and spelled out only for an error.
typedef struct Path {
    const struct Path *parent;
    const char *key; // NULL within a list
    size_t index;
} Path;

static const char *const TYPE_NAMES[] = {
    [OPTION_BOOLEAN] = "true or false", [OPTION_INTEGER] = "a whole number",
    [OPTION_NUMBER] = "a number",       [OPTION_STRING] = "a string",
    [OPTION_LIST] = "a list",           [OPTION_OBJECT] = "an object",
};

static bool check_value(const Option *option, json_t *value, const Path *path, Error *error);

static void write_pointer(Buffer *out, const Path *path) {
    if (!path)
        return;
    write_pointer(out, path->parent);
    buffer_puts(out, "/");
    if (!path->key)
        buffer_printf(out, "%zu", path->index);
    for (const char *letter = path->key; letter && *letter; letter++)
        buffer_puts(out, *letter == '~' ? "~0" : *letter == '/' ? "~1" : (char[]){*letter, '\0'});
}

static void write_name(Buffer *out, const Path *path) {
    if (path->parent)
        write_name(out, path->parent);
    if (path->key)
        buffer_printf(out, "%s%.64s", path->parent ? "." : "", path->key);
    else
        buffer_printf(out, "[%zu]", path->index);
}

// Turns the complaint in `error` into a sentence about the value at `path`.
static void blame(const Path *path, Error *error) {
    Buffer name = {0}, pointer = {0};
    if (path)
        write_name(&name, path);
    write_pointer(&pointer, path);
    error_set(error, ERROR_INVALID, "%s %s", name.data ? name.data : "the body", error->message);
    error_locate(error, "%s", pointer.data ? pointer.data : "");
    buffer_free(&name);
    buffer_free(&pointer);
}

#define REFUSE(path, error, ...) (error_set(error, ERROR_INVALID, __VA_ARGS__), blame(path, error), false)

static bool is_whole(const json_t *value) {
    return json_is_number(value) && json_number_value(value) == floor(json_number_value(value));
}

static bool type_fits(const Option *option, const json_t *value) {
    switch (option->type) {
    case OPTION_BOOLEAN:
        return json_is_boolean(value);
    case OPTION_INTEGER:
        return is_whole(value);
    case OPTION_NUMBER:
        return json_is_number(value);
    case OPTION_STRING:
        return json_is_string(value);
    case OPTION_LIST:
        return json_is_array(value);
    case OPTION_OBJECT:
        return json_is_object(value);
    default:
        return true;
    }
}

// The declaration that applies to `value`: the alternative that fits, or `option` itself. NULL when none fits.
static const Option *fitting(const Option *option, const json_t *value) {
    if (option->type != OPTION_EITHER)
        return type_fits(option, value) ? option : NULL;
    for (const Option *alternative = option->members; alternative->type; alternative++)
        if (fitting(alternative, value))
            return fitting(alternative, value);
    return NULL;
}

static void write_expected_types(Buffer *out, const Option *option) {
    if (option->type != OPTION_EITHER)
        buffer_printf(out, "%s%s", out->size ? " or " : "", TYPE_NAMES[option->type]);
    else
        for (const Option *alternative = option->members; alternative->type; alternative++)
            write_expected_types(out, alternative);
}

static bool refuse_type(const Option *option, const json_t *value, const Path *path, Error *error) {
    Buffer expected = {0}, found = {0};
    write_expected_types(&expected, option);
    if (json_is_array(value) || json_is_object(value))
        buffer_puts(&found, TYPE_NAMES[json_is_array(value) ? OPTION_LIST : OPTION_OBJECT]);
    else
        json_write(&found, value);
    if (expected.failed || found.failed)
        error_set(error, ERROR_NO_MEMORY, "out of memory");
    else
        (void)REFUSE(path, error, "must be %s, not %.60s", expected.data, found.data);
    buffer_free(&expected);
    buffer_free(&found);
    return false;
}

// `unit` is what is counted, or empty for a number's own value.
static bool check_range(const Option *option, double amount, const char *unit, const Path *path, Error *error) {
    OptionRange range = option_range(option);
    const char *verb = *unit ? "have" : "be";
    if (option->positive && !*unit && amount <= 0)
        return REFUSE(path, error, "must be above 0, not %.15g", amount);
    if (amount < range.min)
        return REFUSE(path, error, "must %s at least %.15g%s, not %.15g", verb, range.min, unit, amount);
    if (amount > range.max)
        return REFUSE(path, error, "must %s at most %.15g%s, not %.15g", verb, range.max, unit, amount);
    return true;
}

static size_t count_characters(const char *text) {
    size_t count = 0;
    for (; *text; text++)
        count += (*text & 0xC0) != 0x80;
    return count;
}

static bool check_string(const Option *option, const char *text, const Path *path, Error *error) {
    if (!option->choices)
        return check_range(option, (double)count_characters(text), " character(s)", path, error);
    for (const char *const *choice = option->choices; *choice; choice++)
        if (strcmp(*choice, text) == 0)
            return true;
    Buffer listed = {0};
    for (const char *const *choice = option->choices; *choice; choice++)
        buffer_printf(&listed, "%s\"%s\"", choice == option->choices ? "" : choice[1] ? ", " : " or ", *choice);
    (void)REFUSE(path, error, "must be %s, not \"%.60s\"", listed.data ? listed.data : "another", text);
    buffer_free(&listed);
    return false;
}

// A new integer to replace a whole number written as 2e4 or 3.0, or NULL when `value` can stay.
static json_t *as_integer(const Option *option, const json_t *value) {
    const Option *applied = json_is_real(value) ? fitting(option, value) : NULL;
    return applied && applied->type == OPTION_INTEGER ? json_integer((json_int_t)json_real_value(value)) : NULL;
}

static bool check_list(const Option *option, json_t *list, const Path *path, Error *error) {
    if (!check_range(option, (double)json_array_size(list), " item(s)", path, error))
        return false;
    for (size_t index = 0; option->item && index < json_array_size(list); index++) {
        json_t *item = json_array_get(list, index);
        if (!check_value(option->item, item, &(Path){path, NULL, index}, error))
            return false;
        json_t *integer = as_integer(option->item, item);
        if (integer)
            json_array_set_new(list, index, integer);
    }
    return true;
}

const Option *option_member(const Option *option, const char *name) {
    if (!option || option->type != OPTION_OBJECT)
        return NULL;
    for (const Option *member = option->members; member && member->type; member++)
        if (strcmp(member->name, name) == 0)
            return member;
    return NULL;
}

static NearestWord nearest_member(const Option *object, const char *key) {
    NearestWord nearest = {.word = key};
    for (const Option *member = object->members; member->type; member++)
        nearest_word_offer(&nearest, member->name);
    return nearest;
}

// Where users may add keys of their own, a key is a slip only if it is near a member and its value doesn't fit theirs.
static bool is_misspelt_member(const Option *object, const char *key, const json_t *value) {
    return !json_is_null(value) && !fitting(object->item, value) &&
           3 * nearest_member(object, key).distance <= strlen(key);
}

// Suggests the key's proper place when it belongs one level down, as "steps" does; otherwise the nearest spelling.
static bool refuse_key(const Option *object, const Path *path, Error *error) {
    for (const Option *member = object->members; member->type; member++)
        if (option_member(member, path->key))
            return REFUSE(path, error, "is not known here; did you mean \"%s\" inside \"%s\"?", path->key,
                          member->name);
    NearestWord nearest = nearest_member(object, path->key);
    if (!nearest.best)
        return REFUSE(path, error, "is not known; nothing is expected here");
    return REFUSE(path, error, "is not known; did you mean \"%s\"?", nearest.best);
}

static bool check_present_members(const Option *option, json_t *object, const Path *path, Error *error) {
    const char *key;
    json_t *value;
    void *next;
    json_object_foreach_safe(object, next, key, value) {
        const Path here = {path, key};
        const Option *member = option_member(option, key);
        if (!member && option->members && (!option->item || is_misspelt_member(option, key, value)))
            return refuse_key(option, &here, error);
        member = member ? member : option->item;
        if (!member)
            continue;
        if (json_is_null(value) && !member->nullable) {
            json_object_del(object, key);
            continue;
        }
        if (!check_value(member, value, &here, error))
            return false;
        json_t *integer = as_integer(member, value);
        if (integer)
            json_object_iter_set_new(object, json_object_key_to_iter(key), integer);
    }
    return true;
}

// Refuses a member that is missing or set beside its alternative, and fills in its default.
static bool settle_member(const Option *member, json_t *object, const Path *path, Error *error) {
    const Path here = {path, member->name};
    bool has_alternative = member->excludes && json_object_get(object, member->excludes);
    if (json_object_get(object, member->name))
        return !has_alternative || REFUSE(&here, error, "and \"%s\" are alternatives; give one", member->excludes);
    if (has_alternative)
        return true;
    if (member->required)
        return REFUSE(&here, error, "is missing. %s", member->help ? member->help : "");
    if (!member->fallback)
        return true;
    json_t *fallback = json_loads(member->fallback, JSON_DECODE_ANY, NULL);
    if (json_object_set_new(object, member->name, fallback) != 0)
        return FAIL_NO_MEMORY(error);
    return check_value(member, fallback, &here, error);
}

static bool check_object(const Option *option, json_t *object, const Path *path, Error *error) {
    if (!check_present_members(option, object, path, error))
        return false;
    for (const Option *member = option->members; member && member->type; member++)
        if (!settle_member(member, object, path, error))
            return false;
    return check_range(option, (double)json_object_size(object), " member(s)", path, error);
}

static bool check_value(const Option *option, json_t *value, const Path *path, Error *error) {
    if (option->nullable && json_is_null(value))
        return true;
    const Option *applied = fitting(option, value);
    if (!applied)
        return refuse_type(option, value, path, error);
    if (applied->type == OPTION_ANY || json_is_boolean(value))
        return true;
    if (json_is_string(value))
        return check_string(applied, json_string_value(value), path, error);
    if (json_is_array(value))
        return check_list(applied, value, path, error);
    if (json_is_object(value))
        return check_object(applied, value, path, error);
    if (applied->type == OPTION_INTEGER && fabs(json_number_value(value)) >= 0x1p63)
        return REFUSE(path, error, "is too large for a whole number");
    return check_range(applied, json_number_value(value), "", path, error);
}

bool option_check(const Option *option, json_t *value, Error *error) {
    return check_value(option, value, NULL, error);
}

OptionRange option_range(const Option *option) {
    if (option->min == 0 && option->max == 0)
        return (OptionRange){-INFINITY, INFINITY};
    return (OptionRange){option->min, option->max == 0 && option->min > 0 ? INFINITY : option->max};
}

bool option_merge(const Option *option, json_t *target, json_t *patch, Error *error) {
    const char *key;
    json_t *value;
    json_object_foreach(patch, key, value) {
        const Option *member = option_member(option, key);
        if (json_is_null(value)) {
            json_object_del(target, key);
            continue;
        }
        // Two alternatives within the patch itself both stay, for the check to refuse.
        if (member && member->excludes && !json_object_get(patch, member->excludes))
            json_object_del(target, member->excludes);
        bool is_merged = json_is_object(value) && json_is_object(json_object_get(target, key));
        if (!is_merged &&
            json_object_set_new(target, key, json_is_object(value) ? json_object() : json_deep_copy(value)))
            return FAIL_NO_MEMORY(error);
        if (json_is_object(value) && !option_merge(member, json_object_get(target, key), value, error))
            return false;
    }
    return true;
}
