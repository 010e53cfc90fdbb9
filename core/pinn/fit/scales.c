// The logarithm of a product's size is linear in those of its factors. So "the operands of a sum are alike" and "the
// argument of a function is about 1" are linear equations, solved here by least squares.
#include "core/pinn/fit/scales.h"

#include <lapacke.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"

enum { MOST_VISITS = 4096 }; // of nodes, for one equation of sizes

#define KNOWN_WEIGHT 100 // for what the data or a guess show
#define PRIOR_WEIGHT 0.01
#define LARGEST_LOGARITHM 300

// What the data show of a state or of time: their middle, and how far they stray. NAN when they show nothing.
typedef struct {
    double centre, spread;
} Extent;

// The variables are the logarithms of the unknowns, of the states' spreads, and of the rate.
typedef struct {
    const PinnProblem *problem;
    Expressions *pool;
    Scales *scales;
    int size, rate;
    Extent *extents, time;
    double *normal, *right; // [size][size], and [2][size]: the sizes, and their change with the rate
    double *row, constant;  // the equation being built: row · variables + constant = 0
    int visits;
    bool is_periodic; // inside sin or cos, where time counts in radians
} Balance;

static void finish_row(Balance *balance, double weight) {
    for (int i = 0; i < balance->size && isfinite(balance->constant); i++) {
        if (balance->row[i] == 0)
            continue;
        for (int j = 0; j < balance->size; j++)
            balance->normal[i * balance->size + j] += weight * weight * balance->row[i] * balance->row[j];
        balance->right[i] -= weight * weight * balance->row[i] * balance->constant;
    }
    memset(balance->row, 0, balance->size * sizeof(double));
    balance->constant = 0;
    balance->visits = 0;
}

static void require(Balance *balance, int variable, double size, double weight) {
    balance->row[variable] = 1;
    balance->constant = -log(size);
    finish_row(balance, weight);
}

static double input_size(const PinnProblem *problem, int input) {
    const PinnInput *it = &problem->runs[0].inputs[input];
    double squares = 0, count = 0;
    for (size_t i = 0; i < it->count; i += it->count / MOST_VISITS + 1, count++)
        squares += it->values[i] * it->values[i];
    return sqrt(squares / count);
}

// How far from zero the values lie, over their spread.
static double log_level(Extent extent) {
    return log(fmax(1, fabs(extent.centre) / extent.spread));
}

static void add_variable(Balance *balance, int variable, double power) {
    const PinnProblem *problem = balance->problem;
    int state, order, input = variable - pinn_input_variable(problem, 0, 0);
    if (variable == PINN_TIME && balance->is_periodic) {
        balance->row[balance->rate] -= power;
    } else if (variable == PINN_TIME) {
        balance->constant += power * log(fmax(balance->time.spread, fabs(balance->time.centre)));
    } else if (state_of_variable(problem, variable, &state, &order)) {
        balance->row[problem->unknown_count + state] += power;
        balance->row[balance->rate] += power * order;
        balance->constant += order == 0 ? power * log_level(balance->extents[state]) : 0;
    } else if (variable < pinn_blank_variable(problem)) {
        balance->constant += power * log(input_size(problem, input / PINN_INPUT_ORDERS));
        balance->row[balance->rate] += power * (input % PINN_INPUT_ORDERS);
    } else if (variable == pinn_blank_variable(problem)) {
        balance->constant = NAN;
    } else if (variable < pinn_unknown_variable(problem, 0)) {
        balance->constant +=
            power * log(fabs(problem->runs[0].constants[variable - pinn_constant_variable(problem, 0)]));
    } else {
        balance->row[variable - pinn_unknown_variable(problem, 0)] += power;
    }
}

// The extent of a node that is time or a measured state itself, or NULL.
static const Extent *extent_of(const Balance *balance, Expression expression) {
    const ExpressionNode *node = &balance->pool->nodes[expression];
    int state, order;
    if (node->operation != OP_VARIABLE)
        return NULL;
    if (node->variable == PINN_TIME)
        return &balance->time;
    bool is_state = state_of_variable(balance->problem, node->variable, &state, &order) && order == 0;
    return is_state && !isnan(balance->extents[state].centre) ? &balance->extents[state] : NULL;
}

// In x - rest, the difference is as large as x's spread, wherever x lies.
static const Extent *extent_of_difference(const Balance *balance, const ExpressionNode *node) {
    const Extent *left = extent_of(balance, node->left);
    return node->operation != OP_SUBTRACT ? NULL : left ? left : extent_of(balance, node->right);
}

static void add_size(Balance *balance, Expression expression, double power) {
    const ExpressionNode *node = &balance->pool->nodes[expression], *right = &balance->pool->nodes[node->right];
    const Extent *extent = extent_of_difference(balance, node);
    if (++balance->visits > MOST_VISITS) {
        balance->constant = NAN;
        return;
    }
    switch (node->operation) {
    case OP_NUMBER:
        balance->constant += power * log(fabs(node->number));
        break;
    case OP_VARIABLE:
        add_variable(balance, node->variable, power);
        break;
    case OP_MULTIPLY:
    case OP_DIVIDE:
        add_size(balance, node->left, power);
        add_size(balance, node->right, node->operation == OP_DIVIDE ? -power : power);
        break;
    case OP_POWER:
        add_size(balance, node->left, power * (right->operation == OP_NUMBER ? right->number : 1));
        break;
    case OP_SQRT:
    case OP_NEGATE:
    case OP_ABS:
        add_size(balance, node->left, node->operation == OP_SQRT ? power / 2 : power);
        break;
    case OP_ADD:
    case OP_SUBTRACT:
    case OP_MIN:
    case OP_MAX:
        if (extent) {
            balance->constant += power * log(extent->spread);
        } else { // either operand will do, but the left one leads to the highest derivative, which is surest
            const ExpressionNode *left = &balance->pool->nodes[node->left];
            bool is_nothing =
                node->left == EXPRESSION_ZERO ||
                (left->operation == OP_VARIABLE && left->variable == pinn_blank_variable(balance->problem));
            add_size(balance, is_nothing ? node->right : node->left, power);
        }
        break;
    default: // the other functions are about 1
        break;
    }
}

static int unknown_of(const Balance *balance, Expression expression) {
    const ExpressionNode *node = &balance->pool->nodes[expression];
    int unknown = node->variable - pinn_unknown_variable(balance->problem, 0);
    return node->operation == OP_VARIABLE && unknown >= 0 ? unknown : PINN_NONE;
}

static void balance_sum(Balance *balance, const ExpressionNode *node) {
    const Extent *extent = extent_of_difference(balance, node);
    int offset = MAX(unknown_of(balance, node->left), unknown_of(balance, node->right));
    if (extent && offset != PINN_NONE) {
        balance->scales->centres[offset] = extent->centre;
        require(balance, offset, extent->spread, KNOWN_WEIGHT);
        return;
    }
    add_size(balance, node->left, 1);
    add_size(balance, node->right, -1);
    finish_row(balance, 1);
}

// A sum under sin or cos is a sum of angles, each about 1.
static void balance_argument(Balance *balance, Expression argument) {
    const ExpressionNode *node = &balance->pool->nodes[argument];
    if ((node->operation == OP_ADD || node->operation == OP_SUBTRACT) && balance->is_periodic &&
        !extent_of_difference(balance, node)) {
        balance_argument(balance, node->left);
        balance_argument(balance, node->right);
        return;
    }
    add_size(balance, argument, 1);
    finish_row(balance, balance->is_periodic ? 3 : 1);
}

static void balance_node(Balance *balance, const ExpressionNode *node, bool *is_angle) {
    Operation operation = node->operation;
    VariableRange unknowns = pinn_unknown_variables(balance->problem);
    if (operation == OP_ADD || operation == OP_SUBTRACT || operation == OP_MIN || operation == OP_MAX) {
        is_angle[node->left] |= is_angle[node - balance->pool->nodes];
        if (!is_angle[node - balance->pool->nodes] || extent_of_difference(balance, node))
            balance_sum(balance, node);
    } else if (operation == OP_POWER) {
        balance_argument(balance, node->right);
    } else if (operation > OP_NEGATE && operation != OP_SQRT && operation != OP_ABS && operation != OP_SIGN) {
        is_angle[node->left] |= balance->is_periodic = operation == OP_SIN || operation == OP_COS;
        balance->scales->is_driven |= balance->is_periodic && expression_depends(balance->pool, node->left, unknowns) &&
                                      expression_depends(balance->pool, node->left, one_variable(PINN_TIME));
        balance_argument(balance, node->left);
        balance->is_periodic = false;
    }
}

// Parents come before their operands, and tell them whether they lie in an angle, or in any function's argument.
static void balance_formulas(Balance *balance, bool *used, bool *is_angle, bool *is_argument) {
    const PinnProblem *problem = balance->problem;
    for (int i = 0; i < problem->state_count; i++)
        used[problem->residuals[i]] = true;
    for (int i = 0; i < problem->observable_count; i++)
        used[problem->observables[i].formula] = true;
    for (int i = 0; i < problem->runs[0].condition_count; i++)
        used[problem->runs[0].conditions[i].residual] = true;
    expressions_mark_parts(balance->pool, used);
    for (Expression index = balance->pool->count - 1; index >= 0; index--) {
        const ExpressionNode *node = &balance->pool->nodes[index];
        if (!used[index])
            continue;
        balance_node(balance, node, is_angle);
        int unknown = unknown_of(balance, index);
        if (unknown != PINN_NONE)
            balance->scales->is_factor[unknown] = !is_argument[index] && isnan(balance->scales->centres[unknown]) &&
                                                  problem->unknowns[unknown].role == PINN_DECLARED;
        is_argument[node->left] |= is_argument[index] || (node->operation > OP_NEGATE && node->operation != OP_SQRT);
        is_argument[node->right] |= is_argument[index] || node->operation == OP_POWER;
    }
}

// Pools the runs. Returns the data's rate, or NAN without data.
static double measure_data(Balance *balance, const Smoother *smoothers) {
    const PinnProblem *problem = balance->problem;
    double log_rates = 0, count = 0;
    for (int run = 0; run < problem->run_count; run++)
        for (int i = 0; i < problem->runs[run].series_count; i++) {
            const SeriesSmoother *it = &smoothers[run].series[i];
            const PinnObservable *observable = &problem->observables[it->series->observable];
            double span = it->series->times[it->series->count - 1] - it->series->times[0];
            if (span > 0) {
                log_rates += log(fmax(it->rate, 1 / span));
                count++;
            }
            Extent *extent = observable->state != PINN_NONE ? &balance->extents[observable->state] : NULL;
            if (extent && observable->order == 0 && !(it->series->spread <= extent->spread))
                *extent = (Extent){.centre = it->series->mean, .spread = it->series->spread};
        }
    return exp(log_rates / count);
}

static void balance_data(Balance *balance) {
    const PinnProblem *problem = balance->problem;
    for (int state = 0; state < problem->state_count; state++)
        require(balance, problem->unknown_count + state, balance->extents[state].spread, KNOWN_WEIGHT);
    for (int i = 0; i < problem->runs[0].series_count; i++) {
        const PinnSeries *series = &problem->runs[0].series[i];
        add_size(balance, problem->observables[series->observable].formula, 1);
        balance->constant -= log(fmax(series->spread, fabs(series->mean)));
        finish_row(balance, 1);
    }
    for (int i = 0; i < problem->unknown_count; i++)
        if (isnan(balance->scales->centres[i]))
            require(balance, i, fabs(problem->unknowns[i].guess), 1);
}

static void read_solution(const Balance *balance, const System *system) {
    Scales *scales = balance->scales;
    const double *logs = balance->right;
    int unknowns = balance->problem->unknown_count;
    scales->rate = exp(CLAMP(logs[balance->rate], -LARGEST_LOGARITHM, LARGEST_LOGARITHM));
    for (int i = 0; i < unknowns; i++) {
        scales->unknowns[i] = exp(CLAMP(logs[i], -LARGEST_LOGARITHM, LARGEST_LOGARITHM));
        scales->time_powers[i] = logs[balance->size + i] / logs[balance->size + balance->rate];
    }
    for (int i = 0; i < system->freedom; i++) {
        int state = system->state_of[i];
        double size = logs[unknowns + state] + (i - system->first_component[state]) * logs[balance->rate];
        scales->components[i] = exp(CLAMP(size, -LARGEST_LOGARITHM, LARGEST_LOGARITHM));
    }
}

bool scales_find(Scales *scales, const System *system, const Smoother *smoothers, Arena *arena) {
    PinnProblem *problem = system->problem;
    Arena scratch = {0};
    int unknowns = problem->unknown_count, size = unknowns + problem->state_count + 1, nodes = problem->pool.count;
    *scales = (Scales){.components = ARENA_NEW(arena, double, system->freedom),
                       .unknowns = ARENA_NEW(arena, double, unknowns),
                       .time_powers = ARENA_NEW(arena, double, unknowns),
                       .centres = ARENA_NEW(arena, double, unknowns),
                       .is_factor = ARENA_NEW(arena, bool, unknowns)};
    Balance balance = {.problem = problem,
                       .pool = &problem->pool,
                       .scales = scales,
                       .size = size,
                       .rate = size - 1,
                       .extents = ARENA_NEW(&scratch, Extent, problem->state_count),
                       .normal = ARENA_NEW(&scratch, double, (size_t)size *size),
                       .right = ARENA_NEW(&scratch, double, 2 * size),
                       .row = ARENA_NEW(&scratch, double, size)};
    bool *flags = ARENA_NEW(&scratch, bool, 3 * (size_t)nodes), found = !scratch.failed && !arena->failed;
    if (found) {
        double first, last;
        pinn_run_anchors(&problem->runs[0], &first, &last);
        if (!(last > first)) {
            first = problem->runs[0].start;
            last = problem->runs[0].end;
        }
        balance.time = (Extent){.centre = (first + last) / 2, .spread = (last - first) / 3};
        for (int state = 0; state < problem->state_count; state++)
            balance.extents[state] = (Extent){.centre = NAN, .spread = NAN};
        for (int i = 0; i < unknowns; i++)
            scales->centres[i] = NAN;
        require(&balance, balance.rate, measure_data(&balance, smoothers), KNOWN_WEIGHT);
        require(&balance, balance.rate, M_PI / (last - first), 10 * PRIOR_WEIGHT);
        for (int i = 0; i < balance.rate; i++)
            require(&balance, i, 1, i < unknowns ? PRIOR_WEIGHT / 10 : PRIOR_WEIGHT);
        balance_formulas(&balance, flags, flags + nodes, flags + 2 * (size_t)nodes);
        balance_data(&balance);
        balance.right[size + balance.rate] = 1;
        LAPACKE_dposv_work(LAPACK_COL_MAJOR, 'U', size, 2, balance.normal, size, balance.right, size);
        read_solution(&balance, system);
    }
    arena_free(&scratch);
    return found;
}
