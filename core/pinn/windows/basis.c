#include "core/pinn/windows/basis.h"

#include <lapacke.h>
#include <math.h>
#include <pthread.h>
#include <string.h>

enum {
    LINEAR_UNITS = 2,
    TANH_UNITS = WINDOW_UNITS - LINEAR_UNITS,
    TERMS = WINDOW_UNITS + UNIT_TAIL,
    TAYLOR_TERMS = 32,
    ROOT_ITERATIONS = 12,
};

static Basis shared;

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

static void find_tails(void) {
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
    for (int m = 0; m < UNIT_TAIL; m++)
        memcpy(&shared.tails[m][LINEAR_UNITS], terms[WINDOW_UNITS + m], sizeof terms[0]);
}

// The zeros of P_K - P_(K-1), by Newton's method from those of the like Chebyshev rule.
static void find_points(void) {
    for (int point = 0; point < CELL_POINTS; point++) {
        double u = cos(2 * M_PI * (CELL_POINTS - 1 - point) / (2 * CELL_POINTS - 1));
        for (int i = 0; i < ROOT_ITERATIONS && point + 1 < CELL_POINTS; i++) {
            double value = u, last = 1, slope = 1, last_slope = 0;
            for (int n = 1; n < CELL_POINTS; n++) {
                double next = ((2 * n + 1) * u * value - n * last) / (n + 1);
                double next_slope = last_slope + (2 * n + 1) * value;
                last = value, last_slope = slope;
                value = next, slope = next_slope;
            }
            u -= (value - last) / (slope - last_slope);
        }
        shared.points[point] = (u + 1) / 2;
    }
}

static void find_interpolation(void) {
    double values[CELL_POINTS][CELL_POINTS];
    lapack_int pivots[CELL_POINTS];
    for (int point = 0; point < CELL_POINTS; point++) {
        shared.to_terms[point][point] = 1;
        for (int n = 0; n < CELL_POINTS; n++)
            values[point][n] = cos(n * acos(2 * shared.points[point] - 1));
    }
    LAPACKE_dgesv_work(LAPACK_COL_MAJOR, CELL_POINTS, CELL_POINTS, values[0], CELL_POINTS, pivots, shared.to_terms[0],
                       CELL_POINTS);
}

static void find_all(void) {
    find_tails();
    find_points();
    find_interpolation();
}

const Basis *basis(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_all);
    return &shared;
}

int basis_series(const double *weights, int units, double *terms) {
    memcpy(terms, weights, units * sizeof *weights);
    if (units > WINDOW_UNITS)
        return units;
    const Basis *tables = basis();
    for (int m = 0; m < UNIT_TAIL; m++) {
        double term = 0;
#pragma GCC unroll 5
        for (int n = LINEAR_UNITS + m % 2; n < WINDOW_UNITS; n += 2) // an even unit has an even tail
            term += tables->tails[m][n] * weights[n];
        terms[WINDOW_UNITS + m] = term;
    }
    return TERMS;
}

void basis_interpolate(const double values[CELL_POINTS], double terms[CELL_POINTS]) {
    const Basis *tables = basis();
    for (int n = 0; n < CELL_POINTS; n++) {
        terms[n] = 0;
        for (int point = 0; point < CELL_POINTS; point++)
            terms[n] += tables->to_terms[n][point] * values[point];
    }
}
