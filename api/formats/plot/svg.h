// The few SVG elements that figures share. Sizes are in pixels, with y downwards.
#pragma once

#include "api/formats/plot.h"

#define SVG_INK "#222"

enum { TICK_FONT = 12, LABEL_FONT = 13 };

typedef struct {
    double left, top, width, height;
} Box;

typedef enum { ALIGN_START, ALIGN_MIDDLE, ALIGN_END } Align;

typedef struct {
    double size;
    Align align;
    double max_width; // longer text ends in an ellipsis; 0 for no limit
    bool bold, faint, upwards;
} TextStyle;

const char *svg_colour(PlotColour colour);

// A generous estimate, since the viewer picks the font.
double svg_text_width(const char *text, double size);

// Writes nothing for NULL. (x, y) is on the baseline.
void svg_text(Buffer *out, double x, double y, const char *text, TextStyle style);

// A path command with one point, to a tenth of a pixel.
void svg_point(Buffer *out, char command, double x, double y);

// A rectangle with these further attributes.
void svg_rect(Buffer *out, Box box, const char *attributes);
