#include "core/pinn/fit/minimise.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"

enum { MOST_REJECTIONS = 12, BOUND_ROUNDS = 8, MOST_RAISES = 40, CORRECTIONS = 2 };

#define MOST_OPENED 1e8 // times the cost: a step that opens the joints further is not corrected
#define GOOD_RATIO 0.7  // of the gain that was promised: the damping falls
#define POOR_RATIO 0.25 // and below this it rises
#define FALL 8
#define RISE 3
#define SHORTENING 0.4     // of a rejected step
#define MOST_E_FOLDS 4     // of a move by the logarithm
#define LEAST_E_FOLDS 0.02 // below this the two kinds of move are alike

typedef struct {
    const PinnProblem *problem;
    const Objective *objective;
    const Stopping *stopping;
    Linear here, there, spare;
    const int *unknown_of;
    double *x, *trial, *left, *step, *damping, *fixed;
    double share;      // what a step of one unit costs, over the cost
    bool by_logarithm; // the kind of move that last did well
    double work;
} Descent;

int *unknowns_of_parameters(const PinnProblem *problem, Arena *arena) {
    int *unknown_of = ARENA_NEW(arena, int, problem->parameter_count);
    for (int run = 0; unknown_of && run < problem->run_count; run++)
        for (int unknown = 0; unknown < problem->unknown_count; unknown++)
            unknown_of[pinn_parameter(problem, unknown, run)] = unknown;
    return unknown_of;
}

// Fixes the step of each parameter that would cross a bound, so that it ends there. Returns whether any did.
static bool stop_at_bounds(Descent *descent, bool only_from_bounds) {
    bool crossed = false;
    for (int i = 0; i < descent->problem->parameter_count; i++) {
        const PinnUnknown *unknown = &descent->problem->unknowns[descent->unknown_of[i]];
        double wanted = descent->x[i] + descent->step[i], allowed = CLAMP(wanted, unknown->min, unknown->max);
        if (isnan(descent->fixed[i]) && allowed != wanted && (!only_from_bounds || allowed == descent->x[i])) {
            descent->fixed[i] = allowed - descent->x[i];
            crossed = true;
        }
    }
    return crossed;
}

// Finds the step at a damping, and returns its length in units.
static double solve(Descent *descent, double share) {
    const Objective *objective = descent->objective;
    double weight = fmax(sqrt(share * descent->here.cost), objective->least_damping), length = 0;
    for (size_t i = 0; i < descent->here.size; i++)
        descent->damping[i] = weight / step_unit(descent->x[i], objective->typical[i]);
    for (int i = 0; i < descent->problem->parameter_count; i++)
        descent->fixed[i] = i == descent->stopping->held || descent->stopping->held == ALL_PARAMETERS ? 0 : NAN;
    for (int round = 0; round < BOUND_ROUNDS; round++) {
        linear_solve(&descent->here, descent->damping, descent->fixed, descent->step);
        descent->work += linear_work(&descent->here);
        if (!stop_at_bounds(descent, true) && !(share > 0 && stop_at_bounds(descent, false)))
            break;
    }
    for (size_t i = 0; i < descent->here.size; i++)
        length += descent->step[i] * descent->damping[i] * descent->step[i] * descent->damping[i];
    return sqrt(length) / weight;
}

// Returns whether the other kind of move would differ.
static bool move(Descent *descent) {
    bool differs = false;
    for (size_t i = 0; i < descent->here.size; i++)
        descent->trial[i] = descent->x[i] + descent->step[i];
    for (int i = 0; i < descent->problem->parameter_count; i++) {
        const PinnUnknown *unknown = &descent->problem->unknowns[descent->unknown_of[i]];
        double e_folds = descent->step[i] / descent->x[i];
        if (descent->objective->is_factor[descent->unknown_of[i]] && isfinite(e_folds) && isnan(descent->fixed[i])) {
            differs |= fabs(e_folds) > LEAST_E_FOLDS;
            if (descent->by_logarithm && e_folds < MOST_E_FOLDS)
                descent->trial[i] = descent->x[i] * exp(fmax(e_folds, -MOST_E_FOLDS));
        }
        descent->trial[i] = CLAMP(descent->trial[i], unknown->min, unknown->max);
    }
    return differs;
}

static void swap_linears(Linear *a, Linear *b) {
    Linear kept = *a;
    *a = *b;
    *b = kept;
}

// A good step still opens the joints by its square, which their weight makes look ruinous (the Maratos effect). So
// further steps from the trial may close them before it is judged.
static bool correct_trial(Descent *descent) {
    const Objective *objective = descent->objective;
    Descent from = *descent;
    from.x = descent->left;
    from.step = descent->left + descent->here.size;
    for (int i = 0; i < CORRECTIONS && descent->there.cost >= descent->here.cost; i++) {
        from.here = descent->there;
        memcpy(from.x, descent->trial, descent->here.size * sizeof(double));
        solve(&from, descent->share * descent->here.cost / from.here.cost);
        descent->work = from.work;
        if (linear_cost(&from.here, from.step) >= descent->here.cost)
            return false;
        move(&from);
        if (!objective->linearise(objective->context, descent->trial, from.here.cost, &descent->spare))
            return false;
        swap_linears(&descent->there, &descent->spare);
    }
    return descent->there.cost < descent->here.cost;
}

static bool goes_downhill(Descent *descent) {
    const Objective *objective = descent->objective;
    double limit = descent->here.cost * (objective->has_joints ? MOST_OPENED : 1);
    return objective->linearise(objective->context, descent->trial, limit, &descent->there) && correct_trial(descent);
}

// Tries the step as it is and by logarithms. Returns the gain over the one promised, or 0 if neither went downhill.
static double try_step(Descent *descent) {
    double cost = descent->here.cost, promised = cost - linear_cost(&descent->here, descent->step);
    for (int kind = 0; kind < 2 && promised > 0; kind++) {
        bool differs = move(descent), is_lower = goes_downhill(descent);
        double ratio = is_lower ? (cost - descent->there.cost) / promised : 0;
        descent->by_logarithm ^= differs && ratio < GOOD_RATIO;
        if (is_lower || !differs)
            return ratio;
    }
    return 0;
}

static void accept(Descent *descent, double ratio) {
    swap_linears(&descent->here, &descent->there);
    memcpy(descent->x, descent->trial, descent->here.size * sizeof(double));
    descent->share *= ratio > GOOD_RATIO ? 1.0 / FALL : ratio < POOR_RATIO ? RISE : 1;
}

static bool is_over_budget(const Descent *descent) {
    return descent->objective->spent && *descent->objective->spent + descent->work > descent->objective->budget;
}

// False when no step goes downhill.
static bool iterate(Descent *descent, Work *work) {
    double least = descent->objective->least_damping;
    descent->share = fmax(descent->share, least * least / descent->here.cost);
    double length = solve(descent, descent->share);
    for (int rejections = 0; rejections < MOST_REJECTIONS && !work_is_cut_short(work) && !is_over_budget(descent);
         rejections++) {
        double ratio = try_step(descent), wanted = SHORTENING * length;
        if (ratio > 0) {
            accept(descent, ratio);
            return true;
        }
        for (int raise = 0; raise < MOST_RAISES && !(length <= wanted); raise++)
            length = solve(descent, descent->share *= length > 0.9 * wanted / SHORTENING && raise ? RISE * FALL : RISE);
        if (descent->here.cost - linear_cost(&descent->here, descent->step) < descent->stopping->negligible)
            break;
    }
    return false;
}

static Minimum descend(Descent *descent, Work *work) {
    const Stopping *stopping = descent->stopping;
    const Objective *objective = descent->objective;
    if (!objective->linearise(objective->context, descent->x, INFINITY, &descent->here))
        return (Minimum){.stop = work_is_cut_short(work) ? PINN_CUT_SHORT : PINN_UNDEFINED, .cost = INFINITY};
    for (int iteration = 0;; iteration++) {
        double before = descent->work;
        solve(descent, 0);
        Minimum minimum = {.stop = PINN_CONVERGED, .cost = descent->here.cost};
        minimum.gain = minimum.cost - linear_cost(&descent->here, descent->step);
        if (minimum.gain <= stopping->settled * minimum.cost + stopping->negligible)
            return minimum;
        bool moved = iteration < stopping->iterations && iterate(descent, work);
        minimum.stop = !work_spend(work, descent->work - before)                      ? PINN_CUT_SHORT
                       : iteration == stopping->iterations || is_over_budget(descent) ? PINN_ITERATION_LIMIT
                                                                                      : PINN_STALLED;
        minimum.cost = descent->here.cost;
        if (!moved || minimum.stop == PINN_CUT_SHORT)
            return minimum;
    }
}

bool minimise(const PinnProblem *problem, const Objective *objective, const Stopping *stopping, Work *work, double *x,
              Minimum *minimum) {
    Arena arena = {0};
    Descent descent = {.problem = problem, .objective = objective, .stopping = stopping, .share = stopping->damping};
    linear_init(&descent.here, problem, objective->blocks, objective->block_count, &arena);
    linear_init(&descent.there, problem, objective->blocks, objective->block_count, &arena);
    if (objective->has_joints)
        linear_init(&descent.spare, problem, objective->blocks, objective->block_count, &arena);
    descent.x = x;
    descent.left = ARENA_NEW(&arena, double, 2 * descent.here.size);
    descent.unknown_of = unknowns_of_parameters(problem, &arena);
    descent.trial = ARENA_NEW(&arena, double, descent.here.size);
    descent.step = ARENA_NEW(&arena, double, descent.here.size);
    descent.damping = ARENA_NEW(&arena, double, descent.here.size);
    descent.fixed = ARENA_NEW(&arena, double, problem->parameter_count);
    bool ready = !arena.failed;
    if (ready) {
        *minimum = descend(&descent, work);
        minimum->work = descent.work;
    }
    arena_free(&arena);
    return ready;
}
