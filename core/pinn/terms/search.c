#include "core/pinn/terms/search.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"

#define TRIAL_TOLERANCE 1e-6 // of the curves, or finer where the noise is
#define WEAKER 0.03          // the factor between a noise model's variance and the next on the ladder
#define PENALTY_PATTERN 12.0 // noise with a pattern can mimic any term, so it must pay nearly as much as one
#define FINE_POINT 0.5       // of what a frugal search has gained: a smaller gain can wait for the next job
#define FAR_SHORT 100.0      // of its predicted score: a fit that ends so has found another minimum
#define WORTH_A_FIT 0.5      // a predicted gain in score
// The work that a trial's fit may take, as in work.h: several times the usual.
#define LEAST_ALLOWANCE 1.5e8
#define ALLOWANCE 2e4       // for each measurement and each order of the equations
#define SEARCHING 5         // the factor for a fit that has to find its start
enum { MOST_FAILURES = 3 }; // fits that fall short of their prediction, from one trial

// Another problem's parameters and priors from a point's, by name. False without memory.
static bool point_carry(const FitPoint *from, PinnProblem *problem, Arena *arena, FitPoint *to, double **parameters) {
    double *priors = from->priors ? ARENA_NEW(arena, double, problem->unknown_count) : NULL;
    *parameters = ARENA_NEW(arena, double, problem->parameter_count);
    if (arena->failed)
        return false;
    pinn_problem_carry(from->problem, from->parameters, problem, *parameters);
    for (int unknown = 0; priors && unknown < from->problem->unknown_count; unknown++)
        if (from->priors[unknown] > 0)
            priors[pinn_problem_find_unknown(problem, from->problem->unknowns[unknown].name)] = from->priors[unknown];
    *to = *from;
    to->problem = problem;
    to->parameters = *parameters;
    to->priors = priors;
    to->is_rough = true;
    return true;
}

static bool weaken(NoiseModel *model, const Design *design, double factor, bool keeps_growth, Arena *arena) {
    model->sensors = arena_copy(arena, model->sensors, design->sensor_count, sizeof *model->sensors);
    model->levels = arena_copy(arena, model->levels, design->series_count, sizeof *model->levels);
    for (int i = 0; model->sensors && i < design->sensor_count; i++) {
        model->sensors[i].slow_variance *= factor;
        model->sensors[i].power *= keeps_growth;
    }
    for (int i = 0; i < KALMAN_MAX_SIZE; i++)
        model->forces[i] *= factor;
    model->forced &= factor > 0;
    return !arena->failed;
}

int noise_ladder(const NoiseStudy *study, Rung rungs[MOST_NOISE_MODELS], Arena *arena) {
    const Design *design = &study->linear.design;
    const NoiseChoice *choice = &study->choice;
    bool grows = false, is_correlated = noise_is_correlated(&choice->model, design);
    for (int sensor = 0; sensor < design->sensor_count; sensor++)
        grows |= choice->model.sensors[sensor].power > 0;
    const struct {
        const NoiseModel *model;
        double factor;
        bool keeps_growth, applies;
    } steps[] = {
        {&choice->model, 1, true, true},
        {&choice->model, WEAKER, true, is_correlated},
        {&choice->model, 0, true, is_correlated},
        {&choice->model, 0, false, grows},
        {&choice->force, 1, true, isfinite(choice->force_score)},
        {&choice->force, sqrt(WEAKER), true, study_favours_force(study)},
        {&choice->force, WEAKER, true, study_favours_force(study)},
        {&choice->force, WEAKER * WEAKER, true, study_favours_force(study)},
    };
    int count = 0;
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        if (!steps[i].applies)
            continue;
        Rung *rung = &rungs[count++];
        rung->model = *steps[i].model;
        if (!weaken(&rung->model, design, steps[i].factor, steps[i].keeps_growth, arena))
            return 0;
        rung->has_pattern = rung->model.forced || noise_is_correlated(&rung->model, design);
        rung->penalty = choice->glitch_cost + (rung->has_pattern ? PENALTY_PATTERN : 0);
    }
    return count;
}

// Whether an amended problem was refused for want of memory, rather than for passing a limit.
static bool survives(const TermSearch *search, const Error *refusal) {
    return refusal->code != ERROR_NO_MEMORY || FAIL_NO_MEMORY(search->error);
}

static bool fit_exactly(TermSearch *search, const TrialStart *start, Trial *trial) {
    const Trial *from = start->from;
    PinnProblem *problem = trial->point.problem;
    double misfit = from ? study_misfit(from->study) : 1;
    PinnFitOptions options = {.work = trial->point.work,
                              .effort = start->effort,
                              .parameters = trial->point.parameters,
                              .from = from && !start->curves ? from->fit : NULL,
                              .curves = start->curves,
                              .priors = trial->point.priors,
                              .tolerance = CLAMP(1e-3 * misfit, 1e-10, TRIAL_TOLERANCE)};
    bool is_weighed = from && !noise_is_plain(&from->study->choice.model, &from->study->linear.design) &&
                      !noise_is_correlated(&from->study->choice.model, &from->study->linear.design);
    if (is_weighed && !study_scale_priors(&trial->point, &trial->arena, &options.priors))
        return FAIL_NO_MEMORY(search->error);
    trial->fit = is_weighed ? study_refit(from->study, problem, &options, NULL, search->error)
                            : pinn_fit(problem, &options, search->error);
    trial->study = ARENA_NEW(&trial->arena, NoiseStudy, 1);
    if (!trial->fit || !trial->study)
        return FAIL_NO_MEMORY(search->error);
    trial->point.parameters = trial->fit->parameters;
    trial->point.curves = trial->fit->curves;
    return !pinn_fit_is_sound(trial->fit) || noise_study(trial->study, &trial->point) || FAIL_NO_MEMORY(search->error);
}

// NULL where the filter cannot follow the problem, or without memory.
static Forced *extend_forced(const FitPoint *point, const Forced *from, Arena *arena) {
    Rates *rates = ARENA_NEW(arena, Rates, 1);
    Flow *flow = ARENA_NEW(arena, Flow, 1);
    Forced *forced = ARENA_NEW(arena, Forced, 1);
    bool ok = !arena->failed && rates_init(rates, point->problem, arena) && flow_init(flow, rates, arena) &&
              forced_extend(forced, point, flow, from, arena);
    return ok ? forced : NULL;
}

static bool fit_under_force(TermSearch *search, const Trial *from, Trial *trial) {
    trial->forced = extend_forced(&trial->point, from->forced, &trial->arena);
    if (trial->forced)
        forced_size(trial->forced);
    if (trial->arena.failed || (trial->forced && !forced_fit(trial->forced)))
        return FAIL_NO_MEMORY(search->error);
    if (trial->forced)
        trial->point.parameters = trial->forced->parameters;
    return true;
}

// Terms that the data can hardly tell apart make a valley that a fit would crawl along for minutes.
static bool fit_from(TermSearch *search, const TrialStart *start, Trial *trial) {
    const PinnProblem *problem = trial->point.problem;
    double size = (double)pinn_problem_measurements(problem) * pinn_problem_freedom(problem);
    work_limit(trial->point.work, (start->effort == PINN_WARM ? 1 : SEARCHING) * (LEAST_ALLOWANCE + ALLOWANCE * size));
    bool ok = start->from && start->from->forced ? fit_under_force(search, start->from, trial)
                                                 : fit_exactly(search, start, trial);
    trial->is_given_up = work_is_cut_short(trial->point.work);
    work_lift_limit(trial->point.work);
    return ok;
}

static void forget_values(const PinnProblem *problem, double *parameters) {
    for (int run = 0; run < problem->run_count; run++)
        for (int unknown = 0; unknown < problem->unknown_count; unknown++)
            parameters[pinn_parameter(problem, unknown, run)] = problem->unknowns[unknown].guess;
}

bool trial_fit(TermSearch *search, const Subset *subset, const TrialStart *start, Trial *trial) {
    *trial = (Trial){.subset = *subset};
    trial->subset.score = INFINITY;
    if (search->tried_count < MOST_TRIED)
        search->tried[search->tried_count++] = *subset;
    Error refusal = {0};
    Amendment amendment = {.problem = search->base.problem,
                           .candidates = search->candidates,
                           .chosen = subset->members,
                           .count = subset->size};
    PinnProblem *problem = trial->point.problem = amend_problem(&amendment, trial->unknowns, &refusal);
    if (!problem)
        return survives(search, &refusal);
    double *parameters;
    if (!point_carry(start->from ? &start->from->point : &search->base, problem, &trial->arena, &trial->point,
                     &parameters))
        return FAIL_NO_MEMORY(search->error);
    if (start->is_fresh)
        forget_values(problem, parameters);
    for (int i = 0; i < subset->size; i++)
        parameters[pinn_parameter(problem, trial->unknowns[i], 0)] = start->coefficients[i];
    return fit_from(search, start, trial);
}

bool trial_fit_source(TermSearch *search, const PinnSource *source, const Trial *from, Trial *trial) {
    *trial = (Trial){.subset.score = INFINITY};
    Error refusal = {0};
    PinnProblem *problem = trial->point.problem = pinn_problem_derive(search->base.problem, source, &refusal);
    if (!problem)
        return survives(search, &refusal);
    double *parameters;
    if (!point_carry(from ? &from->point : &search->base, problem, &trial->arena, &trial->point, &parameters))
        return FAIL_NO_MEMORY(search->error);
    if (!from)
        forget_values(problem, parameters);
    return fit_from(search, &(TrialStart){.from = from, .effort = PINN_QUICK}, trial);
}

bool trial_is_fitted(const Trial *trial) {
    if (trial->is_given_up)
        return false;
    return trial->forced ? trial->forced->converged : trial->study && trial->study->is_linearised;
}

bool search_list_all(TermSearch *search) {
    const Candidate *items = search->candidates->items;
    int count = search->candidates->count, *chosen = ARENA_NEW(&search->arena, int, count);
    search->unknowns = ARENA_NEW(&search->arena, int, count);
    search->penalties = ARENA_NEW(&search->arena, double, count);
    search->clashes = ARENA_NEW(&search->arena, double, (size_t)count *count);
    if (search->arena.failed)
        return FAIL_NO_MEMORY(search->error);
    for (int i = 0; i < count; i++) {
        chosen[i] = i;
        search->penalties[i] = search->penalty(search, &items[i]);
        for (int j = 0; j < i; j++)
            search->clashes[i * count + j] = search->clashes[j * count + i] =
                fmax(search->clash(&items[i], &items[j]), search->clash(&items[j], &items[i]));
    }
    Error refusal = {0};
    Amendment amendment = {
        .problem = search->base.problem, .candidates = search->candidates, .chosen = chosen, .count = count};
    pinn_problem_free(search->all);
    search->all = amend_problem(&amendment, search->unknowns, &refusal);
    return search->all || survives(search, &refusal);
}

static void read_coefficients(const Trial *trial, double *coefficients) {
    for (int i = 0; i < trial->subset.size; i++)
        coefficients[i] = trial->point.parameters[pinn_parameter(trial->point.problem, trial->unknowns[i], 0)];
}

// The trial, as a point of the problem with every candidate.
static bool embed(const TermSearch *search, const Trial *trial, Arena *arena, FitPoint *point) {
    double *parameters, coefficients[SUBSET_MAX_SIZE];
    bool *on_trial = ARENA_NEW(arena, bool, search->all->unknown_count);
    if (!point_carry(&trial->point, search->all, arena, point, &parameters))
        return false;
    for (int i = 0; i < search->candidates->count; i++) {
        on_trial[search->unknowns[i]] = true;
        parameters[pinn_parameter(search->all, search->unknowns[i], 0)] = 0;
    }
    read_coefficients(trial, coefficients);
    for (int i = 0; i < trial->subset.size; i++)
        parameters[pinn_parameter(search->all, search->unknowns[trial->subset.members[i]], 0)] = coefficients[i];
    point->on_trial = on_trial;
    return true;
}

// The columns on trial come in the order of their unknowns, which is that of the candidates.
static bool add_evidence(const TermSearch *search, Trial *trial, const Regression *regression, double deviance,
                         double freedom) {
    const Design *design = regression->design;
    size_t count = trial->scores.count, stride = design->shared + 1, first = design->fitted;
    Evidence *it = &trial->models[trial->scores.model_count++];
    *it = (Evidence){.gram = ARENA_NEW(&trial->arena, double, (count + 1) * (count + 1)),
                     .floors = ARENA_NEW(&trial->arena, double, count),
                     .deviance = deviance,
                     .freedom = freedom};
    if (trial->arena.failed)
        return false;
    for (size_t i = 0; i <= count; i++)
        memcpy(it->gram + i * (count + 1), regression->shared + (first + i) * stride + first,
               (count + 1) * sizeof(double));
    for (size_t i = 0; i < count; i++)
        it->floors[i] = search->novelty / REGRESSION_DEPENDENT * regression->floors[first + i];
    double coefficients[SUBSET_MAX_SIZE];
    read_coefficients(trial, coefficients);
    evidence_undo(it, (int)count, &trial->subset, coefficients);
    return true;
}

static bool weigh_exactly(const TermSearch *search, Trial *trial, const FitPoint *point, Arena *arena) {
    Linearisation linear;
    Regression regression;
    Rung rungs[MOST_NOISE_MODELS];
    if (!linearise(&linear, point, arena))
        return !arena->failed;
    for (int run = 0; run < linear.design.run_count; run++)
        linear.design.runs[run].space = trial->study->linear.design.runs[run].space;
    for (int i = 0; i < linear.design.series_count; i++) {
        linear.design.series[i].sensor = trial->study->linear.design.series[i].sensor;
        linear.design.series[i].passed_over = trial->study->linear.design.series[i].passed_over;
    }
    int count = noise_ladder(trial->study, rungs, arena);
    if (count == 0 || !regression_init(&regression, &linear.design, arena))
        return false;
    for (int i = count - 1; i >= 0; i--)
        trial->white_model = rungs[i].has_pattern ? trial->white_model : i;
    for (int i = 0; i < count; i++)
        if (!regression_fit(&regression, &rungs[i].model, -1) ||
            !add_evidence(search, trial, &regression, regression.deviance + rungs[i].penalty,
                          regression.rows - regression.rank))
            return false;
    return true;
}

// The scoring rows have unit variance already, so their own squares are the freedom that keeps that scale.
static bool weigh_under_force(const TermSearch *search, Trial *trial, const FitPoint *point, Arena *arena) {
    Forced *forced = extend_forced(point, trial->forced, arena);
    if (!forced)
        return !arena->failed;
    return forced_score(forced) && add_evidence(search, trial, &forced->regression,
                                                forced->deviance - forced->regression.gain, forced->regression.chi2);
}

bool trial_screen(TermSearch *search, Trial *trial) {
    trial->subset.score = INFINITY;
    if (!trial_is_fitted(trial))
        return true;
    if (!search->unknowns && !search_list_all(search))
        return false;
    if (!search->all)
        return true;
    trial->scores = (SubsetSearch){.count = search->candidates->count,
                                   .models = trial->models,
                                   .penalties = search->penalties,
                                   .clashes = search->clashes,
                                   .entry = search->entry,
                                   .largest = search->largest};
    Arena arena = {0};
    FitPoint point;
    bool ok = embed(search, trial, &arena, &point) &&
              (trial->forced ? weigh_under_force(search, trial, &point, &arena)
                             : weigh_exactly(search, trial, &point, &arena)) &&
              subsets_rank(&trial->scores, &trial->ranking);
    arena_free(&arena);
    if (ok)
        trial->subset.score = subset_score(&trial->scores, &trial->subset, NULL);

    return ok || FAIL_NO_MEMORY(search->error);
}

static bool was_tried(const TermSearch *search, const Subset *subset) {
    for (int i = 0; i < search->tried_count; i++)
        if (subset_equals(&search->tried[i], subset))
            return true;
    return false;
}

// Dropping terms is always worth a fit, and so is replacing an unusual one that stands alone.
static bool is_fine_point(const TermSearch *search, const Trial *trial, const Subset *subset, double gained) {
    const Subset *own = &trial->subset;
    if (!search->is_frugal || own->size == 0 || subset_contains(own, subset))
        return false;
    bool is_doubtful = own->size == 1 && search->candidates->items[own->members[0]].is_unusual;
    return !is_doubtful && own->score - subset->score < FINE_POINT * gained;
}

// `gained` is the score that the search has gained so far.
static const Subset *next_to_try(const TermSearch *search, const Trial *trial, double gained) {
    const Subset *subset = trial->ranking.items, *end = subset + trial->ranking.count;
    for (; subset < end && subset->score < trial->subset.score - WORTH_A_FIT; subset++)
        if (!was_tried(search, subset) && !is_fine_point(search, trial, subset, gained))
            return subset;
    return NULL;
}

// A subset that adds to the trial's starts from the trial itself. Any other starts from the linear prediction.
static void start_coefficients(const Trial *trial, const Subset *subset, double *coefficients) {
    double own[SUBSET_MAX_SIZE];
    subset_score(&trial->scores, subset, coefficients);
    read_coefficients(trial, own);
    if (!subset_contains(subset, &trial->subset))
        return;
    for (int i = 0, j = 0; i < subset->size; i++)
        coefficients[i] = j < trial->subset.size && trial->subset.members[j] == subset->members[i] ? own[j++] : 0;
}

void trial_move(Trial *to, Trial *from) {
    *to = *from;
    to->scores.models = to->models;
}

bool search_descend(TermSearch *search, Trial *trial) {
    const Subset *subset;
    double first = trial->subset.score;
    for (int failures = 0; failures < MOST_FAILURES && search->tried_count < search->most_fits &&
                           !work_is_cut_short(search->base.work) &&
                           (subset = next_to_try(search, trial, first - trial->subset.score));) {
        Trial next;
        double coefficients[SUBSET_MAX_SIZE];
        start_coefficients(trial, subset, coefficients);
        TrialStart start = {.from = trial, .coefficients = coefficients, .effort = PINN_WARM};
        bool ok = trial_fit(search, subset, &start, &next) && trial_screen(search, &next);
        if (ok && !search->is_frugal && !trial->forced && !next.is_given_up &&
            !(next.subset.score < subset->score + FAR_SHORT)) {
            trial_free(&next);
            start.curves = trial->fit->curves; // in short segments, which cannot slip into another well or cycle
            ok = trial_fit(search, subset, &start, &next) && trial_screen(search, &next);
        }
        if (ok && next.subset.score < trial->subset.score) {
            trial_free(trial);
            trial_move(trial, &next);
            failures = 0;
            continue;
        }
        trial_free(&next);
        failures++;
        if (!ok)
            return false;
    }
    return true;
}

const Regression *trial_regression(Trial *trial) {
    if (trial->forced)
        return &trial->forced->regression;
    return study_solve_best(trial->study) ? &trial->study->choice.regression : NULL;
}

void trial_free(Trial *trial) {
    if (!trial->is_borrowed) {
        if (trial->study)
            noise_study_free(trial->study);
        pinn_fit_free((PinnFit *)trial->fit);
        pinn_problem_free(trial->point.problem);
    }
    arena_free(&trial->arena);
    *trial = (Trial){.subset.score = INFINITY};
}

void search_free(TermSearch *search) {
    pinn_problem_free(search->all);
    arena_free(&search->arena);
}
