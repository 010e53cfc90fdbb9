// Builds the OpenAPI 3.1 document. Each function that returns a bool fails only for lack of memory.
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "api/kind.h"
#include "api/openapi/components.h"
#include "api/openapi/resources.h"
#include "api/spec/json.h"

#define JSON_TYPE "application/json"

static bool put(json_t *object, const char *key, json_t *value) {
    return json_object_set_new(object, key, value) == 0;
}

// The member of that name, made if need be.
static json_t *inner(json_t *object, const char *key) {
    if (!json_object_get(object, key))
        put(object, key, json_object());
    return json_object_get(object, key);
}

static json_t *schemas_of(json_t *document) {
    return json_at(document, "components.schemas");
}

// Kinds that share a query each add their own schema, as one more choice.
static bool add_schema(json_t *holder, json_t *schema) {
    json_t *earlier = json_object_get(holder, "schema");
    if (!earlier || json_equal(earlier, schema))
        return put(holder, "schema", schema);
    return put(holder, "schema", json_pack("{s[Oo]}", "anyOf", earlier, schema));
}

static bool add_parameter(json_t *described, const Option *option, const char *place) {
    json_t *parameters = json_object_get(described, "parameters"), *parameter;
    size_t index;
    json_array_foreach(parameters, index, parameter) {
        if (json_equals_at(parameter, "name", option->name))
            return add_schema(parameter, option_schema(option));
    }
    parameter = json_pack("{ss ss sb ss* so}", "name", option->name, "in", place, "required",
                          option->required || strcmp(place, "path") == 0, "description", option->help, "schema",
                          option_schema(option));
    return json_array_append_new(parameters, parameter) == 0 &&
           (option->type != OPTION_LIST || put(parameter, "explode", json_false()));
}

static bool add_parameters(json_t *described, const Operation *operation) {
    static const Option KEY = {"Idempotency-Key", OPTION_STRING,
                               "Repeating a request with the same key gives what the first one made."};
    bool whole = !operation->idempotent || add_parameter(described, &KEY, "header");
    for (const char *brace = strchr(operation->path, '{'); brace; brace = strchr(brace + 1, '{')) {
        char name[32];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(brace + 1, "}"), brace + 1);
        const Option *declared = operation->path_parameter, number = {name, OPTION_INTEGER};
        whole &= add_parameter(described, declared && strcmp(declared->name, name) == 0 ? declared : &number, "path");
    }
    for (const Option *parameter = operation->parameters; parameter && parameter->type; parameter++)
        whole &= add_parameter(described, parameter, "query");
    return whole;
}

static bool add_body(json_t *described, const Operation *operation) {
    if (!operation->body && !operation->takes_file)
        return true;
    json_t *body = inner(described, "requestBody"), *content = inner(body, "content");
    return put(body, "required", json_boolean(operation->takes_file || !operation->body->fallback)) &&
           (operation->takes_file ? inner(content, "application/octet-stream") != NULL
                                  : add_schema(inner(content, JSON_TYPE), components_schema(operation->body)));
}

// Takes over `schema`, which is NULL for a reply that is not JSON.
static bool add_success(json_t *described, const Operation *operation, json_t *schema) {
    char status[16];
    snprintf(status, sizeof status, "%u", operation->status ? operation->status : 200);
    json_t *response = inner(inner(described, "responses"), status);
    const Option parameters = {.type = OPTION_OBJECT, .members = operation->parameters};
    return (!schema || add_schema(inner(inner(response, "content"), JSON_TYPE), schema)) &&
           (!option_member(&parameters, "format") || inner(inner(response, "content"), "text/csv")) &&
           (!operation->media_type || inner(inner(response, "content"), operation->media_type)) &&
           put(response, "description", json_string("Success."));
}

static json_t *describe(const Operation *operation, const char *access) {
    return json_pack("{ss ss ss so* s[] s{s{ss}}}", "operationId", operation->id, "summary", operation->summary,
                     "description", access ? access : "Needs no token.", "security", access ? NULL : json_array(),
                     "parameters", "responses", "default", "$ref", "#/components/responses/Problem");
}

static bool add_operation(json_t *document, const Operation *operation, const char *access, json_t *reply) {
    char method[16] = "";
    for (size_t i = 0; operation->method[i]; i++)
        method[i] = (char)tolower(operation->method[i]);
    json_t *path = inner(inner(document, "paths"), operation->path);
    if (!json_object_get(path, method))
        put(path, method, describe(operation, access));
    json_t *described = json_object_get(path, method);
    return add_success(described, operation, reply) && add_parameters(described, operation) &&
           add_body(described, operation);
}

static json_t *list_of(json_t *item) {
    return json_pack("{ss s{s{ss so} s{ss s[ss]}} s[ss] sb}", "type", "object", "properties", "items", "type", "array",
                     "items", item, "next", "description", "Send it as before, for the next page; null on the last.",
                     "type", "integer", "null", "required", "items", "next", "additionalProperties", false);
}

static bool add_query(json_t *document, const Operation *template, const char *access, const JobQuery *query) {
    char path[96], id[96];
    snprintf(path, sizeof path, "%.*s/%s", (int)(strrchr(template->path, '/') - template->path), template->path,
             query->name);
    snprintf(id, sizeof id, "%s_%s", template->id, query->name);
    Operation common = {query->method, path, id, query->help, .parameters = template->parameters};
    Operation own = common;
    own.parameters = query->parameters ? query->parameters->members : NULL;
    own.body = query->body;
    own.media_type = query->reply ? NULL : "image/svg+xml";
    return add_operation(document, &common, access, NULL) &&
           add_operation(document, &own, access, query->reply ? option_schema(query->reply) : NULL);
}

static bool add_queries(json_t *document, const Operation *template, const char *access) {
    for (const JobKind *const *kind = JOB_KINDS; *kind; kind++)
        for (const JobQuery *query = (*kind)->queries; query->name; query++)
            if (strcmp(query->method, template->method) == 0 && !add_query(document, template, access, query))
                return false;
    return true;
}

bool openapi_add(json_t *document, const Operation *operation, const char *access) {
    if (strstr(operation->path, QUERY_PLACEHOLDER))
        return add_queries(document, operation, access);
    json_t *reply = operation->reply ? components_refer_to(schemas_of(document), operation->reply) : NULL;
    return add_operation(document, operation, access, operation->is_list ? list_of(reply) : reply);
}

json_t *openapi_create(const char *version) {
    json_t *schemas = components_of_kinds();
    json_t *problem = json_pack("{ss s{s{so}}}", "description", "A refusal, as in RFC 9457.", "content",
                                "application/problem+json", "schema", components_refer_to(schemas, &PROBLEM_SHAPE));
    return json_pack("{ss s{ss ss ss} s[{s[]}] s{} s{s{s{ss ss}} s{so} so}}", "openapi", "3.1.0", "info", "title",
                     "Fieldwork", "summary", "Trains physics-informed networks, and learns force fields from tracks.",
                     "version", version, "security", "token", "paths", "components", "securitySchemes", "token", "type",
                     "http", "scheme", "bearer", "responses", "Problem", problem, "schemas", schemas);
}
