// The rows of the fit, cell by cell: equations or a break, conditions, and data.
#include <cblas.h>
#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/train/rows.h"

enum { MIDDLE_POINT = CELL_POINTS / 2 };

#define LEAST_CONDITION_WEIGHT 30 // or a weakly held state could shrink away to make its equation cheap
#define MEASURED_SIZE 10          // spreads
#define MOST_STRICTNESS 100
#define TIE_WEIGHT 0.03
#define SAME_WIDTH 1e-11
#define UNDEFINED_RESIDUAL 1.0 // stands in where an equation gives no number, so that a step can still leave that place

void fit_tabulate(Fit *fit, size_t cell) {
    const PinnNetwork *network = fit->network;
    double widths[3] = {cell > 0 ? pinn_network_width(network, cell - 1) : 0, pinn_network_width(network, cell),
                        cell + 2 < network->windows ? pinn_network_width(network, cell + 1) : 0};
    bool same = true;
    for (int i = 0; i < 3; i++)
        same &= fabs(widths[i] - fit->mesh.widths[i]) <= SAME_WIDTH * widths[1];
    if (same)
        return;
    memcpy(fit->mesh.widths, widths, sizeof widths);
    pinn_network_tabulate(network, cell, fit->points, PINN_ORDERS, fit->mesh.tables);
}

// A measured derivative keeps the data's size however narrow the cell, or spikes through the noise would come free.
static void limit_measured_sizes(const PinnProblem *problem, int state, double sizes[PINN_ORDERS]) {
    for (const PinnSeries *series = problem->series; series < problem->series + problem->series_count; series++) {
        if (series->state != state || series->order == 0)
            continue;
        double factor =
            fmin(1, MEASURED_SIZE * hypot(series->spread, LEAST_RANGE * series->mean) / sizes[series->order]);
        for (int order = 0; order < PINN_ORDERS; order++)
            sizes[order] *= order > 0 ? factor : 1;
    }
}

static void choose_scales(Assembly *assembly) {
    const Fit *fit = assembly->fit;
    CellScale *scales = rows_scales(assembly);
    double width = pinn_network_width(fit->network, assembly->cell);
    for (int state = 0; state < fit->problem->state_count; state++) {
        Extent extent = collocation_extent(fit->law, state, CELL_POINTS);
        double scale = fmin(fit->scales[state], fmax(extent.peak, fit->least_scales[state]));
        collocation_sizes(fit->problem->states[state].order,
                          fmax(scale, fmax(extent.range, LEAST_FITTED_RANGE * extent.peak)), extent.peak_slope, width,
                          fmax(fit->base_width, fit->time_scales[state]), assembly->sizes.of[state]);
        limit_measured_sizes(fit->problem, state, assembly->sizes.of[state]);
        memcpy(scales[state].sizes, assembly->sizes.of[state], sizeof scales[state].sizes);
    }
    for (int i = 0; i < fit->law->count; i++) {
        double size = collocation_term_size(fit->law, i, &assembly->sizes, CELL_POINTS);
        scales[i].term_size = size > 0 && isfinite(size) ? size : 1;
        Sizes own = assembly->sizes;
        for (int state = 0; state < fit->problem->state_count; state++)
            if (!law_partial(fit->law, i, pinn_state_variable(state, fit->problem->states[state].order)))
                memset(own.of[state], 0, sizeof own.of[state]);
        scales[i].strictness =
            fmin(fmax(size / collocation_term_size(fit->law, i, &own, CELL_POINTS), 1), MOST_STRICTNESS);
    }
}

static double smooth_squares(const Fit *fit, const double residuals[CELL_POINTS], double *rough_squares) {
    double parts[SMOOTH_TERMS], rough[CELL_POINTS];
    memcpy(rough, residuals, sizeof rough);
    cblas_dgemv(CblasRowMajor, CblasNoTrans, SMOOTH_TERMS, CELL_POINTS, 1, fit->smooth_shapes[0], CELL_POINTS,
                residuals, 1, 0, parts, 1);
    cblas_dgemv(CblasRowMajor, CblasTrans, SMOOTH_TERMS, CELL_POINTS, -1, fit->smooth_shapes[0], CELL_POINTS, parts, 1,
                1, rough, 1);
    *rough_squares = cblas_ddot(CELL_POINTS, rough, 1, rough, 1);
    return cblas_ddot(SMOOTH_TERMS, parts, 1, parts, 1);
}

static void add_equations(Assembly *assembly) {
    Fit *fit = assembly->fit;
    double weight = fit->weight * fit->density, *roughness = &fit->mesh.roughness[assembly->cell];
    fit_tabulate(fit, assembly->cell);
    rows_load_curve(fit, fit->law, assembly->cell, fit->points, fit->mesh.tables);
    law_run(fit->law, CELL_POINTS, fit->follows_breaks ? MIDDLE_POINT : LAW_NO_BRANCH);
    if (assembly->linearising)
        choose_scales(assembly);
    for (int i = 0; i < fit->law->count; i++) {
        const double *values = law_residual(fit->law, i);
        double row_weights[CELL_POINTS], residuals[CELL_POINTS], rough,
            scaling = weight / rows_scales(assembly)[i].term_size;
        for (int p = 0; p < CELL_POINTS; p++) {
            bool defined = isfinite(values[p]);
            fit->cost.undefined += !defined;
            row_weights[p] = defined ? scaling * fit->root_weights[p] : 0;
            residuals[p] = defined ? row_weights[p] * values[p] : weight * fit->root_weights[p] * UNDEFINED_RESIDUAL;
        }
        if (assembly->linearising)
            rows_write_derivatives(assembly, fit->law, i, fit->mesh.tables, row_weights, CELL_POINTS);
        fit->cost.physics += rows_finish(assembly, residuals, CELL_POINTS);
        double to_error = rows_scales(assembly)[i].strictness / weight;
        fit->cost.worst = fmax(fit->cost.worst, sqrt(smooth_squares(fit, residuals, &rough)) * to_error);
        fit->cost.rough += rough;
        *roughness = fmax(*roughness, sqrt(rough) * to_error);
    }
}

// At the end of a stretch there are more weights than collocation points, enough to wiggle between the points and so
// cheat the equations. Lightly tying the cell's two windows to each other takes that freedom away.
static void add_ties(Assembly *assembly) {
    Fit *fit = assembly->fit;
    const UnitTable *tables = fit->mesh.tables;
    for (int state = 0; state < fit->problem->state_count; state++) {
        double residuals[CELL_POINTS] = {0}, weight = TIE_WEIGHT * fit->density / rows_scales(assembly)[state].sizes[0];
        for (int side = 0; side < 2; side++) {
            const double *weights = pinn_network_weights(fit->network, assembly->cell + side, state);
            const double *other_share = tables[1 - side].at[0][0]; // its first unit is 1
            for (int unit = 0; unit < WINDOW_UNITS; unit++)
                for (int p = 0; p < CELL_POINTS; p++) {
                    double slope = (side ? weight : -weight) * other_share[p] * tables[side].at[0][unit][p];
                    residuals[p] += slope * weights[unit];
                    if (assembly->linearising)
                        rows_entry(assembly, window_column(fit, side, state) + unit)[p] = slope;
                }
        }
        double squares = rows_finish(assembly, residuals, CELL_POINTS);
        fit->cost.physics += squares;
        fit->cost.rough += squares;
    }
}

static void add_condition(Assembly *assembly, int index) {
    Fit *fit = assembly->fit;
    double since = fit->problem->conditions[index].time - fit->network->knots[assembly->cell];
    const double fractions[CELL_POINTS] = {since / pinn_network_width(fit->network, assembly->cell)};
    UnitTable tables[2];
    pinn_network_tabulate(fit->network, assembly->cell, fractions, PINN_ORDERS, tables);
    rows_load_curve(fit, &fit->conditions, assembly->cell, fractions, tables);
    law_run(&fit->conditions, 1, LAW_NO_BRANCH);
    if (assembly->linearising) {
        double size = collocation_term_size(&fit->conditions, index, &assembly->sizes, 1);
        fit->condition_sizes[index] = size > 0 ? size : 1;
    }
    double weight = fmax(fit->weight, LEAST_CONDITION_WEIGHT) * fit->density;
    double row_weight = weight / fit->condition_sizes[index],
           residual = row_weight * law_residual(&fit->conditions, index)[0];
    if (!isfinite(residual))
        residual = weight * UNDEFINED_RESIDUAL;
    else if (assembly->linearising)
        rows_write_derivatives(assembly, &fit->conditions, index, tables, &row_weight, 1);
    fit->cost.physics += rows_finish(assembly, &residual, 1);
    fit->cost.worst = fmax(fit->cost.worst, fabs(residual) / weight);
}

static void add_series(Assembly *assembly, int index) {
    Fit *fit = assembly->fit;
    int state = fit->problem->series[index].state, count;
    const double *rows = observations_in(&fit->mesh.observations[index], assembly->cell, &count);
    double residuals[OBSERVATION_COLUMNS], weight = fit->series_weights[index];
    for (int row = 0; row < count; row++)
        residuals[row] = -weight * rows[2 * WINDOW_UNITS * count + row];
    for (int side = 0; side < 2 && count > 0; side++) {
        const double *columns = rows + side * WINDOW_UNITS * count;
        cblas_dgemv(CblasColMajor, CblasNoTrans, count, WINDOW_UNITS, weight, columns, count,
                    pinn_network_weights(fit->network, assembly->cell + side, state), 1, 1, residuals, 1);
        for (int unit = 0; assembly->linearising && unit < WINDOW_UNITS; unit++)
            cblas_daxpy(count, weight, columns + unit * count, 1,
                        rows_entry(assembly, window_column(fit, side, state) + unit), 1);
    }
    fit->cost.data += rows_finish(assembly, residuals, count);
}

static void factor_cell(const Assembly *assembly) {
    Fit *fit = assembly->fit;
    double least = fit_least_ridge(fit) / sqrt((double)fit->network->windows);
    for (int side = assembly->cell > 0; side < 2; side++)
        for (int state = 0; state < fit->problem->state_count; state++)
            banded_ridge(&fit->mesh.banded, window_column(fit, side, state), WINDOW_UNITS,
                         (least + fit->ridges[state] * fit->density) / assembly->sizes.of[state][0]);
    banded_absorb(&fit->mesh.banded, assembly->rows);
    banded_advance(&fit->mesh.banded);
    banded_clear_rows(&fit->mesh.banded, assembly->rows);
}

static void add_cell(Assembly *assembly, const size_t *condition_cells) {
    Fit *fit = assembly->fit;
    assembly->rows = 0;
    fit->mesh.roughness[assembly->cell] = 0;
    if (pinn_network_width(fit->network, assembly->cell) > 0) {
        add_equations(assembly);
        if (fit->mesh.widths[0] == 0 || fit->mesh.widths[2] == 0)
            add_ties(assembly);
    } else {
        rows_add_break(assembly);
    }
    for (int i = 0; i < fit->problem->condition_count; i++)
        if (condition_cells[i] == assembly->cell)
            add_condition(assembly, i);
    for (int i = 0; i < fit->problem->series_count; i++)
        add_series(assembly, i);
    if (assembly->linearising)
        factor_cell(assembly);
}

void fit_assemble(Fit *fit, bool linearising) {
    const PinnProblem *problem = fit->problem;
    Assembly assembly = {fit, linearising};
    size_t cells = fit->network->windows - 1, condition_cells[PINN_MAX_CONDITIONS] = {0};
    for (int i = 0; i < problem->condition_count; i++)
        condition_cells[i] = pinn_network_cell(fit->network, problem->conditions[i].time);
    law_set_unknowns(fit->law, fit->unknowns);
    law_set_unknowns(&fit->conditions, fit->unknowns);
    law_set_unknowns(&fit->switches.law, fit->unknowns);
    fit->cost = (FitCost){0};
    if (linearising)
        banded_begin(&fit->mesh.banded);
    for (; assembly.cell < cells; assembly.cell++)
        add_cell(&assembly, condition_cells);
    fit->work += fit_iteration_work(fit) / (linearising ? 1 : 5);
    if (!linearising)
        return;
    banded_advance(&fit->mesh.banded);
    for (int unknown = 0; unknown < problem->unknown_count; unknown++) {
        double unit = fit->weight * fit->density * sqrt((double)cells / assembly.unknown_squares[unknown]);
        fit->units[unknown] = isfinite(unit) ? unit : 0;
    }
}
