// Ranges, and round-numbered ticks for them at any scale and offset.
#pragma once

#include <math.h>

#include "api/formats/plot/svg.h"

typedef struct {
    double min, max;
} Range;

#define RANGE_EMPTY ((Range){INFINITY, -INFINITY})

// Ignores a value that is not finite.
void range_include(Range *range, double value);

// Widens it by this fraction at each end. An empty or zero-width range becomes one that can be drawn.
Range range_padded(Range range, double fraction);

static inline double range_fraction(Range range, double value) {
    return (value - range.min) / (range.max - range.min);
}

enum { MAX_TICKS = 16, TICK_TEXT_BYTES = 64 };

typedef struct {
    size_t count;
    double fractions[MAX_TICKS]; // of the way along the range
    char labels[MAX_TICKS][TICK_TEXT_BYTES];
    char note[TICK_TEXT_BYTES]; // what the labels leave out, such as "×10⁻⁶ +1700000000"; or empty
} Ticks;

// Ticks about `spacing` pixels apart, on an axis `length` long.
Ticks ticks_for(Range range, double length, double spacing);

// A panel's place in the figure, and the data it shows.
typedef struct {
    Box box;
    Range x, y;
} Frame;

static inline double frame_x(const Frame *frame, double x) {
    return frame->box.left + frame->box.width * range_fraction(frame->x, x);
}

static inline double frame_y(const Frame *frame, double y) {
    return frame->box.top + frame->box.height * (1 - range_fraction(frame->y, y));
}
