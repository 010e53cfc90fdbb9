#include "api/aether/plane.h"

#include <math.h>
#include <string.h>

#include "api/aether/shapes.h"
#include "api/spec/json.h"
#include "core/aether/potential.h"
#include "core/base/numbers.h"

static const double STRAYS = 0.005, MARGIN = 0.04; // a share of the states at each end; a share of the span

void plane_span(const FieldQuery *query, int axis, double *low, double *high) {
    const Survey *survey = &query->survey;
    *low = survey_quantile(survey, axis, STRAYS);
    *high = survey_quantile(survey, axis, 1 - STRAYS);
    double margin = fmax(MARGIN * (*high - *low), survey->reach / 2);
    *low -= margin;
    *high += margin;
    if (survey->box[axis] > 0) {
        *low = fmax(*low, survey->corner[axis]);
        *high = fmin(*high, survey->corner[axis] + survey->box[axis]);
    }
}

static bool choose_view(Plane *plane, const FieldQuery *query, const json_t *parameters, Error *error) {
    double edges[4];
    for (int side = 0; side < plane->sides; side++)
        plane_span(query, plane->axes[side], &edges[2 * side], &edges[2 * side + 1]);
    if (!read_number_list(parameters, "view", 2 * (size_t)plane->sides, edges, error))
        return false;
    for (int side = 0; side < plane->sides; side++) {
        plane->low[side] = edges[2 * side];
        plane->high[side] = edges[2 * side + 1];
        if (json_object_get(parameters, "view") &&
            !(isnormal(plane->high[side] - plane->low[side]) && plane->high[side] > plane->low[side]))
            return FAIL_FIELD(error, "/view",
                              "view must give each axis its lower edge and then a higher one, not %g and %g",
                              plane->low[side], plane->high[side]);
    }
    return true;
}

bool plane_choose(Plane *plane, const FieldQuery *query, const json_t *parameters, Error *error) {
    const LoadedJob *loaded = query->loaded;
    int dims = loaded->dims, normal = 2;
    for (int axis = 0; dims == 3 && axis < dims; axis++)
        normal = json_equals_at(parameters, "axis", AXIS_NAMES[axis]) ? axis : normal;
    const double *times = loaded->query_data.time_span;
    *plane = (Plane){.sides = MIN(dims, 2),
                     .axes = {normal == 0 ? 1 : 0, normal == 2 ? 1 : 2},
                     .normal = normal,
                     .time = json_number_at(parameters, "time", (times[0] + times[1]) / 2)};
    if (dims == 3)
        plane->depth = json_number_at(parameters, "slice", survey_quantile(&query->survey, normal, 0.5));
    if (loaded->has_forces && loaded->forces.depends_on_velocity)
        survey_usual_velocity(&query->survey, plane->velocity);
    return choose_view(plane, query, parameters, error) &&
           read_number_list(parameters, "velocity", (size_t)dims, plane->velocity, error);
}

bool plane_sample(const Plane *plane, const FieldQuery *query, FieldSamples *samples, Error *error) {
    if (!samples_create(samples, query, plane->columns * plane->rows, error))
        return false;
    size_t dims = (size_t)query->loaded->dims;
    for (size_t point = 0; point < samples->count; point++) {
        double position[TRACKS_MAX_DIMS];
        position[plane->normal] = plane->depth;
        position[plane->axes[0]] = evenly_spaced(plane->low[0], plane->high[0], plane->columns, point % plane->columns);
        position[plane->axes[1]] = evenly_spaced(plane->low[1], plane->high[1], plane->rows, point / plane->columns);
        memcpy(samples->positions + point * dims, position, dims * sizeof *position);
        memcpy(samples->velocities + point * dims, plane->velocity, dims * sizeof *position);
        samples->times[point] = plane->time;
    }
    return samples_evaluate(samples, query, error);
}

double *plane_potential(const Plane *plane, const FieldQuery *query, const FieldSamples *samples, double *circulation) {
    Arena *arena = &query->loaded->arena;
    double *forces = ARENA_NEW(arena, double, 2 * samples->count),
           *potential = ARENA_NEW(arena, double, samples->count);
    if (arena->failed)
        return NULL;
    ForceGrid grid = {.sizes = {plane->columns, plane->rows}, .forces = forces};
    for (int side = 0; side < plane->sides; side++) {
        grid.spacing[side] = (plane->high[side] - plane->low[side]) / (double)(grid.sizes[side] - 1);
        for (size_t point = 0; point < samples->count; point++)
            forces[2 * point + side] = samples->support[point] >= SUPPORT_THRESHOLD
                                           ? samples->field[point * query->loaded->dims + plane->axes[side]]
                                           : NAN;
    }
    return potential_fit(&grid, potential, circulation) ? potential : NULL;
}
