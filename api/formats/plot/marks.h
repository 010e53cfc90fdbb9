// Drawing a panel's contents. However many points there are, each series gets only so many vertices.
#pragma once

#include "api/formats/plot/axis.h"

static inline double series_value(const PlotSeries *series, const double *values, size_t point) {
    return values[point * (series->stride ? series->stride : 1)];
}

void marks_draw(Buffer *out, const PlotSeries *series, const Frame *frame, size_t max_vertices);

// A sample of the series' mark for the legend.
void marks_draw_key(Buffer *out, const PlotSeries *series, Box box);

// The parts of marks_draw, which append to a path's data.
void path_line(Buffer *out, const PlotSeries *series, const Frame *frame, size_t max_vertices);
void path_band(Buffer *out, const PlotSeries *series, const Frame *frame);

// The outer edges of a heat map's cells.
void heat_map_extent(const PlotHeatMap *map, Range *x, Range *y);

// The values that the colours span. A few far larger ones, as near a point source, lie above it.
typedef struct {
    Range range;
    bool exceeded;
} HeatScale;

HeatScale heat_map_draw(Buffer *out, const PlotHeatMap *map, const Frame *frame);
void heat_map_draw_bar(Buffer *out, const PlotHeatMap *map, HeatScale scale, Box panel);
