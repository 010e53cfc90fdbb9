#include "core/pinn/noise/nominal.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/noise/flow.h"

#define WIDEST_TURN 0.75 // radians between nodes, so that a cubic joins them to a part in a thousand
#define CELL_TURN 3.0    // radians that a cell of the network can follow
#define MOST_WORK 4e8    // nodes * size^3 * forces: a pass of the filter then takes about a second
enum {
    LEAST_NODES = 200,   // so that the band shows its shape beyond the data
    SPARE_NODES = 4000,  // beside NODES_PER_ROW
    NODES_PER_ROW = 12,  // a system that needs more is too stiff
    JUMP_REACH = 2,      // nodes
    SURVEYED = 64,       // nodes
    NODES_PER_CELL = 4,  // three weights for each node
    USUAL_CELLS = 25000, // beyond which cells take more nodes, and smooth the path further
};

static double curve_rate(const Flow *flow, int run, const PinnCurve *curve, double *values) {
    const PinnProblem *problem = flow->rates->problem;
    double times[PROGRAM_BATCH], first, last, rate = 0, scratch[2 * KALMAN_MAX_SIZE];
    pinn_run_anchors(&problem->runs[run], &first, &last);
    for (int i = 0; i < PROGRAM_BATCH; i++)
        times[i] = evenly_spaced(first, last, PROGRAM_BATCH, i);
    curve->evaluate(curve->model, times, PROGRAM_BATCH, values);
    pinn_set_times(problem, run, times, PROGRAM_BATCH, flow->slopes.program);
    pinn_set_states(problem, values, PROGRAM_BATCH, flow->slopes.program);
    program_run(flow->slopes.program, PROGRAM_BATCH);
    for (int i = 0; i < PROGRAM_BATCH; i++)
        rate = fmax(rate, rates_fastest(flow->rates, &flow->slopes, i, scratch));
    return rate;
}

// Merges a run's series and conditions in order of time.
typedef struct {
    const PinnRun *run;
    size_t *taken; // [series_count + condition_count]
} Merge;

static bool merge_next(Merge *merge, Observation *observation, double *time) {
    const PinnRun *run = merge->run;
    int best = PINN_NONE;
    for (int i = 0; i < run->condition_count + run->series_count; i++) {
        int series = i - run->condition_count;
        if (merge->taken[i] == (series < 0 ? 1 : run->series[series].count))
            continue;
        double next = series < 0 ? run->conditions[i].time : run->series[series].times[merge->taken[i]];
        if (best == PINN_NONE || next < *time) {
            best = i;
            *time = next;
            *observation = (Observation){.series = MAX(series, -1), .row = series < 0 ? (size_t)i : merge->taken[i]};
        }
    }
    if (best != PINN_NONE)
        merge->taken[best]++;
    return best != PINN_NONE;
}

static void extend_nodes(StateSpace *space, double time, double widest) {
    double from = space->times[space->node_count - 1];
    size_t count = time > from ? (size_t)ceil((time - from) / widest) : 0;
    for (size_t i = 1; i <= count; i++)
        space->times[space->node_count++] = evenly_spaced(from, time, count + 1, i);
}

static bool place_nodes(NominalPath *path, const PinnRun *run, Arena *arena) {
    StateSpace *space = &path->space;
    size_t rows = run->condition_count;
    for (int i = 0; i < run->series_count; i++)
        rows += run->series[i].count;
    double span = run->end - run->start, widest = fmin(WIDEST_TURN / path->rate, span / LEAST_NODES);
    double fill = span / widest, work = pow(space->size, 3) * space->force_count * fmax(fill, (double)rows);
    if (!(fill <= NODES_PER_ROW * (double)rows + SPARE_NODES && work <= MOST_WORK))
        return false;
    Merge merge = {.run = run, .taken = ARENA_NEW(arena, size_t, run->series_count + run->condition_count)};
    space->times = ARENA_NEW(arena, double, rows + (size_t)fill + 4);
    space->observations = ARENA_NEW(arena, Observation, rows);
    if (arena->failed)
        return false;
    space->times[space->node_count++] = run->start;
    Observation next = {0};
    for (double time = 0; merge_next(&merge, &next, &time);) {
        extend_nodes(space, time, widest);
        path->last_seen = next.node = space->node_count - 1;
        space->observations[space->observation_count++] = next;
    }
    extend_nodes(space, run->end, widest);
    path->node_count = space->node_count;
    return true;
}

static void follow_curve(NominalPath *path, const Rates *rates, const PinnCurve *curve, double *values) {
    const PinnProblem *problem = rates->problem;
    for (size_t first = 0; first < path->space.node_count; first += PROGRAM_BATCH) {
        size_t count = MIN(path->space.node_count - first, PROGRAM_BATCH);
        curve->evaluate(curve->model, path->space.times + first, count, values);
        for (size_t i = 0; i < count; i++)
            for (int state = 0; state < problem->state_count; state++)
                for (int order = 0; order < problem->states[state].order; order++)
                    path->states[(first + i) * rates->size + rates->first[state] + order] =
                        values[(i * problem->state_count + state) * problem->orders + order];
    }
}

bool nominal_init(NominalPath *path, const Flow *flow, int run, const PinnCurve *curve, const double *parameters,
                  Arena *arena) {
    const PinnProblem *problem = flow->rates->problem;
    size_t size = flow->rates->size;
    double *values = ARENA_NEW(arena, double, PROGRAM_BATCH * problem->state_count * problem->orders);
    if (!values)
        return false;
    pinn_set_parameters(problem, run, parameters, flow->slopes.program);
    *path = (NominalPath){.run = run,
                          .space = {.size = flow->rates->size, .force_count = problem->state_count},
                          .rate = curve_rate(flow, run, curve, values)};
    StateSpace *space = &path->space;
    if (!place_nodes(path, &problem->runs[run], arena))
        return false;
    space->transitions = ARENA_NEW(arena, double, space->node_count *size *size);
    space->diffusions = ARENA_NEW(arena, double, space->node_count *size *size * space->force_count);
    space->defects = ARENA_NEW(arena, double, space->node_count *size);
    space->gradients = ARENA_NEW(arena, double, space->observation_count *size);
    path->states = ARENA_NEW(arena, double, space->node_count *size);
    path->jumps = ARENA_NEW(arena, double, space->node_count * space->force_count);
    path->boosts = ARENA_NEW(arena, double, space->node_count * space->force_count);
    path->residuals = ARENA_NEW(arena, double, space->observation_count);
    if (!arena->failed)
        follow_curve(path, flow->rates, curve, values);
    return !arena->failed;
}

void nominal_run(const NominalPath *path, const Rates *rates, const Jacobian *formulas, const size_t *nodes,
                 int count) {
    const PinnProblem *problem = rates->problem;
    double times[PROGRAM_BATCH];
    for (int i = 0; i < count; i++)
        times[i] = path->space.times[nodes[i]];
    pinn_set_times(problem, path->run, times, count, formulas->program);
    for (int state = 0; state < problem->state_count; state++)
        for (int order = 0; order < problem->states[state].order; order++) {
            double *input = program_input(formulas->program, pinn_state_variable(problem, state, order));
            for (int i = 0; i < count; i++)
                input[i] = path->states[nodes[i] * rates->size + rates->first[state] + order];
        }
    program_run(formulas->program, count);
}

bool nominal_survey(NominalPath *path, const Flow *flow, const double *parameters) {
    size_t nodes[PROGRAM_BATCH];
    double scratch[2 * KALMAN_MAX_SIZE], rate = 0;
    pinn_set_parameters(flow->rates->problem, path->run, parameters, flow->slopes.program);
    for (size_t first = 0; first < SURVEYED; first += PROGRAM_BATCH) {
        for (size_t i = 0; i < PROGRAM_BATCH; i++)
            nodes[i] = (first + i) * path->last_seen / SURVEYED;
        nominal_run(path, flow->rates, &flow->slopes, nodes, PROGRAM_BATCH);
        for (int i = 0; i < PROGRAM_BATCH; i++)
            rate = fmax(rate, rates_fastest(flow->rates, &flow->slopes, i, scratch));
    }
    double span = path->space.times[path->space.node_count - 1] - path->space.times[0];
    if (!(rate * span <= NODES_PER_ROW * WIDEST_TURN * (double)path->space.node_count))
        return false;
    path->rate = rate;
    return true;
}

// Up to a batch of observations, all of one series or one condition.
typedef struct {
    int series, formula, count;
    size_t nodes[PROGRAM_BATCH], indices[PROGRAM_BATCH];
} Sightings;

static void observe(NominalPath *path, const Flow *flow, Sightings *batch) {
    const Rates *rates = flow->rates;
    const PinnSeries *series = batch->series < 0 ? NULL : &rates->problem->runs[path->run].series[batch->series];
    const Jacobian *formulas = series ? &rates->sensors[series->observable] : &flow->conditions[path->run];
    nominal_run(path, rates, formulas, batch->nodes, batch->count);
    const double *predicted = program_output(formulas->program, batch->formula);
    for (int i = 0; i < batch->count; i++) {
        size_t index = batch->indices[i];
        path->residuals[index] = (series ? series->values[path->space.observations[index].row] : 0) - predicted[i];
        for (int c = 0; c < rates->size; c++)
            path->space.gradients[index * rates->size + c] = 0;
        for (int k = formulas->first[batch->formula]; k < formulas->first[batch->formula + 1]; k++) {
            int component = rates->component[formulas->partials[k].variable];
            if (component != PINN_NONE)
                path->space.gradients[index * rates->size + component] =
                    finite_or_zero(formulas->partials[k].values[i]);
        }
    }
    batch->count = 0;
}

// `series` is -1 for the conditions.
static void observe_series(NominalPath *path, const Flow *flow, int series) {
    Sightings batch = {.series = series};
    for (size_t index = 0; index < path->space.observation_count; index++) {
        const Observation *seen = &path->space.observations[index];
        if (seen->series != series)
            continue;
        batch.formula = series < 0 ? (int)seen->row : 0;
        batch.nodes[batch.count] = seen->node;
        batch.indices[batch.count++] = index;
        if (series < 0 || batch.count == PROGRAM_BATCH)
            observe(path, flow, &batch);
    }
    if (batch.count > 0)
        observe(path, flow, &batch);
}

void nominal_linearise(NominalPath *path, const Flow *flow, const double *parameters) {
    const PinnProblem *problem = flow->rates->problem;
    const PinnRun *run = &problem->runs[path->run];
    pinn_set_parameters(problem, path->run, parameters, flow->slopes.program);
    for (size_t first = 0; first + 1 < path->space.node_count; first += PROGRAM_BATCH)
        flow_advance(flow, path, first, (int)MIN(path->space.node_count - 1 - first, PROGRAM_BATCH));
    for (int series = run->condition_count > 0 ? -1 : 0; series < run->series_count; series++) {
        const Jacobian *formulas =
            series < 0 ? &flow->conditions[path->run] : &flow->rates->sensors[run->series[series].observable];
        pinn_set_parameters(problem, path->run, parameters, formulas->program);
        observe_series(path, flow, series);
    }
}

void nominal_loosen_jumps(NominalPath *path, const double *forces) {
    StateSpace *space = &path->space;
    size_t count = space->force_count, area = (size_t)space->size * space->size;
    for (size_t node = 0; node + 1 < space->node_count; node++)
        for (size_t force = 0; force < count; force++) {
            double jump = 0, *boost = &path->boosts[node * count + force], before = 1 + *boost;
            for (size_t near = node - MIN(node, JUMP_REACH); near <= node + JUMP_REACH && near + 1 < space->node_count;
                 near++)
                jump = MAX(jump, path->jumps[near * count + force]);
            *boost = finite_or_zero(jump * jump / (forces[force] * (space->times[node + 1] - space->times[node])));
            for (size_t i = 0; i < area; i++)
                space->diffusions[(node * count + force) * area + i] *= (1 + *boost) / before;
        }
}

void nominal_forecast(NominalPath *path, const Flow *flow, const double *parameters) {
    size_t size = flow->rates->size;
    pinn_set_parameters(flow->rates->problem, path->run, parameters, flow->slopes.program);
    for (size_t node = path->last_seen; node + 1 < path->space.node_count; node++) {
        flow_advance(flow, path, node, 1);
        for (size_t i = 0; i < size; i++)
            path->states[(node + 1) * size + i] += path->space.defects[node * size + i];
    }
}

void nominal_sizes(const NominalPath *path, double *sizes) {
    size_t size = path->space.size;
    double count = (double)path->last_seen + 1;
    for (size_t i = 0; i < size; i++) {
        double mean = 0, squares = 0;
        for (size_t node = 0; node <= path->last_seen; node++)
            mean += path->states[node * size + i] / count;
        for (size_t node = 0; node <= path->last_seen; node++)
            squares += (path->states[node * size + i] - mean) * (path->states[node * size + i] - mean);
        sizes[i] = fmax(sqrt(squares / count), 1e-6 * fabs(mean));
        sizes[i] = sizes[i] > 0 ? sizes[i] : 1;
    }
}

double nominal_largest_defect(const NominalPath *path) {
    double sizes[KALMAN_MAX_SIZE], largest = 0;
    nominal_sizes(path, sizes);
    for (size_t node = 0; node < path->last_seen; node++)
        for (int i = 0; i < path->space.size; i++)
            largest = fmax(largest, fabs(path->space.defects[node * path->space.size + i]) / sizes[i]);
    return largest;
}

// Hermite's cubics between the nodes.
typedef struct {
    const NominalPath *path;
    const Rates *rates;
    double *slopes; // [nodes][states]
    size_t *hint;   // the node of the last time asked for
} PathCurve;

static void evaluate_path(const void *model, const double *times, size_t count, double *values) {
    const PathCurve *curve = model;
    const StateSpace *space = &curve->path->space;
    size_t states = curve->rates->problem->state_count, orders = curve->rates->problem->orders, node = *curve->hint;
    memset(values, 0, count * states * orders * sizeof *values);
    for (size_t i = 0; i < count; i++) {
        while (node > 0 && times[i] < space->times[node])
            node--;
        while (node + 2 < space->node_count && times[i] > space->times[node + 1])
            node++;
        double width = space->times[node + 1] - space->times[node], s = (times[i] - space->times[node]) / width;
        for (size_t state = 0; state < states; state++, values += orders) {
            const double *at = curve->path->states + node * space->size + curve->rates->first[state];
            const double *slope = curve->slopes + node * states + state;
            double rise = at[space->size] - at[0], leaving = slope[0] * width - rise;
            double arriving = slope[states] * width - rise;
            values[0] = at[0] + s * rise + s * (1 - s) * ((1 - s) * leaving - s * arriving);
            values[1] = (rise + (1 - s) * (1 - 3 * s) * leaving - s * (2 - 3 * s) * arriving) / width;
        }
    }
    *curve->hint = node;
}

static void find_slopes(const PathCurve *curve, const Flow *flow) {
    const NominalPath *path = curve->path;
    const PinnProblem *problem = curve->rates->problem;
    size_t nodes[PROGRAM_BATCH];
    for (size_t first = 0; first < path->space.node_count; first += PROGRAM_BATCH) {
        int count = (int)MIN(path->space.node_count - first, PROGRAM_BATCH);
        for (int i = 0; i < count; i++)
            nodes[i] = first + i;
        nominal_run(path, curve->rates, &flow->slopes, nodes, count);
        for (int i = 0; i < count; i++)
            for (int state = 0; state < problem->state_count; state++)
                curve->slopes[nodes[i] * problem->state_count + state] =
                    problem->states[state].order > 1
                        ? path->states[nodes[i] * path->space.size + curve->rates->first[state] + 1]
                        : finite_or_zero(program_output(flow->slopes.program, state)[i]);
    }
}

PinnNetwork *nominal_network(const NominalPath *path, const Flow *flow, const double *parameters) {
    Arena arena = {0};
    const PinnProblem *problem = flow->rates->problem;
    const double *times = path->space.times;
    size_t nodes = path->space.node_count, hint = 0, count = 0, most = MAX(NODES_PER_CELL, nodes / USUAL_CELLS);
    PathCurve curve = {.path = path,
                       .rates = flow->rates,
                       .slopes = ARENA_NEW(&arena, double, nodes * problem->state_count),
                       .hint = &hint};
    double *knots = ARENA_NEW(&arena, double, nodes);
    PinnNetwork *network = NULL;
    if (!arena.failed) {
        pinn_set_parameters(problem, path->run, parameters, flow->slopes.program);
        find_slopes(&curve, flow);
        for (size_t node = 0, last = 0; node < nodes; node++)
            if (node == 0 || node + 1 == nodes || node - last == most ||
                (times[node + 1] - times[last]) * path->rate > CELL_TURN) {
                knots[count++] = times[node];
                last = node;
            }
        network = pinn_network_from_curve(problem->state_count, problem->orders, knots, count,
                                          &(PinnCurve){.model = &curve, .evaluate = evaluate_path});
    }
    arena_free(&arena);
    return network;
}
