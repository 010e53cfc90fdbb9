// The train, validation and test parts, and the windows that forecasts are made in.
#pragma once

#include "core/aether/tracks/tracks.h"

enum { DEFAULT_OBSERVE = 8, DEFAULT_PREDICT = 12 };

// Sets each frame's part, in order: whole scenes where there are enough, else each scene's time. `sizes` are fractions
// that sum to 1 at most, or counts of scenes (of frames, when they add up to more than there are scenes). What is
// left over gets PART_COUNT, and is not used.
bool tracks_split(Tracks *tracks, const double sizes[PART_COUNT], bool *by_scene, Error *error);

// Splits each scene's time again, into short stretches that take turns, so that a field that changes is learned at all
// times. A test stretch has at least `forecast` frames.
void tracks_split_in_stretches(Tracks *tracks, const double sizes[PART_COUNT], int forecast);

// Drops the classes that the training part lacks, since even their number would shape the model. Their rows get the
// most similar class that is left. Returns how many rows that was.
size_t tracks_keep_trained_classes(Tracks *tracks);

double split_total(const double sizes[PART_COUNT]);
bool split_is_counts(const double sizes[PART_COUNT]);

// Whether there are enough scenes, or else enough frames in a scene, for these sizes.
bool split_fits(const double sizes[PART_COUNT], size_t scenes, size_t frames, Error *error);

typedef struct {
    int observe, predict; // frames seen, the origin included, and frames forecast after it
} Horizon;

// A window's targets all lie in one part; what it observes may lie in an earlier one. Everyone in its origin frame is
// an input, and at least one of them is scored.
typedef struct {
    Horizon horizon;
    size_t count;
    int32_t *origins; // [count] the last observed frame, ascending
} Windows;

// Every window of a part. False without memory.
bool windows_find(Windows *windows, const Tracks *tracks, Part part, Horizon horizon, Arena *arena);

// The order of origins, for bsearch.
int compare_origins(const void *a, const void *b);

// Keeps at most `most`, evenly spread.
void windows_thin(Windows *windows, size_t most);

// The same, until the origin frames hold about `rows` rows in all. Keeps at least one.
void windows_thin_to_rows(Windows *windows, const Tracks *tracks, size_t rows);

// Whether a row of a window's origin frame is present throughout, with a known velocity, and so is scored.
bool window_scores(const Tracks *tracks, Horizon horizon, int32_t row);
size_t window_scored_count(const Tracks *tracks, Horizon horizon, size_t origin);

// The most frames that can be forecast in a part after observing `observe`: from 0 up to `most`.
int longest_forecast(const Tracks *tracks, Part part, int observe, int most);

typedef struct {
    size_t scenes, frames, objects, windows; // an object counts once in each scene
} PartCensus;

// False without memory.
bool split_census(PartCensus *census, const Tracks *tracks, Part part, Horizon horizon);
