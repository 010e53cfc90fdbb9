#include "core/aether/train/observation.h"

#include <math.h>

#include "core/aether/tracks/neighbours.h"

NearestOther nearest_other_create(size_t objects, Arena *arena) {
    NearestOther nearest = {.distances = ARENA_NEW(arena, double, objects)};
    nearest.positions = ARENA_NEW(arena, float, TRACKS_MAX_DIMS *objects);
    nearest.indices = ARENA_NEW(arena, int32_t, objects);
    nearest.scratch = arena_alloc(arena, 1, neighbours_scratch_bytes(objects));
    return nearest;
}

void nearest_other_measure(const NearestOther *nearest, const Tracks *tracks, size_t frame, const Scales *scales) {
    const size_t count = tracks->frames[frame].row_count, dims = tracks->dims;
    const double *positions = tracks->positions + tracks->frames[frame].first_row * dims;
    for (size_t i = 0; i < count * dims; i++)
        nearest->positions[i] = (float)((positions[i] - scales->centre[i % dims]) / scales->length);
    const bool alone =
        !neighbours_find(nearest->positions, dims, count, tracks->dims, 1, nearest->indices, nearest->scratch);
    for (size_t i = 0; i < count; i++)
        nearest->distances[i] =
            alone ? INFINITY
                  : vector_distance(positions + nearest->indices[i] * dims, positions + i * dims, tracks->dims);
}
