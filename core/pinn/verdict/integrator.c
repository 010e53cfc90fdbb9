#include "core/pinn/verdict/integrator.h"

#include <float.h>
#include <lapacke.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/problem/evaluate.h"

enum {
    LEVELS = 8,
    NEWTON_ITERATIONS = 30,
    EXPLICIT_STEPS = 24, // in one advance; more suggests that the equations are stiff
    MOST_STEPS = 600,
};

#define NEWTON_SETTLED 1e-11
#define DIFFERENCE 1e-7 // of a component's size, for the Jacobian

// y is the states and their derivatives below the highest.
struct Integrator {
    PinnProblem *problem;
    Program *program; // each highest derivative outright; or else the residuals, then their derivatives by those
    bool is_explicit, is_linear, is_stiff, is_forced;
    int run, size;
    int *slots;             // [size] where each entry of y is in a [states][orders] array
    double **inputs;        // [size] and among the program's variables
    const double **outputs; // [size] the slope of each: the next entry's input, or a highest derivative
    double *y, *sizes, *slope, *work, *table; // [size] each; work has three, and table LEVELS
    double *highest;                          // [states]
    double *jacobian, *matrix, *leading;      // [size][size] twice, and [states + 1][states]
    lapack_int *pivots, *leading_pivots;
    double evaluations;
};

static int highest_variable(const PinnProblem *problem, int state) {
    return pinn_state_variable(problem, state, problem->states[state].order);
}

// Most equations are linear in one highest derivative each, which is then -residual / coefficient with itself at zero.
// formulas: [states + 1][states], the residuals and then their derivatives; solved: [states]
static bool compile(Integrator *integrator, Expression *formulas, Expression *solved, Arena *arena) {
    PinnProblem *problem = integrator->problem;
    Expressions *pool = &problem->pool;
    int states = problem->state_count, entries = 0;
    integrator->is_linear = true;
    for (int i = 0; i < states; i++) {
        formulas[i] = problem->residuals[i];
        integrator->is_forced |=
            problem->input_count > 0 || expression_depends(pool, formulas[i], one_variable(PINN_TIME));
        for (int state = 0; state < states; state++) {
            int variable = highest_variable(problem, state);
            if (!expression_depends(pool, formulas[i], one_variable(variable)))
                continue;
            Expression factor = formulas[(1 + state) * states + i] = expression_derivative(pool, formulas[i], variable);
            integrator->is_linear &= !expression_depends(pool, factor, one_variable(variable));
            solved[state] = expression_unary(pool, OP_NEGATE, expression_binary(pool, OP_DIVIDE, formulas[i], factor));
            entries++;
        }
    }
    integrator->is_explicit = integrator->is_linear && entries == states;
    integrator->program = integrator->is_explicit
                              ? pinn_compile_values(problem, solved, states, arena)
                              : pinn_compile_values(problem, formulas, states * (states + 1), arena);
    return integrator->program != NULL;
}

Integrator *pinn_integrator_create(PinnProblem *problem, Arena *arena) {
    size_t size = pinn_problem_freedom(problem), states = problem->state_count;
    Integrator *integrator = ARENA_NEW(arena, Integrator, 1);
    Expression *formulas = ARENA_NEW(arena, Expression, states * (states + 2));
    if (arena->failed)
        return NULL;
    *integrator = (Integrator){.problem = problem,
                               .slots = ARENA_NEW(arena, int, size),
                               .inputs = ARENA_NEW(arena, double *, size),
                               .outputs = ARENA_NEW(arena, const double *, size),
                               .y = ARENA_NEW(arena, double, size),
                               .sizes = ARENA_NEW(arena, double, size),
                               .slope = ARENA_NEW(arena, double, size),
                               .work = ARENA_NEW(arena, double, 3 * size),
                               .table = ARENA_NEW(arena, double, LEVELS *size),
                               .highest = ARENA_NEW(arena, double, states),
                               .jacobian = ARENA_NEW(arena, double, size *size),
                               .matrix = ARENA_NEW(arena, double, size *size),
                               .leading = ARENA_NEW(arena, double, states *(states + 1)),
                               .pivots = ARENA_NEW(arena, lapack_int, size),
                               .leading_pivots = ARENA_NEW(arena, lapack_int, states)};
    if (arena->failed || !compile(integrator, formulas, formulas + states * (states + 1), arena))
        return NULL;
    for (int state = 0; state < problem->state_count; state++)
        for (int order = 0; order < problem->states[state].order; order++) {
            int i = integrator->size++;
            integrator->slots[i] = state * problem->orders + order;
            integrator->inputs[i] = program_input(integrator->program, pinn_state_variable(problem, state, order));
            if (order + 1 == problem->states[state].order)
                integrator->outputs[i] =
                    integrator->is_explicit ? program_output(integrator->program, state) : &integrator->highest[state];
        }
    return integrator;
}

void pinn_integrator_set_run(Integrator *integrator, int run, const double *parameters) {
    integrator->run = run;
    pinn_set_parameters(integrator->problem, run, parameters, integrator->program);
}

double pinn_integrator_evaluations(const Integrator *integrator) {
    return integrator->evaluations;
}

static bool find_highest(Integrator *integrator) {
    const PinnProblem *problem = integrator->problem;
    int states = problem->state_count;
    double *change = integrator->leading, *highest = integrator->highest;
    for (int iteration = 0; iteration < NEWTON_ITERATIONS; iteration++) {
        for (int state = 0; state < states; state++)
            *program_input(integrator->program, highest_variable(problem, state)) = highest[state];
        program_run(integrator->program, 1);
        for (int i = 0; i < states * (states + 1); i++)
            change[i] = *program_output(integrator->program, i);
        if (LAPACKE_dgesv_work(LAPACK_COL_MAJOR, states, 1, change + states, states, integrator->leading_pivots, change,
                               states))
            return false;
        bool is_settled = true;
        for (int state = 0; state < states; state++) {
            highest[state] = isfinite(change[state]) ? highest[state] - change[state] : 0;
            is_settled &= fabs(change[state]) <= NEWTON_SETTLED * fabs(highest[state]);
        }
        if (is_settled || (integrator->is_linear && iteration > 0 && isfinite(change[0])))
            return true;
    }
    return false;
}

static void find_slope(Integrator *integrator, double time, const double *y, double *slope) {
    pinn_set_times(integrator->problem, integrator->run, &time, 1, integrator->program);
    for (int i = 0; i < integrator->size; i++)
        *integrator->inputs[i] = y[i];
    if (integrator->is_explicit)
        program_run(integrator->program, 1);
    bool is_found = integrator->is_explicit || find_highest(integrator);
    for (int i = 0; i < integrator->size; i++)
        slope[i] = !is_found ? NAN : integrator->outputs[i] ? *integrator->outputs[i] : y[i + 1];
    integrator->evaluations++;
}

static void midpoint_rule(Integrator *integrator, double time, double step, int count, double *result) {
    int size = integrator->size;
    double *last = integrator->work, *slope = last + size, h = step / count;
    for (int i = 0; i < size; i++) {
        last[i] = integrator->y[i];
        result[i] = last[i] + h * integrator->slope[i];
    }
    for (int k = 1; k < count; k++) {
        find_slope(integrator, time + k * h, result, slope);
        for (int i = 0; i < size; i++) {
            double next = last[i] + 2 * h * slope[i];
            last[i] = result[i];
            result[i] = next;
        }
    }
}

// By differences, in units of the sizes.
static void find_jacobian(Integrator *integrator, double time) {
    int size = integrator->size;
    double *y = integrator->work, *slope = y + size;
    memcpy(y, integrator->y, size * sizeof *y);
    for (int j = 0; j < size; j++) {
        y[j] += DIFFERENCE * (fabs(y[j]) + 1e-3 * integrator->sizes[j]);
        find_slope(integrator, time, y, slope);
        for (int i = 0; i < size; i++)
            integrator->jacobian[j * size + i] = (slope[i] - integrator->slope[i]) / (y[j] - integrator->y[j]) *
                                                 integrator->sizes[j] / integrator->sizes[i];
        y[j] = integrator->y[j];
    }
}

// (I - h J) change = h f(t + h, y)
static void implicit_rule(Integrator *integrator, double time, double step, int count, double *result) {
    int size = integrator->size;
    double *change = integrator->work, h = step / count;
    for (int i = 0; i < size * size; i++)
        integrator->matrix[i] = (i % (size + 1) == 0) - h * integrator->jacobian[i];
    LAPACKE_dgetrf_work(LAPACK_COL_MAJOR, size, size, integrator->matrix, size, integrator->pivots);
    integrator->evaluations += size;
    memcpy(result, integrator->y, size * sizeof *result);
    for (int k = 1; k <= count; k++) {
        find_slope(integrator, time + k * h, result, change);
        for (int i = 0; i < size; i++)
            change[i] *= h / integrator->sizes[i];
        LAPACKE_dgetrs_work(LAPACK_COL_MAJOR, 'N', size, 1, integrator->matrix, size, integrator->pivots, change, size);
        for (int i = 0; i < size; i++)
            result[i] += change[i] * integrator->sizes[i];
    }
}

// Aitken and Neville's scheme. Returns the level at which it settled, or 0.
static int extrapolate(Integrator *integrator, double time, double step, double tolerance) {
    int size = integrator->size;
    double last_error = INFINITY, *table = integrator->table;
    find_slope(integrator, time, integrator->y, integrator->slope);
    if (integrator->is_stiff)
        find_jacobian(integrator, time);
    for (int level = 0; level < LEVELS; level++) {
        if (integrator->is_stiff)
            implicit_rule(integrator, time, step, level + 2, table + level * size);
        else
            midpoint_rule(integrator, time, step, 2 * (level + 1), table + level * size);
        double error = 0;
        for (int j = level - 1; j >= 0; j--) {
            double ratio = integrator->is_stiff ? (level + 2.0) / (j + 2) : pow((level + 1.0) / (j + 1), 2);
            for (int i = 0; i < size; i++)
                table[j * size + i] =
                    table[(j + 1) * size + i] + (table[(j + 1) * size + i] - table[j * size + i]) / (ratio - 1);
        }
        for (int i = 0; i < size && level > 0; i++) {
            double share = fabs(table[i] - table[size + i]) /
                           (tolerance * integrator->sizes[i] + 1e3 * DBL_EPSILON * fabs(integrator->y[i]));
            error = share <= error ? error : isnan(share) ? INFINITY : share;
        }
        if (level > 1 && error <= 1) {
            memcpy(integrator->y, table, size * sizeof *table);
            return level;
        }
        if (level > 2 && !(error < last_error))
            break;
        last_error = error;
    }
    return 0;
}

static bool cross(Integrator *integrator, double from, double to, double tolerance, int most_steps,
                  const double *values) {
    for (int i = 0; i < integrator->size; i++)
        integrator->y[i] = values[integrator->slots[i]];
    double step = to - from;
    for (int steps = 0; steps < most_steps && from != to; steps++) {
        double end = fabs(step) < fabs(to - from) ? from + step : to;
        int level = extrapolate(integrator, from, end - from, tolerance);
        step = (end - from) * (level == 0 ? 0.25 : level + 2 < LEVELS ? 2.5 : 1.2);
        from = level ? end : from;
    }
    return from == to;
}

bool pinn_integrator_advance(Integrator *integrator, double from, double to, const double *sizes, double tolerance,
                             double *values) {
    const PinnProblem *problem = integrator->problem;
    for (int i = 0; i < integrator->size; i++)
        integrator->sizes[i] = sizes[integrator->slots[i]];
    if (integrator->is_forced)
        tolerance += 4 * DBL_EPSILON * fabs(from / (to - from)); // far from t = 0, times round visibly
    // The rule that last served goes first, and the explicit one gets a long try only at the end.
    for (int attempt = 0; attempt < 3; attempt++) {
        for (int state = 0; state < problem->state_count; state++)
            integrator->highest[state] = values[highest_variable(problem, state) - 1];
        if (cross(integrator, from, to, tolerance, attempt == 0 && !integrator->is_stiff ? EXPLICIT_STEPS : MOST_STEPS,
                  values)) {
            for (int i = 0; i < integrator->size; i++)
                values[integrator->slots[i]] = integrator->y[i];
            return true;
        }
        integrator->is_stiff = !integrator->is_stiff;
    }
    return false;
}
