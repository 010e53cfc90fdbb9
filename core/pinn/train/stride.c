#include "core/pinn/train/stride.h"

#include <float.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

#include "core/base/numbers.h"

// The Gauss points come first in a batch, and these after them.
enum { NEAR_START = WINDOW_UNITS - 1, NEAR_END, CHECKED_POINTS, BRANCH_POINT = CHECKED_POINTS, AT_START, USED_POINTS };
enum { NEWTON_ITERATIONS = 10, MAX_SIZE = PINN_MAX_STATES * WINDOW_UNITS };

#define END_INSET 1e-9        // the ends themselves may be singular, as in x'/t
#define BRANCH_INSET 1e-4     // far enough in to be clear of the break that the stride starts on
#define PROBE_OVERSHOOT 1.002 // a break just past the end belongs to this stride, not to a sliver of the next
#define LONGEST_TIME_SCALE 50 // in widths; a stride is scaled by its own range, so its rounding error is larger
#define SOLVED 2e-15
#define ONE_STEP_FROM_SOLVED 1e-9
#define ROUNDING_MARGIN 16

bool stride_init(Stride *stride, PinnProblem *problem, const double *unknowns, bool has_breaks, Arena *arena) {
    int states = problem->state_count, size = states * WINDOW_UNITS;
    *stride = (Stride){problem, .has_breaks = has_breaks, .matrix = ARENA_NEW(arena, double, size *size)};
    Expression roundings[PINN_MAX_STATES];
    for (int i = 0; i < states; i++)
        roundings[i] = expression_rounding(&problem->pool, problem->residuals[i]);
    stride->rounding = program_compile(&problem->pool, roundings, states, pinn_variable_count(problem), arena);
    if (!stride->rounding || !law_init(&stride->law, problem, problem->residuals, states, arena))
        return false;
    law_set_unknowns(&stride->law, unknowns);

    double *fractions = stride->fractions, u[CELL_POINTS], unused[CELL_POINTS];
    stride->gauss_count = WINDOW_UNITS - (pinn_problem_freedom(problem) > states ? 2 : 1);
    gauss_rule(stride->gauss_count, fractions, unused);
    fractions[NEAR_START - 1] = fractions[stride->gauss_count - 1];
    fractions[NEAR_START] = END_INSET;
    fractions[NEAR_END] = 1 - END_INSET;
    fractions[BRANCH_POINT] = stride->probes[0] = BRANCH_INSET;
    memcpy(stride->probes + 1, fractions, NEAR_START * sizeof *fractions);
    stride->probes[STRIDE_PROBES - 2] = 1;
    stride->probes[STRIDE_PROBES - 1] = PROBE_OVERSHOOT;
    for (int p = 0; p < CELL_POINTS; p++)
        u[p] = 2 * fractions[p] - 1;
    units_init(&stride->units);
    units_tabulate(&stride->units, u, 1, PINN_ORDERS, &stride->by_u);
    return true;
}

// Starts each state on the tangent at its start.
static void begin(Stride *stride, double time, double width, const double *start) {
    double rate = 2 / width, *times = program_input(stride->law.program, PINN_TIME);
    for (int p = 0; p < CELL_POINTS; p++)
        times[p] = time + width * stride->fractions[p];
    for (int unit = 0; unit < WINDOW_UNITS; unit++)
        for (int p = 0; p < CELL_POINTS; p++) {
            stride->by_time.at[0][unit][p] = stride->by_u.at[0][unit][p];
            stride->by_time.at[1][unit][p] = stride->by_u.at[1][unit][p] * rate;
            stride->by_time.at[2][unit][p] = stride->by_u.at[2][unit][p] * rate * rate;
        }
    memset(stride->weights, 0, stride->problem->state_count * sizeof stride->weights[0]);
    for (int state = 0; state < stride->problem->state_count; state++) {
        const double *values = start + state * PINN_ORDERS;
        stride->weights[state][1] = values[1] / rate;
        stride->weights[state][0] = values[0] + values[1] / rate;
    }
}

// Runs the equations on the current weights, and finds the size of each one's terms.
static void evaluate(Stride *stride, double width, Sizes *sizes, double *term_sizes) {
    const Law *law = &stride->law;
    for (int state = 0; state < law->count; state++) {
        for (int order = 0; order < PINN_ORDERS; order++) {
            memset(law_input(law, state, order), 0, CELL_POINTS * sizeof(double));
            unit_table_apply(&stride->by_time, order, stride->weights[state], law_input(law, state, order));
        }
        Extent extent = collocation_extent(law, state, CHECKED_POINTS);
        double scale = fmax(fmax(extent.range, LEAST_RANGE * extent.peak), stride->floors[state]);
        collocation_sizes(stride->problem->states[state].order, scale, extent.peak_slope, fabs(width) / 2,
                          LONGEST_TIME_SCALE * fabs(width), sizes->of[state]);
    }
    law_run(law, BRANCH_POINT + 1, stride->has_breaks ? BRANCH_POINT : LAW_NO_BRANCH);
    for (int i = 0; i < law->count; i++)
        term_sizes[i] = fmax(collocation_term_size(law, i, sizes, stride->gauss_count), DBL_MIN);
}

// With `forgiving`, whatever rounding can explain does not count: 1 + tanh(t) is all noise where t is -20.
static StrideError measure(Stride *stride, const double *term_sizes, bool forgiving) {
    const Law *law = &stride->law;
    for (int variable = 0; forgiving && variable < pinn_variable_count(stride->problem); variable++)
        memcpy(program_input(stride->rounding, variable), program_input(law->program, variable),
               CELL_POINTS * sizeof(double));
    if (forgiving)
        program_run(stride->rounding, CHECKED_POINTS);
    StrideError error = {0};
    for (int i = 0; i < law->count; i++) {
        const double *residual = law_residual(law, i), *rounding = program_output(stride->rounding, i);
        double noise = 0;
        for (int p = 0; forgiving && p < NEAR_START; p++)
            noise = isfinite(rounding[p]) ? MAX(noise, ROUNDING_MARGIN * DBL_EPSILON * rounding[p]) : noise;
        for (int p = 0; p < CHECKED_POINTS; p++) {
            double *worst = p < NEAR_START ? &error.trained : &error.untrained;
            double scaled = (fabs(residual[p]) - noise) / term_sizes[i];
            *worst = isnan(scaled) ? INFINITY : MAX(*worst, scaled);
        }
    }
    return error;
}

// A state has a weight for each Gauss point and each starting value, so the system is square.
static int unit_count(const Stride *stride, int state) {
    return stride->gauss_count + stride->problem->states[state].order;
}

static bool newton_step(Stride *stride, const double *start, const Sizes *sizes, const double *term_sizes) {
    const Law *law = &stride->law;
    int points = stride->gauss_count, size = law->count * points + pinn_problem_freedom(stride->problem);
    double right[MAX_SIZE], row_weights[CELL_POINTS], *columns = stride->matrix;
    memset(columns, 0, size * size * sizeof *columns);
    for (int state = 0, row = law->count * points; state < law->count; state++) {
        int units = unit_count(stride, state);
        for (int i = 0; i < law->count; i++) {
            for (int p = 0; p < points; p++) {
                row_weights[p] = 1 / term_sizes[i];
                right[i * points + p] = law_residual(law, i)[p] * row_weights[p];
            }
            collocation_columns(law, i, state, &stride->by_time, row_weights, points, units, columns + i * points,
                                size);
        }
        for (int order = 0; order < stride->problem->states[state].order; order++, row++) {
            double weight = 1 / sizes->of[state][order];
            right[row] = weight * (law_input(law, state, order)[AT_START] - start[state * PINN_ORDERS + order]);
            for (int unit = 0; unit < units; unit++)
                columns[unit * size + row] = weight * stride->by_time.at[order][unit][AT_START];
        }
        columns += units * size;
    }
    lapack_int pivots[MAX_SIZE];
    if (LAPACKE_dgesv_work(LAPACK_COL_MAJOR, size, 1, stride->matrix, size, pivots, right, size) != 0)
        return false;
    for (int state = 0, column = 0; state < law->count; state++)
        for (int unit = 0; unit < unit_count(stride, state); unit++)
            stride->weights[state][unit] -= right[column++];
    return true;
}

StrideError stride_train(Stride *stride, double time, double width, const double *start, double tolerance) {
    Sizes sizes;
    double term_sizes[PINN_MAX_STATES], before = INFINITY;
    StrideError error = {0};
    begin(stride, time, width, start);
    for (int iteration = 0;; iteration++) {
        evaluate(stride, width, &sizes, term_sizes);
        error = measure(stride, term_sizes, false);
        bool solved = error.trained <= SOLVED || (iteration > 1 && before <= ONE_STEP_FROM_SOLVED);
        bool stalled = iteration == NEWTON_ITERATIONS || (iteration > 2 && error.trained > before / 2);
        bool too_wide = iteration > 0 && error.trained < 1e-3 * error.untrained && error.untrained > tolerance;
        if (too_wide) // unless rounding is to blame
            too_wide = measure(stride, term_sizes, true).untrained > tolerance;
        if (solved || stalled || too_wide || isinf(error.trained))
            break;
        if (!newton_step(stride, start, &sizes, term_sizes))
            return (StrideError){1, 1};
        before = error.trained;
    }
    return fmax(error.trained, error.untrained) <= tolerance ? error : measure(stride, term_sizes, true);
}
