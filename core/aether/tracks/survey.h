// Where some tracks went and how fast: a sample of their states, small enough to keep and to search.
#pragma once

#include "core/aether/tracks/tracks.h"

enum { SURVEY_MAX_STATES = 16384, SURVEY_MAX_VELOCITIES = 2 };

typedef struct {
    int dims;
    size_t count;
    double *positions, *velocities;                       // [count][dims], ascending in x
    uint8_t *classes;                                     // [count]
    double reach;                                         // states within this distance of a place count as near it
    double box[TRACKS_MAX_DIMS], corner[TRACKS_MAX_DIMS]; // as in Tracks; the positions lie inside
} Survey;

// Frames first up to, but without, end; and of those only the ones in `part`, unless that is PART_COUNT.
typedef struct {
    size_t first, end;
    Part part;
} FrameRange;

static inline bool frame_range_holds(FrameRange range, const TrackFrame *frame) {
    return range.part == PART_COUNT || frame->part == (int32_t)range.part;
}

// Samples the rows whose velocity is known, which may be none. False without memory.
bool survey_take(Survey *survey, const Tracks *tracks, FrameRange range, Arena *arena);

// The value of one coordinate that `fraction` of the states lie below, or NaN without memory.
double survey_quantile(const Survey *survey, int axis, double fraction);

// The one or two velocities that moving objects mostly have, the commoner first. Returns how many; 0 if none moves.
size_t survey_dominant_velocities(const Survey *survey, double velocities[SURVEY_MAX_VELOCITIES][TRACKS_MAX_DIMS]);

// A velocity that the data have: rest, unless few states are slow, and then the one that most states are near.
void survey_usual_velocity(const Survey *survey, double velocity[TRACKS_MAX_DIMS]);

// How near in velocity a state must be to vouch for the field: not at all, roughly or closely.
typedef enum { VELOCITY_ANY, VELOCITY_LOOSE, VELOCITY_TIGHT } VelocityMatch;

typedef struct {
    int class_index; // count this class alone, or every one when negative
    VelocityMatch velocity;
    double enough; // the weight of states at which to stop counting
} SupportRule;

// A support below this means too little data to trust the field.
#define SUPPORT_THRESHOLD 0.5

// Sets support [count], from 0 to 1: w / (w + 1) for the weight w of the states near each. `velocities` is
// [count][dims].
void survey_support(const Survey *survey, SupportRule rule, size_t count, const double *positions,
                    const double *velocities, double *support);
