#include "core/pinn/windows/system.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/problem/evaluate.h"
#include "core/pinn/windows/basis.h"
#include "core/pinn/windows/chebyshev.h"
#include "core/pinn/windows/columns.h"

// C_n = (c_(n-1) - c_(n+1)) / 2n, with c_0 counted twice.
void integrate_series(double *terms, int count, int width, double half_step, const double *start) {
    for (int i = 0; i < width; i += COLUMN_LANES) {
        ColumnLanes below = 2 * *(ColumnLanes *)(terms + i), at_start = {0}, zero = {0};
        for (int n = 1; n <= count; n++) {
            ColumnLanes *term = (ColumnLanes *)(terms + n * width + i), here = n < count ? *term : zero;
            ColumnLanes above = n + 1 < count ? *(ColumnLanes *)(terms + (n + 1) * width + i) : zero;
            *term = (below - above) * (half_step / (2 * n));
            at_start += n % 2 ? -*term : *term;
            below = here;
        }
        *(ColumnLanes *)(terms + i) = *(const ColumnLanes *)(start + i) - at_start;
    }
}

static void tabulate_integrals(System *system) {
    double terms[MOST_TERMS_OF_CELL][CELL_POINTS], series[MOST_TERMS_OF_CELL], zeros[CELL_POINTS] = {0};
    memcpy(terms, basis()->to_terms, sizeof basis()->to_terms);
    for (int times = 1; times <= system->highest_order; times++) {
        int count = CELL_POINTS + times;
        integrate_series(terms[0], count - 1, CELL_POINTS, 0.5, zeros);
        for (int k = 0; k < CELL_POINTS; k++) {
            for (int n = 0; n < count; n++)
                series[n] = terms[n][k];
            for (int point = 0; point < CELL_POINTS; point++)
                system->integrals[(times * CELL_POINTS + point) * CELL_POINTS + k] =
                    chebyshev_value(series, count, 2 * basis()->points[point] - 1);
        }
    }
}

static bool equation_uses(const System *system, int equation, int state) {
    const Jacobian *jacobian = &system->equations;
    for (int i = jacobian->first[equation], used, order; i < jacobian->first[equation + 1]; i++)
        if (state_of_variable(system->problem, jacobian->partials[i].variable, &used, &order) && used == state)
            return true;
    return false;
}

// Numbers states and equations breadth first, as Cuthill and McKee (1969) do, so that coupled ones stand close.
// queue, listed: [state_count]
static void order_for_band(System *system, int *queue, bool *listed) {
    int states = system->problem->state_count, placed = 0, rows = 0;
    for (int state = 0; state < states; state++)
        system->place[state] = PINN_NONE;
    for (int next = 0, seed = 0; next < states; next++) {
        for (; placed == next; seed++)
            if (system->place[seed] == PINN_NONE)
                queue[system->place[seed] = placed++] = seed;
        for (int equation = 0; equation < states; equation++) {
            if (listed[equation] || !(equation_uses(system, equation, queue[next]) || next + 1 == states))
                continue;
            listed[equation] = true;
            system->row_order[rows++] = equation;
            for (int state = 0; state < states; state++)
                if (system->place[state] == PINN_NONE && equation_uses(system, equation, state))
                    queue[system->place[state] = placed++] = state;
        }
    }
}

static bool is_linear(const System *system) {
    const Jacobian *jacobian = &system->equations;
    VariableRange states = pinn_state_variables(system->problem);
    for (int i = 0; i < jacobian->first[system->problem->state_count]; i++)
        if (range_holds(states, jacobian->partials[i].variable) &&
            expression_depends(&system->problem->pool, jacobian->partials[i].expression, states))
            return false;
    return true;
}

static bool compile(System *system, Arena *arena) {
    PinnProblem *problem = system->problem;
    const Switches *switches = &system->switches;
    VariableRange by[] = {pinn_state_variables(problem),
                          {.first = pinn_unknown_variable(problem, 0), .end = switches->variables.count}};
    JacobianShape shape = {.by = by, .range_count = COUNT_OF(by), .variables = switches->variables};
    Expression *roundings = ARENA_NEW(arena, Expression, problem->state_count);
    if (!roundings)
        return false;
    for (int i = 0; i < problem->state_count; i++)
        roundings[i] = expression_rounding(&problem->pool, problem->residuals[i]);
    system->rounding = pinn_compile_values(problem, roundings, problem->state_count, arena);
    return system->rounding &&
           jacobian_compile(&problem->pool, switches->equations, problem->state_count + switches->switch_count, &shape,
                            arena, &system->equations) &&
           jacobian_compile(&problem->pool, switches->watched,
                            switches->switch_count + switches->pulse_count + switches->pole_count, &shape, arena,
                            &system->watched);
}

bool system_init(System *system, PinnProblem *problem, Arena *arena) {
    int states = problem->state_count, freedom = pinn_problem_freedom(problem);
    *system = (System){.problem = problem,
                       .freedom = freedom,
                       .first_component = ARENA_NEW(arena, int, states),
                       .state_of = ARENA_NEW(arena, int, freedom),
                       .place = ARENA_NEW(arena, int, states),
                       .row_order = ARENA_NEW(arena, int, states),
                       .column = ARENA_NEW(arena, int, problem->unknown_count),
                       .integrals = ARENA_NEW(arena, double, problem->orders *CELL_POINTS *CELL_POINTS)};
    int *queue = ARENA_NEW(arena, int, states);
    bool *listed = ARENA_NEW(arena, bool, states);
    if (arena->failed || !switches_find(problem, arena, &system->switches) || !compile(system, arena))
        return false;
    for (int state = 0, component = 0; state < states; state++) {
        system->first_component[state] = component;
        system->highest_order = MAX(system->highest_order, problem->states[state].order);
        for (int order = 0; order < problem->states[state].order; order++)
            system->state_of[component++] = state;
    }
    for (int i = 0; i < problem->unknown_count; i++)
        system->column[i] = problem->unknowns[i].slot + (problem->unknowns[i].per_run ? 0 : problem->per_run_count);
    system->linear = is_linear(system);
    tabulate_integrals(system);
    order_for_band(system, queue, listed);
    return true;
}

void system_set_parameters(const System *system, int run, const double *parameters) {
    pinn_set_parameters(system->problem, run, parameters, system->equations.program);
    pinn_set_parameters(system->problem, run, parameters, system->watched.program);
    pinn_set_parameters(system->problem, run, parameters, system->rounding);
}
