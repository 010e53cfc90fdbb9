#include "core/aether/inference/flow.h"

#include <string.h>

#include "core/aether/tracks/box.h"
#include "core/base/numbers.h"

enum { MOST_STEPS = 30000, QUERIES = 1500 };
static const double CLOSEST = 0.15; // of the queries: in the rest, the flow itself differs between the two places

// A row's step, and the one after next, which shares no noise with it.
typedef struct {
    double position[AXES], step[AXES], later[AXES];
    int32_t scene, object, class_index;
} Step;

static Step step_at(const Tracks *tracks, int32_t scene, int32_t row) {
    const size_t dims = (size_t)tracks->dims;
    const double *positions = tracks->positions;
    const int32_t later = tracks_follow(tracks, row, 2);
    Step step = {.scene = scene, .object = tracks->objects[row], .class_index = tracks->classes[row]};
    memcpy(step.position, positions + row * dims, dims * sizeof *positions);
    box_offset(tracks->box, tracks->dims, step.position, positions + tracks->next[row] * dims, step.step);
    box_offset(tracks->box, tracks->dims, positions + later * dims, positions + tracks->next[later] * dims, step.later);
    return step;
}

static size_t list_steps(const Tracks *tracks, const Segments *segments, Step *steps) {
    const size_t every = divide_up(segments->rows, MOST_STEPS) | 1;
    size_t count = 0, seen = 0;
    for (const Segment *segment = segments->items; segment < segments->items + segments->count; segment++)
        for (size_t at = segment->counted; at + 3 < segment->end; at++) {
            const TrackFrame *frame = &tracks->frames[at];
            for (int32_t row = frame->first_row; row < frame->first_row + frame->row_count; row++)
                if (seen++ % every == 0 && tracks_follow(tracks, row, 3) != NO_ROW)
                    steps[count++] = step_at(tracks, frame->scene, row);
        }
    return count;
}

typedef struct {
    double distance; // squared, and infinite without another track
    double misfit;   // half the product of the differences of their two steps
    double size;     // the first step's square
} Meeting;

static Meeting nearest_meeting(const Step *own, const Step *steps, size_t count) {
    Meeting meeting = {.distance = INFINITY, .size = dot(own->step, own->step)};
    const Step *nearest = NULL;
    for (const Step *other = steps; other < steps + count; other++) {
        const double *a = own->position, *b = other->position;
        const double squared = square(a[0] - b[0]) + square(a[1] - b[1]) + square(a[2] - b[2]);
        if (squared < meeting.distance && other->class_index == own->class_index &&
            (other->object != own->object || other->scene != own->scene)) {
            meeting.distance = squared;
            nearest = other;
        }
    }
    for (int a = 0; nearest && a < AXES; a++)
        meeting.misfit += (own->step[a] - nearest->step[a]) * (own->later[a] - nearest->later[a]) / 2;
    return meeting;
}

// With a standard error added, so that noise cannot make a flow.
static double misfit_of_closest(const Meeting *meetings, size_t count) {
    double distances[QUERIES], sum = 0, squares = 0, sizes = 0;
    for (size_t i = 0; i < count; i++)
        distances[i] = meetings[i].distance;
    const double most = quantile(distances, count, CLOSEST);
    for (const Meeting *meeting = meetings; meeting < meetings + count; meeting++)
        if (meeting->distance <= most && isfinite(meeting->distance)) {
            sum += meeting->misfit;
            squares += square(meeting->misfit);
            sizes += meeting->size;
        }
    return sizes > 0 ? sqrt((fabs(sum) + sqrt(squares)) / sizes) : 1;
}

double flow_misfit(Workbench *bench, const Segments *segments) {
    Arena arena = {0};
    Step *steps = ARENA_NEW(&arena, Step, MIN(segments->rows, MOST_STEPS) + 1);
    Meeting *meetings = ARENA_NEW(&arena, Meeting, QUERIES);
    const size_t count = arena.failed ? 0 : list_steps(bench->tracks, segments, steps), queries = MIN(count, QUERIES);
    for (size_t i = 0; i < queries; i++)
        meetings[i] = nearest_meeting(&steps[scattered_index(i, count)], steps, count);
    const double misfit = queries > 0 ? misfit_of_closest(meetings, queries) : 1;
    bench->failed |= arena.failed;
    arena_free(&arena);
    return misfit;
}
