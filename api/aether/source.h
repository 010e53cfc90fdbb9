// A job's tracks, from whichever source its spec names: checked at submission, then loaded and split.
#pragma once

#include "api/aether/spec.h"

// What can be told of the tracks without loading them. Counts are upper bounds, after thinning.
typedef struct {
    int dims;
    size_t rows, frames, largest_frame;
    size_t scenes, scene_frames; // exact, or 0 where unknown
    size_t loading_bytes;        // needed for a while to read a dataset, beside the tracks
} SourceOutline;

typedef struct {
    Tracks tracks;
    // What the user calls things: lists under "objects", "scenes" and "classes", by index, and "axes". An absent list
    // means that the indices, or the class values, are the names.
    json_t *labels;
    size_t rows_read, rows_skipped; // before thinning; for lack of a value
    size_t rows_reclassed;          // of a class that the training part lacks
    bool split_by_scene;
} Source;

// Loads the tracks, refuses ones that cannot be used, and splits them. Free the source after a failure too.
// Only a simulation needs the team.
bool source_load(Source *source, const JobInput *input, Team *team, Error *error);
void source_free(Source *source);

// Replaces AUTO by the defaults.
Horizon horizon_or_default(Horizon horizon);

// The same, or by less where the test tracks are shorter. The error names the longest that fits.
bool source_fit_horizon(const Tracks *tracks, Horizon *horizon, Error *error);

// Each kind of dataset. The outlines check the spec against the dataset's summary.
bool table_tracks_outline(json_t *spec, const json_t *summary, SourceOutline *outline, Error *error);
bool table_tracks_load(Source *source, const JobInput *input, const Thinning *thinning, Error *error);
bool npz_tracks_outline(const json_t *summary, const Thinning *thinning, SourceOutline *outline, Error *error);
bool npz_tracks_load(Source *source, const JobInput *input, const Thinning *thinning, Error *error);

// The outline of scenes that all have the same frames and objects.
SourceOutline dense_outline(size_t scenes, size_t frames, size_t objects, int dims, const Thinning *thinning);

// Of `count` values from `first` on. True for NULL.
bool all_finite(const double *values, size_t first, size_t count);

// Refuses values that are infinite, or missing for an object that is present. The error has no pointer.
bool check_track_arrays(const TrackArrays *arrays, Error *error);
