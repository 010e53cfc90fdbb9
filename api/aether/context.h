// What queries need beside a model, so that they never need the dataset. Its size is bounded whatever the data's.
#pragma once

#include "api/aether/source.h"
#include "core/aether/tracks/excerpt.h"

typedef struct {
    Arena arena;
    json_t *labels;      // as in Source
    Survey survey;       // of the training part
    Sketch sketch;       // the same
    double pair_span[2]; // the distances seen between neighbours
    Tracks tracks;       // the frames of the test windows that are kept
    Windows windows;
    int32_t *test_scenes;   // [windows] each one's scene, counted from the first of the test part
    size_t *first_forecast; // [windows + 1] offsets in `forecasts`
    double *forecasts;      // the best model's positions, [predict][rows][dims] for each window; NULL until scored
} Context;

// Keeps what fits of the test windows, and thins `windows` to those. Free the context after a failure too.
bool context_build(Context *context, const Source *source, Windows *windows, int neighbours, Error *error);
void context_free(Context *context);

void context_write(Buffer *out, const Context *context);

typedef enum { CONTEXT_SURVEY, CONTEXT_WINDOWS, CONTEXT_FORECASTS } ContextDepth;

// Reads as far as `depth`: the later parts are much the larger.
bool context_read(Context *context, Bytes bytes, const Scales *scales, Horizon horizon, ContextDepth depth,
                  Error *error);
