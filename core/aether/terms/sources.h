// Point sources: Σ q d / (|d|² + a²)^(3/2), with d the offset from each source.
#pragma once

#include "core/aether/terms/term.h"

// A source's weights.
enum { SOURCE_STRENGTH, SOURCE_CORE, SOURCE_PLACE, SOURCE_WEIGHTS = SOURCE_PLACE + AXES, MAX_SOURCES = 64 };

// Beyond `count` the strengths are 0 and the cores 1, so that whole vectors can be read.
typedef struct {
    int count;
    double strength[MAX_SOURCES], core_squared[MAX_SOURCES], place[AXES][MAX_SOURCES];
} PointSources;

// As a term's forward and design.
typedef struct {
    void (*forward)(const PointSources *sources, const Space *space, const Body *body, bool slopes, Force *force);
    void (*design)(const PointSources *sources, const Space *space, const Body *body, double *rows, size_t stride);
} SourceKernels;

ISA_DECLARE(SourceKernels, source_kernels);
