// Each step takes the force at its start, middle and end, and weighs them by Simpson's rule: Kutta's method of third
// order, in Nyström's form under inertia. The last force of one step is the first of the next.
#include "core/aether/dynamics/integrator.h"

#include <string.h>

#include "core/base/numbers.h"

static const double SHORTEST_STEP = 1.0 / 512, SHORTEST_ROUGH_STEP = 1.0 / 32; // of a frame
static const double SKIN = 4;           // neighbours are listed this many typical moves beyond the reach
static const double STEPS_PER_PASS = 2; // in the time it takes to cross a near approach, lest a collision be missed
static const double MOST_PASSING_STEPS = 12, MOST_PASSING_EDGES = 1e5; // in a frame; the second over all its steps

typedef struct {
    Acceleration *current, *last;
    BodyForce *middle;
    Body *halfway, *end;
} Stages;

static Stages stages_of(const Integrator *integrator) {
    Stages stages = {.current = (Acceleration *)integrator->memory.data};
    stages.last = stages.current + integrator->count;
    stages.middle = (BodyForce *)(stages.last + integrator->count);
    stages.halfway = (Body *)(stages.middle + integrator->count);
    stages.end = stages.halfway + integrator->count;
    return stages;
}

static void find_force(Integrator *integrator, const Body *bodies, size_t index, bool slopes, BodyForce *force) {
    const Neighbours near = neighbour_list_near(&integrator->neighbours, bodies, index);
    evaluator_force(integrator->evaluator, &bodies[index], near, slopes, force);
}

static void find_forces(Integrator *integrator, const Body *bodies, Acceleration *forces) {
    for (size_t i = 0; i < integrator->count; i++) {
        BodyForce force;
        find_force(integrator, bodies, i, false, &force);
        memcpy(forces[i].value, force.total.value, sizeof forces->value);
    }
}

bool integrator_begin(Integrator *integrator, Body *bodies, size_t count, double duration) {
    const ForceModel *model = integrator->evaluator->model;
    const double reach = force_model_reach(model), skin = SKIN * model->space.speed * duration;
    integrator->bodies = bodies;
    integrator->count = count;
    integrator->current =
        buffer_resize(&integrator->memory, count, 2 * sizeof(Acceleration) + sizeof(BodyForce) + 2 * sizeof(Body));
    if (!integrator->current ||
        !neighbour_list_build(&integrator->neighbours, &model->space, bodies, count, reach, skin))
        return false;
    find_forces(integrator, bodies, integrator->current);
    return true;
}

// The body after a time t, in which the mean force is `push` and, weighted for the position, `lever`.
static inline void move(int order, const Body *from, double t, const double *lever, const double *push, Body *to) {
    *to = *from;
    to->time += t;
    for (int a = 0; a < AXES; a++) {
        to->position[a] += order == 1 ? t * push[a] : t * (from->velocity[a] + t / 2 * lever[a]);
        to->velocity[a] += order == 1 ? 0 : t * push[a];
    }
}

static inline void blend(double p, const double *a, double q, const double *b, double *sum) {
    for (int axis = 0; axis < AXES; axis++)
        sum[axis] = p * a[axis] + q * b[axis];
}

// Fills the stages, and returns the largest error over its tolerance. Where the force's second difference c is a share
// θ² of the force, the error is about c θ / 10.
static double try_step(Integrator *integrator, const Stages *stages, double h, bool slopes) {
    const Space *space = &integrator->evaluator->model->space;
    for (size_t i = 0; i < integrator->count; i++)
        move(space->order, &integrator->bodies[i], h / 2, stages->current[i].value, stages->current[i].value,
             &stages->halfway[i]);
    for (size_t i = 0; i < integrator->count; i++) {
        double lever[AXES], push[AXES];
        find_force(integrator, stages->halfway, i, slopes, &stages->middle[i]);
        blend(1.0 / 3, stages->current[i].value, 2.0 / 3, stages->middle[i].total.value, lever);
        blend(-1, stages->current[i].value, 2, stages->middle[i].total.value, push);
        move(space->order, &integrator->bodies[i], h, lever, push, &stages->end[i]);
    }
    find_forces(integrator, stages->end, stages->last);
    double worst = 0;
    for (size_t i = 0; i < integrator->count; i++) {
        const double *first = stages->current[i].value, *middle = stages->middle[i].total.value;
        double curve[AXES];
        blend(1, first, 1, stages->last[i].value, curve);
        blend(1, curve, -2, middle, curve);
        const double share = dot(curve, curve) / (fmax(dot(first, first), dot(middle, middle)) + square(space->force));
        worst = share < worst ? worst : share;
    }
    return 0.1 * pow(worst, 0.75) * sqrt(h) / integrator->tolerance;
}

static void accept_step(Integrator *integrator, const Stages *stages, double h) {
    const int order = integrator->evaluator->model->space.order;
    for (size_t i = 0; i < integrator->count; i++) {
        const double *first = stages->current[i].value, *middle = stages->middle[i].total.value;
        double lever[AXES], push[AXES];
        blend(1.0 / 3, first, 2.0 / 3, middle, lever);
        blend(1.0 / 6, first, 1.0 / 6, stages->last[i].value, push);
        blend(1, push, 2.0 / 3, middle, push);
        move(order, &integrator->bodies[i], h, lever, push, &integrator->bodies[i]);
        stages->current[i] = stages->last[i];
    }
}

static double longest_step(const Integrator *integrator) {
    const ForceModel *model = integrator->evaluator->model;
    const Space *space = &model->space;
    if (space->order == 1 || !force_model_has_part(model, true))
        return 1;
    const double affordable = (double)integrator->neighbours.pairs / MOST_PASSING_EDGES;
    return fmin(fmax(space->closest / space->speed / STEPS_PER_PASS, fmax(1 / MOST_PASSING_STEPS, affordable)), 1);
}

void integrator_run(Integrator *integrator, double duration, StepVisitor *visitor, void *context) {
    const Stages stages = stages_of(integrator);
    const double longest = longest_step(integrator);
    const double shortest = CLAMP(10 * integrator->tolerance, SHORTEST_STEP, SHORTEST_ROUGH_STEP);
    double wanted = integrator->step > 0 ? integrator->step : longest;
    for (double left = duration; left > 1e-9;) {
        const double h = left / fmax(ceil(left / wanted - 0.05), 1);
        const double excess = try_step(integrator, &stages, h, visitor);
        const double next = isfinite(excess) ? h * CLAMP(0.85 * pow(excess + 1e-9, -0.3), 0.2, 4) : shortest;
        const bool accepted = excess <= 1 || wanted <= shortest || h <= shortest;
        wanted = CLAMP(next, shortest, longest);
        if (!accepted)
            continue;
        if (visitor)
            visitor(context, stages.halfway, stages.middle, h);
        accept_step(integrator, &stages, h);
        left -= h;
    }
    integrator->step = wanted;
}

void integrator_free(Integrator *integrator) {
    neighbour_list_free(&integrator->neighbours);
    buffer_free(&integrator->memory);
}
