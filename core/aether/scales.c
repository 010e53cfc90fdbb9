#include "core/aether/scales.h"

#include <math.h>

#include "core/aether/train/hidden_classes.h"
#include "core/aether/train/observation.h"
#include "core/base/numbers.h"
#include "core/base/random.h"

enum { MOST_SAMPLES = 30000 }; // for each quantile

#define LEAST_CHANGE 1e-4    // of the speed in a frame: the typical acceleration of objects that never turn
#define LAG_SIGNIFICANCE 3.0 // standard errors, roughly

// Accelerations are compared over the time in which they change the speed by this share, up to LONGEST_GAP frames.
#define BENDING_CHANGE 0.15
#define LONGEST_GAP 8
#define FAINT_SHARE 0.1     // of the typical acceleration; below it, rounding may be all there is
#define CLEAN_ROUGHNESS 0.1 // of the smoothest tenth: close encounters are rough in any data
#define CLEAN_IMBALANCE 0.2 // of the best tenth of kicks; chance gives 0.6, and 0.3 in single file
#define LEAST_COLLISIONS 20
#define LAWFUL_ROUGHNESS 0.2 // of the smoothest tenth of accelerations over several frames; walkers give 0.3 or more
#define WIDEST_SPAN 32       // frames
#define LEAST_SPANS 300      // fewer could be smooth by chance

// Numbers from the training part, taken from one frame in `stride`.
typedef struct {
    const Tracks *tracks;
    size_t stride, count, capacity;
    double *values;
    int span; // in frames, for measures that take one
} Sampler;

static bool sampled(const Sampler *sampler, size_t frame) {
    // At random, since an even stride could keep to one moment of each scene.
    Random random = random_seeded(0, frame_key(sampler->tracks, frame));
    return sampler->tracks->frames[frame].part == PART_TRAIN && random_below(&random, sampler->stride) == 0;
}

static void sampler_add(Sampler *sampler, double value) {
    if (sampler->count < sampler->capacity)
        sampler->values[sampler->count++] = value;
}

// A number about the track that ends at `row`, or NaN where there is none.
typedef double RowMeasure(const Sampler *sampler, const Scales *scales, int32_t row);

static void sample_rows(Sampler *sampler, const Scales *scales, RowMeasure *measure) {
    const Tracks *tracks = sampler->tracks;
    sampler->count = 0;
    for (size_t f = 0; f < tracks->frame_count; f++)
        for (int32_t i = 0, count = sampled(sampler, f) ? tracks->frames[f].row_count : 0; i < count; i++) {
            const double value = measure(sampler, scales, tracks->frames[f].first_row + i);
            if (!isnan(value))
                sampler_add(sampler, value);
        }
}

// Counts rows and steps, and finds the centre and the spread. Returns the training rows.
static size_t measure_extent(Scales *scales, const Tracks *tracks) {
    const int dims = tracks->dims;
    double rows = 0, spread = 0, moving = 0, speed = 0;
    for (const TrackFrame *frame = tracks->frames; frame < tracks->frames + tracks->frame_count; frame++) {
        if (frame->part != PART_TRAIN)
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

static double acceleration_at(const Sampler *sampler, const Scales *scales, int32_t row) {
    const Tracks *tracks = sampler->tracks;
    Observation seen;
    return observation_at(tracks, row, &seen) ? vector_norm(seen.acceleration, (int)scales->dims) : NAN;
}

static void measure_acceleration(Scales *scales, Sampler *sampler) {
    double sum = 0, squares = 0;
    sample_rows(sampler, scales, acceleration_at);
    for (size_t i = 0; i < sampler->count; i++) {
        sum += sampler->values[i] / (double)sampler->count;
        squares += sampler->values[i] * sampler->values[i] / (double)sampler->count;
    }
    // The mean takes over when most objects coast or stand still.
    const double typical = fmax(quantile(sampler->values, sampler->count, 0.5), sum / 2);
    scales->acceleration = fmax(typical, LEAST_CHANGE * scales->speed / scales->dt);
    scales->strongest = fmax(quantile(sampler->values, sampler->count, 1), scales->acceleration);
    scales->agitation = sqrt(squares) * scales->dt / scales->speed;
}

static double lasting_square_at(const Sampler *sampler, const Scales *scales, int32_t row) {
    const Tracks *tracks = sampler->tracks;
    Observation seen, before;
    return observation_at(tracks, row, &seen) && observation_at(tracks, tracks->previous[row], &before)
               ? vector_dot(seen.acceleration, before.acceleration, (int)scales->dims)
               : NAN;
}

static void measure_bending(Scales *scales, Sampler *sampler) {
    double mean = 0;
    sample_rows(sampler, scales, lasting_square_at);
    for (size_t i = 0; i < sampler->count; i++)
        mean += sampler->values[i] / (double)sampler->count;
    scales->bending = sqrt(fmax(mean, 0)) * scales->dt / scales->speed;
}

// How far an acceleration is from the mean of those some frames on either side, as a share of it.
static double roughness_at(const Sampler *sampler, const Scales *scales, int32_t row) {
    const Tracks *tracks = sampler->tracks;
    // Where objects mostly settle, the typical acceleration would give the few strong ones far too long.
    const double strength = fmax(scales->acceleration, acceleration_at(sampler, scales, row));
    const int gap = (int)CLAMP(BENDING_CHANGE * scales->speed / (strength * scales->dt), 1, LONGEST_GAP);
    Observation seen[3];
    for (int k = 0; k < 3; k++, row = tracks_follow(tracks, row, -gap))
        if (row == NO_ROW || !observation_at(tracks, row, &seen[k]))
            return NAN;
    double between[TRACKS_MAX_DIMS];
    for (int d = 0; d < TRACKS_MAX_DIMS; d++)
        between[d] = (seen[0].acceleration[d] + seen[2].acceleration[d]) / 2;
    const double size = vector_norm(seen[1].acceleration, TRACKS_MAX_DIMS);
    return size > FAINT_SHARE * scales->acceleration
               ? vector_distance(between, seen[1].acceleration, TRACKS_MAX_DIMS) / size
               : NAN;
}

// Forces last long enough to bend a track. Noise and whim do not, even when a tracker has smoothed them.
static bool forces_are_smooth(const Scales *scales, Sampler *sampler) {
    sample_rows(sampler, scales, roughness_at);
    return sampler->count == 0 || quantile(sampler->values, sampler->count, 0.1) < CLEAN_ROUGHNESS;
}

// Like roughness_at, for accelerations taken from positions `span` frames apart, in which noise counts for less.
static double wide_roughness_at(const Sampler *sampler, const Scales *scales, int32_t row) {
    const Tracks *tracks = sampler->tracks;
    const double *at[5];
    for (size_t k = 0; k < COUNT_OF(at); k++, row = tracks_follow(tracks, row, -sampler->span)) {
        if (row == NO_ROW)
            return NAN;
        at[k] = tracks->positions + (size_t)row * tracks->dims;
    }
    double middle[TRACKS_MAX_DIMS] = {0}, between[TRACKS_MAX_DIMS] = {0};
    for (int d = 0; d < tracks->dims; d++) {
        middle[d] = at[1][d] - 2 * at[2][d] + at[3][d];
        between[d] = (at[0][d] - 2 * at[1][d] + 2 * at[2][d] - 2 * at[3][d] + at[4][d]) / 2;
    }
    const double size = vector_norm(middle, (int)scales->dims);
    return size > 0 ? vector_distance(between, middle, (int)scales->dims) / size : NAN;
}

// A tracker's noise fades over longer spans and leaves smooth forces. Whim is rough over any span.
static bool forces_are_smooth_under_noise(const Scales *scales, Sampler *sampler) {
    for (sampler->span = 1; sampler->span <= WIDEST_SPAN; sampler->span += 1 + sampler->span / 3) {
        sample_rows(sampler, scales, wide_roughness_at);
        if (sampler->count >= LEAST_SPANS && quantile(sampler->values, sampler->count, 0.1) < LAWFUL_ROUGHNESS)
            return true;
    }
    return false;
}

// By how many frames the velocities in the observation before `row` trail the positions.
static double velocity_lag_at(const Sampler *sampler, const Scales *scales, int32_t row) {
    const Tracks *tracks = sampler->tracks;
    const int dims = tracks->dims;
    const int32_t to = tracks->previous[row], from = tracks_follow(tracks, row, -2);
    Observation after, seen, before;
    if (from == NO_ROW || !observation_at(tracks, from, &before) || !observation_at(tracks, to, &seen) ||
        !observation_at(tracks, row, &after) || vector_norm(seen.acceleration, dims) == 0)
        return NAN;
    double excess[TRACKS_MAX_DIMS] = {0}; // of the step over the trapezoid rule with its correction for jerk
    for (int d = 0; d < dims; d++) {
        const double step = tracks->positions[(size_t)to * dims + d] - tracks->positions[(size_t)from * dims + d];
        excess[d] =
            (step / scales->dt - seen.velocity[d]) / scales->dt + (after.acceleration[d] - before.acceleration[d]) / 24;
    }
    return vector_dot(excess, seen.acceleration, dims) / vector_dot(seen.acceleration, seen.acceleration, dims);
}

// Velocities from a filter, from differences or from a staggered integrator were true a moment before their positions.
static void measure_velocity_lag(Scales *scales, Sampler *sampler) {
    sample_rows(sampler, scales, velocity_lag_at);
    const double lag = quantile(sampler->values, sampler->count, 0.5);
    const double spread =
        quantile(sampler->values, sampler->count, 0.75) - quantile(sampler->values, sampler->count, 0.25);
    if (fabs(lag) < 1 && fabs(lag) > LAG_SIGNIFICANCE * spread / sqrt((double)sampler->count))
        scales->velocity_lag = lag;
}

// Collisions are too brief to be smooth, but show their law all the same: nearest neighbours get equal and opposite
// kicks.
static bool collisions_are_clean(const Scales *scales, Sampler *sampler, NearestOther *nearest) {
    const Tracks *tracks = sampler->tracks;
    const int dims = tracks->dims;
    sampler->count = 0;
    for (size_t f = 0; f < tracks->frame_count; f++) {
        const TrackFrame *frame = &tracks->frames[f];
        if (!sampled(sampler, f) || frame->row_count < 2)
            continue;
        nearest_other_measure(nearest, tracks, f, scales);
        for (int32_t i = 0; i < frame->row_count; i++) {
            Observation seen, other;
            if (!observation_at(tracks, frame->first_row + i, &seen) ||
                !observation_at(tracks, frame->first_row + nearest->indices[i], &other))
                continue;
            const double size = vector_norm(seen.acceleration, dims);
            for (int d = 0; d < dims; d++)
                other.acceleration[d] += seen.acceleration[d];
            if (size > scales->acceleration)
                sampler_add(sampler, vector_norm(other.acceleration, dims) / size);
        }
    }
    return sampler->count >= LEAST_COLLISIONS && quantile(sampler->values, sampler->count, 0.1) < CLEAN_IMBALANCE;
}

static void measure_spacing(Scales *scales, Sampler *sampler, NearestOther *nearest) {
    const Tracks *tracks = sampler->tracks;
    sampler->count = 0;
    for (size_t f = 0; f < tracks->frame_count && sampler->count < sampler->capacity; f++) {
        if (!sampled(sampler, f))
            continue;
        nearest_other_measure(nearest, tracks, f, scales);
        for (int32_t i = 0; i < tracks->frames[f].row_count; i++)
            if (nearest->distances[i] > 0 && isfinite(nearest->distances[i]))
                sampler_add(sampler, nearest->distances[i]);
    }
    scales->spacing = sampler->count ? quantile(sampler->values, sampler->count, 0.5) : scales->length;
    scales->closest = sampler->count ? quantile(sampler->values, sampler->count, 0.01) : scales->length;
}

static bool measure_motion(Scales *scales, const Tracks *tracks, size_t rows, Arena *arena) {
    const size_t largest = (size_t)scales->largest_frame, enough = MAX(MOST_SAMPLES, 16 * largest);
    Sampler sampler = {tracks, divide_up(rows, enough), .capacity = MIN(rows, 4 * enough)};
    sampler.values = ARENA_NEW(arena, double, sampler.capacity);
    NearestOther nearest = nearest_other_create(largest, arena);
    if (arena->failed)
        return false;
    measure_acceleration(scales, &sampler);
    measure_bending(scales, &sampler);
    scales->noisy = !forces_are_smooth(scales, &sampler) && !collisions_are_clean(scales, &sampler, &nearest);
    scales->lawful = !scales->noisy || forces_are_smooth_under_noise(scales, &sampler);
    if (tracks->velocities_given && !scales->noisy)
        measure_velocity_lag(scales, &sampler);
    measure_spacing(scales, &sampler, &nearest);
    if (tracks->class_count == 0 && !scales->noisy)
        scales->classes_hidden = hidden_classes_found(tracks, scales, arena);
    return !arena->failed;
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
    const size_t rows = measure_extent(scales, tracks);
    if (scales->samples == 0)
        return FAIL(error, ERROR_INVALID,
                    "no object is in the training part for %d frames in a row, so there is nothing to learn from: "
                    "give it more of the data, or longer tracks",
                    observation_reach(tracks) + 1);
    if (!(scales->length > 0 && scales->speed > 0))
        return FAIL(error, ERROR_INVALID,
                    "no object moves in the training part: check the position and velocity columns");
    Arena arena = {0};
    const bool measured = measure_motion(scales, tracks, rows, &arena);
    arena_free(&arena);
    if (!measured)
        return FAIL_NO_MEMORY(error);
    return scales_valid(scales) ||
           FAIL(error, ERROR_INVALID, "the positions, velocities or times are too large or too small to work with");
}

bool scales_valid(const Scales *scales) {
    const double *numbers = (const double *)scales;
    for (size_t i = 0; i < SCALES_COUNT; i++)
        if (!isfinite(numbers[i]))
            return false;
    return (scales->dims == 2 || scales->dims == 3) && scales->dt > 0 && scales->length > 0 && scales->speed > 0 &&
           scales->acceleration > 0 && scales->strongest > 0 && scales->spacing > 0 && scales->class_count >= 0 &&
           scales->class_count <= TRACKS_MAX_CLASSES;
}
