#include "core/pinn/noise/rates.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/numbers.h"

enum { POWERS = 8 };

static int highest_variable(const PinnProblem *problem, int state) {
    return pinn_state_variable(problem, state, problem->states[state].order);
}

// The state whose highest derivative a variable is, or PINN_NONE.
static int state_led_by(const PinnProblem *problem, int variable) {
    int state = (variable - 1) / problem->orders;
    bool leads = range_holds(pinn_state_variables(problem), variable) && variable == highest_variable(problem, state);
    return leads ? state : PINN_NONE;
}

// replacements: [state_count], or NULL for zeros.
static Expression replace_highest(PinnProblem *problem, Expression formula, const Expression *replacements) {
    IndexList used = expression_variables(&problem->pool, formula);
    for (int i = 0; i < used.count; i++) {
        int state = state_led_by(problem, used.items[i]);
        if (state != PINN_NONE)
            formula = expression_substitute(&problem->pool, formula, used.items[i],
                                            replacements ? replacements[state] : EXPRESSION_ZERO);
    }
    free(used.items);
    return formula;
}

// masses: [equations][states + 1], each equation's derivatives by the highest ones. Returns whether those are free of
// the highest derivatives themselves.
static bool find_masses(PinnProblem *problem, Expression *masses) {
    bool is_linear = true;
    for (int equation = 0; equation < problem->state_count; equation++) {
        IndexList used = expression_variables(&problem->pool, problem->residuals[equation]);
        for (int i = 0; i < used.count; i++) {
            int state = state_led_by(problem, used.items[i]);
            if (state == PINN_NONE)
                continue;
            Expression mass = expression_derivative(&problem->pool, problem->residuals[equation], used.items[i]);
            masses[equation * (problem->state_count + 1) + state] = mass;
            is_linear &= replace_highest(problem, mass, NULL) == mass;
        }
        free(used.items);
    }
    return is_linear;
}

// The first equation left that has this state, or better, the one that has fewest others.
static int choose_pivot(const Expression *matrix, int count, int column) {
    int best = PINN_NONE, fewest = count + 1;
    for (int row = column; row < count; row++) {
        int others = 0;
        if (matrix[row * (count + 1) + column] == EXPRESSION_ZERO)
            continue;
        for (int j = column; j < count; j++)
            others += matrix[row * (count + 1) + j] != EXPRESSION_ZERO;
        if (others < fewest) {
            fewest = others;
            best = row;
        }
    }
    return best;
}

// Gauss-Jordan elimination on formulas. matrix: [count][count + 1]; the last column becomes the solution.
static bool solve_symbolically(Expressions *pool, Expression *matrix, int count) {
    for (int column = 0; column < count; column++) {
        int chosen = choose_pivot(matrix, count, column);
        if (chosen == PINN_NONE)
            return false;
        Expression *pivot = matrix + column * (count + 1), *other = matrix + chosen * (count + 1);
        Expression divisor = other[column];
        for (int j = column; j <= count; j++) {
            Expression entry = other[j];
            other[j] = pivot[j];
            pivot[j] = entry == EXPRESSION_ZERO ? entry : expression_binary(pool, OP_DIVIDE, entry, divisor);
        }
        for (int i = 0; i < count; i++) {
            Expression *row = matrix + i * (count + 1);
            for (int j = column + 1; i != column && row[column] != EXPRESSION_ZERO && j <= count; j++)
                row[j] = expression_binary(pool, OP_SUBTRACT, row[j],
                                           expression_binary(pool, OP_MULTIPLY, row[column], pivot[j]));
        }
    }
    return !pool->failed;
}

// With residuals F and masses M: highest = a - F(a) / M, from a = 0 where F is linear in them.
static bool solve_for_highest(Rates *rates, Expression *matrix) {
    PinnProblem *problem = rates->problem;
    int count = problem->state_count;
    rates->is_explicit = find_masses(problem, matrix);
    for (int i = 0; i < count; i++)
        matrix[i * (count + 1) + count] =
            rates->is_explicit ? replace_highest(problem, problem->residuals[i], NULL) : problem->residuals[i];
    if (!solve_symbolically(&problem->pool, matrix, count))
        return false;
    for (int i = 0; i < count; i++) {
        Expression from =
            rates->is_explicit ? EXPRESSION_ZERO : expression_variable(&problem->pool, highest_variable(problem, i));
        rates->highest[i] = expression_binary(&problem->pool, OP_SUBTRACT, from, matrix[i * (count + 1) + count]);
    }
    return true;
}

bool rates_init(Rates *rates, PinnProblem *problem, Arena *arena) {
    int states = problem->state_count, variables = pinn_variable_count(problem);
    *rates = (Rates){.problem = problem,
                     .first = ARENA_NEW(arena, int, states + 1),
                     .component = ARENA_NEW(arena, int, variables),
                     .highest = ARENA_NEW(arena, Expression, states),
                     .sensors = ARENA_NEW(arena, Jacobian, problem->observable_count)};
    Expression *matrix = ARENA_NEW(arena, Expression, states * (states + 1));
    if (arena->failed || !solve_for_highest(rates, matrix))
        return false;
    for (int variable = 0; variable < variables; variable++)
        rates->component[variable] = PINN_NONE;
    for (int state = 0; state < states; state++) {
        for (int order = 0; order < problem->states[state].order; order++)
            rates->component[pinn_state_variable(problem, state, order)] = rates->size++;
        rates->first[state + 1] = rates->size;
    }
    for (int i = 0; i < problem->observable_count; i++)
        if (!rates_compile(rates, &problem->observables[i].formula, 1, arena, &rates->sensors[i]))
            return false;
    return pinn_compile(problem, rates->highest, states, arena, &rates->slopes);
}

bool rates_compile(const Rates *rates, const Expression *formulas, int count, Arena *arena, Jacobian *jacobian) {
    Expression *replaced = ARENA_NEW(arena, Expression, count);
    for (int i = 0; replaced && i < count; i++)
        replaced[i] = replace_highest(rates->problem, formulas[i], rates->highest);
    return replaced && pinn_compile(rates->problem, replaced, count, arena, jacobian);
}

bool rates_compile_conditions(const Rates *rates, int run, Arena *arena, Jacobian *jacobian) {
    const PinnRun *it = &rates->problem->runs[run];
    Expression *residuals = ARENA_NEW(arena, Expression, it->condition_count);
    for (int i = 0; residuals && i < it->condition_count; i++)
        residuals[i] = it->conditions[i].residual;
    return it->condition_count == 0 ||
           (residuals && rates_compile(rates, residuals, it->condition_count, arena, jacobian));
}

// to = |df/dz| from. Returns the largest of it.
static double apply_magnitudes(const Rates *rates, const Jacobian *slopes, int point, const double *from, double *to) {
    double largest = 0;
    for (int state = 0; state < slopes->count; state++) {
        int top = rates_top(rates, state);
        for (int i = rates->first[state]; i < top; i++)
            to[i] = from[i + 1];
        to[top] = 0;
        for (int k = slopes->first[state]; k < slopes->first[state + 1]; k++) {
            int component = rates->component[slopes->partials[k].variable];
            if (component != PINN_NONE)
                to[top] += fabs(finite_or_zero(slopes->partials[k].values[point])) * from[component];
        }
    }
    for (int i = 0; i < rates->size; i++)
        largest = MAX(largest, to[i]);
    return largest;
}

// The power method on the magnitudes, whose result does not depend on the states' units. The first half of the powers
// only turn the vector, and the second half span whole turns of an oscillator.
double rates_fastest(const Rates *rates, const Jacobian *slopes, int point, double *scratch) {
    double *vector = scratch, *next = scratch + rates->size, growth = 1;
    for (int i = 0; i < rates->size; i++)
        vector[i] = 1;
    for (int power = 0; power < POWERS; power++) {
        double largest = apply_magnitudes(rates, slopes, point, vector, next);
        if (!(largest > 0))
            return 0;
        for (int i = 0; i < rates->size; i++)
            vector[i] = next[i] / largest;
        growth *= power < POWERS / 2 ? 1 : largest;
    }
    return sqrt(sqrt(growth));
}
