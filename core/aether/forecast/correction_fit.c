#include "core/aether/forecast/correction_fit.h"

#include <string.h>

#include "core/base/numbers.h"

enum {
    // How many positions the forces observe and forecast, to make each set of cases.
    VALIDATION_POSITIONS = 30000,
    PILOT_POSITIONS = 20000,
    TRAINING_POSITIONS = 200000,
    PILOT_CENTRES = 800,
    SHARE_STEPS = 8, // shares are tried in eighths
};
#define WORTHWHILE_GAIN 0.02 // where the pilot gains less than this share, the forces leave only noise
#define LEAST_GAIN 0.005     // learned parts that gain less are left out
#define CHANCE_GAIN 0.05     // and so are those that gain less than this over the root of the stretches of track
#define STANDING_SHARE 0.25  // of the RMS speed: slower objects count as standing
#define MOST_SPREAD 10.0

static bool gather(CorrectionFit *fit, Part part, size_t positions, Team *team) {
    const CaseRequest request = {.forces = fit->model->base.forces,
                                 .tracks = fit->tracks,
                                 .shape = fit->model->shape,
                                 .observe = fit->horizon.observe,
                                 .part = part,
                                 .positions = positions};
    return cases_gather(part == PART_TRAIN ? &fit->training : &fit->validation, &request, team, &fit->arena);
}

static size_t validation_size(const CorrectionFit *fit) {
    return fit->validation.count * path_size(&fit->validation.shape);
}

static bool gather_validation(CorrectionFit *fit, Team *team) {
    if (!gather(fit, PART_VALIDATION, VALIDATION_POSITIONS, team))
        return false;
    fit->regressed = ARENA_NEW(&fit->arena, double, validation_size(fit));
    fit->networked = ARENA_NEW(&fit->arena, double, validation_size(fit));
    fit->mixed = ARENA_NEW(&fit->arena, double, validation_size(fit));
    return !fit->arena.failed;
}

static double mixed_miss(const CorrectionFit *fit, double regression_share, double network_share) {
    const double *blended = fit->validation.blended;
    for (size_t i = 0; i < validation_size(fit); i++)
        fit->mixed[i] = blended[i] + regression_share * fit->regressed[i] + network_share * fit->networked[i];
    return cases_miss(&fit->validation, fit->mixed);
}

static double spread_for(double miss, double scatter) {
    return scatter > 0 ? CLAMP(miss / scatter, 1 / MOST_SPREAD, MOST_SPREAD) : 1;
}

static void choose_shares(CorrectionFit *fit, bool with_network) {
    PhysicalModel *model = fit->model;
    const double targets = (double)cases_target_count(&fit->validation);
    double least = mixed_miss(fit, 0, 0);
    const double enough = (1 - fmax(LEAST_GAIN, CHANCE_GAIN / sqrt(cases_stretches(&fit->validation)))) * least;
    model->weights.regression_share = model->weights.network_share = 0;
    for (int regression = 0; regression <= (model->regression.count > 0 ? SHARE_STEPS : 0); regression++)
        for (int network = 0; network <= (with_network ? SHARE_STEPS : 0); network++) {
            const double miss = mixed_miss(fit, (double)regression / SHARE_STEPS, (double)network / SHARE_STEPS);
            if (miss < fmin(least, enough)) {
                least = miss;
                model->weights.regression_share = (double)regression / SHARE_STEPS;
                model->weights.network_share = (double)network / SHARE_STEPS;
            }
        }
    model->weights.spread = spread_for(least, fit->validation.scatter);
    model->weights.drawn_spread = spread_for(least, fit->drawn_scatter);
    fit->validation_miss = targets > 0 ? least / targets : NAN;
}

void correction_weigh_network(CorrectionFit *fit) {
    choose_shares(fit, true);
}

static bool fit_blend(CorrectionFit *fit, const Baselines *baselines, size_t positions, Team *team) {
    double *blend = fit->model->blend;
    if (!gather(fit, PART_TRAIN, positions, team) || !blend_fit(blend, baselines, &fit->training, &fit->validation))
        return false;
    blend_apply(blend, &fit->training);
    blend_apply(blend, &fit->validation);
    return true;
}

// A model without a field knows no places, so it has none.
static bool fit_regression(CorrectionFit *fit, int choice, size_t centres) {
    KernelRidge *regression = &fit->model->regression;
    const Kernels *kernels = fit->model->base.parameters.kernels;
    if (fit->model->base.settings.field != FIELD_NONE &&
        !kernel_ridge_fit(regression, kernels, &fit->training, choice, centres))
        return false;
    memset(fit->regressed, 0, validation_size(fit) * sizeof(double));
    kernel_ridge_apply(regression, kernels, &fit->validation, 1, fit->regressed);
    Random random = random_seeded(0, 0);
    memcpy(fit->mixed, fit->validation.truth, validation_size(fit) * sizeof(double));
    kernel_ridge_draw(regression, kernels, &fit->validation, &random, 1, fit->mixed);
    fit->drawn_scatter = cases_miss(&fit->validation, fit->mixed);
    choose_shares(fit, false);
    return true;
}

// Once it has been judged, the regression learns from the validation cases too: they are the latest.
static bool refit_regression(const CorrectionFit *fit, int choice) {
    Arena arena = {0};
    Cases both;
    const bool fitted = cases_join(&both, &fit->training, &fit->validation, &arena) &&
                        kernel_ridge_fit(&fit->model->regression, fit->model->base.parameters.kernels, &both, choice,
                                         REGRESSION_MAX_CENTRES);
    arena_free(&arena);
    return fitted;
}

static bool fit_in_full(CorrectionFit *fit, const Baselines *baselines, Team *team) {
    if (!fit_blend(fit, baselines, TRAINING_POSITIONS, team))
        return false;
    fit->model->network.units = network_measure_units(&fit->training);
    int best = 0;
    double least = INFINITY;
    for (int choice = 0; choice < REGRESSION_CHOICES; choice++) {
        if (!fit_regression(fit, choice, PILOT_CENTRES))
            return false;
        best = fit->validation_miss < least ? choice : best;
        least = fmin(fit->validation_miss, least);
    }
    return fit_regression(fit, best, REGRESSION_MAX_CENTRES) &&
           (fit->model->weights.regression_share == 0 || refit_regression(fit, best));
}

static bool pilot_gains(const CorrectionFit *fit) {
    const Cases *cases = &fit->validation;
    const double missed = fit->validation_miss * (double)cases_target_count(cases);
    return missed < (1 - WORTHWHILE_GAIN) * cases_miss(cases, cases->forces);
}

bool correction_fit(CorrectionFit *fit, bool always_in_full, Team *team) {
    PhysicalModel *model = fit->model;
    Baselines baselines;
    arena_free(&fit->arena);
    if (!baselines_fit(&baselines, fit->tracks, fit->horizon, &fit->arena))
        return false;
    const CaseShape shape = {.dims = fit->tracks->dims,
                             .steps = baselines.predict,
                             .lags = baselines.lags,
                             .standing_speed = STANDING_SHARE * model->base.scales.speed,
                             .velocities_given = fit->tracks->velocities_given};
    if (!physical_make_room(model, shape, REGRESSION_MAX_CENTRES) || !gather_validation(fit, team) ||
        !fit_blend(fit, &baselines, PILOT_POSITIONS, team) || !fit_regression(fit, 0, PILOT_CENTRES))
        return false;
    fit->in_full = always_in_full || pilot_gains(fit);
    if (fit->in_full && !fit_in_full(fit, &baselines, team))
        return false;
    if (model->weights.regression_share == 0)
        model->regression.count = 0;
    return true;
}

size_t correction_fit_memory(Horizon horizon, const ProblemSize *size, size_t *frames) {
    enum { MORE_VALIDATION_PATHS = 6 }; // the fit's own, and the blend's candidates
    const CaseShape shape = {.dims = size->dims, .steps = horizon.predict};
    const size_t window = (size_t)horizon.observe + (size_t)horizon.predict;
    const size_t training = MIN(size->rows, TRAINING_POSITIONS / window + size->largest_frame);
    const size_t validation = MIN(size->rows, VALIDATION_POSITIONS / window + size->largest_frame);
    Arena measure = {.measuring = true};
    cases_create(shape, 2 * (training + validation), training + validation, &measure); // apart, and joined
    *frames = training;
    return measure.bytes + MORE_VALIDATION_PATHS * validation * path_size(&shape) * sizeof(double) +
           kernel_ridge_fit_memory(MIN(training + validation, REGRESSION_MAX_CENTRES));
}
