// Makes tracks from rows in any order, or from dense arrays. Free the tracks after a failure too.
#pragma once

#include "core/aether/tracks/tracks.h"

// Which frames to keep, counted from 0 at the start of each scene. All zero keeps every frame.
typedef struct {
    const int64_t *frames; // ascending, or NULL for all
    size_t frame_count;
    int64_t every; // then each n-th of those
} Thinning;

// Steps of the source from one kept frame to the next.
int64_t thinning_stride(const Thinning *thinning);
bool thinning_keeps(const Thinning *thinning, int64_t frame);

// How many of a scene's first `frames` are kept.
size_t thinning_count(const Thinning *thinning, size_t frames);

typedef struct {
    const double *positions, *velocities, *headings; // the last two may be NULL; a heading may have any length
    const double *responses, *strengths;             // one number for each vector, or NULL
} TrackVectors;

// Those of the tracks' own rows that were given.
TrackVectors tracks_vectors(const Tracks *tracks);

// Borrowed columns with finite values. Optional ones may be NULL.
typedef struct {
    size_t count;
    int dims;
    const double *times;
    double time_scale;      // seconds per unit of `times`
    const int32_t *objects; // from 0
    const int32_t *scenes;  // from 0, optional
    TrackVectors vectors;   // [count][dims]
    const double *classes;  // optional
    bool classes_numeric;
} TrackRows;

// Two rows of one object that fall in the same frame.
typedef struct {
    bool found;
    size_t first, second;
} RepeatedRows;

// A frame is the commonest step between an object's times, which may be jittered or rounded. When no object is
// seen at two times there are no frames, and `dt` is 0.
bool tracks_from_rows(Tracks *tracks, const TrackRows *rows, const Thinning *thinning, RepeatedRows *repeated,
                      Error *error);

// Borrowed arrays. An object is absent from a frame where its position holds a NaN.
typedef struct {
    size_t scenes, frames, objects;
    int dims;
    double dt;
    TrackVectors vectors;  // [scenes][frames][objects][dims]
    const double *classes; // [scenes][objects], or NULL
} TrackArrays;

// `index` counts through scenes, frames and objects.
bool track_arrays_present(const TrackArrays *arrays, size_t index);

bool tracks_from_arrays(Tracks *tracks, const TrackArrays *arrays, const Thinning *thinning, Error *error);

// The steps that every source shares: allocate, add each frame and then its rows in order, finish.
typedef struct {
    size_t scenes, frames, rows; // at most
    int dims;
    double dt;
    bool velocities, headings, responses, strengths;
} TracksShape;

// With room for these vectors, and as yet for no row.
TracksShape tracks_shape_for(const TrackVectors *vectors, int dims, double dt);

bool tracks_allocate(Tracks *tracks, const TracksShape *shape, Error *error);

// Gives the tracks the distinct ones among `values`, NaN aside, as their classes. Before any row is added.
bool tracks_set_classes(Tracks *tracks, const double *values, size_t count, bool numeric, Error *error);
// The same from classes already distinct and ascending.
void tracks_copy_classes(Tracks *tracks, const double *values, int count, bool numeric);

void tracks_add_frame(Tracks *tracks, int32_t scene_id, int64_t number, double time);

// Returns the row, for the caller to fill its vectors.
size_t tracks_add_row(Tracks *tracks, int32_t object, double class_value);
void tracks_set_vectors(Tracks *tracks, size_t row, const TrackVectors *vectors, size_t index);

// Links the rows of each track, and takes backward differences unless velocities are given.
void tracks_finish(Tracks *tracks);

// Puts finished tracks in a box, and takes their differences again. Without `corner`, it lies round the tracks.
void tracks_set_box(Tracks *tracks, const double *box, const double *corner);

// Makes tracks_seconds count from each scene's start when times are dates, or when no time is common to all scenes.
void tracks_choose_clocks(Tracks *tracks, bool dated);
