#include "core/pinn/noise/choice.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/noise/outliers.h"

// What each departure must gain in deviance. White noise passes each about once in fifty.
#define PENALTY_GROWTH 7.0
#define PENALTY_CORRELATION 6.0
#define PENALTY_GLITCHES 6.0
#define PENALTY_FORCE 9.0  // more, since it changes what the curve means
#define PENALTY_LEVELS 4.0 // beside 2 for each series

#define HINT 1.0          // the gain of a first probe that makes a search worth while
#define SETTLED 0.5       // a gain too small to refine further
#define LONGEST_MEMORY 10 // spans of the data; such noise is a random walk
#define WALK_PRIOR 10.0   // its weight over that of each shorter memory: drift is common, and looks shorter than it is
#define STRONGEST 1e4     // a step's variance over the white part's: there is then no white part
enum { LEAST_ROWS = 16, LEAST_CORRELATED_ROWS = 30, ROUNDS = 4, MOST_MOVES = 30, REFINEMENTS = 4, FORCE_PROBES = 4 };

#define STRIDE 1.386 // of a search, in the logarithm of a variance or a memory
#define FORCE_STRIDE 3.4
static const double FLOORS[] = {0.3, 0.1, 0.03, 0.01, 3e-3, 1e-3, 1e-4, 1e-5, 1e-6, 1e-8};

typedef enum { GLITCHES, GROWTH, CORRELATION, FAMILIES } Family;

// Sums over models, each weighted by its likelihood.
typedef struct {
    double deviance; // that has weight 1
    double weight;
    double *changes, *squares; // [unknowns]: of the change, and of its square plus its variance
} Average;

typedef struct {
    const Design *design;
    Regression *regression;
    NoiseModel trial;
    int sensor;
    double step, span, rows; // of the sensor's longest series
    size_t all_rows;
    Average average;
    bool is_rough, failed;
} Search;

static double evaluate(Search *search) {
    if (work_is_cut_short(search->design->work) && search->sensor >= 0)
        return INFINITY;
    search->failed |= !regression_fit(search->regression, &search->trial, search->sensor);
    return isfinite(search->regression->deviance) && !search->failed ? search->regression->deviance : INFINITY;
}

static void average_add(Average *average, const Regression *regression, double prior) {
    double shrink = exp(fmin(regression->deviance - average->deviance, 0) / 2);
    average->deviance = fmin(average->deviance, regression->deviance);
    double weight = prior * exp((average->deviance - regression->deviance) / 2);
    average->weight = shrink * average->weight + weight;
    for (int i = 0; i < regression->design->unknown_count; i++) {
        double change = regression->changes[i];
        average->changes[i] = shrink * average->changes[i] + weight * change;
        average->squares[i] = shrink * average->squares[i] + weight * (change * change + regression->variances[i]);
    }
}

static void average_clear(Average *average, int count) {
    average->deviance = INFINITY;
    average->weight = 0;
    memset(average->changes, 0, count * sizeof(double));
    memset(average->squares, 0, count * sizeof(double));
}

// The mean square error of the regression's changes over the models, as a factor on its own variances.
static void average_inflations(const Average *average, const Regression *regression, double *inflations) {
    for (int i = 0; i < regression->design->unknown_count; i++) {
        double change = regression->changes[i];
        double error = (average->squares[i] - 2 * change * average->changes[i]) / average->weight + change * change;
        inflations[i] = fmax(error / regression->variances[i], 1);
    }
}

// A point of a search: the logarithms of a model's sizes.
typedef struct {
    double at[2], deviance;
} Point;

typedef struct {
    double (*deviance)(Search *search, const double at[2]);
    double low[2], high[2];
} Landscape;

// The deviances a stride to either side of a point; infinite beyond the landscape.
typedef struct {
    double behind, ahead;
} Sides;

static Point visit(Search *search, const Landscape *land, Point point, int axis, double move) {
    point.at[axis] += move;
    bool is_inside = point.at[axis] >= land->low[axis] && point.at[axis] <= land->high[axis];
    point.deviance = is_inside ? land->deviance(search, point.at) : INFINITY;
    return point;
}

// Walks along one axis for as long as it leads down.
static Point descend(Search *search, const Landscape *land, Point point, int axis, double stride, Sides *sides) {
    int moves = 0;
    *sides = (Sides){.behind = INFINITY, .ahead = INFINITY};
    for (int sign = 1; sign >= -1 && moves == 0; sign -= 2) {
        double *onward = sign > 0 ? &sides->ahead : &sides->behind, *back = sign > 0 ? &sides->behind : &sides->ahead;
        for (; moves < MOST_MOVES; moves++) {
            Point next = visit(search, land, point, axis, sign * stride);
            *onward = next.deviance;
            if (!(next.deviance < point.deviance - SETTLED / 10))
                break;
            *back = point.deviance;
            point = next;
        }
    }
    return point;
}

// The same, and then to the bottom of the parabola through the last three points.
static Point search_line(Search *search, const Landscape *land, Point point, int axis, double stride) {
    Sides sides;
    point = descend(search, land, point, axis, stride, &sides);
    double fall = (sides.behind - sides.ahead) / 2, bend = sides.behind + sides.ahead - 2 * point.deviance;
    if (!(bend > fabs(fall) && fall * fall / (2 * bend) > SETTLED / 10))
        return point;
    Point bottom = visit(search, land, point, axis, stride * fall / bend);
    return bottom.deviance < point.deviance ? bottom : point;
}

static Point refine(Search *search, const Landscape *land, Point point, int axes, double stride) {
    for (int round = 0; round < REFINEMENTS; round++) {
        double before = point.deviance;
        for (int axis = 0; axis < axes; axis++)
            point = search_line(search, land, point, axis, stride);
        if (before - point.deviance < SETTLED)
            break;
        stride /= 2;
    }
    return point;
}

// at: the variance that the slow part gains in a step, and its memory in steps. These are nearly independent.
static double correlated_deviance(Search *search, const double at[2]) {
    SensorNoise *noise = &search->trial.sensors[search->sensor];
    noise->slow_time = search->step * exp(at[1]);
    noise->slow_variance = exp(at[0]) / -expm1(-2 * exp(-at[1]));
    return evaluate(search);
}

static double averaged_deviance(Search *search, const double at[2]) {
    double deviance = correlated_deviance(search, at);
    if (isfinite(deviance))
        average_add(&search->average, search->regression,
                    exp(at[1]) * search->step > LONGEST_MEMORY * search->span / 2 ? WALK_PRIOR : 1);
    return deviance;
}

// Tries a slow part just strong enough to see, at each scale of time.
static Point probe_correlation(Search *search) {
    Point best = {.deviance = INFINITY};
    for (int decade = 0; pow(10, decade) < search->span / search->step; decade++) {
        double memory = 2 * pow(10, decade), variance = 4 / sqrt(search->rows * memory);
        Point probe = {.at = {log(variance * -expm1(-2 / memory)), log(memory)}};
        probe.deviance = correlated_deviance(search, probe.at);
        best = probe.deviance < best.deviance ? probe : best;
    }
    return best;
}

// Follows the valley of the deviance through every memory, since the errors depend on memories that the data cannot
// tell apart. Returns the best point met.
static Point average_memories(Search *search, Landscape land, Point point) {
    double rung = fmax(log(3), log(search->rows) / 7);
    Point best = point;
    land.deviance = averaged_deviance;
    for (int i = 0; land.high[1] - i * rung >= land.low[1]; i++) {
        point.at[1] = land.high[1] - i * rung;
        point.deviance = averaged_deviance(search, point.at);
        point = descend(search, &land, point, 0, STRIDE, &(Sides){0});
        best = point.deviance < best.deviance ? point : best;
    }
    return best;
}

// These take the trial's deviance as it stands.
static double search_correlation(Search *search, double deviance) {
    SensorNoise *noise = &search->trial.sensors[search->sensor];
    if (!(search->step > 0) || search->all_rows < LEAST_CORRELATED_ROWS)
        return INFINITY;
    bool had_one = noise->slow_variance > 0;
    noise->slow_variance = 0;
    double without = had_one ? evaluate(search) : deviance;
    Point best = probe_correlation(search);
    if (best.deviance < without - HINT) {
        Landscape land = {.deviance = correlated_deviance,
                          .low = {-2 * log(search->rows), log(0.5)},
                          .high = {log(STRONGEST), log(LONGEST_MEMORY * search->span / search->step)}};
        average_clear(&search->average, search->design->unknown_count);
        best = search->is_rough ? refine(search, &land, best, 2, STRIDE)
                                : refine(search, &land, average_memories(search, land, best), 2, STRIDE / 2);
    }
    if (best.deviance + PENALTY_CORRELATION < without)
        return correlated_deviance(search, best.at);
    noise->slow_variance = 0;
    return without;
}

static double search_growth(Search *search, double deviance) {
    SensorNoise *noise = &search->trial.sensors[search->sensor];
    bool had_one = noise->power > 0;
    noise->power = 0;
    SensorNoise best = *noise;
    double without = had_one ? evaluate(search) : deviance, least = without - PENALTY_GROWTH;
    for (int power = 2; power >= 1; power--) {
        double last = without;
        for (size_t i = 0; i < COUNT_OF(FLOORS); i++) {
            noise->power = power;
            noise->floor = FLOORS[i];
            deviance = evaluate(search);
            if (deviance < least) {
                least = deviance;
                best = *noise;
            }
            if (!(deviance < last - SETTLED / 10))
                break;
            last = deviance;
        }
    }
    *noise = best;
    return best.power ? least : without;
}

static void clear_marks(Search *search) {
    for (int series = 0; series < search->design->series_count; series++)
        if (search->design->series[series].sensor == search->sensor)
            memset(search->trial.aside[series], 0, search->design->series[series].rows);
}

// `cost` is what the sensor's rows set aside add to the deviance, with their penalty.
static double search_glitches(Search *search, double *cost) {
    clear_marks(search);
    double without = evaluate(search);
    search->failed |= !outliers_search(search->regression, &search->trial, search->sensor, cost);
    if (*cost == 0)
        return search->regression->deviance;
    *cost += PENALTY_GLITCHES;
    if (search->regression->deviance + *cost < without)
        return search->regression->deviance;
    *cost = 0;
    clear_marks(search);
    return evaluate(search);
}

static double shape_penalty(const SensorNoise *noise) {
    return (noise->power ? PENALTY_GROWTH : 0) + (noise->slow_variance > 0 ? PENALTY_CORRELATION : 0);
}

// Whether the sensor has enough rows to tell one noise from another.
static bool focus(Search *search, int sensor) {
    search->sensor = sensor;
    search->rows = 0;
    search->all_rows = 0;
    for (int index = 0; index < search->design->series_count; index++) {
        const DesignSeries *series = &search->design->series[index];
        search->all_rows += series->sensor == sensor ? series->rows : 0;
        if (series->sensor != sensor || (double)series->rows <= search->rows)
            continue;
        search->rows = (double)series->rows;
        search->step = design_typical_step(series);
        search->span = series->times[series->rows - 1] - series->times[0];
    }
    return search->all_rows >= LEAST_ROWS;
}

// One sensor's model, as it stands or as a family's search leaves it.
typedef struct {
    NoiseModel *model;
    double score, glitch_cost;
    double *inflations;
} Standing;

static void try_family(Search *search, Family family, const Standing *now, Standing *best, Family *winner) {
    const Design *design = search->design;
    double glitch_cost = now->glitch_cost;
    noise_model_assign(&search->trial, now->model, design);
    const SensorNoise *noise = &search->trial.sensors[search->sensor];
    double deviance = now->score - glitch_cost - shape_penalty(noise);
    deviance = family == GLITCHES ? search_glitches(search, &glitch_cost)
               : family == GROWTH ? search_growth(search, deviance)
                                  : search_correlation(search, deviance);
    double score = deviance + glitch_cost + shape_penalty(noise);
    if (!(score < best->score - SETTLED))
        return;
    *winner = family;
    best->score = score;
    best->glitch_cost = glitch_cost;
    noise_model_assign(best->model, &search->trial, design);
    for (int i = 0; i < design->unknown_count; i++)
        best->inflations[i] = family == CORRELATION ? 1 : now->inflations[i];
    if (family == CORRELATION && noise->slow_variance > 0 && !search->is_rough)
        average_inflations(&search->average, search->regression, best->inflations);
}

// Adopts whichever family gains most, then looks again, since glitches can hide a correlation and the reverse.
static void choose_for_sensor(Search *search, Standing *now, Standing *best) {
    int unknowns = search->design->unknown_count;
    Family last = FAMILIES;
    now->score = best->score = search->regression->deviance;
    now->glitch_cost = 0;
    for (int i = 0; i < unknowns; i++)
        now->inflations[i] = 1;
    for (int round = 0; round < ROUNDS; round++) {
        Family winner = FAMILIES;
        for (Family family = 0; family < FAMILIES; family++)
            if (family != last)
                try_family(search, family, now, best, &winner);
        if (winner == FAMILIES)
            break;
        last = winner;
        now->score = best->score;
        now->glitch_cost = best->glitch_cost;
        noise_model_assign(now->model, best->model, search->design);
        memcpy(now->inflations, best->inflations, unknowns * sizeof(double));
    }
    noise_model_assign(&search->trial, now->model, search->design);
    evaluate(search);
}

static bool has_shapes(const NoiseModel *model, const Design *design) {
    for (int sensor = 0; sensor < design->sensor_count; sensor++)
        if (shape_penalty(&model->sensors[sensor]) > 0)
            return true;
    return false;
}

// One level serves all series unless their own are clearly better.
static void try_pooling(Search *search) {
    const Design *design = search->design;
    double apart = search->regression->deviance + PENALTY_LEVELS + 2 * (design->series_count - 1);
    if (design->series_count > 1 && has_shapes(&search->trial, design))
        return;
    search->trial.pooled = true;
    for (int series = 0; series < design->series_count; series++)
        search->trial.levels[series] = search->trial.levels[0];
    regression_estimate(search->regression, &search->trial);
    if (search->regression->deviance <= apart)
        return;
    search->trial.pooled = false;
    regression_estimate(search->regression, &search->trial);
}

static double force_deviance(Search *search, const double at[2]) {
    for (int force = 0; force < KALMAN_MAX_SIZE; force++)
        search->trial.forces[force] = search->design->force_scales[force] * exp(at[0]);
    return evaluate(search);
}

// Adds a force to the trial, starting from one just strong enough to see. Each further probe is far stronger.
static double search_force(Search *search, int probes) {
    search->sensor = -1;
    search->trial.forced = false;
    double without = evaluate(search), rows = search->regression->rows / search->design->run_count;
    search->trial.forced = true;
    Landscape land = {.deviance = force_deviance, .low = {log(1 / rows)}, .high = {log(1e20)}};
    for (int probe = 0; probe < probes; probe++) {
        Point point = {.at = {log(40 / rows) + probe * log(1000)}};
        point.deviance = force_deviance(search, point.at);
        if (point.deviance < without - HINT)
            return force_deviance(search, refine(search, &land, point, 1, FORCE_STRIDE).at);
    }
    return INFINITY;
}

// A force alone; and a weak one beside a correlated sensor, as when a pendulum's phase wanders and its camera distorts.
static void try_forces(Search *search, NoiseChoice *choice, double penalties) {
    const Design *design = search->design;
    bool is_correlated = noise_is_correlated(&choice->model, design);
    memset(search->trial.sensors, 0, design->sensor_count * sizeof *search->trial.sensors);
    choice->force_score = search_force(search, is_correlated ? FORCE_PROBES : 1) + choice->glitch_cost + PENALTY_FORCE;
    noise_model_assign(&choice->force, &search->trial, design);
    if (is_correlated) {
        noise_model_assign(&search->trial, &choice->model, design);
        double both = search_force(search, 1) + choice->glitch_cost + penalties + PENALTY_FORCE;
        if (both < fmin(choice->score, choice->force_score - PENALTY_FORCE)) {
            choice->score = both;
            noise_model_assign(&choice->model, &search->trial, design);
        }
    }
    search->failed |= !regression_fit(&choice->regression, &choice->model, -1);
}

bool noise_choose(const Design *design, bool is_rough, Arena *arena, NoiseChoice *choice) {
    int unknowns = design->unknown_count;
    *choice = (NoiseChoice){.inflations = ARENA_NEW(arena, double, unknowns), .force_score = INFINITY};
    NoiseModel spare;
    Search search = {.design = design, .regression = &choice->regression, .sensor = -1, .is_rough = is_rough};
    search.average.changes = ARENA_NEW(arena, double, unknowns);
    search.average.squares = ARENA_NEW(arena, double, unknowns);
    Standing now = {.model = &choice->model, .inflations = ARENA_NEW(arena, double, unknowns)};
    Standing best = {.model = &spare, .inflations = ARENA_NEW(arena, double, unknowns)};
    if (!regression_init(&choice->regression, design, arena) || !noise_model_init(&choice->model, design, arena) ||
        !noise_model_init(&spare, design, arena) || !noise_model_init(&search.trial, design, arena))
        return false;
    for (int i = 0; i < unknowns; i++)
        choice->inflations[i] = 1;
    choice->white_score = evaluate(&search);
    double penalties = 0;
    for (int sensor = 0; sensor < design->sensor_count; sensor++) {
        if (!focus(&search, sensor))
            continue;
        noise_model_assign(&choice->model, &search.trial, design);
        choose_for_sensor(&search, &now, &best);
        choice->glitch_cost += now.glitch_cost;
        penalties += shape_penalty(&choice->model.sensors[sensor]);
        for (int i = 0; i < unknowns; i++)
            choice->inflations[i] += now.inflations[i] - 1;
    }
    choice->score = choice->regression.deviance + choice->glitch_cost + penalties;
    try_pooling(&search);
    noise_model_assign(&choice->model, &search.trial, design);
    choice->force = spare;
    if (design->force_scales[0] > 0 && choice->regression.rows >= LEAST_CORRELATED_ROWS)
        try_forces(&search, choice, penalties);
    return !search.failed;
}

bool noise_is_correlated(const NoiseModel *model, const Design *design) {
    for (int sensor = 0; sensor < design->sensor_count; sensor++)
        if (model->sensors[sensor].slow_variance > 0)
            return true;
    for (int series = 0; series < design->series_count; series++)
        if (design->series[series].passed_over > 0)
            return true;
    return false;
}

bool noise_is_plain(const NoiseModel *model, const Design *design) {
    for (int series = 0; series < design->series_count; series++)
        if (memchr(model->aside[series], true, design->series[series].rows))
            return false;
    return model->pooled && !model->forced && !has_shapes(model, design) && !noise_is_correlated(model, design);
}
