// One call of the API, as the server checks it and the OpenAPI document describes it.
#pragma once

#include "api/spec/option.h"

// An operation whose path ends in this stands for each kind's queries of that method.
#define QUERY_PLACEHOLDER "{query}"

// A reply's shape, under the name that the document gives it.
typedef struct {
    const char *name;
    const Option *members;      // ending in {0}
    const Option *more_members; // or NULL
    const Option *others;       // describes the members that are not named; or NULL
} Shape;

typedef struct {
    const char *method, *path; // a {placeholder} in the path is a whole number, unless declared below
    const char *id, *summary;
    const Option *path_parameter; // or NULL
    const Option *parameters;     // those of the URL's query, ending in {0}; or NULL
    const Option *body;           // JSON; or NULL
    bool takes_file;              // the body is a file instead
    bool idempotent;              // honours Idempotency-Key
    unsigned status;              // of success; 0 for 200
    const Shape *reply;           // JSON; or NULL. With a parameter `format`, it may be CSV instead.
    bool is_list;                 // the reply is {"items": [reply…], "next"}
    const char *media_type;       // of a reply that is not JSON
} Operation;

// A new document with no operations yet, or NULL.
json_t *openapi_create(const char *version);

// `access` says who may call it, or is NULL if no token is needed. False without memory.
bool openapi_add(json_t *document, const Operation *operation, const char *access);
