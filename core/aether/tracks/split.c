#include "core/aether/tracks/split.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"

// With fewer scenes than this, fractions split each scene's time: a part of one scene would say little.
// Scenes of fewer frames than the second would leave no track to learn from, so any number that fills the parts will
// do.
enum { MIN_SCENES_TO_SPLIT = 10, MIN_FRAMES_TO_SPLIT = 5 };
// A turn is one stretch of each part. Short ones leave short gaps in what is learned, but cut the tracks more often.
enum { TURNS_IN_SCENE = 10, SHORTEST_TURN = 10, LONGEST_TURN = 40 };
static const double ROUNDING_SLACK = 1e-6; // 0.7 + 0.1 is a hair under 0.8

double split_total(const double sizes[PART_COUNT]) {
    return sizes[PART_TRAIN] + sizes[PART_VALIDATION] + sizes[PART_TEST];
}

bool split_is_counts(const double sizes[PART_COUNT]) {
    return split_total(sizes) > 1.5;
}

bool split_fits(const double sizes[PART_COUNT], size_t scenes, size_t frames, Error *error) {
    if (split_is_counts(sizes) && split_total(sizes) > (double)MAX(scenes, frames))
        return FAIL(error, ERROR_INVALID,
                    "the split adds up to %.0f, which is more than the %zu scene(s), and more than a scene's %zu "
                    "frames; give smaller counts, or fractions such as [0.7, 0.1, 0.2]",
                    split_total(sizes), scenes, frames);
    return true;
}

// Where each part ends among `count` items, rounded down. A part that was asked for gets at least one while there are
// enough.
static void find_ends(const double sizes[PART_COUNT], size_t count, size_t ends[PART_COUNT]) {
    double scale = split_is_counts(sizes) ? 1 : (double)count, sum = 0;
    for (int part = 0; part < PART_COUNT; part++) {
        sum += sizes[part];
        size_t least = (part ? ends[part - 1] : 0) + (sizes[part] > 0);
        size_t end = (size_t)floor(sum * scale + ROUNDING_SLACK), reserved = 0;
        for (int later = part + 1; later < PART_COUNT; later++)
            reserved += sizes[later] > 0 && reserved + 1 < count;
        ends[part] = MIN(MAX(end, least), count - reserved);
    }
}

static Part part_at(const size_t ends[PART_COUNT], size_t index) {
    Part part = PART_TRAIN;
    while (part < PART_COUNT && index >= ends[part])
        part++;
    return part;
}

// Fractions are of the time from a scene's first frame to its last, so moves `ends` there from fractions of its frames.
// Where a long pause would then take half of some part's frames, they stay.
static void follow_clock(const TrackFrame *frames, size_t count, const double sizes[PART_COUNT],
                         size_t ends[PART_COUNT]) {
    size_t ticks[PART_COUNT], moved[PART_COUNT], frame = 0;
    find_ends(sizes, (size_t)(frames[count - 1].number - frames[0].number) + 1, ticks);
    for (int part = 0; part < PART_COUNT; part++) {
        size_t first = frame;
        while (frame < count && (size_t)(frames[frame].number - frames[0].number) < ticks[part])
            frame++;
        if (2 * (frame - first) < ends[part] - (part ? ends[part - 1] : 0))
            return;
        moved[part] = frame;
    }
    memcpy(ends, moved, sizeof moved);
}

bool tracks_split(Tracks *tracks, const double sizes[PART_COUNT], bool *by_scene, Error *error) {
    bool brief = tracks->frame_count < MIN_FRAMES_TO_SPLIT * tracks->scene_count;
    double enough = split_is_counts(sizes) ? split_total(sizes) : brief ? PART_COUNT : MIN_SCENES_TO_SPLIT;
    *by_scene = (double)tracks->scene_count >= enough;
    size_t ends[PART_COUNT];
    find_ends(sizes, tracks->scene_count, ends);
    for (size_t index = 0; index < tracks->scene_count; index++) {
        const TrackScene *scene = &tracks->scenes[index];
        if (!split_fits(sizes, tracks->scene_count, (size_t)scene->frame_count, error))
            return false;
        if (!*by_scene)
            find_ends(sizes, (size_t)scene->frame_count, ends);
        if (!*by_scene && !split_is_counts(sizes))
            follow_clock(tracks->frames + scene->first_frame, (size_t)scene->frame_count, sizes, ends);
        for (int32_t frame = 0; frame < scene->frame_count; frame++)
            tracks->frames[scene->first_frame + frame].part = part_at(ends, *by_scene ? index : (size_t)frame);
    }
    return true;
}

// Each scene's turns start at another point, so that what one scene holds out, others show. Its ends are learned from.
static void take_turns(TrackFrame *frames, size_t count, const double shares[PART_COUNT], size_t forecast,
                       double phase) {
    size_t turn = CLAMP(count / TURNS_IN_SCENE, SHORTEST_TURN, LONGEST_TURN), ends[PART_COUNT];
    find_ends(shares, turn, ends);
    while (ends[PART_TEST] - ends[PART_VALIDATION] < forecast && turn < count)
        find_ends(shares, ++turn, ends);
    size_t margin = ends[PART_TRAIN] / 2, shift = (size_t)(phase * (double)turn);
    for (size_t frame = 0; count >= 2 * turn && frame < count; frame++) {
        bool at_end = frame < margin || frame + margin >= count;
        frames[frame].part = at_end ? PART_TRAIN : part_at(ends, (frame + shift) % turn);
    }
}

void tracks_split_in_stretches(Tracks *tracks, const double sizes[PART_COUNT], int forecast) {
    double shares[PART_COUNT];
    for (int part = 0; part < PART_COUNT; part++)
        shares[part] = split_is_counts(sizes) ? sizes[part] / split_total(sizes) : sizes[part];
    for (size_t index = 0; index < tracks->scene_count; index++) {
        const TrackScene *scene = &tracks->scenes[index];
        take_turns(tracks->frames + scene->first_frame, (size_t)scene->frame_count, shares, (size_t)forecast,
                   (double)index / (double)tracks->scene_count);
    }
}

// The trained class nearest in value to this one or, where classes are names, the commonest.
static int stand_in_for(const Tracks *tracks, const size_t *trained_rows, int unseen) {
    int best = 0;
    double best_cost = INFINITY;
    for (int index = 0; index < tracks->class_count; index++) {
        double cost = tracks->classes_numeric ? fabs(tracks->class_values[index] - tracks->class_values[unseen])
                                              : -(double)trained_rows[index];
        if (trained_rows[index] > 0 && (cost < best_cost || !trained_rows[best])) {
            best = index;
            best_cost = cost;
        }
    }
    return best;
}

size_t tracks_keep_trained_classes(Tracks *tracks) {
    size_t trained_rows[TRACKS_MAX_CLASSES] = {0}, moved_rows = 0;
    for (const TrackFrame *frame = tracks->frames; frame < tracks->frames + tracks->frame_count; frame++)
        for (int32_t i = 0; frame->part == PART_TRAIN && i < frame->row_count; i++)
            trained_rows[tracks->classes[frame->first_row + i]]++;
    double becomes[TRACKS_MAX_CLASSES] = {0};
    for (int index = 0; index < tracks->class_count; index++)
        becomes[index] = tracks->class_values[trained_rows[index] ? index : stand_in_for(tracks, trained_rows, index)];
    int given = tracks->class_count;
    tracks->class_count = 0;
    for (int index = 0; index < given; index++)
        if (trained_rows[index] > 0)
            tracks->class_values[tracks->class_count++] = tracks->class_values[index];
    for (size_t row = 0; tracks->class_count < given && row < tracks->row_count; row++) {
        moved_rows += !trained_rows[tracks->classes[row]];
        int index = tracks_class_of(tracks, becomes[tracks->classes[row]]);
        tracks->classes[row] = (uint8_t)MAX(index, 0);
    }
    return moved_rows;
}

static bool is_observed(const Tracks *tracks, int observe, int32_t row) {
    return tracks_velocity_known(tracks, (size_t)row) && tracks_follow(tracks, row, 1 - observe) != NO_ROW;
}

bool window_scores(const Tracks *tracks, Horizon horizon, int32_t row) {
    return is_observed(tracks, horizon.observe, row) && tracks_follow(tracks, row, horizon.predict) != NO_ROW;
}

size_t window_scored_count(const Tracks *tracks, Horizon horizon, size_t origin) {
    const TrackFrame *frame = &tracks->frames[origin];
    size_t count = 0;
    for (int32_t row = frame->first_row; row < frame->first_row + frame->row_count; row++)
        count += window_scores(tracks, horizon, row);
    return count;
}

static bool is_origin(const Tracks *tracks, Part part, Horizon horizon, size_t origin) {
    if (tracks_frames_ahead(tracks, origin, part, horizon.predict) < horizon.predict)
        return false;
    const TrackFrame *frame = &tracks->frames[origin];
    for (int32_t row = frame->first_row; row < frame->first_row + frame->row_count; row++)
        if (window_scores(tracks, horizon, row))
            return true;
    return false;
}

bool windows_find(Windows *windows, const Tracks *tracks, Part part, Horizon horizon, Arena *arena) {
    size_t targets = 0;
    for (size_t frame = 0; frame < tracks->frame_count; frame++)
        targets += frame_in_part(&tracks->frames[frame], part);
    *windows = (Windows){horizon, .origins = ARENA_NEW(arena, int32_t, targets + 1)};
    for (size_t frame = 0; windows->origins && frame < tracks->frame_count; frame++)
        if (is_origin(tracks, part, horizon, frame))
            windows->origins[windows->count++] = (int32_t)frame;
    return windows->origins;
}

int compare_origins(const void *a, const void *b) {
    return *(const int32_t *)a - *(const int32_t *)b;
}

void windows_thin(Windows *windows, size_t most) {
    for (size_t i = 0; windows->count > most && i < most; i++)
        windows->origins[i] = windows->origins[i * windows->count / most];
    windows->count = MIN(windows->count, most);
}

void windows_thin_to_rows(Windows *windows, const Tracks *tracks, size_t rows) {
    size_t total = 0;
    for (size_t i = 0; i < windows->count; i++)
        total += (size_t)tracks->frames[windows->origins[i]].row_count;
    if (total > rows)
        windows_thin(windows, MAX(windows->count * rows / total, 1));
}

int longest_forecast(const Tracks *tracks, Part part, int observe, int most) {
    int longest = 0;
    for (size_t origin = 0; origin < tracks->frame_count && longest < most; origin++) {
        const TrackFrame *frame = &tracks->frames[origin];
        int ahead = tracks_frames_ahead(tracks, origin, part, most);
        for (int32_t row = frame->first_row; longest < ahead && row < frame->first_row + frame->row_count; row++)
            while (longest < ahead && window_scores(tracks, (Horizon){observe, longest + 1}, row))
                longest++;
    }
    return longest;
}

bool split_census(PartCensus *census, const Tracks *tracks, Part part, Horizon horizon) {
    int32_t last_object = 0, scene = -1;
    for (size_t row = 0; row < tracks->row_count; row++)
        last_object = MAX(last_object, tracks->objects[row]);
    size_t *counted_in = calloc((size_t)last_object + 1, sizeof *counted_in); // the census's scene, from 1
    if (!counted_in)
        return false;
    *census = (PartCensus){0};
    for (size_t index = 0; index < tracks->frame_count; index++) {
        const TrackFrame *frame = &tracks->frames[index];
        census->windows += is_origin(tracks, part, horizon, index);
        if (frame->part != (int32_t)part)
            continue;
        census->frames++;
        census->scenes += frame->scene != scene;
        scene = frame->scene;
        for (int32_t row = frame->first_row; row < frame->first_row + frame->row_count; row++) {
            census->objects += counted_in[tracks->objects[row]] != census->scenes;
            counted_in[tracks->objects[row]] = census->scenes;
        }
    }
    free(counted_in);
    return true;
}
