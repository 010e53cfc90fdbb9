#include "core/pinn/windows/events.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "core/pinn/windows/chebyshev.h"
#include "core/pinn/windows/columns.h"

#define RESOLVED_TAIL 1e-3 // of its range: a watched function with more in its last terms could hide a turn
#define PULSE_ZONE 25      // beyond this argument, exp, tanh and 1/cosh are flat to rounding
#define SHORTEST_CUT 1e-6  // of a cell, before a pulse
#define NO_CUT 0.98

static const Event NO_EVENT = {.share = 1, .index = PINN_NONE}, HALVED = {.share = 0.5, .index = PINN_NONE};

static double tail_of(const Points terms) {
    return fabs(terms[CELL_POINTS - 1]) + fabs(terms[CELL_POINTS - 2]);
}

static bool is_sliding(const Cell *cell, int index) {
    return cell->sliding_place[index] != PINN_NONE;
}

// What must stay positive for the mode to hold: m g, or while it slides, the room that m has on one side.
static void margin_of(const Cell *cell, int index, double side, Points terms) {
    bool sliding = is_sliding(cell, index);
    basis_interpolate(sliding ? cell->highest[cell->sliding_place[index]]
                              : program_output(cell->system->watched.program, index),
                      terms);
    columns_scale(terms, sliding ? -side : side, terms, CELL_POINTS);
    terms[0] += sliding;
}

static Event find_switch(const Cell *cell, int index, double side, bool is_fresh) {
    Points terms;
    margin_of(cell, index, side, terms);
    double reach = chebyshev_reach(terms, CELL_POINTS), tail = tail_of(terms);
    double rounding = 64 * DBL_EPSILON * (fabs(terms[0]) + reach), step = fabs(cell->end - cell->start);
    if (tail > RESOLVED_TAIL * reach + rounding && terms[0] < 2 * reach &&
        step > 1e6 * DBL_EPSILON * fabs(cell->start) && !is_sliding(cell, index) && cell->sliding_count == 0)
        return HALVED;
    double slack = 2 * tail + rounding + (is_fresh ? fmax(0, -chebyshev_value(terms, CELL_POINTS, -1)) : 0);
    double u = chebyshev_first_fall(terms, CELL_POINTS, 0, slack);
    return isnan(u) ? NO_EVENT : (Event){.share = (u + 1) / 2, .index = index};
}

// A cell stops where the argument enters the zone, and inside it lets the argument change by twice the zone.
static Event find_pulse(const double *values) {
    Points terms;
    basis_interpolate(values, terms);
    double reach = chebyshev_reach(terms, CELL_POINTS), start = chebyshev_value(terms, CELL_POINTS, -1), u = NAN;
    if (!(reach > PULSE_ZONE && fabs(terms[0]) < 2 * reach + PULSE_ZONE))
        return NO_EVENT;
    if (tail_of(terms) > 1 + 64 * DBL_EPSILON * reach)
        return HALVED;
    for (int side = 0; side < 2; side++) {
        if (fabs(start) <= 1.5 * PULSE_ZONE)
            u = fmin(u, chebyshev_first_fall(terms, CELL_POINTS, start - 2 * PULSE_ZONE, 0));
        else if (start > 0)
            u = chebyshev_first_fall(terms, CELL_POINTS, PULSE_ZONE, 0);
        columns_scale(terms, -1, terms, CELL_POINTS);
        start = -start;
    }
    return (u + 1) / 2 < NO_CUT ? (Event){.share = fmax((u + 1) / 2, SHORTEST_CUT), .index = PINN_NONE} : NO_EVENT;
}

// Stops short of a divisor's zero, so that a march ends there. A fit could otherwise feed on what lies beyond a pole.
static Event find_pole(const double *values) {
    for (int point = 1; point < CELL_POINTS; point++)
        if (values[point] * values[0] <= 0)
            return (Event){.share = basis()->points[point - 1], .index = PINN_NONE};
    Points terms;
    basis_interpolate(values, terms);
    double start = chebyshev_value(terms, CELL_POINTS, -1);
    bool is_early = start * values[0] < 0 && fabs(start) > tail_of(terms) + 64 * DBL_EPSILON * fabs(terms[0]);
    return is_early ? (Event){.share = basis()->points[0], .index = PINN_NONE} : NO_EVENT;
}

static Event earlier(Event a, Event b) {
    return b.share < a.share ? b : a;
}

Event events_find(const Cell *cell, int fresh) {
    const System *system = cell->system;
    Event event = NO_EVENT;
    if (system->watched.count > 0)
        cell_run(cell, system->watched.program);
    for (int i = 0; i < system->switches.switch_count; i++)
        for (int side = -1; side <= 1; side += 2)
            if (is_sliding(cell, i) || cell->modes[i] != -side)
                event = earlier(event, find_switch(cell, i, side, i == fresh));
    for (int i = system->switches.switch_count; i < system->watched.count; i++) {
        const double *values = program_output(system->watched.program, i);
        event = earlier(event, i < system->watched.count - system->switches.pole_count ? find_pulse(values)
                                                                                       : find_pole(values));
    }
    return event;
}

static double last_mode(const Cell *cell, int index) {
    return copysign(1, cell->highest[cell->sliding_place[index]][CELL_POINTS - 1]);
}

double events_miss(const Cell *cell, int index) {
    Points terms;
    cell_run(cell, cell->system->watched.program);
    margin_of(cell, index, is_sliding(cell, index) ? last_mode(cell, index) : 1, terms);
    double value = chebyshev_value(terms, CELL_POINTS, 1);
    chebyshev_differentiate(terms, CELL_POINTS, 2);
    return -value / chebyshev_value(terms, CELL_POINTS, 1);
}

static void set_mode(Cell *cell, int index, double mode, bool slides) {
    const System *system = cell->system;
    cell->modes[index] = mode;
    cell->sliding_place[index] = slides ? 0 : PINN_NONE;
    cell->sliding_count = 0;
    for (int i = 0; i < system->switches.switch_count; i++)
        if (is_sliding(cell, i)) {
            cell->sliding_place[i] = system->problem->state_count + cell->sliding_count++;
            memset(cell->highest[cell->sliding_place[i]], 0, sizeof(Points));
        }
}

// Solves for the highest derivatives at the start, and returns dg/dt there.
static double rate_at_start(Cell *cell, int index) {
    const System *system = cell->system;
    cell->end = cell->start;
    if (cell_solve(cell) != CELL_SOLVED)
        memset(cell->highest, 0, sizeof(Points) * (system->problem->state_count + cell->sliding_count));
    cell_run(cell, system->equations.program);
    return program_output(system->equations.program, system->problem->state_count + index)[0];
}

// From g = 0, takes the mode that carries g away to its own side, `preferred` first. If each pushes g back, it slides.
static void choose_mode(Cell *cell, int index, double preferred, double direction) {
    double pushes[2];
    for (int i = 0; i < 2; i++) {
        double mode = i ? -preferred : preferred;
        set_mode(cell, index, mode, false);
        pushes[i] = rate_at_start(cell, index) * direction * mode;
        if (pushes[i] > 0)
            return;
    }
    set_mode(cell, index, 0, cell->system->switches.jumps[index] && pushes[0] + pushes[1] < 0);
    rate_at_start(cell, index);
}

void events_begin(Cell *cell, double direction) {
    const System *system = cell->system;
    int count = system->switches.switch_count;
    for (int i = 0; i < count; i++)
        set_mode(cell, i, 0, false);
    if (count > 0)
        rate_at_start(cell, 0);
    for (int i = 0; i < count; i++) { // in order, since a later one may hold an earlier one's mode
        cell_run(cell, system->watched.program);
        cell->modes[i] = operation_apply(OP_SIGN, program_output(system->watched.program, i)[0], 0);
    }
    for (int i = 0; i < count; i++)
        if (cell->modes[i] == 0)
            choose_mode(cell, i, 1, direction);
}

// The sensitivities of g at the start.
static void differentiate_switch(const Cell *cell, int index, double *row) {
    const System *system = cell->system;
    const PinnProblem *problem = system->problem;
    memset(row, 0, sizeof(double) * cell->width);
    cell_run(cell, system->watched.program);
    for (int i = system->watched.first[index]; i < system->watched.first[index + 1]; i++) {
        const Partial *partial = &system->watched.partials[i];
        int state, order, unknown = partial->variable - pinn_unknown_variable(problem, 0);
        if (state_of_variable(problem, partial->variable, &state, &order))
            columns_add(row, partial->values[0], cell->first + (system->first_component[state] + order) * cell->width,
                        cell->width);
        else if (unknown < problem->unknown_count)
            row[cell->unknown_column + system->column[unknown]] += partial->values[0];
    }
    row[0] = 0;
}

// A mode of 0 means that g and its rate were both zero: the cell just solved shows which way it went.
void events_cross(Cell *cell, int index, double direction, double *scratch) {
    const System *system = cell->system;
    int states = system->problem->state_count;
    if (is_sliding(cell, index)) {
        const double *mode = cell->highest[cell->sliding_place[index]];
        set_mode(cell, index, copysign(1, cell->end == cell->start ? mode[CELL_POINTS - 1] : mode[0]), false);
        return;
    }
    if (cell->modes[index] == 0) {
        cell->modes[index] = copysign(1, program_output(system->watched.program, index)[CELL_POINTS / 2]);
        return;
    }
    double mode = -cell->modes[index], *before = scratch, *shift = scratch + states;
    if (!system->switches.jumps[index]) {
        cell->modes[index] = mode;
        return;
    }
    double rate = rate_at_start(cell, index);
    for (int state = 0; state < states; state++)
        before[state] = cell->highest[system->place[state]][0];
    set_mode(cell, index, mode, false);
    double new_rate = rate_at_start(cell, index);
    if (new_rate * direction * mode < 0 && rate * direction * mode > 0) {
        set_mode(cell, index, 0, true);
        rate_at_start(cell, index);
    }
    if (!cell->unknown_column || !(rate * direction * mode > 0))
        return;
    differentiate_switch(cell, index, shift); // the switch comes -dg / (dg/dt) later
    for (int state = 0; state < states; state++)
        columns_add(cell->first + cell_top_component(cell, state) * cell->width,
                    (cell->highest[system->place[state]][0] - before[state]) / rate, shift, cell->width);
}
