#include "core/aether/inference/dense.h"

#include <math.h>

bool dense_cholesky(size_t n, double *a) {
    for (size_t k = 0; k < n; k++) {
        double *row = a + k * n;
        if (!(row[k] > 0 && isfinite(row[k])))
            return false;
        const double scale = 1 / sqrt(row[k]);
        for (size_t j = k; j < n; j++)
            row[j] *= scale;
        for (size_t i = k + 1; i < n; i++)
            for (size_t j = i; j < n; j++)
                a[i * n + j] -= row[i] * row[j];
    }
    return true;
}

void dense_solve(size_t n, const double *upper, double *x) {
    for (size_t k = 0; k < n; k++) {
        x[k] /= upper[k * n + k];
        for (size_t j = k + 1; j < n; j++)
            x[j] -= upper[k * n + j] * x[k];
    }
    for (size_t k = n; k-- > 0;) {
        for (size_t j = k + 1; j < n; j++)
            x[k] -= upper[k * n + j] * x[j];
        x[k] /= upper[k * n + k];
    }
}
