#include "core/aether/model/history.h"

#include <string.h>

#include "core/aether/train/observation.h"
#include "core/base/numbers.h"

enum { LEAST_CAPACITY = 256, LEAST_FRAMES = 4 };

History history_create(size_t objects, size_t neighbours, Arena *arena) {
    const size_t capacity = MAX(LEAST_CAPACITY, LEAST_FRAMES * objects);
    History history = {.capacity = (int)capacity, .edges = edges_create(capacity, capacity * neighbours, arena)};
    history.positions = ARENA_NEW(arena, Quad, capacity);
    history.velocities = ARENA_NEW(arena, Quad, capacity);
    history.accelerations = ARENA_NEW(arena, Quad, capacity);
    history.classes = ARENA_NEW(arena, uint8_t, capacity);
    history.marks = ARENA_NEW(arena, uint8_t, capacity);
    history.partners = ARENA_NEW(arena, int32_t, objects);
    history.gains = ARENA_NEW(arena, float, objects);
    history.owners = ARENA_NEW(arena, int32_t, capacity);
    for (size_t i = 0; i < COUNT_OF(history.fits); i++)
        history.fits[i] = ARENA_NEW(arena, Quad, capacity);
    return history;
}

// `paper` reads states, and `physical` observations. False when the row has none.
static bool read_row(const Model *model, const Tracks *tracks, size_t row, Observation *seen) {
    if (model->physical)
        return observation_at(tracks, row, seen);
    *seen = (Observation){0};
    memcpy(seen->position, tracks->positions + row * tracks->dims, sizeof(double) * tracks->dims);
    memcpy(seen->velocity, tracks->velocities + row * tracks->dims, sizeof(double) * tracks->dims);
    return tracks_velocity_known(tracks, row);
}

// An observation is a mean over time. Those on either side of it show the curvature, and so the values at its middle.
static void sharpen(const Tracks *tracks, size_t row, Observation *seen) {
    const double share = tracks->velocities_given ? 1.0 / 24 : 1.0 / 12;
    Observation before, after;
    if (tracks->next[row] == NO_ROW || !observation_at(tracks, tracks->previous[row], &before) ||
        !observation_at(tracks, tracks->next[row], &after))
        return;
    for (int d = 0; d < tracks->dims; d++) {
        seen->position[d] -= share * (before.position[d] - 2 * seen->position[d] + after.position[d]);
        seen->acceleration[d] -= share * (before.acceleration[d] - 2 * seen->acceleration[d] + after.acceleration[d]);
    }
}

static void gather_frame(const Model *model, Workspace *workspace, const Tracks *tracks, size_t last, int age,
                         bool inner) {
    const TrackFrame *frame = &tracks->frames[last - age];
    const Units *units = &model->units;
    History *history = &workspace->history;
    const int first = history->count;
    for (int32_t row = frame->first_row; row < frame->first_row + frame->row_count; row++) {
        const int32_t latest = model->classes_hidden ? tracks_follow(tracks, row, age) : row;
        Observation seen;
        if (latest == NO_ROW || !read_row(model, tracks, row, &seen))
            continue;
        if (model->physical && inner)
            sharpen(tracks, row, &seen);
        const int i = history->count++;
        history->positions[i] = units_position(units, seen.position);
        history->velocities[i] = units_vector(units, seen.velocity, units->speed);
        history->accelerations[i] = units_vector(units, seen.acceleration, units_acceleration(units));
        history->classes[i] = tracks->classes[row];
        history->owners[i] = latest - tracks->frames[last].first_row;
    }
    if (model->physical)
        edges_link(&history->edges, history->positions, first, history->count, units->dims, model->settings.neighbours,
                   workspace->neighbour_scratch);
}

Objects history_gather(const Model *model, Workspace *workspace, const Tracks *tracks, size_t last, int observe) {
    const int reach = observation_reach(tracks) - !model->physical;
    const int seen = 1 + tracks_frames_behind(tracks, last, observe - 1);
    const int frames = MAX(seen - reach, !model->physical);
    int largest = 1;
    for (int age = 0; age < frames; age++)
        largest = MAX(largest, tracks->frames[last - age].row_count);
    const int stride = (int)divide_up(frames, MAX(LEAST_FRAMES, LEAST_CAPACITY / largest));
    History *history = &workspace->history;
    history->count = 0;
    for (int age = 0; age < frames; age += stride)
        gather_frame(model, workspace, tracks, last, age, age > 0 && age < frames - 1);
    return (Objects){history->count, history->positions, history->velocities, history->classes};
}
