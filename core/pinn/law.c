#include "core/pinn/law.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/numerics.h"

enum { NEWTON_ITERATIONS = 50 };
#define NEWTON_SETTLED 1e-12
#define CREEP 1e-280 // a slope that only its sign can notice
#define LEAST_FRICTION 1e-140
#define MOST_GROWTH 10 // of a positive divisor whose step would take it past infinity

bool law_init(Law *law, PinnProblem *problem, const Expression *residuals, int count, Arena *arena) {
    *law = (Law){problem, pinn_compile_with_partials(problem, residuals, count, arena), count};
    for (int i = 0; i < count; i++) {
        law->residuals[i] = residuals[i];
        law->uses[i] = problem->pool.nodes[residuals[i]].uses;
    }
    return law->program != NULL;
}

bool law_of_conditions(Law *law, PinnProblem *problem, Arena *arena) {
    Expression residuals[PINN_MAX_CONDITIONS] = {0};
    for (int i = 0; i < problem->condition_count; i++)
        residuals[i] = problem->conditions[i].residual;
    return law_init(law, problem, residuals, problem->condition_count, arena);
}

static Expression without_leading_unknowns(PinnProblem *problem, Expression residual) {
    Expressions *pool = &problem->pool;
    Expression leading = EXPRESSION_ZERO;
    for (int state = 0; state < problem->state_count; state++) {
        Expression factor =
            expression_derivative(pool, residual, pinn_state_variable(state, problem->states[state].order));
        // Of several highest derivatives, one with a known coefficient already rules out the empty equation.
        if (factor != EXPRESSION_ZERO && !expression_uses(pool, factor, pinn_unknown_variables(problem)))
            return residual;
        leading = expression_binary(pool, OP_ADD, leading, expression_binary(pool, OP_MULTIPLY, factor, factor));
    }
    return expression_binary(pool, OP_DIVIDE, residual, expression_unary(pool, OP_SQRT, leading));
}

// The variables at whose zero a product vanishes.
static VariableSet factors_of(const Expressions *pool, Expression product) {
    ExpressionNode node = pool->nodes[product];
    switch (node.operation) {
    case OP_VARIABLE:
        return node.uses;
    case OP_MULTIPLY:
        return factors_of(pool, node.left) | (node.right == node.left ? 0 : factors_of(pool, node.right));
    case OP_SQRT:
    case OP_NEGATE:
    case OP_POWER:
        return factors_of(pool, node.left);
    default:
        return 0;
    }
}

static UnknownSet find_divisors(const PinnProblem *problem, const Expression *residuals, Arena *arena) {
    const Expressions *pool = &problem->pool;
    bool *used = expressions_parts_of(pool, residuals, problem->state_count, arena);
    UnknownSet divisors = 0;
    for (Expression index = 0; used && index < pool->count; index++)
        if (used[index] && pool->nodes[index].operation == OP_DIVIDE)
            divisors |= pinn_unknowns_in(problem, factors_of(pool, pool->nodes[index].right));
    for (int i = 0; i < problem->unknown_count; i++)
        if (problem->unknowns[i].min < 0 && (isfinite(problem->unknowns[i].min) || isfinite(problem->unknowns[i].max)))
            divisors &= ~unknown_bit(i);
    return divisors;
}

static UnknownSet find_offsets(PinnProblem *problem, const Expression *residuals) {
    VariableSet varying = pinn_state_variables(problem) | variable_bit(PINN_TIME);
    UnknownSet offsets = ALL_UNKNOWNS;
    for (int unknown = 0; unknown < problem->unknown_count; unknown++)
        for (int i = 0; i < problem->state_count; i++) {
            Expression effect =
                expression_derivative(&problem->pool, residuals[i], pinn_unknown_variable(problem, unknown));
            if (expression_uses(&problem->pool, effect, varying))
                offsets &= ~unknown_bit(unknown);
        }
    return offsets;
}

bool law_of_equations(Law *law, PinnProblem *problem, Arena *arena) {
    Expression residuals[PINN_MAX_STATES] = {0};
    for (int i = 0; i < problem->state_count; i++)
        residuals[i] = without_leading_unknowns(problem, problem->residuals[i]);
    if (!law_init(law, problem, residuals, problem->state_count, arena))
        return false;
    law->divisors = find_divisors(problem, residuals, arena);
    law->offsets = find_offsets(problem, residuals);
    return !arena->failed;
}

double law_change_to_reach(const Law *law, int index, double value, double bound) {
    if (!(law->divisors & unknown_bit(index)) || value == 0 || isinf(bound))
        return bound - value;
    return value * (1 - value / bound);
}

double law_move_unknown(const Law *law, int index, double value, double change) {
    const PinnUnknown *unknown = &law->problem->unknowns[index];
    double moved = value + change;
    if ((law->divisors & unknown_bit(index)) && value != 0) {
        double shrinkage = 1 - change / value;
        moved = value / (unknown->min >= 0 && shrinkage <= 0 ? 1.0 / MOST_GROWTH : shrinkage);
    }
    return isfinite(moved) ? CLAMP(moved, unknown->min, unknown->max) : value;
}

VariableSet law_uses(const Law *law) {
    VariableSet uses = 0;
    for (int i = 0; i < law->count; i++)
        uses |= law->uses[i];
    return uses;
}

void law_set_unknowns(const Law *law, const double *unknowns) {
    for (int i = 0; i < law->problem->unknown_count; i++)
        program_set(law->program, pinn_unknown_variable(law->problem, i), unknowns[i]);
}

void law_set_points(const Law *law, const double *times, const double *values, int count) {
    int stride = law->problem->state_count * PINN_ORDERS;
    memcpy(program_input(law->program, PINN_TIME), times, count * sizeof *times);
    for (int i = 0; values && i < stride; i++) {
        double *input = law_input(law, 0, i);
        for (int point = 0; point < count; point++)
            input[point] = values[point * stride + i];
    }
}

static bool residuals_are_finite(const Law *law, int count) {
    double sum = 0;
    for (int i = 0; i < law->count; i++) {
        const double *residual = law_residual(law, i);
        for (int point = 0; point < count; point++)
            sum += residual[point];
    }
    return isfinite(sum);
}

void law_run(const Law *law, int count, int held) {
    if (held != LAW_NO_BRANCH)
        program_run_branch(law->program, count, held);
    if (held == LAW_NO_BRANCH || !residuals_are_finite(law, count))
        program_run(law->program, count);
}

double law_slope(const Law *law, int index, int variable, int point) {
    const double *partial = law_partial(law, index, variable);
    return partial && isfinite(partial[point]) ? partial[point] : 0;
}

bool law_holds_at_rest(const Law *equations, const double *values, const double *slack) {
    int size = equations->count * PINN_ORDERS;
    for (int slope = 1; slope < size; slope += PINN_ORDERS)
        if (!(fabs(values[slope]) <= slack[slope]))
            return false;
    if (law_uses(equations) & variable_bit(PINN_TIME))
        return false;
    double creeping[2 * PINN_MAX_SERIES] = {0};
    for (int i = 0; i < 2 * size; i += PINN_ORDERS) {
        creeping[i] = values[i % size];
        creeping[i + 1] = i < size ? CREEP : -CREEP;
    }
    law_set_points(equations, (double[]){0, 0}, creeping, 2);
    law_run(equations, 2, LAW_NO_BRANCH);
    for (int i = 0; i < equations->count; i++) {
        const double *residual = law_residual(equations, i);
        if (!(residual[0] > LEAST_FRICTION && residual[1] < -LEAST_FRICTION) &&
            !(residual[0] < -LEAST_FRICTION && residual[1] > LEAST_FRICTION))
            return false;
    }
    return true;
}

// One Newton step on the listed variables. Returns their largest relative change, or NAN if they are not all fixed.
static double improve_initial_values(const Law *conditions, const int *variables, int count, double *start) {
    double matrix[(2 * PINN_MAX_STATES + 1) * PINN_MAX_CONDITIONS], step[2 * PINN_MAX_STATES], change = 0;
    int rows = conditions->count, rank = 0;
    law_set_points(conditions, &conditions->problem->conditions[0].time, start, 1);
    law_run(conditions, 1, LAW_NO_BRANCH);
    for (int row = 0; row < rows; row++) {
        for (int i = 0; i < count; i++)
            matrix[i * rows + row] = law_slope(conditions, row, variables[i], 0);
        matrix[count * rows + row] = law_residual(conditions, row)[0];
    }
    if (isnan(least_squares(matrix, rows, count, step, &rank)) || rank < count)
        return NAN;
    for (int i = 0; i < count; i++) {
        double *value = &start[variables[i] - pinn_state_variable(0, 0)];
        *value -= step[i];
        change = fmax(change, fabs(step[i] / *value));
    }
    return change;
}

bool law_initial_values(const Law *conditions, double *start) {
    const PinnProblem *problem = conditions->problem;
    int variables[2 * PINN_MAX_STATES], count = 0;
    VariableSet allowed = 0;
    for (int state = 0; state < problem->state_count; state++)
        for (int order = 0; order < problem->states[state].order; order++)
            allowed |= variable_bit(variables[count++] = pinn_state_variable(state, order));
    for (int i = 0; i < conditions->count; i++)
        if ((conditions->uses[i] & ~allowed) || problem->conditions[i].time != problem->conditions[0].time)
            return false;
    memset(start, 0, problem->state_count * PINN_ORDERS * sizeof *start);
    double change = conditions->count >= count ? INFINITY : NAN;
    for (int iteration = 0; iteration < NEWTON_ITERATIONS && change > NEWTON_SETTLED; iteration++)
        change = improve_initial_values(conditions, variables, count, start);
    return !isnan(change);
}
