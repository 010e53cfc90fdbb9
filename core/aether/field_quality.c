#include "core/aether/field_quality.h"

#include <stdlib.h>

#include "core/aether/tracks/vectors.h"
#include "core/base/numbers.h"

enum { DEPENDENCE_STATES = 512 };

#define OUTREACH_SHARE 0.2 // of the typical acceleration

bool field_probe_create(FieldProbe *probe, const Tracks *tracks, const Simulation *simulation, Part part,
                        Horizon horizon, size_t points, Arena *arena) {
    *probe = (FieldProbe){tracks, *simulation};
    if (!windows_find(&probe->windows, tracks, part, horizon, arena))
        return false;
    size_t frames = (size_t)horizon.observe + (size_t)horizon.predict;
    windows_thin_to_rows(&probe->windows, tracks, points / frames);
    probe->errors = ARENA_NEW(arena, double, probe->windows.count *frames * simulation->objects + 1);
    return probe->errors;
}

// In a simulation every object is in every frame, at its own index.
static size_t probe_window(const FieldProbe *probe, size_t origin, const Model *model, Workspace *workspace,
                           double *errors) {
    const Tracks *tracks = probe->tracks;
    Horizon horizon = probe->windows.horizon;
    size_t scene = (size_t)tracks->scenes[tracks->frames[origin].scene].id, count = 0;
    Sources sources;
    simulate_sources(&probe->simulation, scene, &sources);
    model_observe(model, workspace, tracks, origin, horizon.observe);
    for (size_t frame = origin + 1 - (size_t)horizon.observe; frame <= origin + (size_t)horizon.predict; frame++) {
        if (tracks->frames[frame].part != tracks->frames[origin + 1].part)
            continue;
        for (size_t object = 0; object < probe->simulation.objects; object++) {
            size_t at = ((size_t)tracks->frames[frame].first_row + object) * (size_t)tracks->dims;
            const double *position = tracks->positions + at, *velocity = tracks->velocities + at;
            double found[TRACKS_MAX_DIMS], truth[TRACKS_MAX_DIMS];
            model_field(model, workspace, 1, position, velocity, model_observed_class(workspace, object), found);
            simulate_field(probe->simulation.system, &sources, position, velocity,
                           simulate_charge(&probe->simulation, scene, object), truth);
            double error = vector_distance(found, truth, tracks->dims) / vector_norm(truth, tracks->dims);
            errors[count++] = isnan(error) ? INFINITY : error;
        }
    }
    return count;
}

double field_probe_error(const FieldProbe *probe, const Model *model, Workspace *workspace) {
    size_t count = 0;
    for (size_t window = 0; window < probe->windows.count; window++)
        count += probe_window(probe, (size_t)probe->windows.origins[window], model, workspace, probe->errors + count);
    return quantile(probe->errors, count, 0.5);
}

double field_velocity_dependence(const Model *model, Workspace *workspace, const Survey *survey) {
    int dims = survey->dims;
    size_t count = MIN(survey->count, DEPENDENCE_STATES);
    double change = 0, size = 0;
    for (size_t i = 0; i < count; i++) {
        size_t state = i * survey->count / count;
        const double *position = survey->positions + state * dims;
        double moving[TRACKS_MAX_DIMS], resting[TRACKS_MAX_DIMS];
        model_field(model, workspace, 1, position, survey->velocities + state * dims, survey->classes[state], moving);
        model_field(model, workspace, 1, position, NULL, survey->classes[state], resting);
        change += vector_distance(moving, resting, dims);
        size += fmax(vector_norm(moving, dims), vector_norm(resting, dims));
    }
    return size > 0 ? fmin(change / size, 1) : 0;
}

bool pair_law_outreaches(const Model *model, Workspace *workspace, const Scales *scales, int neighbours) {
    // The next ring of objects starts at about this distance, and holds about as many again.
    const double distance = scales->spacing * pow(neighbours + 1, 1 / scales->dims);
    const double left_out = fmin(scales->largest_frame - 1 - neighbours, neighbours);
    const size_t pairs = (size_t)model_class_count(model) * (size_t)model_class_count(model);
    double *pulls = left_out > 0 ? malloc(pairs * sizeof *pulls) : NULL, mean = 0;
    if (!pulls)
        return false;
    model_pair_accelerations(model, workspace, 1, &distance, pulls);
    for (size_t pair = 0; pair < pairs; pair++)
        mean += fabs(pulls[pair]) / (double)pairs;
    free(pulls);
    return left_out * mean > OUTREACH_SHARE * scales->acceleration;
}
