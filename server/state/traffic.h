// Counts of the requests served, for Prometheus. Thread-safe; start one as {0}.
#pragma once

#include <stdatomic.h>

#include "core/base/buffer.h"

enum { TRAFFIC_STATUSES = 600, TRAFFIC_BUCKETS = 8 };

typedef struct {
    atomic_ullong by_status[TRAFFIC_STATUSES];
    atomic_ullong by_duration[TRAFFIC_BUCKETS], microseconds;
} Traffic;

void traffic_count(Traffic *traffic, unsigned status, double seconds);
void traffic_write(const Traffic *traffic, Buffer *out);

// The two comment lines that come before a metric's values.
void prometheus_describe(Buffer *out, const char *name, const char *type, const char *help);
