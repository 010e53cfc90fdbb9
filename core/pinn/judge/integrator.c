#include "core/pinn/judge/integrator.h"

#include <float.h>
#include <gsl/gsl_errno.h>
#include <gsl/gsl_odeiv2.h>
#include <lapacke.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/pinn/law.h"
#include "core/pinn/numerics.h"

enum {
    MAX_SIZE = 2 * PINN_MAX_STATES,
    NEWTON_ITERATIONS = 30,
    EXPLICIT_STEPS = 300, // in one advance; more means that the equations are stiff
    IMPLICIT_STEPS = 2000,
    MOST_EVALUATIONS = 30000000,
};

#define NEWTON_SETTLED 1e-9
#define LOOSEST_STEP 1e-6

// GSL sees y, the states and their lower derivatives, each over its size, against a time that runs from 0 to 1.
struct Integrator {
    Arena arena;
    const PinnProblem *problem;
    Law law;                   // the equations, then their derivatives by time
    Program *highest;          // each state's highest derivative outright, where the equations give them so; else NULL
    bool linear;               // in the highest derivatives
    int size, slots[MAX_SIZE]; // where each entry of y is in a [states][PINN_ORDERS] array
    double values[PINN_MAX_SERIES], sizes[MAX_SIZE], from, span, tolerance;
    long evaluations;
    gsl_odeiv2_system system;
    gsl_odeiv2_driver *drivers[2]; // explicit, implicit
    bool stiff;
};

static int highest_variable(const PinnProblem *problem, int state) {
    return pinn_state_variable(state, problem->states[state].order);
}

static double *highest_value(Integrator *integrator, int state) {
    return &integrator->values[state * PINN_ORDERS + integrator->problem->states[state].order];
}

static void load(Integrator *integrator, Program *program, double time) {
    program_input(program, PINN_TIME)[0] = time;
    for (int slot = 0; slot < integrator->problem->state_count * PINN_ORDERS; slot++)
        program_input(program, pinn_state_variable(0, slot))[0] = integrator->values[slot];
    program_run(program, 1);
}

// Divides `count` columns by the matrix of the equations' derivatives by the highest derivatives.
static bool solve_for_highest(const Integrator *integrator, double columns[][PINN_MAX_STATES], int count) {
    int states = integrator->problem->state_count;
    double matrix[PINN_MAX_STATES][PINN_MAX_STATES];
    lapack_int pivots[PINN_MAX_STATES];
    for (int state = 0; state < states; state++)
        for (int i = 0; i < states; i++)
            matrix[state][i] = law_slope(&integrator->law, i, highest_variable(integrator->problem, state), 0);
    return LAPACKE_dgesv_work(LAPACK_COL_MAJOR, states, count, matrix[0], PINN_MAX_STATES, pivots, columns[0],
                              PINN_MAX_STATES) == 0;
}

// By Newton's method, from the last values found.
static bool find_highest(Integrator *integrator, double time) {
    int states = integrator->problem->state_count;
    for (int iteration = 0; iteration < NEWTON_ITERATIONS; iteration++) {
        double step[1][PINN_MAX_STATES], sum = 0;
        bool settled = true;
        load(integrator, integrator->law.program, time);
        for (int i = 0; i < states; i++)
            sum += step[0][i] = law_residual(&integrator->law, i)[0];
        integrator->evaluations += 2;
        if (!isfinite(sum) || !solve_for_highest(integrator, step, 1))
            return false;
        for (int state = 0; state < states; state++) {
            *highest_value(integrator, state) -= step[0][state];
            settled &= fabs(step[0][state]) <= NEWTON_SETTLED * fabs(*highest_value(integrator, state));
        }
        if (settled || integrator->linear)
            break;
    }
    return true;
}

// Stays just inside the interval, whose ends may lie on a jump.
static double time_at(const Integrator *integrator, double share) {
    double time = integrator->from + share * integrator->span;
    return share > 0 && share < 1 ? time : nextafter(time, integrator->from + integrator->span / 2);
}

static int rates(double share, const double y[], double slopes[], void *context) {
    Integrator *integrator = context;
    int states = integrator->problem->state_count;
    double time = time_at(integrator, share), sum = 0;
    for (int i = 0; i < integrator->size; i++)
        integrator->values[integrator->slots[i]] = y[i] * integrator->sizes[i];
    for (int state = 0; state < states; state++)
        if (integrator->linear || !isfinite(*highest_value(integrator, state)))
            *highest_value(integrator, state) = 0;
    if (integrator->highest) {
        load(integrator, integrator->highest, time);
        for (int state = 0; state < states; state++)
            *highest_value(integrator, state) = program_output(integrator->highest, state)[0];
    } else if (!find_highest(integrator, time)) {
        return GSL_FAILURE;
    }
    for (int i = 0; i < integrator->size; i++)
        sum += slopes[i] = integrator->values[integrator->slots[i] + 1] * integrator->span / integrator->sizes[i];
    return ++integrator->evaluations > MOST_EVALUATIONS ? GSL_EBADFUNC : isfinite(sum) ? GSL_SUCCESS : GSL_FAILURE;
}

static int jacobian(double share, const double y[], double *by_y, double by_time[], void *context) {
    Integrator *integrator = context;
    int size = integrator->size, states = integrator->problem->state_count, status = rates(share, y, by_time, context);
    double columns[MAX_SIZE + 1][PINN_MAX_STATES];
    load(integrator, integrator->law.program, time_at(integrator, share));
    for (int i = 0; i < states; i++) {
        for (int j = 0; j < size; j++)
            columns[j][i] =
                -law_slope(&integrator->law, i, pinn_state_variable(0, integrator->slots[j]), 0) * integrator->sizes[j];
        columns[size][i] = -law_residual(&integrator->law, states + i)[0] * integrator->span;
    }
    if (status != GSL_SUCCESS || !solve_for_highest(integrator, columns, size + 1))
        return status != GSL_SUCCESS ? status : GSL_FAILURE;
    for (int i = 0; i < size; i++) {
        int state = integrator->slots[i] / PINN_ORDERS;
        bool is_last = integrator->slots[i] % PINN_ORDERS + 1 == integrator->problem->states[state].order;
        double factor = integrator->span / integrator->sizes[i];
        for (int j = 0; j < size; j++)
            by_y[i * size + j] = factor * (is_last ? columns[j][state] : (j == i + 1) * integrator->sizes[j]);
        by_time[i] = is_last && isfinite(columns[size][state]) ? factor * columns[size][state] : 0;
    }
    return GSL_SUCCESS;
}

// Most equations are linear in one highest derivative each, which is then -residual / coefficient with itself at zero.
static bool compile(Integrator *integrator, PinnProblem *problem) {
    Expressions *pool = &problem->pool;
    int states = problem->state_count, solved = 0;
    Expression residuals[2 * PINN_MAX_STATES] = {0}, highest[PINN_MAX_STATES] = {0};
    VariableSet all_highest = 0;
    for (int state = 0; state < states; state++)
        all_highest |= variable_bit(highest_variable(problem, state));
    integrator->linear = true;
    for (int i = 0; i < states; i++) {
        residuals[i] = problem->residuals[i];
        residuals[states + i] = expression_derivative(pool, residuals[i], PINN_TIME);
        for (int state = 0; state < states; state++) {
            Expression factor = expression_derivative(pool, residuals[i], highest_variable(problem, state));
            integrator->linear &= !expression_uses(pool, factor, all_highest);
            if ((pool->nodes[residuals[i]].uses & all_highest) == variable_bit(highest_variable(problem, state))) {
                highest[state] =
                    expression_unary(pool, OP_NEGATE, expression_binary(pool, OP_DIVIDE, residuals[i], factor));
                solved++;
            }
        }
    }
    if (integrator->linear && solved == states)
        integrator->highest = program_compile(pool, highest, states, pinn_variable_count(problem), &integrator->arena);
    return law_init(&integrator->law, problem, residuals, 2 * states, &integrator->arena);
}

Integrator *integrator_create(PinnProblem *problem, const double *unknowns, double tolerance) {
    gsl_never_abort();
    Integrator *integrator = calloc(1, sizeof *integrator);
    if (!integrator)
        return NULL;
    *integrator = (Integrator){.problem = problem, .tolerance = tolerance};
    for (int state = 0; state < problem->state_count; state++)
        for (int order = 0; order < problem->states[state].order; order++)
            integrator->slots[integrator->size++] = state * PINN_ORDERS + order;
    integrator->system = (gsl_odeiv2_system){rates, jacobian, integrator->size, integrator};
    for (int i = 0; i < 2; i++)
        integrator->drivers[i] = gsl_odeiv2_driver_alloc_y_new(
            &integrator->system, i ? gsl_odeiv2_step_bsimp : gsl_odeiv2_step_rk8pd, 1, tolerance, tolerance);
    if (!integrator->drivers[0] || !integrator->drivers[1] || !compile(integrator, problem)) {
        integrator_destroy(integrator);
        return NULL;
    }
    gsl_odeiv2_driver_set_nmax(integrator->drivers[0], EXPLICIT_STEPS);
    gsl_odeiv2_driver_set_nmax(integrator->drivers[1], IMPLICIT_STEPS);
    law_set_unknowns(&integrator->law, unknowns);
    for (int i = 0; integrator->highest && i < problem->unknown_count; i++)
        program_set(integrator->highest, pinn_unknown_variable(problem, i), unknowns[i]);
    return integrator;
}

void integrator_destroy(Integrator *integrator) {
    if (!integrator)
        return;
    for (int i = 0; i < 2; i++)
        if (integrator->drivers[i])
            gsl_odeiv2_driver_free(integrator->drivers[i]);
    arena_free(&integrator->arena);
    free(integrator);
}

static void prepare(Integrator *integrator, double from, double span, const double *sizes, const double *values,
                    double *y) {
    // Far from t = 0, times round visibly, and a forcing is noisy at that level. Larger sizes allow for it.
    bool forced = law_uses(&integrator->law) & variable_bit(PINN_TIME);
    double noise = forced ? fmin(DBL_EPSILON * fabs(from / span), LOOSEST_STEP) : 0;
    integrator->from = from;
    integrator->span = span;
    memcpy(integrator->values, values, integrator->problem->state_count * PINN_ORDERS * sizeof *values);
    for (int i = 0; i < integrator->size; i++) {
        integrator->sizes[i] = sizes ? fmax(noise / integrator->tolerance, 1) * sizes[integrator->slots[i]] : 1;
        y[i] = values[integrator->slots[i]] / integrator->sizes[i];
    }
}

bool integrator_advance(Integrator *integrator, double from, double to, const double *sizes, double *values) {
    for (int attempt = 0; attempt < 2 && integrator->evaluations <= MOST_EVALUATIONS; attempt++) {
        gsl_odeiv2_driver *driver = integrator->drivers[integrator->stiff];
        double y[MAX_SIZE] = {0}, share = 0;
        prepare(integrator, from, to - from, sizes, values, y);
        gsl_odeiv2_driver_reset_hstart(driver, fmin(1, 2 * driver->h));
        if (gsl_odeiv2_driver_apply(driver, &share, 1, y) == GSL_SUCCESS) {
            memcpy(values, integrator->values, integrator->problem->state_count * PINN_ORDERS * sizeof *values);
            for (int i = 0; i < integrator->size; i++)
                values[integrator->slots[i]] = y[i] * integrator->sizes[i];
            return true;
        }
        gsl_odeiv2_driver_reset_hstart(driver, 1);
        integrator->stiff = !integrator->stiff;
    }
    return false;
}

double integrator_growth_rate(Integrator *integrator, double time, const double *values) {
    double y[MAX_SIZE] = {0}, matrix[MAX_SIZE * MAX_SIZE], real[MAX_SIZE], imaginary[MAX_SIZE], work[8 * MAX_SIZE],
           rate = 0;
    int size = integrator->size;
    prepare(integrator, time, 1, NULL, values, y);
    if (jacobian(0, y, matrix, real, integrator) != GSL_SUCCESS ||
        !isfinite(LAPACKE_dlange_work(LAPACK_COL_MAJOR, 'F', size, size, matrix, size, work)) ||
        LAPACKE_dgeev_work(LAPACK_COL_MAJOR, 'N', 'N', size, matrix, size, real, imaginary, NULL, 1, NULL, 1, work,
                           8 * MAX_SIZE) != 0)
        return 0;
    for (int i = 0; i < size; i++)
        rate = fmax(rate, real[i]);
    return rate;
}
