#include "core/pinn/fit/rows.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/problem/evaluate.h"

enum {
    LEAST_THINNED = 1500, // rows: a series keeps this many,
    ROWS_PER_SPAN = 12,   // and this many in each span of its smoother
    CELL_GROWTH = 4,      // a trial may take this many times the cells of the point that it left,
    SPARE_CELLS = 200,    // and these
};

// Every how many rows of a series count.
static size_t rows_stride(const Shooting *shooting, const SeriesSmoother *smoother) {
    return shooting->thins ? MAX(1, MIN(smoother->series->count / LEAST_THINNED, smoother->span / ROWS_PER_SPAN)) : 1;
}

size_t rows_before(const PinnSeries *series, double time, bool or_at) {
    size_t low = 0, high = series->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (series->times[middle] < time || (or_at && series->times[middle] == time))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// Rows are read with the value first, and folded with the residual last.
static double *next_rows(const Rows *rows) {
    return rows->shooting->rows + rows->count;
}

static void fold(Rows *rows) {
    fold_rows(rows->block->triangle, rows->columns, rows->shooting->rows + ROWS_STRIDE, rows->count, ROWS_STRIDE);
    shooting_spend(rows->shooting, rows->count * rows->columns * (3 + sqrt(rows->columns)));
    rows->count = 0;
}

// Weighs the rows just read, whose values become residuals. Returns the sum of their squares.
static double add_rows(Rows *rows, const double *targets, const double *weights, int count) {
    double *read = next_rows(rows), *residuals = read + rows->columns * ROWS_STRIDE, cost = 0;
    for (int i = 0; i < count; i++) {
        residuals[i] = (read[i] - targets[i]) * weights[i];
        cost += residuals[i] * residuals[i];
    }
    for (int column = 1; column < rows->columns; column++)
        for (int i = 0; i < count; i++)
            read[column * ROWS_STRIDE + i] *= weights[i];
    rows->linear->cost += cost;
    rows->count += count;
    if (rows->count >= ROWS_FOLDED)
        fold(rows);
    return cost;
}

// Going forward, a cursor is the next row; going back, it is one past that.
static void add_series(Rows *rows, int index, bool backward) {
    Shooting *shooting = rows->shooting;
    const Cell *cell = &shooting->marcher.cell;
    const SeriesSmoother *smoother = &shooting->smoothers[cell->run].series[index];
    const PinnSeries *series = smoother->series;
    const PinnObservable *observable = &shooting->problem->observables[series->observable];
    const Jacobian *formula = &shooting->observables[series->observable];
    size_t *cursor = &shooting->cursors[index], stride = rows_stride(shooting, smoother);
    double times[PROGRAM_BATCH], values[PROGRAM_BATCH], weights[PROGRAM_BATCH];
    double end = fmin(cell->end, rows->last_time), share = sqrt((double)stride),
           weight = share / pinn_series_scale(series, 0);
    for (int count = PROGRAM_BATCH, batch = 0; count == PROGRAM_BATCH; batch++) {
        for (count = 0; count < PROGRAM_BATCH; count++) {
            size_t row = *cursor - (backward ? stride : 0);
            if (row >= series->count || (backward ? series->times[row] < cell->end : series->times[row] > end))
                break;
            *cursor = backward ? row : row + stride;
            times[count] = series->times[row];
            values[count] = series->values[row];
            weights[count] = series->sigmas ? share / pinn_series_scale(series, row) : weight;
        }
        if (count == 0)
            return;
        reader_set_times(&shooting->reader, cell, times, count);
        if (observable->is_direct) {
            if (batch == 0)
                reader_take(&shooting->reader, cell, observable->state, observable->order);
            reader_sample(&shooting->reader, cell, rows->columns, next_rows(rows), ROWS_STRIDE);
        } else {
            reader_run(&shooting->reader, cell, formula->program);
            reader_formula(&shooting->reader, cell, formula, 0, rows->columns, next_rows(rows), ROWS_STRIDE);
        }
        rows->chi2 += add_rows(rows, values, weights, count);
    }
}

double condition_size(const Shooting *shooting, const Jacobian *conditions, int index) {
    const PinnProblem *problem = shooting->problem;
    double size = 0;
    for (int i = conditions->first[index], state, order; i < conditions->first[index + 1]; i++)
        if (state_of_variable(problem, conditions->partials[i].variable, &state, &order)) {
            int held = MIN(order, problem->states[state].order - 1);
            size += fabs(conditions->partials[i].values[0]) * pow(shooting->scales.rate, order - held) *
                    shooting->scales.components[shooting->system.first_component[state] + held];
        }
    return isnormal(size) ? size : 1;
}

// Those after the cell's start, or also at it, as far as its end.
static void add_conditions(Rows *rows, bool or_at_start) {
    Shooting *shooting = rows->shooting;
    const Cell *cell = &shooting->marcher.cell;
    const PinnRun *run = &shooting->problem->runs[cell->run];
    const RunPlan *plan = &shooting->runs[cell->run];
    for (int i = 0; i < run->condition_count; i++) {
        double time = run->conditions[i].time;
        if (plan->is_pin[i] || time < fmin(cell->start, cell->end) || time > fmax(cell->start, cell->end) ||
            (time == cell->start && !or_at_start))
            continue;
        reader_set_times(&shooting->reader, cell, &time, 1);
        reader_run(&shooting->reader, cell, plan->conditions.program);
        reader_formula(&shooting->reader, cell, &plan->conditions, i, rows->columns, next_rows(rows), ROWS_STRIDE);
        if (rows->is_start)
            plan->weights[i] = shooting->firmness * shooting->unit / condition_size(shooting, &plan->conditions, i);
        add_rows(rows, &(double){0}, &plan->weights[i], 1);
    }
}

static void add_priors(Rows *rows, const double *x) {
    const Shooting *shooting = rows->shooting;
    const PinnProblem *problem = shooting->problem;
    for (int i = 0; shooting->priors && i < problem->unknown_count; i++) {
        if (!(shooting->priors[i] > 0) || (rows->block->run > 0 && !problem->unknowns[i].per_run))
            continue;
        double *row = next_rows(rows);
        for (int column = 0; column < rows->columns; column++)
            row[column * ROWS_STRIDE] = column == 1 + rows->block->free + shooting->system.column[i];
        row[0] = x[pinn_parameter(problem, i, rows->block->run)];
        add_rows(rows, &(double){0}, &(double){1 / shooting->priors[i]}, 1);
    }
}

static void add_link(Rows *rows, const double *next_node) {
    const Cell *cell = &rows->shooting->marcher.cell;
    for (int i = 0; i < rows->linear->freedom; i++) {
        double *row = rows->block->link + i * rows->columns, weight = rows->shooting->link_weights[i];
        const double *last = cell->last + i * cell->width;
        for (int column = 1; column < rows->columns; column++)
            row[column - 1] = weight * last[column];
        row[rows->columns - 1] = weight * (last[0] - next_node[i]);
        rows->linear->cost += row[rows->columns - 1] * row[rows->columns - 1];
    }
}

// Marches from a segment's node until `end` is passed, toward `target`. Data at a node go to its own segment, and a
// condition there to the one before.
static bool add_march(Rows *rows, int index, const double *x, double end, double target, double limit) {
    Shooting *shooting = rows->shooting;
    Marcher *marcher = &shooting->marcher;
    const Segment *segment = &path_segments(rows->path)[index];
    const PinnRun *run = &shooting->problem->runs[segment->run];
    bool backward = target < segment->start, is_first = segment_is_first(rows->path, index);
    bool takes_start = !backward || segment->start == run->end;
    rows->last_time = rows->block->linked ? nextafter(segment->end, -INFINITY) : INFINITY;
    bool has_conditions = run->condition_count > shooting->system.freedom - shooting->runs[segment->run].free;
    shooting_begin(shooting, rows->path, index, x, target, true);
    for (int i = 0; i < run->series_count; i++)
        shooting->cursors[i] = round_up(rows_before(&run->series[i], segment->start, backward == takes_start),
                                        rows_stride(shooting, &shooting->smoothers[segment->run].series[i]));
    do {
        if (!march_next(marcher))
            return false;
        for (int i = 0; i < run->series_count; i++)
            add_series(rows, i, backward);
        if (has_conditions)
            add_conditions(rows, is_first && takes_start && marcher->cell.start == segment->start);
    } while (rows->linear->cost <= limit && (backward ? marcher->time > end : marcher->time < end));
    rows->growth = fmax(rows->growth, shooting_growth(shooting, x + segment->offset, true));
    return rows->linear->cost <= limit;
}

static void set_parameters(const Shooting *shooting, int run, const double *x) {
    const PinnProblem *problem = shooting->problem;
    if (problem->runs[run].condition_count > 0)
        pinn_set_parameters(problem, run, x, shooting->runs[run].conditions.program);
    for (int i = 0; i < problem->observable_count; i++)
        if (!problem->observables[i].is_direct)
            pinn_set_parameters(problem, run, x, shooting->observables[i].program);
}

// A segment of no length still takes one cell, for the rows at its node.
static bool add_segment(Rows *rows, int index, const double *x, double limit) {
    const Segment *segment = &path_segments(rows->path)[index];
    const PinnRun *run = &rows->shooting->problem->runs[segment->run];
    rows->block = &rows->linear->blocks[index];
    rows->columns = block_columns(rows->linear, rows->block);
    rows->count = 0;
    memset(rows->block->triangle, 0, sizeof(double) * rows->columns * rows->columns);
    if (segment_is_first(rows->path, index)) {
        double back = fmax(rows->shooting->runs[segment->run].first, segment->start - rows->path->reach);
        set_parameters(rows->shooting, segment->run, x);
        add_priors(rows, x);
        if ((back < segment->start || segment->start == run->end) &&
            !add_march(rows, index, x, back, back < segment->start ? back : run->start, limit))
            return false;
    }
    if (segment->start < run->end &&
        !add_march(rows, index, x, segment->end, segment->end > segment->start ? segment->end : run->end, limit))
        return false;
    fold(rows);
    if (rows->block->linked)
        add_link(rows, x + segment[1].offset);
    double sum = 0;
    for (int i = 0; i < rows->columns * (rows->columns + (rows->block->linked ? rows->linear->freedom : 0)); i++)
        sum += rows->block->triangle[i];
    return isfinite(sum) && rows->linear->cost <= limit;
}

bool rows_linearise(void *context, const double *x, double limit, Linear *linear) {
    Rows *rows = context;
    Shooting *shooting = rows->shooting;
    rows->linear = linear;
    rows->is_start = isinf(limit);
    rows->chi2 = rows->growth = linear->cost = 0;
    linear->link_weights = shooting->link_weights;
    size_t cells = rows->is_start ? shooting->start_cells : CELL_GROWTH * rows->kept_cells + SPARE_CELLS;
    shooting->marcher.cells_left = cells = MIN(cells, shooting->most_cells);
    for (int index = 0; index < linear->block_count; index++)
        if (shooting_is_over_budget(shooting) || !add_segment(rows, index, x, limit))
            return false;
    if (!rows->is_start && linear->cost >= rows->kept_cost)
        return linear->cost < limit;
    rows->kept_cost = linear->cost;
    rows->kept_chi2 = rows->chi2;
    rows->kept_growth = rows->growth;
    rows->kept_cells = cells - shooting->marcher.cells_left;
    return linear->cost < limit;
}
