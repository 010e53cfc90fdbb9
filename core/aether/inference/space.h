// The scales of some tracks.
#pragma once

#include "core/aether/inference/segments.h"

typedef struct {
    Space space;            // of order 2
    double step, bend;      // the typical first and second difference of a coordinate, which are `force` at each order
    double crowd;           // the objects that share a frame, on average over objects
    double track_frames;    // the mean length of a track
    bool velocities_inform; // they are given, and are more than differences of the positions
} TrackScales;

// Reads the segments alone. False without memory.
bool track_scales_measure(TrackScales *scales, const Tracks *tracks, const Segments *segments);
