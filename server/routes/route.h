// A route: what the API promises, who may call it, and the function that answers.
#pragma once

#include "api/openapi/resources.h"
#include "api/spec/json.h"
#include "core/base/numbers.h"
#include "server/http/request.h"
#include "server/routes/access.h"
#include "server/routes/json_text.h"
#include "server/routes/service.h"

typedef struct Route {
    Operation operation;
    Access access;
    ObjectType type; // of what the route makes or lists, or of what its {id} names
    // By now the caller is allowed, and the parameters and the body have been checked.
    bool (*handle)(Request *request);
    // Refuses what it can before the body is read; or NULL.
    bool (*admit)(Request *request);
    bool checks_own_input; // then it gets the parameters unread, and the body as text
    bool undocumented;
} Route;

#define END_OF_ROUTES                                                                                                  \
    { .handle = NULL }

extern const Route JOB_ROUTES[], METRIC_ROUTES[], CHECKPOINT_ROUTES[], QUERY_ROUTES[], DATASET_ROUTES[], SWEEP_ROUTES[],
    USER_ROUTES[], SERVER_ROUTES[], DASHBOARD_ROUTES[];
// All of them, in the order they are tried, ending in NULL.
extern const Route *const ROUTE_TABLES[];

#define OPTIONS(...) ((const Option[]){__VA_ARGS__, {0}})
#define BODY(...) (&(const Option){NULL, OPTION_OBJECT, .members = OPTIONS(__VA_ARGS__)})

// clang-format off
#define WAIT_PARAMETER(until) {"wait", OPTION_NUMBER, "Hold the reply for up to this many seconds, until " until ".", \
    .max = 300}
#define FORMAT_PARAMETER {"format", OPTION_STRING, "json or csv.", .choices = (const char *const[]){"json", "csv", NULL}}
#define PAGE_PARAMETERS(usual_limit) \
    {"limit", OPTION_INTEGER, "The most items to return; a page never has over 1,000.", #usual_limit, .min = 1, .max = 0x1p53}, \
    {"before", OPTION_INTEGER, "Only older ones: the last page's next.", .max = 0x1p53}
// clang-format on

enum { MAX_PAGE_ITEMS = 1000 };

static inline Store *store_of(const Request *request) {
    return request->service->store;
}

static inline Object object_of(const Request *request) {
    return (Object){request->route->type, request->id};
}

// NULL when absent.
static inline const char *text_parameter(const Request *request, const char *name) {
    return json_string_value(json_object_get(request->parameters, name));
}

static inline int64_t integer_parameter(const Request *request, const char *name, int64_t when_absent) {
    const json_t *value = json_object_get(request->parameters, name);
    return value ? json_integer_value(value) : when_absent;
}

static inline Page page_of(const Request *request) {
    int64_t limit = integer_parameter(request, "limit", 0);
    return (Page){integer_parameter(request, "before", INT64_MAX), MIN(limit, MAX_PAGE_ITEMS)};
}

static inline double wait_seconds(const Request *request) {
    return json_number_at(request->parameters, "wait", 0);
}
