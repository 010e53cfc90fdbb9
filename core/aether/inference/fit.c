// The stages of a fit. Terms are sought on a small sample, then on larger ones, and only the last stages use every row.
#include <stdlib.h>
#include <string.h>

#include "core/aether/inference/calibration.h"
#include "core/aether/inference/population.h"
#include "core/aether/inference/search.h"
#include "core/aether/terms/formulas.h"
#include "core/base/numbers.h"

enum { TELLING_TRACK = 15 }; // frames: a shorter track cannot show its object's sign
enum { SMALL_SAMPLE = 6000, MEDIUM_SAMPLE = 24000, LARGE_SAMPLE = 120000, CALIBRATION_SAMPLE = 100000 };
static const double ENOUGH = 1.5e-3; // more rows are not worth their time once the noise leaves the forces this sure
static const double USUAL_COST = 8;  // in steps of one object with few neighbours
static const double SLIGHT = 0.03;   // of one part, for the other
static const double HURRY = 0.6;     // of the time limit: after that, only the closing stages run
static const double INFLATION =
    1.15; // of the posterior's deviations, for the priors and terms being chosen by the data

static const Descent SETTLING = {.most_steps = 6, .close = 5};

struct ForceFit {
    Arena arena;
    Search search;
    DynamicsKind dynamics;
    bool continues; // from an earlier model
    Forces *forces;
    Candidate best; // during a step; its model is the forces'
    Arena factors;  // of that step's sample
};

// How many times the usual a row costs: near approaches take short steps, and each step visits every neighbour.
static double relative_cost(const ForceFit *fit) {
    const ForceModel *model = &fit->best.model;
    const Space *space = &model->space;
    if (space->diameter == 0 || space->order == 1)
        return 1;
    const double steps = CLAMP(4 * space->speed / space->closest, 1, 30);
    const double neighbours = neighbours_within(space, &fit->search.menu, candidates_reach(model, &fit->search.menu));
    return CLAMP(steps * (1 + neighbours / 8) / USUAL_COST, 1, 4);
}

// Up to this many rows, but no more than would bring the error down to ENOUGH. Where the misfit is the model's own
// rather than noise, more rows do little, and costly ones are fewer.
static Segments sample_of(const ForceFit *fit, size_t rows) {
    const ForceModel *model = &fit->best.model;
    const double share = force_model_noise(model) / model->space.force;
    const double wanted = model->temper * (double)model->weight_count * square(share / ENOUGH);
    const bool own_error = force_model_misfits_itself(model);
    // Waves know only the places that they have seen.
    const double enough_of_own =
        force_model_has_kind(model, TERM_WAVES) && !model->space.packed ? 2 * MEDIUM_SAMPLE : 2 * SMALL_SAMPLE;
    const double most = fmin((double)rows, own_error ? enough_of_own : fmax(wanted, 2 * SMALL_SAMPLE));
    // A track's first row tells nothing.
    const double telling = 1 - 1 / fmax(fit->search.scales.track_frames, 2);
    return segments_sample(&fit->search.all, fit->search.bench.tracks,
                           (size_t)(most / telling / (most <= 2 * SMALL_SAMPLE ? relative_cost(fit) : 1)));
}

// The same, with its factors found.
static Segments prepared_sample(ForceFit *fit, size_t rows) {
    const Segments sample = sample_of(fit, rows);
    population_infer(&fit->search.bench, &fit->best.model, &sample, &fit->factors);
    return sample;
}

static void refit(ForceFit *fit, const Segments *sample) {
    fit->best.merit = descend(&fit->search.bench, &fit->best.model, sample, EXPLORING, NULL);
}

static void choose_dynamics(ForceFit *fit) {
    const Formulas *formulas = fit->forces->formulas;
    if (fit->continues)
        return;
    search_blank_model(&fit->search, 2, &fit->best.model); // the sample must not depend on the dynamics asked for
    const Segments sample = sample_of(fit, SMALL_SAMPLE);
    search_dynamics(&fit->search, formulas && formulas->uses_velocity ? DYNAMICS_INERTIAL : fit->dynamics, &sample,
                    &fit->best);
    search_shorten_reach(&fit->search, &fit->best.model);
}

// Scenes or objects that differ in the field's place or sign leave no common field to start from.
static void find_starts(ForceFit *fit) {
    Search *search = &fit->search;
    if (!search->menu.field || force_model_has_factors(&fit->best.model))
        return;
    const Segments sample = sample_of(fit, SMALL_SAMPLE);
    if (search->dynamic)
        search_scenes(search, &fit->best, &sample, &fit->factors);
    else if (!fit->search.scales.space.packed && !search->menu.responses && search->scales.space.class_count == 1 &&
             search->scales.track_frames >= TELLING_TRACK)
        search_signs(search, &fit->best, &sample, &fit->factors);
}

static void find_star(ForceFit *fit) {
    if (force_model_has_factors(&fit->best.model) || !search_may_hide_a_star(&fit->search, &fit->best.model))
        return;
    const Segments sample = sample_of(fit, SMALL_SAMPLE);
    refit(fit, &sample);
    search_star(&fit->search, &fit->best, &sample, &fit->factors);
}

// Rare, large misfits point to forces that grow without bound: inverse squares between pairs, and point sources.
// Without them, waves may still stand for a lone source.
static void find_sources(ForceFit *fit) {
    const ForceModel *model = &fit->best.model;
    const bool hinted =
        force_model_has_kind(model, TERM_WAVES) && model->space.dims > 1 && !force_model_is_noisy(model);
    if (!(force_model_misses_extremes(model) || hinted) || force_model_is_fine(model) ||
        space_has_hard_cores(&model->space) || model->space.packed)
        return;
    const Segments sample = prepared_sample(fit, SMALL_SAMPLE);
    refit(fit, &sample);
    if (hinted && !force_model_misses_extremes(model))
        search_few_sources(&fit->search, &fit->best, &sample);
    if (!force_model_misses_extremes(model) || force_model_is_fine(model))
        return;
    ForceModel trial = *model;
    search_offer_pairs(&fit->search, &trial);
    search_try(&fit->search, &fit->best, &trial, &sample, 0);
    if (search_may_have_sources(&fit->search, model))
        search_sources(&fit->search, &fit->best, &sample, 4);
    if (!force_model_has_kind(model, TERM_SOURCES))
        search_inverse_squares(&fit->search, &fit->best, &sample);
}

// How strong and how steep the forces get, and how far they reach.
static void find_extremes(ForceFit *fit) {
    ForceModel *model = &fit->best.model, finer = *model;
    const double reach = force_model_reach(model);
    if (!search_may_have_limit(model) && !candidates_sharpen(&finer) && (reach == 0 || reach >= model->space.diameter))
        return;
    const Segments sample = prepared_sample(fit, SMALL_SAMPLE);
    // Rough collisions hid any field from the first steps, and a finer curve would learn its effects.
    if (space_has_hard_cores(&model->space) && !force_model_has_part(model, false))
        candidates_offer(model, &(Menu){.field = fit->search.menu.field, .plain = true, .still = true});
    refit(fit, &sample);
    search_bounds(&fit->search, &fit->best, &sample);
    search_sharpen(&fit->search, &fit->best, &sample);
    fit->forces->findings.cut_short = search_reach(&fit->search, &fit->best, &sample);
    search_shorten_reach(&fit->search, model);
}

// Under a limit, what is left comes from chaotic encounters, which no smooth term would mend.
static bool needs_no_more(const ForceFit *fit) {
    const ForceModel *model = &fit->best.model;
    return force_model_is_fine(model) || (model->limited && force_model_is_exact(model));
}

static void grow_on_few(ForceFit *fit) {
    if (fit->best.model.limited && search_may_have_sources(&fit->search, &fit->best.model)) {
        // With the limit known, fainter sources show.
        const Segments sample = prepared_sample(fit, 2 * SMALL_SAMPLE);
        refit(fit, &sample);
        search_sources(&fit->search, &fit->best, &sample, 3);
    }
    if (needs_no_more(fit))
        return;
    const Segments sample = prepared_sample(fit, SMALL_SAMPLE);
    refit(fit, &sample);
    search_grow(&fit->search, &fit->best, &sample, fit->best.model.space.packed ? 1 : 4);
    if (fit->search.dynamic && !force_model_is_fine(&fit->best.model))
        search_scene_slopes(&fit->search, &fit->best, &sample);
    // On noisy tracks the unusual terms have yet to be offered, even if there are no more rows.
    fit->forces->findings.searched_rows = force_model_is_noisy(&fit->best.model) ? 0 : (double)sample.rows;
}

static void find_factors(ForceFit *fit) {
    Search *search = &fit->search;
    const ForceModel *model = &fit->best.model;
    if (model->term_count == 0 || needs_no_more(fit) || (double)search->all.rows < 1.5 * search->scales.track_frames)
        return;
    const Segments sample = prepared_sample(fit, force_model_is_noisy(model) ? MEDIUM_SAMPLE : SMALL_SAMPLE);
    Patterns patterns;
    if (!search_objects_differ(search, model, &sample, &patterns))
        return;
    refit(fit, &sample);
    search_factors(search, &fit->best, &sample, patterns, &fit->factors);
}

static void grow_on(ForceFit *fit, size_t rows) {
    if ((double)sample_of(fit, rows).rows <= fit->forces->findings.searched_rows)
        return;
    candidates_refine(&fit->best.model);
    if (needs_no_more(fit) || (relative_cost(fit) > 2 && force_model_misfits_itself(&fit->best.model)))
        return;
    const Segments sample = prepared_sample(fit, rows);
    fit->best.merit = search_offer(&fit->search, &fit->best.model, &sample);
    if (candidates_are_strained(&fit->best.model) || force_model_is_noisy(&fit->best.model))
        search_grow(&fit->search, &fit->best, &sample, 2);
    fit->forces->findings.searched_rows = (double)sample.rows;
}

static void grow_on_more(ForceFit *fit) {
    // One large step serves where a medium one would take most of the rows anyway.
    if (fit->search.all.rows > 3 * MEDIUM_SAMPLE)
        grow_on(fit, MEDIUM_SAMPLE);
}

static void grow_on_most(ForceFit *fit) {
    grow_on(fit, LARGE_SAMPLE);
}

static void adopt_formulas(ForceFit *fit) {
    Search *search = &fit->search;
    const Formulas *formulas = fit->forces->formulas;
    if (!formulas)
        return;
    const Segments sample = prepared_sample(fit, LARGE_SAMPLE);
    const Menu menu = search->menu;
    const ForceModel learned = fit->best.model;
    search_adopt_formulas(search, &fit->best.model, &sample);
    refit(fit, &sample);
    search->menu.field &= !formulas->has_field;
    search->menu.pairs &= !formulas->has_pair;
    if (search->menu.field || (search->menu.pairs && search->scales.space.diameter > 0))
        fit->best.merit = search_offer(search, &fit->best.model, &sample);
    search->menu = menu;
    fit->forces->findings.formula_misfit = search_contradiction(search, &fit->best, &learned, &sample);
}

static void settle(ForceFit *fit, size_t rows) {
    Forces *forces = fit->forces;
    const Segments sample = prepared_sample(fit, rows);
    Precision precision = {0};
    candidates_keep_essentials(&fit->best.model);
    fit->best.merit = descend(&fit->search.bench, &fit->best.model, &sample, SETTLING, &precision);
    free(forces->factor);
    forces->factor = precision.factor;
    forces->findings.noise_scale = precision.factor ? precision.noise_scale : 1;
    forces->model = fit->best.model;
}

static void settle_on_all(ForceFit *fit) {
    settle(fit, SIZE_MAX);
}

static void calibrate_on_others(ForceFit *fit) {
    // From the other end, so as to meet rows that were not fitted to.
    Segments sample = sample_of(fit, CALIBRATION_SAMPLE);
    sample.items += fit->search.all.count - sample.count;
    sample.rows = 0;
    for (size_t s = 0; s < sample.count; s++)
        sample.rows += segment_rows(fit->search.bench.tracks, &sample.items[s]);
    population_infer(&fit->search.bench, &fit->best.model, &sample, &fit->factors);
    calibrate(&fit->search.bench, fit->forces, &sample);
}

// A part that is smaller than its own error, or is both slight and unsure, beside a sound one, has not been found.
static bool is_phantom(const Forces *forces, bool pairs) {
    const ForceModel *model = &forces->model;
    const PartError *part = pairs ? &forces->findings.pair : &forces->findings.field;
    const PartError *other = pairs ? &forces->findings.field : &forces->findings.pair;
    const bool asked_for = force_model_has_kind(model, pairs ? TERM_PAIR_FORMULA : TERM_FIELD_FORMULA) ||
                           (!pairs && force_model_is_dynamic(model));
    const double most_error = part->size < SLIGHT * other->size ? part->size / 4 : part->size;
    return force_model_has_part(model, pairs) && !asked_for && part->error > most_error &&
           other->error < other->size / 2;
}

static void state_errors(ForceFit *fit) {
    if (!fit->forces->factor)
        settle(fit, SMALL_SAMPLE);
    calibrate_on_others(fit);
    const bool pairs = is_phantom(fit->forces, true);
    if (!pairs && !is_phantom(fit->forces, false))
        return;
    force_model_remove_part(&fit->best.model, pairs);
    settle(fit, SIZE_MAX);
    calibrate_on_others(fit);
}

static const struct {
    void (*run)(ForceFit *fit);
    bool essential; // it runs however short the time is
} STAGES[FORCE_FIT_STEPS] = {
    {choose_dynamics, true}, {find_starts, true},    {find_star},     {find_sources},
    {find_extremes},         {grow_on_few},          {find_factors},  {grow_on_more},
    {grow_on_most},          {adopt_formulas, true}, {settle_on_all}, {state_errors, true},
};

// A posterior is of one list of terms.
static void keep_best(ForceFit *fit) {
    Forces *forces = fit->forces;
    const Merit merit = fit->best.merit;
    if (merit.rows > 0 && isfinite(merit.log_likelihood))
        forces->findings.loss = -merit.log_likelihood / merit.rows;
    bool same = forces->model.weight_count == fit->best.model.weight_count;
    for (size_t i = 0; same && i < forces->model.weight_count; i++)
        same = forces->model.weights[i] == fit->best.model.weights[i];
    if (!same) {
        free(forces->factor);
        forces->factor = NULL;
    }
    forces->model = fit->best.model;
}

bool force_fit_step(ForceFit *fit, int step, double time_share, Team *team, double *loss, Error *error) {
    fit->search.bench.team = team;
    fit->search.bench.formulas = fit->forces->formulas;
    fit->best = (Candidate){.model = fit->forces->model};
    if (STAGES[step - 1].essential || time_share < HURRY)
        STAGES[step - 1].run(fit);
    keep_best(fit);
    arena_free(&fit->factors);
    for (size_t s = 0; s < fit->search.all.count; s++)
        fit->search.all.items[s].factors = NULL;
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

static bool set_up(ForceFit *fit, const Tracks *tracks, const ForceOptions *options, const Forces *start,
                   Error *error) {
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
                          .varying = options->field == FIELD_VARYING ||
                                     (fit->forces->formulas && fit->forces->formulas->uses_time),
                          .responses = tracks->responses,
                          .crowd = search->scales.crowd};
    Space *space = &search->scales.space;
    space->packed = space->diameter > 0 && neighbours_within(space, &search->menu, 2 * space->closest) > 2;
    if (options->field == FIELD_NONE) // no direction is then special
        memset(space->mean_velocity, 0, sizeof space->mean_velocity);
    search->dynamic = options->field == FIELD_DYNAMIC;
    search->seed = options->seed;
    fit->dynamics = options->dynamics;
    search_blank_model(search, options->dynamics == DYNAMICS_OVERDAMPED ? 1 : 2, &fit->forces->model);
    fit->forces->findings =
        (Findings){.noise_scale = 1, .inflation = INFLATION, .field.size = fit->forces->model.space.force};
    return !start || start_from(fit, start, error);
}

ForceFit *force_fit_create(const Tracks *tracks, const ForceOptions *options, const Forces *start, Error *error) {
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

// The matrices of the largest basis that the rows are likely to call for, the residuals, and each thread's filters.
size_t force_fit_memory(size_t rows, size_t largest_frame, int dims, int threads) {
    enum { BYTES_PER_RESIDUAL = 420, BYTES_PER_OBJECT = 9000, BYTES_PER_FITTED_OBJECT = 20000 };
    // Two Hessians and a factor are whole. A thread's Gram matrix touches only the pages of one triangle.
    const size_t entry_bytes = 3 * sizeof(double) + 6 * (size_t)CLAMP(threads, 2, LARGE_MODEL_SHARDS);
    const size_t weights = dims == 1 ? 300 : MIN(500 + rows / 35, 1650);
    const size_t matrices = entry_bytes * weights * weights,
                 residuals = BYTES_PER_RESIDUAL * MIN(rows, CALIBRATION_SAMPLE);
    const size_t filters = BYTES_PER_OBJECT * largest_frame + BYTES_PER_FITTED_OBJECT * MIN(largest_frame, 1500);
    return ((size_t)8 << 20) + MAX(matrices, residuals) + filters * (size_t)MIN(threads, MAX_SHARDS);
}

const Forces *force_fit_model(const ForceFit *fit) {
    return fit->forces;
}

void force_fit_restore(ForceFit *fit, Forces *forces) {
    forces_destroy(fit->forces);
    fit->forces = forces;
}
