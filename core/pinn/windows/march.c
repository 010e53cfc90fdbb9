#include "core/pinn/windows/march.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/windows/chebyshev.h"
#include "core/pinn/windows/columns.h"
#include "core/pinn/windows/events.h"

enum { MOST_TRIES = 400, MOST_CROSSINGS = 64, LANDING_ITERATIONS = 5 }; // for one cell
enum {
    SPANNED_ROWS = 4, // of an input: there is still a collocation point between any two
    NARROW_CELLS = 8, // that span one row each, after a wider one has failed
};
#define SPANNING_TOLERANCE 1e-7 // and looser

#define FLOOR_SHARE 1e-3       // of its size at the start: below this, a component's error counts against that much
#define TAIL_TO_ERROR 16       // integrating the last term of z divides it by about this
#define SENSITIVITY_SLACK 0.1  // sensitivities are resolved to this times the root of the tolerance
#define MOST_ROUNDING 1e-4     // of a component: more than this is no excuse, but a singularity
#define SAFETY 0.85            // of the step that would just meet the tolerance
#define MOST_GROWTH 4          // of a step over the last
#define MOST_SHRINKING 0.1     // after an error that is too large
#define FAILURE_SHRINKING 0.25 // after Newton's method failed
#define STRETCH 1.1            // a step this close to a stop goes all the way
#define LARGEST_VALUE 1e150
#define SMALLEST_VALUE 1e-280
#define UNBOUNDED_GROWTH 1e6 // a march that fails after a state grew this much has blown up
#define MOST_LANDING 0.1     // of a cell: the largest correction toward a switch

void marcher_init(Marcher *marcher, const System *system, int most_width, Work *work, Arena *arena) {
    *marcher = (Marcher){.work = work,
                         .floors = ARENA_NEW(arena, double, system->freedom),
                         .lows = ARENA_NEW(arena, double, system->freedom),
                         .highs = ARENA_NEW(arena, double, system->freedom),
                         .peaks = ARENA_NEW(arena, double, most_width),
                         .guess = ARENA_NEW(arena, double, system->problem->state_count),
                         .scratch = ARENA_NEW(arena, double, system->freedom + 3 * most_width),
                         .input_rows = ARENA_NEW(arena, size_t, system->problem->input_count)};
    cell_init(&marcher->cell, system, most_width, arena);
}

static double direction(const Marcher *marcher) {
    return marcher->plan.end < marcher->plan.start ? -1 : 1;
}

void march_begin(Marcher *marcher, const MarchPlan *plan) {
    Cell *cell = &marcher->cell;
    const PinnProblem *problem = cell->system->problem;
    marcher->plan = *plan;
    marcher->status = MARCH_GOING;
    marcher->time = cell->start = plan->start;
    marcher->step = plan->first_step;
    marcher->crossing = PINN_NONE;
    marcher->has_cell = false;
    marcher->narrow_cells = 0;
    cell->run = plan->run;
    cell->width = plan->width;
    cell->unknown_column = plan->unknown_column;
    cell->tolerance = plan->tolerance;
    for (int i = 0; i < cell->system->freedom; i++) {
        double value = marcher->lows[i] = marcher->highs[i] = cell->first[i * plan->width];
        cell->sizes[i] = marcher->floors[i] =
            FLOOR_SHARE * (isnormal(value) ? fmin(fabs(value), plan->sizes[i]) : plan->sizes[i]);
    }
    for (int i = 0; i < problem->input_count; i++) {
        const PinnInput *input = &problem->runs[plan->run].inputs[i];
        marcher->input_rows[i] = input->count > 1 ? find_interval(input->times, input->count, plan->start) : 0;
    }
    memset(marcher->peaks, 0, sizeof(double) * plan->width);
    memset(marcher->guess, 0, sizeof(double) * problem->state_count);
    memset(cell->noise, 0, sizeof(double) * problem->state_count);
    memset(cell->highest, 0, sizeof(Points) * problem->state_count);
    events_begin(cell, direction(marcher));
}

// How many rows of an input a cell may span. A spline is so nearly one polynomial that a loose tolerance allows a few,
// unless such a cell has just failed.
static size_t rows_spanned(const Marcher *marcher, const PinnInput *input) {
    bool is_loose = marcher->plan.tolerance >= SPANNING_TOLERANCE && marcher->narrow_cells == 0;
    return is_loose && input->between == PINN_SMOOTH ? SPANNED_ROWS : 1;
}

// The plan's end, or a row at which an input changes from one polynomial to another. Notes whether others come before.
static double next_stop(Marcher *marcher, bool *spans_rows) {
    const PinnProblem *problem = marcher->cell.system->problem;
    double stop = marcher->plan.end, sign = direction(marcher), least = 16 * DBL_EPSILON * fabs(marcher->time);
    size_t onward = sign > 0 ? 1 : SIZE_MAX;
    *spans_rows = false;
    for (int i = 0; i < problem->input_count; i++) {
        const PinnInput *input = &problem->runs[marcher->plan.run].inputs[i];
        size_t *next = &marcher->input_rows[i];
        while (*next < input->count && (sign * (input->times[*next] - marcher->time) <= least ||
                                        (input->between != PINN_SMOOTH && !pinn_input_breaks_at(input, *next))))
            *next += onward;
        size_t row = *next;
        for (size_t rows = 1;
             rows < rows_spanned(marcher, input) && row < input->count && row + onward < input->count &&
             fabs(input->times[row + onward] - marcher->time) <= marcher->step;
             rows++)
            row += onward;
        *spans_rows |= row != *next;
        if (row < input->count && sign * (stop - input->times[row]) > least)
            stop = input->times[row];
    }
    return stop;
}

// A component counts by its size in the cell, or by its range so far if that is less, as under a large offset.
static void measure_sizes(Marcher *marcher, bool is_kept) {
    Cell *cell = &marcher->cell;
    const System *system = cell->system;
    for (int i = 0; i < system->freedom; i++) {
        int state = system->state_of[i];
        const double *values = cell_values(cell, state, i - system->first_component[state]);
        double low = cell->first[i * cell->width], high = low;
        for (int point = 0; point < CELL_POINTS; point++) {
            low = MIN(low, values[point]);
            high = MAX(high, values[point]);
        }
        double size = MAX(-low, high);
        low = MIN(low, marcher->lows[i]);
        high = MAX(high, marcher->highs[i]);
        bool has_risen = marcher->plan.follows_decay && MAX(-marcher->lows[i], marcher->highs[i]) > marcher->floors[i];
        cell->sizes[i] =
            MIN(size, high - low) + (has_risen ? fmin(marcher->floors[i], SMALLEST_VALUE + size) : marcher->floors[i]);
        if (is_kept) {
            marcher->lows[i] = low;
            marcher->highs[i] = high;
        }
    }
}

// The last term of z can vanish by symmetry, so the one before counts a little.
static double tail_error(const Cell *cell, double last, double before) {
    return fabs(cell->end - cell->start) * (fabs(last) + 0.1 * fabs(before)) / TAIL_TO_ERROR;
}

// Over what is allowed. `noisy`: whether rounding makes up much of that.
static double value_error(const Marcher *marcher, bool *noisy) {
    const Cell *cell = &marcher->cell;
    const Basis *tables = basis();
    double worst = 0;
    for (int state = 0; state < cell->system->problem->state_count; state++) {
        const double *z = cell->highest[cell->system->place[state]];
        double last = 0, before = 0, allowed = cell->tolerance * cell->sizes[cell_top_component(cell, state)];
        for (int point = 0; point < CELL_POINTS; point++) {
            last += tables->to_terms[CELL_POINTS - 1][point] * z[point];
            before += tables->to_terms[CELL_POINTS - 2][point] * z[point];
        }
        double most = MOST_ROUNDING * (allowed / cell->tolerance + marcher->floors[cell_top_component(cell, state)]);
        double rounding = fmin(tail_error(cell, cell->noise[state], 0), most);
        *noisy |= rounding > allowed / 10;
        worst = fmax(worst, tail_error(cell, last, before) / (allowed + rounding + DBL_MIN));
    }
    return worst;
}

// A solution at rest says nothing of the steps that its neighbours need, so the sensitivities have a say.
static double sensitivity_error(Marcher *marcher) {
    const Cell *cell = &marcher->cell;
    const System *system = cell->system;
    const Basis *tables = basis();
    int width = cell->width;
    double *last = marcher->scratch, *before = last + width, *errors = before + width, worst = 0;
    memset(errors, 0, sizeof(double) * width);
    for (int state = 0; state < system->problem->state_count; state++) {
        const double *rows = cell->rows + (size_t)system->place[state] * CELL_POINTS * width;
        int top = cell_top_component(cell, state);
        columns_combine(last, tables->to_terms[CELL_POINTS - 1], rows, CELL_POINTS, width);
        columns_combine(before, tables->to_terms[CELL_POINTS - 2], rows, CELL_POINTS, width);
        double unit = 1 / (marcher->plan.sizes[top] + cell->sizes[top]);
        for (int i = 1; i < width; i++) {
            double error = tail_error(cell, last[i], before[i]) * unit;
            errors[i] = MAX(errors[i], error);
        }
    }
    memcpy(last, marcher->peaks, sizeof(double) * width);
    for (int component = 0; component < system->freedom; component++) {
        double unit = 1 / (marcher->plan.sizes[component] + cell->sizes[component]);
        for (int i = 1; i < width; i++) {
            double size = (fabs(cell->first[component * width + i]) + fabs(cell->last[component * width + i])) * unit;
            last[i] = MAX(last[i], size);
        }
    }
    // A sensitivity to an unknown rises from nothing, and follows the solution, which has had its say.
    for (int i = 1; i < cell->unknown_column; i++)
        worst = fmax(worst, errors[i] / (last[i] + DBL_MIN));
    worst /= SENSITIVITY_SLACK * sqrt(cell->tolerance);
    if (worst <= 1)
        memcpy(marcher->peaks, last, sizeof(double) * width);
    return worst;
}

static double step_factor(double error) {
    double factor = SAFETY / sqrt(sqrt(sqrt(error))); // the error goes as the step to the eighth
    return factor >= MOST_SHRINKING ? MIN(factor, MOST_GROWTH) : MOST_SHRINKING;
}

static CellOutcome solve_to(Marcher *marcher, double end) {
    Cell *cell = &marcher->cell;
    const System *system = cell->system;
    cell->end = end;
    for (int state = 0; state < system->problem->state_count; state++)
        for (int point = 0; point < CELL_POINTS; point++)
            cell->highest[system->place[state]][point] = marcher->guess[state];
    memset(cell->highest + system->problem->state_count, 0, sizeof(Points) * cell->sliding_count);
    return cell_solve(cell);
}

static double error_of_values(Marcher *marcher) {
    bool noisy = false;
    measure_sizes(marcher, false);
    double error = value_error(marcher, &noisy);
    if (error <= 1 && !noisy)
        return error;
    cell_measure_noise(&marcher->cell);
    return value_error(marcher, &noisy);
}

// Moves the cell's end onto a switch, by Newton's method.
static CellOutcome land(Marcher *marcher, Event event) {
    Cell *cell = &marcher->cell;
    double limit = cell->end, end = cell->start + event.share * (limit - cell->start);
    for (int i = 0;; i++) {
        CellOutcome outcome = solve_to(marcher, end);
        double miss = outcome == CELL_SOLVED ? events_miss(cell, event.index) : 0;
        double better = end + miss * (end - cell->start);
        if (i == LANDING_ITERATIONS || !(fabs(miss) < MOST_LANDING) || fabs(miss) < cell->tolerance / 100 ||
            better == end || direction(marcher) * (better - limit) > 0)
            return outcome;
        end = better;
    }
}

static MarchStatus explain_failure(const Marcher *marcher, CellOutcome outcome) {
    const System *system = marcher->cell.system;
    for (int state = 0; state < system->problem->state_count; state++) {
        int i = system->first_component[state];
        if (fabs(marcher->cell.first[i * marcher->cell.width]) >
            UNBOUNDED_GROWTH * fmax(marcher->plan.sizes[i], marcher->floors[i] / FLOOR_SHARE))
            return MARCH_UNBOUNDED;
    }
    return outcome == CELL_NOT_FINITE ? MARCH_NOT_FINITE : MARCH_SINGULAR;
}

// Tries widths until one meets the tolerance and holds no switch. `fresh` is a switch that changed at its start.
static MarchStatus find_cell(Marcher *marcher, int fresh) {
    Cell *cell = &marcher->cell;
    bool spans_rows;
    double stop = next_stop(marcher, &spans_rows), room = fabs(stop - cell->start), sign = direction(marcher);
    double least = fmax(8 * DBL_EPSILON * fabs(cell->start), DBL_MIN / DBL_EPSILON);
    CellOutcome failure = CELL_DIVERGED;
    for (int tries = 0, crossings = 0; tries < MOST_TRIES && marcher->step >= fmin(least, room); tries++) {
        CellOutcome outcome =
            solve_to(marcher, room < STRETCH * marcher->step ? stop : cell->start + sign * marcher->step);
        double step = fabs(cell->end - cell->start), error = outcome == CELL_SOLVED ? error_of_values(marcher) : NAN;
        if (!(error <= 1) && spans_rows) {
            marcher->narrow_cells = NARROW_CELLS;
            stop = next_stop(marcher, &spans_rows);
            room = fabs(stop - cell->start);
            continue;
        }
        if (!(error <= 1)) {
            failure = outcome == CELL_SOLVED ? failure : outcome;
            marcher->step = step * (outcome == CELL_SOLVED ? step_factor(error) : FAILURE_SHRINKING);
            continue;
        }
        Event event = events_find(cell, fresh);
        if (event.index != PINN_NONE && event.share * step <= fmax(least, 16 * DBL_EPSILON * step)) {
            if (++crossings > MOST_CROSSINGS + cell->system->switches.switch_count)
                return MARCH_CHATTERS;
            events_cross(cell, fresh = event.index, sign, marcher->scratch);
            continue;
        }
        if (event.share < 1 && (event.index == PINN_NONE || land(marcher, event) != CELL_SOLVED)) {
            marcher->step = step * fmin(event.share, 1 / (STRETCH * STRETCH));
            continue;
        }
        cell_differentiate(cell);
        error = fmax(error, cell->unknown_column > 1 ? sensitivity_error(marcher) : 0);
        bool is_full = step >= marcher->step / STRETCH;
        marcher->step =
            is_full || error > 1 ? step * step_factor(error) : fmax(marcher->step, step * step_factor(error));
        marcher->crossing = event.index;
        if (error <= 1)
            return MARCH_GOING;
    }
    return explain_failure(marcher, failure);
}

// Makes the last cell's end the start. Returns the switch that changed there, or PINN_NONE.
static int leave_cell(Marcher *marcher) {
    Cell *cell = &marcher->cell;
    const System *system = cell->system;
    memcpy(cell->first, cell->last, sizeof(double) * system->freedom * cell->width);
    cell->start = cell->end;
    for (int state = 0; state < system->problem->state_count; state++)
        marcher->guess[state] = cell->highest[system->place[state]][CELL_POINTS - 1];
    if (marcher->crossing != PINN_NONE)
        events_cross(cell, marcher->crossing, direction(marcher), marcher->scratch);
    return marcher->crossing;
}

static bool is_bounded(const Cell *cell) {
    for (int i = 0; i < cell->system->freedom; i++)
        if (!(fabs(cell->last[i * cell->width]) < LARGEST_VALUE))
            return false;
    return true;
}

static MarchStatus advance(Marcher *marcher) {
    Cell *cell = &marcher->cell;
    if (marcher->time == marcher->plan.end)
        return MARCH_ARRIVED;
    if (marcher->cells_left == 0)
        return MARCH_TOO_MANY_CELLS;
    marcher->cells_left--;
    marcher->narrow_cells -= marcher->narrow_cells > 0;
    MarchStatus status = find_cell(marcher, marcher->has_cell ? leave_cell(marcher) : PINN_NONE);
    if (status != MARCH_GOING)
        return status;
    if (!is_bounded(cell))
        return MARCH_UNBOUNDED;
    measure_sizes(marcher, true);
    marcher->has_cell = true;
    marcher->time = cell->end;
    return MARCH_GOING;
}

bool march_next(Marcher *marcher) {
    double before = marcher->cell.work;
    if (marcher->status == MARCH_GOING)
        marcher->status = advance(marcher);
    if (!work_spend(marcher->work, marcher->cell.work - before) && marcher->status == MARCH_GOING)
        marcher->status = MARCH_CUT_SHORT;
    return marcher->status == MARCH_GOING;
}
