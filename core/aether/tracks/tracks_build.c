#include "core/aether/tracks/tracks_build.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/aether/tracks/box.h"
#include "core/aether/tracks/frame_clock.h"
#include "core/aether/tracks/vectors.h"
#include "core/base/numbers.h"

static const double UNWRAPPED_EXTENT = 1.2; // of the period: positions that reach further were not wrapped

static int64_t greatest_common_divisor(int64_t a, int64_t b) {
    while (b) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

int64_t thinning_stride(const Thinning *thinning) {
    size_t every = (size_t)MAX(thinning->every, 1);
    if (!thinning->frames)
        return (int64_t)every;
    int64_t stride = 0;
    for (size_t i = every; i < thinning->frame_count; i += every)
        stride = greatest_common_divisor(thinning->frames[i] - thinning->frames[0], stride);
    return MAX(stride, 1);
}

static int compare_frames(const void *a, const void *b) {
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

bool thinning_keeps(const Thinning *thinning, int64_t frame) {
    int64_t every = MAX(thinning->every, 1);
    if (!thinning->frames)
        return frame % every == 0;
    const int64_t *found = bsearch(&frame, thinning->frames, thinning->frame_count, sizeof frame, compare_frames);
    return found && (found - thinning->frames) % every == 0;
}

size_t thinning_count(const Thinning *thinning, size_t frames) {
    size_t listed = thinning->frames ? 0 : frames;
    while (thinning->frames && listed < thinning->frame_count && thinning->frames[listed] < (int64_t)frames)
        listed++;
    return divide_up(listed, (size_t)MAX(thinning->every, 1));
}

TrackVectors tracks_vectors(const Tracks *tracks) {
    return (TrackVectors){.positions = tracks->positions,
                          .velocities = tracks->velocities_given ? tracks->velocities : NULL,
                          .headings = tracks->headings,
                          .responses = tracks->responses,
                          .strengths = tracks->strengths};
}

TracksShape tracks_shape_for(const TrackVectors *vectors, int dims, double dt) {
    return (TracksShape){.dims = dims,
                         .dt = dt,
                         .velocities = vectors->velocities,
                         .headings = vectors->headings,
                         .responses = vectors->responses,
                         .strengths = vectors->strengths};
}

bool tracks_allocate(Tracks *tracks, const TracksShape *shape, Error *error) {
    *tracks = (Tracks){.dims = shape->dims, .dt = shape->dt, .time_scale = 1, .velocities_given = shape->velocities};
    if (shape->rows > INT32_MAX)
        return FAIL(error, ERROR_TOO_LARGE, "the tracks have %zu rows, and the limit is %d", shape->rows, INT32_MAX);
    Arena *arena = &tracks->arena;
    size_t numbers = shape->rows * (size_t)shape->dims;
    tracks->scenes = ARENA_NEW(arena, TrackScene, shape->scenes);
    tracks->frames = ARENA_NEW(arena, TrackFrame, shape->frames);
    tracks->positions = ARENA_NEW(arena, double, numbers);
    tracks->velocities = ARENA_NEW(arena, double, numbers);
    tracks->headings = shape->headings ? ARENA_NEW(arena, double, numbers) : NULL;
    tracks->responses = shape->responses ? ARENA_NEW(arena, double, shape->rows) : NULL;
    tracks->strengths = shape->strengths ? ARENA_NEW(arena, double, shape->rows) : NULL;
    tracks->previous = ARENA_NEW(arena, int32_t, shape->rows);
    tracks->next = ARENA_NEW(arena, int32_t, shape->rows);
    tracks->objects = ARENA_NEW(arena, int32_t, shape->rows);
    tracks->classes = ARENA_NEW(arena, uint8_t, shape->rows);
    return !arena->failed || FAIL_NO_MEMORY(error);
}

bool tracks_set_classes(Tracks *tracks, const double *values, size_t count, bool numeric, Error *error) {
    for (size_t i = 0; i < count; i++) {
        if (isnan(values[i]) || tracks_class_of(tracks, values[i]) >= 0)
            continue;
        if (tracks->class_count == TRACKS_MAX_CLASSES)
            return FAIL(error, ERROR_INVALID,
                        "there are more than %d different classes; a class is a kind of object, such as a charge or a "
                        "species, so group them or leave them out",
                        TRACKS_MAX_CLASSES);
        tracks->class_values[tracks->class_count++] = values[i];
    }
    qsort(tracks->class_values, (size_t)tracks->class_count, sizeof(double), compare_doubles);
    tracks->classes_numeric = numeric;
    return true;
}

void tracks_copy_classes(Tracks *tracks, const double *values, int count, bool numeric) {
    memcpy(tracks->class_values, values, (size_t)count * sizeof *values);
    tracks->class_count = count;
    tracks->classes_numeric = numeric;
}

void tracks_add_frame(Tracks *tracks, int32_t scene_id, int64_t number, double time) {
    if (!tracks->scene_count || tracks->scenes[tracks->scene_count - 1].id != scene_id)
        tracks->scenes[tracks->scene_count++] = (TrackScene){(int32_t)tracks->frame_count, .id = scene_id};
    int32_t scene = (int32_t)tracks->scene_count - 1;
    tracks->scenes[scene].frame_count++;
    tracks->frames[tracks->frame_count++] =
        (TrackFrame){.first_row = (int32_t)tracks->row_count, .scene = scene, .number = number, .time = time};
}

size_t tracks_add_row(Tracks *tracks, int32_t object, double class_value) {
    size_t row = tracks->row_count++;
    int class_index = tracks_class_of(tracks, class_value);
    tracks->frames[tracks->frame_count - 1].row_count++;
    tracks->objects[row] = object;
    tracks->classes[row] = (uint8_t)MAX(class_index, 0);
    tracks->previous[row] = tracks->next[row] = NO_ROW;
    return row;
}

// Both frames are ordered by object, so one pass pairs them up.
static void link_frames(Tracks *tracks, const TrackFrame *earlier, const TrackFrame *later) {
    int32_t from = earlier->first_row, end = from + earlier->row_count;
    for (int32_t to = later->first_row; to < later->first_row + later->row_count; to++) {
        while (from < end && tracks->objects[from] < tracks->objects[to])
            from++;
        if (from < end && tracks->objects[from] == tracks->objects[to]) {
            tracks->next[from] = to;
            tracks->previous[to] = from;
        }
    }
}

static void take_differences(Tracks *tracks) {
    size_t dims = (size_t)tracks->dims;
    for (size_t row = 0; !tracks->velocities_given && row < tracks->row_count; row++) {
        if (tracks->previous[row] == NO_ROW)
            continue;
        double *velocity = tracks->velocities + row * dims;
        box_offset(tracks->box, tracks->dims, tracks->positions + tracks->previous[row] * dims,
                   tracks->positions + row * dims, velocity);
        for (size_t axis = 0; axis < dims; axis++)
            velocity[axis] /= tracks->dt;
    }
}

void tracks_finish(Tracks *tracks) {
    for (size_t frame = 0; frame < tracks->frame_count; frame++)
        if (tracks_frame_continues(tracks, frame))
            link_frames(tracks, &tracks->frames[frame], &tracks->frames[frame + 1]);
    take_differences(tracks);
}

// Unwrapped positions start out inside the box.
static double find_corner(const Tracks *tracks, int axis) {
    double span[2];
    tracks_span(tracks, axis, tracks->row_count, span);
    if (span[1] - span[0] > UNWRAPPED_EXTENT * tracks->box[axis])
        tracks_span(tracks, axis, (size_t)tracks->frames[0].row_count, span);
    return (span[0] + span[1] - tracks->box[axis]) / 2;
}

void tracks_set_box(Tracks *tracks, const double *box, const double *corner) {
    for (int axis = 0; axis < tracks->dims; axis++) {
        tracks->box[axis] = box[axis];
        if (box[axis] > 0)
            tracks->corner[axis] = corner ? corner[axis] : find_corner(tracks, axis);
    }
    if (box_is_periodic(box, tracks->dims))
        take_differences(tracks);
}

void tracks_choose_clocks(Tracks *tracks, bool dated) {
    double last_start = -INFINITY, first_end = INFINITY;
    TrackScene *end = tracks->scenes + tracks->scene_count;
    for (const TrackScene *scene = tracks->scenes; scene < end; scene++) {
        last_start = fmax(last_start, tracks->frames[scene->first_frame].time);
        first_end = fmin(first_end, tracks->frames[scene->first_frame + scene->frame_count - 1].time);
    }
    for (TrackScene *scene = tracks->scenes; (dated || last_start > first_end) && scene < end; scene++)
        scene->time_origin = tracks->frames[scene->first_frame].time;
}

void tracks_set_vectors(Tracks *tracks, size_t row, const TrackVectors *vectors, size_t index) {
    size_t dims = (size_t)tracks->dims, to = row * dims, from = index * dims;
    memcpy(tracks->positions + to, vectors->positions + from, dims * sizeof(double));
    if (vectors->velocities)
        memcpy(tracks->velocities + to, vectors->velocities + from, dims * sizeof(double));
    if (vectors->responses)
        tracks->responses[row] = vectors->responses[index];
    if (vectors->strengths)
        tracks->strengths[row] = vectors->strengths[index];
    double length = vectors->headings ? vector_norm(vectors->headings + from, tracks->dims) : 0;
    for (size_t axis = 0; vectors->headings && axis < dims; axis++)
        tracks->headings[to + axis] = length > 0 ? vectors->headings[from + axis] / length : axis == 0;
}

// Orders rows by scene, then by time or frame, then by object.
typedef struct {
    double when, time; // `when` starts as the time too
    int32_t scene, object;
    size_t index;
} RowKey;

static int compare_keys(const void *a, const void *b) {
    const RowKey *left = a, *right = b;
    if (left->scene != right->scene)
        return left->scene < right->scene ? -1 : 1;
    if (left->when != right->when)
        return left->when < right->when ? -1 : 1;
    if (left->object != right->object)
        return left->object < right->object ? -1 : 1;
    if (left->time != right->time)
        return left->time < right->time ? -1 : 1;
    return (left->index > right->index) - (left->index < right->index);
}

static bool same_frame(const RowKey *a, const RowKey *b) {
    return a->scene == b->scene && a->when == b->when;
}

// For keys in order of time: the place of the same object's key before each, or -1.
static ptrdiff_t *find_earlier(const RowKey *keys, size_t count, Arena *scratch) {
    int32_t last_object = 0;
    for (size_t i = 0; i < count; i++)
        last_object = MAX(last_object, keys[i].object);
    const RowKey **latest = ARENA_NEW(scratch, const RowKey *, (size_t)last_object + 1);
    ptrdiff_t *earlier = ARENA_NEW(scratch, ptrdiff_t, count);
    for (size_t i = 0; latest && earlier && i < count; i++) {
        const RowKey *before = latest[keys[i].object];
        earlier[i] = before && before->scene == keys[i].scene ? before - keys : -1;
        latest[keys[i].object] = &keys[i];
    }
    return latest ? earlier : NULL;
}

// Replaces each key's time by its frame's number, and returns the frame step. Without one, since no object is seen at
// two times, the times stay and it returns 0.
static double number_keys(RowKey *keys, size_t count, Arena *scratch) {
    const ptrdiff_t *earlier = find_earlier(keys, count, scratch);
    double *times = ARENA_NEW(scratch, double, count), *steps = ARENA_NEW(scratch, double, count);
    int64_t *numbers = ARENA_NEW(scratch, int64_t, count);
    size_t step_count = 0;
    for (size_t i = 0; earlier && !scratch->failed && i < count; i++) {
        times[i] = keys[i].when;
        if (earlier[i] >= 0 && times[earlier[i]] < times[i])
            steps[step_count++] = times[i] - times[earlier[i]];
    }
    if (step_count == 0)
        return 0;
    double step = commonest_step(steps, step_count);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && keys[end].scene == keys[first].scene)
            end++;
        number_frames(times + first, end - first, step, numbers + first);
    }
    for (size_t i = 0; i < count; i++) {
        if (earlier[i] >= 0)
            numbers[i] = follow_own_clock(numbers[i], numbers[earlier[i]], (times[i] - times[earlier[i]]) / step);
        keys[i].when = (double)numbers[i];
    }
    return step;
}

static void sort_keys(RowKey *keys, size_t count) {
    size_t ordered = 1;
    while (ordered < count && compare_keys(&keys[ordered - 1], &keys[ordered]) < 0)
        ordered++;
    if (ordered < count)
        qsort(keys, count, sizeof *keys, compare_keys);
}

// The rows in the order of the tracks, with `when` as their frame's number.
static RowKey *order_rows(const TrackRows *rows, double *step, Arena *scratch) {
    RowKey *keys = ARENA_NEW(scratch, RowKey, rows->count);
    if (!keys)
        return NULL;
    for (size_t i = 0; i < rows->count; i++)
        keys[i] = (RowKey){rows->times[i], rows->times[i], rows->scenes ? rows->scenes[i] : 0, rows->objects[i], i};
    sort_keys(keys, rows->count);
    *step = number_keys(keys, rows->count, scratch);
    sort_keys(keys, rows->count);
    return scratch->failed ? NULL : keys;
}

static bool find_repeat(const RowKey *keys, size_t count, RepeatedRows *repeated) {
    for (size_t i = 1; i < count && !repeated->found; i++)
        if (same_frame(&keys[i - 1], &keys[i]) && keys[i - 1].object == keys[i].object)
            *repeated = (RepeatedRows){true, keys[i - 1].index, keys[i].index};
    return repeated->found;
}

// Drops the keys of thinned frames, and counts what is left.
static void thin_keys(RowKey *keys, size_t count, const Thinning *thinning, TracksShape *shape) {
    for (size_t i = 0; i < count; i++) {
        if (!thinning_keeps(thinning, (int64_t)keys[i].when))
            continue;
        shape->scenes += !shape->rows || keys[shape->rows - 1].scene != keys[i].scene;
        shape->frames += !shape->rows || !same_frame(&keys[shape->rows - 1], &keys[i]);
        keys[shape->rows++] = keys[i];
    }
}

static bool build_from_rows(Tracks *tracks, const TrackRows *rows, const Thinning *thinning, RepeatedRows *repeated,
                            Arena *scratch, Error *error) {
    double step = 0;
    RowKey *keys = order_rows(rows, &step, scratch);
    if (!keys)
        return FAIL_NO_MEMORY(error);
    if (find_repeat(keys, rows->count, repeated))
        return FAIL(error, ERROR_INVALID, "an object appears twice in one frame");
    int64_t stride = thinning_stride(thinning);
    TracksShape shape = tracks_shape_for(&rows->vectors, rows->dims, step * (double)stride * rows->time_scale);
    thin_keys(keys, step > 0 ? rows->count : 0, thinning, &shape);
    if (!tracks_allocate(tracks, &shape, error) ||
        (rows->classes && !tracks_set_classes(tracks, rows->classes, rows->count, rows->classes_numeric, error)))
        return false;
    tracks->time_scale = rows->time_scale;
    for (const RowKey *key = keys; key < keys + shape.rows; key++) {
        if (key == keys || !same_frame(key - 1, key))
            tracks_add_frame(tracks, key->scene, (int64_t)key->when / stride, key->time);
        size_t row = tracks_add_row(tracks, key->object, rows->classes ? rows->classes[key->index] : 0);
        tracks_set_vectors(tracks, row, &rows->vectors, key->index);
    }
    tracks_finish(tracks);
    return true;
}

bool tracks_from_rows(Tracks *tracks, const TrackRows *rows, const Thinning *thinning, RepeatedRows *repeated,
                      Error *error) {
    Arena scratch = {0};
    *tracks = (Tracks){0};
    *repeated = (RepeatedRows){0};
    bool ok = build_from_rows(tracks, rows, thinning, repeated, &scratch, error);
    arena_free(&scratch);
    return ok;
}

bool track_arrays_present(const TrackArrays *arrays, size_t index) {
    for (int axis = 0; axis < arrays->dims; axis++)
        if (isnan(arrays->vectors.positions[index * arrays->dims + axis]))
            return false;
    return true;
}

static size_t count_present(const TrackArrays *arrays, size_t scene, size_t frame) {
    size_t count = 0, first = (scene * arrays->frames + frame) * arrays->objects;
    for (size_t object = 0; object < arrays->objects; object++)
        count += track_arrays_present(arrays, first + object);
    return count;
}

static void add_present(Tracks *tracks, const TrackArrays *arrays, size_t scene, size_t frame) {
    size_t first = (scene * arrays->frames + frame) * arrays->objects;
    for (size_t object = 0; object < arrays->objects; object++)
        if (track_arrays_present(arrays, first + object)) {
            double class_value = arrays->classes ? arrays->classes[scene * arrays->objects + object] : 0;
            tracks_set_vectors(tracks, tracks_add_row(tracks, (int32_t)object, class_value), &arrays->vectors,
                               first + object);
        }
}

bool tracks_from_arrays(Tracks *tracks, const TrackArrays *arrays, const Thinning *thinning, Error *error) {
    int64_t stride = thinning_stride(thinning);
    TracksShape shape = tracks_shape_for(&arrays->vectors, arrays->dims, arrays->dt * (double)stride);
    shape.scenes = arrays->scenes;
    shape.frames = arrays->scenes * thinning_count(thinning, arrays->frames);
    for (size_t scene = 0; scene < arrays->scenes; scene++)
        for (size_t frame = 0; frame < arrays->frames; frame++)
            shape.rows += thinning_keeps(thinning, (int64_t)frame) ? count_present(arrays, scene, frame) : 0;
    if (!tracks_allocate(tracks, &shape, error) ||
        (arrays->classes &&
         !tracks_set_classes(tracks, arrays->classes, arrays->scenes * arrays->objects, true, error)))
        return false;
    for (size_t scene = 0; scene < arrays->scenes; scene++)
        for (size_t frame = 0; frame < arrays->frames; frame++)
            if (thinning_keeps(thinning, (int64_t)frame) && count_present(arrays, scene, frame)) {
                tracks_add_frame(tracks, (int32_t)scene, (int64_t)frame / stride, (double)frame * arrays->dt);
                add_present(tracks, arrays, scene, frame);
            }
    tracks_finish(tracks);
    return true;
}
