// The descent under a random force: smooth, score, step, and set glitches aside.
#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/noise/forced_filter.h"

#define SETTLED 0.03        // a gain in deviance that moves nothing by more than a sixth of its error
#define ROUGHLY_SETTLED 1.0 // enough after many rounds: friction's switches make the path hop between two states
#define LOG_STRIDE 3.0      // the most that one moves in a step
#define VAGUE_START 1e4     // the initial variances over the smoother's; more would cost the filter its digits
#define GLITCH 5.5          // standard deviations
enum { MOST_ROUNDS = 40, MOST_FAILURES = 3, PATIENT_ROUNDS = 12, HALVINGS = 8, GLITCH_ROUNDS = 3, GLITCH_REACH = 3 };

// What a step changes, to go back to.
typedef struct {
    double *parameters, *levels;
    double forces[KALMAN_MAX_SIZE];
} Position;

static void move(Forced *forced, const Position *from, double share) {
    const PinnProblem *problem = forced->point.problem;
    const double *level = from->levels;
    for (int index = 0; index < problem->run_count; index++) {
        const double *against = forced->regression.runs[index].combination;
        int own = forced->design.runs[index].own;
        for (int series = 0; series < problem->runs[index].series_count; series++)
            forced->runs[index].levels[series] = *level++ - share * CLAMP(against[series], -LOG_STRIDE, LOG_STRIDE);
        for (int i = 0; i < problem->state_count; i++)
            forced->forces[i] = from->forces[i] - share * CLAMP(against[own + i], -LOG_STRIDE, LOG_STRIDE);
        for (int unknown = 0; unknown < problem->unknown_count; unknown++) {
            int parameter = pinn_parameter(problem, unknown, index);
            double value = from->parameters[parameter] + share * forced->regression.changes[parameter];
            forced->parameters[parameter] =
                CLAMP(value, problem->unknowns[unknown].min, problem->unknowns[unknown].max);
        }
    }
}

static void remember(const Forced *forced, Position *position) {
    const PinnProblem *problem = forced->point.problem;
    double *level = position->levels;
    memcpy(position->parameters, forced->parameters, problem->parameter_count * sizeof(double));
    memcpy(position->forces, forced->forces, sizeof forced->forces);
    for (int run = 0; run < problem->run_count; run++)
        for (int series = 0; series < problem->runs[run].series_count; series++)
            *level++ = forced->runs[run].levels[series];
}

// Halves the step until it gains. Leaves the spaces at the position taken.
static bool search_line(Forced *forced, Position *from) {
    remember(forced, from);
    for (int halving = 0; halving <= HALVINGS; halving++) {
        move(forced, from, halving < HALVINGS ? ldexp(1, -halving) : 0);
        double reached = forced_deviance(forced, true);
        if (reached < forced->deviance) {
            forced->deviance = reached;
            return true;
        }
    }
    return false;
}

// Moves the paths to the smoother, and takes the deviance about them; it is infinite if they have gone astray.
static bool follow_smoother(Forced *forced) {
    bool usable = true;
    for (int index = 0; index < forced->design.run_count; index++) {
        ForcedRun *run = &forced->runs[index];
        size_t size = run->path->space.size, middle = run->path->last_seen / 2 * size * size;
        if (!forced_smooth(forced, run, &run->smoothed))
            return false;
        forced_shift(run, run->smoothed.means);
        nominal_sizes(run->path, run->sizes);
        for (size_t i = 0; i < size; i++) {
            const double *variance = run->smoothed.covariances + i * size + i;
            double known = fmax(fmax(fabs(variance[0]), fabs(variance[middle])), pow(FORCED_EXACT * run->sizes[i], 2));
            run->initial_variances[i] = fmin(VAGUE_START * known, 100 * run->sizes[i] * run->sizes[i]);
        }
        usable &= nominal_survey(run->path, forced->flow, forced->parameters);
    }
    for (int index = 0; usable && index < forced->design.run_count; index++) {
        double forces[KALMAN_MAX_SIZE];
        forced_read_forces(forced, forces);
        forced_relinearise(forced, &forced->runs[index]);
        nominal_loosen_jumps(forced->runs[index].path, forces);
    }
    forced->deviance = usable ? forced_deviance(forced, false) : INFINITY;
    return true;
}

void forced_size(Forced *forced) {
    forced->deviance = forced_deviance(forced, true);
    for (int sign = 1, moves = 0; sign >= -1 && moves == 0; sign -= 2)
        for (; moves < MOST_ROUNDS; moves++) {
            for (int i = 0; i < KALMAN_MAX_SIZE; i++)
                forced->forces[i] += sign * M_LN10;
            double reached = forced_deviance(forced, false);
            if (!(reached < forced->deviance - SETTLED)) {
                for (int i = 0; i < KALMAN_MAX_SIZE; i++)
                    forced->forces[i] -= sign * M_LN10;
                break;
            }
            forced->deviance = reached;
        }
}

static bool converge(Forced *forced, Position *position) {
    forced->converged = false;
    for (int round = 0, failures = 0;
         round < MOST_ROUNDS && failures < MOST_FAILURES && !work_is_cut_short(forced->point.work); round++) {
        if (!follow_smoother(forced))
            return false;
        if (!isfinite(forced->deviance))
            return true;
        if (!forced_solve_step(forced))
            return false;
        double gain = forced->regression.gain;
        forced->converged = gain < (round < PATIENT_ROUNDS ? SETTLED : ROUGHLY_SETTLED);
        if (forced->converged)
            return true;
        bool has_gained = search_line(forced, position);
        failures += !has_gained;
        if (!has_gained && gain < ROUGHLY_SETTLED) {
            forced->converged = true;
            return true;
        }
    }
    return true;
}

// A glitch makes its neighbours look wild too, so only the wildest of them is set aside.
static size_t mark_glitches(ForcedRun *run) {
    const double *surprises = run->smoothed.surprises;
    size_t count = run->path->space.observation_count, marked = 0;
    for (size_t i = 0; i < count; i++) {
        bool wildest = forced_counts(run, i) && fabs(surprises[i]) > GLITCH;
        for (size_t j = i - MIN(i, GLITCH_REACH); wildest && j < MIN(i + GLITCH_REACH + 1, count); j++)
            wildest = fabs(surprises[j]) <= fabs(surprises[i]);
        run->aside[i] |= wildest;
        marked += wildest;
    }
    return marked;
}

bool forced_fit(Forced *forced) {
    const PinnProblem *problem = forced->point.problem;
    Position position = {.parameters = ARENA_NEW(forced->arena, double, problem->parameter_count),
                         .levels = ARENA_NEW(forced->arena, double, problem->run_count * problem->observable_count)};
    if (forced->arena->failed)
        return false;
    for (int run = 0; run < problem->run_count; run++) // what lies beyond the data waits for the forecast
        forced->runs[run].path->space.node_count = forced->runs[run].path->last_seen + 1;
    forced_deviance(forced, true);
    bool ok = converge(forced, &position);
    for (int round = 0; ok && forced->converged && round < GLITCH_ROUNDS; round++) {
        size_t marked = 0;
        for (int run = 0; run < problem->run_count; run++)
            marked += mark_glitches(&forced->runs[run]);
        if (marked == 0)
            break;
        forced_deviance(forced, true);
        ok = converge(forced, &position);
    }
    for (int run = 0; run < problem->run_count; run++)
        forced->runs[run].path->space.node_count = forced->runs[run].path->node_count;
    return ok;
}
