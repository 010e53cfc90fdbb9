#include "core/pinn/noise/tangent.h"

#include <lapacke.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/windows/columns.h"

#define LONGEST_TURN 0.4 // radians of the fastest rate in a Runge-Kutta step
#define PHASE_ERROR 0.01 // radians that those steps may lose over a whole run
#define IMPLICITNESS 0.6 // of the steps in a stiff cell: near enough to 1/2 to be accurate, far enough to damp
#define INSIDE 1e-7      // of a cell: how far within it its ends are read, so as to take its side of a jump
#define NEAR_EVENT 1e-4  // of a cell: the spacing of the points that look for an event at its end
#define STUCK 1e-6       // of the acceleration that the equations would give
enum {
    LEAST_STEPS = 4,
    MOST_STEPS = 120, // in a cell; one that needs more is stiff
    STIFF_STEPS = 30,
    STRETCH_STEPS = (PROGRAM_BATCH - 1) / 2, // each step takes its ends and its middle
};

// The times at which the curve was last evaluated. Series mostly share theirs.
typedef struct {
    int count;
    double times[PROGRAM_BATCH];
} Sampled;

typedef struct {
    const Tangent *tangent;
    const Rates *rates;
    const PinnProblem *problem;
    Reading *readings;
    int reading_count;
    size_t area;     // of X: size * width
    Jacobian events; // the arguments of `sign`
    double turn;     // radians in a step
    double *curve;   // [PROGRAM_BATCH][states][orders]
    Sampled *sampled;
    bool *stuck;        // [states], held by dry friction in this cell
    double *at, *slope; // [STRETCH_STEPS + 1][area]: X and X' at the ends of a stretch's steps
    double *stages;     // [4][area]
    double *matrix;     // [size][size], and scratch for rates_fastest
    lapack_int *pivots; // [size]
    double start, step; // of the stretch
    int steps;
    bool is_stiff;
} Integration;

static void run_at(const Integration *it, const Jacobian *formulas, const double *times, int count) {
    Sampled *sampled = it->sampled;
    if (count != sampled->count ||
        memcmp((const void *)times, (const void *)sampled->times, count * sizeof *times) != 0) {
        it->tangent->curve->evaluate(it->tangent->curve->model, times, count, it->curve);
        memcpy(sampled->times, times, count * sizeof *times);
        sampled->count = count;
    }
    pinn_set_times(it->problem, it->tangent->run, times, count, formulas->program);
    pinn_set_states(it->problem, it->curve, count, formulas->program);
    program_run(formulas->program, count);
}

static int column_of(const Integration *it, int variable) {
    int unknown = variable - pinn_unknown_variable(it->problem, 0);
    return unknown >= 0 ? it->tangent->column[unknown] : PINN_NONE;
}

// Adds a formula's response to `row`, given that of z.
static void add_response(const Integration *it, const Jacobian *formulas, int formula, int point,
                         const double *restrict response, double *restrict row) {
    int width = it->tangent->width;
    for (int k = formulas->first[formula]; k < formulas->first[formula + 1]; k++) {
        const Partial *partial = &formulas->partials[k];
        int component = it->rates->component[partial->variable], column = column_of(it, partial->variable);
        double slope = finite_or_zero(partial->values[point]);
        if (component != PINN_NONE)
            row_add(row, slope, response + component * width, width);
        if (column != PINN_NONE)
            row[column] += slope;
    }
}

// X' at a point of the last run of the slopes.
static void differentiate(const Integration *it, int point, const double *restrict at, double *restrict slope) {
    size_t width = it->tangent->width;
    for (int state = 0; state < it->problem->state_count; state++) {
        size_t first = it->rates->first[state] * width, top = rates_top(it->rates, state) * width;
        memcpy(slope + first, at + first + width, (top - first) * sizeof *slope);
        memset(slope + top, 0, width * sizeof *slope);
        if (!it->stuck[state])
            add_response(it, &it->rates->slopes, state, point, at, slope + top);
    }
}

static void add_scaled(size_t count, const double *restrict a, double scale, const double *restrict b,
                       double *restrict sum) {
    memcpy(sum, a, count * sizeof *sum);
    row_add(sum, scale, b, (int)count);
}

static void runge_kutta_step(const Integration *it, int step) {
    size_t area = it->area;
    double *at = it->at + step * area, *first = it->slope + step * area, h = it->step;
    double *trial = it->stages, *second = trial + area, *third = second + area, *fourth = third + area;
    add_scaled(area, at, h / 2, first, trial);
    differentiate(it, 2 * step + 1, trial, second);
    add_scaled(area, at, h / 2, second, trial);
    differentiate(it, 2 * step + 1, trial, third);
    add_scaled(area, at, h, third, trial);
    differentiate(it, 2 * step + 2, trial, fourth);
    add_scaled(area, at, h / 6, first, at + area);
    row_add(at + area, h / 3, second, (int)area);
    row_add(at + area, h / 3, third, (int)area);
    row_add(at + area, h / 6, fourth, (int)area);
}

// (I - theta h df/dz) (X_next - X) = h X', all at the middle of the step.
static void implicit_step(const Integration *it, int step) {
    const Jacobian *slopes = &it->rates->slopes;
    int size = it->rates->size, width = it->tangent->width, point = 2 * step + 1;
    double *at = it->at + step * it->area, *change = it->stages, weight = IMPLICITNESS * it->step;
    memset(it->matrix, 0, (size_t)size * size * sizeof(double));
    for (int state = 0; state < slopes->count; state++) {
        int top = rates_top(it->rates, state);
        for (int i = it->rates->first[state]; i < top; i++)
            it->matrix[i * size + i + 1] = -weight;
        for (int k = slopes->first[state]; k < slopes->first[state + 1] && !it->stuck[state]; k++)
            if (it->rates->component[slopes->partials[k].variable] != PINN_NONE)
                it->matrix[top * size + it->rates->component[slopes->partials[k].variable]] =
                    -weight * finite_or_zero(slopes->partials[k].values[point]);
    }
    for (int i = 0; i < size; i++)
        it->matrix[i * size + i] += 1;
    differentiate(it, point, at, change);
    LAPACKE_dgesv(LAPACK_ROW_MAJOR, size, width, it->matrix, size, it->pivots, change, width);
    add_scaled(it->area, at, it->step, change, at + it->area);
}

// The part of X that the formulas use, at a time in the stretch: by Hermite's cubic, or a straight line where stiff.
static void interpolate(const Integration *it, const Reading *reading, double time, double *restrict response) {
    const Jacobian *formulas = reading->formulas;
    double position = it->step > 0 ? (time - it->start) / it->step : 0;
    int step = (int)CLAMP(position, 0, it->steps - 1), width = it->tangent->width;
    double s = position - step, bend = it->is_stiff ? 0 : s * (1 - s), after = s + bend * (2 * s - 1);
    double leaving = bend * (1 - s) * it->step, arriving = -bend * s * it->step;
    int end = formulas->first[reading->first_formula + reading->formula_count];
    for (int k = formulas->first[reading->first_formula]; k < end; k++) {
        int component = it->rates->component[formulas->partials[k].variable];
        if (component == PINN_NONE)
            continue;
        const double *at = it->at + step * it->area + component * width;
        const double *slope = it->slope + step * it->area + component * width;
        double *row = response + component * width;
        memset(row, 0, width * sizeof *row);
        row_add(row, 1 - after, at, width);
        row_add(row, after, at + it->area, width);
        row_add(row, leaving, slope, width);
        row_add(row, arriving, slope + it->area, width);
    }
}

// Reads all that lies up to `end`.
static void take_reading(const Integration *it, Reading *reading, double end) {
    while (reading->done < reading->count && reading->times[reading->done] <= end) {
        const double *times = reading->times + reading->done;
        int count = 0;
        while (count < PROGRAM_BATCH && reading->done + count < reading->count && times[count] <= end)
            count++;
        run_at(it, reading->formulas, times, count);
        for (int point = 0; point < count; point++, reading->done++) {
            interpolate(it, reading, times[point], it->stages);
            for (int i = 0; i < reading->formula_count; i++) {
                size_t row = reading->done * reading->formula_count + i;
                reading->values[row] = program_output(reading->formulas->program, reading->first_formula + i)[point];
                add_response(it, reading->formulas, reading->first_formula + i, point, it->stages,
                             reading->columns + row * reading->stride);
            }
        }
    }
}

static void cross_stretch(Integration *it, double cell_start, double cell_end, double end) {
    double times[PROGRAM_BATCH], margin = INSIDE * (cell_end - cell_start);
    for (int point = 0; point <= 2 * it->steps; point++)
        times[point] = CLAMP(it->start + point * it->step / 2, cell_start + margin, cell_end - margin);
    run_at(it, &it->rates->slopes, times, 2 * it->steps + 1);
    differentiate(it, 0, it->at, it->slope);
    for (int step = 0; step < it->steps; step++) {
        if (it->is_stiff)
            implicit_step(it, step);
        else
            runge_kutta_step(it, step);
        differentiate(it, 2 * step + 2, it->at + (step + 1) * it->area, it->slope + (step + 1) * it->area);
    }
    for (int i = 0; i < it->reading_count; i++)
        take_reading(it, &it->readings[i], end);
    memcpy(it->at, it->at + it->steps * it->area, it->area * sizeof(double));
}

static double highest_on_curve(const Integration *it, int point, int state) {
    const PinnProblem *problem = it->problem;
    return it->curve[(point * problem->state_count + state) * problem->orders + problem->states[state].order];
}

// Looks at a cell before crossing it. Returns its fastest rate.
static double survey(const Integration *it, double start, double end) {
    double times[] = {start + 0.1 * (end - start), (start + end) / 2, start + 0.9 * (end - start)}, fastest = 0;
    const Jacobian *slopes = &it->rates->slopes;
    run_at(it, slopes, times, COUNT_OF(times));
    for (int point = 0; point < (int)COUNT_OF(times); point++)
        fastest = fmax(fastest, rates_fastest(it->rates, slopes, point, it->matrix));
    for (int state = 0; it->events.count > 0 && state < slopes->count; state++)
        it->stuck[state] =
            fabs(highest_on_curve(it, 1, state)) < STUCK * fabs(program_output(slopes->program, state)[1]);
    return fastest;
}

static void cross_cell(Integration *it, double start, double end, bool is_last) {
    double needed = ceil(survey(it, start, end) * (end - start) / it->turn);
    it->is_stiff = !(needed <= MOST_STEPS * LONGEST_TURN / it->turn);
    int steps = it->is_stiff ? STIFF_STEPS : (int)MAX(needed, LEAST_STEPS);
    it->step = (end - start) / steps;
    for (int first = 0; first < steps; first += STRETCH_STEPS) {
        it->start = start + first * it->step;
        it->steps = MIN(steps - first, STRETCH_STEPS);
        double reach = first + it->steps < steps ? it->start + it->steps * it->step : is_last ? INFINITY : end;
        cross_stretch(it, start, end, reach);
    }
    work_spend(it->tangent->work, 12.0 * steps * (double)it->area);
}

// Where the argument g of a `sign` passes zero, the event comes sooner by (g's response) / g', and so the slopes after
// it act for that much longer (the saltation matrix of Aizerman and Gantmakher, 1958).
static void cross_knot(const Integration *it, double knot, double before, double after) {
    double gap = NEAR_EVENT * before, times[] = {knot - 2 * gap, knot - gap, knot + NEAR_EVENT * after};
    int width = it->tangent->width;
    run_at(it, &it->events, times, COUNT_OF(times));
    for (int event = 0; event < it->events.count; event++) {
        const double *values = program_output(it->events.program, event);
        double change = values[1] - values[0], *sooner = it->stages;
        if (!(fabs(values[1]) < 3 * fabs(change)))
            continue;
        memset(sooner, 0, width * sizeof *sooner);
        add_response(it, &it->events, event, 1, it->at, sooner);
        for (int state = 0; state < it->problem->state_count; state++) {
            double jump = it->stuck[state] ? 0 : highest_on_curve(it, 2, state) - highest_on_curve(it, 1, state);
            for (int c = 0; c < width; c++)
                it->at[rates_top(it->rates, state) * width + c] += jump * sooner[c] * gap / change;
        }
        return;
    }
}

static bool compile_events(Integration *it, Arena *arena) {
    PinnProblem *problem = it->rates->problem;
    int nodes = problem->pool.count, count = 0;
    bool *parts = expressions_parts_of(&problem->pool, problem->residuals, problem->state_count, arena);
    Expression *arguments = ARENA_NEW(arena, Expression, nodes);
    for (int node = 0; node < nodes && !arena->failed; node++)
        if (parts[node] && problem->pool.nodes[node].operation == OP_SIGN)
            arguments[count++] = problem->pool.nodes[node].left;
    if (count == 0 || !rates_compile(it->rates, arguments, count, arena, &it->events))
        return !arena->failed && count == 0;
    pinn_set_parameters(problem, it->tangent->run, it->tangent->parameters, it->events.program);
    return true;
}

static void cross_run(Integration *it, double last) {
    const double *knots = it->tangent->curve->knots;
    size_t count = it->tangent->curve->knot_count;
    double before = 0;
    for (size_t cell = 0; cell + 1 < count; cell++) {
        double width = knots[cell + 1] - knots[cell];
        if (!(width > 0))
            continue;
        if (before > 0 && it->events.count > 0)
            cross_knot(it, knots[cell], before, width);
        bool is_last = knots[cell + 1] >= fmin(last, knots[count - 1]);
        cross_cell(it, knots[cell], knots[cell + 1], is_last);
        if (is_last)
            return;
        before = width;
    }
}

bool tangent_read(const Tangent *tangent, Reading *readings, int count) {
    Arena arena = {0};
    const PinnProblem *problem = tangent->rates->problem;
    size_t size = tangent->rates->size, area = size * tangent->width;
    Integration it = {
        .tangent = tangent,
        .rates = tangent->rates,
        .problem = problem,
        .readings = readings,
        .reading_count = count,
        .area = area,
        // A step loses turn^5 / 120 of phase, and a cell is about a radian for each of its two knots.
        .turn = fmin(LONGEST_TURN, pow(120 * PHASE_ERROR / (double)tangent->curve->knot_count, 0.25)),
        .curve = ARENA_NEW(&arena, double, PROGRAM_BATCH * problem->state_count * problem->orders),
        .sampled = ARENA_NEW(&arena, Sampled, 1),
        .stuck = ARENA_NEW(&arena, bool, problem->state_count),
        .at = ARENA_NEW(&arena, double, (STRETCH_STEPS + 1) * area),
        .slope = ARENA_NEW(&arena, double, (STRETCH_STEPS + 1) * area),
        .stages = ARENA_NEW(&arena, double, 4 * area),
        .matrix = ARENA_NEW(&arena, double, size *(size + 1)),
        .pivots = ARENA_NEW(&arena, lapack_int, size),
    };
    bool ok = !arena.failed && compile_events(&it, &arena);
    if (ok) {
        double last = -INFINITY;
        for (int i = 0; i < count; i++) {
            pinn_set_parameters(problem, tangent->run, tangent->parameters, readings[i].formulas->program);
            last = readings[i].count > 0 ? fmax(last, readings[i].times[readings[i].count - 1]) : last;
        }
        pinn_set_parameters(problem, tangent->run, tangent->parameters, tangent->rates->slopes.program);
        memcpy(it.at, tangent->start, area * sizeof(double));
        cross_run(&it, last);
    }
    arena_free(&arena);
    return ok;
}
