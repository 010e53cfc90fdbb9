#include "core/aether/forecast/lead.h"

#include "core/aether/forecast/bootstrap.h"
#include "core/aether/tracks/vectors.h"

// Sets the mean error of a frame's subjects at one step.
static void common_error(const Cases *cases, const double *paths, size_t frame, int step, double *common) {
    double count = 0;
    for (size_t i = cases->first[frame]; i < cases->first[frame + 1]; i++) {
        const size_t at = path_at(&cases->shape, i, step);
        count += cases->targets[i] > step;
        for (int axis = 0; cases->targets[i] > step && axis < cases->shape.dims; axis++)
            common[axis] += (paths[at + axis] - cases->truth[at + axis] - common[axis]) / count;
    }
}

// Adds `sign` times the misses of a frame's subjects to their leads.
static void add_misses(const Cases *cases, const double *paths, size_t frame, double sign, Lead *leads) {
    const int dims = cases->shape.dims;
    for (int step = 0; step < cases->shape.steps; step++) {
        double common[TRACKS_MAX_DIMS] = {0}, error[TRACKS_MAX_DIMS];
        common_error(cases, paths, frame, step, common);
        for (size_t i = cases->first[frame]; i < cases->first[frame + 1]; i++) {
            if (cases->targets[i] <= step)
                continue;
            const size_t at = path_at(&cases->shape, i, step);
            for (int axis = 0; axis < dims; axis++)
                error[axis] = paths[at + axis] - cases->truth[at + axis];
            leads[i].amounts[LEAD_WHOLE] += sign * vector_norm(error, dims);
            leads[i].amounts[LEAD_OWN] += sign * vector_distance(error, common, dims);
        }
    }
}

bool lead_is_real(const Contest *contest, Arena *scratch) {
    const Cases *cases = contest->cases;
    Lead *leads = ARENA_NEW(scratch, Lead, cases->count);
    size_t count = 0;
    double total = 0;
    for (size_t frame = 0; leads && frame < cases->frame_count; frame++) {
        const TrackFrame *origin = &contest->tracks->frames[cases->origins[frame]];
        add_misses(cases, contest->rival, frame, 1, leads);
        add_misses(cases, contest->paths, frame, -1, leads);
        for (size_t i = cases->first[frame], row = (size_t)origin->first_row; i < cases->first[frame + 1]; i++, row++) {
            leads[i].scene = origin->scene;
            leads[i].object = contest->tracks->objects[row];
            leads[i].frame = origin->number;
            total += leads[i].amounts[LEAD_WHOLE];
            if (cases->targets[i] > 0)
                leads[count++] = leads[i];
        }
    }
    return count > 0 && total / (double)count > bootstrap_margin(leads, count, contest->horizon, scratch);
}
