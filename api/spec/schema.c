// JSON Schemas from declarations.
#include <math.h>

#include "api/spec/option.h"

typedef struct {
    const char *type, *min_keyword, *max_keyword;
} Keywords;

static const Keywords KEYWORDS[OPTION_ANY + 1] = {
    [OPTION_BOOLEAN] = {"boolean"},
    [OPTION_INTEGER] = {"integer", "minimum", "maximum"},
    [OPTION_NUMBER] = {"number", "minimum", "maximum"},
    [OPTION_STRING] = {"string", "minLength", "maxLength"},
    [OPTION_LIST] = {"array", "minItems", "maxItems"},
    [OPTION_OBJECT] = {"object", "minProperties", "maxProperties"},
};

// Each adder returns false only for lack of memory.
static bool put(json_t *schema, const char *keyword, json_t *value) {
    return json_object_set_new(schema, keyword, value) == 0;
}

static bool append(json_t *schema, const char *keyword, json_t *value) {
    if (!json_object_get(schema, keyword))
        put(schema, keyword, json_array());
    return json_array_append_new(json_object_get(schema, keyword), value) == 0;
}

static bool add_type(json_t *schema, const Option *option) {
    const char *type = KEYWORDS[option->type].type;
    if (type)
        return put(schema, "type", option->nullable ? json_pack("[ss]", type, "null") : json_string(type));
    if (option->type != OPTION_EITHER)
        return true;
    for (const Option *alternative = option->members; alternative->type; alternative++)
        if (!append(schema, "anyOf", option_schema(alternative)))
            return false;
    return !option->nullable || append(schema, "anyOf", json_pack("{ss}", "type", "null"));
}

static bool add_limits(json_t *schema, const Option *option) {
    const Keywords *keywords = &KEYWORDS[option->type];
    OptionRange range = option_range(option);
    if (!keywords->min_keyword)
        return true;
    return (!isfinite(range.min) || put(schema, keywords->min_keyword, json_real(range.min))) &&
           (!isfinite(range.max) || put(schema, keywords->max_keyword, json_real(range.max))) &&
           (!option->positive || put(schema, "exclusiveMinimum", json_integer(0)));
}

static bool add_choices(json_t *schema, const Option *option) {
    for (const char *const *choice = option->choices; choice && *choice; choice++)
        if (!append(schema, "enum", json_string(*choice)))
            return false;
    return !option->choices || !option->nullable || append(schema, "enum", json_null());
}

static bool add_contents(json_t *schema, const Option *option) {
    if (option->type == OPTION_LIST && option->item)
        return put(schema, "items", option_schema(option->item));
    if (option->type != OPTION_OBJECT || (!option->members && !option->item))
        return true;
    if (!put(schema, "properties", json_object()))
        return false;
    for (const Option *member = option->members; member && member->type; member++) {
        if (!put(json_object_get(schema, "properties"), member->name, option_schema(member)))
            return false;
        if (member->required && !member->excludes && !append(schema, "required", json_string(member->name)))
            return false;
    }
    return put(schema, "additionalProperties", option->item ? option_schema(option->item) : json_false());
}

json_t *option_schema(const Option *option) {
    json_t *schema = json_pack("{ss*}", "description", option->help);
    if (add_type(schema, option) && add_limits(schema, option) && add_choices(schema, option) &&
        add_contents(schema, option) &&
        (!option->fallback || put(schema, "default", json_loads(option->fallback, JSON_DECODE_ANY, NULL))))
        return schema;
    json_decref(schema);
    return NULL;
}
