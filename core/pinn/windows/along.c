#include "core/pinn/windows/along.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/problem/evaluate.h"

enum { CHUNK = 16 * PROGRAM_BATCH }; // a curve is faster on many times at once

bool pinn_along(const PinnPath *path, const Expression *formulas, int formula_count, const double *times, size_t count,
                double *values) {
    const PinnProblem *problem = path->problem;
    size_t stride = (size_t)problem->state_count * problem->orders;
    Arena arena = {0};
    double *states = ARENA_NEW(&arena, double, MIN(count, CHUNK) * stride);
    Program *program = states ? pinn_compile_values(problem, formulas, formula_count, &arena) : NULL;
    if (program)
        pinn_set_parameters(problem, path->run, path->parameters, program);
    for (size_t first = 0; program && first < count; first += PROGRAM_BATCH) {
        int batch = (int)MIN(count - first, PROGRAM_BATCH);
        if (first % CHUNK == 0)
            path->curve->evaluate(path->curve->model, times + first, MIN(count - first, CHUNK), states);
        pinn_set_times(problem, path->run, times + first, batch, program);
        pinn_set_states(problem, states + first % CHUNK * stride, batch, program);
        program_run(program, batch);
        for (int i = 0; i < formula_count; i++)
            memcpy(values + i * count + first, program_output(program, i), batch * sizeof *values);
    }
    bool computed = program != NULL;
    arena_free(&arena);
    return computed;
}

bool pinn_misfit_along(const PinnPath *path, const PinnSeries *series, double *misfit) {
    if (!pinn_along(path, &path->problem->observables[series->observable].formula, 1, series->times, series->count,
                    misfit))
        return false;
    for (size_t i = 0; i < series->count; i++)
        misfit[i] = series->values[i] - misfit[i];
    return true;
}
