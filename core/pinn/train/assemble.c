// The rows of the fit, cell by cell: equations, breaks, conditions and data.
#include <cblas.h>
#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/train/fit.h"

enum { MIDDLE_POINT = CELL_POINTS / 2 };

#define LEAST_CONDITION_WEIGHT 30 // or a weakly held state could shrink away to make its equation cheap
#define MEASURED_SIZE 10          // spreads
#define SAME_WIDTH 1e-11
#define UNDEFINED_RESIDUAL 1.0 // stands in where an equation gives no number, so that a step can still leave that place

typedef struct {
    Fit *fit;
    bool linearising;
    size_t cell;
    int rows;    // written for this cell
    Sizes sizes; // in this cell or, in a break, the one before
    double unknown_squares[PINN_MAX_UNKNOWNS];
} Assembly;

static double *entry(const Assembly *assembly, int column) {
    const Banded *banded = &assembly->fit->mesh.banded;
    return banded->rows + column * banded->capacity + assembly->rows;
}

static int weight_column(const Fit *fit, int side, int state) {
    return side * fit->mesh.banded.block + state * WINDOW_UNITS;
}

static CellScale *cell_scales(const Assembly *assembly) {
    return assembly->fit->mesh.scales + assembly->cell * assembly->fit->problem->state_count;
}

// Gives a law the curve at tabulated points of a cell.
static void load_curve(const Fit *fit, const Law *law, size_t cell, const double *fractions,
                       const UnitTable tables[2]) {
    double *times = program_input(law->program, PINN_TIME), width = pinn_network_width(fit->network, cell);
    for (int p = 0; p < CELL_POINTS; p++)
        times[p] = fit->network->knots[cell] + width * fractions[p];
    for (int state = 0; state < fit->problem->state_count; state++)
        for (int order = 0; order < PINN_ORDERS; order++) {
            double *values = law_input(law, state, order);
            memset(values, 0, CELL_POINTS * sizeof *values);
            for (int side = 0; side < 2; side++)
                unit_table_apply(&tables[side], order, pinn_network_weights(fit->network, cell + side, state), values);
        }
}

// Adds the derivatives of `count` weighted residuals by the unknowns, and by the windows that the tables stand for.
static void write_derivatives(Assembly *assembly, const Law *law, int index, const UnitTable tables[2],
                              const double *row_weights, int count) {
    const Fit *fit = assembly->fit;
    const Banded *banded = &fit->mesh.banded;
    for (int state = 0; state < fit->problem->state_count; state++)
        for (int side = 0; side < 2 && (law->uses[index] & pinn_variables_of(state)); side++)
            collocation_columns(law, index, state, &tables[side], row_weights, count, WINDOW_UNITS,
                                entry(assembly, weight_column(fit, side, state)), banded->capacity);
    for (int unknown = 0; unknown < banded->dense; unknown++) {
        const double *partial = law_partial(law, index, pinn_unknown_variable(fit->problem, unknown));
        double *column = entry(assembly, 2 * banded->block + unknown);
        for (int p = 0; partial && p < count; p++) {
            column[p] = isfinite(partial[p]) ? row_weights[p] * partial[p] : 0;
            assembly->unknown_squares[unknown] += column[p] * column[p];
        }
    }
}

// Closes `count` rows whose derivatives are written. Returns their sum of squares.
static double finish_rows(Assembly *assembly, const double *residuals, int count) {
    double squares = 0;
    for (int row = 0; row < count; row++)
        squares += residuals[row] * residuals[row];
    if (assembly->linearising)
        memcpy(entry(assembly, assembly->fit->mesh.banded.width - 1), residuals, count * sizeof *residuals);
    assembly->rows += count;
    return squares;
}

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
    CellScale *scales = cell_scales(assembly);
    double width = pinn_network_width(fit->network, assembly->cell);
    for (int state = 0; state < fit->problem->state_count; state++) {
        Extent extent = collocation_extent(fit->law, state, CELL_POINTS);
        double scale = fmin(fit->scales[state], fmax(extent.peak, fit->least_scales[state]));
        collocation_sizes(fit->problem->states[state].order, fmax(scale, fmax(extent.range, LEAST_RANGE * extent.peak)),
                          extent.peak_slope, width, fit->base_width, assembly->sizes.of[state]);
        limit_measured_sizes(fit->problem, state, assembly->sizes.of[state]);
        memcpy(scales[state].sizes, assembly->sizes.of[state], sizeof scales[state].sizes);
    }
    for (int i = 0; i < fit->law->count; i++) {
        double size = collocation_term_size(fit->law, i, &assembly->sizes, CELL_POINTS);
        scales[i].term_size = size > 0 && isfinite(size) ? size : 1;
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
    load_curve(fit, fit->law, assembly->cell, fit->points, fit->mesh.tables);
    law_run(fit->law, CELL_POINTS, fit->follows_breaks ? MIDDLE_POINT : LAW_NO_BRANCH);
    if (assembly->linearising)
        choose_scales(assembly);
    for (int i = 0; i < fit->law->count; i++) {
        const double *values = law_residual(fit->law, i);
        double row_weights[CELL_POINTS], residuals[CELL_POINTS], rough,
            scaling = weight / cell_scales(assembly)[i].term_size;
        for (int p = 0; p < CELL_POINTS; p++) {
            bool defined = isfinite(values[p]);
            row_weights[p] = defined ? scaling * fit->root_weights[p] : 0;
            residuals[p] = defined ? row_weights[p] * values[p] : weight * fit->root_weights[p] * UNDEFINED_RESIDUAL;
        }
        if (assembly->linearising)
            write_derivatives(assembly, fit->law, i, fit->mesh.tables, row_weights, CELL_POINTS);
        fit->cost.physics += finish_rows(assembly, residuals, CELL_POINTS);
        fit->cost.worst = fmax(fit->cost.worst, sqrt(smooth_squares(fit, residuals, &rough)) / weight);
        fit->cost.rough += rough;
        *roughness = fmax(*roughness, sqrt(rough) / weight);
    }
}

// The switch whose zero lies at the break that its law has been run at, or -1. `delay`: how long after that zero the
// break comes.
static int nearest_switch(const Switches *switches, double reach, double *delay) {
    int nearest = -1;
    *delay = 0;
    for (int i = 0; i < switches->break_count; i++) {
        double since = law_residual(&switches->law, i)[0] / law_residual(&switches->law, switches->count + i)[0];
        if (fabs(since) < reach) {
            nearest = i;
            reach = fabs(*delay = since);
        }
    }
    return nearest;
}

// Across a break, each state and its lower derivatives are continuous. If the switch moves off the break, the last of
// them is out of step by the jump in the highest derivative times the delay: that is how a fit feels when a switch is.
static void add_break(Assembly *assembly) {
    Fit *fit = assembly->fit;
    const Law *law = &fit->switches.law;
    const double ends[CELL_POINTS] = {1}, starts[CELL_POINTS] = {0};
    UnitTable before[2], after[2];
    size_t cell = assembly->cell;
    pinn_network_tabulate(fit->network, cell - 1, ends, PINN_ORDERS, before);
    pinn_network_tabulate(fit->network, cell + 1, starts, PINN_ORDERS, after);
    load_curve(fit, law, cell - 1, ends, before);
    law_run(law, 1, LAW_NO_BRANCH);
    double delay, reach = fit->follows_breaks ? pinn_network_width(fit->network, cell - 1) : 0;
    int nearest = nearest_switch(&fit->switches, reach, &delay);
    for (int state = 0; state < fit->problem->state_count; state++) {
        int top = fit->problem->states[state].order;
        double jumps[PINN_ORDERS];
        for (int order = 0; order <= top; order++)
            jumps[order] = cblas_ddot(WINDOW_UNITS, after[0].at[order][0], CELL_POINTS,
                                      pinn_network_weights(fit->network, cell + 1, state), 1) -
                           law_input(law, state, order)[0];
        if (assembly->linearising)
            cell_scales(assembly)[state] = cell_scales(assembly)[state - fit->problem->state_count];
        for (int order = 0; order < top; order++) {
            double weight = fit->weight * fit->density / cell_scales(assembly)[state].sizes[order];
            double slip = order + 1 == top && nearest >= 0 ? -weight * jumps[top] : 0;
            if (assembly->linearising && slip != 0) {
                double by_switch = slip / law_residual(law, fit->switches.count + nearest)[0];
                write_derivatives(assembly, law, nearest, (UnitTable[2]){before[1]}, &by_switch, 1);
            }
            for (int unit = 0; assembly->linearising && unit < WINDOW_UNITS; unit++) {
                *entry(assembly, weight_column(fit, 0, state) + unit) -= weight * before[1].at[order][unit][0];
                *entry(assembly, weight_column(fit, 1, state) + unit) += weight * after[0].at[order][unit][0];
            }
            double residual = weight * jumps[order] + slip * delay;
            fit->cost.physics += finish_rows(assembly, &residual, 1);
            fit->cost.worst = fmax(fit->cost.worst, fabs(residual) / (fit->weight * fit->density));
        }
    }
}

static void add_condition(Assembly *assembly, int index) {
    Fit *fit = assembly->fit;
    double since = fit->problem->conditions[index].time - fit->network->knots[assembly->cell];
    const double fractions[CELL_POINTS] = {since / pinn_network_width(fit->network, assembly->cell)};
    UnitTable tables[2];
    pinn_network_tabulate(fit->network, assembly->cell, fractions, PINN_ORDERS, tables);
    load_curve(fit, &fit->conditions, assembly->cell, fractions, tables);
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
        write_derivatives(assembly, &fit->conditions, index, tables, &row_weight, 1);
    fit->cost.physics += finish_rows(assembly, &residual, 1);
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
                        entry(assembly, weight_column(fit, side, state) + unit), 1);
    }
    fit->cost.data += finish_rows(assembly, residuals, count);
}

static void factor_cell(const Assembly *assembly) {
    Fit *fit = assembly->fit;
    double least = fit_least_ridge(fit) / sqrt((double)fit->network->windows);
    for (int side = assembly->cell > 0; side < 2; side++)
        for (int state = 0; state < fit->problem->state_count; state++)
            banded_ridge(&fit->mesh.banded, weight_column(fit, side, state), WINDOW_UNITS,
                         (least + fit->ridges[state] * fit->density) / assembly->sizes.of[state][0]);
    banded_absorb(&fit->mesh.banded, assembly->rows);
    banded_advance(&fit->mesh.banded);
    banded_clear_rows(&fit->mesh.banded, assembly->rows);
}

static void add_cell(Assembly *assembly, const size_t *condition_cells) {
    Fit *fit = assembly->fit;
    assembly->rows = 0;
    fit->mesh.roughness[assembly->cell] = 0;
    if (pinn_network_width(fit->network, assembly->cell) > 0)
        add_equations(assembly);
    else
        add_break(assembly);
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
    double states = problem->state_count;
    fit->work += (double)cells * states * (linearising ? 8 + states + states * states : 2);
    if (!linearising)
        return;
    banded_advance(&fit->mesh.banded);
    for (int unknown = 0; unknown < problem->unknown_count; unknown++) {
        double unit = fit->weight * fit->density * sqrt((double)cells / assembly.unknown_squares[unknown]);
        fit->units[unknown] = isfinite(unit) ? unit : 0;
    }
}
