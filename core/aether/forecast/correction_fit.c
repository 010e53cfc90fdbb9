#include "core/aether/forecast/correction_fit.h"

#include <string.h>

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
// And so are those that gain less than this over the root of the stretches of track. The network is judged many times
// on one fold, so chance favours it more.
#define REGRESSION_CHANCE 0.05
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
    fit->regressed = ARENA_NEW(&fit->arena, double, paths_size(cases));
    fit->networked = ARENA_NEW(&fit->arena, double, paths_size(cases));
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

static double mixed_miss(const CorrectionFit *fit, const Cases *cases, double regression_share, double network_share) {
    for (size_t subject = 0; subject < cases->count; subject++)
        for (size_t i = path_at(&cases->shape, subject, 0);
             i < path_at(&cases->shape, subject, cases->targets[subject]); i++)
            fit->mixed[i] =
                cases->blended[i] + regression_share * fit->regressed[i] + network_share * fit->networked[i];
    return cases_mean_miss(cases, fit->mixed);
}

// What a further part must bring this miss below.
static double miss_to_beat(const Cases *cases, double miss, double chance) {
    return (1 - fmax(LEAST_GAIN, chance / sqrt(cases_stretches(cases)))) * miss;
}

static void measure_validation(CorrectionFit *fit) {
    const Cases *cases = &fit->folds.held[VALIDATION_FOLD];
    const CorrectionWeights *weights = &fit->model->weights;
    fit->validation_miss =
        cases_target_count(cases) > 0 ? mixed_miss(fit, cases, weights->regression_share, weights->network_share) : NAN;
}

// The two learn the same misses, so the network may take over some of the regression's share.
void correction_weigh_network(CorrectionFit *fit) {
    const Cases *cases = &fit->folds.held[VALIDATION_FOLD];
    CorrectionWeights *weights = &fit->model->weights;
    double least = miss_to_beat(cases, mixed_miss(fit, cases, fit->regression_share, 0), NETWORK_CHANCE);
    weights->regression_share = fit->regression_share;
    weights->network_share = 0;
    for (int step = 1; step <= SHARE_STEPS; step++)
        for (int overlap = 0; overlap <= OVERLAP_STEPS; overlap++) {
            const double network = (double)step / SHARE_STEPS;
            const double regression = fit->regression_share * (1 - network * overlap / OVERLAP_STEPS);
            const double miss = mixed_miss(fit, cases, regression, network);
            if (miss < least) {
                least = miss;
                weights->regression_share = regression;
                weights->network_share = network;
            }
        }
    measure_validation(fit);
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
    const double drawn_scatter = cases_mean_miss(cases, fit->mixed), alone = mixed_miss(fit, cases, 0, 0);
    double least = alone, best = 0;
    for (int step = 1; step <= SHARE_STEPS; step++) {
        const double miss = mixed_miss(fit, cases, (double)step / SHARE_STEPS, 0);
        if (miss < fmin(least, miss_to_beat(cases, alone, REGRESSION_CHANCE))) {
            least = miss;
            best = (double)step / SHARE_STEPS;
        }
    }
    weights->regression_share = fit->regression_share = fmin(SHARE_FACTOR * best, 1);
    weights->network_share = 0;
    weights->drawn_spread = spread_for(least, drawn_scatter);
    if (cases->scatter > 0)
        weights->spread = spread_for(least, cases->scatter);
    measure_validation(fit);
    return least;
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
    if (!gather(fit, forces, pilot, team) || !blend_fit(fit->model->blend, baselines, folds, discount))
        return false;
    fit->model->shape.forceless = !blend_uses_forces(fit->model->blend, fit->model->shape.steps);
    blend_apply(fit->model->blend, &folds->all);
    if (!cross_validate_regression(fit))
        return false;
    *gain = 1 - weigh_regression(fit) / (discount * cases_mean_miss(&folds->judged, folds->judged.forces));
    return true;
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
