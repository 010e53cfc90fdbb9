#include "core/pinn/numerics.h"

#include <cblas.h>
#include <gsl/gsl_errno.h>
#include <lapacke.h>
#include <math.h>
#include <pthread.h>
#include <string.h>

#define RANK_TOLERANCE 1e-11

size_t find_interval(const double *sorted, size_t count, double value) {
    size_t low = 0, high = count - 1;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(sorted[middle] <= value ? &low : &high) = middle;
    }
    return low;
}

double least_squares(double *matrix, int rows, int columns, double *x, int *rank) {
    enum { MOST = LEAST_SQUARES_MAX_COLUMNS };
    double norms[MOST + 1], work[8 * MOST], *b = matrix + columns * rows;
    lapack_int pivots[MOST] = {0}, found_rank = 0;
    for (int column = 0; column <= columns; column++) {
        norms[column] = sqrt(cblas_ddot(rows, matrix + column * rows, 1, matrix + column * rows, 1));
        if (!isfinite(norms[column]))
            return NAN;
        if (column < columns && norms[column] > 0)
            cblas_dscal(rows, 1 / norms[column], matrix + column * rows, 1);
    }
    LAPACKE_dgelsy_work(LAPACK_COL_MAJOR, rows, columns, 1, matrix, rows, b, rows, pivots, RANK_TOLERANCE, &found_rank,
                        work, 8 * MOST);
    for (int column = 0; column < columns; column++)
        x[column] = norms[column] > 0 ? b[column] / norms[column] : 0;
    if (rank)
        *rank = found_rank;
    if (found_rank == 0)
        return norms[columns] * norms[columns];
    return cblas_ddot(rows - columns, b + columns, 1, b + columns, 1);
}

static void switch_handler_off(void) {
    gsl_set_error_handler_off();
}

void gsl_never_abort(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, switch_handler_off);
}
