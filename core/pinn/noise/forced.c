#include "core/pinn/noise/forced.h"

#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"

#define SETTLED 0.03        // a gain in deviance that moves nothing by more than a sixth of its error
#define ROUGHLY_SETTLED 1.0 // enough after many rounds: friction's switches make the path hop between two states
#define LOG_NUDGE 1e-3      // of a variance's logarithm
#define LOG_DAMPING 0.2     // information added to each logarithm, which has none when its variance fades away
#define LOG_STRIDE 3.0      // the most that one moves in a step
#define NUDGE_EFFECT 1e-3   // standard errors that an unknown is nudged by: far from both rounding and curvature
#define VAGUE_START 1e4     // the initial variances over the smoother's; more would cost the filter its digits
#define EXACT 1e-7          // of the states' sizes: the noise of a condition
#define GLITCH 5.5          // standard deviations
enum {
    MOST_ROUNDS = 40,
    MOST_FAILURES = 3,
    PATIENT_ROUNDS = 12,
    HALVINGS = 8,
    NUDGE_TRIES = 5,
    GLITCH_ROUNDS = 3,
    GLITCH_REACH = 3
};

static const PinnRun *run_of(const Forced *forced, const ForcedRun *run) {
    return &forced->point.problem->runs[run->path->run];
}

// forces: [KALMAN_MAX_SIZE], the variances themselves.
static void read_forces(const Forced *forced, double *forces) {
    for (int i = 0; i < KALMAN_MAX_SIZE; i++)
        forces[i] = exp(forced->forces[i]);
}

static double series_scale(const PinnSeries *series, size_t row) {
    return series->sigma > 0 ? pinn_series_sigma(series, row) : series->spread;
}

// A sensor that averages over its step, as a camera does while its shutter is open, sees a forced state with a sixth of
// a step's variance less than it has (Berglund, 2010). That is a negative white noise. The levels count up from it, and
// so reach every exposure. Two series could make the filter's variance negative, so they get none.
static double blur_of(const Forced *forced, const ForcedRun *run, size_t observation, const double *forces) {
    const StateSpace *space = &run->path->space;
    const PinnSeries *series = run_of(forced, run)->series;
    size_t row = space->observations[observation].row;
    if (run_of(forced, run)->series_count > 1 || row == 0 || row + 1 == series->count)
        return 0;
    double before = series->times[row] - series->times[row - 1], after = series->times[row + 1] - series->times[row];
    double step = MIN(before, after), rate = 0;
    for (int state = 0; state < space->force_count; state++) {
        double slope = space->gradients[observation * space->size + rates_top(forced->flow->rates, state)];
        rate += forces[state] * slope * slope;
    }
    return rate * step / 6 /
           (1 + step * step * run->path->rate * run->path->rate); // less where the state forgets within a step
}

static void set_variances(const Forced *forced, ForcedRun *run, const double *forces) {
    const StateSpace *space = &run->path->space;
    double level = 0;
    for (size_t i = 0, last = SIZE_MAX; i < space->observation_count; i++) {
        const Observation *seen = &space->observations[i];
        double deviation = 0;
        if (seen->series < 0) {
            for (int c = 0; c < space->size; c++)
                deviation += EXACT * fabs(space->gradients[i * space->size + c]) * run->sizes[c];
            run->variances[i] = deviation * deviation;
            continue;
        }
        if ((size_t)seen->series != last)
            level = exp(run->levels[last = seen->series]);
        deviation = series_scale(&run_of(forced, run)->series[seen->series], seen->row);
        run->variances[i] = run->aside[i] ? INFINITY : level * deviation * deviation - blur_of(forced, run, i, forces);
    }
}

// forces: [KALMAN_MAX_SIZE], to hold them.
static KalmanData filter_data(const Forced *forced, ForcedRun *run, double *forces) {
    read_forces(forced, forces);
    set_variances(forced, run, forces);
    return (KalmanData){.forces = forces,
                        .initial_variances = run->initial_variances,
                        .residuals = run->path->residuals,
                        .variances = run->variances};
}

static void filter(const Forced *forced, ForcedRun *run, double *innovations, double *spreads, double *means) {
    double forces[KALMAN_MAX_SIZE];
    KalmanData data = filter_data(forced, run, forces);
    pinn_kalman_filter(&run->path->space, &data, innovations, spreads, means);
    work_spend(forced->point.work, 8.0 * (double)run->path->space.node_count * pow(run->path->space.size, 2));
}

static void relinearise(const Forced *forced, ForcedRun *run) {
    nominal_linearise(run->path, forced->flow, forced->parameters);
    work_spend(forced->point.work, 30.0 * (double)run->path->space.node_count * pow(run->path->space.size, 2));
}

static bool counts(const ForcedRun *run, size_t observation) {
    return run->path->space.observations[observation].series >= 0 && !run->aside[observation];
}

static double prior_deviance(const Forced *forced) {
    const FitPoint *point = &forced->point;
    double sum = 0;
    for (int unknown = 0; point->priors && unknown < point->problem->unknown_count; unknown++)
        if (point->priors[unknown] > 0)
            sum += pow(forced->parameters[pinn_parameter(point->problem, unknown, 0)] /
                           (point->priors[unknown] * point->prior_level),
                       2);
    return sum;
}

// The sum of e^2 / S + log S. A condition counts by its first part alone.
static double deviance(const Forced *forced, bool moved) {
    double sum = prior_deviance(forced);
    for (int index = 0; index < forced->design.run_count; index++) {
        ForcedRun *run = &forced->runs[index];
        if (moved)
            relinearise(forced, run);
        filter(forced, run, run->innovations, run->spreads, NULL);
        for (size_t i = 0; i < run->path->space.observation_count; i++)
            if (counts(run, i))
                sum += run->innovations[i] * run->innovations[i] / run->spreads[i] + log(run->spreads[i]);
    }
    return isfinite(sum) ? sum : INFINITY;
}

// Scoring as least squares: each observation gives two rows, for its mean and for its variance,
//     -de / sqrt(S) ~ e / sqrt(S)    and    dS / (S sqrt(2)) ~ (e^2 / S - 1) / sqrt(2).
// Fills a column from the filter as it now stands, and returns its length before dividing by the nudge.
static double difference(const Forced *forced, ForcedRun *run, double nudge, double *column) {
    size_t count = run->path->space.observation_count;
    double *means = column, *spreads = column + count, squares = 0;
    filter(forced, run, means, spreads, NULL);
    for (size_t i = 0; i < count; i++) {
        bool used = counts(run, i);
        means[i] = used ? (run->innovations[i] - means[i]) / (sqrt(run->spreads[i]) * nudge) : 0;
        spreads[i] = used ? (spreads[i] / run->spreads[i] - 1) * (M_SQRT1_2 / nudge) : 0;
        squares += means[i] * means[i] + spreads[i] * spreads[i];
    }
    return sqrt(squares) * fabs(nudge);
}

static void difference_by_logarithm(const Forced *forced, ForcedRun *run, double *logarithm, double *column) {
    double value = *logarithm;
    *logarithm += LOG_NUDGE;
    difference(forced, run, LOG_NUDGE, column);
    *logarithm = value;
}

static void difference_by_unknown(Forced *forced, ForcedRun *run, int unknown, double *column) {
    double *parameter = &forced->parameters[pinn_parameter(forced->point.problem, unknown, run->path->run)];
    double value = *parameter, *nudge = &run->nudges[unknown], effect = NAN;
    if (*nudge == 0)
        *nudge = value != 0 ? 1e-6 * fabs(value) : 1e-7;
    for (int try = 0; try < NUDGE_TRIES; try++) {
        *nudge = value + fabs(*nudge) > forced->point.problem->unknowns[unknown].max ? -fabs(*nudge) : fabs(*nudge);
        *parameter = value + *nudge;
        relinearise(forced, run);
        effect = difference(forced, run, *nudge, column);
        *parameter = value;
        if (effect > 1e-3 * NUDGE_EFFECT && effect < 1e3 * NUDGE_EFFECT)
            return;
        *nudge *= effect == 0 ? 1e6 : isfinite(effect) ? NUDGE_EFFECT / effect : 1e-6;
    }
    *nudge = 0;
    memset(column, 0, 2 * run->path->space.observation_count * sizeof *column);
}

// The innovations must be those of the present parameters and paths. It leaves the space nudged.
static bool score_run(Forced *forced, int index) {
    ForcedRun *run = &forced->runs[index];
    int width = design_width(&forced->design, index), own = forced->design.runs[index].own;
    int levels = run_of(forced, run)->series_count, forces = run->path->space.force_count;
    size_t count = run->path->space.observation_count, rows = 2 * count;
    double *columns = malloc(width * (rows + 1) * sizeof *columns), *gram = forced->regression.whitened[index].gram;
    if (!columns)
        return false;
    for (int series = 0; series < levels; series++)
        difference_by_logarithm(forced, run, &run->levels[series], columns + series * rows);
    for (int force = 0; force < forces; force++)
        difference_by_logarithm(forced, run, &forced->forces[force], columns + (own + force) * rows);
    for (int unknown = 0; unknown < forced->point.problem->unknown_count; unknown++)
        difference_by_unknown(forced, run, unknown, columns + run->column[unknown] * rows);
    double *residuals = columns + (width - 1) * rows;
    forced->regression.whitened[index].rows = 0;
    for (size_t i = 0; i < count; i++) {
        residuals[i] = counts(run, i) ? run->innovations[i] / sqrt(run->spreads[i]) : 0;
        residuals[count + i] = counts(run, i) ? (residuals[i] * residuals[i] - 1) * M_SQRT1_2 : 0;
        forced->regression.whitened[index].rows += counts(run, i);
    }
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, width, width, (int)rows, 1, columns, (int)MAX(rows, 1),
                columns, (int)MAX(rows, 1), 0, gram, width);
    for (int c = 0; c < own + forces; c++)
        gram[c * width + c] += c < levels || c >= own ? LOG_DAMPING : 0;
    free(columns);
    return true;
}

// Takes the column from each parameter that the step would push beyond its bound. Returns whether there was one.
static bool hold_at_bounds(Forced *forced) {
    const PinnProblem *problem = forced->point.problem;
    bool held = false;
    for (int run = 0; run < problem->run_count; run++)
        for (int unknown = 0; unknown < problem->unknown_count; unknown++) {
            int parameter = pinn_parameter(problem, unknown, run), width = design_width(&forced->design, run);
            int column = forced->runs[run].column[unknown];
            double value = forced->parameters[parameter], change = forced->regression.changes[parameter];
            double *gram = forced->regression.whitened[run].gram;
            if (!(value <= problem->unknowns[unknown].min && change < 0) &&
                !(value >= problem->unknowns[unknown].max && change > 0))
                continue;
            for (int c = 0; c < width; c++)
                gram[c * width + column] = gram[column * width + c] = 0;
            held = true;
        }
    return held;
}

static bool score(Forced *forced) {
    Arena *arena = forced->arena;
    for (int run = 0; run < forced->design.run_count; run++)
        if (!score_run(forced, run))
            return false;
    if (!design_add_priors(&forced->design, &forced->point, arena))
        return false;
    do
        regression_solve(&forced->regression, NULL);
    while (hold_at_bounds(forced));
    return true;
}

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
        double reached = deviance(forced, true);
        if (reached < forced->deviance) {
            forced->deviance = reached;
            return true;
        }
    }
    return false;
}

static bool smooth(const Forced *forced, ForcedRun *run, const Smoothed *smoothed) {
    double forces[KALMAN_MAX_SIZE];
    KalmanData data = filter_data(forced, run, forces);
    return pinn_kalman_smooth(&run->path->space, &data, smoothed);
}

static void shift_path(ForcedRun *run, const double *means) {
    for (size_t i = 0; i < (run->path->last_seen + 1) * run->path->space.size; i++)
        run->path->states[i] += means[i];
}

// Moves the paths to the smoother, and takes the deviance about them; it is infinite if they have gone astray.
static bool follow_smoother(Forced *forced) {
    bool usable = true;
    for (int index = 0; index < forced->design.run_count; index++) {
        ForcedRun *run = &forced->runs[index];
        size_t size = run->path->space.size, middle = run->path->last_seen / 2 * size * size;
        if (!smooth(forced, run, &run->smoothed))
            return false;
        shift_path(run, run->smoothed.means);
        nominal_sizes(run->path, run->sizes);
        for (size_t i = 0; i < size; i++) {
            const double *variance = run->smoothed.covariances + i * size + i;
            double known = fmax(fmax(fabs(variance[0]), fabs(variance[middle])), pow(EXACT * run->sizes[i], 2));
            run->initial_variances[i] = fmin(VAGUE_START * known, 100 * run->sizes[i] * run->sizes[i]);
        }
        usable &= nominal_survey(run->path, forced->flow, forced->parameters);
    }
    for (int index = 0; usable && index < forced->design.run_count; index++) {
        double forces[KALMAN_MAX_SIZE];
        read_forces(forced, forces);
        relinearise(forced, &forced->runs[index]);
        nominal_loosen_jumps(forced->runs[index].path, forces);
    }
    forced->deviance = usable ? deviance(forced, false) : INFINITY;
    return true;
}

void forced_size(Forced *forced) {
    forced->deviance = deviance(forced, true);
    for (int sign = 1, moves = 0; sign >= -1 && moves == 0; sign -= 2)
        for (; moves < MOST_ROUNDS; moves++) {
            for (int i = 0; i < KALMAN_MAX_SIZE; i++)
                forced->forces[i] += sign * M_LN10;
            double reached = deviance(forced, false);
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
        if (!score(forced))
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
        bool wildest = counts(run, i) && fabs(surprises[i]) > GLITCH;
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
    deviance(forced, true);
    bool ok = converge(forced, &position);
    for (int round = 0; ok && forced->converged && round < GLITCH_ROUNDS; round++) {
        size_t marked = 0;
        for (int run = 0; run < problem->run_count; run++)
            marked += mark_glitches(&forced->runs[run]);
        if (marked == 0)
            break;
        deviance(forced, true);
        ok = converge(forced, &position);
    }
    for (int run = 0; run < problem->run_count; run++)
        forced->runs[run].path->space.node_count = forced->runs[run].path->node_count;
    return ok;
}

void forced_set_aside(Forced *forced, bool *const *aside) {
    for (int index = 0; index < forced->design.run_count; index++) {
        ForcedRun *run = &forced->runs[index];
        for (size_t i = 0; i < run->path->space.observation_count; i++) {
            const Observation *seen = &run->path->space.observations[i];
            run->aside[i] = seen->series >= 0 && aside[seen->series][seen->row];
        }
        aside += run_of(forced, run)->series_count;
    }
}

double forced_gain(Forced *forced) {
    Forced without = *forced;
    for (int i = 0; i < KALMAN_MAX_SIZE; i++)
        without.forces[i] = -INFINITY;
    double higher = deviance(&without, true);
    return higher - deviance(forced, false);
}

bool forced_score(Forced *forced) {
    for (int index = 0; index < forced->design.run_count; index++) {
        ForcedRun *run = &forced->runs[index];
        relinearise(forced, run);
        filter(forced, run, run->innovations, run->spreads, run->smoothed.means);
        shift_path(run, run->smoothed.means);
    }
    forced->deviance = deviance(forced, true);
    return score(forced);
}

bool forced_smooth_nudged(Forced *forced, int run, int unknown, const Smoothed *smoothed) {
    double unused = 0, *parameter = &unused;
    if (unknown != PINN_NONE)
        parameter = &forced->parameters[pinn_parameter(forced->point.problem, unknown, run)];
    double value = *parameter;
    *parameter += unknown == PINN_NONE ? 0 : forced->runs[run].nudges[unknown];
    relinearise(forced, &forced->runs[run]);
    *parameter = value;
    return smooth(forced, &forced->runs[run], smoothed);
}

double forced_sigma(const Forced *forced, int run, int series) {
    const ForcedRun *it = &forced->runs[run];
    const PinnSeries *rows = &run_of(forced, it)->series[series];
    double forces[KALMAN_MAX_SIZE], scale = rows->sigma > 0 ? rows->sigma : rows->spread;
    read_forces(forced, forces);
    size_t middle = it->path->space.observation_count / 2;
    double blur = counts(it, middle) ? blur_of(forced, it, middle, forces) : 0;
    return sqrt(fmax(exp(it->levels[series]) * scale * scale - blur, 0));
}

void forced_innovations(const Forced *forced, int run, int series, double *innovations) {
    const ForcedRun *it = &forced->runs[run];
    for (size_t i = 0; i < it->path->space.observation_count; i++)
        if (it->path->space.observations[i].series == series)
            innovations[it->path->space.observations[i].row] =
                it->aside[i] ? NAN : it->innovations[i] / sqrt(it->spreads[i]);
}

static void allocate_run(Forced *forced, int index, NominalPath *path) {
    Arena *arena = forced->arena;
    const PinnProblem *problem = forced->point.problem;
    size_t count = path->space.observation_count, states = path->node_count * path->space.size;
    int levels = problem->runs[index].series_count;
    forced->design.runs[index] = (DesignRun){.first_series = index, .series_count = 1};
    forced->design.series[index].run = index;
    forced->runs[index] = (ForcedRun){
        .path = path,
        .column = design_number_columns(&forced->design, &forced->point, index, levels, problem->state_count, arena),
        .nudges = ARENA_NEW(arena, double, problem->unknown_count),
        .levels = ARENA_NEW(arena, double, levels),
        .aside = ARENA_NEW(arena, bool, count),
        .variances = ARENA_NEW(arena, double, count),
        .innovations = ARENA_NEW(arena, double, count),
        .spreads = ARENA_NEW(arena, double, count),
        .smoothed = {.means = ARENA_NEW(arena, double, states),
                     .covariances = ARENA_NEW(arena, double, states * path->space.size),
                     .surprises = ARENA_NEW(arena, double, count)},
    };
}

static bool allocate(Forced *forced, const FitPoint *point, const Flow *flow, NominalPath *paths, Arena *arena) {
    const PinnProblem *problem = point->problem;
    *forced = (Forced){
        .point = *point,
        .flow = flow,
        .parameters = arena_copy(arena, point->parameters, problem->parameter_count, sizeof(double)),
        .runs = ARENA_NEW(arena, ForcedRun, problem->run_count),
        .design = {.run_count = problem->run_count,
                   .series_count = problem->run_count,
                   .unknown_count = problem->parameter_count,
                   .runs = ARENA_NEW(arena, DesignRun, problem->run_count),
                   .series = ARENA_NEW(arena, DesignSeries, problem->run_count)},
        .arena = arena,
    };
    forced->point.parameters = forced->parameters;
    forced->point.frees_bounds = true;
    for (int run = 0; run < problem->run_count && !arena->failed; run++)
        allocate_run(forced, run, &paths[run]);
    return !arena->failed && regression_init(&forced->regression, &forced->design, arena);
}

bool forced_init(Forced *forced, const FitPoint *point, const Flow *flow, NominalPath *paths, const double *deviations,
                 Arena *arena) {
    if (!allocate(forced, point, flow, paths, arena))
        return false;
    for (int index = 0; index < point->problem->run_count; index++) {
        ForcedRun *run = &forced->runs[index];
        nominal_sizes(run->path, run->sizes);
        for (int i = 0; i < flow->rates->size; i++)
            run->initial_variances[i] = run->sizes[i] * run->sizes[i];
        for (int series = 0; series < run_of(forced, run)->series_count; series++)
            run->levels[series] = 2 * log(*deviations++);
    }
    const ForcedRun *first = &forced->runs[0];
    double span = run_of(forced, first)->end - run_of(forced, first)->start;
    for (int state = 0; state < point->problem->state_count; state++)
        forced->forces[state] = log(1e-2 * pow(first->sizes[rates_top(flow->rates, state)], 2) / span);
    return true;
}

bool forced_extend(Forced *forced, const FitPoint *point, const Flow *flow, const Forced *from, Arena *arena) {
    if (!allocate(forced, point, flow, from->runs[0].path, arena))
        return false;
    memcpy(forced->forces, from->forces, sizeof forced->forces);
    for (int index = 0; index < point->problem->run_count; index++) {
        ForcedRun *run = &forced->runs[index];
        const ForcedRun *old = &from->runs[index];
        memcpy(run->levels, old->levels, run_of(forced, run)->series_count * sizeof(double));
        memcpy(run->aside, old->aside, run->path->space.observation_count);
        memcpy(run->sizes, old->sizes, sizeof run->sizes);
        memcpy(run->initial_variances, old->initial_variances, sizeof run->initial_variances);
    }
    return true;
}
