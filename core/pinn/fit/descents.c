#include "core/pinn/fit/descents.h"

#include <math.h>

#include "core/base/numbers.h"
#include "core/pinn/fit/rows.h"

enum {
    STAGE_ITERATIONS = 15,
    ROUGH_ITERATIONS = 60,
    FINE_ITERATIONS = 150,
    DRAFT_ITERATIONS = 8,
    FINE_ROUNDS = 6,
    SPARE_ROWS = 2
};

#define ROUGH_TOLERANCE 1e-5
#define LOOSEST_FINE_TOLERANCE 1e-6
#define TOLERANCE_OF_MISFIT 1e-3 // keeps the cells' errors out of the cost's last digits

// Gains that end a descent: for a stage as a share of the cost, else in units of chi-square.
#define STAGE_SETTLED 0.02
#define ROUGH_SETTLED 0.02
#define FINE_SETTLED 1e-4
#define DRAFT_SETTLED 1.0
#define NEARLY_SETTLED 0.25 // half a standard error: a descent that ends for another reason within this has converged

#define FIRST_DAMPING 1e-2
#define LATER_DAMPING 1e-5

// A direction is not determined if a step of its own size changes the rows by less than either of these.
#define LEAST_OF_SPREAD 1e-8
#define LEAST_OF_NOISE 1e-4

#define REACH_GROWTH 3
#define ROW_GROWTH 1.5  // and across a gap in the data, at least this many times the rows
#define NEARLY_ALL 0.6  // a reach beyond this share of the data takes them all
#define MOST_GROWTH 1e4 // of a change to a node, within its segment

#define TAME_GROWTH 20 // the same, where the descent is slow for it

#define TRACKED_RADIANS 3 // the length of a segment that tracks the data
#define LEAST_TRACKED 6   // segments
#define DENSER 8
#define LOOSE_FIRMNESS 1
#define ROUGH_FIRMNESS 100
#define MOST_FIRMNESS 1e6
#define LARGEST_GAP 1e-10 // of a component's size; the data pull a joint open by their misfit over firmness²

double spare_measurements(const Shooting *shooting) {
    const PinnProblem *problem = shooting->problem;
    double spare = shooting->measurements - problem->parameter_count;
    for (int run = 0; run < problem->run_count; run++)
        spare += problem->runs[run].condition_count - shooting->system.freedom;
    for (int i = 0; shooting->priors && i < problem->unknown_count; i++)
        spare += shooting->priors[i] > 0;
    return spare;
}

static double data_norm(const Shooting *shooting) {
    return shooting->unit * sqrt(fmax(1, shooting->measurements));
}

double path_variance(const Shooting *shooting, const Path *path) {
    double spare = spare_measurements(shooting);
    return (spare > 0 ? path->minimum.cost / spare : 0) + pow(shooting->tolerance * data_norm(shooting), 2);
}

static Stopping stopping_for(const Shooting *shooting, int iterations, double chi2, double damping) {
    if (shooting->is_draft) {
        iterations = MIN(iterations, DRAFT_ITERATIONS);
        chi2 = fmax(chi2, DRAFT_SETTLED);
    }
    return (Stopping){.iterations = iterations,
                      .settled = chi2 / fmax(1, spare_measurements(shooting)),
                      .negligible = pow(shooting->tolerance * data_norm(shooting) / 100, 2),
                      .damping = damping,
                      .held = PINN_NONE};
}

void descents_begin_rough(Shooting *shooting) {
    shooting->tolerance = ROUGH_TOLERANCE;
    shooting->firmness = shooting->measurements > 0 ? ROUGH_FIRMNESS : 1;
    shooting->thins = true;
    shooting->least_damping = 10 * LEAST_OF_SPREAD * data_norm(shooting);
}

// Segments that magnify a change bend the valley, and the descent crawls. Returns whether it has shortened them.
static bool tame(Shooting *shooting, Path *path) {
    bool crawls = path->minimum.stop == PINN_ITERATION_LIMIT && path->growth > 2 * TAME_GROWTH;
    if (crawls)
        path_divide(shooting, path, NULL, TAME_GROWTH / 2.0);
    return crawls;
}

void descend_whole(Shooting *shooting, Path *path) {
    Stopping stopping = stopping_for(shooting, ROUGH_ITERATIONS / 2, ROUGH_SETTLED, FIRST_DAMPING);
    shooting_descend(shooting, path, &stopping);
    if (path->minimum.stop == PINN_ITERATION_LIMIT) {
        tame(shooting, path);
        shooting_descend(shooting, path, &stopping);
    }
}

bool descend_holding(Shooting *shooting, Path *path, int held, double hopeless) {
    Stopping stopping = stopping_for(shooting, STAGE_ITERATIONS, 0, FIRST_DAMPING);
    stopping.settled = STAGE_SETTLED;
    stopping.held = held;
    shooting_descend(shooting, path, &stopping);
    bool has_hope = path->minimum.cost <= hopeless;
    path->minimum.cost = INFINITY;
    return has_hope;
}

// The reach at which each run's longest series has this many times the rows that it has within `reach`, plus some.
static double reach_for_rows(const Shooting *shooting, double reach, double factor, double more) {
    const PinnProblem *problem = shooting->problem;
    double needed = 0;
    for (int run = 0; run < problem->run_count; run++) {
        double anchor = shooting->runs[run].anchor, least = INFINITY;
        for (int i = 0; i < problem->runs[run].series_count; i++) {
            const PinnSeries *series = &problem->runs[run].series[i];
            size_t first = rows_before(series, anchor, false),
                   within = rows_before(series, anchor + reach, true) - first;
            size_t row = first + (size_t)(factor * (double)within + more / problem->runs[run].series_count);
            least = fmin(least, row < series->count ? series->times[row] - anchor : INFINITY);
        }
        needed = fmax(needed, least);
    }
    return needed;
}

static double longest_reach(const Shooting *shooting) {
    double reach = 0;
    for (const RunPlan *plan = shooting->runs; plan < shooting->runs + shooting->problem->run_count; plan++)
        reach = fmax(reach, fmax(plan->last - plan->anchor, plan->anchor - plan->first));
    return reach;
}

void descend_growing(Shooting *shooting, Path *path, const Growing *growing) {
    const PinnProblem *problem = shooting->problem;
    double needed =
        shooting->runs[0].free + problem->per_run_count + (double)problem->shared_count / problem->run_count;
    double reach =
        fmax(growing->cycles * 2 * M_PI / shooting->scales.rate, reach_for_rows(shooting, 0, 0, needed + SPARE_ROWS));
    Stopping stopping = stopping_for(shooting, STAGE_ITERATIONS, 0, FIRST_DAMPING);
    stopping.settled = STAGE_SETTLED;
    stopping.held = growing->nodes_first && shooting->runs[0].free > 0 ? ALL_PARAMETERS : PINN_NONE;
    while (stopping.held != PINN_NONE || reach < NEARLY_ALL * longest_reach(shooting)) {
        path_set_reach(shooting, path, reach);
        shooting_descend(shooting, path, &stopping);
        if (stopping.held == PINN_NONE && path->minimum.cost > growing->hopeless)
            path->minimum = (Minimum){.stop = PINN_STALLED, .cost = INFINITY};
        if (!isfinite(path->minimum.cost) || path->minimum.stop == PINN_CUT_SHORT)
            break;
        if (stopping.held == PINN_NONE)
            reach = fmax(REACH_GROWTH * reach, reach_for_rows(shooting, reach, ROW_GROWTH, 0));
        stopping.held = PINN_NONE;
    }
    bool goes_on = isinf(path->reach) || (isfinite(path->minimum.cost) && path->minimum.stop != PINN_CUT_SHORT);
    path_set_reach(shooting, path, INFINITY);
    path->minimum.cost = INFINITY;
    if (goes_on)
        descend_whole(shooting, path);
}

void descend_tracking(Shooting *shooting, Path *path, const double *parameters, const Guide *guide, bool is_dense) {
    double length = fmin(TRACKED_RADIANS / shooting->scales.rate, longest_reach(shooting) / LEAST_TRACKED);
    Stopping stopping = stopping_for(shooting, STAGE_ITERATIONS, 0, FIRST_DAMPING);
    stopping.settled = STAGE_SETTLED;
    path_lay(shooting, path, parameters, guide, is_dense ? length / DENSER : length);
    for (shooting->firmness = LOOSE_FIRMNESS; shooting->firmness < ROUGH_FIRMNESS; shooting->firmness *= 10)
        shooting_descend(shooting, path, &stopping);
    descents_begin_rough(shooting);
    descend_whole(shooting, path);
}

void descents_begin_fine(Shooting *shooting, const Path *path, double finest) {
    double norm = data_norm(shooting), cost = isfinite(path->minimum.cost) ? path->minimum.cost : norm * norm;
    double misfit = spare_measurements(shooting) > 0 ? sqrt(cost) / norm : 0;
    shooting->thins = false;
    shooting->start_cells = shooting->most_cells;
    shooting->tolerance = fmax(finest, fmin(LOOSEST_FINE_TOLERANCE, TOLERANCE_OF_MISFIT * misfit));
    shooting->firmness = CLAMP(sqrt(misfit * shooting->measurements / LARGEST_GAP), ROUGH_FIRMNESS, MOST_FIRMNESS);
    shooting->firmness = shooting->measurements > 0 ? shooting->firmness : 1;
    shooting->least_damping = fmax(LEAST_OF_SPREAD * norm, LEAST_OF_NOISE * misfit * shooting->unit);
}

// Firms the joints a hundredfold at a time, and tightens the tolerance as the misfit falls.
static void refine(Shooting *shooting, Path *path, double finest, double firmness) {
    for (int round = 0, limits = 0; round < FINE_ROUNDS; round++) {
        double tolerance = shooting->tolerance, wanted = shooting->firmness, before = path->minimum.cost;
        Stopping stopping = stopping_for(shooting, FINE_ITERATIONS, FINE_SETTLED, LATER_DAMPING);
        firmness = shooting->firmness = path_has_joints(shooting, path) ? fmin(wanted, 100 * firmness) : wanted;
        shooting_descend(shooting, path, &stopping);
        if (path->minimum.stop == PINN_CUT_SHORT && !isfinite(path->minimum.cost))
            path->chi2 = path->minimum.cost = before;
        descents_begin_fine(shooting, path, finest);
        bool goes_on = path->minimum.stop == PINN_ITERATION_LIMIT && path->growth < TAME_GROWTH && ++limits < 3;
        if (path->minimum.stop >= PINN_UNDEFINED ||
            (shooting->tolerance > tolerance / 10 && firmness >= wanted && !goes_on))
            return;
    }
}

// A descent that does not settle may be feeding on the errors of its own cells. Finer ones show its true cost.
static void confirm_cost(Shooting *shooting, Path *path, double finest) {
    Minimum found = path->minimum;
    Stopping stopping = stopping_for(shooting, 0, 0, LATER_DAMPING);
    shooting->tolerance = finest;
    shooting_descend(shooting, path, &stopping);
    path->minimum.stop = path->minimum.stop < PINN_UNDEFINED ? found.stop : path->minimum.stop;
    descents_begin_fine(shooting, path, finest);
}

void descend_finely(Shooting *shooting, Path *path, double finest) {
    descents_begin_fine(shooting, path, finest);
    if (path_segment_count(path) > shooting->problem->run_count && shooting->measurements > 0)
        path_join(shooting, path, TAME_GROWTH);
    else if (path->growth > MOST_GROWTH)
        path_divide(shooting, path, NULL, MOST_GROWTH / 10);
    refine(shooting, path, finest, ROUGH_FIRMNESS);
    if (tame(shooting, path))
        refine(shooting, path, finest, LOOSE_FIRMNESS);
    path->has_stalled =
        path->minimum.stop == PINN_STALLED && path->minimum.gain > ROUGH_SETTLED * path_variance(shooting, path);
    if (path->minimum.stop >= PINN_UNDEFINED)
        return;
    if (path->minimum.gain <= NEARLY_SETTLED * path_variance(shooting, path) + pow(shooting->least_damping, 2))
        path->minimum.stop = PINN_CONVERGED;
    else
        confirm_cost(shooting, path, finest);
}
