// A job's metrics: named series of points in order of step.
#pragma once

#include "server/store/store.h"
#include "server/worker/protocol.h"

// `points` are MetricPoints, with any alignment, and later than those stored.
void series_append(Db *db, int64_t job, const char *name, Bytes points);
void series_drop_after(Db *db, int64_t job, int64_t step);

enum { SERIES_NAME_SIZE = 128 };

typedef struct {
    int64_t id, count, last_step;
    char name[SERIES_NAME_SIZE];
} Series;

// Appends the job's Series, in the order they began.
void series_list(Db *db, int64_t job, Buffer *list);

// Appends the MetricPoints after `after`. If there are more than `max_points` (unless that is 0), it keeps the first,
// the last, and the lowest and highest of each of some equal stretches.
void series_read(Db *db, const Series *series, int64_t after, int64_t max_points, Buffer *points);
