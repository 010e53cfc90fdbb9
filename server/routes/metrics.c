#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "api/formats/csv.h"
#include "core/base/numbers.h"
#include "server/base/list.h"
#include "server/routes/admission.h"
#include "server/routes/objects.h"
#include "server/store/series.h"

enum { BYTES_PER_POINT = 32 }; // as text

static bool is_chosen(const Request *request, const char *name) {
    const json_t *names = json_object_get(request->parameters, "names"), *chosen;
    size_t index;
    json_array_foreach(names, index, chosen) {
        if (strcmp(json_string_value(chosen), name) == 0)
            return true;
    }
    return json_array_size(names) == 0;
}

// Lists the chosen Series, and returns the cursor: the last step that any of them has.
static int64_t choose_series(Db *db, const Request *request, Buffer *list) {
    int64_t cursor = integer_parameter(request, "after", 0);
    size_t kept = 0;
    series_list(db, request->id, list);
    BUFFER_EACH(Series, series, list) {
        if (is_chosen(request, series->name)) {
            cursor = MAX(cursor, series->last_step);
            BUFFER_ITEMS(Series, list)[kept++] = *series;
        }
    }
    buffer_truncate(list, kept * sizeof(Series));
    return cursor;
}

static bool has_news(Db *db, const Request *request) {
    Buffer list = {0};
    int64_t cursor = choose_series(db, request, &list);
    buffer_free(&list);
    return cursor > integer_parameter(request, "after", 0) || jobs_all_ended(db, object_of(request));
}

static void read_points(Db *db, const Request *request, const Series *series, Buffer *points) {
    series_read(db, series, integer_parameter(request, "after", 0), integer_parameter(request, "max_points", 0),
                points);
}

// Steps are written here, since printf or a detour through doubles would take longer than the rest of a poll.
static void write_steps(Buffer *out, const Buffer *points) {
    buffer_puts(out, "[");
    BUFFER_EACH(MetricPoint, point, points) {
        char text[24], *end = text + sizeof text, *start = end;
        for (uint64_t rest = (uint64_t)point->step; rest > 0 || start == end; rest /= 10)
            *--start = (char)('0' + rest % 10);
        if (point > BUFFER_ITEMS(MetricPoint, points))
            *--start = ',';
        buffer_append(out, start, (size_t)(end - start));
    }
    buffer_puts(out, "]");
}

static void write_json(Db *db, const Request *request, const Buffer *list, Buffer *out) {
    Buffer points = {0};
    BUFFER_EACH(Series, series, list) {
        buffer_truncate(&points, 0);
        read_points(db, request, series, &points);
        size_t count = BUFFER_COUNT(MetricPoint, &points);
        buffer_puts(out, series > BUFFER_ITEMS(Series, list) ? "," : "");
        json_write_string(out, series->name);
        buffer_puts(out, ":{\"step\":");
        write_steps(out, &points);
        buffer_puts(out, ",\"value\":");
        json_write_numbers(out, count ? &BUFFER_ITEMS(MetricPoint, &points)->value : NULL, count,
                           sizeof(MetricPoint) / sizeof(double));
        buffer_puts(out, "}");
    }
    buffer_free(&points);
}

typedef struct {
    Buffer points;
    size_t written;
} Column;

static const MetricPoint *next_point(const Column *column) {
    return column->written < BUFFER_COUNT(MetricPoint, &column->points)
               ? &BUFFER_ITEMS(MetricPoint, &column->points)[column->written]
               : NULL;
}

// Writes the earliest step that any column has left. False when none has.
static bool write_csv_row(CsvWriter *csv, Column *columns, size_t count) {
    int64_t step = INT64_MAX;
    for (size_t i = 0; i < count; i++)
        step = next_point(&columns[i]) ? MIN(step, next_point(&columns[i])->step) : step;
    if (step == INT64_MAX)
        return false;
    csv_number(csv, (double)step);
    for (size_t i = 0; i < count; i++) {
        const MetricPoint *point = next_point(&columns[i]);
        bool present = point && point->step == step;
        csv_number(csv, present ? point->value : NAN);
        columns[i].written += present;
    }
    csv_end_row(csv);
    return true;
}

static void write_csv(Db *db, const Request *request, const Buffer *list, Buffer *out) {
    Column columns[STEP_MAX_METRICS] = {0};
    size_t count = MIN(BUFFER_COUNT(Series, list), COUNT_OF(columns));
    CsvWriter csv = {out};
    csv_text(&csv, "step");
    for (size_t i = 0; i < count; i++) {
        csv_text(&csv, BUFFER_ITEMS(Series, list)[i].name);
        read_points(db, request, &BUFFER_ITEMS(Series, list)[i], &columns[i].points);
    }
    csv_end_row(&csv);
    while (write_csv_row(&csv, columns, count))
        ;
    for (size_t i = 0; i < count; i++)
        buffer_free(&columns[i].points);
}

// Known before the reply is built, since whole series can take gigabytes. A series has at most a point a step.
static int64_t most_reply_bytes(const Request *request, const Buffer *list) {
    int64_t after = integer_parameter(request, "after", 0), max_points = integer_parameter(request, "max_points", 0);
    int64_t points = 0;
    BUFFER_EACH(Series, series, list) {
        int64_t newer = CLAMP(series->last_step - after, 0, series->count);
        points += max_points > 0 ? MIN(newer, max_points) : newer;
    }
    return BYTES_PER_POINT * points;
}

static bool write_metrics(Db *db, Request *request) {
    JobStatus status;
    if (!jobs_status(db, request->id, &status, &request->error))
        return false;
    Buffer list = {0}, *out = &request->reply.body;
    int64_t cursor = choose_series(db, request, &list);
    bool admitted = admission_of_reply(request, most_reply_bytes(request, &list));
    if (admitted && csv_is_wanted(request->parameters)) {
        reply_type(&request->reply, CSV_CONTENT_TYPE);
        write_csv(db, request, &list, out);
    } else if (admitted) {
        buffer_printf(out, "{\"state\":\"%s\",\"cursor\":%" PRId64 ",\"series\":{", status.state, cursor);
        write_json(db, request, &list, out);
        buffer_puts(out, "}}");
    }
    buffer_free(&list);
    return admitted;
}

static bool get_metrics(Request *request) {
    if (!wait_until(request, has_news))
        return false;
    Db *db = store_read(store_of(request));
    return store_end(db, write_metrics(db, request), &request->error);
}

static const Option PARAMETERS[] = {
    {"names", OPTION_LIST, "Only these series.", .max = STEP_MAX_METRICS, .item = &(const Option){NULL, OPTION_STRING}},
    {"after", OPTION_INTEGER, "Only points newer than this cursor, which is a step.", .max = 0x1p53},
    WAIT_PARAMETER("there are newer points or the job has ended"),
    {"max_points", OPTION_INTEGER, "Thin each series to this many, keeping its ends and spikes; 0 for all.", "2000",
     .max = 0x1p53},
    FORMAT_PARAMETER,
    {0},
};

// clang-format off
const Route METRIC_ROUTES[] = {
    {{"GET", "/jobs/{id}/metrics", "get_metrics", "Gives a job's metrics, step by step.", .parameters = PARAMETERS,
      .reply = &METRICS_SHAPE},
     ACCESS_READER, OBJECT_JOB, get_metrics},
    END_OF_ROUTES,
};
// clang-format on
