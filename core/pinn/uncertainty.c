#include "core/pinn/uncertainty.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/numerics.h"
#include "core/pinn/train/covariance.h"
#include "core/pinn/train/mesh.h"
#include "core/pinn/train/starts.h"

// A curve from elsewhere is traced on cells this many times finer than its data call for.
#define TRACING_FACTOR 4

double pinn_band_at(const PinnBand *band, double time, int state, int order) {
    if (band->count < 2)
        return 0;
    size_t row = find_interval(band->times, band->count, time);
    const double *before = band->widths + (row * band->states + state) * 2 + order, *after = before + band->states * 2;
    double share = (time - band->times[row]) / (band->times[row + 1] - band->times[row]);
    return *before + (*after - *before) * (share > 0 ? MIN(share, 1) : 0);
}

bool pinn_uncertainty_of_curve(PinnProblem *problem, const PinnCurve *curve, const double *unknowns,
                               PinnUncertainty *uncertainty, Error *error) {
    *uncertainty = (PinnUncertainty){0};
    Fit fit;
    Spectrum spectrum;
    double span = problem->end - problem->start;
    bool described = fit_init(&fit, problem) && spectrum_of_data(problem, span, &spectrum);
    if (described) {
        size_t cells = cells_for(TRACING_FACTOR * spectrum.highest, span, fit_max_windows(problem, 0));
        described = mesh_even(&fit, curve, problem->start, problem->end, cells);
    }
    if (described) {
        for (int i = 0; i < problem->unknown_count; i++)
            fit.unknowns[i] = unknowns[i];
        fit.weight = DESCENT_FIRM_WEIGHT;
        fit_set_resolution(&fit, fit.network->windows - 1);
        fit_rescale(&fit);
        described = uncertainty_of_fit(&fit, uncertainty);
    }
    fit_free(&fit);
    return described || FAIL_NO_MEMORY(error);
}

void pinn_uncertainty_free(PinnUncertainty *uncertainty) {
    arena_free(&uncertainty->arena);
    *uncertainty = (PinnUncertainty){0};
}
