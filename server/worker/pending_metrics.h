// Metric points that a worker has not sent yet, grouped by series.
#pragma once

#include "api/kind.h"

// Start as {0}.
typedef struct {
    size_t count;
    struct {
        const char *name;
        Buffer points;
    } series[2 * STEP_MAX_METRICS];
} PendingMetrics;

void pending_metrics_add(PendingMetrics *pending, const StepReport *report);

// Appends a PROGRESS frame with all of them, and forgets them.
void pending_metrics_send(PendingMetrics *pending, int64_t step, double train_seconds, Buffer *out);

void pending_metrics_free(PendingMetrics *pending);
