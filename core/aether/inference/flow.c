#include "core/aether/inference/flow.h"

#include <string.h>

#include "core/aether/tracks/box.h"
#include "core/base/numbers.h"

enum { MOST_STEPS = 30000, QUERIES = 400 };
static const double KEPT = 0.9; // of the queries: the rest are mislinked, or far from any other track

typedef struct {
    double position[AXES], step[AXES];
    int32_t scene, object, class_index;
} Step;

static size_t list_steps(const Tracks *tracks, const Segments *segments, Step *steps) {
    const size_t every = divide_up(segments->rows, MOST_STEPS) | 1, dims = (size_t)tracks->dims;
    size_t count = 0, seen = 0;
    for (const Segment *segment = segments->items; segment < segments->items + segments->count; segment++)
        for (const TrackFrame *frame = tracks->frames + segment->counted; frame + 1 < tracks->frames + segment->end;
             frame++)
            for (int32_t row = frame->first_row; row < frame->first_row + frame->row_count; row++) {
                if (seen++ % every != 0 || tracks->next[row] == NO_ROW)
                    continue;
                Step *step = &steps[count++];
                *step =
                    (Step){.scene = frame->scene, .object = tracks->objects[row], .class_index = tracks->classes[row]};
                memcpy(step->position, tracks->positions + row * dims, dims * sizeof(double));
                box_offset(tracks->box, tracks->dims, step->position, tracks->positions + tracks->next[row] * dims,
                           step->step);
            }
    return count;
}

static double squared_distance(const double *a, const double *b) {
    return square(a[0] - b[0]) + square(a[1] - b[1]) + square(a[2] - b[2]);
}

// Half the squared difference from the nearest other track's step, or the step's own square without one.
static double squared_misfit(const Step *own, const Step *steps, size_t count) {
    const Step *nearest = NULL;
    double least = INFINITY;
    for (const Step *other = steps; other < steps + count; other++) {
        const double squared = squared_distance(own->position, other->position);
        if (squared < least && other->class_index == own->class_index &&
            (other->object != own->object || other->scene != own->scene)) {
            least = squared;
            nearest = other;
        }
    }
    return nearest ? squared_distance(own->step, nearest->step) / 2 : dot(own->step, own->step);
}

static double clipped_mean(double *values, size_t count) {
    const double most = quantile(values, count, KEPT);
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += fmin(values[i], most);
    return sum / (double)count;
}

double flow_misfit(Workbench *bench, const Segments *segments) {
    Arena arena = {0};
    Step *steps = ARENA_NEW(&arena, Step, MIN(segments->rows, MOST_STEPS) + 1);
    const size_t count = steps && segments->rows > 0 ? list_steps(bench->tracks, segments, steps) : 0;
    const size_t queries = MIN(count, QUERIES);
    double misfits[QUERIES], sizes[QUERIES];
    for (size_t i = 0; i < queries; i++) {
        const Step *own = &steps[scattered_index(i, count)];
        misfits[i] = squared_misfit(own, steps, count);
        sizes[i] = dot(own->step, own->step);
    }
    bench->failed |= arena.failed;
    arena_free(&arena);
    return queries > 0 ? sqrt(clipped_mean(misfits, queries) / (clipped_mean(sizes, queries) + 1e-300)) : 1;
}
