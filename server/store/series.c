#include "server/store/series.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/base/numbers.h"
#include "server/store/db.h"

enum { CHUNK_POINTS = 256 };

typedef struct {
    int64_t position; // of its first point in the series
    size_t count;
    MetricPoint points[CHUNK_POINTS];
} Chunk;

typedef struct {
    MetricPoint low, high;
} Extremes;

// A NaN counts as the highest, so that thinning shows it.
static void widen(Extremes *extremes, MetricPoint point) {
    if (point.value < extremes->low.value || (isnan(extremes->low.value) && !isnan(point.value)))
        extremes->low = point;
    if (point.value > extremes->high.value || (isnan(point.value) && !isnan(extremes->high.value)))
        extremes->high = point;
}

// From a row that starts with `position, points`.
static void read_chunk(Row *row, Chunk *chunk) {
    Bytes points = row_bytes(row, 1);
    chunk->position = row_integer(row, 0);
    chunk->count = MIN(points.size / sizeof(MetricPoint), CHUNK_POINTS);
    memcpy(chunk->points, points.data, chunk->count * sizeof(MetricPoint));
}

static void write_chunk(Db *db, int64_t series, const Chunk *chunk) {
    Extremes extremes = {chunk->points[0], chunk->points[0]};
    for (size_t i = 1; i < chunk->count; i++)
        widen(&extremes, chunk->points[i]);
    db_run(db, "INSERT INTO series_chunks VALUES (?, ?, ?, ?, ?)",
           DB_VALUES(DB_INTEGER(series), DB_INTEGER(chunk->points[chunk->count - 1].step), DB_INTEGER(chunk->position),
                     DB_BLOB(((Bytes){(const char *)&extremes, sizeof extremes})),
                     DB_BLOB(((Bytes){(const char *)chunk->points, chunk->count * sizeof(MetricPoint)}))));
}

// The chunks that have points after a step.
static Row *chunks_after(Db *db, int64_t series, int64_t step) {
    return db_query(db,
                    "SELECT position, points FROM series_chunks WHERE series = ? AND last_step > ? ORDER BY last_step",
                    DB_VALUES(DB_INTEGER(series), DB_INTEGER(step)));
}

// Removes those chunks, and gives the first of them. False if there are none.
static bool take_chunks_after(Db *db, int64_t series, int64_t step, Chunk *first) {
    Row *rows = chunks_after(db, series, step);
    if (!db_next(db, rows))
        return false;
    read_chunk(rows, first);
    db_run(db, "DELETE FROM series_chunks WHERE series = ? AND last_step > ?",
           DB_VALUES(DB_INTEGER(series), DB_INTEGER(step)));
    return true;
}

static void set_count(Db *db, int64_t series, int64_t count) {
    db_run(db, "UPDATE series SET count = ? WHERE id = ?", DB_VALUES(DB_INTEGER(count), DB_INTEGER(series)));
}

#define SELECT_SERIES                                                                                                  \
    "SELECT id, count, (SELECT max(last_step) FROM series_chunks WHERE series = s.id), name FROM series s"

static Series read_series(Row *row) {
    Series series = {row_integer(row, 0), row_integer(row, 1), row_integer(row, 2)};
    snprintf(series.name, sizeof series.name, "%s", row_text(row, 3));
    return series;
}

void series_append(Db *db, int64_t job, const char *name, Bytes points) {
    const DbValue *key = DB_VALUES(DB_INTEGER(job), DB_TEXT(name));
    Row *row = db_row(db, SELECT_SERIES " WHERE job = ? AND name = ?", key);
    Series series =
        row ? read_series(row) : (Series){db_insert(db, "INSERT INTO series (job, name) VALUES (?, ?)", key)};
    Chunk chunk = {.position = series.count};
    if (series.count % CHUNK_POINTS != 0)
        take_chunks_after(db, series.id, series.last_step - 1, &chunk);
    size_t count = points.size / sizeof(MetricPoint);
    for (size_t done = 0; done < count || chunk.count > 0;) {
        size_t taken = MIN(count - done, CHUNK_POINTS - chunk.count);
        memcpy(&chunk.points[chunk.count], points.data + done * sizeof(MetricPoint), taken * sizeof(MetricPoint));
        chunk.count += taken;
        done += taken;
        write_chunk(db, series.id, &chunk);
        chunk.position += (int64_t)chunk.count;
        chunk.count = 0;
    }
    set_count(db, series.id, chunk.position);
}

void series_list(Db *db, int64_t job, Buffer *list) {
    Row *rows = db_query(db, SELECT_SERIES " WHERE job = ? AND count > 0 ORDER BY id", DB_VALUES(DB_INTEGER(job)));
    while (db_next(db, rows)) {
        Series series = read_series(rows);
        buffer_append(list, &series, sizeof series);
    }
    db_check_buffer(db, list);
}

static size_t count_up_to(const Chunk *chunk, int64_t step) {
    size_t count = 0;
    while (count < chunk->count && chunk->points[count].step <= step)
        count++;
    return count;
}

void series_drop_after(Db *db, int64_t job, int64_t step) {
    Buffer list = {0};
    series_list(db, job, &list);
    BUFFER_EACH(Series, series, &list) {
        Chunk chunk;
        if (!take_chunks_after(db, series->id, step, &chunk))
            continue;
        chunk.count = count_up_to(&chunk, step);
        if (chunk.count > 0)
            write_chunk(db, series->id, &chunk);
        set_count(db, series->id, chunk.position + (int64_t)chunk.count);
    }
    buffer_free(&list);
}

// Takes the points from position `first` to `last` in order, and keeps some.
typedef struct {
    Buffer *kept;
    int64_t first, last;
    int64_t stretch;     // points in each, or 0 to keep only the ends
    int64_t stretch_end; // the position after the open stretch, or 0 before the first
    Extremes extremes;
} Thinner;

static void close_stretch(Thinner *thinner) {
    if (thinner->stretch_end == 0)
        return;
    MetricPoint low = thinner->extremes.low, high = thinner->extremes.high;
    buffer_append(thinner->kept, low.step < high.step ? &low : &high, sizeof low);
    if (low.step != high.step)
        buffer_append(thinner->kept, low.step < high.step ? &high : &low, sizeof low);
}

static void offer(Thinner *thinner, int64_t position, MetricPoint point) {
    if (position == thinner->last)
        close_stretch(thinner);
    if (position == thinner->first || position == thinner->last) {
        buffer_append(thinner->kept, &point, sizeof point);
    } else if (position < thinner->stretch_end) {
        widen(&thinner->extremes, point);
    } else if (thinner->stretch > 0) {
        close_stretch(thinner);
        thinner->stretch_end = MAX(thinner->stretch_end, thinner->first + 1) + thinner->stretch;
        thinner->extremes = (Extremes){point, point};
    }
}

static void offer_chunk(Thinner *thinner, const Chunk *chunk) {
    for (int64_t i = MAX(thinner->first - chunk->position, 0); i < (int64_t)chunk->count; i++)
        offer(thinner, chunk->position + i, chunk->points[i]);
}

// Offers only the extremes of the chunks between two steps.
static void offer_extremes(Db *db, const Series *series, int64_t after, Thinner *thinner) {
    Row *rows = db_query(db,
                         "SELECT position, extremes FROM series_chunks"
                         " WHERE series = ? AND last_step > ? AND last_step < ? ORDER BY last_step",
                         DB_VALUES(DB_INTEGER(series->id), DB_INTEGER(after), DB_INTEGER(series->last_step)));
    for (Chunk extremes; db_next(db, rows);) {
        read_chunk(rows, &extremes);
        for (size_t i = 0; i < extremes.count; i++)
            offer(thinner, extremes.position, extremes.points[i]);
    }
}

// `rows` has just given `chunk`, the first.
static void read_thinned(Db *db, const Series *series, Row *rows, Chunk *chunk, Thinner *thinner) {
    offer_chunk(thinner, chunk);
    int64_t reached = chunk->points[chunk->count - 1].step;
    if ((thinner->stretch == 0 || thinner->stretch >= CHUNK_POINTS) && reached < series->last_step) {
        offer_extremes(db, series, reached, thinner);
        rows = chunks_after(db, series->id, series->last_step - 1);
    }
    while (db_next(db, rows)) {
        read_chunk(rows, chunk);
        offer_chunk(thinner, chunk);
    }
}

void series_read(Db *db, const Series *series, int64_t after, int64_t max_points, Buffer *points) {
    Row *rows = chunks_after(db, series->id, max_points == 1 ? MAX(after, series->last_step - 1) : after);
    if (!db_next(db, rows))
        return;
    Chunk chunk;
    read_chunk(rows, &chunk);
    size_t skipped = max_points == 1 ? chunk.count - 1 : count_up_to(&chunk, after);
    int64_t first = chunk.position + (int64_t)skipped, count = series->count - first;
    if (max_points == 0 || count <= max_points) {
        buffer_append(points, &chunk.points[skipped], (chunk.count - skipped) * sizeof(MetricPoint));
        while (db_next(db, rows))
            row_append(rows, 1, points);
    } else {
        size_t stretches = (size_t)(max_points - 2) / 2;
        int64_t stretch = stretches ? (int64_t)divide_up((size_t)count - 2, stretches) : 0;
        read_thinned(db, series, rows, &chunk, &(Thinner){points, first, series->count - 1, stretch});
    }
    db_check_buffer(db, points);
}
