#include "core/pinn/train/fit.h"

#include <cblas.h>
#include <gsl/gsl_sf_legendre.h>
#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/train/corner.h"

enum {
    HALVINGS = 12,
    SAMPLES_PER_CELL = 2,
    BASE_BUDGET = 128 << 20,
    BUDGET_PER_MEASUREMENT = 128,
    LARGEST_BUDGET = 384 << 20,
    NETWORK_COPIES = 8
};

#define SMALL_RESIDUAL 5e-3
#define TRUST_GROWTH 3
#define FRESH_RADIUS 3e-3    // the least after a setback that may not be the unknowns' fault
#define NEGLIGIBLE_GAIN 1e-7 // of the cost
#define WORK_PER_MEASUREMENT 0.2
#define FLAT 1e-9 // a state with a range below this share of its peak has yet to show its scale

// Series are weighted by one over their spread. A sigma sets the ratios instead, on the same scale.
static void weigh_series(Fit *fit) {
    const PinnProblem *problem = fit->problem;
    double noise = INFINITY;
    for (int i = 0; i < problem->series_count; i++)
        if (problem->series[i].sigma > 0)
            noise = fmin(noise, problem->series[i].sigma / problem->series[i].spread);
    fit->stated_noise = isfinite(noise) ? noise : 0;
    for (int i = 0; i < problem->series_count; i++)
        fit->series_weights[i] =
            problem->series[i].sigma > 0 ? noise / problem->series[i].sigma : 1 / problem->series[i].spread;
}

bool fit_init(Fit *fit, PinnProblem *problem) {
    *fit = (Fit){.problem = problem, .law = &fit->equations, .weight = 1, .density = 1, .trust = {INFINITY}};
    gauss_rule(CELL_POINTS, fit->points, fit->root_weights);
    for (int p = 0; p < CELL_POINTS; p++) {
        fit->root_weights[p] = sqrt(fit->root_weights[p]);
        for (int n = 0; n < SMOOTH_TERMS; n++)
            fit->smooth_shapes[n][p] =
                sqrt(2 * n + 1) * gsl_sf_legendre_Pl(n, 2 * fit->points[p] - 1) * fit->root_weights[p];
    }
    for (int state = 0; state < problem->state_count; state++) {
        fit->scales[state] = 1;
        fit->least_scales[state] = INFINITY;
    }
    weigh_series(fit);
    return law_of_equations(&fit->equations, problem, &fit->arena) &&
           law_of_conditions(&fit->conditions, problem, &fit->arena) &&
           switches_init(&fit->switches, problem, &fit->arena);
}

void fit_free(Fit *fit) {
    pinn_network_free(fit->network);
    arena_free(&fit->mesh.arena);
    arena_free(&fit->arena);
}

static size_t window_bytes(const PinnProblem *problem) {
    size_t block = problem->state_count * WINDOW_UNITS;
    return block * (2 * block + problem->unknown_count + 1 + NETWORK_COPIES) * sizeof(double);
}

size_t fit_max_windows(const PinnProblem *problem, size_t measurements) {
    return MIN(BASE_BUDGET + BUDGET_PER_MEASUREMENT * measurements, LARGEST_BUDGET) / window_bytes(problem);
}

// Series are not counted yet at submission, so this allows one for each state.
size_t fit_memory(const PinnProblem *problem, size_t measurements) {
    size_t windows = fit_max_windows(problem, measurements);
    size_t data_rows = MIN(measurements, windows * OBSERVATION_COLUMNS * problem->state_count);
    return windows * window_bytes(problem) + data_rows * OBSERVATION_COLUMNS * sizeof(double);
}

static bool lay_out_mesh(Fit *fit) {
    const PinnProblem *problem = fit->problem;
    FitMesh *mesh = &fit->mesh;
    size_t windows = fit->network->windows;
    int block = problem->state_count * WINDOW_UNITS;
    int most_rows =
        2 * problem->state_count * CELL_POINTS + problem->condition_count + problem->series_count * OBSERVATION_COLUMNS;
    fit_reweigh(fit, fit->weight);
    arena_free(&mesh->arena);
    banded_init(&mesh->banded, windows, block, problem->unknown_count, most_rows, &mesh->arena);
    mesh->scales = ARENA_NEW(&mesh->arena, CellScale, windows * problem->state_count);
    mesh->roughness = ARENA_NEW(&mesh->arena, double, windows);
    mesh->step = ARENA_NEW(&mesh->arena, double, windows *block);
    mesh->before = ARENA_NEW(&mesh->arena, double, windows *block);
    for (int i = 0; i < problem->series_count && !mesh->arena.failed; i++)
        observations_init(&mesh->observations[i], &problem->series[i], fit->network, &mesh->arena);
    fit->work += WORK_PER_MEASUREMENT * (double)pinn_problem_measurements(problem);
    return !mesh->arena.failed;
}

bool fit_adopt(Fit *fit, PinnNetwork *network) {
    if (!network)
        return false;
    bool same_knots = fit->network && fit->network->windows == network->windows &&
                      memcmp(fit->network->knots, network->knots, network->windows * sizeof(double)) == 0;
    pinn_network_free(fit->network);
    fit->network = network;
    return same_knots || lay_out_mesh(fit);
}

void fit_set_resolution(Fit *fit, size_t cells) {
    const PinnProblem *problem = fit->problem;
    double measurements = (double)pinn_problem_measurements(problem);
    fit->base_width = (fit->network->knots[fit->network->windows - 1] - fit->network->knots[0]) / (double)cells;
    fit->density = measurements > 0 ? sqrt(measurements / problem->series_count / (double)cells) : 1;
}

// Weights say little of a curve's size, since overlapping windows can cancel; this samples the curve itself.
// values: [SAMPLES_PER_CELL][states][PINN_ORDERS]
static void sample_cell(const PinnNetwork *network, size_t cell, double *values) {
    double times[SAMPLES_PER_CELL];
    for (int i = 0; i < SAMPLES_PER_CELL; i++)
        times[i] = network->knots[cell] + pinn_network_width(network, cell) * (i + 0.5) / SAMPLES_PER_CELL;
    pinn_network_curve(network).evaluate(network, times, SAMPLES_PER_CELL, values);
}

// The least range that a state is taken to have: a fit that gives up on its data must not make its physics firmer.
static double measured_spread(const PinnProblem *problem, int state) {
    const PinnSeries *series = pinn_problem_series(problem, state, 0);
    return series ? series->spread : 0;
}

void fit_rescale(Fit *fit) {
    int states = fit->problem->state_count;
    double values[SAMPLES_PER_CELL * PINN_MAX_SERIES], lows[PINN_MAX_STATES] = {0}, highs[PINN_MAX_STATES] = {0};
    double slopes[PINN_MAX_STATES] = {0};
    for (size_t cell = 0; cell + 1 < fit->network->windows; cell++) {
        sample_cell(fit->network, cell, values);
        for (int i = 0; i < SAMPLES_PER_CELL * states; i++) {
            int state = i % states;
            bool first = cell == 0 && i < states;
            lows[state] = first ? values[i * PINN_ORDERS] : MIN(lows[state], values[i * PINN_ORDERS]);
            highs[state] = first ? values[i * PINN_ORDERS] : MAX(highs[state], values[i * PINN_ORDERS]);
            slopes[state] = MAX(slopes[state], fabs(values[i * PINN_ORDERS + 1]));
        }
    }
    for (int state = 0; state < states; state++) {
        double peak = fmax(highs[state], -lows[state]), range = highs[state] - lows[state];
        if (peak > 0)
            fit->scales[state] = fmax(range > FLAT * peak ? fmax(range, LEAST_FITTED_RANGE * peak) : peak,
                                      measured_spread(fit->problem, state));
        fit->time_scales[state] = range > FLAT * peak ? range / slopes[state] / 2 : 0;
    }
}

double fit_iteration_work(const Fit *fit) {
    double states = fit->problem->state_count;
    return (double)fit->network->windows * states * (10 + states + states * states);
}

void fit_reweigh(Fit *fit, double weight) {
    fit->weight = weight;
    fit->trust = (Trust){fmax(TRUST_GROWTH * fit->trust.radius, FRESH_RADIUS)};
}

double fit_least_ridge(const Fit *fit) {
    return (1e-7 + 1e-12 * fit->weight) * fit->density;
}

double fit_spare_measurements(const Fit *fit) {
    const PinnProblem *problem = fit->problem;
    int free_numbers = pinn_problem_freedom(problem) + problem->unknown_count - problem->condition_count;
    return (double)pinn_problem_measurements(problem) - MAX(free_numbers, 0);
}

double fit_noise(const Fit *fit) {
    double spare = fit_spare_measurements(fit);
    return spare > 0 ? sqrt(fit->cost.data / spare) : 0;
}

// Infinite for a step that is not finite.
static FitMove measure_step(const Fit *fit, const double *unknown_step) {
    FitMove move = {0};
    int states = fit->problem->state_count;
    double values[SAMPLES_PER_CELL * PINN_MAX_SERIES];
    PinnNetwork step = *fit->network;
    step.weights = fit->mesh.step;
    for (size_t cell = 0; cell + 1 < step.windows; cell++) {
        sample_cell(&step, cell, values);
        for (int i = 0; i < SAMPLES_PER_CELL * states; i++) {
            double change = fabs(values[i * PINN_ORDERS]) / fit->mesh.scales[cell * states + i % states].sizes[0];
            move.curve = isnan(change) ? INFINITY : MAX(move.curve, change);
        }
    }
    for (int i = 0; i < fit->problem->unknown_count; i++)
        if (fit->units[i] > 0)
            move.unknowns = hypot(move.unknowns, unknown_step[i] / fit->units[i]);
    return move;
}

static void take_step(Fit *fit, const double *unknowns_before, const double *unknown_step, double fraction) {
    size_t count = fit->network->windows * fit->mesh.banded.block;
    for (size_t i = 0; i < count; i++)
        fit->network->weights[i] = fit->mesh.before[i] - fraction * fit->mesh.step[i];
    for (int i = 0; i < fit->problem->unknown_count; i++)
        fit->unknowns[i] = law_move_unknown(&fit->equations, i, unknowns_before[i], -fraction * unknown_step[i]);
    fit_assemble(fit, false);
}

static void review_trust(Fit *fit) {
    static const double NO_STEP[PINN_MAX_UNKNOWNS] = {0};
    Trust *trust = &fit->trust;
    double cost = corner_cost(fit, NO_STEP), gain = trust->cost_before - cost,
           promised = trust->cost_before - trust->promised;
    if (promised > NEGLIGIBLE_GAIN * cost && gain < promised / 4)
        trust->radius = trust->last_length / TRUST_GROWTH;
    else if (gain > promised / 2)
        trust->radius = fmax(trust->radius, TRUST_GROWTH * trust->last_length);
    trust->cost_before = cost;
}

// Under a large weight, the second-order error of a good step costs more than the step gains. The next step removes
// it, so a step that leaves only small residuals is taken even if the cost rises.
static bool is_acceptable(FitCost after, FitCost before) {
    return after.undefined <= before.undefined &&
           (fit_total(after) < fit_total(before) || (after.worst <= SMALL_RESIDUAL && isfinite(fit_total(after))));
}

// Returns the fraction of the step that it took, or 0.
static double search_line(Fit *fit, const double *unknown_step) {
    FitCost before = fit->cost;
    double unknowns_before[PINN_MAX_UNKNOWNS];
    memcpy(unknowns_before, fit->unknowns, sizeof unknowns_before);
    memcpy(fit->mesh.before, fit->network->weights, fit->network->windows * fit->mesh.banded.block * sizeof(double));
    for (int halvings = 0; halvings <= HALVINGS; halvings++) {
        take_step(fit, unknowns_before, unknown_step, ldexp(1, -halvings));
        if (is_acceptable(fit->cost, before))
            return ldexp(1, -halvings);
    }
    take_step(fit, unknowns_before, unknown_step, 0);
    return 0;
}

FitMove fit_iterate(Fit *fit) {
    double unknown_step[PINN_MAX_UNKNOWNS] = {0};
    fit_assemble(fit, true);
    review_trust(fit);
    corner_step(fit, unknown_step);
    banded_solve(&fit->mesh.banded, unknown_step, fit->mesh.step);
    FitMove move = measure_step(fit, unknown_step);
    move.predicted_cost = corner_cost(fit, unknown_step);
    double fraction = isfinite(move.curve + move.unknowns) ? search_line(fit, unknown_step) : 0;
    move.stuck = fraction == 0;
    cblas_dscal(fit->problem->unknown_count, fraction, unknown_step, 1);
    fit->trust.promised = corner_cost(fit, unknown_step);
    fit->trust.last_length = fraction * move.unknowns;
    if (fraction < 1 && move.unknowns > 0 && isfinite(move.unknowns))
        fit->trust.radius = fmax(fmax(2 * fraction, 1.0 / (TRUST_GROWTH * TRUST_GROWTH)) * move.unknowns, FRESH_RADIUS);
    return move;
}
