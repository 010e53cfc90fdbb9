#include "core/aether/model/scales.h"

#include <math.h>

#include "core/aether/tracks/neighbours.h"
#include "core/aether/tracks/vectors.h"
#include "core/base/numbers.h"

enum { SPACING_SAMPLES = 10000 };

Part learning_part(const Tracks *tracks) {
    for (size_t frame = 0; frame < tracks->frame_count; frame++)
        if (tracks->frames[frame].part == PART_TRAIN)
            return PART_TRAIN;
    return PART_TEST;
}

// Counts rows and steps, and finds the centre and the spread. Returns the rows.
static size_t measure_extent(Scales *scales, const Tracks *tracks, Part part) {
    const int dims = tracks->dims;
    double rows = 0, spread = 0, moving = 0, speed = 0;
    for (const TrackFrame *frame = tracks->frames; frame < tracks->frames + tracks->frame_count; frame++) {
        if (frame->part != (int32_t)part)
            continue;
        scales->largest_frame = fmax(scales->largest_frame, frame->row_count);
        scales->crowd += (double)frame->row_count * frame->row_count;
        for (size_t row = frame->first_row; row < (size_t)frame->first_row + frame->row_count; row++) {
            const double *position = tracks->positions + row * dims, *velocity = tracks->velocities + row * dims;
            rows++;
            for (int d = 0; d < dims; d++) { // Welford's update, which a distant origin does not upset
                const double offset = position[d] - scales->centre[d];
                scales->centre[d] += offset / rows;
                spread += offset * (position[d] - scales->centre[d]);
            }
            moving += tracks_velocity_known(tracks, row);
            speed += vector_dot(velocity, velocity, dims);
            scales->samples += tracks->previous[row] != NO_ROW && tracks_velocity_known(tracks, tracks->previous[row]);
        }
    }
    scales->crowd /= fmax(rows, 1);
    scales->length = sqrt(spread / fmax(rows * dims, 1));
    scales->speed = sqrt(speed / fmax(moving, 1));
    return (size_t)rows;
}

typedef struct {
    float *positions;
    int32_t *nearest;
    void *scratch;
    double *distances;
    size_t count;
} Spacings;

static void add_spacings(Spacings *spacings, const Scales *scales, const Tracks *tracks, const TrackFrame *frame) {
    const size_t count = (size_t)frame->row_count, dims = (size_t)tracks->dims;
    const double *positions = tracks->positions + (size_t)frame->first_row * dims;
    for (size_t i = 0; i < count * dims; i++)
        spacings->positions[i] = (float)((positions[i] - scales->centre[i % dims]) / scales->length);
    if (!neighbours_find(spacings->positions, dims, count, tracks->dims, 1, spacings->nearest, spacings->scratch))
        return;
    for (size_t i = 0; i < count; i++) {
        const double distance =
            vector_distance(positions + spacings->nearest[i] * dims, positions + i * dims, (int)dims);
        if (distance > 0)
            spacings->distances[spacings->count++] = distance;
    }
}

// From frames spread evenly over the part's `rows`. False without memory.
static bool measure_spacing(Scales *scales, const Tracks *tracks, Part part, size_t rows) {
    const size_t largest = (size_t)scales->largest_frame;
    Arena arena = {0};
    Spacings spacings = {.positions = ARENA_NEW(&arena, float, largest *TRACKS_MAX_DIMS),
                         .nearest = ARENA_NEW(&arena, int32_t, largest),
                         .scratch = arena_alloc(&arena, 1, neighbours_scratch_bytes(largest)),
                         .distances = ARENA_NEW(&arena, double, SPACING_SAMPLES + largest)};
    const bool allocated = !arena.failed;
    size_t passed = 0, taken = 0;
    for (const TrackFrame *frame = tracks->frames; allocated && frame < tracks->frames + tracks->frame_count; frame++) {
        if (frame->part != (int32_t)part)
            continue;
        if (taken * rows <= passed * SPACING_SAMPLES) {
            add_spacings(&spacings, scales, tracks, frame);
            taken += (size_t)frame->row_count;
        }
        passed += (size_t)frame->row_count;
    }
    scales->spacing = spacings.count ? quantile(spacings.distances, spacings.count, 0.5) : scales->length;
    arena_free(&arena);
    return allocated;
}

static bool has_step(const Tracks *tracks, Part part) {
    for (const TrackFrame *frame = tracks->frames; frame < tracks->frames + tracks->frame_count; frame++)
        for (int32_t i = 0; frame->part == (int32_t)part && i < frame->row_count; i++)
            if (tracks->previous[frame->first_row + i] != NO_ROW)
                return true;
    return false;
}

bool scales_measure(Scales *scales, const Tracks *tracks, Error *error) {
    *scales = (Scales){.dims = tracks->dims,
                       .dt = tracks->dt,
                       .velocities_given = tracks->velocities_given,
                       .headings_given = tracks->headings != NULL,
                       .class_count = tracks->class_count,
                       .classes_numeric = tracks->classes_numeric};
    for (int c = 0; c < tracks->class_count; c++)
        scales->class_values[c] = tracks->class_values[c];
    const Part part = learning_part(tracks);
    const size_t rows = measure_extent(scales, tracks, part);
    if (!has_step(tracks, part))
        return FAIL(error, ERROR_INVALID,
                    "no object is in the training part for 2 frames in a row, so there is nothing to learn from: "
                    "give it more of the data, or longer tracks");
    if (!(scales->length > 0 && scales->speed > 0))
        return FAIL(error, ERROR_INVALID,
                    "no object moves in the training part: check the position and velocity columns");
    if (!measure_spacing(scales, tracks, part, rows))
        return FAIL_NO_MEMORY(error);
    return scales_valid(scales) ||
           FAIL(error, ERROR_INVALID, "the positions, velocities or times are too large or too small to work with");
}

bool scales_valid(const Scales *scales) {
    const double *numbers = (const double *)scales;
    for (size_t i = 0; i < SCALES_COUNT; i++)
        if (!isfinite(numbers[i]))
            return false;
    return (scales->dims == 1 || scales->dims == 2 || scales->dims == 3) && scales->dt > 0 && scales->length > 0 &&
           scales->speed > 0 && scales->spacing > 0 && scales->class_count >= 0 &&
           scales->class_count <= TRACKS_MAX_CLASSES;
}
