// Lays out, copies and draws the paths of a search. Each call notes a lack of memory in `shooting->failed`.
#pragma once

#include "core/pinn/fit/shooting.h"

// Where nodes come from: a curve for each run, and where that shows nothing, these levels.
typedef struct {
    const PinnCurve *curves; // [run_count], or NULL
    const double *levels;    // [freedom]
} Guide;

void path_free(Path *path);
void path_copy(Shooting *shooting, Path *to, const Path *from);

// Segments of about `length` over all of each run. Their nodes stand at rows of data, and come from the guide.
void path_lay(Shooting *shooting, Path *path, const double *parameters, const Guide *guide, double length);

// Makes a path of one segment for each run end at this time from the anchor.
void path_set_reach(const Shooting *shooting, Path *path, double reach);

// Adds nodes until no segment magnifies a change to its start by more than `growth`. They come from the guide, or
// without one from the path's own curve.
void path_divide(Shooting *shooting, Path *path, const Guide *guide, double growth);

// Drops the nodes that are not needed to keep that growth.
void path_join(Shooting *shooting, Path *path, double growth);

// The curve of one run over its domain, as far as it can be continued. NULL without memory.
PinnNetwork *path_draw(Shooting *shooting, const Path *path, int run, PinnObstacle *obstacle);

// The distance that the measured states travel, in units of their sizes; without data, that of all over their peak.
double path_travel(Shooting *shooting, const Path *path);

// Whether two paths have much the same components at each run's anchor.
bool path_starts_alike(const Shooting *shooting, const Path *a, const Path *b);
