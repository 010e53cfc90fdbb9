#include "core/aether/forecast/cases.h"

#include <string.h>

#include "core/aether/tracks/box.h"
#include "core/aether/tracks/vectors.h"
#include "core/base/numbers.h"

enum { MAX_CHUNKS = 64, SCATTER_STREAM = 7 };
#define SPEED_DECAY 0.5 // of a velocity's part in the recent speed, with each frame of age

Cases cases_create(CaseShape shape, size_t subjects, size_t frames, Arena *arena) {
    Cases cases = {.shape = shape, .count = subjects, .frame_count = frames};
    cases.first = ARENA_NEW(arena, size_t, frames + 1);
    cases.subjects = ARENA_NEW(arena, Subject, subjects);
    cases.forces = ARENA_NEW(arena, double, subjects *path_size(&shape));
    cases.blended = ARENA_NEW(arena, double, subjects *path_size(&shape));
    cases.truth = ARENA_NEW(arena, double, subjects *path_size(&shape));
    return cases;
}

// Returns how many of the lags the `observe` frames that end at `row` show.
static int recall_velocities(const CaseShape *shape, const Tracks *tracks, int32_t row, int observe, Subject *subject) {
    const size_t dims = (size_t)shape->dims;
    const int most = MIN(shape->lags, MAX(1, observe - !shape->velocities_given));
    int known = 0;
    for (; known < most && row != NO_ROW; row = tracks->previous[row], known++) {
        double *velocity = subject->velocities[known];
        if (shape->velocities_given) {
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
    for (int lag = MAX(known, 1); lag < MAX_LAGS; lag++)
        memcpy(subject->velocities[lag], subject->velocities[lag - 1], sizeof subject->velocities[lag]);
    return known;
}

static double mobility_of(const CaseShape *shape, const Subject *subject) {
    double square = 0, total = 0, weight = 1;
    for (int lag = 0; lag < shape->lags; lag++) {
        square += weight * vector_dot(subject->velocities[lag], subject->velocities[lag], TRACKS_MAX_DIMS);
        total += weight;
        weight *= SPEED_DECAY;
    }
    const double standing = total * shape->standing_speed * shape->standing_speed;
    return standing > 0 ? square / (standing + square) : 1;
}

void cases_describe(const Cases *cases, size_t first, const Tracks *tracks, size_t origin, int observe,
                    const double *positions) {
    const CaseShape *shape = &cases->shape;
    const TrackFrame *frame = &tracks->frames[origin];
    const size_t dims = (size_t)shape->dims, objects = (size_t)frame->row_count;
    for (size_t i = 0; i < objects; i++) {
        const size_t row = (size_t)frame->first_row + i;
        Subject *subject = &cases->subjects[first + i];
        *subject = (Subject){.class_index = tracks->classes[row]};
        subject->whole = recall_velocities(shape, tracks, (int32_t)row, observe, subject) == shape->lags;
        subject->mobility = mobility_of(shape, subject);
        for (size_t axis = 0; axis < dims; axis++) {
            const double start = tracks->positions[row * dims + axis], period = tracks->box[axis];
            subject->place[axis] = period > 0 ? start - period * floor(start / period) : start;
            subject->heading[axis] = tracks->headings ? tracks->headings[row * dims + axis] : 0;
            for (int step = 0; step < shape->steps; step++)
                cases->forces[path_at(shape, first + i, step) + axis] =
                    positions[((size_t)step * objects + i) * dims + axis] - start;
        }
    }
}

typedef struct {
    Cases *cases;
    const CaseRequest *request;
    Windows windows;
    size_t chunks;
    double scatters[MAX_CHUNKS]; // NAN for a chunk that ran out of memory
} Gathering;

static bool path_is_finite(const CaseShape *shape, const double *path) {
    return isfinite(vector_dot(path, path, (int)path_size(shape)));
}

static void find_targets(const Cases *cases, size_t index, const Tracks *tracks, int32_t row, int ahead) {
    const CaseShape *shape = &cases->shape;
    Subject *subject = &cases->subjects[index];
    if (!subject->whole || !path_is_finite(shape, cases->forces + path_at(shape, index, 0)))
        return;
    const double *start = tracks->positions + (size_t)row * shape->dims;
    double position[TRACKS_MAX_DIMS];
    memcpy(position, start, shape->dims * sizeof *start);
    for (; subject->targets < ahead && tracks->next[row] != NO_ROW; subject->targets++) {
        row = tracks->next[row];
        follow_position(tracks, row, position);
        for (int axis = 0; axis < shape->dims; axis++)
            cases->truth[path_at(shape, index, subject->targets) + axis] = position[axis] - start[axis];
    }
}

// Both are [steps][objects][dims].
static double scatter_of(const Cases *cases, size_t window, const double *mean, const double *drawn) {
    const size_t first = cases->first[window], objects = cases->first[window + 1] - first;
    const int dims = cases->shape.dims;
    double sum = 0;
    for (size_t i = 0; i < objects; i++)
        for (size_t step = 0; step < (size_t)cases->subjects[first + i].targets; step++) {
            const size_t at = (step * objects + i) * dims;
            const double distance = vector_distance(mean + at, drawn + at, dims);
            sum += isfinite(distance) ? distance : 0;
        }
    return sum;
}

// Returns the window's scatter, which only the validation part needs, or NAN without memory.
static double gather_window(const Gathering *gathering, size_t window, ForceScene *scene, Arena *scratch) {
    const CaseRequest *request = gathering->request;
    const Cases *cases = gathering->cases;
    const Tracks *tracks = request->tracks;
    const size_t origin = (size_t)gathering->windows.origins[window], first = cases->first[window];
    const TrackFrame *frame = &tracks->frames[origin];
    const size_t size = (size_t)frame->row_count * path_size(&cases->shape);
    const int steps = cases->shape.steps, ahead = tracks_frames_ahead(tracks, origin, request->part, steps);
    double *mean = ARENA_NEW(scratch, double, 3 * size);
    if (!mean || !force_scene_observe(scene, tracks, origin, request->observe) ||
        !force_scene_forecast(scene, steps, NULL, mean, mean + size))
        return NAN;
    cases_describe(cases, first, tracks, origin, request->observe, mean);
    for (int32_t i = 0; i < frame->row_count; i++)
        find_targets(cases, first + (size_t)i, tracks, frame->first_row + i, ahead);
    if (request->part != PART_VALIDATION)
        return 0;
    Random random = random_seeded(window, SCATTER_STREAM);
    double *drawn = mean + size;
    return force_scene_forecast(scene, steps, &random, drawn, drawn + size) ? scatter_of(cases, window, mean, drawn)
                                                                            : NAN;
}

static void gather_chunk(void *context, size_t chunk, int member) {
    (void)member;
    Gathering *gathering = context;
    const size_t count = gathering->windows.count, end = (chunk + 1) * count / gathering->chunks;
    ForceScene *scene = force_scene_create(gathering->request->forces);
    double scatter = scene ? 0 : NAN;
    for (size_t window = chunk * count / gathering->chunks; window < end && !isnan(scatter); window++) {
        Arena scratch = {0};
        scatter += gather_window(gathering, window, scene, &scratch);
        arena_free(&scratch);
    }
    gathering->scatters[chunk] = scatter;
    if (scene)
        force_scene_destroy(scene);
}

static size_t rows_of(const Windows *windows, const Tracks *tracks) {
    size_t rows = 0;
    for (size_t i = 0; i < windows->count; i++)
        rows += (size_t)tracks->frames[windows->origins[i]].row_count;
    return rows;
}

// Windows like the test's. Where those are too few, also ones that observe or forecast less.
static bool find_windows(Windows *windows, const CaseRequest *request, Arena *arena) {
    const CaseShape *shape = &request->shape;
    const size_t rows = request->positions / (size_t)(request->observe + shape->steps);
    const Horizon whole = {.observe = request->observe, .predict = shape->steps};
    const Horizon least = {.observe = MIN(request->observe, shape->lags + !shape->velocities_given), .predict = 1};
    if (!windows_find(windows, request->tracks, request->part, whole, arena))
        return false;
    if (rows_of(windows, request->tracks) < rows &&
        !windows_find(windows, request->tracks, request->part, least, arena))
        return false;
    windows_thin_to_rows(windows, request->tracks, rows);
    return true;
}

bool cases_gather(Cases *cases, const CaseRequest *request, Team *team, Arena *arena) {
    Gathering gathering = {.cases = cases, .request = request};
    Windows *windows = &gathering.windows;
    if (!find_windows(windows, request, arena))
        return false;
    *cases = cases_create(request->shape, rows_of(windows, request->tracks), windows->count, arena);
    if (arena->failed)
        return false;
    for (size_t i = 0; i < windows->count; i++)
        cases->first[i + 1] = cases->first[i] + (size_t)request->tracks->frames[windows->origins[i]].row_count;
    gathering.chunks = MIN(windows->count, MAX_CHUNKS);
    team_run(team, gathering.chunks, gather_chunk, &gathering);
    for (size_t chunk = 0; chunk < gathering.chunks; chunk++)
        cases->scatter += gathering.scatters[chunk];
    return !isnan(cases->scatter);
}

static void copy_cases(const Cases *to, size_t first, const Cases *from) {
    const size_t at = path_at(&to->shape, first, 0), bytes = from->count * path_size(&to->shape) * sizeof(double);
    memcpy(to->subjects + first, from->subjects, from->count * sizeof(Subject));

    memcpy(to->blended + at, from->blended, bytes);
    memcpy(to->truth + at, from->truth, bytes);
}

bool cases_join(Cases *joined, const Cases *a, const Cases *b, Arena *arena) {
    *joined = cases_create(a->shape, a->count + b->count, 0, arena);
    if (arena->failed)
        return false;
    copy_cases(joined, 0, a);
    copy_cases(joined, a->count, b);
    return true;
}

double cases_miss(const Cases *cases, const double *paths) {
    double sum = 0;
    for (size_t i = 0; i < cases->count; i++)
        for (int step = 0; step < cases->subjects[i].targets; step++) {
            const size_t at = path_at(&cases->shape, i, step);
            sum += vector_distance(paths + at, cases->truth + at, cases->shape.dims);
        }
    return sum;
}

size_t cases_target_count(const Cases *cases) {
    size_t count = 0;
    for (size_t i = 0; i < cases->count; i++)
        count += (size_t)cases->subjects[i].targets;
    return count;
}

double cases_stretches(const Cases *cases) {
    const double steps = cases->shape.steps;
    return fmax(1, (double)cases_target_count(cases) / (steps * steps));
}

// A step lies between `knot` and the one before, which for the first is the origin. `share` is that of `knot`.
typedef struct {
    int knot;
    double share;
} Between;

static Between between_knots(int steps, int step) {
    const int knot = (int)divide_up((size_t)(step + 1) * knot_count(steps), (size_t)steps) - 1;
    const int from = knot_step(steps, knot - 1);
    return (Between){.knot = knot, .share = (double)(step - from) / (knot_step(steps, knot) - from)};
}

void path_add_knots(const CaseShape *shape, const float *knots, int stride, double factor, double *path) {
    for (int step = 0; step < shape->steps; step++) {
        const Between at = between_knots(shape->steps, step);
        const float *after = knots + at.knot * stride;
        for (int axis = 0; axis < shape->dims; axis++)
            *path++ += factor * (at.share * after[axis] + (at.knot > 0 ? (1 - at.share) * after[axis - stride] : 0));
    }
}

void path_add_knots_backward(const CaseShape *shape, const double *d_path, double factor, float *d_knots, int stride) {
    for (int step = 0; step < shape->steps; step++) {
        const Between at = between_knots(shape->steps, step);
        float *after = d_knots + at.knot * stride;
        for (int axis = 0; axis < shape->dims; axis++, d_path++) {
            after[axis] += (float)(factor * at.share * *d_path);
            if (at.knot > 0)
                after[axis - stride] += (float)(factor * (1 - at.share) * *d_path);
        }
    }
}
