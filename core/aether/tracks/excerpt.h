// Small parts of some tracks, to keep with a job and to draw.
#pragma once

#include "core/aether/tracks/split.h"
#include "core/aether/tracks/survey.h"

// Copies as many of the windows as the limits allow, evenly spread, with just the frames they need.
// Each is forecast and scored in the copy exactly as in the whole. `windows` is thinned to those kept, and `copied`
// gets their places in the copy, in its arena.
bool excerpt_windows(Tracks *copy, Windows *copied, const Tracks *tracks, Windows *windows, Error *error);

enum { EXCERPT_ROWS = 400000, MOST_SCENE_ROWS = 2000000 };

// Copies the start of each scene's longest run of frames: `most` frames or, where that would be too many rows, as few
// as `least`. Where even those are too many, it copies evenly spread scenes.
bool excerpt_scenes(Tracks *copy, const Tracks *tracks, int least, int most, Error *error);

// Lines to draw, inside the box.
typedef struct {
    size_t count;
    double *points; // [count][dims]; a point of NaNs ends each track
} Sketch;

// A few thousand points of whole tracks, picked evenly. False without memory.
bool excerpt_sketch(Sketch *sketch, const Tracks *tracks, FrameRange range, Arena *arena);
