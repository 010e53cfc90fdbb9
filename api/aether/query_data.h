// What queries need beside a model, so that they never need the dataset. The daemon stores it as the job's context.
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
} QueryData;

// Keeps what fits of the test windows, and thins `windows` to those. Free the data after a failure too.
bool query_data_build(QueryData *data, const Source *source, const json_t *spec, const AetherSettings *settings,
                      const Scales *scales, Windows *windows, Error *error);
void query_data_free(QueryData *data);

// The most frames of a scene that a model reads its dynamic field from.
int query_data_scene_frames(const AetherSettings *settings);

void query_data_write(Buffer *out, const QueryData *data);

// The large parts, which are read only when asked for. Forecasts need the windows.
typedef enum {
    QUERY_DATA_WINDOWS = 1,
    QUERY_DATA_FORECASTS = 2,
    QUERY_DATA_SCENES = 4,
    QUERY_DATA_OBJECTS = 8
} QueryDataPart;

bool query_data_read(QueryData *data, Bytes bytes, const Scales *scales, Horizon horizon, unsigned parts, Error *error);
