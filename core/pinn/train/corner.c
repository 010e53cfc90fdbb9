#include "core/pinn/train/corner.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>

#include "core/base/numbers.h"

#define RIDGE_MARGIN 30
#define RELATIVE_FLOOR 1e-12

void corner_decompose(const Fit *fit, const double *held, Corner *corner) {
    enum { MOST = PINN_MAX_UNKNOWNS };
    int count = fit->problem->unknown_count, stride = fit->mesh.banded.width;
    const double *triangle = banded_corner(&fit->mesh.banded);
    double matrix[MOST][MOST] = {0}, residual[MOST], work[8 * MOST], sum = 0;
    *corner = (Corner){count};
    cblas_dcopy(count, triangle + count * stride, 1, residual, 1);
    for (int column = 0; column < count; column++)
        for (int row = 0; row <= column; row++) {
            if (held && !isnan(held[column]))
                residual[row] -= triangle[column * stride + row] * held[column];
            else
                sum += matrix[column][row] = triangle[column * stride + row] * fit->units[column];
        }
    if (count == 0 || !isfinite(sum) ||
        LAPACKE_dgesvd_work(LAPACK_COL_MAJOR, 'O', 'A', count, count, matrix[0], MOST, corner->values, NULL, 1,
                            corner->directions[0], MOST, work, COUNT_OF(work)) != 0) {
        for (int i = 0; i < count; i++)
            corner->directions[i][i] = 1;
        return;
    }
    double floor = fmax(RIDGE_MARGIN * fit_least_ridge(fit), RELATIVE_FLOOR * corner->values[0]);
    for (; corner->rank < count && corner->values[corner->rank] > floor; corner->rank++)
        corner->pulls[corner->rank] = cblas_ddot(count, matrix[corner->rank], 1, residual, 1);
}

// Levenberg and Marquardt's step along each direction: the least damping that keeps it within the radius.
static void damped_step(const Corner *corner, double radius, double *along) {
    double damping = 0;
    while (true) {
        for (int i = 0; i < corner->rank; i++)
            along[i] = corner->pulls[i] * corner->values[i] / (corner->values[i] * corner->values[i] + damping);
        if (!(cblas_dnrm2(corner->rank, along, 1) > radius))
            return;
        damping = fmax(2 * damping, corner->values[corner->rank - 1] * corner->values[corner->rank - 1] / 4);
    }
}

static void free_step(const Fit *fit, const double *held, double *step) {
    Corner corner;
    double along[PINN_MAX_UNKNOWNS];
    corner_decompose(fit, held, &corner);
    damped_step(&corner, fit->trust.radius, along);
    for (int i = 0; i < corner.count; i++)
        step[i] = isnan(held[i]) ? fit->units[i] * cblas_ddot(corner.rank, corner.directions[i], 1, along, 1) : held[i];
}

double corner_cost(const Fit *fit, const double *step) {
    int count = fit->problem->unknown_count, stride = fit->mesh.banded.width;
    const double *triangle = banded_corner(&fit->mesh.banded);
    double cost = 0;
    for (int row = 0; row <= count; row++) {
        double left = triangle[count * stride + row] -
                      cblas_ddot(count - row, triangle + row * (stride + 1), stride, step + row, 1);
        cost += left * left;
    }
    return cost;
}

// Holds the unknown whose step meets a bound soonest at that bound. False when all stay within theirs.
static bool hold_first_violation(const Fit *fit, const double *step, double *held) {
    int first = -1;
    double soonest = 1, allowed = 0;
    for (int i = 0; i < fit->problem->unknown_count; i++) {
        const PinnUnknown *unknown = &fit->problem->unknowns[i];
        double room =
            -law_change_to_reach(&fit->equations, i, fit->unknowns[i], step[i] > 0 ? unknown->min : unknown->max);
        if (isnan(held[i]) && step[i] != 0 && room / step[i] < soonest) {
            first = i;
            soonest = room / step[i];
            allowed = room;
        }
    }
    if (first >= 0)
        held[first] = allowed;
    return first >= 0;
}

void corner_step(const Fit *fit, double *step) {
    double held[PINN_MAX_UNKNOWNS];
    for (int i = 0; i < PINN_MAX_UNKNOWNS; i++)
        held[i] = fit->held & unknown_bit(i) ? 0 : NAN;
    do
        free_step(fit, held, step);
    while (hold_first_violation(fit, step, held));
}
