#include "core/aether/field_quality.h"

#include "core/aether/tracks/vectors.h"
#include "core/base/numbers.h"

enum { DEPENDENCE_STATES = 512 };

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
static double object_error(const FieldProbe *probe, Workspace *workspace, const Sources *sources, size_t frame,
                           size_t object) {
    const Tracks *tracks = probe->tracks;
    const size_t scene = (size_t)tracks->scenes[tracks->frames[frame].scene].id;
    const size_t at = ((size_t)tracks->frames[frame].first_row + object) * (size_t)tracks->dims;
    const ObjectTraits traits = model_observed_traits(workspace, object);
    const FieldPoints point = {.count = 1,
                               .positions = tracks->positions + at,
                               .velocities = tracks->velocities + at,
                               .times = &(double){tracks_seconds(tracks, frame)},
                               .class_index = traits.class_index};
    double found[TRACKS_MAX_DIMS], truth[TRACKS_MAX_DIMS];
    if (!model_field(workspace, &point, found, NULL))
        return INFINITY;
    for (int axis = 0; axis < tracks->dims; axis++)
        found[axis] *= traits.response;
    simulate_field(probe->simulation.system, sources, point.positions, point.velocities,
                   simulate_charge(&probe->simulation, scene, object), truth);
    const double error = vector_distance(found, truth, tracks->dims) / vector_norm(truth, tracks->dims);
    return isnan(error) ? INFINITY : error;
}

double field_probe_error(const FieldProbe *probe, Workspace *workspace) {
    const Tracks *tracks = probe->tracks;
    const Horizon horizon = probe->windows.horizon;
    size_t count = 0;
    for (size_t window = 0; window < probe->windows.count; window++) {
        const size_t origin = (size_t)probe->windows.origins[window];
        Sources sources;
        simulate_sources(&probe->simulation, (size_t)tracks->scenes[tracks->frames[origin].scene].id, &sources);
        if (!model_observe(workspace, tracks, origin, horizon.observe))
            return NAN;
        for (size_t frame = origin + 1 - (size_t)horizon.observe; frame <= origin + (size_t)horizon.predict; frame++) {
            if (tracks->frames[frame].part != tracks->frames[origin + 1].part)
                continue;
            for (size_t object = 0; object < probe->simulation.objects; object++)
                probe->errors[count++] = object_error(probe, workspace, &sources, frame, object);
        }
    }
    return quantile(probe->errors, count, 0.5);
}

double field_velocity_dependence(Workspace *workspace, const Survey *survey) {
    const int dims = survey->dims;
    const size_t count = MIN(survey->count, DEPENDENCE_STATES);
    double change = 0, size = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t state = i * survey->count / count;
        const FieldPoints still = {
            .count = 1, .positions = survey->positions + state * dims, .class_index = survey->classes[state]};
        FieldPoints surveyed = still;
        surveyed.velocities = survey->velocities + state * dims;
        double moving[TRACKS_MAX_DIMS], resting[TRACKS_MAX_DIMS];
        if (!model_field(workspace, &surveyed, moving, NULL) || !model_field(workspace, &still, resting, NULL))
            return NAN;
        change += vector_distance(moving, resting, dims);
        size += fmax(vector_norm(moving, dims), vector_norm(resting, dims));
    }
    return size > 0 ? fmin(change / size, 1) : 0;
}
