#include "server/routes/router.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/clock.h"
#include "core/base/text.h"
#include "server/base/log.h"
#include "server/routes/admission.h"
#include "server/routes/body.h"
#include "server/routes/route.h"

enum { MAX_ID_DIGITS = 18, STATUS_OK = 200, STATUS_WRONG_METHOD = 405 };

const Route *const ROUTE_TABLES[] = {JOB_ROUTES,   METRIC_ROUTES, CHECKPOINT_ROUTES, QUERY_ROUTES,     DATASET_ROUTES,
                                     SWEEP_ROUTES, USER_ROUTES,   SERVER_ROUTES,     DASHBOARD_ROUTES, NULL};

// Takes a placeholder's value from the start of `path`, and returns its length; 0 if it does not fit.
static size_t match_placeholder(const char *pattern, const char *path, Request *request) {
    size_t length = text_starts_with(pattern, "{path}") ? strlen(path) : strcspn(path, "/");
    if (text_starts_with(pattern, "{id}")) {
        request->id = strtoll(path, NULL, 10);
        return length <= MAX_ID_DIGITS && strspn(path, "0123456789") == length ? length : 0;
    }
    snprintf(request->word, sizeof request->word, "%.*s", (int)length, path);
    return length < sizeof request->word ? length : 0;
}

static bool matches(const char *pattern, Request *request) {
    const char *path = request->path;
    while (*pattern) {
        size_t length = *pattern == '{' ? match_placeholder(pattern, path, request) : *pattern == *path;
        if (length == 0)
            return false;
        path += length;
        pattern = *pattern == '{' ? strchr(pattern, '}') + 1 : pattern + 1;
    }
    return !*path;
}

// The first path that matches is the only one, so that /jobs/1/cancel is never taken for a query.
static bool find_route(Request *request) {
    const char *path = NULL;
    char allowed[64] = "";
    for (const Route *const *table = ROUTE_TABLES; *table; table++) {
        for (const Route *route = *table; route->handle; route++) {
            if (path ? strcmp(path, route->operation.path) != 0 : !matches(route->operation.path, request))
                continue;
            path = route->operation.path;
            if (strcmp(route->operation.method, request->method) == 0)
                return (request->route = route);
            size_t length = strlen(allowed);
            snprintf(allowed + length, sizeof allowed - length, "%s%s", length ? ", " : "", route->operation.method);
        }
    }
    if (!path)
        return FAIL(&request->error, ERROR_NOT_FOUND, "there is no such path; /openapi.json lists them");
    request->reply.status = STATUS_WRONG_METHOD;
    reply_header(&request->reply, "Allow", "%s", allowed);
    return FAIL(&request->error, ERROR_INVALID, "this path takes %s", allowed);
}

static bool check_caller(Request *request) {
    Db *db = store_read(store_of(request));
    return store_end(db, access_check_request(db, request), &request->error);
}

static bool check_parameters(Request *request) {
    const Option *declared = request->route->operation.parameters;
    const Option object = {.type = OPTION_OBJECT, .members = declared ? declared : (const Option[]){{0}}};
    request->parameters = json_object();
    return (request->parameters || FAIL_NO_MEMORY(&request->error)) &&
           (request->route->checks_own_input || (request_read_query(request, &object, request->parameters) &&
                                                 option_check(&object, request->parameters, &request->error)));
}

static bool admit(Request *request) {
    if (!find_route(request))
        return false;
    const Route *route = request->route;
    return (route->access == ACCESS_PUBLIC ||
            (check_caller(request) && check_parameters(request) && admission_of_request(request))) &&
           body_admit(request) && (!route->admit || route->admit(request));
}

static bool answer(Request *request) {
    const Operation *operation = &request->route->operation;
    request->reply.status = operation->status ? operation->status : STATUS_OK;
    bool may_have_lapsed = request->user.id && request_has_body(request); // a body can take any time to arrive
    if ((may_have_lapsed && !check_caller(request)) || !body_parse(request) || !request->route->handle(request))
        return false;
    bool changed_nothing = strcmp(request->method, "GET") == 0 || request->route->checks_own_input;
    return !changed_nothing || admission_of_reply(request, (int64_t)request->reply.body.size);
}

// A query, or a path that led nowhere, may hold a token pasted in the wrong place, so neither is logged.
static void log_request(const Request *request, double seconds) {
    const Route *route = request->route;
    unsigned status = request->reply.status;
    bool path_is_known = route && (!*request->word || (status >= STATUS_OK && status < 300));
    const char *path = path_is_known ? request->path : route ? route->operation.path : "-";
    bool our_fault = status >= 500;
    log_line("%s %s %s %u %" PRId64 "us%s%s", request->user.id ? request->user.name : "-",
             route ? request->method : "-", path, status, (int64_t)(1e6 * seconds), our_fault ? ": " : "",
             our_fault ? request->error.message : "");
}

static void finish(Request *request) {
    double seconds = clock_seconds() - request->began;
    waiters_leave(&request->service->waiters, &request->waiter);
    traffic_count(&request->service->traffic, request->reply.status, seconds);
    log_request(request, seconds);
    json_decref(request->parameters);
    body_free(request);
}

const HttpHandlers ROUTER = {admit, body_receive, answer, finish};
