#include "core/aether/forecast/cases.h"

#include <stdlib.h>
#include <string.h>

#include "core/aether/forecast/subjects.h"
#include "core/aether/tracks/vectors.h"
#include "core/base/numbers.h"

enum { MAX_CHUNKS = 64, SCATTER_STREAM = 7 };
enum { SCATTER_STRIDE = 3 }; // one window in this many has a random future drawn

Cases cases_create(CaseShape shape, size_t subjects, size_t frames, Arena *arena) {
    Cases cases = {.shape = shape, .count = subjects, .frame_count = frames};
    cases.first = ARENA_NEW(arena, size_t, frames + 1);
    cases.subjects = ARENA_NEW(arena, Subject, subjects);
    cases.targets = ARENA_NEW(arena, int, subjects);
    cases.forces = ARENA_NEW(arena, double, subjects *path_size(&shape));
    cases.blended = ARENA_NEW(arena, double, subjects *path_size(&shape));
    cases.truth = ARENA_NEW(arena, double, subjects *path_size(&shape));
    return cases;
}

void cases_take_forecast(const Cases *cases, size_t first, const Tracks *tracks, size_t origin,
                         const double *positions) {
    const TrackFrame *frame = &tracks->frames[origin];
    const size_t dims = (size_t)cases->shape.dims;
    const double *starts = tracks->positions + (size_t)frame->first_row * dims;
    for (int step = 0; step < cases->shape.steps; step++)
        for (size_t i = 0; i < (size_t)frame->row_count * dims; i++)
            cases->forces[path_at(&cases->shape, first + i / dims, step) + i % dims] = *positions++ - starts[i];
}

// Over some targets.
typedef struct {
    double distance, count;
} Scatter;

typedef struct {
    Cases *cases;
    const CaseRequest *request;
    Windows windows;
    size_t chunks;
    Scatter scatters[MAX_CHUNKS];
    bool failed[MAX_CHUNKS];
} Gathering;

static bool path_is_finite(const CaseShape *shape, const double *path) {
    return isfinite(vector_dot(path, path, (int)path_size(shape)));
}

static void find_targets(const Cases *cases, size_t index, const Tracks *tracks, int32_t row, int ahead) {
    const CaseShape *shape = &cases->shape;
    int *targets = &cases->targets[index];
    if (!subject_is_whole(cases, index) || !path_is_finite(shape, cases->forces + path_at(shape, index, 0)))
        return;
    const double *start = tracks->positions + (size_t)row * shape->dims;
    double position[TRACKS_MAX_DIMS];
    memcpy(position, start, shape->dims * sizeof *start);
    for (; *targets < ahead && tracks->next[row] != NO_ROW; ++*targets) {
        row = tracks->next[row];
        tracks_follow_position(tracks, row, position);
        for (int axis = 0; axis < shape->dims; axis++)
            cases->truth[path_at(shape, index, *targets) + axis] = position[axis] - start[axis];
    }
}

// Both are [steps][objects][dims].
static void add_scatter(const Cases *cases, size_t window, const double *mean, const double *drawn, Scatter *scatter) {
    const size_t first = cases->first[window], objects = cases->first[window + 1] - first;
    const int dims = cases->shape.dims;
    for (size_t i = 0; i < objects; i++)
        for (size_t step = 0; step < (size_t)cases->targets[first + i]; step++) {
            const size_t at = (step * objects + i) * dims;
            const double distance = vector_distance(mean + at, drawn + at, dims);
            scatter->distance += isfinite(distance) ? distance : 0;
            scatter->count++;
        }
}

static bool copy_pilot_forecast(const Cases *cases, size_t window, const Cases *pilot) {
    const int32_t *found =
        bsearch(&cases->origins[window], pilot->origins, pilot->frame_count, sizeof *found, compare_origins);
    if (found)
        memcpy(cases->forces + path_at(&cases->shape, cases->first[window], 0),
               pilot->forces + path_at(&cases->shape, pilot->first[found - pilot->origins], 0),
               (cases->first[window + 1] - cases->first[window]) * path_size(&cases->shape) * sizeof(double));
    return found;
}

// False without memory.
static bool gather_window(const Gathering *gathering, size_t window, ForceScene *scene, Scatter *scatter,
                          Arena *scratch) {
    const CaseRequest *request = gathering->request;
    const Cases *cases = gathering->cases;
    const Tracks *tracks = request->tracks;
    const size_t origin = (size_t)cases->origins[window], first = cases->first[window];
    const TrackFrame *frame = &tracks->frames[origin];
    const size_t size = (size_t)frame->row_count * path_size(&cases->shape);
    const int steps = cases->shape.steps, ahead = tracks_frames_ahead(tracks, origin, PART_FITTED, steps);
    double *mean = ARENA_NEW(scratch, double, 3 * size);
    if (!mean || !subjects_describe(cases, first, tracks, origin, request->observe, scratch))
        return false;
    if (scene && !(request->pilot && copy_pilot_forecast(cases, window, request->pilot))) {
        if (!force_scene_observe(scene, tracks, origin, request->observe) ||
            !force_scene_forecast(scene, steps, NULL, mean, mean + size))
            return false;
        cases_take_forecast(cases, first, tracks, origin, mean);
    }
    for (int32_t i = 0; i < frame->row_count; i++)
        find_targets(cases, first + (size_t)i, tracks, frame->first_row + i, ahead);
    if (!scene || request->pilot || window % SCATTER_STRIDE != 0)
        return true;
    Random random = random_seeded(window, SCATTER_STREAM);
    double *drawn = mean + size;
    if (!force_scene_forecast(scene, steps, &random, drawn, drawn + size))
        return false;
    add_scatter(cases, window, mean, drawn, scatter);
    return true;
}

static void gather_chunk(void *context, size_t chunk, int member) {
    (void)member;
    Gathering *gathering = context;
    const size_t count = gathering->windows.count, end = (chunk + 1) * count / gathering->chunks;
    const Forces *forces = gathering->request->forces;
    ForceScene *scene = forces ? force_scene_create(forces) : NULL;
    bool gathered = scene || !forces;
    for (size_t window = chunk * count / gathering->chunks; window < end && gathered; window++) {
        Arena scratch = {0};
        gathered = gather_window(gathering, window, scene, &gathering->scatters[chunk], &scratch);
        arena_free(&scratch);
    }
    gathering->failed[chunk] = !gathered;
    force_scene_destroy(scene);
}

static size_t rows_of(const Windows *windows, const Tracks *tracks) {
    size_t rows = 0;
    for (size_t i = 0; i < windows->count; i++)
        rows += (size_t)tracks->frames[windows->origins[i]].row_count;
    return rows;
}

// Windows like the test's. Where those are too few, also ones that observe or forecast less.
static bool find_windows(Windows *windows, const CaseRequest *request, bool *thinned, Arena *arena) {
    const CaseShape *shape = &request->shape;
    const size_t rows = request->subjects;
    const Horizon whole = {.observe = request->observe, .predict = shape->steps};
    const Horizon least = {.observe = MIN(request->observe, shape->lags + !shape->velocities_given), .predict = 1};
    if (!windows_find(windows, request->tracks, PART_FITTED, whole, arena))
        return false;
    if (rows_of(windows, request->tracks) <= rows && !windows_find(windows, request->tracks, PART_FITTED, least, arena))
        return false;
    *thinned = rows_of(windows, request->tracks) > rows;
    windows_thin_to_rows(windows, request->tracks, rows);
    return true;
}

bool cases_gather(Cases *cases, const CaseRequest *request, Team *team, Arena *arena) {
    Gathering gathering = {.cases = cases, .request = request};
    Windows *windows = &gathering.windows;
    bool thinned;
    if (!find_windows(windows, request, &thinned, arena))
        return false;
    *cases = cases_create(request->shape, rows_of(windows, request->tracks), windows->count, arena);
    if (arena->failed)
        return false;
    for (size_t i = 0; i < windows->count; i++)
        cases->first[i + 1] = cases->first[i] + (size_t)request->tracks->frames[windows->origins[i]].row_count;
    cases->thinned = thinned;
    cases->origins = windows->origins;
    gathering.chunks = MIN(windows->count, MAX_CHUNKS);
    team_run(team, gathering.chunks, gather_chunk, &gathering);
    Scatter scatter = {0};
    for (size_t chunk = 0; chunk < gathering.chunks; chunk++) {
        if (gathering.failed[chunk])
            return false;
        scatter.distance += gathering.scatters[chunk].distance;
        scatter.count += gathering.scatters[chunk].count;
    }
    cases->scatter = scatter.distance / fmax(scatter.count, 1);
    return true;
}

double cases_miss(const Cases *cases, const double *paths) {
    double sum = 0;
    for (size_t i = 0; i < cases->count; i++)
        for (int step = 0; step < cases->targets[i]; step++) {
            const size_t at = path_at(&cases->shape, i, step);
            sum += vector_distance(paths + at, cases->truth + at, cases->shape.dims);
        }
    return sum;
}

size_t cases_target_count(const Cases *cases) {
    size_t count = 0;
    for (size_t i = 0; i < cases->count; i++)
        count += (size_t)cases->targets[i];
    return count;
}

double cases_mean_miss(const Cases *cases, const double *paths) {
    return cases_miss(cases, paths) / fmax((double)cases_target_count(cases), 1);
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
