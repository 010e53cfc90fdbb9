#include "core/aether/inference/space.h"

#include <string.h>

#include "core/aether/tracks/box.h"
#include "core/base/numbers.h"

enum { SAMPLE_ROWS = 100000, NEAREST_PAIRS = 4000000, LEAST_NEAREST = 3000 };
static const double OUTERMOST = 0.001;    // the share of positions that may lie beyond each end of the space
static const double NEAR_APPROACH = 0.01; // the share of objects whose nearest neighbour is closer than `closest`
// Approaches ten times rarer are hardly closer where there is a hard core. Its wall lies some such steps further in.
static const double WALL_MARGIN = 3, HIGHEST_WALL = 0.95;
static const double TRIMMED = 0.95;          // typical sizes are cut to this quantile, so that jumps do not count
static const double DIFFERENCE_MATCH = 0.02; // velocities within this share of a frame's change are just differences

// A row, and the rows before and after it that the segments hold.
typedef struct {
    int32_t before, row, after;
    const TrackFrame *frame;
} Triplet;

typedef struct {
    const Tracks *tracks;
    Triplet *triplets;
    size_t count;
    double *values; // scratch [count × dims]
} Sample;

static bool take_sample(Sample *sample, const Segments *segments, Arena *arena) {
    const Tracks *tracks = sample->tracks;
    const size_t every = divide_up(segments->rows + 1, SAMPLE_ROWS) | 1, most = segments->rows / every + 1;
    sample->triplets = ARENA_NEW(arena, Triplet, most);
    sample->values = ARENA_NEW(arena, double, most *AXES);
    size_t seen = 0;
    for (const Segment *segment = segments->items; !arena->failed && segment < segments->items + segments->count;
         segment++)
        for (size_t at = segment->counted; at < segment->end; at++) {
            const TrackFrame *frame = &tracks->frames[at];
            for (int32_t row = frame->first_row; row < frame->first_row + frame->row_count; row++)
                if (seen++ % every == 0)
                    sample->triplets[sample->count++] =
                        (Triplet){at > segment->first ? tracks->previous[row] : NO_ROW, row,
                                  at + 1 < segment->end ? tracks->next[row] : NO_ROW, frame};
        }
    return !arena->failed;
}

static double trimmed_rms(double *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        values[i] = fabs(values[i]);
    const double most = quantile(values, count, TRIMMED);
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += square(most > 0 ? fmin(values[i], 2 * most) : values[i]);
    return count > 0 ? sqrt(sum / (double)count) : 0;
}

static void measure_extent(const Sample *sample, Space *space) {
    const Tracks *tracks = sample->tracks;
    double variance = 0;
    for (int axis = 0; axis < space->dims; axis++) {
        for (size_t i = 0; i < sample->count; i++)
            sample->values[i] = tracks->positions[(size_t)sample->triplets[i].row * space->dims + axis];
        const double box = tracks->box[axis], low = quantile(sample->values, sample->count, OUTERMOST);
        const double high = box > 0 ? low + box : quantile(sample->values, sample->count, 1 - OUTERMOST);
        double sum = 0, squares = 0;
        for (size_t i = 0; i < sample->count; i++) {
            const double above = CLAMP(sample->values[i], low, high) - low;
            sum += above / (double)sample->count;
            squares += square(above) / (double)sample->count;
        }
        space->origin[axis] = low + (box > 0 ? box / 2 : sum);
        space->low[axis] = low - space->origin[axis];
        space->high[axis] = high - space->origin[axis];
        variance += (box > 0 ? box * box / 12 : squares - sum * sum) / space->dims;
    }
    space->length = variance > 0 ? sqrt(variance) : 1;
    for (int axis = 0; axis < space->dims; axis++) {
        space->box[axis] = tracks->box[axis] / space->length;
        space->low[axis] = fmin(space->low[axis] / space->length, -1e-3);
        space->high[axis] = fmax(space->high[axis] / space->length, 1e-3);
    }
}

static void offset_between(const Tracks *tracks, int32_t from, int32_t to, double *offset) {
    memset(offset, 0, AXES * sizeof *offset);
    box_offset(tracks->box, tracks->dims, tracks->positions + (size_t)from * tracks->dims,
               tracks->positions + (size_t)to * tracks->dims, offset);
}

// The typical size of a weighted sum of the step before a row, the step after, and its velocity and the next, in a
// frame.
static double combination(const Sample *sample, double before, double after, double velocity, double next_velocity) {
    const Tracks *tracks = sample->tracks;
    size_t count = 0;
    for (const Triplet *one = sample->triplets; one < sample->triplets + sample->count; one++) {
        if ((before != 0 && one->before == NO_ROW) || ((after != 0 || next_velocity != 0) && one->after == NO_ROW))
            continue;
        const int32_t later = one->after == NO_ROW ? one->row : one->after;
        double back[AXES], ahead[AXES];
        offset_between(tracks, one->before == NO_ROW ? one->row : one->before, one->row, back);
        offset_between(tracks, one->row, later, ahead);
        for (size_t axis = 0, dims = (size_t)tracks->dims; axis < dims; axis++) {
            const double given = velocity == 0 ? 0
                                               : velocity * tracks->velocities[one->row * dims + axis] +
                                                     next_velocity * tracks->velocities[later * dims + axis];
            sample->values[count++] = before * back[axis] + after * ahead[axis] + given * tracks->dt;
        }
    }
    return trimmed_rms(sample->values, count);
}

// Backward, forward and central differences repeat the positions, noise and all, so they are no further observation.
static bool velocities_inform(const Sample *sample, double change) {
    static const double DIFFERENCES[][2] = {{1, 0}, {0, 1}, {0.5, 0.5}};
    const double bend = combination(sample, -1, 1, 0, 0), jerk = combination(sample, 1, -1, -1, 1);
    for (size_t i = 0; i < COUNT_OF(DIFFERENCES); i++)
        if (combination(sample, DIFFERENCES[i][0], DIFFERENCES[i][1], -1, 0) <
            DIFFERENCE_MATCH * fmin(bend, i == 2 ? jerk : bend))
            return false;
    return change > 0;
}

static void measure_motion(const Sample *sample, TrackScales *scales) {
    const Tracks *tracks = sample->tracks;
    Space *space = &scales->space;
    const double change = tracks->velocities_given ? combination(sample, 0, 0, -1, 1) : 0;
    scales->velocities_inform = tracks->velocities_given && velocities_inform(sample, change);
    scales->step = combination(sample, 0, 1, 0, 0) / space->length;
    scales->step = scales->step > 0 ? scales->step : 1e-3;
    scales->bend = (scales->velocities_inform ? change : combination(sample, -1, 1, 0, 0)) / space->length;
    scales->bend = scales->bend > 0 ? fmax(scales->bend, 1e-6 * scales->step) : scales->step;
    space->speed = scales->step;
    space->force = scales->bend;
    double starts = 0;
    for (const Triplet *one = sample->triplets; one < sample->triplets + sample->count; one++) {
        double ahead[AXES];
        offset_between(tracks, one->row, one->after == NO_ROW ? one->row : one->after, ahead);
        for (int axis = 0; axis < space->dims; axis++)
            space->mean_velocity[axis] += ahead[axis] / space->length / (double)sample->count;
        starts += tracks->previous[one->row] == NO_ROW;
        scales->crowd += one->frame->row_count / (double)sample->count;
    }
    scales->track_frames = (double)sample->count / fmax(starts, 1);
}

static void measure_distances(const Sample *sample, TrackScales *scales) {
    Space *space = &scales->space;
    const size_t every = (size_t)((double)sample->count * fmin(scales->crowd / NEAREST_PAIRS, 1.0 / LEAST_NEAREST)) + 1;
    double farthest = 0, periodic = 0;
    size_t count = 0;
    for (size_t i = 0; i < sample->count; i += every) {
        const Triplet *one = &sample->triplets[i];
        double nearest = INFINITY;
        for (int32_t row = one->frame->first_row; row < one->frame->first_row + one->frame->row_count; row++) {
            double offset[AXES];
            offset_between(sample->tracks, one->row, row, offset);
            const double squared = dot(offset, offset);
            nearest = squared > 0 && squared < nearest ? squared : nearest;
            farthest = MAX(farthest, squared);
        }
        if (nearest < INFINITY)
            sample->values[count++] = sqrt(nearest) / space->length;
    }
    if (count == 0)
        return;
    for (int axis = 0; axis < space->dims; axis++)
        periodic = fmax(periodic, space->box[axis]);
    space->closest = quantile(sample->values, count, NEAR_APPROACH);
    const double rarest = quantile(sample->values, count, NEAR_APPROACH / 10);
    space->wall = CLAMP(rarest - WALL_MARGIN * (space->closest - rarest), 0, HIGHEST_WALL * rarest);
    // A law may reach further than any minimum image.
    space->diameter =
        fmax(1.1 * sqrt(farthest) / space->length, fmax(fmin(periodic, 5 * space->closest), 2 * space->closest));
    space->closest = fmax(space->closest, 1e-4 * space->diameter);
}

static void measure_times(const Tracks *tracks, const Segments *segments, Space *space) {
    double first = INFINITY, last = -INFINITY;
    for (const Segment *segment = segments->items; segment < segments->items + segments->count; segment++) {
        first = fmin(first, tracks_seconds(tracks, segment->first) / space->dt);
        last = fmax(last, tracks_seconds(tracks, segment->end - 1) / space->dt);
    }
    space->start = first < last ? first : 0;
    space->duration = first < last ? last - first : 1;
}

// Two classes are opposites unless their numbers say otherwise.
static void describe_classes(const Tracks *tracks, Space *space) {
    space->class_count = MAX(tracks->class_count, 1);
    space->group_count = MIN(space->class_count, MAX_GROUPS);
    const double largest = fmax(fabs(tracks->class_values[0]), fabs(tracks->class_values[space->class_count - 1]));
    for (int c = 0; c < space->class_count; c++) {
        space->group[c] = c * space->group_count / space->class_count;
        if (space->class_count == 2)
            space->contrast[c] = 2 * c - 1;
        else if (space->class_count > 2 && tracks->classes_numeric)
            space->contrast[c] = tracks->class_values[c] / largest;
    }
}

bool track_scales_measure(TrackScales *scales, const Tracks *tracks, const Segments *segments) {
    *scales = (TrackScales){.space = {.dims = tracks->dims, .order = 2, .dt = tracks->dt}};
    Arena arena = {0};
    Sample sample = {.tracks = tracks};
    const bool ok = take_sample(&sample, segments, &arena);
    if (ok) {
        measure_extent(&sample, &scales->space);
        measure_motion(&sample, scales);
        measure_distances(&sample, scales);
        measure_times(tracks, segments, &scales->space);
        describe_classes(tracks, &scales->space);
    }
    arena_free(&arena);
    return ok;
}
