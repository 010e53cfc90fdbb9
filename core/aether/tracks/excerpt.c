#include "core/aether/tracks/excerpt.h"

#include <math.h>
#include <string.h>

#include "core/aether/tracks/box.h"
#include "core/aether/tracks/tracks_build.h"
#include "core/base/numbers.h"

enum { EXCERPT_FORECASTS = 250000 };
enum { SKETCH_POINTS = 3000, SKETCH_TRACKS = 150, SKETCH_FEWEST_TRACKS = 10 };

static TracksShape kept_shape(const Tracks *tracks, const bool *kept) {
    TrackVectors vectors = tracks_vectors(tracks);
    TracksShape shape = tracks_shape_for(&vectors, tracks->dims, tracks->dt);
    for (size_t frame = 0; frame < tracks->frame_count; frame++) {
        shape.frames += kept[frame];
        shape.rows += kept[frame] ? (size_t)tracks->frames[frame].row_count : 0;
    }
    shape.scenes = MIN(shape.frames, tracks->scene_count);
    return shape;
}

static bool copy_frames(Tracks *copy, const Tracks *tracks, const bool *kept, Error *error) {
    TracksShape shape = kept_shape(tracks, kept);
    if (!tracks_allocate(copy, &shape, error))
        return false;
    copy->time_scale = tracks->time_scale;
    tracks_copy_classes(copy, tracks->class_values, tracks->class_count, tracks->classes_numeric);
    TrackVectors vectors = tracks_vectors(tracks);
    for (size_t index = 0; index < tracks->frame_count; index++) {
        const TrackFrame *frame = &tracks->frames[index];
        if (!kept[index])
            continue;
        tracks_add_frame(copy, tracks->scenes[frame->scene].id, frame->number, frame->time);
        copy->scenes[copy->scene_count - 1].time_origin = tracks->scenes[frame->scene].time_origin;
        for (int32_t row = frame->first_row; row < frame->first_row + frame->row_count; row++) {
            size_t added = tracks_add_row(copy, tracks->objects[row], tracks->class_values[tracks->classes[row]]);
            tracks_set_vectors(copy, added, &vectors, (size_t)row);
        }
    }
    tracks_finish(copy);
    tracks_set_box(copy, tracks->box, tracks->corner);
    return true;
}

// Marks the frames of each window, and the one before, which its first backward differences come from. Returns their
// rows.
static size_t mark_windows(const Tracks *tracks, const Windows *windows, bool *kept) {
    memset(kept, 0, tracks->frame_count);
    for (size_t window = 0; window < windows->count; window++) {
        size_t origin = (size_t)windows->origins[window];
        size_t behind = (size_t)tracks_frames_behind(tracks, origin, windows->horizon.observe);
        memset(kept + origin - behind, true, behind + 1 + (size_t)windows->horizon.predict);
    }
    return kept_shape(tracks, kept).rows;
}

static void find_origins(int32_t *origins, const Windows *windows, const bool *kept) {
    int32_t copied = 0;
    for (size_t frame = 0, window = 0; window < windows->count; frame++) {
        if ((size_t)windows->origins[window] == frame)
            origins[window++] = copied;
        copied += kept[frame];
    }
}

bool excerpt_windows(Tracks *copy, Windows *copied, const Tracks *tracks, Windows *windows, Error *error) {
    Arena scratch = {0};
    bool *kept = ARENA_NEW(&scratch, bool, tracks->frame_count);
    if (!kept)
        return FAIL_NO_MEMORY(error);
    windows_thin_to_rows(windows, tracks, EXCERPT_FORECASTS / (size_t)windows->horizon.predict);
    size_t rows = mark_windows(tracks, windows, kept);
    while (rows > EXCERPT_ROWS && windows->count > 1) {
        windows_thin(windows, MAX(windows->count * EXCERPT_ROWS / rows, 1));
        rows = mark_windows(tracks, windows, kept);
    }
    bool ok = copy_frames(copy, tracks, kept, error);
    *copied = (Windows){windows->horizon, windows->count, ARENA_NEW(&copy->arena, int32_t, windows->count)};
    ok = ok && (copied->origins || FAIL_NO_MEMORY(error));
    if (ok)
        find_origins(copied->origins, windows, kept);
    arena_free(&scratch);
    return ok;
}

// Returns the rows of the frames that it marks.
static size_t mark_scenes(const Tracks *tracks, size_t stride, size_t frames, bool *kept) {
    memset(kept, 0, tracks->frame_count);
    for (size_t index = 0; index < tracks->scene_count; index += stride) {
        const TrackScene *scene = &tracks->scenes[index];
        size_t first = (size_t)scene->first_frame, end = first + (size_t)scene->frame_count, best = first, longest = 0;
        for (size_t frame = first; frame < end && longest < frames; frame++) {
            if (frame > first && !tracks_frame_continues(tracks, frame - 1))
                first = frame;
            if (frame + 1 - first > longest) {
                longest = frame + 1 - first;
                best = first;
            }
        }
        memset(kept + best, true, longest);
    }
    return kept_shape(tracks, kept).rows;
}

bool excerpt_scenes(Tracks *copy, const Tracks *tracks, int least, int most, Error *error) {
    Arena scratch = {0};
    bool *kept = ARENA_NEW(&scratch, bool, tracks->frame_count);
    if (!kept)
        return FAIL_NO_MEMORY(error);
    size_t affordable = EXCERPT_ROWS * tracks->frame_count / tracks->row_count / tracks->scene_count;
    size_t frames = CLAMP(affordable, (size_t)least, (size_t)most);
    size_t rows = mark_scenes(tracks, 1, frames, kept);
    mark_scenes(tracks, divide_up(rows, MOST_SCENE_ROWS), frames, kept);
    bool ok = copy_frames(copy, tracks, kept, error);
    arena_free(&scratch);
    return ok;
}

// A track's rows within the range, from the row it starts with there.
typedef struct {
    int32_t row;
    size_t length;
} Stretch;

// Returns how many stretches have two rows or more, and lists them unless `stretches` is NULL.
static size_t find_stretches(const Tracks *tracks, FrameRange range, Stretch *stretches) {
    size_t count = 0;
    for (size_t index = range.first; index < range.end; index++) {
        const TrackFrame *frame = &tracks->frames[index];
        for (int32_t first = frame->first_row; first < frame->first_row + frame->row_count; first++) {
            if (!frame_range_holds(range, frame) ||
                (index > range.first && tracks->previous[first] != NO_ROW && frame_range_holds(range, frame - 1)))
                continue;
            size_t length = 0;
            for (int32_t row = first;
                 row != NO_ROW && index + length < range.end && frame_range_holds(range, frame + length);
                 row = tracks->next[row])
                length++;
            if (length > 1 && stretches)
                stretches[count] = (Stretch){first, length};
            count += length > 1;
        }
    }
    return count;
}

static void lift_pen(Sketch *sketch, int dims) {
    for (int axis = 0; axis < dims; axis++)
        sketch->points[sketch->count * (size_t)dims + (size_t)axis] = NAN;
    sketch->count++;
}

// Lifts the pen where the track leaves the box.
static void draw_stretch(Sketch *sketch, const Tracks *tracks, Stretch stretch) {
    size_t dims = (size_t)tracks->dims;
    for (size_t drawn = 0; drawn < stretch.length; drawn++, stretch.row = tracks->next[stretch.row]) {
        double point[TRACKS_MAX_DIMS];
        memcpy(point, tracks->positions + stretch.row * dims, dims * sizeof *point);
        box_wrap(tracks->box, tracks->corner, tracks->dims, point);
        bool wrapped = false;
        for (size_t axis = 0; drawn > 0 && axis < dims; axis++)
            wrapped |= tracks->box[axis] > 0 &&
                       fabs(point[axis] - sketch->points[(sketch->count - 1) * dims + axis]) > tracks->box[axis] / 2;
        if (wrapped)
            lift_pen(sketch, tracks->dims);
        memcpy(sketch->points + sketch->count++ * dims, point, dims * sizeof *point);
    }
    lift_pen(sketch, tracks->dims);
}

// Long tracks are cut short: skipping points would draw corners that are not there.
static void draw_stretches(Sketch *sketch, const Tracks *tracks, const Stretch *stretches, size_t count) {
    size_t rows = 0;
    for (size_t i = 0; i < count; i++)
        rows += stretches[i].length;
    size_t drawn = MIN(MIN(count, SKETCH_TRACKS), SKETCH_FEWEST_TRACKS + count * SKETCH_POINTS / MAX(rows, 1));
    for (size_t i = 0; i < drawn; i++) {
        Stretch stretch = stretches[i * count / drawn];
        stretch.length = MIN(stretch.length, 2 * SKETCH_POINTS / drawn);
        draw_stretch(sketch, tracks, stretch);
    }
}

bool excerpt_sketch(Sketch *sketch, const Tracks *tracks, FrameRange range, Arena *arena) {
    Arena scratch = {0};
    size_t count = find_stretches(tracks, range, NULL);
    Stretch *stretches = ARENA_NEW(&scratch, Stretch, count + 1);
    *sketch = (Sketch){.points = ARENA_NEW(arena, double, (4 * SKETCH_POINTS + SKETCH_TRACKS) * (size_t)tracks->dims)};
    bool ok = stretches && sketch->points;
    if (ok)
        draw_stretches(sketch, tracks, stretches, find_stretches(tracks, range, stretches));
    arena_free(&scratch);
    return ok;
}
