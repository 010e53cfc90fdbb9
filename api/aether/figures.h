// The figures of plot.svg.
#pragma once

#include "api/aether/plane.h"
#include "api/formats/plot.h"

enum { CAPTION_SIZE = 160 };

typedef struct {
    char text[CAPTION_SIZE];
} Caption;

// The name of a force or, with further lengths in it, a potential; with its unit where the file gives enough.
Caption force_caption(const LoadedJob *loaded, const char *name, int lengths);

// The job's name, if it has one.
const char *figure_title(const LoadedJob *loaded, const char *otherwise);

// Writes the figure under a subtitle that says what it shows, and what the verdict holds against it. `query` and
// `plane` may be NULL.
void figure_write(Buffer *out, const LoadedJob *loaded, const FieldQuery *query, const Plane *plane, Plot plot);

PlotSeries track_lines(const Sketch *sketch, const int axes[2], int dims);
PlotPanel map_panel(const LoadedJob *loaded, const int axes[2], const char *title, const PlotSeries *series,
                    size_t count);

// The field, its error or its potential, as the URL's `map` says: over a plane, and along the line of 1-D tracks.
bool plot_maps(Buffer *out, const FieldQuery *query, Plane plane, Error *error);
bool plot_profile(Buffer *out, const FieldQuery *query, Plane plane, Error *error);

bool plot_pair_law(Buffer *out, LoadedJob *loaded, Error *error);
