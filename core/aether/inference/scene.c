// Questions to a fitted model: forecasts, the field and the pair law.
#include <stdlib.h>
#include <string.h>

#include "core/aether/inference/estimator.h"
#include "core/aether/inference/factors.h"
#include "core/aether/tracks/vectors.h"
#include "core/base/numbers.h"

enum { POINTS_AT_ONCE = 256, TELLING_FRAMES = 12 };
enum { SURE_COURSE = 100 }; // times the usual speed: a bearing then counts in full
static const double FORECAST_TOLERANCE = 5e-4, NOISY = 0.3, NOISY_TOLERANCE = 0.02;

struct ForceScene {
    const Forces *forces;
    ForceModel model; // the forces' own, adapted to the tracks at hand
    Filter filter;
    Estimator estimator;
    FactorFinder finder;
    Arena factor_memory;
    Buffer observed; // the filter's objects at the origin
    const Tracks *tracks;
    size_t origin;
    double time;
};

// Errors grow along a forecast, so it takes finer steps than a fit, unless noise swamps them anyway.
static double forecast_tolerance(const ForceModel *model, double fitting) {
    if (force_model_base_noise(model) > NOISY * model->space.force)
        return NOISY_TOLERANCE;
    return force_model_is_rough(model) ? FORECAST_TOLERANCE : fmin(fitting, FORECAST_TOLERANCE);
}

static void average_axes(double *weights, int dims) {
    double mean = 0;
    for (int axis = 0; axis < dims; axis++)
        mean += weights[axis] / dims;
    for (int axis = 0; axis < dims; axis++)
        weights[axis] = mean;
}

ForceScene *force_scene_create(const Forces *forces) {
    const Kernels *kernels = kernels_select(&(Error){0});
    ForceScene *scene = kernels ? calloc(1, sizeof *scene) : NULL;
    if (!scene)
        return NULL;
    scene->forces = forces;
    scene->model = forces->model;
    if (!force_model_has_part(&scene->model, false)) { // without a field, forecasts turn with the scene
        average_axes(scene->model.weights + WEIGHT_DIFFUSION, scene->model.space.dims);
        average_axes(scene->model.weights + WEIGHT_TRACKER, scene->model.space.dims);
    }
    const KalmanShape shape = kalman_shape(&scene->model, kernels->isa);
    if (!filter_init(&scene->filter, &shape, forces->formulas) ||
        (force_model_has_factors(&scene->model) &&
         !factor_finder_init(&scene->finder, &scene->model, forces->formulas, kernels->isa))) {
        force_scene_destroy(scene);
        return NULL;
    }
    scene->filter.integrator.tolerance = forecast_tolerance(&scene->model, scene->filter.integrator.tolerance);
    scene->estimator = (Estimator){
        .forces = forces, .evaluator = scene->filter.integrator.evaluator, .kernels = kernels_for(kernels->isa)};
    return scene;
}

void force_scene_destroy(ForceScene *scene) {
    if (!scene)
        return;
    filter_free(&scene->filter);
    factor_finder_free(&scene->finder);
    arena_free(&scene->estimator.arena);
    arena_free(&scene->factor_memory);
    buffer_free(&scene->observed);
    free(scene);
}

// Exact velocities are the whole state, so earlier frames add nothing but what they show of the scene's factors.
static size_t frames_worth_filtering(const ForceModel *model, size_t observe) {
    if (!force_model_misfits_itself(model) || !model->uses_velocities || model->strength.variance > 0)
        return observe;
    return force_model_has_factors(model) ? MIN(observe, TELLING_FRAMES) : 1;
}

static bool infer_factors(ForceScene *scene, const Tracks *tracks, Segment *segment) {
    scene->estimator.scene_covariance = scene->estimator.evaluator->scene = NULL;
    arena_free(&scene->factor_memory);
    if (!scene_factors_create(&scene->model, tracks, &segment, 1, &scene->factor_memory) ||
        !scene_factors_improve(&scene->finder, tracks, &segment, 1, true))
        return false;
    if (force_model_is_dynamic(&scene->model))
        scene->estimator.scene_covariance = (const double *)segment->factors->covariance;
    return true;
}

static Segment last_frames(const Tracks *tracks, size_t origin, size_t frames) {
    const TrackFrame *last = &tracks->frames[origin];
    size_t first = origin;
    while (first > (size_t)tracks->scenes[last->scene].first_frame &&
           last->number - tracks->frames[first - 1].number < (int64_t)frames)
        first--;
    return (Segment){.first = first, .counted = first, .end = origin + 1};
}

bool force_scene_observe(ForceScene *scene, const Tracks *tracks, size_t origin, int observe) {
    ForceModel *model = &scene->model;
    model->uses_velocities = scene->forces->model.uses_velocities && tracks->velocities_given;
    scene->filter.shape.observed = scene->finder.filter.shape.observed = force_model_observed(model);
    const size_t all = (size_t)MAX(observe, 1), frames = frames_worth_filtering(model, all);
    Segment segment = last_frames(tracks, origin, frames);
    if (force_model_has_factors(model) && !infer_factors(scene, tracks, &segment))
        return false;
    if (force_model_is_dynamic(model) && segment.factors && !segment.factors->fits && frames < all) {
        segment = last_frames(tracks, origin, all);
        if (!infer_factors(scene, tracks, &segment))
            return false;
    }
    if (force_model_misfits_itself(model) && model->uses_velocities)
        segment.first = segment.counted = origin;
    if (!filter_run(&scene->filter, tracks, &segment, NULL))
        return false;
    scene->tracks = tracks;
    scene->origin = origin;
    scene->time = scene->filter.time;
    buffer_truncate(&scene->observed, 0);
    buffer_append(&scene->observed, scene->filter.objects, scene->filter.count * sizeof(Tracked));
    return !scene->observed.failed;
}

// The object's place among the origin's rows, or -1.
static ptrdiff_t place_of(const ForceScene *scene, const Tracked *object) {
    return MAX(object->row - scene->tracks->frames[scene->origin].first_row, -1);
}

double force_scene_response(const ForceScene *scene, size_t index) {
    const Tracked *objects = (const Tracked *)scene->observed.data;
    // Objects mostly keep the order of their rows.
    for (size_t i = 0, count = scene->filter.count; i < count; i++)
        if (place_of(scene, &objects[(index + i) % count]) == (ptrdiff_t)index)
            return objects[(index + i) % count].from.response;
    return 1;
}

// Moves the mean to a draw from the belief, of which it is then sure.
static void draw(const KalmanShape *shape, Belief *belief, Random *random) {
    Matrix lower;
    double normals[MAX_STATE], change[MAX_STATE];
    matrix_cholesky(shape->states, &belief->covariance, &lower);
    for (int i = 0; i < shape->states; i++)
        normals[i] = random_normal(random);
    matrix_times(shape->states, shape->states, &lower, normals, change);
    for (int i = 0; i < shape->states; i++)
        belief->mean[i] += change[i];
    belief->covariance = (Matrix){0};
}

static void write_state(const ForceScene *scene, size_t index, double *positions, double *velocities) {
    const Space *space = &scene->model.space;
    const Tracked *object = &scene->filter.objects[index], *start = (const Tracked *)scene->observed.data + index;
    const double *force = scene->filter.integrator.current[index].value, *mean = object->belief.mean;
    for (int a = 0; a < space->dims; a++) {
        const double seen = scene->tracks->positions[(size_t)object->row * space->dims + a],
                     box = space->box[a] * space->length;
        const double from = space->origin[a] + space->length * start->belief.mean[a];
        const double velocity =
            space->order == 1 ? force[a] : mean[space->dims + a] - scene->model.weights[WEIGHT_LAG] * force[a];
        positions[a] = space->origin[a] + space->length * mean[a] + (box > 0 ? box * rint((seen - from) / box) : 0);
        velocities[a] = velocity * space->length / space->dt;
    }
}

// Beyond the speeds that were seen, a learned force may feed on itself. An object that runs away so goes back to where
// coasting from the origin would have taken it.
static void stop_runaway(ForceScene *scene, size_t index, double frames) {
    static const double RUNAWAY_FACTOR =
        100; // times the usual speed and its own first; close encounters stay far below
    const Space *space = &scene->model.space;
    Belief *belief = &scene->filter.objects[index].belief;
    const Belief *start = &((const Tracked *)scene->observed.data)[index].belief;
    if (space->order == 1 || vector_norm(belief->mean + space->dims, space->dims) <=
                                 RUNAWAY_FACTOR * (space->speed + vector_norm(start->mean + space->dims, space->dims)))
        return;
    // One that starts as many spreads from the data is in other units, which the overflow lets the caller report.
    if (!(vector_norm(start->mean, space->dims) < RUNAWAY_FACTOR))
        return;
    *belief = *start;
    for (int a = 0; a < space->dims; a++) {
        belief->mean[a] += frames * start->mean[space->dims + a];
        scene->filter.integrator.current[index].value[a] = 0;
    }
    scene->filter.integrator.step = 0;
}

bool force_scene_forecast(ForceScene *scene, int steps, Random *random, double *positions, double *velocities) {
    Filter *filter = &scene->filter;
    const size_t dims = (size_t)scene->model.space.dims,
                 frame = (size_t)scene->tracks->frames[scene->origin].row_count * dims;
    memcpy(filter->objects, scene->observed.data, scene->observed.size);
    filter->time = scene->time;
    filter->integrator.step = 0;
    for (size_t i = 0; random && i < filter->count; i++)
        draw(&filter->shape, &filter->objects[i].belief, random);
    for (int step = 0; step < steps; step++, positions += frame, velocities += frame) {
        if (!filter_predict(filter, random || !force_model_misfits_itself(&scene->model)))
            return false;
        for (size_t i = 0; i < filter->count; i++) {
            const ptrdiff_t place = place_of(scene, &filter->objects[i]);
            stop_runaway(scene, i, (step + 1) * filter->duration);
            if (random)
                draw(&filter->shape, &filter->objects[i].belief, random);
            if (place >= 0)
                write_state(scene, i, positions + place * dims, velocities + place * dims);
        }
    }
    return true;
}

static Body body_at(const Space *space, const FieldPoints *points, size_t index) {
    Body body = {.time = points->times ? points->times[index] / space->dt : space->start + space->duration / 2,
                 .response = 1,
                 .class_index = CLAMP(points->class_index, 0, space->class_count - 1)};
    space_position(space, points->positions + index * space->dims, body.position);
    for (int a = 0; points->velocities && space->order == 2 && a < space->dims; a++)
        body.velocity[a] = points->velocities[index * space->dims + a] * space->dt / space->length;
    return body;
}

bool force_scene_field(ForceScene *scene, const FieldPoints *points, double *field, double *errors) {
    const Space *space = &scene->model.space;
    for (size_t first = 0; first < points->count; first += POINTS_AT_ONCE) {
        const size_t count = MIN(POINTS_AT_ONCE, points->count - first);
        Body bodies[POINTS_AT_ONCE];
        double values[POINTS_AT_ONCE][AXES], deviations[POINTS_AT_ONCE][AXES];
        for (size_t i = 0; i < count; i++)
            bodies[i] = body_at(space, points, first + i);
        if (!estimate_forces(&scene->estimator, PART_FIELD, bodies, count, *values, errors ? *deviations : NULL))
            return false;
        for (size_t i = 0, at = first * space->dims; i < count; i++)
            for (int a = 0; a < space->dims; a++, at++) {
                field[at] = values[i][a] * force_unit(space);
                if (errors)
                    errors[at] = deviations[i][a] * force_unit(space);
            }
    }
    return true;
}

// The other lies along x, which is also the way that the first is heading, and moves away at one unit of the data's.
bool force_scene_pair(ForceScene *scene, PairKind kind, int receiver, int sender, size_t count, const double *distances,
                      double *values, double *errors) {
    const Space *space = &scene->model.space;
    const double speed = space->dt / space->length;
    const double own = kind == PAIR_BEARING ? SURE_COURSE * space->speed : speed;
    const int axis = kind == PAIR_SWIRL;
    Body couple[2] = {{.velocity = {own}, .class_index = CLAMP(receiver, 0, space->class_count - 1)},
                      {.velocity = {own + speed}, .class_index = CLAMP(sender, 0, space->class_count - 1)}};
    for (int k = 0; k < 2; k++)
        couple[k].response = couple[k].strength = couple[k].charge = 1;
    for (size_t i = 0; i < count; i++) {
        double value[AXES], deviation[AXES];
        couple[1].position[0] = distances[i] / space->length;
        if (!estimate_forces(&scene->estimator, 1U << kind, couple, 1, value, errors ? deviation : NULL))
            return false;
        values[i] = value[axis] * force_unit(space);
        if (errors)
            errors[i] = hypot(deviation[axis], axis ? deviation[0] : 0) * force_unit(space);
    }
    return true;
}
