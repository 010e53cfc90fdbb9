// Heat maps and their colour bars.
#include <stdlib.h>

#include "api/formats/plot/marks.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

enum { MAX_CELLS_ACROSS = 100, LEVELS = 48, BAR_GAP = 14, BAR_WIDTH = 12, BAR_TICK_SPACING = 60, FILL_BYTES = 24 };

static const double TOP_QUANTILE = 0.97, OUTLIER_FACTOR = 1.5;

// The cells that are drawn: all of a small map, and evenly spaced ones of a large.
typedef struct {
    const PlotHeatMap *map;
    size_t columns, rows;
} Grid;

static double grid_value(const Grid *grid, size_t cell) {
    size_t row = (2 * (cell / grid->columns) + 1) * grid->map->rows / (2 * grid->rows);
    size_t column = (2 * (cell % grid->columns) + 1) * grid->map->columns / (2 * grid->columns);
    return grid->map->values[row * grid->map->columns + column];
}

static Range edges(double first, double last, size_t count) {
    double half_cell = count > 1 ? 0.5 * (last - first) / (double)(count - 1) : 0.5;
    return (Range){first - half_cell, last + half_cell};
}

void heat_map_extent(const PlotHeatMap *map, Range *x, Range *y) {
    *x = edges(map->x_first, map->x_last, map->columns);
    *y = edges(map->y_first, map->y_last, map->rows);
}

// Darker all the way from pale yellow to blue, but light enough for black arrows to show.
static void fill_of(size_t level, char fill[FILL_BYTES]) {
    static const double STOPS[][3] = {
        {253, 250, 214}, {204, 234, 182}, {134, 208, 190}, {84, 171, 204}, {78, 122, 196}};
    const size_t gaps = COUNT_OF(STOPS) - 1;
    double place = (double)(level * gaps) / LEVELS, part = place - floor(place);
    const double *from = STOPS[(size_t)place], *to = STOPS[(size_t)place + 1];
    unsigned colour = 0;
    for (size_t channel = 0; channel < 3; channel++)
        colour = colour << 8 | (unsigned)(from[channel] + part * (to[channel] - from[channel]));
    text_format(fill, FILL_BYTES, "fill=\"#%06x\"", colour);
}

static HeatScale choose_scale(const Grid *grid, double *scratch) {
    Range range = RANGE_EMPTY;
    size_t known = 0;
    for (size_t cell = 0; cell < grid->columns * grid->rows; cell++) {
        scratch[known] = grid_value(grid, cell);
        range_include(&range, scratch[known]);
        known += isfinite(scratch[known]) != 0;
    }
    if (grid->map->max > grid->map->min && isfinite(grid->map->max - grid->map->min))
        return (HeatScale){range_padded((Range){grid->map->min, grid->map->max}, 0), range.max > grid->map->max};
    double top = quantile(scratch, known, TOP_QUANTILE);
    bool exceeded = top > range.min && range.max - range.min > OUTLIER_FACTOR * (top - range.min);
    // From zero, or a nearly even magnitude would show its noise in full colour.
    return (HeatScale){range_padded((Range){MIN(range.min, 0), exceeded ? top : range.max}, 0), exceeded};
}

// One path for the cells of one level, so that their colour is written once.
static void draw_level(Buffer *out, const Grid *grid, const double *levels, size_t level, Box area) {
    char fill[FILL_BYTES];
    fill_of(level, fill);
    size_t before = out->size;
    buffer_printf(out, "<path %s d=\"", fill);
    size_t opened = out->size;
    double width = area.width / (double)grid->columns, height = area.height / (double)grid->rows;
    for (size_t cell = 0; cell < grid->columns * grid->rows; cell++) {
        if (levels[cell] != (double)level)
            continue;
        size_t column = cell % grid->columns, row = cell / grid->columns;
        double left = area.left + width * (double)column, bottom = area.top + area.height - height * (double)row;
        svg_point(out, 'M', left, bottom);
        svg_point(out, 'L', left + width, bottom);
        svg_point(out, 'L', left + width, bottom - height);
        svg_point(out, 'L', left, bottom - height);
    }
    if (out->size == opened)
        buffer_truncate(out, before);
    else
        buffer_puts(out, "\"/>\n");
}

HeatScale heat_map_draw(Buffer *out, const PlotHeatMap *map, const Frame *frame) {
    Grid grid = {map, MIN(map->columns, MAX_CELLS_ACROSS), MIN(map->rows, MAX_CELLS_ACROSS)};
    double *levels = calloc(grid.columns * grid.rows + 1, sizeof *levels);
    if (!levels) {
        out->failed = true;
        return (HeatScale){{0, 1}};
    }
    HeatScale scale = choose_scale(&grid, levels);
    for (size_t cell = 0; cell < grid.columns * grid.rows; cell++) {
        double level = floor(LEVELS * range_fraction(scale.range, grid_value(&grid, cell)));
        levels[cell] = isfinite(level) ? CLAMP(level, 0, LEVELS - 1) : NAN;
    }
    Range x, y;
    heat_map_extent(map, &x, &y);
    Box area = {frame_x(frame, x.min), frame_y(frame, y.max), frame_x(frame, x.max) - frame_x(frame, x.min),
                frame_y(frame, y.min) - frame_y(frame, y.max)};
    buffer_puts(out, "<g shape-rendering=\"crispEdges\">\n");
    for (size_t level = 0; level < LEVELS && isfinite(area.width + area.height); level++)
        draw_level(out, &grid, levels, level, area);
    buffer_puts(out, "</g>\n");
    free(levels);
    return scale;
}

void heat_map_draw_bar(Buffer *out, const PlotHeatMap *map, HeatScale scale, Box panel) {
    double tip = scale.exceeded ? BAR_WIDTH : 0; // a pointed end says that values go beyond it
    Box bar = {panel.left + panel.width + BAR_GAP, panel.top + tip, BAR_WIDTH, panel.height - tip};
    char fill[FILL_BYTES];
    for (size_t level = 0; level < LEVELS; level++) { // each covers the one before, which leaves no seams
        fill_of(level, fill);
        svg_rect(out, (Box){bar.left, bar.top, bar.width, bar.height * (1 - (double)level / LEVELS)}, fill);
    }
    if (scale.exceeded)
        buffer_printf(out, "<path %s d=\"M%.1f %.1fl%g %gl%g %gZ\"/>\n", fill, bar.left, bar.top, tip / 2, -tip,
                      tip / 2, tip);
    Ticks ticks = ticks_for(scale.range, bar.height, BAR_TICK_SPACING);
    double right = bar.left + bar.width, widest = 0;
    for (size_t i = 0; i < ticks.count; i++) {
        double y = bar.top + bar.height * (1 - ticks.fractions[i]);
        buffer_printf(out, "<path stroke=\"" SVG_INK "\" stroke-width=\".8\" d=\"M%.1f %.1fh3\"/>\n", right, y);
        svg_text(out, right + 6, y + TICK_FONT / 3.0, ticks.labels[i], (TextStyle){TICK_FONT});
        widest = MAX(widest, svg_text_width(ticks.labels[i], TICK_FONT));
    }
    svg_text(out, bar.left, panel.top - 6, ticks.note, (TextStyle){TICK_FONT});
    svg_text(out, right + widest + 10 + LABEL_FONT, panel.top + panel.height / 2, map->label,
             (TextStyle){LABEL_FONT, ALIGN_MIDDLE, panel.height, .upwards = true});
}
