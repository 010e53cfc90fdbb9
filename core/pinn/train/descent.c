#include "core/pinn/train/descent.h"

#include <math.h>

#include "core/base/numbers.h"
#include "core/pinn/train/mesh.h"

enum {
    STAGE_ITERATIONS = 20,
    SHORT_STAGE_START = 15, // a slow descent gets shorter stages
    MOST_REPAIRS = 4,
    MOST_RETREATS = 6,
    MOST_WILD_STEPS = 5,
    MANY_WINDOWS = 200,
    MOST_IDLE_REFINEMENTS = 12
};

// Sizes of a step, as in FitMove.
#define WILD_MOVE 4 // unknowns that keep moving so far are running off to infinity
#define SETTLED_MOVE 0.03
#define QUIET_MOVE 5e-3
#define TINY_MOVE 1e-3
#define FINAL_MOVE 1e-7
#define STILL_SHARE 0.1      // of the data's precision
#define UNFINISHED_SHARE 0.1 // of the last step, that may still be to come

// Scaled residuals.
#define HOPELESS 0.05 // once the physics is firm
#define NEARLY_HOLDS 1e-6
#define HOLDS 2e-8 // well inside what the verdict allows

#define REFINING_WEIGHT 10 // below this the noise makes the residuals rough
#define LARGEST_WEIGHT 1e8
#define LEAST_NOISE 1e-9
#define SLACK_SHARE 0.03 // of the noise's variance
#define ROUGH_SHARE 0.1  // of the cost
#define BIAS_MARGIN 0.05
#define WORTHWHILE_SHARE 0.8 // a stage that leaves less of the misfit earns another
#define RETREAT 0.7

// Bounds on the roughness that a pull leaves, over the pull.
#define PULL_OF_CONDITIONS 0.02
#define PULL_ON_STATE 5
#define PULL_ON_HIGHEST 500

static double noise_of(const Fit *fit) {
    return fmax(fit_noise(fit), LEAST_NOISE);
}

// How well the data place the curve, as a share of their spread.
static double precision_of(const Fit *fit) {
    return fit_noise(fit) / sqrt(fmax(1, (double)pinn_problem_measurements(fit->problem)));
}

// The weight past which the unknowns would shift by no visible part of their standard errors, and the equations hold.
// What the data pull out of the physics falls as the weight's square.
static double rigid_weight(const Fit *fit) {
    if (fit->problem->series_count == 0)
        return 0;
    double noise = noise_of(fit), slack = fit->cost.physics - fit->cost.rough;
    double excess = fmax(slack / fmax(SLACK_SHARE * noise * noise, fit->cost.rough), fit->cost.worst / HOLDS);
    return CLAMP(fit->weight * sqrt(excess), DESCENT_FIRM_WEIGHT, LARGEST_WEIGHT);
}

// Roughness biases the curve by about (weight * roughness)^2, which must stay well below the data's precision.
static double harmless_roughness(const Descent *descent, const Fit *fit, double weight) {
    double harmless = BIAS_MARGIN * sqrt(precision_of(fit)) / weight;
    return fmax(descent->tolerance, weight >= DESCENT_FIRM_WEIGHT ? fmin(harmless, 3 * HOLDS) : harmless);
}

// The pull of each measurement leaves a roughness that no halving removes, and most when it is on a highest derivative.
static double roughness_from_data(const Fit *fit) {
    const PinnProblem *problem = fit->problem;
    // Conditions that contradict the equations pull too, but on few cells that cannot be told from a thin layer.
    if (problem->series_count == 0)
        return fit->network->windows > MANY_WINDOWS ? PULL_OF_CONDITIONS * fit->cost.worst : 0;
    double factor = PULL_ON_STATE;
    for (int i = 0; i < problem->series_count; i++)
        if (problem->series[i].order >= problem->states[problem->series[i].state].order)
            factor = PULL_ON_HIGHEST;
    return factor * fit_noise(fit) / (fit->weight * fit->weight * fmin(1, fit->density));
}

// Whether the last step left a second-order error that is a large part of the cost.
static bool is_curving(const Fit *fit, FitMove move) {
    return fit_total(fit->cost) > 1.5 * move.predicted_cost;
}

// Or of the physics' part, which then says nothing of the weight that is needed.
static bool hides_slack(const Fit *fit, FitMove move) {
    return fit_total(fit->cost) - move.predicted_cost > fit->cost.physics / 2 + 1e-9 * fit->cost.data;
}

// Rises tenfold, or a hundredfold when the curve has stopped moving and the cells are known to be fine enough.
static double next_weight(const Descent *descent, const Fit *fit, FitMove move) {
    double needed = rigid_weight(fit), roughest = 0;
    if (needed <= fit->weight || (fit->weight >= DESCENT_FIRM_WEIGHT && hides_slack(fit, move)))
        return fit->weight;
    double far = fmin(100 * fit->weight, needed > DESCENT_FIRM_WEIGHT ? fmin(2 * needed, LARGEST_WEIGHT) : needed);
    for (size_t cell = 0; cell + 1 < fit->network->windows; cell++)
        roughest = fmax(roughest, fit->mesh.roughness[cell]);
    bool leap = fmax(move.curve, move.unknowns) <= QUIET_MOVE && roughest <= 10 * harmless_roughness(descent, fit, far);
    return leap ? far : fmin(far, 10 * fit->weight);
}

static bool equations_hold(const Fit *fit) {
    return fmax(fit->cost.worst, fit->cost.misplaced) <= HOLDS;
}

bool descent_succeeded(const Fit *fit) {
    double weight = fit->weight * fit->density;
    return fit->cost.worst <= NEARLY_HOLDS &&
           sqrt(fit->cost.rough / (double)fit->network->windows) <= NEARLY_HOLDS * weight;
}

// Halves the cells that are too rough for the coming weight, unless that has stopped paying at the present one.
static bool refine(Descent *descent, Fit *fit, double weight, bool *refined) {
    descent->idle_refinements =
        fit->cost.rough > descent->last_rough / 2 && descent->last_rough > 0 ? descent->idle_refinements + 1 : 0;
    descent->last_rough = fit->cost.rough;
    *refined = false;
    // Without data, an oscillation shows no gain until the cells are narrow enough to hold it.
    int patience = fit->problem->series_count > 0 && weight > fit->weight ? 1 : MOST_IDLE_REFINEMENTS;
    double limit = fmax(harmless_roughness(descent, fit, weight), roughness_from_data(fit));
    return fit->weight < REFINING_WEIGHT || descent->idle_refinements >= patience ||
           mesh_refine(fit, limit, descent->max_windows, refined);
}

// At the last weight and on the last cells.
static void check_end(Descent *descent, const Fit *fit, FitMove move, bool exhausted) {
    bool gaining = !(fit->cost.data > WORTHWHILE_SHARE * descent->last_data_cost) || descent->last_data_cost == 0;
    descent->last_data_cost = fit->cost.data;
    descent->stage_iterations = exhausted ? SHORT_STAGE_START : descent->stage_iterations;
    bool stalled = move.stuck || (exhausted && !(gaining && fit->problem->unknown_count > 0)),
         still = move.curve <= STILL_SHARE * precision_of(fit);
    descent->done =
        ((stalled || still) && equations_hold(fit)) || (move.curve <= FINAL_MOVE && fit->cost.misplaced <= HOLDS);
    descent->repairing |= stalled;
}

static bool end_stage(Descent *descent, Fit *fit, FitMove move, bool exhausted) {
    if (fit->problem->series_count > 0 && fit->weight > DESCENT_MIDDLE_WEIGHT && fit->cost.worst > HOPELESS) {
        descent->repairing = true;
        return true;
    }
    double weight = next_weight(descent, fit, move), unfinished = UNFINISHED_SHARE * fmax(move.curve, move.unknowns);
    bool refined, too_rough = fit->cost.rough > ROUGH_SHARE * fit_total(fit->cost);
    descent->settled = !too_rough && !descent->pinned;
    descent->least_cost = fmin(fit_total(fit->cost), move.predicted_cost) - 2 * fit->cost.rough -
                          unfinished * unfinished * (double)pinn_problem_measurements(fit->problem);
    fit_rescale(fit);
    if (!refine(descent, fit, weight, &refined))
        return false;
    if (!refined && weight == fit->weight) {
        check_end(descent, fit, move, exhausted);
        return true;
    }
    descent->stage_iterations = exhausted ? SHORT_STAGE_START : 0;
    if (weight > fit->weight && !(refined && too_rough)) {
        fit_reweigh(fit, weight);
        descent->last_rough = 0;
    }
    return true;
}

// A small step that leaves a large second-order error is one of many along a curved valley.
static bool has_settled(const Fit *fit, FitMove move) {
    double size = fmax(move.curve, move.unknowns);
    return move.stuck || size <= TINY_MOVE || (size <= SETTLED_MOVE && !is_curving(fit, move));
}

// A fit that is far from its data can creep on for ever. Holding it in place still gives a true solution to judge.
static void repair(Descent *descent, Fit *fit) {
    fit->weight = fmax(fit->weight, LARGEST_WEIGHT / 100);
    for (int state = 0; state < fit->problem->state_count; state++)
        fit->ridges[state] = 1;
    fit->held = ALL_UNKNOWNS;
    FitMove move = fit_iterate(fit);
    descent->done = ++descent->repairs == MOST_REPAIRS || move.stuck || equations_hold(fit);
}

// Noise can take a curve where the equations mean nothing, such as below zero for log(x), and nothing there pulls it
// back.
static void draw_toward_mean(PinnNetwork *network) {
    PinnCurve curve = pinn_network_curve(network);
    double means[PINN_MAX_STATES] = {0}, values[PINN_MAX_SERIES];
    for (size_t window = 0; window < network->windows; window++) {
        curve.evaluate(network, &network->knots[window], 1, values);
        for (int state = 0; state < network->states; state++)
            means[state] += values[state * PINN_ORDERS] / (double)network->windows;
    }
    for (size_t i = 0; i < network->windows * network->states * WINDOW_UNITS; i++) {
        double mean = i % WINDOW_UNITS == 0 ? means[i / WINDOW_UNITS % network->states] : 0;
        network->weights[i] = mean + RETREAT * (network->weights[i] - mean);
    }
}

bool descent_step(Descent *descent, Fit *fit) {
    descent->settled = false;
    descent->repairing |= descent->iterations >= DESCENT_MAX_ITERATIONS - MOST_REPAIRS || fit->work > descent->max_work;
    bool switches_move = fit->switches.on_states || fit->switches.unknowns;
    if ((descent->iterations++ == 0 || switches_move) && !mesh_follow_switches(fit, descent->max_windows))
        return false;
    if (descent->repairing) {
        repair(descent, fit);
        return true;
    }
    fit->held = descent->iterations <= descent->held_iterations ? ALL_UNKNOWNS : descent->pinned;
    FitMove move = fit_iterate(fit);
    if (fit->cost.undefined > 0 && descent->iterations <= MOST_RETREATS) {
        draw_toward_mean(fit->network);
        return true;
    }
    descent->wild_steps += move.unknowns > WILD_MOVE;
    descent->repairing = descent->wild_steps >= MOST_WILD_STEPS;
    bool exhausted = ++descent->stage_iterations >= STAGE_ITERATIONS;
    if (fit->held == ALL_UNKNOWNS || fit->problem->series_count == 0)
        fit_rescale(fit);
    if (fit->held == ALL_UNKNOWNS || !(has_settled(fit, move) || exhausted))
        return true;
    if (descent->pinned && fit->weight >= DESCENT_MIDDLE_WEIGHT) {
        descent->pinned = 0;
        return true;
    }
    return end_stage(descent, fit, move, exhausted);
}
