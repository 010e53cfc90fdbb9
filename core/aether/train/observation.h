// What can be read straight off the tracks: accelerations, and how near objects come.
#pragma once

#include "core/aether/scales.h"
#include "core/aether/tracks/vectors.h"

// An object's mean acceleration between two velocities, and the state that it best belongs to.
typedef struct {
    double position[TRACKS_MAX_DIMS], velocity[TRACKS_MAX_DIMS], acceleration[TRACKS_MAX_DIMS];
} Observation;

// Names a frame for seeding. Its index would not do: that depends on what the test part of earlier scenes holds.
static inline uint64_t frame_key(const Tracks *tracks, size_t frame) {
    return ((uint64_t)tracks->frames[frame].scene << 32) + (uint64_t)tracks->frames[frame].number;
}

// How many frames before its own an observation reads.
static inline int observation_reach(const Tracks *tracks) {
    return tracks->velocities_given ? 1 : 2;
}

// The observation that ends at `row`. False when the track is too young.
static inline bool observation_at(const Tracks *tracks, size_t row, Observation *seen) {
    const int32_t before = tracks->previous[row];
    if (before == NO_ROW || !tracks_velocity_known(tracks, before))
        return false;
    const int dims = tracks->dims;
    *seen = (Observation){0};
    for (int d = 0; d < dims; d++) {
        double p0 = tracks->positions[before * dims + d], p1 = tracks->positions[row * dims + d];
        double v0 = tracks->velocities[before * dims + d], v1 = tracks->velocities[row * dims + d];
        double bend = (v1 - v0) * tracks->dt / 12; // from the chord to the mean position along the arc
        seen->position[d] = tracks->velocities_given ? (p0 + p1) / 2 - bend : p0 + bend;
        seen->velocity[d] = (v0 + v1) / 2;
        seen->acceleration[d] = (v1 - v0) / tracks->dt;
    }
    return true;
}

typedef struct {
    double *distances; // [objects]; infinite for one that is alone
    float *positions;
    int32_t *indices; // [objects] of the nearest, within the frame
    void *scratch;
} NearestOther;

// For frames of up to `objects` objects.
NearestOther nearest_other_create(size_t objects, Arena *arena);

// Sets the distance from each object in a frame to the nearest other. Of the scales, reads the centre and the length.
void nearest_other_measure(const NearestOther *nearest, const Tracks *tracks, size_t frame, const Scales *scales);

// From 0 to 1: how much of the acceleration of object i, just measured, can be put down to a field and not a neighbour.
static inline double nearest_other_room(const NearestOther *nearest, size_t i, const Scales *scales) {
    const double room = fmin(1, nearest->distances[i] / scales->spacing);
    return room * room;
}
