#include "core/pinn/fit/estimate.h"

#include <math.h>
#include <string.h>

#include "core/pinn/fit/descents.h"
#include "core/pinn/fit/student.h"
#include "core/pinn/problem/evaluate.h"

enum { MOST_MOVES = 3 }; // to lower minima that the profiles come upon

#define NO_NOISE 1e-8 // of the spread: data that are fitted this closely have no band

static bool sigmas_are_stated(const PinnProblem *problem) {
    bool stated = pinn_problem_measurements(problem) > 0;
    for (const PinnRun *run = problem->runs; run < problem->runs + problem->run_count; run++)
        for (int i = 0; i < run->series_count; i++)
            stated &= run->series[i].sigma > 0;
    return stated;
}

// An unknown with a prior takes from the data only the share of its variance that they remove.
static void count_freedom(const Errors *errors) {
    PinnFit *fit = errors->fit;
    const Shooting *shooting = fit->shooting;
    fit->degrees_of_freedom = spare_measurements(shooting);
    for (int i = 0; shooting->priors && errors->covariance.blocks && i < fit->problem->parameter_count; i++) {
        double prior = shooting->priors[shooting->unknown_of[i]];
        if (prior > 0)
            fit->degrees_of_freedom -=
                1 - covariance_of_parameter(&errors->covariance, shooting, i).value / (prior * prior);
    }
}

static void choose_variance(Errors *errors, const PinnEstimateOptions *options) {
    const PinnFit *fit = errors->fit;
    double freedom = fit->degrees_of_freedom, found = freedom > 0 ? fit->chi2 / freedom : NAN;
    bool stated = !options->sigmas_are_fitted && sigmas_are_stated(fit->problem) && !(found > 1);
    errors->variance = stated ? 1 : found;
    errors->quantile = student_quantile(0.975, stated ? INFINITY : freedom);
}

static PinnEstimate estimate_of(const Errors *errors, double value, Variance variance) {
    double error = variance.undetermined ? NAN : sqrt(variance.value * errors->variance);
    double half = isfinite(error) ? errors->quantile * error : INFINITY;
    return (PinnEstimate){.value = value,
                          .error = isfinite(error) ? error : NAN,
                          .low = value - half,
                          .high = value + half,
                          .undetermined = variance.undetermined};
}

static void estimate_parameters(const Errors *errors) {
    PinnFit *fit = errors->fit;
    for (int i = 0; i < fit->problem->parameter_count; i++) {
        const PinnUnknown *unknown = &fit->problem->unknowns[fit->shooting->unknown_of[i]];
        bool at_bound = !isnan(errors->covariance.fixed[i]);
        Variance variance =
            at_bound ? (Variance){.value = NAN} : covariance_of_parameter(&errors->covariance, fit->shooting, i);
        PinnEstimate *it = &fit->estimates[i];
        *it = estimate_of(errors, fit->parameters[i], variance);
        it->low = fmax(it->low, unknown->min);
        it->high = fmin(it->high, unknown->max);
        it->at_bound = at_bound;
    }
}

static void copy_shared_covariance(const Errors *errors) {
    PinnFit *fit = errors->fit;
    int shared = fit->problem->shared_count, first = fit->shooting->runs[0].free + fit->problem->per_run_count;
    for (int i = 0; i < shared; i++)
        for (int j = 0; j < shared; j++)
            if (isfinite(fit->estimates[i].error + fit->estimates[j].error))
                fit->covariance[i * shared + j] =
                    errors->variance * errors->covariance.blocks[0][(first + i) * (first + shared) + first + j];
}

static void find_loose_states(const Errors *errors) {
    PinnFit *fit = errors->fit;
    const Shooting *shooting = fit->shooting;
    const Linear *linear = &errors->covariance.linear;
    for (int index = 0; index < linear->block_count; index++) {
        const Block *block = &linear->blocks[index];
        for (int i = 0, column = 0; i < linear->freedom; i++)
            if (block->free == linear->freedom || shooting->runs[block->run].pins[i] == PINN_NONE)
                fit->loose_states[shooting->system.state_of[i]] |=
                    covariance_along(&errors->covariance, index, column++, 1, &(double){1}).undetermined;
    }
}

static bool estimate_derived(const Errors *errors, Arena *arena) {
    PinnFit *fit = errors->fit;
    PinnProblem *problem = fit->problem;
    int count = problem->definition_count, unknowns = problem->unknown_count;
    Expression *formulas = ARENA_NEW(arena, Expression, count);
    double *gradient = ARENA_NEW(arena, double, unknowns);
    Jacobian derived;
    for (int i = 0; i < count && formulas; i++)
        formulas[i] = problem->definitions[i].is_derived ? problem->definitions[i].formula : EXPRESSION_ZERO;
    if (count == 0 || arena->failed || !pinn_compile(problem, formulas, count, arena, &derived))
        return count == 0;
    for (int run = 0; run < problem->run_count; run++) {
        pinn_set_parameters(problem, run, fit->parameters, derived.program);
        program_run(derived.program, 1);
        for (int i = 0; i < count; i++) {
            memset(gradient, 0, unknowns * sizeof *gradient);
            for (const Partial *by = derived.partials + derived.first[i]; by < derived.partials + derived.first[i + 1];
                 by++)
                gradient[fit->shooting->system.column[by->variable - pinn_unknown_variable(problem, 0)]] =
                    by->values[0];
            Variance variance = covariance_along(&errors->covariance, errors->covariance.first_block[run],
                                                 fit->shooting->runs[run].free, unknowns, gradient);
            fit->derived[run * count + i] = estimate_of(errors, program_output(derived.program, i)[0], variance);
        }
    }
    return true;
}

// A minimum inside every interval is one that those already allow for.
static void drop_covered_alternatives(PinnFit *fit) {
    int kept = 0;
    for (int i = 0; i < fit->alternative_count; i++) {
        const PinnAlternative *it = &fit->alternatives[i];
        bool is_covered = !it->network;
        for (int j = 0; j < fit->problem->parameter_count; j++) {
            const PinnEstimate *estimate = &fit->estimates[j];
            is_covered &=
                !estimate->undetermined && it->parameters[j] >= estimate->low && it->parameters[j] <= estimate->high;
        }
        if (!is_covered)
            fit->alternatives[kept++] = *it;
    }
    fit->alternative_count = kept;
}

static bool allocate(PinnFit *fit) {
    const PinnProblem *problem = fit->problem;
    fit->estimates = ARENA_NEW(&fit->arena, PinnEstimate, problem->parameter_count);
    fit->derived = ARENA_NEW(&fit->arena, PinnEstimate, (size_t)problem->run_count * problem->definition_count);
    fit->covariance = ARENA_NEW(&fit->arena, double, (size_t)problem->shared_count * problem->shared_count);
    fit->loose_states = ARENA_NEW(&fit->arena, bool, problem->state_count);
    fit->bands = ARENA_NEW(&fit->arena, PinnBand, problem->run_count);
    return !fit->arena.failed;
}

static bool estimate(PinnFit *fit, const PinnEstimateOptions *options, Path *lower) {
    Shooting *shooting = fit->shooting;
    Arena arena = {0};
    Errors errors = {.fit = fit, .lower = lower};
    if (work_is_cut_short(fit->work))
        shooting->marcher.work = NULL;
    descents_begin_fine(shooting, &shooting->best, fit->tolerance);
    shooting->start_cells = isfinite(fit->chi2) ? shooting->most_cells : 0;

    bool estimated = allocate(fit) && covariance_find(&errors.covariance, shooting, &shooting->best, &arena);
    if (estimated) {
        count_freedom(&errors);
        choose_variance(&errors, options);
        estimate_parameters(&errors);
        copy_shared_covariance(&errors);
        find_loose_states(&errors);
        estimated = estimate_derived(&errors, &arena);
    }
    bool is_noisy = errors.covariance.blocks && errors.variance > pow(NO_NOISE * shooting->unit, 2);
    if (estimated && is_noisy && options->bands)
        estimated = tabulate_bands(&errors);
    if (estimated && is_noisy && options->profile && fit->stop < PINN_UNDEFINED)
        profile_intervals(&errors);
    if (estimated && is_noisy && !lower->x.size)
        drop_covered_alternatives(fit);
    arena_free(&arena);
    return estimated && !shooting->failed;
}

bool pinn_fit_estimate(PinnFit *fit, const PinnEstimateOptions *options, Error *error) {
    Path lower = {0};
    bool estimated = estimate(fit, options, &lower);
    for (int moves = 0; estimated && lower.x.size && moves < MOST_MOVES && !work_is_cut_short(fit->work); moves++)
        estimated = fit_move_to(fit, &lower) && estimate(fit, options, &lower);
    if (lower.x.size && fit->stop == PINN_CONVERGED)
        fit->stop = PINN_ITERATION_LIMIT;
    path_free(&lower);
    return estimated || FAIL_NO_MEMORY(error);
}
