#include "core/pinn/train/descent.h"

#include <math.h>

#include "core/pinn/train/mesh.h"

enum { STAGE_ITERATIONS = 20, MOST_REPAIRS = 4 };

#define SETTLED_MOVE 0.03
#define QUIET_MOVE 2e-3 // the weight can then rise a hundredfold at once
#define FINAL_MOVE 1e-7
#define REFINING_WEIGHT 30 // below this the noise makes the residuals rough
#define LARGEST_WEIGHT 1e8
#define HOLDS 1e-8 // a scaled residual well inside what the verdict allows
#define NEARLY_HOLDS 1e-6
#define LEAST_NOISE 1e-9

static double noise_of(const Fit *fit) {
    return fmax(fit_noise(fit), LEAST_NOISE);
}

// How well the data place the curve, as a share of their spread.
static double precision_of(const Fit *fit) {
    return fit_noise(fit) / sqrt(fmax(1, (double)pinn_problem_measurements(fit->problem)));
}

// Whether a larger weight could still shift the unknowns by a visible part of their standard errors.
static bool is_rigid(const Fit *fit) {
    if (fit->problem->series_count == 0 || fit->weight >= LARGEST_WEIGHT)
        return true;
    double slack = fit->cost.physics - fit->cost.rough, noise = noise_of(fit);
    return fit->weight >= DESCENT_FIRM_WEIGHT && fit->cost.worst <= HOLDS &&
           slack <= fmax(0.03 * noise * noise, fit->cost.rough);
}

// Roughness pulls the curve toward zero by (weight * roughness)^2, which must stay below the data's precision. The pull
// of each measurement leaves a roughness of its own, which no halving removes.
static double roughness_limit(const Descent *descent, const Fit *fit) {
    double harmless = 0.3 * sqrt(precision_of(fit)) / fit->weight;
    double from_data = 30 * fit_noise(fit) / (fit->weight * fit->weight * fmin(1, fit->density * fit->density));
    if (fit->weight >= DESCENT_FIRM_WEIGHT)
        harmless = fmin(harmless, 10 * HOLDS);
    return fmax(descent->tolerance, fmax(harmless, from_data));
}

bool descent_succeeded(const Fit *fit) {
    double weight = fit->weight * fit->density;
    return fit->cost.worst <= NEARLY_HOLDS &&
           sqrt(fit->cost.rough / (double)fit->network->windows) <= NEARLY_HOLDS * weight;
}

static bool end_stage(Descent *descent, Fit *fit, FitMove move, bool exhausted) {
    bool refined = false;
    descent->settled = true;
    descent->cost = fit->cost.rough > fit->cost.physics / 10 && fit->cost.rough > fit->cost.data / 10
                        ? 0
                        : fit_total(fit->cost) - fit->cost.rough;
    fit_rescale(fit);
    if (fit->weight >= REFINING_WEIGHT &&
        !mesh_refine(fit, roughness_limit(descent, fit), descent->max_windows, &refined))
        return false;
    if (refined) {
        descent->stage_iterations = 0;
    } else if (!is_rigid(fit)) {
        fit->weight *= fmax(move.curve, move.unknowns) <= QUIET_MOVE && fit->weight < DESCENT_FIRM_WEIGHT ? 100 : 10;
        descent->stage_iterations = exhausted * STAGE_ITERATIONS * 3 / 4;
    } else {
        descent->done = move.stuck || exhausted || move.curve <= fmax(FINAL_MOVE, 0.1 * precision_of(fit));
    }
    return true;
}

// A fit that is far from its data can creep on for ever. Holding it in place still gives a true solution to judge.
static void repair(Descent *descent, Fit *fit) {
    fit->weight = fmax(fit->weight, LARGEST_WEIGHT / 100);
    for (int state = 0; state < fit->problem->state_count; state++)
        fit->ridges[state] = 1;
    fit->damping = INFINITY;
    FitMove move = fit_iterate(fit);
    descent->done = ++descent->repairs == MOST_REPAIRS || move.stuck || fit->cost.worst <= HOLDS;
}

bool descent_step(Descent *descent, Fit *fit) {
    const Switches *switches = &fit->switches;
    bool moving_switches = switches->on_states || switches->on_unknowns;
    double break_move = 0;
    descent->settled = false;
    if (descent->iterations >= DESCENT_MAX_ITERATIONS - MOST_REPAIRS || fit->work > descent->max_work) {
        repair(descent, fit);
        return true;
    }
    if ((descent->iterations++ == 0 || moving_switches) &&
        !mesh_follow_switches(fit, descent->max_windows, &break_move))
        return false;
    bool holding = descent->iterations <= descent->held;
    if (holding)
        fit->damping = INFINITY;
    FitMove move = fit_iterate(fit);
    fit->damping = descent->cautious ? sqrt(fit->cost.physics - fit->cost.rough) / 4 : 0;
    bool exhausted = ++descent->stage_iterations >= STAGE_ITERATIONS;
    if (!holding && (fmax(move.curve, move.unknowns) <= SETTLED_MOVE || move.stuck || exhausted))
        return end_stage(descent, fit, move, exhausted);
    if (holding || fit->problem->series_count == 0)
        fit_rescale(fit);
    return true;
}
