// The band around a curve: its sensitivities, through the covariance of its segment's node and the unknowns.
#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/fit/estimate.h"
#include "core/pinn/problem/evaluate.h"
#include "core/pinn/windows/chebyshev.h"

enum { POINTS_PER_CELL = 6, LEAST_POINTS = 256, FEWEST_POINTS = 40, MOST_ENTRIES = 200000 };

#define BAND_TOLERANCE 1e-4
#define MOST_PRODUCTS 4e9 // a table that would take more has fewer rows
#define WIDEST 1e150

typedef struct {
    const Errors *errors;
    Shooting *shooting;
    Jacobian definitions;
    int width, columns;
    const double *covariance;
    double least_gap, most_gap, last_time;
    double *samples, *products; // [columns][PROGRAM_BATCH]
    Buffer rows;                // of a time and `width` widths
} Table;

double pinn_band_at(const PinnBand *band, double time, int column) {
    if (band->count < 2)
        return 0;
    size_t row = find_interval(band->times, band->count, time);
    const double *before = band->widths + row * band->width + column, *after = before + band->width;
    double share = (time - band->times[row]) / (band->times[row + 1] - band->times[row]);
    return *before + (*after - *before) * (share > 0 ? MIN(share, 1) : 0);
}

static void fill_column(const Table *table, int column, int count, double *rows) {
    const double *gradients = table->samples + PROGRAM_BATCH;
    int size = table->columns - 1;
    if (size > 0)
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, size, count, size, 1, table->covariance, size, gradients,
                    PROGRAM_BATCH, 0, table->products, PROGRAM_BATCH);
    shooting_spend(table->shooting, 0.1 * count * size * size);
    for (int i = 0; i < count; i++) {
        double variance = 0;
        for (int j = 0; j < size; j++)
            variance += gradients[j * PROGRAM_BATCH + i] * table->products[j * PROGRAM_BATCH + i];
        rows[i * (table->width + 1) + 1 + column] =
            fmin(WIDEST, table->errors->quantile * sqrt(fabs(variance) * table->errors->variance));
    }
}

static void add_times(Table *table, const double *times, int count) {
    Reader *reader = &table->shooting->reader;
    const Cell *cell = &table->shooting->marcher.cell;
    int states = table->shooting->problem->state_count;
    double *rows = buffer_extend(&table->rows, sizeof(double) * count * (table->width + 1));
    if (!rows)
        return;
    for (int i = 0; i < count; i++)
        rows[i * (table->width + 1)] = times[i];
    reader_set_times(reader, cell, times, count);
    if (table->width > 2 * states)
        reader_run(reader, cell, table->definitions.program);
    for (int column = 0; column < table->width; column++) {
        if (column < 2 * states) {
            reader_take(reader, cell, column / 2, column % 2);
            reader_sample(reader, cell, table->columns, table->samples, PROGRAM_BATCH);
        } else {
            reader_formula(reader, cell, &table->definitions, column - 2 * states, table->columns, table->samples,
                           PROGRAM_BATCH);
        }
        fill_column(table, column, count, rows);
    }
}

static void add_cell(Table *table) {
    const Marcher *marcher = &table->shooting->marcher;
    double start = marcher->cell.start, end = marcher->cell.end, times[PROGRAM_BATCH];
    size_t points = (size_t)fmax(POINTS_PER_CELL, ceil(fabs(end - start) / table->most_gap));
    int count = 0;
    for (size_t i = table->rows.size > 0; i <= points; i++) {
        double time = evenly_spaced(start, end, points + 1, i);
        if (!(fabs(time - table->last_time) <= table->least_gap) || time == marcher->plan.end)
            times[count++] = table->last_time = time;
        if (count == PROGRAM_BATCH || (count > 0 && i == points)) {
            add_times(table, times, count);
            count = 0;
        }
    }
}

static void add_march(Table *table, int index, double end) {
    Shooting *shooting = table->shooting;
    table->covariance = table->errors->covariance.blocks[index];
    table->columns = shooting_begin(shooting, &shooting->best, index, path_x(&shooting->best), end, true);
    while (march_next(&shooting->marcher))
        add_cell(table);
}

static bool tabulate_run(Table *table, int run, PinnBand *band) {
    PinnFit *fit = table->errors->fit;
    const Path *path = &fit->shooting->best;
    const PinnRun *it = &fit->problem->runs[run];
    size_t size = (table->width + 1) * sizeof(double);
    int index = table->errors->covariance.first_block[run];
    table->most_gap = (it->end - it->start) / LEAST_POINTS;
    double columns = fit->shooting->system.freedom + fit->problem->unknown_count;
    double entries = fmin(MOST_ENTRIES, MOST_PRODUCTS / (columns * columns)) / fit->problem->run_count;
    table->least_gap = (it->end - it->start) / fmax(entries / table->width, FEWEST_POINTS);
    table->last_time = NAN;
    buffer_truncate(&table->rows, 0);
    if (table->width > 2 * fit->problem->state_count)
        pinn_set_parameters(fit->problem, run, path_x(path), table->definitions.program);
    add_march(table, index, it->start);
    for (; !segment_is_last(path, index); index++)
        add_march(table, index, path_segments(path)[index].end);
    add_march(table, index, it->end);
    size_t count = table->rows.size / size;
    *band = (PinnBand){.width = table->width,
                       .times = ARENA_NEW(&fit->arena, double, count),
                       .widths = ARENA_NEW(&fit->arena, double, count * table->width)};
    if (fit->arena.failed || table->rows.failed || count == 0)
        return count == 0 && !table->rows.failed;
    if (it->start < fit->shooting->runs[run].anchor)
        qsort(table->rows.data, count, size, compare_doubles);
    for (const double *row = (double *)table->rows.data; band->count < count; row += table->width + 1) {
        band->times[band->count] = row[0];
        memcpy(band->widths + band->count++ * table->width, row + 1, table->width * sizeof *row);
    }
    return true;
}

bool tabulate_bands(const Errors *errors) {
    PinnFit *fit = errors->fit;
    PinnProblem *problem = fit->problem;
    Shooting *shooting = fit->shooting;
    Arena arena = {0};
    size_t room = (size_t)(2 + shooting->system.freedom + problem->unknown_count) * PROGRAM_BATCH;
    Expression *formulas = ARENA_NEW(&arena, Expression, problem->definition_count);
    Table table = {.errors = errors,
                   .shooting = shooting,
                   .width = 2 * problem->state_count + problem->definition_count,
                   .samples = ARENA_NEW(&arena, double, room),
                   .products = ARENA_NEW(&arena, double, room)};
    for (int i = 0; i < problem->definition_count && formulas; i++)
        formulas[i] = problem->definitions[i].formula;
    bool done =
        !arena.failed && (problem->definition_count == 0 ||
                          pinn_compile(problem, formulas, problem->definition_count, &arena, &table.definitions));
    double tolerance = shooting->tolerance;
    shooting->tolerance = BAND_TOLERANCE;
    shooting->marcher.cells_left = shooting->most_cells;
    for (int run = 0; run < problem->run_count && done; run++)
        done = tabulate_run(&table, run, &fit->bands[run]);
    shooting->tolerance = tolerance;
    buffer_free(&table.rows);
    arena_free(&arena);
    return done;
}
