#include "core/pinn/train/covariance.h"

#include <cblas.h>
#include <gsl/gsl_cdf.h>
#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/numerics.h"
#include "core/pinn/train/corner.h"

enum { BAND_ORDERS = 2, RESTING_WINDOWS = 3 };

// The Gauss points that the band is tabulated at: about evenly spaced.
static const int BAND_POINTS[] = {1, 4, 6, 7, 8, 9, 11, 14};

#define NO_NOISE 1e-8         // of the data's spread
#define PART_OF_LOST 1e-3     // an unknown with this share in a direction that nothing fixes is itself not fixed
#define TWIN_CORRELATION 0.99 // two such unknowns, each uncertain by half its value, cannot be told apart
#define LOOSE_SHARE 0.03      // of the freedom that the ridge alone would leave a state

// The root of the unknowns' covariance for noise of size 1, leaving out the directions that nothing fixes.
// root: [unknowns][stride], zeroed.
static void unknown_root(const Fit *fit, const Corner *corner, double *root, int stride) {
    for (int i = 0; i < corner->count; i++)
        for (int k = 0; k < corner->rank; k++)
            root[i * stride + k] = fit->units[i] * corner->directions[i][k] / corner->values[k];
}

// Stated noise is believed unless the misfit is larger, when it would give error bars that are too small.
static double noise_for_errors(const Fit *fit) {
    return fmax(fit->stated_noise, fit_noise(fit));
}

static void describe_unknowns(const Fit *fit, const Corner *corner, PinnUncertainty *uncertainty) {
    double root[PINN_MAX_UNKNOWNS][PINN_MAX_UNKNOWNS] = {0}, norms[PINN_MAX_UNKNOWNS], noise = noise_for_errors(fit);
    bool vague[PINN_MAX_UNKNOWNS];
    unknown_root(fit, corner, root[0], PINN_MAX_UNKNOWNS);
    for (int i = 0; i < corner->count; i++) {
        norms[i] = cblas_dnrm2(corner->rank, root[i], 1);
        vague[i] = noise > NO_NOISE && noise * norms[i] > fabs(fit->unknowns[i]) / 2;
    }
    for (int i = 0; i < corner->count; i++) {
        bool lost = !(noise * norms[i] <= fit->units[i]), twinned = false;
        if (fit->equations.divisors & unknown_bit(i)) // its reciprocal may as well be 0
            lost |= noise * norms[i] > fabs(fit->unknowns[i]);
        for (int k = corner->rank; k < corner->count; k++)
            lost |= fabs(corner->directions[i][k]) > PART_OF_LOST;
        for (int j = 0; j < corner->count; j++)
            twinned |= j != i && vague[i] && vague[j] &&
                       fabs(cblas_ddot(corner->rank, root[i], 1, root[j], 1)) > TWIN_CORRELATION * norms[i] * norms[j];
        const PinnUnknown *unknown = &fit->problem->unknowns[i];
        uncertainty->undetermined[i] = lost || twinned;
        uncertainty->stderrs[i] = lost || (fit_spare_measurements(fit) <= 0 && noise == 0) ? NAN : noise * norms[i];
        uncertainty->at_bound[i] = fit->unknowns[i] == unknown->min || fit->unknowns[i] == unknown->max;
    }
}

// The variance of one derivative of a state at each Gauss point of the tabulated cell.
static void curve_variances(const Fit *fit, const double *root, int state, int order, double variances[CELL_POINTS]) {
    int block = fit->mesh.banded.block, size = fit->mesh.banded.width - 1;
    double effects[2 * PINN_MAX_STATES * WINDOW_UNITS + PINN_MAX_UNKNOWNS][CELL_POINTS]; // of each source of noise
    for (int side = 0; side < 2; side++)
        cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, size, CELL_POINTS, WINDOW_UNITS, 1,
                    root + (side * block + state * WINDOW_UNITS) * size, size, fit->mesh.tables[side].at[order][0],
                    CELL_POINTS, side, effects[0], CELL_POINTS);
    memset(variances, 0, CELL_POINTS * sizeof *variances);
    for (int source = 0; source < size; source++)
        for (int p = 0; p < CELL_POINTS; p++)
            variances[p] += effects[source][p] * effects[source][p];
}

// Fills in a cell's rows of the band, for noise of size 1, and notes states that only the ridge holds.
static void describe_cell(Fit *fit, size_t cell, const double *root, size_t row, PinnUncertainty *uncertainty) {
    PinnBand *band = &uncertainty->band;
    fit_tabulate(fit, cell);
    for (size_t i = 0; i < COUNT_OF(BAND_POINTS); i++)
        band->times[row + i] =
            fit->network->knots[cell] + pinn_network_width(fit->network, cell) * fit->points[BAND_POINTS[i]];
    for (int state = 0; state < band->states; state++)
        for (int order = 0; order < BAND_ORDERS; order++) {
            double variances[CELL_POINTS],
                loose = LOOSE_SHARE * fit->mesh.scales[cell * band->states + state].sizes[0] / fit_least_ridge(fit);
            curve_variances(fit, root, state, order, variances);
            for (size_t i = 0; i < COUNT_OF(BAND_POINTS); i++) {
                double deviation = sqrt(variances[BAND_POINTS[i]]);
                band->widths[((row + i) * band->states + state) * BAND_ORDERS + order] = fmin(deviation, 1e200);
                uncertainty->loose_states[state] |= order == 0 && deviation > loose;
            }
        }
}

static bool describe_curve(Fit *fit, const Corner *corner, double factor, PinnUncertainty *uncertainty) {
    Banded *banded = &fit->mesh.banded;
    PinnBand *band = &uncertainty->band;
    size_t cells = fit->network->windows - 1;
    int size = banded->width - 1;
    *band = (PinnBand){fit->problem->state_count};
    for (size_t cell = 0; cell < cells; cell++)
        band->count += pinn_network_width(fit->network, cell) > 0 ? COUNT_OF(BAND_POINTS) : 0;
    band->times = ARENA_NEW(&uncertainty->arena, double, band->count);
    band->widths = ARENA_NEW(&uncertainty->arena, double, band->count * band->states * BAND_ORDERS);
    double *root = ARENA_NEW(&uncertainty->arena, double, size *size);
    if (uncertainty->arena.failed)
        return false;
    unknown_root(fit, corner, root + 2 * banded->block * size, size);
    banded_step_covariance(banded, cells, root);
    for (size_t cell = cells, row = band->count; cell-- > 0;) {
        banded_step_covariance(banded, cell, root);
        if (pinn_network_width(fit->network, cell) > 0)
            describe_cell(fit, cell, root, row -= COUNT_OF(BAND_POINTS), uncertainty);
    }
    cblas_dscal((int)band->count * band->states * BAND_ORDERS, factor, band->widths, 1);
    return true;
}

// From a standard deviation for noise of size 1 to half a 95% interval.
static double band_factor(const Fit *fit) {
    double spare = fit_spare_measurements(fit), noise = noise_for_errors(fit);
    if (!(noise > NO_NOISE && isfinite(noise)))
        return 0;
    return noise * (noise == fit->stated_noise ? gsl_cdf_ugaussian_Pinv(0.975) : gsl_cdf_tdist_Pinv(0.975, spare));
}

bool uncertainty_of_fit(Fit *fit, PinnUncertainty *uncertainty) {
    Corner corner;
    gsl_never_abort();
    fit_assemble(fit, true);
    corner_decompose(fit, NULL, &corner);
    describe_unknowns(fit, &corner, uncertainty);
    double factor = band_factor(fit);
    bool described = describe_curve(fit, &corner, factor, uncertainty);
    if (factor == 0)
        uncertainty->band.count = 0;
    return described;
}

// A march that comes to rest ends in a break and two flat cells, where the equations say nothing of how errors spread.
// The copy leaves those out, so the band stays as it was when the motion stopped.
static PinnNetwork *copy_while_moving(const Fit *fit, const PinnNetwork *network) {
    PinnNetwork *copy = pinn_network_copy(network);
    double values[PINN_MAX_SERIES], slack[PINN_MAX_SERIES] = {0};
    pinn_network_curve(network).evaluate(network, &network->knots[network->windows - 1], 1, values);
    for (int state = 0; state < network->states; state++)
        slack[state * PINN_ORDERS + 1] = NO_NOISE * fit->scales[state] / fit->base_width;
    bool has_room = network->windows >= fit->network->windows + RESTING_WINDOWS &&
                    pinn_network_width(network, network->windows - 1 - RESTING_WINDOWS) == 0;
    if (copy && has_room && law_holds_at_rest(&fit->equations, values, slack))
        copy->windows -= RESTING_WINDOWS;
    return copy;
}

// Only the new stretches are taken from the wider fit: where errors grow enormously, its ridge would shrink the rest.
bool uncertainty_extend(Fit *fit, const PinnNetwork *network, PinnUncertainty *uncertainty) {
    PinnBand inner = uncertainty->band;
    if (inner.count == 0 || network->windows == fit->network->windows)
        return true;
    double factor = band_factor(fit);
    PinnUncertainty outer = {uncertainty->arena};
    Corner corner;
    if (!fit_adopt(fit, copy_while_moving(fit, network)))
        return false;
    fit_assemble(fit, true);
    corner_decompose(fit, NULL, &corner);
    bool described = describe_curve(fit, &corner, factor, &outer);
    uncertainty->arena = outer.arena;
    if (!described)
        return false;
    size_t first = find_interval(outer.band.times, outer.band.count, inner.times[0]), row = inner.states * BAND_ORDERS;
    memcpy(outer.band.widths + first * row, inner.widths,
           MIN(inner.count, outer.band.count - first) * row * sizeof(double));
    uncertainty->band = outer.band;

    return true;
}
