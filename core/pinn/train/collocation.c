#include "core/pinn/train/collocation.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"

// Past this ratio of time scale to width, rounding error would swamp the residual.
#define NARROWEST_CELL 1e4

Extent collocation_extent(const Law *law, int state, int count) {
    const double *values = law_input(law, state, 0), *slopes = law_input(law, state, 1);
    double low = values[0], high = values[0], peak_slope = 0;
    for (int p = 0; p < count; p++) {
        low = MIN(low, values[p]);
        high = MAX(high, values[p]);
        peak_slope = MAX(peak_slope, fabs(slopes[p]));
    }
    return (Extent){high - low, MAX(high, -low), peak_slope};
}

void collocation_sizes(int order, double scale, double peak_slope, double width, double longest,
                       double sizes[PINN_ORDERS]) {
    double time = order == 1 ? width : fmax(width, fmin(scale / peak_slope, fmin(longest, NARROWEST_CELL * width)));
    sizes[0] = scale;
    sizes[1] = scale / time;
    sizes[2] = sizes[1] / width;
}

double collocation_term_size(const Law *law, int index, const Sizes *sizes, int count) {
    double total = 0;
    for (int state = 0; state < law->problem->state_count; state++)
        for (int order = 0; order < PINN_ORDERS; order++) {
            const double *partial = law_partial(law, index, pinn_state_variable(state, order));
            double sum = 0;
            for (int p = 0; partial && p < count; p++)
                sum += isfinite(partial[p]) ? fabs(partial[p]) : 0;
            total += sum * sizes->of[state][order];
        }
    return total / count;
}

void collocation_columns(const Law *law, int index, int state, const UnitTable *table, const double *row_weights,
                         int count, int units, double *columns, int stride) {
    double factors[PINN_ORDERS][CELL_POINTS] = {0}, column[CELL_POINTS];
    for (int order = 0; order < PINN_ORDERS; order++) {
        const double *partial = law_partial(law, index, pinn_state_variable(state, order));
        for (int p = 0; partial && p < count; p++)
            factors[order][p] = isfinite(partial[p]) ? row_weights[p] * partial[p] : 0;
    }
    for (int unit = 0; unit < units; unit++) {
        for (int p = 0; p < CELL_POINTS; p++)
            column[p] = factors[0][p] * table->at[0][unit][p] + factors[1][p] * table->at[1][unit][p] +
                        factors[2][p] * table->at[2][unit][p];
        memcpy(columns + unit * stride, column, count * sizeof *column);
    }
}
