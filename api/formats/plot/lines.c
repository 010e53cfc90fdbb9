// Lines and bands, thinned to what a pixel can show.
#include <stdlib.h>

#include "api/formats/plot/marks.h"
#include "core/base/numbers.h"

enum { PIECE_VERTICES = 200 };

typedef struct {
    double x, y;
    size_t point;
} Vertex;

// Points that follow each other in one column of pixels look the same as their first, highest, lowest and last.
// If that still leaves too many, as with a tangle of tracks, whole pieces are left out; that draws nothing false.
typedef struct {
    Buffer *out; // NULL only counts
    size_t keep_every, pieces, piece_vertices, vertices;
    Vertex drawn;
    bool in_column;
    long column;
    Vertex first, highest, lowest, last;
} Pen;

// From 0 to the width + 1; all that lies beyond an edge shares the column there.
static long pixel_column(const Frame *frame, double x) {
    return (long)CLAMP(x - frame->box.left + 1, 0, frame->box.width + 1);
}

static void draw_to(Pen *pen, Vertex vertex) {
    if (pen->piece_vertices > 0 && vertex.point == pen->drawn.point)
        return;
    bool continues = pen->piece_vertices == PIECE_VERTICES && pen->keep_every > 1;
    if (continues || pen->piece_vertices == 0) {
        pen->pieces++;
        pen->piece_vertices = 0;
    }
    if (pen->out && (pen->pieces - 1) % pen->keep_every == 0)
        svg_point(pen->out, pen->piece_vertices == 0 ? 'M' : 'L', vertex.x, vertex.y);
    pen->piece_vertices++;
    pen->vertices++;
    pen->drawn = vertex;
}

static void finish_column(Pen *pen) {
    if (!pen->in_column)
        return;
    bool falls = pen->highest.point < pen->lowest.point;
    draw_to(pen, pen->first);
    draw_to(pen, falls ? pen->highest : pen->lowest);
    draw_to(pen, falls ? pen->lowest : pen->highest);
    draw_to(pen, pen->last);
    pen->in_column = false;
}

static void trace(Pen *pen, const PlotSeries *series, const Frame *frame) {
    for (size_t point = 0; point < series->count; point++) {
        Vertex vertex = {frame_x(frame, series_value(series, series->x, point)),
                         frame_y(frame, series_value(series, series->y, point)), point};
        if (!isfinite(vertex.x) || !isfinite(vertex.y)) {
            finish_column(pen);
            pen->piece_vertices = 0;
            continue;
        }
        long column = pixel_column(frame, vertex.x);
        if (!pen->in_column || column != pen->column) {
            finish_column(pen);
            pen->first = pen->highest = pen->lowest = vertex;
            pen->column = column;
            pen->in_column = true;
        }
        pen->highest = vertex.y < pen->highest.y ? vertex : pen->highest;
        pen->lowest = vertex.y > pen->lowest.y ? vertex : pen->lowest;
        pen->last = vertex;
    }
    finish_column(pen);
}

void path_line(Buffer *out, const PlotSeries *series, const Frame *frame, size_t max_vertices) {
    Pen counter = {.keep_every = 1};
    if (series->count > max_vertices)
        trace(&counter, series, frame);
    trace(&(Pen){out, MAX(1, divide_up(counter.vertices, max_vertices))}, series, frame);
}

// The band's reach in one column of pixels.
typedef struct {
    double x;
    Range y;
    bool filled, has_gap;
} Slice;

static void outline(Buffer *out, const Slice *slices, size_t count) {
    char command = 'M';
    for (size_t i = 0; i < 2 * count; i++) {
        const Slice *slice = &slices[i < count ? i : 2 * count - 1 - i];
        if (slice->filled) {
            svg_point(out, command, slice->x, i < count ? slice->y.min : slice->y.max);
            command = 'L';
        }
    }
    buffer_puts(out, command == 'L' ? "Z" : "");
}

void path_band(Buffer *out, const PlotSeries *series, const Frame *frame) {
    size_t count = (size_t)frame->box.width + 2;
    Slice *slices = calloc(count, sizeof *slices);
    out->failed |= !slices;
    for (size_t point = 0; slices && point < series->count; point++) {
        double x = frame_x(frame, series_value(series, series->x, point));
        double low = frame_y(frame, series_value(series, series->y, point));
        double high = frame_y(frame, series_value(series, series->y_high, point));
        if (!isfinite(x))
            continue;
        Slice *slice = &slices[pixel_column(frame, x)];
        if (!isfinite(low) || !isfinite(high)) {
            slice->has_gap = true;
            continue;
        }
        if (!slice->filled || x < frame->box.left) // left of the frame, the nearest point is the last
            *slice = (Slice){x, RANGE_EMPTY, true};
        if (x <= frame->box.left + frame->box.width || x == slice->x) {
            range_include(&slice->y, low);
            range_include(&slice->y, high);
        }
    }
    for (size_t start = 0, end = 0; slices && end <= count; end++) {
        if (end == count || (slices[end].has_gap && !slices[end].filled)) {
            outline(out, slices + start, end - start);
            start = end;
        }
    }
    free(slices);
}
