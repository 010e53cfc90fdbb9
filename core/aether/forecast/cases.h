// What the correction of forecasts works on: the objects of some origin frames, and the forces' forecasts of them.
#pragma once

#include "core/aether/forecast/baselines.h"
#include "core/aether/inference/forces.h"

// The neighbours' velocities less one's own, averaged in two ways: over those close by that move alike, as friends or
// a queue do, and over all those around.
enum { FLOW_COMPANIONS, FLOW_CROWD, FLOW_KINDS };

// What is known of an object at the origin, in the data's units. Axes past the tracks' own hold zeros.
typedef struct {
    double place[TRACKS_MAX_DIMS];                // wrapped into the box
    double heading[TRACKS_MAX_DIMS];              // from the heading column, or else zero
    double velocities[MAX_LAGS][TRACKS_MAX_DIMS]; // the latest first; steady unless all are known
    double usual[TRACKS_MAX_DIMS];                // their mean
    double flows[FLOW_KINDS][TRACKS_MAX_DIMS];
    // From 0 when it stands to 1 when it moves. It scales the learned parts: people and cars that stand tend to stay.
    double mobility;
    double roughness; // from 0 when its velocity is steady to 1 when that is all jitter
    int class_index;
    int lags_known; // it is whole when all are
} Subject;

typedef struct {
    int dims, steps, lags;
    int neighbours;        // that the flows are averaged over
    bool velocities_given; // false takes backward differences, whatever the tracks hold
    bool forceless;        // the blend does without the forces
    double speed, spacing; // as in Scales
} CaseShape;

// Paths are [count][steps][dims], each position less that at the origin. A copy with other `targets` is a view of some
// of the cases.
typedef struct {
    CaseShape shape;
    size_t count, frame_count;
    size_t *first;          // [frame_count + 1] each frame's first subject
    const int32_t *origins; // [frame_count] in the tracks, once gathered
    Subject *subjects;
    int *targets;             // [count] steps for which the truth is known; 0 unless the subject is whole
    double *forces, *blended; // the forces' forecast, and that once blended
    double *truth;
    bool thinned;   // the tracks have more frames than these
    double scatter; // the mean distance of a random future from the forces' forecast, over some targets
} Cases;

static inline bool subject_is_whole(const Cases *cases, size_t subject) {
    return cases->subjects[subject].lags_known == cases->shape.lags;
}

// The correction has learned from whole subjects. Others are left to the forces, unless those are not to be trusted.
static inline bool subject_is_corrected(const Cases *cases, size_t subject) {
    return subject_is_whole(cases, subject) || (cases->shape.forceless && cases->subjects[subject].lags_known > 0);
}

static inline size_t path_size(const CaseShape *shape) {
    return (size_t)shape->steps * (size_t)shape->dims;
}

// Where a step of a subject's path starts.
static inline size_t path_at(const CaseShape *shape, size_t subject, int step) {
    return subject * path_size(shape) + (size_t)step * (size_t)shape->dims;
}

// Makes room for these many. The arena may be measuring.
Cases cases_create(CaseShape shape, size_t subjects, size_t frames, Arena *arena);

// Sets the forces' paths from subject `first` on, from their forecast [steps][objects][dims] of frame `origin`.
void cases_take_forecast(const Cases *cases, size_t first, const Tracks *tracks, size_t origin,
                         const double *positions);

typedef struct {
    const Forces *forces; // NULL leaves their forecasts zero
    const Tracks *tracks;
    CaseShape shape;
    int observe;
    size_t subjects;    // about the most; past that, frames are an even sample
    const Cases *pilot; // whose forecasts need not be made again; NULL also measures the scatter
} CaseRequest;

// The frames in which some whole subject has a target in the training or validation part; there may be none. False
// without memory.
bool cases_gather(Cases *cases, const CaseRequest *request, Team *team, Arena *arena);

// The summed distance from the truth over all the targets, of these paths.
double cases_miss(const Cases *cases, const double *paths);
double cases_mean_miss(const Cases *cases, const double *paths); // 0 without targets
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
