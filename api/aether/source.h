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

typedef enum { SPLIT_BY_SCENE, SPLIT_BY_TIME, SPLIT_IN_STRETCHES, SPLIT_NONE } SplitKind;

typedef struct {
    Tracks tracks;
    // What the user calls things: lists under "objects", "scenes" and "classes", by index, and "axes". An absent list
    // means that the indices, or the class values, are the names. Where known, also "length_unit", "time_unit", the
    // "time_origin" of dates, and the "response_scale" and "strength_scale" that those columns were divided by.
    json_t *labels;
    bool dated;                     // the times are dates or clock times
    size_t rows_read, rows_skipped; // before thinning; for lack of a value
    size_t rows_reclassed;          // of a class that the training part lacks
    SplitKind split;
} Source;

// Loads the tracks, refuses ones that cannot be used, and splits them. They follow the `conventions` of a trained
// model, unless those are NULL. Free the source after a failure too. Only a simulation needs the team.
bool source_load(Source *source, const JobInput *input, const json_t *conventions, Team *team, Error *error);
void source_free(Source *source);

// A new object of what other tracks must follow to mean the same to a model: the classes, and the factors' scales.
json_t *source_conventions(const Source *source);

// ---- Each kind of dataset. The outlines check the spec against the dataset's summary. ----

bool table_tracks_outline(json_t *spec, const json_t *summary, SourceOutline *outline, Error *error);
bool table_tracks_load(Source *source, const json_t *spec, const JobDataset *dataset, const Thinning *thinning,
                       Error *error);
bool npz_tracks_outline(const json_t *summary, const Thinning *thinning, SourceOutline *outline, Error *error);
bool npz_tracks_load(Source *source, const json_t *spec, const JobDataset *dataset, const Thinning *thinning,
                     Error *error);

// The outline of scenes that all have the same frames and objects.
SourceOutline dense_outline(size_t scenes, size_t frames, size_t objects, int dims, const Thinning *thinning);

// Of `count` values from `first` on. True for NULL.
bool all_finite(const double *values, size_t first, size_t count);

// Refuses values that are infinite, or missing for an object that is present. The error has no pointer.
bool check_track_arrays(const TrackArrays *arrays, Error *error);

// ---- Several datasets ----

// Says which of the spec's datasets an error is about, when there are several. Returns false.
bool source_blame_dataset(const json_t *spec, const JobDataset *dataset, size_t index, Error *error);

// Makes one source of those that the spec's datasets gave, whose classes it changes.
bool sources_merge(Source *merged, Source *parts, const JobInput *input, Error *error);

// A new list of the classes' labels, by index.
json_t *source_classes(const Source *source);

// Makes these the classes, which must include the source's own. They go by their values if all are numbers, and
// otherwise by their place in the list.
bool source_set_classes(Source *source, json_t *classes, Error *error);
