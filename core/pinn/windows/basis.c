#include "core/pinn/units.h"

#include <cblas.h>
#include <gsl/gsl_integration.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

enum {
    LINEAR_UNITS = 2,
    TANH_UNITS = WINDOW_UNITS - LINEAR_UNITS,
    TERMS = WINDOW_UNITS + UNIT_TAIL,
    TAYLOR_TERMS = 32,
};

// Steeper units cannot add up to a parabola exactly, which leaves an error that narrower windows hardly lower.
#define UNIT_SLOPE 0.125

// The Chebyshev series of tanh(UNIT_SLOPE u + bias). Going through the Taylor series keeps the tiny late terms
// accurate.
static void tanh_series(double bias, double series[TAYLOR_TERMS + 1]) {
    double taylor[TAYLOR_TERMS] = {tanh(bias)};
    for (int k = 0; k + 1 < TAYLOR_TERMS; k++) { // from y' = 1 - y^2
        double square = 0;
        for (int i = 0; i <= k; i++)
            square += taylor[i] * taylor[k - i];
        taylor[k + 1] = UNIT_SLOPE * ((k == 0) - square) / (k + 1);
    }
    memset(series, 0, (TAYLOR_TERMS + 1) * sizeof *series);
    for (int k = TAYLOR_TERMS - 1; k >= 0; k--) { // Horner's rule, with u T_n = (T_(n-1) + T_(n+1)) / 2
        double below = 2 * series[0];
        series[0] = series[1] / 2 + taylor[k];
        for (int n = 1; n < TAYLOR_TERMS; n++) {
            double term = series[n];
            series[n] = (below + series[n + 1]) / 2;
            below = term;
        }
    }
}

void units_init(Units *units) {
    double terms[TERMS][TANH_UNITS], series[TAYLOR_TERMS + 1];
    for (int unit = 0; unit < TANH_UNITS; unit++) {
        tanh_series(2.0 * unit / (TANH_UNITS - 1) - 1, series);
        for (int n = 0; n < TERMS; n++)
            terms[n][unit] = series[n];
    }
    // The mixing layer inverts terms 2 to 11 of the tanh units; the units 1 and u cancel terms 0 and 1.
    lapack_int pivots[TANH_UNITS];
    LAPACKE_dgesv_work(LAPACK_COL_MAJOR, TANH_UNITS, UNIT_TAIL, terms[LINEAR_UNITS], TANH_UNITS, pivots,
                       terms[WINDOW_UNITS], TANH_UNITS);
    *units = (Units){0};
    for (int m = 0; m < UNIT_TAIL; m++)
        memcpy(&units->tails[m][LINEAR_UNITS], terms[WINDOW_UNITS + m], sizeof terms[0]);
}

void units_tabulate(const Units *units, const double u[CELL_POINTS], double rate, int orders, UnitTable *table) {
    // Row 0 stays zero, and stands for the derivative before the first.
    double chebyshev[1 + PINN_ORDERS][TERMS][CELL_POINTS];
    memset(chebyshev[0], 0, sizeof chebyshev[0]);
    for (int order = 0; order < orders; order++) {
        double(*restrict terms)[CELL_POINTS] = chebyshev[1 + order], (*restrict lower)[CELL_POINTS] = chebyshev[order];
        double gain = 2 * order * rate;
        for (int p = 0; p < CELL_POINTS; p++) {
            terms[0][p] = order == 0;
            terms[1][p] = order == 0 ? u[p] : order == 1 ? rate : 0;
        }
        for (int n = 2; n < TERMS; n++)
            for (int p = 0; p < CELL_POINTS; p++)
                terms[n][p] = 2 * u[p] * terms[n - 1][p] + (gain * lower[n - 1][p] - terms[n - 2][p]);
        memcpy(table->at[order], terms, sizeof table->at[order]);
        cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, WINDOW_UNITS, CELL_POINTS, UNIT_TAIL, 1, units->tails[0],
                    WINDOW_UNITS, terms[WINDOW_UNITS], CELL_POINTS, 1, table->at[order][0], CELL_POINTS);
    }
}

void unit_table_apply(const UnitTable *table, int order, const double weights[WINDOW_UNITS], double sums[CELL_POINTS]) {
    cblas_dgemv(CblasColMajor, CblasNoTrans, CELL_POINTS, WINDOW_UNITS, 1, table->at[order][0], CELL_POINTS, weights, 1,
                1, sums, 1);
}

UnitSum units_sum(const Units *units, const double weights[WINDOW_UNITS]) {
    UnitSum sum = {0};
    memcpy(sum.terms, weights, WINDOW_UNITS * sizeof *weights);
    for (int n = LINEAR_UNITS; n < WINDOW_UNITS; n++)
        for (int m = 0; m < UNIT_TAIL; m++)
            sum.terms[WINDOW_UNITS + m] += units->tails[m][n] * weights[n];
    return sum;
}

// Clenshaw's recurrence, and its first two derivatives.
void unit_sum_evaluate(const UnitSum *sum, double u, double rate, double derivatives[PINN_ORDERS]) {
    double value = 0, slope = 0, bend = 0, last_value = 0, last_slope = 0, last_bend = 0;
    for (int n = TERMS - 1; n > 0; n--) {
        double next_bend = 2 * u * bend + (4 * slope - last_bend);
        double next_slope = 2 * u * slope + (2 * value - last_slope);
        double next_value = 2 * u * value + (sum->terms[n] - last_value);
        last_value = value, last_slope = slope, last_bend = bend;
        value = next_value, slope = next_slope, bend = next_bend;
    }
    derivatives[0] = sum->terms[0] + (u * value - last_value);
    derivatives[1] = (value + u * slope - last_slope) * rate;
    derivatives[2] = (2 * slope + u * bend - last_bend) * rate * rate;
}

void gauss_rule(int count, double *points, double *weights) {
    // Rules this short are static tables, so this cannot fail.
    gsl_integration_glfixed_table *rule = gsl_integration_glfixed_table_alloc(count);
    for (int i = 0; i < count; i++)
        gsl_integration_glfixed_point(0, 1, i, &points[i], &weights[i], rule);
    gsl_integration_glfixed_table_free(rule);
}
