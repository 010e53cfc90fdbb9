// Makes tracks from rows in any order, or from dense arrays.
#pragma once

#include "core/aether/tracks.h"

// Which frames to keep, counted from 0 at the start of each scene. All zero keeps every frame.
typedef struct {
    const int64_t *frames; // ascending, or NULL for all
    size_t frame_count;
    int64_t every; // then each n-th of those
} Thinning;

// Steps of the source from one kept frame to the next.
int64_t thinning_stride(const Thinning *thinning);
bool thinning_keeps(const Thinning *thinning, int64_t frame);

// Borrowed columns with finite values. Optional ones may be NULL.
typedef struct {
    size_t count;
    int dims;
    const double *times;
    double time_scale;     // seconds per unit of `times`
    const int32_t *objects; // from 0
    const int32_t *scenes;  // from 0, optional
    const double *positions, *velocities, *headings; // [count][dims]; the last two are optional
    const double *classes;                           // optional
    bool classes_numeric;
} TrackRows;

// Two rows of one object that fall in the same frame.
typedef struct {
    bool found;
    size_t first, second;
} RepeatedRows;

// A frame is the commonest step between an object's times, which may be jittered or rounded.
bool tracks_from_rows(Tracks *tracks, const TrackRows *rows, const Thinning *thinning, RepeatedRows *repeated,
                      Error *error);

// Borrowed arrays. An object is absent from a frame where its position holds a NaN.
typedef struct {
    size_t scenes, frames, objects;
    int dims;
    double dt;
    const double *positions, *velocities, *headings; // [scenes][frames][objects][dims]; the last two may be NULL
    const double *classes;                           // [scenes][objects], or NULL
} TrackArrays;

bool tracks_from_arrays(Tracks *tracks, const TrackArrays *arrays, const Thinning *thinning, Error *error);
