// What the server says about itself.
#include "api/jobs/spec.h"
#include "server/base/version.h"
#include "server/routes/route.h"
#include "server/store/jobs.h"

// Takes over `value`.
static bool reply_with(Request *request, json_t *value) {
    bool written = json_text(value, &request->reply.body) || FAIL_NO_MEMORY(&request->error);
    json_decref(value);
    return written;
}

static bool get_health(Request *request) {
    buffer_puts(&request->reply.body, "{\"status\":\"ok\",\"version\":\"" FIELDWORK_VERSION "\"}");
    return true;
}

static bool get_presets(Request *request) {
    return reply_with(request, spec_presets());
}

static bool get_openapi(Request *request) {
    json_t *document = openapi_create(FIELDWORK_VERSION);
    for (const Route *const *table = ROUTE_TABLES; *table; table++)
        for (const Route *route = *table; route->handle; route++)
            if (!route->undocumented && !openapi_add(document, &route->operation, access_description(route->access)))
                request->reply.body.failed = true;
    return reply_with(request, document);
}

static void write_gauge(Buffer *out, const char *name, const char *help, int64_t value) {
    prometheus_describe(out, name, "gauge", help);
    buffer_printf(out, "%s %lld\n", name, (long long)value);
}

static bool get_prometheus(Request *request) {
    const Service *service = request->service;
    Buffer *out = &request->reply.body;
    SchedulerLoad load = scheduler_load(service->scheduler);
    reply_type(&request->reply, "text/plain; version=0.0.4; charset=utf-8");
    write_gauge(out, "fieldwork_cores", "Cores for training.", service->config->default_quotas.max_cores);
    write_gauge(out, "fieldwork_cores_in_use", "Cores that jobs hold.", load.cores);
    write_gauge(out, "fieldwork_memory_bytes", "Memory for training.", service->config->memory_bytes);
    write_gauge(out, "fieldwork_memory_in_use_bytes", "Memory that jobs have been granted.", load.memory_bytes);
    write_gauge(out, "fieldwork_database_bytes", "The size of the database file.", store_file_bytes(service->store));
    traffic_write(&service->traffic, out);
    prometheus_describe(out, "fieldwork_jobs", "gauge", "Jobs by state.");
    Db *db = store_read(service->store);
    for (const char *const *state = JOB_STATES; *state; state++)
        buffer_printf(out, "fieldwork_jobs{state=\"%s\"} %lld\n", *state, (long long)jobs_count_in_state(db, *state));
    return store_end(db, true, &request->error);
}

// clang-format off
const Route SERVER_ROUTES[] = {
    {{"GET", "/healthz", "get_health", "Says that the server is up.", .reply = &HEALTH_SHAPE},
     ACCESS_PUBLIC, .handle = get_health},
    {{"GET", "/openapi.json", "get_openapi", "Gives this document.", .reply = &OPENAPI_SHAPE},
     ACCESS_PUBLIC, .handle = get_openapi},
    {{"GET", "/presets", "get_presets", "Gives the built-in specs, by name.", .reply = &PRESETS_SHAPE},
     ACCESS_USER, .handle = get_presets},
    {{"GET", "/metrics", "get_prometheus", "Gives the server's own metrics, for Prometheus.",
      .media_type = "text/plain"},
     ACCESS_ADMIN, .handle = get_prometheus},
    END_OF_ROUTES,
};
// clang-format on
