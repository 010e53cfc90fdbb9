// Each series is one path. Markers and arrows are thinned to one in each cell of a grid.
#include "api/formats/plot/marks.h"

#include <stdlib.h>

#include "core/base/numbers.h"

enum { RUG_HEIGHT = 7, CLOSEST_ARROWS = 14, FARTHEST_ARROWS = 60, CROWD = 300 };

static const double LINE_WIDTH = 1.6, THIN_WIDTH = 1.1, MARKER_RADIUS = 3, BAND_OPACITY = 0.22, TENTH_PIXEL = 0.1;
static const double FULL_ARROW_QUANTILE = 0.9, ARROW_HEAD_LENGTH = 5, ARROW_HEAD_SLANT = 0.45;

typedef struct {
    double x, y;
    size_t point;
} Spot;

static double weight_of(const PlotSeries *series) {
    return series->weight > 0 ? series->weight : 1;
}

// Smaller in a crowd, where they would hide each other.
static double marker_radius(const PlotSeries *series) {
    return MARKER_RADIUS * weight_of(series) * CLAMP(pow((double)series->count / CROWD, -0.3), 0.45, 1);
}

// Fills `spots` with the first point in each cell of the frame, and returns how many.
static size_t find_spots(const PlotSeries *series, const Frame *frame, double cell_width, double cell_height,
                         Buffer *spots) {
    const Box *box = &frame->box;
    size_t columns = (size_t)(box->width / cell_width) + 2, rows = (size_t)(box->height / cell_height) + 2;
    bool *taken = calloc(columns * rows, sizeof *taken);
    spots->failed |= !taken;
    buffer_truncate(spots, 0);
    for (size_t point = 0; taken && point < series->count; point++) {
        double y = series->mark == PLOT_RUG ? frame->y.min : series_value(series, series->y, point);
        double across = box->width * range_fraction(frame->x, series_value(series, series->x, point));
        double up = box->height * range_fraction(frame->y, y);
        if (!(across >= 0 && across <= box->width && up >= 0 && up <= box->height))
            continue;
        // The nudge keeps a grid's points, which may lie on the cells' edges, from falling either way.
        size_t row = (size_t)((up + TENTH_PIXEL) / cell_height), column = (size_t)((across + TENTH_PIXEL) / cell_width);
        bool *place = &taken[row * columns + column];
        if (!*place)
            buffer_append(spots, &(Spot){box->left + across, box->top + box->height - up, point}, sizeof(Spot));
        *place = true;
    }
    free(taken);
    return spots->size / sizeof(Spot);
}

static void path_marker(Buffer *out, PlotMark mark, double x, double y, double radius) {
    svg_point(out, 'M', mark == PLOT_CIRCLES ? x - radius : x, y);
    if (mark == PLOT_CIRCLES)
        buffer_printf(out, "a%.1f %.1f 0 1 1 0 .1", radius, radius);
    else if (mark == PLOT_RUG)
        svg_point(out, 'l', 0, -RUG_HEIGHT);
    else
        buffer_puts(out, "h.01"); // the round cap makes the dot
}

static void path_markers(Buffer *out, const PlotSeries *series, const Frame *frame, size_t max_markers) {
    Buffer spots = {0};
    size_t count;
    for (double cell = 1; (count = find_spots(series, frame, cell, cell, &spots)) > max_markers;)
        cell *= MAX(1.3, sqrt((double)count / (double)max_markers));
    double radius = marker_radius(series);
    const Spot *spot = (const Spot *)spots.data;
    for (size_t i = 0; i < count; i++)
        path_marker(out, series->mark, spot[i].x, spot[i].y, radius);
    out->failed |= spots.failed;
    buffer_free(&spots);
}

// Centred on (x, y).
static void path_arrow(Buffer *out, double x, double y, double angle, double length) {
    double tip_x = x + 0.5 * length * cos(angle), tip_y = y + 0.5 * length * sin(angle);
    double head = MIN(ARROW_HEAD_LENGTH, 0.4 * length);
    svg_point(out, 'M', 2 * x - tip_x, 2 * y - tip_y);
    svg_point(out, 'L', tip_x, tip_y);
    svg_point(out, 'M', tip_x - head * cos(angle - ARROW_HEAD_SLANT), tip_y - head * sin(angle - ARROW_HEAD_SLANT));
    svg_point(out, 'L', tip_x, tip_y);
    svg_point(out, 'L', tip_x - head * cos(angle + ARROW_HEAD_SLANT), tip_y - head * sin(angle + ARROW_HEAD_SLANT));
}

static double arrow_size(const PlotSeries *series, const Spot *spot) {
    return hypot(series_value(series, series->u, spot->point), series_value(series, series->v, spot->point));
}

// The size that is drawn at full length. Larger ones are cut to it, so that a few cannot shrink all the others.
static double full_arrow_size(const PlotSeries *series, const Spot *spots, size_t count) {
    double *sizes = calloc(count + 1, sizeof *sizes);
    size_t known = 0;
    for (size_t i = 0; sizes && i < count; i++) {
        sizes[known] = arrow_size(series, &spots[i]);
        known += isfinite(sizes[known]) && sizes[known] > 0;
    }
    double size = quantile(sizes, known, FULL_ARROW_QUANTILE);
    free(sizes);
    return size;
}

// Pixels between the arrows kept along one axis: for points on a grid, a whole number of its steps.
static double arrow_spacing(const PlotSeries *series, const double *values, Range range, double length) {
    double step = FARTHEST_ARROWS;
    for (size_t point = 1; point < series->count; point++) {
        double gap = fabs(series_value(series, values, point) - series_value(series, values, point - 1));
        gap *= length / (range.max - range.min);
        step = gap > TENTH_PIXEL && gap < step ? gap : step;
    }
    return step * ceil(CLOSEST_ARROWS / step);
}

static void path_arrows(Buffer *out, const PlotSeries *series, const Frame *frame) {
    Buffer found = {0};
    double spacing_x = arrow_spacing(series, series->x, frame->x, frame->box.width);
    double spacing_y = arrow_spacing(series, series->y, frame->y, frame->box.height);
    size_t count = find_spots(series, frame, spacing_x, spacing_y, &found);
    const Spot *spots = (const Spot *)found.data;
    double full_length = 0.9 * MIN(spacing_x, spacing_y);
    double full_size = full_arrow_size(series, spots, count);
    for (size_t i = 0; i < count; i++) {
        double size = arrow_size(series, &spots[i]);
        double across = series_value(series, series->u, spots[i].point) / size / (frame->x.max - frame->x.min);
        double up = series_value(series, series->v, spots[i].point) / size / (frame->y.max - frame->y.min);
        double angle = atan2(-up * frame->box.height, across * frame->box.width);
        if (isfinite(size) && isfinite(angle) && full_size > 0)
            path_arrow(out, spots[i].x, spots[i].y, angle, full_length * sqrt(MIN(size / full_size, 1)));
    }
    out->failed |= found.failed;
    buffer_free(&found);
}

// Leaves the path's data open.
static void begin_path(Buffer *out, const PlotSeries *series) {
    double opacity = series->opacity > 0 ? series->opacity : series->mark == PLOT_BAND ? BAND_OPACITY : 1;
    if (series->mark == PLOT_BAND) {
        buffer_printf(out, "<path fill=\"%s\" fill-opacity=\"%.2f\" d=\"", svg_colour(series->colour), opacity);
        return;
    }
    bool is_line = series->mark == PLOT_LINE || series->mark == PLOT_DASHED;
    double width =
        series->mark == PLOT_DOTS ? 2 * marker_radius(series) : weight_of(series) * (is_line ? LINE_WIDTH : THIN_WIDTH);
    buffer_printf(out, "<path fill=\"none\" stroke=\"%s\" stroke-width=\"%.2f\" stroke-opacity=\"%.2f\"%s d=\"",
                  svg_colour(series->colour), width, opacity,
                  series->mark == PLOT_DASHED ? " stroke-dasharray=\"5 5\"" : "");
}

void marks_draw(Buffer *out, const PlotSeries *series, const Frame *frame, size_t max_vertices) {
    if (series->count == 0)
        return;
    begin_path(out, series);
    if (series->mark == PLOT_LINE || series->mark == PLOT_DASHED)
        path_line(out, series, frame, max_vertices);
    else if (series->mark == PLOT_BAND)
        path_band(out, series, frame);
    else if (series->mark == PLOT_ARROWS)
        path_arrows(out, series, frame);
    else
        path_markers(out, series, frame, max_vertices / 2);
    buffer_puts(out, "\"/>\n");
}

void marks_draw_key(Buffer *out, const PlotSeries *series, Box box) {
    PlotSeries key = *series;
    key.count = 1;
    key.colour = key.colour == PLOT_WHITE ? PLOT_BLACK : key.colour;
    begin_path(out, &key);
    double x = box.left + box.width / 2, y = box.top + box.height / 2;
    if (key.mark == PLOT_LINE || key.mark == PLOT_DASHED) {
        svg_point(out, 'M', box.left, y);
        svg_point(out, 'l', box.width, 0);
    } else if (key.mark == PLOT_BAND) {
        buffer_printf(out, "M%.1f %.1fh%.1fv%.1fh%.1fZ", box.left, box.top, box.width, box.height, -box.width);
    } else if (key.mark == PLOT_ARROWS) {
        path_arrow(out, x, y, 0, box.width);
    } else {
        path_marker(out, key.mark, x, key.mark == PLOT_RUG ? y + RUG_HEIGHT / 2.0 : y, marker_radius(&key));
    }
    buffer_puts(out, "\"/>\n");
}
