#include "core/aether/forecast/subjects.h"

#include <string.h>

#include "core/aether/tracks/box.h"
#include "core/aether/tracks/neighbours.h"
#include "core/aether/tracks/vectors.h"
#include "core/base/numbers.h"

// Chosen on the first four fifths of recordings of cars and of people; the misses are flat about them.
#define SPEED_DECAY 0.5     // of a velocity's part in the recent speed, with each frame of age
#define STANDING_SHARE 0.25 // of the RMS speed: at this, the mobility is a half
#define ROUGH_SHARE 0.3   // of the recent speed's square: with changes of velocity this large, the roughness is a half
#define OWN_WEIGHT 0.5    // of the object itself in a flow, which so fades as the neighbours leave
enum { RECENT_LAGS = 3 }; // velocities whose mean stands for the present one

// The widths of a neighbour's Gaussian weight: in spacings, and in RMS speeds.
static const struct {
    double distance, speed;
} FLOW_WIDTHS[FLOW_KINDS] = {[FLOW_COMPANIONS] = {2, 0.3}, [FLOW_CROWD] = {3, INFINITY}};

static void mean_velocity(const Subject *subject, int lags, double *mean) {
    for (int axis = 0; axis < TRACKS_MAX_DIMS; axis++) {
        mean[axis] = 0;
        for (int lag = 0; lag < lags; lag++)
            mean[axis] += subject->velocities[lag][axis] / lags;
    }
}

// Returns how many of the lags the `observe` frames that end at `row` show.
static int recall_velocities(const CaseShape *shape, const Tracks *tracks, int32_t row, int observe, Subject *subject) {
    const size_t dims = (size_t)shape->dims;
    const int most = MIN(shape->lags, MAX(1, observe - !shape->velocities_given));
    int known = 0;
    for (; known < most && row != NO_ROW; row = tracks->previous[row], known++) {
        double *velocity = subject->velocities[known];
        if (shape->velocities_given && tracks->velocities_given) {
            memcpy(velocity, tracks->velocities + (size_t)row * dims, dims * sizeof *velocity);
            continue;
        }
        if (tracks->previous[row] == NO_ROW)
            break;
        box_offset(tracks->box, shape->dims, tracks->positions + (size_t)tracks->previous[row] * dims,
                   tracks->positions + (size_t)row * dims, velocity);
        for (size_t axis = 0; axis < dims; axis++)
            velocity[axis] /= tracks->dt;
    }
    // The blend's weights can be large, and would magnify a kink where the known velocities end.
    double steady[TRACKS_MAX_DIMS];
    mean_velocity(subject, CLAMP(known, 1, RECENT_LAGS), steady);
    for (int lag = known < shape->lags ? 0 : known; lag < MAX_LAGS; lag++)
        memcpy(subject->velocities[lag], steady, sizeof steady);
    return known;
}

static double share_of(double part, double rest) {
    return part > 0 ? part / (part + rest) : 0;
}

static void describe_gait(const CaseShape *shape, Subject *subject) {
    double square = 0, total = 0, weight = 1, change = 0;
    for (int lag = 0; lag < shape->lags; lag++) {
        const double *velocity = subject->velocities[lag];
        square += weight * vector_dot(velocity, velocity, TRACKS_MAX_DIMS);
        total += weight;
        weight *= SPEED_DECAY;
        if (lag > 0)
            change += squared_distance(velocity, subject->velocities[lag - 1], TRACKS_MAX_DIMS) / (shape->lags - 1);
    }
    const double standing = STANDING_SHARE * shape->speed;
    subject->mobility = share_of(square / total, standing * standing);
    subject->roughness = share_of(change, ROUGH_SHARE * square / total);
    mean_velocity(subject, shape->lags, subject->usual);
}

static void describe_flows(const CaseShape *shape, const double *box, Subject *subjects, size_t index,
                           const int32_t *nearest, size_t count) {
    Subject *subject = &subjects[index];
    double own[TRACKS_MAX_DIMS], totals[FLOW_KINDS] = {0};
    mean_velocity(subject, RECENT_LAGS, own);
    for (size_t k = 0; k < count; k++) {
        const Subject *other = &subjects[nearest[k]];
        double offset[TRACKS_MAX_DIMS], velocity[TRACKS_MAX_DIMS];
        box_offset(box, shape->dims, subject->place, other->place, offset);
        mean_velocity(other, RECENT_LAGS, velocity);
        const double distance = vector_norm(offset, shape->dims) / shape->spacing;
        const double speed = vector_distance(velocity, own, shape->dims) / shape->speed;
        for (int kind = 0; other->lags_known > 0 && isfinite(distance + speed) && kind < FLOW_KINDS; kind++) {
            const double far = distance / FLOW_WIDTHS[kind].distance, unlike = speed / FLOW_WIDTHS[kind].speed;
            const double weight = exp(-(far * far + unlike * unlike) / 2);
            totals[kind] += weight;
            for (int axis = 0; axis < shape->dims; axis++)
                subject->flows[kind][axis] += weight * (velocity[axis] - own[axis]);
        }
    }
    for (int kind = 0; kind < FLOW_KINDS; kind++)
        for (int axis = 0; axis < shape->dims; axis++)
            subject->flows[kind][axis] /= totals[kind] + OWN_WEIGHT;
}

static bool describe_neighbours(const CaseShape *shape, const double *box, Subject *subjects, size_t count,
                                Arena *scratch) {
    const size_t dims = (size_t)shape->dims, wanted = (size_t)shape->neighbours;
    if (count < 2 || wanted == 0 || !(shape->spacing > 0))
        return true;
    float *places = ARENA_NEW(scratch, float, count *dims);
    int32_t *nearest = ARENA_NEW(scratch, int32_t, count * MIN(wanted, count));
    void *tree = arena_alloc(scratch, 1, neighbours_scratch_bytes(count));
    if (scratch->failed)
        return false;
    for (size_t i = 0; i < count * dims; i++)
        places[i] = (float)((subjects[i / dims].place[i % dims] - subjects[0].place[i % dims]) / shape->spacing);
    const size_t found = neighbours_find(places, dims, count, shape->dims, wanted, nearest, tree);
    for (size_t i = 0; i < count; i++)
        describe_flows(shape, box, subjects, i, nearest + i * found, found);
    return true;
}

bool subjects_describe(const Cases *cases, size_t first, const Tracks *tracks, size_t origin, int observe,
                       Arena *scratch) {
    static const double CORNER[TRACKS_MAX_DIMS];
    const CaseShape *shape = &cases->shape;
    const TrackFrame *frame = &tracks->frames[origin];
    const size_t dims = (size_t)shape->dims, objects = (size_t)frame->row_count;
    for (size_t i = 0; i < objects; i++) {
        const size_t row = (size_t)frame->first_row + i;
        Subject *subject = &cases->subjects[first + i];
        *subject = (Subject){.class_index = tracks->classes[row]};
        subject->lags_known = recall_velocities(shape, tracks, (int32_t)row, observe, subject);
        describe_gait(shape, subject);
        for (size_t axis = 0; axis < dims; axis++) {
            subject->place[axis] = tracks->positions[row * dims + axis];
            subject->heading[axis] = tracks->headings ? tracks->headings[row * dims + axis] : 0;
        }
        box_wrap(tracks->box, CORNER, shape->dims, subject->place);
    }
    return describe_neighbours(shape, tracks->box, cases->subjects + first, objects, scratch);
}
