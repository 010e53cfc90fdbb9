// What the correction of forecasts works on: the objects of some origin frames, and the forces' forecasts of them.
#pragma once

#include "core/aether/forecast/baselines.h"
#include "core/aether/inference/forces.h"

// What is known of an object at the origin, in the data's units. Axes past the tracks' own hold zeros.
typedef struct {
    double place[TRACKS_MAX_DIMS];                // wrapped into the box
    double heading[TRACKS_MAX_DIMS];              // from the heading column, or else zero
    double velocities[MAX_LAGS][TRACKS_MAX_DIMS]; // the latest first; the oldest known stands in for older ones
    // From 0 when it stands to 1 when it moves. It scales the learned parts: people and cars that stand tend to stay.
    double mobility;
    int class_index;
    bool whole;  // all the lags are known; only such objects are corrected
    int targets; // steps for which the truth is known, in a whole one
} Subject;

typedef struct {
    int dims, steps, lags;
    bool velocities_given; // false takes backward differences, whatever the tracks hold
    double standing_speed; // at which the mobility is a half
} CaseShape;

// Paths are [count][steps][dims], each position less that at the origin.
typedef struct {
    CaseShape shape;
    size_t count, frame_count;
    size_t *first; // [frame_count + 1] each frame's first subject
    Subject *subjects;
    double *forces, *blended; // the forces' forecast, and that once blended
    double *truth;
    double scatter; // the summed distance of one random future from the forces' forecast, over the targets
} Cases;

static inline size_t path_size(const CaseShape *shape) {
    return (size_t)shape->steps * (size_t)shape->dims;
}

// Where a step of a subject's path starts.
static inline size_t path_at(const CaseShape *shape, size_t subject, int step) {
    return subject * path_size(shape) + (size_t)step * (size_t)shape->dims;
}

// Makes room for these many. The arena may be measuring.
Cases cases_create(CaseShape shape, size_t subjects, size_t frames, Arena *arena);

// Sets the subjects from `first` on to the objects of frame `origin`, with no targets. `positions`
// [steps][objects][dims] is the forces' forecast after `observe` frames.
void cases_describe(const Cases *cases, size_t first, const Tracks *tracks, size_t origin, int observe,
                    const double *positions);

typedef struct {
    const Forces *forces;
    const Tracks *tracks;
    CaseShape shape;
    int observe;
    Part part;
    size_t positions; // about the most to observe and forecast; past that, frames are an even sample
} CaseRequest;

// The frames of a part in which some whole subject has a target; there may be none. False without memory.
bool cases_gather(Cases *cases, const CaseRequest *request, Team *team, Arena *arena);

// The subjects of both, with their blended paths and their truth, in no frames. False without memory.
bool cases_join(Cases *joined, const Cases *a, const Cases *b, Arena *arena);

// The summed distance from the truth over all the targets, of these paths.
double cases_miss(const Cases *cases, const double *paths);
size_t cases_target_count(const Cases *cases);

// How many independent stretches of track the cases are worth, and at least 1: overlapping forecasts count once.
double cases_stretches(const Cases *cases);

// The learned parts of the correction give a path by its values at a few steps, and are linear in between.
enum { KNOTS = 6 };

static inline int knot_count(int steps) {
    return steps < KNOTS ? steps : KNOTS;
}

// From 0.
static inline int knot_step(int steps, int knot) {
    return (knot + 1) * steps / knot_count(steps) - 1;
}

// Adds `factor` times the path through these knots [knot_count][stride].
void path_add_knots(const CaseShape *shape, const float *knots, int stride, double factor, double *path);

// The transpose of that, from a path's gradient.
void path_add_knots_backward(const CaseShape *shape, const double *d_path, double factor, float *d_knots, int stride);
