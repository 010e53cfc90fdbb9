// Finds a periodic box from tracks that leave by one side and come back by the other.
#pragma once

#include "core/aether/tracks/tracks.h"

// Sets the period along each axis, and 0 where tracks do not wrap. False without memory.
bool periods_find(const Tracks *tracks, double box[TRACKS_MAX_DIMS]);
