#include "api/openapi/components.h"

#include <ctype.h>
#include <stdio.h>

#include "api/kind.h"
#include "api/openapi/resources.h"

// Returns `value`, or frees it and returns NULL.
static json_t *kept_if(bool whole, json_t *value) {
    if (!whole)
        json_decref(value);
    return whole ? value : NULL;
}

static json_t *reference(const char *name) {
    return json_pack("{ss+}", "$ref", "#/components/schemas/", name);
}

static bool is_reference(const Option *option) {
    return option->type == OPTION_ANY && option->item;
}

json_t *components_schema(const Option *option) {
    if (is_reference(option) && option->nullable)
        return json_pack("{ss* s[o {ss}]}", "description", option->help, "anyOf", reference(option->item->name), "type",
                         "null");
    if (is_reference(option))
        return json_pack("{ss* ss+}", "description", option->help, "$ref", "#/components/schemas/", option->item->name);
    json_t *schema = option_schema(option), *properties = json_object_get(schema, "properties");
    bool whole = true;
    for (const Option *member = option->members; properties && member && member->type; member++)
        if (is_reference(member))
            whole &= json_object_set_new(properties, member->name, components_schema(member)) == 0;
    if (properties && option->item && is_reference(option->item))
        whole &= json_object_set_new(schema, "additionalProperties", components_schema(option->item)) == 0;
    return kept_if(whole, schema);
}

static json_t *shape_schema(const Shape *shape) {
    json_t *schema =
        components_schema(&(Option){.type = OPTION_OBJECT, .members = shape->members, .item = shape->others});
    if (!shape->more_members)
        return schema;
    json_t *more = components_schema(&(Option){.type = OPTION_OBJECT, .members = shape->more_members});
    bool whole = json_object_update(json_object_get(schema, "properties"), json_object_get(more, "properties")) == 0 &&
                 json_array_extend(json_object_get(schema, "required"), json_object_get(more, "required")) == 0;
    json_decref(more);
    return kept_if(whole, schema);
}

json_t *components_refer_to(json_t *schemas, const Shape *shape) {
    bool added =
        json_object_get(schemas, shape->name) || json_object_set_new(schemas, shape->name, shape_schema(shape)) == 0;
    return added ? reference(shape->name) : NULL;
}

// Adds PinnSpec, say, and makes it one of the choices in Spec.
static bool add_choice(json_t *schemas, const JobKind *kind, const Option *marker, const Option *option) {
    char name[64];
    snprintf(name, sizeof name, "%c%s%s", toupper(kind->name[0]), kind->name + 1, marker->name);
    json_t *choices = json_object_get(json_object_get(schemas, marker->name), "anyOf");
    return json_object_set_new(schemas, name, option_schema(option)) == 0 &&
           json_array_append_new(choices, reference(name)) == 0;
}

json_t *components_of_kinds(void) {
    json_t *over_preset = json_pack("{ss ss s{s{ss}} s[s]}", "description",
                                    "A preset, and any options of its kind to merge over it as a JSON merge patch.",
                                    "type", "object", "properties", "preset", "type", "string", "required", "preset");
    json_t *schemas = json_pack("{s{s[]} s{s[]} s{s[o o]}}", REFER_TO_SPEC.name, "anyOf", REFER_TO_RESULT.name, "anyOf",
                                REFER_TO_SPEC_REQUEST.name, "anyOf", reference(REFER_TO_SPEC.name), over_preset);
    bool whole = true;
    for (const JobKind *const *kind = JOB_KINDS; *kind; kind++)
        whole = whole && add_choice(schemas, *kind, &REFER_TO_SPEC, (*kind)->spec) &&
                add_choice(schemas, *kind, &REFER_TO_RESULT, (*kind)->result);
    return kept_if(whole, schemas);
}
