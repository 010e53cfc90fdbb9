// Reads accelerations off the observed frames.
#include "core/aether/legacy/legacy.h"
#include "core/base/numbers.h"

// An object's mean acceleration between two velocities, and the state that it best belongs to.
typedef struct {
    double position[TRACKS_MAX_DIMS], velocity[TRACKS_MAX_DIMS], acceleration[TRACKS_MAX_DIMS];
} Observation;

// The observation that ends at `row`. False when the track is too young.
static bool observation_at(const Tracks *tracks, size_t row, Observation *seen) {
    const int32_t before = tracks->previous[row];
    if (before == NO_ROW || !tracks_velocity_known(tracks, before))
        return false;
    const size_t dims = (size_t)tracks->dims;
    *seen = (Observation){0};
    for (size_t d = 0; d < dims; d++) {
        double p0 = tracks->positions[before * dims + d], p1 = tracks->positions[row * dims + d];
        double v0 = tracks->velocities[before * dims + d], v1 = tracks->velocities[row * dims + d];
        double bend = (v1 - v0) * tracks->dt / 12; // from the chord to the mean position along the arc
        seen->position[d] = tracks->velocities_given ? (p0 + p1) / 2 - bend : p0 + bend;
        seen->velocity[d] = (v0 + v1) / 2;
        seen->acceleration[d] = (v1 - v0) / tracks->dt;
    }
    return true;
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

static void gather_frame(const LegacyModel *model, LegacyWorkspace *workspace, int age, bool inner) {
    const Tracks *tracks = workspace->base.tracks;
    const TrackFrame *last = observed_frame(&workspace->base), *frame = last - age;
    const Units *units = &model->units;
    History *history = &workspace->history;
    const int first = history->count;
    for (int32_t row = frame->first_row; row < frame->first_row + frame->row_count; row++) {
        const int32_t latest = model->classes_hidden ? tracks_follow(tracks, row, age) : row;
        Observation seen;
        if (latest == NO_ROW || !observation_at(tracks, row, &seen))
            continue;
        if (inner)
            sharpen(tracks, row, &seen);
        const int i = history->count++;
        history->positions[i] = units_position(units, seen.position);
        history->velocities[i] = units_vector(units, seen.velocity, units->speed);
        history->accelerations[i] = units_vector(units, seen.acceleration, model->acceleration_unit);
        history->classes[i] = tracks->classes[row];
        history->owners[i] = latest - last->first_row;
    }
    edges_link(&history->edges, history->positions, first, history->count, units->dims, model->base.settings.neighbours,
               workspace->batch.neighbour_scratch);
}

Objects legacy_gather_history(const LegacyModel *model, LegacyWorkspace *workspace) {
    const Workspace *base = &workspace->base;
    const int behind = tracks_frames_behind(base->tracks, base->origin, base->observe - 1);
    const int frames = MAX(behind - !base->tracks->velocities_given, 0);
    History *history = &workspace->history;
    history->count = 0;
    for (int age = 0, stride = film_stride(base->tracks, base->origin, frames); age < frames; age += stride)
        gather_frame(model, workspace, age, age > 0 && age < frames - 1);
    return (Objects){history->count, history->positions, history->velocities, history->classes};
}
