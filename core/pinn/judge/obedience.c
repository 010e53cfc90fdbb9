#include "core/pinn/judge/obedience.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/judge/integrator.h"
#include "core/pinn/law.h"

enum { CELLS_PER_RESTART = 4 };

#define LOCAL_STEP_SHARE 1e-3 // of the tolerance, for each step of the integrator
#define TOTAL_OVER_LOCAL 1e3
#define LOOSEST_LOCAL 1e-4
#define SLOPE_ROUNDING (1e3 * DBL_EPSILON)
#define DISTANT_STEP_TOLERANCE 1e-12
#define LEAST_OF_PEAK 1e-6 // while a state rises from nothing, errors count against this share of what it will reach
#define NOTHING 1e-30      // of its peak: a state that starts below this rises from nothing
#define RESTING_SLOPE 1e-7
#define SAFE_GROWTH 2 // e-folds over which an unstable equation can still be integrated

#define MOST_OVER_ASKED 1e3
#define LEAST_OF_SIZE 1e-7

#define NUDGE 1e-11          // relative change to the start
#define LOST 1e-3            // a gap this large shows that the solution cannot be known
#define SENSITIVE_GROWTH 1e3 // with this much growth, so does a fit's uncertainty reaching
#define UNCERTAIN_SHARE 0.3  // this share of the signal

typedef struct {
    const PinnProblem *problem;
    const PinnSolution *solution;
    const Samples *samples;
    const Law *equations;
    Integrator *integrator;
} Check;

// Carries `values` to the curve's sample `target`, to an accuracy that follows the states' present sizes.
static bool advance(const Check *check, double from, double to, const double *target, const double *sizes,
                    double *values) {
    double present[PINN_MAX_SERIES], slack[PINN_MAX_SERIES];
    for (int i = 0; i < check->samples->row_size; i++) {
        present[i] = fmax(fmax(fabs(values[i]), fabs(target[i])), LEAST_OF_PEAK * sizes[i]);
        slack[i] = RESTING_SLOPE * sizes[i];
    }
    return (to > from && law_holds_at_rest(check->equations, values, slack)) ||
           integrator_advance(check->integrator, from, to, present, values);
}

// The largest difference in any state or, given the `hop` that led here, lower derivative. A slope across a short hop
// carries the rounding error of the state.
static Departure compare(const Check *check, double time, const double *values, const double *target,
                         const double *sizes, double hop) {
    Departure worst = {time};
    for (int state = 0; state < check->problem->state_count; state++)
        for (int order = 0; order < (hop > 0 ? check->problem->states[state].order : 1); order++) {
            int i = state * PINN_ORDERS + order;
            double rounding = order > 0 ? SLOPE_ROUNDING * fabs(target[i - 1]) / hop : 0;
            double share = (fabs(values[i] - target[i]) - rounding) / sizes[i];
            if (!(share <= worst.share))
                worst = (Departure){time, state, isnan(share) ? INFINITY : share};
        }
    return worst;
}

static void local_sizes(const Samples *samples, size_t first, size_t last, double *sizes) {
    for (int i = 0; i < samples->row_size; i++)
        sizes[i] = fmax(fmax(samples_sizes(samples, first)[i], samples_sizes(samples, last)[i]),
                        LEAST_OF_PEAK * samples->peaks[i]);
}

static Departure follow_stretch(const Check *check, size_t first, size_t last) {
    const Samples *samples = check->samples;
    double values[PINN_MAX_SERIES], sizes[PINN_MAX_SERIES] = {0}, shortest = INFINITY;
    Departure worst = {samples->times[first]};
    memcpy(values, samples_values(samples, first), samples->row_size * sizeof *values);
    local_sizes(samples, first, last, sizes);
    for (size_t i = first + 1; i <= last && worst.share <= check->solution->tolerance; i++) {
        double from = samples->times[i - 1], to = samples->times[i];
        shortest = fmin(shortest, to - from);
        if (!advance(check, from, to, samples_values(samples, i), sizes, values))
            return (Departure){from, 0, INFINITY};
        Departure here =
            compare(check, to, values, samples_values(samples, i), sizes, check->solution->curve.knots ? shortest : 0);
        worst = here.share > worst.share ? here : worst;
    }
    return worst;
}

// A boundary-value problem may be so unstable that integrating across a cell only amplifies rounding error. Then short
// runs from each sample are the test.
static Departure probe_stretch(const Check *check, size_t first, size_t last, Departure found) {
    const Samples *samples = check->samples;
    const PinnCurve *curve = &check->solution->curve;
    double values[PINN_MAX_SERIES], target[PINN_MAX_SERIES], sizes[PINN_MAX_SERIES] = {0}, growth = 0;
    Departure worst = {found.time};
    local_sizes(samples, first, last, sizes);
    for (size_t i = first; i < last; i++) {
        double from = samples->times[i], hop = samples->times[i + 1] - from;
        memcpy(values, samples_values(samples, i), samples->row_size * sizeof *values);
        double rate = integrator_growth_rate(check->integrator, from, values),
               to = from + fmin(hop, SAFE_GROWTH / rate);
        growth += rate * hop;
        curve->evaluate(curve->model, &to, 1, target);
        if (!(to > from) || !advance(check, from, to, target, sizes, values))
            return found;
        Departure here = compare(check, to, values, target, sizes, to - from);
        worst = here.share > worst.share ? here : worst;
    }
    return growth > SAFE_GROWTH ? worst : found;
}

// Differences that pass one by one may still add up to a curve that solves nothing.
static void note_departure(const Check *check, Departure departure, Obedience *obedience) {
    double tolerance = check->solution->tolerance;
    obedience->largest_share = fmax(obedience->largest_share, departure.share);
    obedience->total_share += departure.share;
    if (departure.share <= tolerance && obedience->total_share > TOTAL_OVER_LOCAL * tolerance)
        departure.share = obedience->total_share;
    if (departure.share > tolerance && isnan(obedience->local.time))
        obedience->local = departure;
}

static void check_cells(const Check *check, Obedience *obedience) {
    size_t end = check->samples->count - 1;
    for (size_t first = 0; first < end && isnan(obedience->local.time); first += CELLS_PER_RESTART) {
        size_t last = MIN(first + CELLS_PER_RESTART, end);
        Departure departure = follow_stretch(check, first, last);
        note_departure(check,
                       departure.share > check->solution->tolerance ? probe_stretch(check, first, last, departure)
                                                                    : departure,
                       obedience);
    }
}

// A plain network is judged by its values alone, over stretches that overlap so that no kink hides between them. Its
// slope is poorest at the very edge, so the run from there is short.
static void check_stretches(const Check *check, Obedience *obedience) {
    static const double STRETCHES[][2] = {{0, 0.06}, {0.04, 0.6}, {0.45, 1}};
    double end = (double)(check->samples->count - 1);
    for (size_t i = 0; i < COUNT_OF(STRETCHES); i++)
        note_departure(check, follow_stretch(check, (size_t)(STRETCHES[i][0] * end), (size_t)(STRETCHES[i][1] * end)),
                       obedience);
}

// How uncertain a fit leaves the states at a sample, as a share of their sizes.
static double uncertainty_at(const Check *check, size_t index) {
    double share = 0;
    for (int state = 0; state < check->problem->state_count; state++)
        share = fmax(share, pinn_band_at(&check->solution->uncertainty->band, check->samples->times[index], state, 0) /
                                samples_sizes(check->samples, index)[state * PINN_ORDERS]);
    return share;
}

// Integrates from a nudged copy of the curve at sample `origin` to one end, without restarts.
static Departure follow_outward(const Check *check, size_t origin, int direction) {
    const Samples *samples = check->samples;
    double values[PINN_MAX_SERIES], sizes[PINN_MAX_SERIES] = {0}, floors[PINN_MAX_SERIES] = {0};
    double uncertainty = uncertainty_at(check, origin), lost = fmax(LOST, check->solution->tolerance);
    for (int i = 0; i < samples->row_size; i++) {
        values[i] = samples_values(samples, origin)[i] * (1 + NUDGE * sin(1.0 + i * i));
        floors[i] = fabs(values[i]) < NOTHING * fmin(samples->peaks[i], 1 / DBL_EPSILON)
                        ? LEAST_OF_PEAK * samples->peaks[i]
                        : 0;
    }
    Departure uncertain = {NAN};
    for (size_t index = origin + direction; index < samples->count; index += direction) {
        double from = samples->times[index - direction], to = samples->times[index];
        for (int i = 0; i < samples->row_size; i++)
            sizes[i] = fmax(samples_sizes(samples, index)[i], floors[i]);
        Departure here = {from, 0, INFINITY};
        if (advance(check, from, to, samples_values(samples, index), sizes, values))
            here = compare(check, from, values, samples_values(samples, index), sizes, 0);
        double growth = here.share / NUDGE;
        if (isnan(uncertain.time) && growth * uncertainty > UNCERTAIN_SHARE && check->solution->curve.knots)
            uncertain = here;
        if (here.share > lost || (growth > SENSITIVE_GROWTH && !isnan(uncertain.time)))
            return isnan(uncertain.time) ? here : uncertain;
    }
    return (Departure){NAN};
}

static void check_distantly(const Check *check, const Law *conditions, Obedience *obedience) {
    const Samples *samples = check->samples;
    size_t first = samples->first_anchored, last = samples->last_anchored;
    double start[PINN_MAX_SERIES];
    // When the conditions alone fix the solution, data pin nothing down.
    if (check->problem->unknown_count == 0 && law_initial_values(conditions, start))
        first = last = samples_nearest(samples, check->problem->conditions[0].time);
    obedience->distant = follow_outward(check, last, 1);
    if (isnan(obedience->distant.time))
        obedience->distant = follow_outward(check, first, -1);
}

// A miss counts against the states' sizes or, if it is much smaller than they are, the value that was asked for.
static void check_conditions(const Check *check, const Law *conditions, Obedience *obedience) {
    const PinnCurve *curve = &check->solution->curve;
    for (int i = conditions->count - 1; i >= 0; i--) {
        double time = check->problem->conditions[i].time, values[PINN_MAX_SERIES] = {0}, size = 0;
        law_set_points(conditions, &time, values, 1);
        law_run(conditions, 1, LAW_NO_BRANCH);
        double asked = fabs(law_residual(conditions, i)[0]);
        curve->evaluate(curve->model, &time, 1, values);
        law_set_points(conditions, &time, values, 1);
        law_run(conditions, 1, LAW_NO_BRANCH);
        for (int slot = 0; slot < check->samples->row_size; slot++)
            size += fabs(law_slope(conditions, i, pinn_state_variable(0, slot), 0)) *
                    fmax(check->samples->peaks[slot], samples_sizes(check->samples, check->samples->count - 1)[slot]);
        double miss = law_residual(conditions, i)[0];
        if (!(fabs(miss) <= check->solution->tolerance *
                                (asked > 0 ? fmin(size, MOST_OVER_ASKED * asked + LEAST_OF_SIZE * size) : size))) {
            obedience->missed_condition = i;
            obedience->condition_miss = miss;
        }
    }
}

// Of the curve or, without it, of zero: then it is the size of what drives the equations.
static double residual_rms(const Samples *samples, const Law *equations, bool with_curve) {
    static const double ZEROS[PROGRAM_BATCH * PINN_MAX_SERIES] = {0};
    double norm = 0, count = 0;
    for (size_t first = 0; first < samples->count; first += PROGRAM_BATCH) {
        int batch = (int)MIN(samples->count - first, PROGRAM_BATCH);
        law_set_points(equations, samples->times + first, with_curve ? samples_values(samples, first) : ZEROS, batch);
        law_run(equations, batch, LAW_NO_BRANCH);
        for (int i = 0; i < equations->count; i++)
            for (int p = 0; p < batch; p++)
                if (isfinite(law_residual(equations, i)[p])) {
                    norm = hypot(norm, law_residual(equations, i)[p]);
                    count++;
                }
    }
    return isfinite(norm) ? norm / sqrt(count) : NAN;
}

bool obedience_check(PinnProblem *problem, const PinnSolution *solution, Obedience *obedience) {
    *obedience = (Obedience){{NAN}, {NAN}, .missed_condition = -1};
    Samples samples;
    Law equations, conditions;
    Check local = {
        problem, solution, &samples, &equations,
        integrator_create(problem, solution->unknowns, LOCAL_STEP_SHARE * fmin(solution->tolerance, LOOSEST_LOCAL))};
    Check distant = {problem, solution, &samples, &equations,
                     integrator_create(problem, solution->unknowns, DISTANT_STEP_TOLERANCE)};
    bool ready = samples_take(&samples, problem, solution) && local.integrator && distant.integrator &&
                 law_init(&equations, problem, problem->residuals, problem->state_count, &samples.arena) &&
                 law_of_conditions(&conditions, problem, &samples.arena);
    if (ready) {
        law_set_unknowns(&equations, solution->unknowns);
        law_set_unknowns(&conditions, solution->unknowns);
        obedience->residual_rms = residual_rms(&samples, &equations, true);
        obedience->forcing_rms = problem->series_count == 0 ? residual_rms(&samples, &equations, false) : NAN;
        check_conditions(&local, &conditions, obedience);
        (solution->curve.knots ? check_cells : check_stretches)(&local, obedience);
        check_distantly(&distant, &conditions, obedience);
    }
    integrator_destroy(local.integrator);
    integrator_destroy(distant.integrator);
    samples_free(&samples);
    return ready;
}
