// Figures as SVG. Describe one with these structs, which only borrow, and write it. Whatever is left zero gets a good
// default. All text is escaped, and the file stays small however many points there are.
#pragma once

#include "core/base/buffer.h"

typedef enum {
    PLOT_LINE,    // through (x, y) in order; a NaN lifts the pen, so one series can hold many tracks
    PLOT_DASHED,  // the same, dashed
    PLOT_DOTS,    // a filled marker at each (x, y)
    PLOT_CIRCLES, // an open one
    PLOT_RUG,     // a tick at each x along the bottom edge, as for collocation points; no y
    PLOT_BAND,    // the area from y up to y_high, over ascending x
    PLOT_ARROWS,  // (u, v) centred on each (x, y); lengths go as the root of the size, so weak ones show too
} PlotMark;

// Okabe and Ito's palette, which colour-blind readers can tell apart, and neutrals.
typedef enum {
    PLOT_BLUE,
    PLOT_ORANGE,
    PLOT_GREEN,
    PLOT_RED,
    PLOT_PURPLE,
    PLOT_SKY,
    PLOT_BLACK,
    PLOT_GREY,
    PLOT_WHITE,
} PlotColour;
enum { PLOT_HUES = PLOT_BLACK }; // colour series i with i % PLOT_HUES

typedef struct {
    PlotMark mark;
    PlotColour colour;
    const char *label; // in the legend, unless NULL
    size_t count;
    const double *x, *y;
    const double *y_high; // PLOT_BAND
    const double *u, *v;  // PLOT_ARROWS
    size_t stride;        // doubles from one point to the next, in every array; 0 means 1
    double weight;        // times the usual line width or marker size; 0 means 1
    double opacity;       // 0 means the mark's usual one
    bool no_fit;          // leave it out when choosing the axes' ranges, and clip it
} PlotSeries;

// Coloured cells under the series, with a colour bar.
typedef struct {
    const double *values; // [rows][columns], row 0 at y_first; NaN is left blank
    size_t columns, rows;
    double x_first, x_last, y_first, y_last; // centres of the outermost cells
    const char *label;                       // beside the colour bar
    double max, min; // the ends of the colour bar, for maps that must share one; equal ends fit the values
} PlotHeatMap;

typedef struct {
    const char *label;
    double min, max; // equal (as when both are 0): fit the data
} PlotAxis;

typedef struct {
    const char *title;
    PlotAxis x, y;
    bool equal_aspect;        // a unit is as long on both axes, as on a map
    const PlotSeries *series; // drawn in order
    size_t series_count;
    const PlotHeatMap *heat_map; // or NULL
} PlotPanel;

typedef struct {
    const char *title, *subtitle;
    const PlotPanel *panels; // row by row; one legend, of the distinct labels, serves them all
    size_t panel_count;
    size_t columns;      // panels side by side; 0 means 1
    double panel_height; // in pixels; 0 picks one
    double width;        // of the whole figure, in pixels, at least 600; 0 means 800
} Plot;

// Appends a whole SVG document. A lack of memory sets `out->failed`.
void plot_write(Buffer *out, const Plot *plot);
