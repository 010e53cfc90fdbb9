#include "server/worker/pending_metrics.h"

#include <string.h>

#include "core/base/numbers.h"
#include "server/worker/protocol.h"

static Buffer *points_of(PendingMetrics *pending, const char *name) {
    for (size_t i = 0; i < pending->count; i++)
        if (strcmp(pending->series[i].name, name) == 0)
            return &pending->series[i].points;
    if (pending->count == COUNT_OF(pending->series))
        return NULL;
    pending->series[pending->count].name = name;
    return &pending->series[pending->count++].points;
}

void pending_metrics_add(PendingMetrics *pending, const StepReport *report) {
    for (size_t i = 0; i < report->metric_count; i++) {
        Buffer *points = points_of(pending, report->metrics[i].name);
        if (points)
            buffer_append(points, &(MetricPoint){report->step, report->metrics[i].value}, sizeof(MetricPoint));
    }
}

void pending_metrics_send(PendingMetrics *pending, int64_t step, double train_seconds, Buffer *out) {
    json_t *listed = json_array();
    Buffer payload = {0};
    for (size_t i = 0; i < pending->count; i++) {
        Buffer *points = &pending->series[i].points;
        out->failed |= points->failed;
        if (points->size == 0)
            continue;
        json_int_t count = (json_int_t)(points->size / sizeof(MetricPoint));
        if (json_array_append_new(listed, json_pack("{ss sI}", "name", pending->series[i].name, "count", count)) != 0)
            out->failed = true;
        buffer_append(&payload, points->data, points->size);
        buffer_truncate(points, 0);
    }
    out->failed |= payload.failed;
    frame_write(out, FRAME_PROGRESS,
                json_pack("{sI sf so}", "step", (json_int_t)step, "train_seconds", train_seconds, "series", listed),
                buffer_bytes(&payload));
    buffer_free(&payload);
}

void pending_metrics_free(PendingMetrics *pending) {
    for (size_t i = 0; i < pending->count; i++)
        buffer_free(&pending->series[i].points);
}
