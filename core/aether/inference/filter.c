#include "core/aether/inference/filter.h"

#include <stdlib.h>
#include <string.h>

#include "core/aether/tracks/box.h"
#include "core/base/numbers.h"

enum { LONGEST_GAP = 8 };               // frames; after a longer one, an object starts afresh
static const double GATE = 50;          // a squared innovation beyond this is a jump: seven standard deviations
static const double BELIEVABLE = 10;    // a squared innovation
static const double LEAST_JUMP = 1;     // of the typical force: a shorter one is the model's fault, not the tracker's
static const double FASTEST_START = 6;  // a first velocity is taken as at most this many typical ones
static const double WIDEST_BLUR = 0.25; // a variance, in squared spreads of the position or the velocity
// The integrator's error is kept to a share of the noise, between these shares of the force.
static const double NOISE_SHARE = 0.1, FINEST_TOLERANCE = 2e-5, ROUGHEST_TOLERANCE = 3e-3;

int compare_objects(const void *a, const void *b) {
    const int32_t object = *(const int32_t *)a, other = *(const int32_t *)b;
    return (object > other) - (object < other);
}

ObjectGuess *scene_factors_find(const SceneFactors *factors, int32_t object) {
    return factors && factors->count > 0
               ? bsearch(&object, factors->objects, factors->count, sizeof *factors->objects, compare_objects)
               : NULL;
}

void space_position(const Space *space, const double *position, double *scaled) {
    for (int axis = 0; axis < AXES; axis++)
        scaled[axis] = axis < space->dims ? (position[axis] - space->origin[axis]) / space->length : 0;
}

bool filter_init(Filter *filter, const KalmanShape *shape, const Formulas *formulas) {
    const ForceModel *model = shape->model;
    *filter = (Filter){.shape = *shape};
    filter->integrator.evaluator = evaluator_create(model, formulas, shape->isa, &filter->arena);
    filter->integrator.tolerance =
        CLAMP(NOISE_SHARE * force_model_noise(model) / model->space.force, FINEST_TOLERANCE, ROUGHEST_TOLERANCE);
    filter->design = ARENA_NEW(&filter->arena, double, AXES * filter->shape.width);
    return filter->integrator.evaluator && filter->design;
}

void filter_free(Filter *filter) {
    integrator_free(&filter->integrator);
    Buffer *buffers[] = {&filter->object_memory, &filter->body_memory, &filter->taken, &filter->spare};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
    arena_free(&filter->arena);
}

// ---- Stepping ----

// A component's variance halfway through the next frame. It grows as it did in the last one or, at first, by diffusion.
static double blur_of(const Filter *filter, const Tracked *object, int k) {
    const ForceModel *model = filter->shape.model;
    const int axis = k % filter->shape.dims;
    const bool is_velocity = k >= filter->shape.dims, driven = is_velocity || model->space.order == 1;
    // Until it is settled, the mean velocity is a difference of two positions, and about as good as they are.
    const double now = is_velocity && !object->settled ? 2 * model->weights[WEIGHT_TRACKER + axis]
                                                       : object->belief.covariance.at[k][k];
    const double growth = object->growth_known
                              ? object->growth[k]
                              : driven * 2 * model->weights[WEIGHT_DIFFUSION + axis] * filter->duration;
    return CLAMP(now + growth / 2, 0, WIDEST_BLUR * (is_velocity ? square(model->space.speed) : 1));
}

static void set_body(const Filter *filter, const Tracked *object, bool uncertain, Body *body) {
    const int dims = filter->shape.dims;
    // Noise that stands for the model's own error says nothing of where the object is.
    const double real = uncertain ? 1 - object->own_share : 0;
    *body = object->from;
    body->time = filter->time;
    for (int k = 0; k < filter->shape.states; k++) {
        *(k < dims ? &body->position[k] : &body->velocity[k - dims]) = object->belief.mean[k];
        *(k < dims ? &body->position_blur[k] : &body->velocity_blur[k - dims]) =
            real > 0 ? real * blur_of(filter, object, k) : 0;
    }
}

static void predict_covariance(const Filter *filter, Tracked *object) {
    const Matrix before = object->belief.covariance;
    kalman_predict(&filter->shape, &object->belief, &object->transition, filter->duration);
    for (int k = 0; k < filter->shape.states; k++)
        object->growth[k] = object->belief.covariance.at[k][k] - before.at[k][k];
    object->growth_known = object->settled;
    const ForceModel *model = filter->shape.model;
    const int last = filter->shape.states - 1;
    const double own = model->weights[WEIGHT_OWN_ERROR] * object->transition.diffusion[WEIGHT_OWN_ERROR].at[last][last];
    object->own_share = own / (own + square(force_model_base_noise(model)));
}

static void find_design(Filter *filter, const Body *bodies, size_t index) {
    const Neighbours near = neighbour_list_near(&filter->integrator.neighbours, bodies, index);
    if (filter->sink->design)
        filter->sink->design(filter->sink->context, &bodies[index], near, filter->design);
    else
        evaluator_design(filter->integrator.evaluator, ALL_PARTS, &bodies[index], near, filter->design,
                         filter->shape.width);
}

static void visit_step(void *context, const Body *middle, const BodyForce *forces, double h) {
    Filter *filter = context;
    const KalmanShape *shape = &filter->shape;
    for (size_t i = 0; i < filter->count; i++) {
        Tracked *object = &filter->objects[i];
        StepResponse step;
        shape->transitions->extend(&object->transition, &shape->model->space, &forces[i].total, h, &step);
        if (object->belief.sensitivities)
            find_design(filter, middle, i);
        kalman_carry(shape, &object->belief, &step, &forces[i], filter->design);
        for (int a = 0; a < AXES; a++) {
            object->field[a] += h / filter->duration * forces[i].field[a];
            object->pair[a] += h / filter->duration * forces[i].pair[a];
        }
    }
}

// A first velocity, as given, has yet to show what the force did during its lag. One from two positions is half the way
// ahead.
static void catch_up(const Filter *filter, Tracked *object, const double *force, Body *body) {
    const KalmanShape *shape = &filter->shape;
    for (int k = shape->dims, a = 0; k < shape->states; k++, a++) {
        const bool given = k < shape->observed;
        const double change = (given ? shape->model->weights[WEIGHT_LAG] : -object->baseline / 2) * force[a];
        body->velocity[a] += change;
        object->belief.lean[k] -= given ? 0 : change;
        if (given && object->belief.sensitivities)
            object->belief.sensitivities[k * shape->width + WEIGHT_LAG] = force[a];
    }
}

bool filter_predict(Filter *filter, bool uncertain) {
    const KalmanShape *shape = &filter->shape;
    filter->bodies = buffer_resize(&filter->body_memory, filter->count, sizeof *filter->bodies);
    for (size_t i = 0; filter->bodies && i < filter->count; i++)
        set_body(filter, &filter->objects[i], uncertain, &filter->bodies[i]);
    if (!filter->bodies || !integrator_begin(&filter->integrator, filter->bodies, filter->count, filter->duration))
        return false;
    for (size_t i = 0; i < filter->count; i++) {
        Tracked *object = &filter->objects[i];
        if (object->fresh)
            catch_up(filter, object, filter->integrator.current[i].value, &filter->bodies[i]);
        object->fresh = false;
        memset(object->field, 0, sizeof object->field);
        memset(object->pair, 0, sizeof object->pair);
        transition_begin(&object->transition);
    }
    integrator_run(&filter->integrator, filter->duration, uncertain ? visit_step : NULL, filter);
    for (size_t i = 0; i < filter->count; i++) {
        Belief *belief = &filter->objects[i].belief;
        for (int k = 0; k < shape->states; k++)
            belief->mean[k] =
                k < shape->dims ? filter->bodies[i].position[k] : filter->bodies[i].velocity[k - shape->dims];
        if (uncertain)
            predict_covariance(filter, &filter->objects[i]);
    }
    filter->time += filter->duration;
    return true;
}

// ---- Observing ----

// One run through a segment.
typedef struct {
    Filter *filter;
    const Segment *segment;
    const FilterSink *sink;
    size_t frame;
} Run;

static void read_row(const Filter *filter, int32_t row, double *observation) {
    const Space *space = &filter->shape.model->space;
    space_position(space, filter->tracks->positions + (size_t)row * space->dims, observation);
    for (int a = 0; a < filter->shape.observed - space->dims; a++)
        observation[space->dims + a] =
            filter->tracks->velocities[(size_t)row * space->dims + a] * space->dt / space->length;
}

static void find_later(const Run *run, Tracked *object) {
    const Tracks *tracks = run->filter->tracks;
    object->later = NO_ROW;
    for (size_t at = run->frame + 1; at < run->segment->end && object->later == NO_ROW; at++) {
        const TrackFrame *frame = &tracks->frames[at];
        if (frame->number - tracks->frames[run->frame].number > LONGEST_GAP)
            return;
        object->later_frame = at;
        if (at == run->frame + 1 && tracks->next[object->row] != NO_ROW) {
            object->later = tracks->next[object->row];
            return;
        }
        const int32_t *found = bsearch(&tracks->objects[object->row], tracks->objects + frame->first_row,
                                       (size_t)frame->row_count, sizeof *found, compare_objects);
        object->later = found ? (int32_t)(found - tracks->objects) : NO_ROW;
    }
}

// The step to its next sighting only says where to evaluate the forces. What is believed comes from the prior.
static void start_object(const Run *run, Tracked *object) {
    const Filter *filter = run->filter;
    const Space *space = &filter->shape.model->space;
    double observation[MAX_STATE] = {0}, later[MAX_STATE] = {0}, velocity[AXES] = {0};
    read_row(filter, object->row, observation);
    object->baseline = 0;
    if (object->later != NO_ROW) {
        const TrackFrame *frames = filter->tracks->frames;
        object->baseline = (double)(frames[object->later_frame].number - frames[run->frame].number) * filter->duration;
        read_row(filter, object->later, later);
        box_offset(space->box, space->dims, observation, later, velocity);
        for (int a = 0; a < space->dims; a++)
            velocity[a] =
                CLAMP(velocity[a] / object->baseline, -FASTEST_START * space->speed, FASTEST_START * space->speed);
    }
    kalman_start(&filter->shape, &object->belief, observation, velocity);
    object->fresh = true;
    object->growth_known = false;
    object->settled = filter->shape.observed == filter->shape.states;
}

// Notes who the object is, and where it has been seen.
static void take_row(const Run *run, Tracked *object) {
    const Tracks *tracks = run->filter->tracks;
    const ForceModel *model = run->filter->shape.model;
    const ObjectGuess *guess =
        force_model_has_factors(model) ? scene_factors_find(run->segment->factors, tracks->objects[object->row]) : NULL;
    Body *body = &object->from;
    body->class_index = MIN(tracks->classes[object->row], model->space.class_count - 1);
    body->response = tracks->responses                       ? tracks->responses[object->row]
                     : guess && model->response.variance > 0 ? guess->response.mean
                                                             : force_model_response(model).mean;
    body->strength = tracks->strengths                       ? tracks->strengths[object->row]
                     : guess && model->strength.variance > 0 ? guess->strength.mean
                                                             : model->strength.mean;
    body->factor = guess ? (int)(guess - run->segment->factors->objects) : -1;
    body->charge = tracks->strengths ? body->strength : body->response;
    set_body(run->filter, object, false, body);
    object->sightings++;
}

static void update_object(const Run *run, Tracked *object, const double *force) {
    const KalmanShape *shape = &run->filter->shape;
    const Belief *belief = &object->belief;
    double observation[MAX_STATE] = {0}, predicted[MAX_STATE], e[MAX_STATE] = {0};
    object->row = object->later;
    find_later(run, object);
    read_row(run->filter, object->row, observation);
    for (int i = 0; i < shape->observed; i++) {
        predicted[i] = belief->mean[i] + belief->lean[i];
        if (i >= shape->dims)
            e[i] = observation[i] - predicted[i] + shape->model->weights[WEIGHT_LAG] * force[i - shape->dims];
    }
    box_offset(shape->model->space.box, shape->dims, predicted, observation, e);
    Innovation innovation;
    kalman_update(shape, &object->belief, e, force, belief->sensitivities ? run->sink->rows(run->sink->context) : NULL,
                  &innovation);
    const Sighting sighting = {object, run->frame, &innovation, .jumped = !(innovation.squared < GATE)};
    if (run->sink && object->chosen && run->frame >= run->segment->counted)
        run->sink->sighted(run->sink->context, &sighting);
    object->settled = true;
    if (sighting.jumped && dot(e, e) < square(LEAST_JUMP * shape->model->space.force) && isfinite(innovation.squared))
        kalman_widen(shape, &object->belief, innovation.squared / BELIEVABLE);
    else if (sighting.jumped)
        start_object(run, object);
    take_row(run, object);
}

static double *spare_sensitivities(Filter *filter) {
    if (filter->spare.size == 0)
        return ARENA_NEW(&filter->arena, double, filter->shape.states * filter->shape.width);
    double *spare = ((double **)(filter->spare.data + filter->spare.size))[-1];
    buffer_truncate(&filter->spare, filter->spare.size - sizeof spare);
    return spare;
}

static bool add_object(const Run *run, int32_t row) {
    Filter *filter = run->filter;
    Tracked *object = buffer_extend(&filter->object_memory, sizeof *object);
    if (!object)
        return false;
    filter->objects = (Tracked *)filter->object_memory.data;
    filter->count++;
    *object = (Tracked){.row = row, .chosen = run->sink && filter->chosen < run->sink->most_chosen};
    filter->chosen += object->chosen;
    if (object->chosen && run->sink->rows && !(object->belief.sensitivities = spare_sensitivities(filter)))
        return false;
    find_later(run, object);
    start_object(run, object);
    take_row(run, object);
    return true;
}

static void remove_object(Filter *filter, size_t index) {
    Tracked *object = &filter->objects[index];
    filter->chosen -= object->chosen;
    if (object->belief.sensitivities)
        buffer_append(&filter->spare, &object->belief.sensitivities, sizeof(double *));
    if (index < --filter->count)
        *object = filter->objects[filter->count];
    buffer_truncate(&filter->object_memory, filter->count * sizeof *object);
}

static bool observe_frame(const Run *run) {
    Filter *filter = run->filter;
    const TrackFrame *frame = &filter->tracks->frames[run->frame];
    bool *taken = buffer_resize(&filter->taken, (size_t)frame->row_count, sizeof *taken);
    if (!taken)
        return false;
    memset(taken, 0, (size_t)frame->row_count * sizeof *taken);
    filter->time = tracks_seconds(filter->tracks, run->frame) / filter->shape.model->space.dt;
    // Backwards, so that those who move into a freed place have been seen to.
    for (size_t i = filter->count; i-- > 0;) {
        Tracked *object = &filter->objects[i];
        if (object->later == NO_ROW) {
            remove_object(filter, i);
        } else if (object->later_frame == run->frame) {
            taken[object->later - frame->first_row] = true;
            update_object(run, object, filter->integrator.current[i].value);
        }
    }
    for (int32_t i = 0; i < frame->row_count; i++)
        if (!taken[i] && !add_object(run, frame->first_row + i))
            return false;
    return true;
}

bool filter_run(Filter *filter, const Tracks *tracks, const Segment *segment, const FilterSink *sink) {
    const ForceModel *model = filter->shape.model;
    while (filter->count > 0)
        remove_object(filter, filter->count - 1);
    filter->tracks = tracks;
    filter->sink = sink;
    filter->duration = tracks->dt / model->space.dt;
    filter->integrator.step = 0;
    filter->integrator.evaluator->scene =
        segment->factors && force_model_is_dynamic(model) ? segment->factors->field : NULL;
    for (Run run = {filter, segment, sink, segment->first}; run.frame < segment->end; run.frame++) {
        const int64_t gap =
            run.frame > segment->first ? tracks->frames[run.frame].number - tracks->frames[run.frame - 1].number : 0;
        for (int64_t step = 0; gap <= LONGEST_GAP && step < gap; step++)
            if (!filter_predict(filter, true))
                return false;
        if (!observe_frame(&run))
            return false;
    }
    return true;
}
