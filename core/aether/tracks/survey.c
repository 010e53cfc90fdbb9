#include "core/aether/tracks/survey.h"

#include <stdlib.h>
#include <string.h>

#include "core/aether/tracks/box.h"
#include "core/aether/tracks/neighbours.h"
#include "core/aether/tracks/vectors.h"
#include "core/base/numbers.h"
#include "core/base/random.h"

enum { REACH_NEIGHBOURS = 16, CLUSTER_ROUNDS = 20, CANDIDATE_VELOCITIES = 64 };
static const double REACH_FACTOR = 2.5;  // times the usual distance to the last of REACH_NEIGHBOURS
static const double LEAST_REACH = 0.07;  // of the data's width: objects that stand still must not shrink it to nothing
static const double STANDING = 0.3;      // of the RMS speed
static const double LEAST_SHARE = 0.2;   // of moving states, for a second velocity to be worth showing
static const double ALIKE_COSINE = 0.7;  // two velocities closer in direction than this are one
static const double NEAR_VELOCITY = 0.5; // of the RMS speed
static const double REST_SHARE = 0.5;    // rest is usual with this share of the states near the commonest velocity
static const double TIGHT_VELOCITY = 0.9, LOOSE_VELOCITY = 2; // reach in velocity, as a multiple of speed

typedef struct {
    double position[TRACKS_MAX_DIMS];
    size_t row;
} Pick;

static int compare_picks(const void *a, const void *b) {
    const Pick *left = a, *right = b;
    int order = compare_doubles(left->position, right->position);
    return order ? order : (left->row > right->row) - (left->row < right->row);
}

// Reservoir sampling; a fixed stride could fall on the same object of every frame.
static size_t pick_rows(const Tracks *tracks, FrameRange range, Pick *picks) {
    Random random = random_seeded(0, 0);
    size_t seen = 0;
    for (const TrackFrame *frame = tracks->frames + range.first; frame < tracks->frames + range.end; frame++)
        for (int32_t index = 0; frame_range_holds(range, frame) && index < frame->row_count; index++) {
            size_t row = (size_t)frame->first_row + index;
            if (!tracks_velocity_known(tracks, row))
                continue;
            size_t slot = seen < SURVEY_MAX_STATES ? seen : random_below(&random, seen + 1);
            if (slot < SURVEY_MAX_STATES)
                picks[slot].row = row;
            seen++;
        }
    size_t count = MIN(seen, SURVEY_MAX_STATES);
    for (size_t i = 0; i < count; i++) {
        memcpy(picks[i].position, tracks->positions + picks[i].row * tracks->dims,
               (size_t)tracks->dims * sizeof(double));
        box_wrap(tracks->box, tracks->corner, tracks->dims, picks[i].position);
    }
    qsort(picks, count, sizeof *picks, compare_picks);
    return count;
}

// Each point's distance to the last of its `wanted` neighbours. There are two points or more.
static void neighbour_distances(const double *points, size_t count, int dims, size_t wanted, double *to_last,
                                Arena *scratch) {
    float *offsets = ARENA_NEW(scratch, float, count *dims);
    int32_t *nearest = ARENA_NEW(scratch, int32_t, count * wanted);
    void *tree = arena_alloc(scratch, neighbours_scratch_bytes(count), 1);
    if (scratch->failed)
        return;
    double extent = 0;
    for (size_t i = 0; i < count * dims; i++)
        extent = fmax(extent, fabs(points[i] - points[i % dims]));
    for (size_t i = 0; extent > 0 && i < count * dims; i++)
        offsets[i] = (float)((points[i] - points[i % dims]) / extent);
    size_t found = neighbours_find(offsets, (size_t)dims, count, dims, wanted, nearest, tree);
    for (size_t i = 0; i < count; i++)
        to_last[i] = vector_distance(points + i * dims, points + (size_t)nearest[(i + 1) * found - 1] * dims, dims);
}

static double measure_reach(const Survey *survey, Arena *scratch) {
    double *to_last = ARENA_NEW(scratch, double, survey->count), width = 0;
    if (!to_last || survey->count < 2)
        return 0;
    neighbour_distances(survey->positions, survey->count, survey->dims, REACH_NEIGHBOURS, to_last, scratch);
    for (int axis = 0; axis < survey->dims; axis++)
        width = fmax(width, survey_quantile(survey, axis, 0.95) - survey_quantile(survey, axis, 0.05));
    return fmax(REACH_FACTOR * quantile(to_last, survey->count, 0.5), LEAST_REACH * width);
}

bool survey_take(Survey *survey, const Tracks *tracks, FrameRange range, Arena *arena) {
    Arena scratch = {0};
    Pick *picks = ARENA_NEW(&scratch, Pick, SURVEY_MAX_STATES);
    size_t count = picks ? pick_rows(tracks, range, picks) : 0, dims = (size_t)tracks->dims;
    *survey = (Survey){tracks->dims, count, ARENA_NEW(arena, double, count *dims),
                       ARENA_NEW(arena, double, count *dims), ARENA_NEW(arena, uint8_t, count)};
    memcpy(survey->box, tracks->box, sizeof survey->box);
    memcpy(survey->corner, tracks->corner, sizeof survey->corner);
    for (size_t i = 0; !arena->failed && i < count; i++) {
        memcpy(survey->positions + i * dims, picks[i].position, dims * sizeof(double));
        memcpy(survey->velocities + i * dims, tracks->velocities + picks[i].row * dims, dims * sizeof(double));
        survey->classes[i] = tracks->classes[picks[i].row];
    }
    if (!arena->failed)
        survey->reach = measure_reach(survey, &scratch);
    bool ok = !arena->failed && !scratch.failed;
    arena_free(&scratch);
    return ok;
}

double survey_quantile(const Survey *survey, int axis, double fraction) {
    double *values = malloc((survey->count + 1) * sizeof *values);
    for (size_t i = 0; values && i < survey->count; i++)
        values[i] = survey->positions[i * survey->dims + axis];
    double result = values ? quantile(values, survey->count, fraction) : NAN;
    free(values);
    return result;
}

static double mean_square_speed(const Survey *survey) {
    double sum = 0;
    for (size_t i = 0; i < survey->count * survey->dims; i++)
        sum += survey->velocities[i] * survey->velocities[i];
    return sum / (double)MAX(survey->count, 1);
}

typedef struct {
    double mean[TRACKS_MAX_DIMS];
    double count;
} Cluster;

// Sorts moving states by the side of `divide` that their velocity points to, and averages each side.
static void split_velocities(const Survey *survey, const double *divide, double slowest, Cluster sides[2]) {
    sides[0] = sides[1] = (Cluster){0};
    for (size_t i = 0; i < survey->count; i++) {
        const double *velocity = survey->velocities + i * survey->dims;
        if (vector_dot(velocity, velocity, survey->dims) <= slowest * slowest)
            continue;
        Cluster *side = &sides[vector_dot(velocity, divide, survey->dims) < 0];
        side->count++;
        for (int axis = 0; axis < survey->dims; axis++)
            side->mean[axis] += (velocity[axis] - side->mean[axis]) / side->count;
    }
}

// Two-means on directions.
size_t survey_dominant_velocities(const Survey *survey, double velocities[SURVEY_MAX_VELOCITIES][TRACKS_MAX_DIMS]) {
    int dims = survey->dims;
    double slowest = STANDING * sqrt(mean_square_speed(survey)), divide[TRACKS_MAX_DIMS] = {1, 0.5, 0.25};
    Cluster sides[2];
    for (int round = 0; round < CLUSTER_ROUNDS; round++) {
        split_velocities(survey, divide, slowest, sides);
        for (int axis = 0; sides[0].count > 0 && sides[1].count > 0 && axis < dims; axis++)
            divide[axis] = sides[0].mean[axis] / vector_norm(sides[0].mean, dims) -
                           sides[1].mean[axis] / vector_norm(sides[1].mean, dims);
    }
    const Cluster *major = &sides[sides[1].count > sides[0].count], *minor = &sides[major == sides];
    memcpy(velocities[0], major->mean, sizeof major->mean);
    memcpy(velocities[1], minor->mean, sizeof minor->mean);
    if (major->count == 0)
        return 0;
    double alike = ALIKE_COSINE * vector_norm(major->mean, dims) * vector_norm(minor->mean, dims);
    bool distinct = vector_dot(major->mean, minor->mean, dims) < alike;
    return distinct && minor->count >= LEAST_SHARE * (major->count + minor->count) ? 2 : 1;
}

static double count_near_velocity(const Survey *survey, const double *velocity, double reach_squared) {
    double count = 0;
    for (size_t i = 0; i < survey->count; i++)
        count += squared_distance(survey->velocities + i * survey->dims, velocity, survey->dims) <= reach_squared;
    return count;
}

void survey_usual_velocity(const Survey *survey, double velocity[TRACKS_MAX_DIMS]) {
    memset(velocity, 0, TRACKS_MAX_DIMS * sizeof *velocity);
    double reach_squared = NEAR_VELOCITY * NEAR_VELOCITY * mean_square_speed(survey);
    double most = count_near_velocity(survey, velocity, reach_squared) / REST_SHARE;
    for (size_t i = 0; i < survey->count; i += divide_up(survey->count, CANDIDATE_VELOCITIES)) {
        const double *candidate = survey->velocities + i * survey->dims;
        double count = count_near_velocity(survey, candidate, reach_squared);
        if (count > most) {
            most = count;
            memcpy(velocity, candidate, (size_t)survey->dims * sizeof *velocity);
        }
    }
}

static size_t first_beyond(const Survey *survey, double x) {
    size_t low = 0, high = survey->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (survey->positions[middle * survey->dims] < x)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// The states near one, each weighted down to 0 at the edge of its reach in place and in velocity.
static double weigh_near(const Survey *survey, SupportRule rule, double typical_square, const double *position,
                         const double *velocity) {
    int dims = survey->dims;
    double reach_squared = survey->reach * survey->reach, weight = 0;
    size_t end = first_beyond(survey, position[0] + survey->reach);
    for (size_t i = first_beyond(survey, position[0] - survey->reach); i < end && weight < rule.enough; i++) {
        double apart = squared_distance(survey->positions + i * dims, position, dims);
        if (apart >= reach_squared || (rule.class_index >= 0 && survey->classes[i] != rule.class_index))
            continue;
        const double *seen = survey->velocities + i * dims;
        double factor = rule.velocity == VELOCITY_TIGHT ? TIGHT_VELOCITY : LOOSE_VELOCITY;
        double allowed = factor * factor * MAX(typical_square, vector_dot(seen, seen, dims));
        double unlike = squared_distance(seen, velocity, dims);
        if (rule.velocity == VELOCITY_ANY)
            weight += 1 - apart / reach_squared;
        else if (unlike < allowed)
            weight += (1 - apart / reach_squared) * (1 - unlike / allowed);
    }
    return weight;
}

void survey_support(const Survey *survey, SupportRule rule, size_t count, const double *positions,
                    const double *velocities, double *support) {
    double typical_square = mean_square_speed(survey);
    for (size_t i = 0; i < count; i++) {
        double position[TRACKS_MAX_DIMS];
        memcpy(position, positions + i * survey->dims, (size_t)survey->dims * sizeof *position);
        box_wrap(survey->box, survey->corner, survey->dims, position);
        double weight = weigh_near(survey, rule, typical_square, position, velocities + i * survey->dims);
        support[i] = weight / (weight + 1);
    }
}
