#include "core/pinn/fit/reading.h"

#include <math.h>
#include <string.h>

#include "core/pinn/problem/evaluate.h"
#include "core/pinn/windows/columns.h"

void reader_init(Reader *reader, const System *system, int most_width, Arena *arena) {
    reader->terms = ARENA_NEW(arena, double, (size_t)(CELL_POINTS + system->highest_order) * most_width);
    reader->samples = ARENA_NEW(arena, double, (size_t)most_width *PROGRAM_BATCH);
}

void reader_set_times(Reader *reader, const Cell *cell, const double *times, int count) {
    double(*polynomials)[PROGRAM_BATCH] = reader->polynomials, rate = 2 / (cell->end - cell->start);
    int padded = columns_padded(count);
    reader->times = times;
    reader->count = count;
    for (int i = 0; i < padded; i++) {
        polynomials[0][i] = 1;
        polynomials[1][i] = i < count ? (times[i] - cell->start) * rate - 1 : 0;
    }
    for (int n = 2; n < CELL_POINTS + cell->system->highest_order; n++)
        for (int i = 0; i < padded; i += COLUMN_LANES)
            *(ColumnLanes *)&polynomials[n][i] =
                2 * *(ColumnLanes *)&polynomials[1][i] * *(ColumnLanes *)&polynomials[n - 1][i] -
                *(ColumnLanes *)&polynomials[n - 2][i];
}

void reader_take(Reader *reader, const Cell *cell, int state, int order) {
    reader->term_count = cell_series(cell, state, order, reader->terms);
}

// Two columns at a time, which the padding of a row allows.
void reader_sample(const Reader *reader, const Cell *cell, int columns, double *out, int stride) {
    for (int column = 0; column < columns; column += 2)
        for (int i = 0; i < reader->count; i += COLUMN_LANES) {
            ColumnLanes first = {0}, second = {0};
            const double *terms = reader->terms + column;
            for (int n = 0; n < reader->term_count; n++, terms += cell->width) {
                ColumnLanes polynomial = *(const ColumnLanes *)&reader->polynomials[n][i];
                first += terms[0] * polynomial;
                second += terms[1] * polynomial;
            }
            *(ColumnLanes *)(out + column * stride + i) = first;
            if (column + 1 < columns)
                *(ColumnLanes *)(out + (column + 1) * stride + i) = second;
        }
}

void reader_run(Reader *reader, const Cell *cell, Program *program) {
    const PinnProblem *problem = cell->system->problem;
    int count, state, order;
    const int *variables = program_variables(program, &count);
    pinn_set_times(problem, cell->run, reader->times, reader->count, program);
    for (int i = 0; i < count; i++)
        if (state_of_variable(problem, variables[i], &state, &order)) {
            reader_take(reader, cell, state, order);
            reader_sample(reader, cell, 1, program_input(program, variables[i]), 0);
        }
    program_run(program, reader->count);
}

void reader_formula(Reader *reader, const Cell *cell, const Jacobian *jacobian, int formula, int columns, double *out,
                    int stride) {
    const PinnProblem *problem = cell->system->problem;
    int count = reader->count, state, order;
    memcpy(out, program_output(jacobian->program, formula), count * sizeof *out);
    for (int column = 1; column < columns; column++)
        memset(out + column * stride, 0, count * sizeof *out);
    for (int p = jacobian->first[formula]; p < jacobian->first[formula + 1]; p++) {
        const Partial *partial = &jacobian->partials[p];
        double slopes[PROGRAM_BATCH];
        for (int i = 0; i < count; i++)
            slopes[i] = isfinite(partial->values[i]) ? partial->values[i] : 0;
        if (!state_of_variable(problem, partial->variable, &state, &order)) {
            int unknown = partial->variable - pinn_unknown_variable(problem, 0);
            for (int i = 0; i < count; i++)
                out[(cell->unknown_column + cell->system->column[unknown]) * stride + i] += slopes[i];
            continue;
        }
        reader_take(reader, cell, state, order);
        reader_sample(reader, cell, columns, reader->samples, PROGRAM_BATCH);
        for (int column = 1; column < columns; column++)
            for (int i = 0; i < count; i++)
                out[column * stride + i] += slopes[i] * reader->samples[column * PROGRAM_BATCH + i];
    }
}
