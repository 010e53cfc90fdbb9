#include "core/pinn/train/rows.h"

#include <math.h>
#include <string.h>

void rows_load_curve(const Fit *fit, const Law *law, size_t cell, const double *fractions, const UnitTable tables[2]) {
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

void rows_write_derivatives(Assembly *assembly, const Law *law, int index, const UnitTable tables[2],
                            const double *row_weights, int count) {
    const Fit *fit = assembly->fit;
    const Banded *banded = &fit->mesh.banded;
    for (int state = 0; state < fit->problem->state_count; state++)
        for (int side = 0; side < 2 && (law->uses[index] & pinn_variables_of(state)); side++)
            collocation_columns(law, index, state, &tables[side], row_weights, count, WINDOW_UNITS,
                                rows_entry(assembly, window_column(fit, side, state)), banded->capacity);
    for (int unknown = 0; unknown < banded->dense; unknown++) {
        const double *partial = law_partial(law, index, pinn_unknown_variable(fit->problem, unknown));
        double *column = rows_entry(assembly, 2 * banded->block + unknown);
        for (int p = 0; partial && p < count; p++) {
            column[p] = isfinite(partial[p]) ? row_weights[p] * partial[p] : 0;
            assembly->unknown_squares[unknown] += column[p] * column[p];
        }
    }
}

double rows_finish(Assembly *assembly, const double *residuals, int count) {
    double squares = 0;
    for (int row = 0; row < count; row++)
        squares += residuals[row] * residuals[row];
    if (assembly->linearising)
        memcpy(rows_entry(assembly, assembly->fit->mesh.banded.width - 1), residuals, count * sizeof *residuals);
    assembly->rows += count;
    return squares;
}
