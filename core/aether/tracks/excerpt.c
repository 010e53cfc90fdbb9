#include "core/aether/tracks/excerpt.h"

#include <math.h>
#include <string.h>

#include "core/aether/tracks/tracks_build.h"
#include "core/base/numbers.h"

enum { EXCERPT_FORECASTS = 250000, EXCERPT_ROWS = 400000 };
enum { SKETCH_POINTS = 3000, SKETCH_TRACKS = 150, SKETCH_FEWEST_TRACKS = 10 };

// Marks the frames of each window, and the one before, which its first backward differences come from.
static TracksShape mark_frames(const Tracks *tracks, const Windows *windows, bool *kept) {
    memset(kept, 0, tracks->frame_count);
    for (size_t window = 0; window < windows->count; window++) {
        size_t origin = (size_t)windows->origins[window];
        size_t behind = (size_t)tracks_frames_behind(tracks, origin, windows->horizon.observe);
        memset(kept + origin - behind, true, behind + 1 + (size_t)windows->horizon.predict);
    }
    TracksShape shape = {windows->count, .dims = tracks->dims, .dt = tracks->dt, .velocities = tracks->velocities_given,
                         .headings = tracks->headings};
    for (size_t frame = 0; frame < tracks->frame_count; frame++) {
        shape.frames += kept[frame];
        shape.rows += kept[frame] ? (size_t)tracks->frames[frame].row_count : 0;
    }
    return shape;
}

static void copy_frames(Tracks *copy, int32_t *origins, const Tracks *tracks, const Windows *windows,
                        const bool *kept) {
    TrackVectors vectors = {tracks->positions, tracks->velocities_given ? tracks->velocities : NULL, tracks->headings};
    for (size_t index = 0, window = 0; index < tracks->frame_count; index++) {
        const TrackFrame *frame = &tracks->frames[index];
        if (!kept[index])
            continue;
        if (window < windows->count && (size_t)windows->origins[window] == index)
            origins[window++] = (int32_t)copy->frame_count;
        tracks_add_frame(copy, tracks->scenes[frame->scene].id, frame->number, frame->time);
        for (int32_t row = frame->first_row; row < frame->first_row + frame->row_count; row++) {
            size_t added = tracks_add_row(copy, tracks->objects[row], tracks->class_values[tracks->classes[row]]);
            tracks_set_vectors(copy, added, &vectors, (size_t)row);
        }
    }
    tracks_finish(copy);
}

bool excerpt_windows(Tracks *copy, Windows *copied, const Tracks *tracks, Windows *windows, Error *error) {
    Arena scratch = {0};
    bool *kept = ARENA_NEW(&scratch, bool, tracks->frame_count);
    if (!kept)
        return FAIL_NO_MEMORY(error);
    windows_thin_to_rows(windows, tracks, EXCERPT_FORECASTS / (size_t)windows->horizon.predict);
    TracksShape shape = mark_frames(tracks, windows, kept);
    while (shape.rows > EXCERPT_ROWS && windows->count > 1) {
        windows_thin(windows, MAX(windows->count * EXCERPT_ROWS / shape.rows, 1));
        shape = mark_frames(tracks, windows, kept);
    }
    bool ok = tracks_allocate(copy, &shape, error);
    tracks_copy_classes(copy, tracks->class_values, tracks->class_count, tracks->classes_numeric);
    *copied = (Windows){windows->horizon, windows->count, ARENA_NEW(&copy->arena, int32_t, windows->count)};
    ok = ok && (copied->origins || FAIL_NO_MEMORY(error));
    if (ok)
        copy_frames(copy, copied->origins, tracks, windows, kept);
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
            if (!frame_range_holds(range, frame) || (index > range.first && tracks->previous[first] != NO_ROW))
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

// Long tracks are cut short: skipping points would draw corners that are not there.
static void draw_stretches(Sketch *sketch, const Tracks *tracks, const Stretch *stretches, size_t count) {
    size_t rows = 0, dims = (size_t)tracks->dims;
    for (size_t i = 0; i < count; i++)
        rows += stretches[i].length;
    size_t drawn = MIN(MIN(count, SKETCH_TRACKS), SKETCH_FEWEST_TRACKS + count * SKETCH_POINTS / MAX(rows, 1));
    for (size_t i = 0; i < drawn; i++) {
        Stretch stretch = stretches[i * count / drawn];
        size_t length = MIN(stretch.length, 2 * SKETCH_POINTS / drawn);
        for (size_t point = 0; point < length; point++, stretch.row = tracks->next[stretch.row])
            memcpy(sketch->points + sketch->count++ * dims, tracks->positions + stretch.row * dims,
                   dims * sizeof(double));
        for (size_t axis = 0; axis < dims; axis++)
            sketch->points[sketch->count * dims + axis] = NAN;
        sketch->count++;
    }
}

bool excerpt_sketch(Sketch *sketch, const Tracks *tracks, FrameRange range, Arena *arena) {
    Arena scratch = {0};
    size_t count = find_stretches(tracks, range, NULL);
    Stretch *stretches = ARENA_NEW(&scratch, Stretch, count + 1);
    *sketch = (Sketch){.points = ARENA_NEW(arena, double, (2 * SKETCH_POINTS + SKETCH_TRACKS) * (size_t)tracks->dims)};
    bool ok = stretches && sketch->points;
    if (ok)
        draw_stretches(sketch, tracks, stretches, find_stretches(tracks, range, stretches));
    arena_free(&scratch);
    return ok;
}
