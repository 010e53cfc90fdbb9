#include "core/aether/inference/posterior.h"

#include <cblas.h>
#include <lapacke.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"

static const double BLIND = 1e-4;   // a weight is inactive when the data's precision is below this share of its prior's
static const double JITTER = 1e-13; // of the diagonal, against rounding in nearly exact data

Posterior *posterior_create(size_t count, Arena *arena) {
    Posterior posterior = {.count = count, .temper = 1};
    double **arrays[] = {&posterior.variance, &posterior.target, &posterior.step, &posterior.resolution,
                         &posterior.scratch};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        *arrays[i] = ARENA_NEW(arena, double, count);
    posterior.active = ARENA_NEW(arena, size_t, count);
    posterior.inverse = ARENA_NEW(arena, double, count *count);
    return arena->failed ? NULL : arena_copy(arena, &posterior, 1, sizeof posterior);
}

static void choose_active(Posterior *posterior, const NormalEquations *equations, bool all) {
    posterior->active_count = 0;
    for (size_t i = 0; i < posterior->count; i++) {
        const double share = posterior->variance[i] * equations->hessian[i * equations->width + i] / posterior->temper;
        const bool active = isfinite(share) && (share > BLIND || (all && posterior->variance[i] > 0));
        posterior->step[i] = active ? 0 : posterior->target[i];
        posterior->resolution[i] = 0;
        if (active) {
            posterior->scratch[posterior->active_count] = sqrt(posterior->variance[i]);
            posterior->active[posterior->active_count++] = i;
        }
    }
}

// Returns ln |L|. `scratch` holds the active weights' standard deviations.
static double factorise(Posterior *posterior, const NormalEquations *equations) {
    const size_t n = posterior->active_count;
    const double *deviations = posterior->scratch;
    for (int attempt = 0; attempt < 8; attempt++) {
        const double jitter = JITTER * pow(100, attempt);
        for (size_t j = 0; j < n; j++) {
            const double *row = equations->hessian + posterior->active[j] * equations->width;
            double *column = posterior->inverse + j * n;
            memset(column, 0, j * sizeof *column);
            for (size_t i = j; i < n; i++)
                column[i] = deviations[i] * row[posterior->active[i]] * deviations[j] / posterior->temper;
            column[j] = 1 + column[j] * (1 + jitter);
        }
        if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', (int)n, posterior->inverse, (int)n) != 0)
            continue;
        double sum = 0;
        for (size_t j = 0; j < n; j++)
            sum += log(posterior->inverse[j * n + j]);
        LAPACKE_dtrtri_work(LAPACK_COL_MAJOR, 'L', 'N', (int)n, posterior->inverse, (int)n);
        return sum;
    }
    posterior->active_count = 0;
    return 0;
}

static double hessian_times(const NormalEquations *equations, size_t row, const double *step) {
    return cblas_ddot((int)equations->count, equations->hessian + row * equations->width, 1, step, 1);
}

// The step is S y, with (I + S H S) y = S (g - H δ of the inactive) + S⁻¹ target.
void posterior_solve(Posterior *posterior, const NormalEquations *equations, bool all) {
    choose_active(posterior, equations, all);
    const double log_determinant = posterior->active_count > 0 ? factorise(posterior, equations) : 0;
    const int n = (int)posterior->active_count;
    double *y = posterior->scratch, penalty = 0;
    for (int j = 0; j < n; j++) {
        const size_t i = posterior->active[j];
        const double pull = equations->gradient[i] - hessian_times(equations, i, posterior->step);
        y[j] = y[j] * pull / posterior->temper + posterior->target[i] / y[j];
    }
    if (n > 0) {
        cblas_dtrmv(CblasColMajor, CblasLower, CblasNoTrans, CblasNonUnit, n, posterior->inverse, n, y, 1);
        cblas_dtrmv(CblasColMajor, CblasLower, CblasTrans, CblasNonUnit, n, posterior->inverse, n, y, 1);
    }
    for (int j = 0; j < n; j++) {
        const size_t i = posterior->active[j];
        const double *column = posterior->inverse + (size_t)j * n + j;
        posterior->step[i] = isfinite(y[j]) ? sqrt(posterior->variance[i]) * y[j] : 0;
        posterior->resolution[i] = fmax(1 - cblas_ddot(n - j, column, 1, column, 1), 0);
        penalty += square(posterior->step[i] - posterior->target[i]) / posterior->variance[i] / 2;
    }
    double curvature = 0;
    posterior->resolved = cblas_dasum((int)posterior->count, posterior->resolution, 1);
    for (size_t i = 0; i < posterior->count; i++)
        curvature +=
            posterior->step[i] == 0 ? 0 : posterior->step[i] * hessian_times(equations, i, posterior->step) / 2;
    posterior->gain = cblas_ddot((int)posterior->count, posterior->step, 1, equations->gradient, 1) - curvature;
    posterior->movement = curvature / posterior->temper;
    posterior->evidence = posterior->gain / posterior->temper - penalty - log_determinant;
}

// The place among the active weights of the first that is not before this one.
static size_t active_place(const Posterior *posterior, size_t weight) {
    size_t place = 0;
    while (place < posterior->active_count && posterior->active[place] < weight)
        place++;
    return place;
}

// With C their posterior covariance and m their mean, both in prior deviations, it is (mᵀ C⁻¹ m + ln |C|) / 2.
double posterior_support(const Posterior *posterior, const double *weights, size_t first, size_t end) {
    const size_t n = posterior->active_count, start = active_place(posterior, first);
    const int count = (int)(active_place(posterior, end) - start);
    if (count <= 0)
        return 0;
    double *covariance = malloc(sizeof *covariance * count * (count + 1));
    if (!covariance)
        return -INFINITY;
    double *mean = covariance + count * count, support = 0;
    cblas_dsyrk(CblasColMajor, CblasLower, CblasTrans, count, (int)(n - start), 1,
                posterior->inverse + start * n + start, (int)n, 0, covariance, count);
    for (int j = 0; j < count; j++) {
        const size_t i = posterior->active[start + j];
        mean[j] = (weights[i] + posterior->step[i]) / sqrt(posterior->variance[i]);
        covariance[j * count + j] *= 1 + 100 * JITTER;
    }
    if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', count, covariance, count) == 0) {
        cblas_dtrsv(CblasColMajor, CblasLower, CblasNoTrans, CblasNonUnit, count, covariance, count, mean, 1);
        for (int j = 0; j < count; j++)
            support += square(mean[j]) / 2 + log(covariance[j * count + j]);
    } else {
        support = INFINITY; // fixed to within rounding
    }
    free(covariance);
    return support;
}

// Σ gᵀ Σ g over the folds, each less its share of the whole gradient, should be the trace of Σ H, which is Σ γ.
double posterior_overdispersion(const Posterior *posterior, const NormalEquations *equations) {
    const int n = (int)posterior->active_count;
    double rows = 0, scatter = 0, resolved = 0, concentration = 0, *y = posterior->scratch;
    for (int fold = 0; fold < FOLDS; fold++)
        rows += equations->fold_rows[fold];
    for (size_t i = NOISE_WEIGHTS; i < posterior->count; i++)
        resolved += posterior->resolution[i];
    for (int fold = 0; n > 0 && rows > 0 && fold < FOLDS; fold++) {
        const double share = equations->fold_rows[fold] / rows, *gradient = equations->folds + fold * equations->width;
        for (int j = 0; j < n; j++) {
            const size_t i = posterior->active[j];
            y[j] =
                i < NOISE_WEIGHTS ? 0 : sqrt(posterior->variance[i]) * (gradient[i] - share * equations->gradient[i]);
        }
        cblas_dtrmv(CblasColMajor, CblasLower, CblasNoTrans, CblasNonUnit, n, posterior->inverse, n, y, 1);
        scatter += cblas_ddot(n, y, 1, y, 1) / posterior->temper;
        concentration += share * share;
    }
    return resolved > 0.5 && concentration < 0.5 ? scatter / (resolved * (1 - concentration)) : 1;
}

void posterior_pack(const Posterior *posterior, float *packed) {
    const size_t n = posterior->active_count, count = posterior->count;
    memset(packed, 0, triangle_size(count) * sizeof *packed);
    for (size_t column = 0, j = 0; column < count; packed += count - column++) {
        const double deviation = sqrt(posterior->variance[column]);
        packed[0] = (float)deviation;
        if (j == n || posterior->active[j] != column)
            continue;
        for (size_t i = j; i < n; i++)
            packed[posterior->active[i] - column] = (float)(posterior->inverse[j * n + i] * deviation);
        j++;
    }
}
