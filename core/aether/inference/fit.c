// The stages of a fit. Terms are sought on a small sample, then on larger ones, and only the last stages use every row.
#include <stdlib.h>
#include <string.h>

#include "core/aether/inference/calibration.h"
#include "core/aether/inference/search.h"
#include "core/aether/terms/formulas.h"
#include "core/base/numbers.h"

enum { SMALL_SAMPLE = 6000, MEDIUM_SAMPLE = 24000, LARGE_SAMPLE = 120000, CALIBRATION_SAMPLE = 100000 };
static const double ENOUGH = 1e-3;  // more rows are not worth their time once the noise leaves the forces this sure
static const double HURRY = 0.6;    // of the time limit: after that, only the closing stages run
static const double INFLATION = 1.15; // of the posterior's deviations, for the priors and terms being chosen by the data

struct ForceFit {
    Arena arena;
    Search search;
    DynamicsKind dynamics;
    bool continues; // from an earlier model
    Forces *forces;
};

// Up to this many rows, but no more than would bring the error down to ENOUGH.
static Segments sample_of(const ForceFit *fit, size_t rows) {
    const ForceModel *model = &fit->forces->model;
    const double share = force_model_noise(model) / model->space.force;
    const double wanted = model->temper * (double)model->weight_count * square(share / ENOUGH);
    return segments_sample(&fit->search.all, fit->search.bench.tracks, (size_t)fmin((double)rows, fmax(wanted, MEDIUM_SAMPLE)));
}

static void note_merit(ForceFit *fit, Merit merit) {
    Forces *forces = fit->forces;
    free(forces->factor);
    forces->factor = NULL;
    forces->findings.fitted_rows = 0;
    forces->findings.loss = merit.rows > 0 && isfinite(merit.log_likelihood) ? -merit.log_likelihood / merit.rows : 0;
}

static void choose_dynamics(ForceFit *fit) {
    if (fit->continues)
        return;
    const Segments sample = sample_of(fit, SMALL_SAMPLE);
    note_merit(fit, search_dynamics(&fit->search, fit->dynamics, &sample, &fit->forces->model));
    fit->forces->findings.searched_rows = (double)sample.rows;
}

static void lengthen_reach(ForceFit *fit) {
    ForceModel *model = &fit->forces->model;
    if (!force_model_has_part(model, true) || force_model_reach(model) >= model->space.diameter)
        return;
    const Segments sample = sample_of(fit, SMALL_SAMPLE);
    Merit merit = descend(&fit->search.bench, model, &sample, EXPLORING, NULL);
    fit->forces->findings.cut_short = search_reach(&fit->search, model, &sample, &merit);
    note_merit(fit, merit);
}

static void grow_on(ForceFit *fit, size_t rows) {
    Forces *forces = fit->forces;
    const Segments sample = sample_of(fit, rows);
    if ((double)sample.rows <= forces->findings.searched_rows)
        return;
    candidates_refine(&forces->model);
    const Merit merit = search_offer(&fit->search, &forces->model, &sample);
    note_merit(fit, search_grow(&fit->search, &forces->model, &sample, merit, 2));
    forces->findings.searched_rows = (double)sample.rows;
}

static void grow_on_more(ForceFit *fit) {
    // One large step serves where a medium one would take most of the rows anyway.
    if (fit->search.all.rows > 3 * MEDIUM_SAMPLE)
        grow_on(fit, MEDIUM_SAMPLE);
}

static void grow_on_most(ForceFit *fit) {
    grow_on(fit, LARGE_SAMPLE);
}

static void settle(ForceFit *fit, size_t rows) {
    Forces *forces = fit->forces;
    const Segments sample = sample_of(fit, rows);
    Precision precision = {0};
    candidates_keep_essentials(&forces->model);
    note_merit(fit, descend(&fit->search.bench, &forces->model, &sample, (Descent){.most_steps = 6, .close = 5}, &precision));
    forces->factor = precision.factor;
    forces->findings.noise_scale = precision.factor ? precision.noise_scale : 1;
    forces->findings.fitted_rows = (double)sample.rows;
}

static void settle_on_all(ForceFit *fit) {
    settle(fit, SIZE_MAX);
}

static void state_errors(ForceFit *fit) {
    if (fit->forces->findings.fitted_rows == 0)
        settle(fit, MEDIUM_SAMPLE);
    const Segments sample = sample_of(fit, CALIBRATION_SAMPLE);
    calibrate(&fit->search.bench, fit->forces, &sample);
}

static void rest(ForceFit *fit) {
    (void)fit;
}

static const struct {
    void (*run)(ForceFit *fit);
    bool essential; // it runs however short the time is
} STAGES[FORCE_FIT_STEPS] = {
    {choose_dynamics, true}, {rest}, {rest}, {rest}, {lengthen_reach}, {grow_on_more}, {grow_on_most}, {rest}, {rest}, {rest}, {settle_on_all}, {state_errors, true},
};

bool force_fit_step(ForceFit *fit, int step, double time_share, Team *team, double *loss, Error *error) {
    fit->search.bench.team = team;
    fit->search.bench.formulas = fit->forces->formulas;
    if (STAGES[step - 1].essential || time_share < HURRY)
        STAGES[step - 1].run(fit);
    *loss = fit->forces->findings.loss;
    return !fit->search.bench.failed || FAIL_NO_MEMORY(error);
}

static bool start_from(ForceFit *fit, const Forces *start, Error *error) {
    const ForceModel *model = &start->model;
    const Space *space = &fit->search.scales.space;
    if (model->space.dims != space->dims || model->space.class_count != space->class_count)
        return FAIL(error, ERROR_INVALID, "the model to start from has other dimensions or classes");
    fit->continues = true;
    fit->forces->model = *model;
    return true;
}

static bool set_up(ForceFit *fit, const Tracks *tracks, const ForceOptions *options, const Forces *start, Error *error) {
    Search *search = &fit->search;
    const Kernels *kernels = kernels_select(error);
    if (!kernels || !(fit->forces = forces_create(options->formulas, tracks->dims, error)))
        return false;
    if (!segments_plan(&search->all, tracks, FITTED_PARTS, &fit->arena) ||
        !track_scales_measure(&search->scales, tracks, &search->all))
        return FAIL_NO_MEMORY(error);
    search->bench = (Workbench){.tracks = tracks, .formulas = fit->forces->formulas, .isa = kernels->isa};
    search->menu = (Menu){.field = options->field != FIELD_NONE,
                          .pairs = options->pairs,
                          .varying = options->field == FIELD_VARYING,
                          .responses = tracks->responses,
                          .crowd = search->scales.crowd};
    search->dynamic = options->field == FIELD_DYNAMIC;
    fit->dynamics = options->dynamics;
    search_blank_model(search, options->dynamics == DYNAMICS_OVERDAMPED ? 1 : 2, &fit->forces->model);
    fit->forces->findings = (Findings){.noise_scale = 1, .inflation = INFLATION, .field.size = fit->forces->model.space.force};
    return !start || start_from(fit, start, error);
}

ForceFit *force_fit_create(const Tracks *tracks, const ForceOptions *options, const Forces *start, int max_threads,
                           Error *error) {
    (void)max_threads;
    ForceFit *fit = calloc(1, sizeof *fit);
    if (fit ? set_up(fit, tracks, options, start, error) : FAIL_NO_MEMORY(error))
        return fit;
    force_fit_destroy(fit);
    return NULL;
}

void force_fit_destroy(ForceFit *fit) {
    if (fit) {
        forces_destroy(fit->forces);
        arena_free(&fit->arena);
    }
    free(fit);
}

size_t force_fit_memory(size_t rows, size_t largest_frame, int dims, int threads) {
    (void)dims;
    return ((size_t)60 << 20) + MIN(rows, CALIBRATION_SAMPLE) * 500 + largest_frame * 12000 * (size_t)MIN(threads, MAX_SHARDS);
}

const Forces *force_fit_model(const ForceFit *fit) {
    return fit->forces;
}

void force_fit_restore(ForceFit *fit, Forces *forces) {
    forces_destroy(fit->forces);
    fit->forces = forces;
}
