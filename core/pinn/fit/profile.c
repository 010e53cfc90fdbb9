// Profile likelihood (Bates and Watts, 1988): an interval ends where the best fit with the unknown held there is worse
// than the minimum by the quantile squared.
#include <math.h>

#include "core/base/numbers.h"
#include "core/pinn/fit/estimate.h"
#include "core/pinn/fit/path.h"

enum { MOST_POINTS = 14, ITERATIONS = 40 };

#define SURELY_LINEAR 0.05 // of their own sizes: if no interval is wider, none is profiled
#define CLOSE_ENOUGH 0.04  // of the quantile
#define MOST_STRIDE 3      // times the distance so far
#define FAR_ERRORS 300     // standard errors, beyond which an end is open
#define SETTLED 0.01       // in chi-square
#define CLEARLY_LOWER 0.5  // in chi-square
#define BUDGET 4e8         // of work, as in work.h; beyond it the linear intervals stand

typedef struct {
    const Errors *errors;
    Shooting *shooting;
    int parameter;
    Path inside;           // the furthest point known to lie within the interval
    double *tangent;       // [path size] how the profile moves with the parameter there
    double distance, root; // of that point: how far out it lies, and the root of its excess in chi-square
} Walk;

// The covariance's column, over its diagonal entry.
static void start_tangent(Walk *walk) {
    Covariance covariance = walk->errors->covariance;
    double *fixed = &covariance.fixed[walk->parameter], was = *fixed;
    double unit = step_unit(path_x(&walk->inside)[walk->parameter],
                            walk->shooting->scales.unknowns[walk->shooting->unknown_of[walk->parameter]]);
    *fixed = 0;
    linear_solve(&covariance.linear, covariance.damping, covariance.fixed, covariance.step);
    *fixed = unit;
    linear_solve(&covariance.linear, covariance.damping, covariance.fixed, walk->tangent);
    *fixed = was;
    for (size_t i = 0; i < path_size(&walk->inside); i++)
        walk->tangent[i] = (walk->tangent[i] - covariance.step[i]) / unit;
}

// Other factors keep their signs on the way, since a valley between them is mostly straight in their logarithms.
static void predict(const Walk *walk, double value, Path *path) {
    const Shooting *shooting = walk->shooting;
    double *x = path_x(path), change = value - x[walk->parameter];
    for (size_t i = 0; i < path_size(path); i++) {
        double step = change * walk->tangent[i];
        if (i >= (size_t)shooting->problem->parameter_count) {
            x[i] += step;
            continue;
        }
        const PinnUnknown *unknown = &shooting->problem->unknowns[shooting->unknown_of[i]];
        bool keeps_sign = shooting->scales.is_factor[shooting->unknown_of[i]] && step / x[i] < -0.5 && x[i] != 0;
        x[i] = CLAMP(keeps_sign ? x[i] * exp(step / x[i]) : x[i] + step, unknown->min, unknown->max);
    }
    x[walk->parameter] = value;
}

// The root of the excess in chi-square with the parameter at `value`; infinite where the equations cannot be solved.
static double visit(Walk *walk, double value) {
    Shooting *shooting = walk->shooting;
    const Errors *errors = walk->errors;
    Path path = {0};
    path_copy(shooting, &path, &walk->inside);
    if (shooting->failed)
        return INFINITY;
    predict(walk, value, &path);
    Stopping stopping = {
        .iterations = ITERATIONS, .negligible = SETTLED * errors->variance, .damping = 1e-5, .held = walk->parameter};
    shooting_descend(shooting, &path, &stopping);
    double root = sqrt(fmax(0, path.minimum.cost - shooting->best.minimum.cost) / errors->variance);
    if (path.minimum.cost < shooting->best.minimum.cost - CLEARLY_LOWER * errors->variance)
        path_copy(shooting, errors->lower, &path);
    if (root < errors->quantile) {
        double change = value - path_x(&walk->inside)[walk->parameter];
        for (size_t i = 0; i < path_size(&path) && change != 0; i++)
            walk->tangent[i] = (path_x(&path)[i] - path_x(&walk->inside)[i]) / change;
        Path left = walk->inside;
        walk->inside = path;
        path = left;
    }
    path_free(&path);
    return root;
}

// The secant method, on the root of the excess, which is straight where the linearisation holds.
static double find_end(Walk *walk, double side, double error) {
    const PinnUnknown *unknown = &walk->shooting->problem->unknowns[walk->shooting->unknown_of[walk->parameter]];
    double start = path_x(&walk->shooting->best)[walk->parameter], bound = side > 0 ? unknown->max : unknown->min;
    double target = walk->errors->quantile, distance = target * error, outside = INFINITY, outside_root = INFINITY;
    for (int i = 0; i < MOST_POINTS && walk->distance < FAR_ERRORS * error; i++) {
        distance = fmin(distance, fabs(bound - start));
        double root = distance > 0 ? visit(walk, start + side * distance) : 0;
        if (root < target && distance == fabs(bound - start))
            return bound;
        if (fabs(root - target) < CLOSE_ENOUGH * target || work_is_cut_short(walk->shooting->marcher.work))
            return start + side * distance;
        double slope = (root - walk->root) / (distance - walk->distance);
        *(root < target ? &walk->distance : &outside) = distance;
        *(root < target ? &walk->root : &outside_root) = root;
        if (isinf(outside)) {
            distance = fmin(MOST_STRIDE * distance, slope > 0 ? distance + 1.05 * (target - root) / slope : INFINITY);
        } else {
            double share = (target - walk->root) / (outside_root - walk->root);
            distance = walk->distance + CLAMP(share, 0.3, 0.9) * (outside - walk->distance);
        }
    }
    return isinf(outside) ? bound : start + side * distance;
}

static bool is_surely_linear(const Errors *errors) {
    const PinnFit *fit = errors->fit;
    for (int i = 0; i < fit->problem->parameter_count; i++) {
        int unknown = fit->shooting->unknown_of[i];
        const PinnEstimate *it = &fit->estimates[i];
        double size = fmax(fabs(it->value), fit->shooting->scales.unknowns[unknown] / 3);
        if (fit->problem->unknowns[unknown].role == PINN_DECLARED &&
            (it->at_bound || errors->quantile * it->error > SURELY_LINEAR * size))
            return false;
    }
    return true;
}

// One that a bound holds has no standard error, and feels its way from a small share of its size.
static void profile_parameter(const Errors *errors, int parameter, double *tangent) {
    Shooting *shooting = errors->fit->shooting;
    PinnEstimate *it = &errors->fit->estimates[parameter];
    double error = it->at_bound ? step_unit(it->value, shooting->scales.unknowns[shooting->unknown_of[parameter]]) / 100
                                : it->error;
    for (int side = -1; side <= 1 && error > 0 && !shooting->failed; side += 2) {
        Walk walk = {.errors = errors, .shooting = shooting, .parameter = parameter};
        walk.tangent = tangent;
        path_copy(shooting, &walk.inside, &shooting->best);
        if (!shooting->failed) {
            start_tangent(&walk);
            *(side < 0 ? &it->low : &it->high) = find_end(&walk, side, error);
        }
        path_free(&walk.inside);
    }
    // An open end beyond a known sign still leaves a limit worth having.
    it->undetermined |= error > 0 && isinf(it->high - it->low) && it->low < 0 && it->high > 0;
}

void profile_intervals(const Errors *errors) {
    const PinnProblem *problem = errors->fit->problem;
    Shooting *shooting = errors->fit->shooting;
    Arena arena = {0};
    double *tangent = ARENA_NEW(&arena, double, path_size(&shooting->best)), before = shooting->marcher.cell.work;
    bool is_needed = !is_surely_linear(errors);
    shooting->failed |= arena.failed;
    shooting->start_cells = 4 * (shooting->most_cells - shooting->marcher.cells_left) + 1000;
    for (int i = 0; i < problem->parameter_count && is_needed && !errors->lower->x.size &&
                    shooting->marcher.cell.work - before < BUDGET;
         i++)
        if (problem->unknowns[shooting->unknown_of[i]].role == PINN_DECLARED && !work_is_cut_short(errors->fit->work))
            profile_parameter(errors, i, tangent);
    arena_free(&arena);
}
