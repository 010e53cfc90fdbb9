// Evenly spaced streamlines of a field on a heat map's grid, after Jobard and Lefer (1997).
#pragma once

#include "api/formats/plot.h"
#include "core/base/arena.h"

// `field` is [rows][columns][2], and NaN where it is not known. Each line has an arrowhead half way. The series' points
// live in `arena`.
PlotSeries streamlines_trace(const PlotHeatMap *map, const double *field, Arena *arena);
