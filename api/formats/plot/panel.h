// One panel of a figure: its ranges, axes and contents.
#pragma once

#include "api/formats/plot/axis.h"

// The largest frame that fits, with its labels, in a cell of the figure. Its box is at most `height` high.
Frame panel_frame(const PlotPanel *panel, double left, double top, double width, double height);

// Where the next row of panels can begin.
double panel_bottom(const PlotPanel *panel, const Frame *frame);

void panel_draw(Buffer *out, const PlotPanel *panel, const Frame *frame);
