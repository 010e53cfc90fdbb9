#include "core/aether/forecast/correction_fit.h"

#include <string.h>

#include "core/aether/forecast/lead.h"
#include "core/base/numbers.h"

// How many cases there may be: subjects, and positions that the forces observe and forecast for them.
typedef struct {
    size_t subjects, positions;
} Budget;

static const Budget PILOT = {.subjects = 1500, .positions = 30000}, FULL = {.subjects = 8000, .positions = 200000};

enum {
    TRIAL_CENTRES = 700, // of the regressions that are cross-validated
    SHARE_STEPS = 8,     // shares are tried in eighths
    OVERLAP_STEPS = 2,   // and how much of the regression's the network's replaces, in halves
};
#define WORTHWHILE_GAIN 0.02  // where the pilot gains less than this share, the forces leave only noise
#define NEGLIGIBLE_MISS 0.005 // and where they miss by less than this share of what coasting does, nothing of use
#define LEAST_GAIN 0.005      // learned parts that gain less are left out
// The network is judged many times on one fold, so it must also gain this over the root of the stretches of track.
#define NETWORK_CHANCE 0.4
#define MOST_SPREAD 10.0
// The trials are single regressions with few centres, far in time from what they are judged on. The model's own, a mean
// of larger ones, deserves this many times their share.
#define SHARE_FACTOR 3
// The forces were fitted to the cases that are held out, which flatters them the more the less sure they are. Their
// miss counts up to MOST_DISCOUNT times, which it reaches at an uncertainty of DOUBTED, and by this power of it below.
#define MOST_DISCOUNT 1.5
#define DOUBTED 0.3
#define DOUBT_POWER 4

static size_t most_subjects(Budget budget, Horizon horizon) {
    return MIN(budget.subjects, budget.positions / ((size_t)horizon.observe + (size_t)horizon.predict));
}

static size_t paths_size(const Cases *cases) {
    return cases->count * path_size(&cases->shape);
}

// The arena may be measuring.
static void lay_out(CorrectionFit *fit, const Cases *cases) {
    fit->folds = folds_create(cases, &fit->arena);
    fit->blends = ARENA_NEW(&fit->arena, double, BLEND_VERSIONS *blend_size(&cases->shape));
    fit->regressed = ARENA_NEW(&fit->arena, double, paths_size(cases));
    fit->networked = ARENA_NEW(&fit->arena, double, paths_size(cases));
    fit->rival = ARENA_NEW(&fit->arena, double, paths_size(cases));
    fit->mixed = ARENA_NEW(&fit->arena, double, paths_size(cases));
}

// The pilot's cases, or in their place all that there are to be.
static bool gather(CorrectionFit *fit, const Forces *forces, bool pilot, Team *team) {
    const CaseRequest request = {.forces = forces,
                                 .tracks = fit->tracks,
                                 .shape = fit->model->shape,
                                 .observe = fit->horizon.observe,
                                 .subjects = most_subjects(pilot ? PILOT : FULL, fit->horizon),
                                 .pilot = pilot ? NULL : &fit->folds.all};
    Arena arena = {0};
    Cases cases;
    const bool gathered = cases_gather(&cases, &request, team, &arena);
    arena_free(&fit->arena);
    fit->arena = arena;
    if (gathered)
        lay_out(fit, &cases);
    return gathered && !fit->arena.failed && folds_deal(&fit->folds, fit->tracks);
}

typedef struct {
    double regression, network;
} Shares;

static void mix_paths(const CorrectionFit *fit, const Cases *cases, Shares shares, double *paths) {
    for (size_t subject = 0; subject < cases->count; subject++)
        for (size_t i = path_at(&cases->shape, subject, 0);
             i < path_at(&cases->shape, subject, cases->targets[subject]); i++)
            paths[i] = cases->blended[i] + shares.regression * fit->regressed[i] + shares.network * fit->networked[i];
}

static double mixed_miss(const CorrectionFit *fit, const Cases *cases, Shares shares) {
    mix_paths(fit, cases, shares, fit->mixed);
    return cases_mean_miss(cases, fit->mixed);
}

// Whether these shares miss less than the rival's, by the least gain and beyond chance. A lack of memory fails the
// fit's arena.
static bool shares_win(CorrectionFit *fit, const Cases *cases, Shares shares, Shares rival, double least_gain) {
    const double rival_miss = mixed_miss(fit, cases, rival);
    mix_paths(fit, cases, rival, fit->rival);
    if (!(mixed_miss(fit, cases, shares) < (1 - least_gain) * rival_miss))
        return false;
    const Contest contest = {
        .cases = cases, .tracks = fit->tracks, .horizon = fit->horizon, .paths = fit->mixed, .rival = fit->rival};
    Arena scratch = {0};
    const bool real = lead_is_real(&contest, &scratch);
    fit->arena.failed |= scratch.failed;
    arena_free(&scratch);
    return real;
}

static void adopt_shares(CorrectionFit *fit, Shares shares) {
    const Cases *cases = &fit->folds.held[VALIDATION_FOLD];
    fit->model->weights.regression_share = shares.regression;
    fit->model->weights.network_share = shares.network;
    fit->validation_miss = cases_target_count(cases) > 0 ? mixed_miss(fit, cases, shares) : NAN;
}

// The two learn the same misses, so the network may take over some of the regression's share.
bool correction_weigh_network(CorrectionFit *fit) {
    const Cases *cases = &fit->folds.held[VALIDATION_FOLD];
    const Shares without = {.regression = fit->regression_share};
    Shares best = without;
    double least = INFINITY;
    for (int step = 1; step <= SHARE_STEPS; step++)
        for (int overlap = 0; overlap <= OVERLAP_STEPS; overlap++) {
            const double network = (double)step / SHARE_STEPS;
            const Shares shares = {.regression = without.regression * (1 - network * overlap / OVERLAP_STEPS),
                                   .network = network};
            const double miss = mixed_miss(fit, cases, shares);
            best = miss < least ? shares : best;
            least = fmin(miss, least);
        }
    const double least_gain = fmax(LEAST_GAIN, NETWORK_CHANCE / sqrt(cases_stretches(cases)));
    adopt_shares(fit, shares_win(fit, cases, best, without, least_gain) ? best : without);
    return !fit->arena.failed;
}

// Sets `regressed`, and `mixed` to the truth plus the regression's draws. A model without a field knows no places, so
// it has no regression.
static bool cross_validate_regression(const CorrectionFit *fit) {
    const Folds *folds = &fit->folds;
    const Kernels *kernels = fit->model->base.parameters.kernels;
    KernelRidge trial = {.numbers = fit->model->regressions[0].numbers};
    Random random = random_seeded(0, 0);
    memcpy(fit->mixed, folds->all.truth, paths_size(&folds->all) * sizeof(double));
    for (int fold = 0; fit->model->base.settings.field != FIELD_NONE && fold < FOLD_COUNT; fold++) {
        blend_apply(fit->blends + fold * blend_size(&folds->all.shape), &folds->all);
        if (!kernel_ridge_fit(&trial, kernels, &folds->kept[fold], REGRESSION_MIDDLING, TRIAL_CENTRES))
            return false;
        for (size_t i = 0; i < folds->all.count; i++) {
            if (folds->held[fold].targets[i] == 0)
                continue;
            kernel_ridge_apply(&trial, kernels, &folds->all, i, 1, fit->regressed + path_at(&folds->all.shape, i, 0));
            kernel_ridge_draw(&trial, kernels, &folds->all, i, &random, 1,
                              fit->mixed + path_at(&folds->all.shape, i, 0));
        }
    }
    return true;
}

static double spread_for(double miss, double scatter) {
    return scatter > 0 ? CLAMP(miss / scatter, 1 / MOST_SPREAD, MOST_SPREAD) : 1;
}

// Returns the mean miss of the held-out cases.
static double weigh_regression(CorrectionFit *fit) {
    const Cases *cases = &fit->folds.judged;
    CorrectionWeights *weights = &fit->model->weights;
    const double drawn_scatter = cases_mean_miss(cases, fit->mixed);
    const Shares none = {0};
    Shares best = none;
    double least = INFINITY;
    for (int step = 1; step <= SHARE_STEPS; step++) {
        const Shares shares = {.regression = (double)step / SHARE_STEPS};
        const double miss = mixed_miss(fit, cases, shares);
        best = miss < least ? shares : best;
        least = fmin(miss, least);
    }
    if (!shares_win(fit, cases, best, none, LEAST_GAIN))
        best = none;
    const double miss = mixed_miss(fit, cases, best);
    fit->regression_share = fmin(SHARE_FACTOR * best.regression, 1);
    weights->drawn_spread = spread_for(miss, drawn_scatter);
    if (cases->scatter > 0)
        weights->spread = spread_for(miss, cases->scatter);
    return miss;
}

static double discount_of(const Forces *forces) {
    ForcesSummary summary;
    forces_summarize(forces, &summary);
    const double uncertainty = fmax(0, fmax(summary.field_uncertainty, summary.pair_uncertainty));
    return pow(MOST_DISCOUNT, pow(fmin(uncertainty / DOUBTED, 1), DOUBT_POWER));
}

// Fits the blend and weighs the regression. Sets `gain` to the share of the forces' miss that they save.
static bool cross_validate(CorrectionFit *fit, const Baselines *baselines, const Forces *forces, bool pilot, Team *team,
                           double *gain) {
    const Folds *folds = &fit->folds;
    const double discount = forces ? discount_of(forces) : INFINITY;
    PhysicalModel *model = fit->model;
    const size_t size = blend_size(&model->shape);
    if (!gather(fit, forces, pilot, team) || !blend_fit(fit->blends, baselines, folds, discount) ||
        !cross_validate_regression(fit))
        return false;
    for (int fold = 0; fold < FOLD_COUNT; fold++)
        blend_apply_to_targets(fit->blends + fold * size, &folds->held[fold], folds->all.blended);
    *gain = 1 - weigh_regression(fit) / (discount * cases_mean_miss(&folds->judged, folds->judged.forces));
    memcpy(model->blend, fit->blends + BLEND_FINAL * size, size * sizeof(double));
    model->shape.forceless = !blend_uses_forces(model->blend, model->shape.steps);
    blend_apply(model->blend, &folds->all);
    adopt_shares(fit, (Shares){.regression = fit->regression_share});
    return !fit->arena.failed;
}

static bool forces_are_exact(const CorrectionFit *fit) {
    const Cases *cases = &fit->folds.all;
    for (size_t i = 0; i < cases->count; i++)
        for (int step = 0; step < cases->shape.steps; step++)
            for (int axis = 0; axis < cases->shape.dims; axis++)
                fit->mixed[path_at(&cases->shape, i, step) + axis] =
                    (step + 1) * fit->tracks->dt * cases->subjects[i].velocities[0][axis];
    return cases_miss(cases, cases->forces) < NEGLIGIBLE_MISS * cases_miss(cases, fit->mixed);
}

static bool fit_regressions(const CorrectionFit *fit) {
    PhysicalModel *model = fit->model;
    for (int member = 0; fit->regression_share > 0 && member < REGRESSION_MEMBERS; member++)
        if (!kernel_ridge_fit(&model->regressions[member], model->base.parameters.kernels, &fit->folds.all, member,
                              REGRESSION_MAX_CENTRES))
            return false;
    return true;
}

static bool fit_parts(CorrectionFit *fit, const Baselines *baselines, bool always_in_full, Team *team) {
    PhysicalModel *model = fit->model;
    const CaseShape shape = {.dims = fit->tracks->dims,
                             .steps = baselines->predict,
                             .lags = baselines->lags,
                             .neighbours = model->base.settings.neighbours,
                             .velocities_given = fit->tracks->velocities_given,
                             .speed = model->base.scales.speed,
                             .spacing = model->base.scales.spacing};
    double gain;
    model->weights.spread = 1;
    if (!physical_make_room(model, shape) || !cross_validate(fit, baselines, model->base.forces, true, team, &gain))
        return false;
    fit->in_full = always_in_full || (gain > WORTHWHILE_GAIN && !forces_are_exact(fit));
    const Forces *used = model->shape.forceless ? NULL : model->base.forces;
    if (fit->in_full && fit->folds.all.thinned && !cross_validate(fit, baselines, used, false, team, &gain))
        return false;
    model->network.units = network_measure_units(&fit->folds.kept[VALIDATION_FOLD]);
    return fit_regressions(fit);
}

bool correction_fit(CorrectionFit *fit, bool always_in_full, Team *team) {
    Arena arena = {0};
    Baselines baselines;
    const bool fitted = baselines_fit(&baselines, fit->tracks, fit->horizon, &arena) &&
                        fit_parts(fit, &baselines, always_in_full, team);
    arena_free(&arena);
    return fitted;
}

size_t correction_fit_memory(Horizon horizon, const ProblemSize *size, size_t *frames) {
    const CaseShape shape = {.dims = size->dims, .steps = horizon.predict};
    const size_t subjects = MIN(size->rows, most_subjects(FULL, horizon) + size->largest_frame);
    CorrectionFit measure = {.arena.measuring = true};
    const Cases cases = cases_create(shape, subjects, subjects, &measure.arena);
    lay_out(&measure, &cases);
    *frames = subjects;
    return measure.arena.bytes +
           REGRESSION_MEMBERS * kernel_ridge_size(&shape, REGRESSION_MAX_CENTRES) * sizeof(float) +
           MAX(blend_fit_memory(&shape, subjects), kernel_ridge_fit_memory(subjects, REGRESSION_MAX_CENTRES));
}
