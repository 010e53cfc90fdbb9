#include "core/pinn/windows/cell.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/problem/evaluate.h"
#include "core/pinn/windows/chebyshev.h"
#include "core/pinn/windows/columns.h"

enum {
    NEWTON_ITERATIONS = 16,
    SLOW_NEWTON = 4, // from here on it must gain at every iteration, unless rounding is what holds it up
    LAST_POINT = CELL_POINTS - 1,
};

#define NOISE_MARGIN 8 // over a first-order bound on rounding
#define UNREFINED 1e-8 // a tolerance that one solve of a linear cell meets
#define KEPT_FACTORS                                                                                                   \
    0.1 // of the tolerance's root: after a smaller correction the matrix is as good as sensitivities need
#define POINT_SETTLED 1e-9 // the relative change in z that ends Newton's method in a cell of no width

void cell_init(Cell *cell, const System *system, int most_width, Arena *arena) {
    const PinnProblem *problem = system->problem;
    size_t switches = system->switches.switch_count, places = problem->state_count + switches;
    size_t freedom = system->freedom;
    *cell = (Cell){.system = system,
                   .first = ARENA_NEW(arena, double, freedom *most_width),
                   .last = ARENA_NEW(arena, double, freedom *most_width),
                   .sizes = ARENA_NEW(arena, double, freedom),
                   .modes = ARENA_NEW(arena, double, switches),
                   .sliding_place = ARENA_NEW(arena, int, switches),
                   .noise = ARENA_NEW(arena, double, problem->state_count),
                   .highest = ARENA_NEW(arena, Points, places),
                   .values = ARENA_NEW(arena, Points, problem->state_count * problem->orders),
                   .rows = ARENA_NEW(arena, double, places *CELL_POINTS *most_width),
                   .right = ARENA_NEW(arena, double, places *CELL_POINTS *most_width),
                   .correction = ARENA_NEW(arena, double, places *CELL_POINTS),
                   .taylor = ARENA_NEW(arena, double, freedom *CELL_POINTS *most_width)};
    banded_init(&cell->matrix, (int)places * CELL_POINTS, arena);
}

static int place_count(const Cell *cell) {
    return cell->system->problem->state_count + cell->sliding_count;
}

static const double *integral(const System *system, int times, int point) {
    return system->integrals + (times * CELL_POINTS + point) * CELL_POINTS;
}

static double *taylor_row(const Cell *cell, int component, int point) {
    return cell->taylor + (size_t)(component * CELL_POINTS + point) * cell->width;
}

// The end is taken from inside, so that an input that jumps there counts with the piece that the cell lies in.
static void expand_start(Cell *cell) {
    const System *system = cell->system;
    const double *points = basis()->points;
    double step = cell->end - cell->start;
    int width = cell->width;
    for (int point = 0; point < CELL_POINTS; point++)
        cell->times[point] = cell->start + step * points[point];
    cell->times[LAST_POINT] = system->problem->input_count ? nextafter(cell->end, cell->start) : cell->end;
    for (int component = 0; component < system->freedom; component++) {
        int top = cell_top_component(cell, system->state_of[component]);
        for (int point = 0; point < CELL_POINTS; point++) {
            double *row = taylor_row(cell, component, point), factor = 1;
            columns_scale(row, 1, cell->first + component * width, width);
            for (int above = 1; component + above <= top; above++) {
                factor *= step * points[point] / above;
                columns_add(row, factor, cell->first + (component + above) * width, width);
            }
        }
    }
}

static void integrate_highest(Cell *cell) {
    const System *system = cell->system;
    for (int state = 0; state < system->problem->state_count; state++) {
        int highest = system->problem->states[state].order;
        const double *z = cell->highest[system->place[state]];
        double power = 1;
        memcpy(cell_values(cell, state, highest), z, sizeof(Points));
        for (int order = highest - 1; order >= 0; order--) {
            double *values = cell_values(cell, state, order);
            power *= cell->end - cell->start;
            for (int point = 0; point < CELL_POINTS; point++) {
                const double *weights = integral(system, highest - order, point);
                double sum = 0;
                for (int k = 0; k < CELL_POINTS; k++)
                    sum += weights[k] * z[k];
                values[point] = *taylor_row(cell, system->first_component[state] + order, point) + power * sum;
            }
        }
    }
}

static void run_at_times(const Cell *cell, Program *program) {
    const PinnProblem *problem = cell->system->problem;
    int count, first_mode = mode_variable(problem, 0);
    const int *variables = program_variables(program, &count);
    for (int i = 0; i < count; i++) {
        int variable = variables[i], index = variable - first_mode;
        if (range_holds(pinn_state_variables(problem), variable))
            memcpy(program_input(program, variable), cell->values[variable - 1], sizeof(Points));
        else if (index >= 0 && cell->sliding_place[index] != PINN_NONE)
            memcpy(program_input(program, variable), cell->highest[cell->sliding_place[index]], sizeof(Points));
        else if (index >= 0)
            program_set(program, variable, cell->modes[index]);
    }
    program_run(program, CELL_POINTS);
}

void cell_run(const Cell *cell, Program *program) {
    pinn_set_times(cell->system->problem, cell->run, cell->times, CELL_POINTS, program);
    run_at_times(cell, program);
}

// The formula whose rows stand at a place: an equation, or dg/dt of a switch that slides.
static int formula_at(const Cell *cell, int place) {
    int states = cell->system->problem->state_count, index = 0;
    if (place < states)
        return cell->system->row_order[place];
    while (cell->sliding_place[index] != place)
        index++;
    return states + index;
}

// How a variable follows from the unknowns: as the `times`-fold integral of those at `place`.
typedef struct {
    int place, times;
    double size; // of those unknowns, times the step
} Source;

static Source source_of(const Cell *cell, int variable) {
    const PinnProblem *problem = cell->system->problem;
    int state, order, index = variable - mode_variable(problem, 0);
    if (state_of_variable(problem, variable, &state, &order))
        return (Source){.place = cell->system->place[state],
                        .times = problem->states[state].order - order,
                        .size = cell->sizes[cell_top_component(cell, state)]};
    return (Source){.place = index >= 0 ? cell->sliding_place[index] : PINN_NONE};
}

// A partial derivative that does not exist, as of sqrt(x) at 0, counts as zero.
static double slope_at(const Partial *partial, int point) {
    return isfinite(partial->values[point]) ? partial->values[point] : 0;
}

static double step_power(const Cell *cell, int times) {
    double power = 1;
    for (int i = 0; i < times; i++)
        power *= cell->end - cell->start;
    return power;
}

static void assemble_place(Cell *cell, int place) {
    const Jacobian *jacobian = &cell->system->equations;
    int formula = formula_at(cell, place), low = place, high = place;
    const Partial *first = jacobian->partials + jacobian->first[formula];
    const Partial *end = jacobian->partials + jacobian->first[formula + 1];
    double magnitude = 0, *rows[CELL_POINTS];
    for (const Partial *partial = first; partial < end; partial++) {
        Source source = source_of(cell, partial->variable);
        if (source.place == PINN_NONE)
            continue;
        low = MIN(low, source.place);
        high = MAX(high, source.place);
        magnitude += fabs(slope_at(partial, LAST_POINT) * step_power(cell, source.times)) * source.size;
    }
    for (int point = 0; point < CELL_POINTS; point++)
        rows[point] = banded_start_row(&cell->matrix, place * CELL_POINTS + point, low * CELL_POINTS,
                                       (high + 1) * CELL_POINTS, isnormal(magnitude) ? magnitude : 1);
    for (const Partial *partial = first; partial < end; partial++) {
        Source source = source_of(cell, partial->variable);
        double power = step_power(cell, source.times);
        for (int point = 0; point < CELL_POINTS && source.place != PINN_NONE; point++) {
            double *block = rows[point] + source.place * CELL_POINTS;
            if (source.times == 0)
                block[point] += slope_at(partial, point);
            else
                columns_add(block, slope_at(partial, point) * power, integral(cell->system, source.times, point),
                            CELL_POINTS);
        }
    }
}

static bool factor(Cell *cell) {
    cell->matrix.size = place_count(cell) * CELL_POINTS;
    for (int place = 0; place < place_count(cell); place++)
        assemble_place(cell, place);
    bool factored = banded_factor(&cell->matrix);
    cell->work += 0.4 * cell->matrix.operations + 40 * cell->matrix.size;
    return factored;
}

static bool gather_residuals(Cell *cell) {
    double sum = 0;
    for (int place = 0; place < place_count(cell); place++) {
        const double *residuals = program_output(cell->system->equations.program, formula_at(cell, place));
        for (int point = 0; point < CELL_POINTS; point++)
            sum += cell->right[place * CELL_POINTS + point] = residuals[point];
    }
    return isfinite(sum);
}

static double largest(const double *values) {
    double size = 0;
    for (int point = 0; point < CELL_POINTS; point++)
        size = fabs(values[point]) <= size ? size : fabs(values[point]);
    return size;
}

// The bound on each equation's rounding, with alternating signs, goes through the same solve as a residual.
void cell_measure_noise(Cell *cell) {
    const System *system = cell->system;
    int states = system->problem->state_count;
    cell_run(cell, system->rounding);
    for (int place = 0; place < place_count(cell); place++)
        for (int point = 0; point < CELL_POINTS; point++) {
            double bound = place < states ? program_output(system->rounding, formula_at(cell, place))[point] : 0;
            cell->right[place * CELL_POINTS + point] = isfinite(bound) ? (point % 2 ? bound : -bound) : 0;
        }
    banded_solve(&cell->matrix, cell->right, 1, cell->correction);
    for (int state = 0; state < states; state++)
        cell->noise[state] =
            NOISE_MARGIN * DBL_EPSILON * largest(cell->correction + system->place[state] * CELL_POINTS);
}

// Applies Newton's correction, and returns its size over what is allowed.
static double correct(Cell *cell) {
    const System *system = cell->system;
    banded_solve(&cell->matrix, cell->right, 1, cell->correction);
    columns_add(cell->highest[0], -1, cell->correction, cell->matrix.size);
    double worst = 0, step = fabs(cell->end - cell->start);
    for (int state = 0; state < system->problem->state_count; state++) {
        int place = system->place[state];
        double allowed = cell->noise[state] + DBL_MIN +
                         (step > 0 ? cell->tolerance * (cell->sizes[cell_top_component(cell, state)] / step +
                                                        largest(cell->highest[place]))
                                   : POINT_SETTLED * largest(cell->highest[place]));
        double share = largest(cell->correction + place * CELL_POINTS) / allowed;
        worst = share <= worst ? worst : share;
    }
    return worst;
}

CellOutcome cell_solve(Cell *cell) {
    const System *system = cell->system;
    bool linear = system->linear && cell->sliding_count == 0;
    double last_change = INFINITY;
    expand_start(cell);
    integrate_highest(cell);
    pinn_set_times(system->problem, cell->run, cell->times, CELL_POINTS, system->equations.program);
    for (int iteration = 0; iteration < NEWTON_ITERATIONS; iteration++) {
        run_at_times(cell, system->equations.program);
        cell->work += 100 + 30 * system->equations.first[system->problem->state_count];
        if (!gather_residuals(cell))
            return CELL_NOT_FINITE;
        if (linear && iteration > 0 && cell->tolerance >= UNREFINED) // that run was only for the sensitivities
            return CELL_SOLVED;
        bool is_factored = iteration > 0 && (linear || last_change * sqrt(cell->tolerance) < KEPT_FACTORS);
        if (!is_factored && !factor(cell))
            return CELL_DIVERGED;
        double change = correct(cell);
        integrate_highest(cell);
        if (!isfinite(change))
            return CELL_DIVERGED;
        if (change <= 1 || (linear && iteration > 0))
            return CELL_SOLVED;
        if (iteration == SLOW_NEWTON)
            cell_measure_noise(cell);
        if (iteration > SLOW_NEWTON && change >= last_change)
            return CELL_DIVERGED;
        last_change = change;
    }
    return CELL_DIVERGED;
}

// The change in the formulas at fixed z: -(F_y Y + F_p).
static void assemble_sensitivities(Cell *cell, int place) {
    const System *system = cell->system;
    const PinnProblem *problem = system->problem;
    int formula = formula_at(cell, place), width = cell->width;
    double *right = cell->right + (size_t)place * CELL_POINTS * width;
    memset(right, 0, sizeof(Points) * width);
    for (int i = system->equations.first[formula]; i < system->equations.first[formula + 1]; i++) {
        const Partial *partial = &system->equations.partials[i];
        int state, order;
        if (state_of_variable(problem, partial->variable, &state, &order)) {
            for (int point = 0; point < CELL_POINTS && order < problem->states[state].order; point++)
                columns_add(right + point * width, -slope_at(partial, point),
                            taylor_row(cell, system->first_component[state] + order, point), width);
        } else if (partial->variable < mode_variable(problem, 0)) {
            int column = cell->unknown_column + system->column[partial->variable - pinn_unknown_variable(problem, 0)];
            for (int point = 0; point < CELL_POINTS; point++)
                right[point * width + column] -= slope_at(partial, point);
        }
    }
}

void cell_differentiate(Cell *cell) {
    const System *system = cell->system;
    int width = cell->width, size = cell->matrix.size;
    if (cell->unknown_column) {
        for (int place = 0; place < place_count(cell); place++)
            assemble_sensitivities(cell, place);
        banded_solve(&cell->matrix, cell->right, width, cell->rows);
        cell->work += width * (2 * sqrt(cell->matrix.operations * size) + 10 * size);
    } else {
        memset(cell->rows, 0, sizeof(double) * size * width);
    }
    for (int row = 0; row < size; row++)
        cell->rows[row * width] = cell->highest[row / CELL_POINTS][row % CELL_POINTS];
    for (int component = 0; component < system->freedom; component++) {
        int state = system->state_of[component], times = cell_top_component(cell, state) - component + 1;
        double *last = cell->last + component * width;
        columns_combine(last, integral(system, times, LAST_POINT),
                        cell->rows + (size_t)system->place[state] * CELL_POINTS * width, CELL_POINTS, width);
        columns_scale(last, step_power(cell, times), last, width);
        columns_add(last, 1, taylor_row(cell, component, LAST_POINT), width);
    }
}

static void differentiate_series(double *terms, int count, int width, double rate) {
    for (int i = 0; i < width; i++) {
        double series[CELL_POINTS];
        for (int n = 0; n < count; n++)
            series[n] = terms[n * width + i];
        chebyshev_differentiate(series, count, rate);
        for (int n = 0; n < count; n++)
            terms[n * width + i] = series[n];
    }
}

int cell_series(const Cell *cell, int state, int order, double *terms) {
    const System *system = cell->system;
    const Basis *tables = basis();
    int width = cell->width, highest = system->problem->states[state].order, count = CELL_POINTS;
    const double *rows = cell->rows + (size_t)system->place[state] * CELL_POINTS * width;
    double half_step = (cell->end - cell->start) / 2;
    for (int n = 0; n < CELL_POINTS; n++)
        columns_combine(terms + n * width, tables->to_terms[n], rows, CELL_POINTS, width);
    for (int have = highest; have > order; have--)
        integrate_series(terms, count++, width, half_step,
                         cell->first + (system->first_component[state] + have - 1) * width);
    for (int have = highest; have < order; have++)
        differentiate_series(terms, count, width, 1 / half_step);
    return count;
}
