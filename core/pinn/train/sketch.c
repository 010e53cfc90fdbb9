#include "core/pinn/train/sketch.h"

#include <math.h>

#include "core/pinn/train/mesh.h"

// Integrating noise makes a state wander. This pulls one that is known only by a derivative back toward zero.
#define WANDER_RIDGE 0.01
#define RANGE_PER_SPREAD 3

// The series of the lowest order on a state, or NULL.
static const PinnSeries *plainest_series(const PinnProblem *problem, int state) {
    const PinnSeries *found = NULL;
    for (const PinnSeries *series = problem->series; series < problem->series + problem->series_count; series++)
        if (series->state == state && (!found || series->order < found->order))
            found = series;
    return found;
}

bool state_is_seen(const PinnProblem *problem, int state) {
    return plainest_series(problem, state) != NULL;
}

double stated_value(const Fit *fit, int state) {
    const Law *conditions = &fit->conditions;
    int variable = pinn_state_variable(state, 0);
    program_set(conditions->program, variable, 0);
    law_run(conditions, 1, LAW_NO_BRANCH);
    for (int i = 0; i < conditions->count; i++) {
        double value = -law_residual(conditions, i)[0] / law_slope(conditions, i, variable, 0);
        if (conditions->uses[i] == variable_bit(variable) && isfinite(value))
            return value;
    }
    return NAN;
}

typedef struct {
    int states;
    double levels[PINN_MAX_STATES];
} Flat;

static void evaluate_flat(const void *model, const double *times, size_t count, double *values) {
    const Flat *flat = model;
    (void)times;
    for (size_t i = 0; i < count * flat->states * PINN_ORDERS; i++)
        values[i] = i % PINN_ORDERS == 0 ? flat->levels[i / PINN_ORDERS % flat->states] : 0;
}

static Expression penalty(PinnProblem *problem, int state, double frequency, double level) {
    Expressions *pool = &problem->pool;
    Expression offset = expression_binary(pool, OP_SUBTRACT, expression_variable(pool, pinn_state_variable(state, 0)),
                                          expression_number(pool, level));
    return expression_binary(
        pool, OP_ADD, expression_variable(pool, pinn_state_variable(state, 2)),
        expression_binary(pool, OP_MULTIPLY, expression_number(pool, frequency * frequency), offset));
}

bool sketch_draw(Fit *fit, const SketchPlan *plan, const double *levels) {
    PinnProblem *problem = fit->problem;
    Flat flat = {problem->state_count};
    Expression penalties[PINN_MAX_STATES];
    for (int state = 0; state < problem->state_count; state++) {
        const PinnSeries *series = plainest_series(problem, state);
        flat.levels[state] = !series ? levels[state] : series->order == 0 ? series->mean : 0;
        fit->scales[state] = series ? RANGE_PER_SPREAD * series->spread / pow(plan->main_frequency, series->order)
                             : levels[state] != 0 ? fabs(levels[state])
                                                  : 1;
        fit->ridges[state] = series && series->order > 0 ? WANDER_RIDGE : 0;
        fit->least_scales[state] = INFINITY;
        fit->time_scales[state] = 0;
        penalties[state] = penalty(problem, state, series ? plan->frequency : 0, flat.levels[state]);
    }
    Arena arena = {0};
    Law smoothing;
    bool drawn = law_init(&smoothing, problem, penalties, problem->state_count, &arena) &&
                 mesh_even(fit, &(PinnCurve){&flat, evaluate_flat}, plan->start, plan->end, plan->cells);
    if (drawn) {
        fit_set_resolution(fit, plan->cells);
        fit->law = &smoothing;
        fit->weight = plan->stiffness;
        fit->trust = (Trust){INFINITY};
        fit->held = 0;
        fit_iterate(fit);
        fit->law = &fit->equations;
        fit_rescale(fit);
    }
    arena_free(&arena);
    return drawn;
}
