// What queries need beside a model, so that they never need the dataset.
#pragma once

#include "api/aether/source.h"
#include "core/aether/tracks/excerpt.h"

// A row of the table of objects.
enum {
    OBJECT_SCENE,
    OBJECT_ID,
    OBJECT_RESPONSE,
    OBJECT_RESPONSE_ERROR,
    OBJECT_STRENGTH,
    OBJECT_STRENGTH_ERROR,
    OBJECT_FIELDS
};

typedef struct {
    Arena arena;
    json_t *labels; // as in Source
    Survey survey;  // with the box
    Sketch sketch;
    double pair_span[2]; // the distances seen between neighbours, for a model that does not know them
    double time_span[2]; // of tracks_seconds

    Tracks tracks; // the frames of the test windows that are kept
    Windows windows;
    int32_t *test_scenes;   // [windows] only from 0.1.0, whose queries count scenes from the first of the test part
    size_t *first_forecast; // [windows + 1] offsets in `forecasts`
    double *forecasts;      // the best model's positions, [predict][rows][dims] for each window; NULL until scored

    Tracks scenes;           // some frames of each scene, for a dynamic field that is not simulated
    double first_test_scene; // its id

    size_t object_count;
    double *objects; // [object_count][OBJECT_FIELDS], with the scene's id; NULL until the job has finished
} Context;

// Keeps what fits of the test windows, and thins `windows` to those. Free the context after a failure too.
bool context_build(Context *context, const Source *source, const json_t *spec, const AetherSettings *settings,
                   const Scales *scales, Windows *windows, Error *error);
void context_free(Context *context);

// The most frames of a scene that a model reads its dynamic field from.
int context_scene_frames(const AetherSettings *settings);

void context_write(Buffer *out, const Context *context);

// The large parts, which are read only when asked for. Forecasts need the windows.
typedef enum { CONTEXT_WINDOWS = 1, CONTEXT_FORECASTS = 2, CONTEXT_SCENES = 4, CONTEXT_OBJECTS = 8 } ContextPart;

bool context_read(Context *context, Bytes bytes, const Scales *scales, Horizon horizon, unsigned parts, Error *error);
