#include "core/pinn/problem/evaluate.h"

#include <string.h>

#include "core/base/numbers.h"

static ProgramVariables variables_of(const PinnProblem *problem) {
    return (ProgramVariables){.count = pinn_variable_count(problem), .first_uniform = pinn_blank_variable(problem)};
}

bool pinn_compile(PinnProblem *problem, const Expression *formulas, int count, Arena *arena, Jacobian *jacobian) {
    VariableRange by[] = {pinn_state_variables(problem), pinn_unknown_variables(problem)};
    JacobianShape shape = {.by = by, .range_count = COUNT_OF(by), .variables = variables_of(problem)};
    return jacobian_compile(&problem->pool, formulas, count, &shape, arena, jacobian);
}

bool pinn_compile_conditions(PinnProblem *problem, const PinnRun *run, Arena *arena, Jacobian *jacobian) {
    Expression *residuals = ARENA_NEW(arena, Expression, run->condition_count);
    for (int i = 0; residuals && i < run->condition_count; i++)
        residuals[i] = run->conditions[i].residual;
    return residuals &&
           (run->condition_count == 0 || pinn_compile(problem, residuals, run->condition_count, arena, jacobian));
}

Program *pinn_compile_values(const PinnProblem *problem, const Expression *formulas, int count, Arena *arena) {
    return program_compile_uniform(&problem->pool, formulas, count, variables_of(problem), arena);
}

void pinn_set_parameters(const PinnProblem *problem, int run, const double *parameters, Program *program) {
    int count, first_constant = pinn_constant_variable(problem, 0), first_unknown = pinn_unknown_variable(problem, 0);
    const int *used = program_variables(program, &count);
    for (int i = count - 1; i >= 0 && used[i] >= first_constant; i--)
        if (used[i] < first_unknown)
            program_set(program, used[i], problem->runs[run].constants[used[i] - first_constant]);
        else if (parameters && used[i] < pinn_variable_count(problem)) // a solver may number its own variables on
            program_set(program, used[i], parameters[pinn_parameter(problem, used[i] - first_unknown, run)]);
}

void pinn_set_times(const PinnProblem *problem, int run, const double *times, int count, Program *program) {
    memcpy(program_input(program, PINN_TIME), times, count * sizeof *times);
    int used_count, first = pinn_input_variable(problem, 0, 0), end = pinn_blank_variable(problem);
    const int *used = program_variables(program, &used_count);
    for (int i = used_count - 1; first < end && i >= 0 && used[i] >= first; i--)
        if (used[i] < end)
            pinn_input_evaluate(&problem->runs[run].inputs[(used[i] - first) / PINN_INPUT_ORDERS],
                                (used[i] - first) % PINN_INPUT_ORDERS, times, count, program_input(program, used[i]));
}

void pinn_set_states(const PinnProblem *problem, const double *values, int count, Program *program) {
    VariableRange states = pinn_state_variables(problem);
    int used_count, stride = states.end - states.first;
    const int *used = program_variables(program, &used_count);
    for (int i = 0; i < used_count && used[i] < states.end; i++) {
        double *input = program_input(program, used[i]);
        for (int point = 0; used[i] >= states.first && point < count; point++)
            input[point] = values[point * stride + used[i] - states.first];
    }
}

bool pinn_evaluate(const PinnProblem *problem, const Expression *formulas, int formula_count, const PinnPoints *points,
                   double *values) {
    Arena arena = {0};
    Program *program = pinn_compile_values(problem, formulas, formula_count, &arena);
    if (program)
        pinn_set_parameters(problem, points->run, points->parameters, program);
    for (size_t first = 0; program && first < points->count; first += PROGRAM_BATCH) {
        int batch = (int)MIN(points->count - first, PROGRAM_BATCH);
        pinn_set_times(problem, points->run, points->times + first, batch, program);
        if (points->states)
            pinn_set_states(problem, points->states + first * problem->state_count * problem->orders, batch, program);
        program_run(program, batch);
        for (int i = 0; i < formula_count; i++)
            memcpy(values + i * points->count + first, program_output(program, i), batch * sizeof *values);
    }
    bool computed = program != NULL;
    arena_free(&arena);
    return computed;
}
