#include "server/state/traffic.h"

#define REQUESTS "fieldwork_http_requests_total"
#define DURATION "fieldwork_http_request_duration_seconds"

static const double BUCKET_LIMITS[TRAFFIC_BUCKETS - 1] = {0.001, 0.005, 0.02, 0.1, 0.5, 2, 10};

void traffic_count(Traffic *traffic, unsigned status, double seconds) {
    int bucket = 0;
    while (bucket < TRAFFIC_BUCKETS - 1 && seconds > BUCKET_LIMITS[bucket])
        bucket++;
    traffic->by_status[status % TRAFFIC_STATUSES]++;
    traffic->by_duration[bucket]++;
    traffic->microseconds += (unsigned long long)(1e6 * seconds);
}

void prometheus_describe(Buffer *out, const char *name, const char *type, const char *help) {
    buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

void traffic_write(const Traffic *traffic, Buffer *out) {
    prometheus_describe(out, REQUESTS, "counter", "Requests by status; 0 where the client left before a reply.");
    for (int status = 0; status < TRAFFIC_STATUSES; status++)
        if (traffic->by_status[status] > 0)
            buffer_printf(out, REQUESTS "{status=\"%d\"} %llu\n", status, traffic->by_status[status]);
    prometheus_describe(out, DURATION, "histogram", "Time from a request to its reply, waits included.");
    unsigned long long count = 0;
    for (int bucket = 0; bucket < TRAFFIC_BUCKETS - 1; bucket++) {
        count += traffic->by_duration[bucket];
        buffer_printf(out, DURATION "_bucket{le=\"%g\"} %llu\n", BUCKET_LIMITS[bucket], count);
    }
    count += traffic->by_duration[TRAFFIC_BUCKETS - 1];
    buffer_printf(out, DURATION "_bucket{le=\"+Inf\"} %llu\n" DURATION "_sum %.6f\n" DURATION "_count %llu\n", count,
                  1e-6 * (double)traffic->microseconds, count);
}
