#include "core/pinn/classic/judge.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/pinn/windows/along.h"

#define ADVICE "Try more steps or a larger physics_weight, or the default method, gauss-newton."

enum { COMPARED_TIMES = 500 };
static const double ERRORS_APART = 2; // an unknown may be this many standard errors off, beyond the tolerance

// The exact fit's estimate, moved to the network's value. The interval grows to hold both.
static PinnEstimate moved_to(PinnEstimate exact, double value) {
    double shift = value - exact.value;
    return (PinnEstimate){.value = value,
                          .error = hypot(exact.error, shift),
                          .low = fmin(exact.low, exact.low + shift),
                          .high = fmax(exact.high, exact.high + shift),
                          .at_bound = exact.at_bound,
                          .undetermined = exact.undetermined};
}

static bool move_estimates(PinnFit *fit, const PinnFit *exact) {
    const PinnProblem *problem = fit->problem;
    fit->estimates = ARENA_NEW(&fit->arena, PinnEstimate, problem->parameter_count);
    fit->derived = ARENA_NEW(&fit->arena, PinnEstimate, problem->definition_count);
    if (fit->arena.failed)
        return false;
    for (int i = 0; i < problem->parameter_count; i++)
        fit->estimates[i] = moved_to(exact->estimates[i], fit->parameters[i]);
    for (int i = 0; i < problem->unknown_count; i++) {
        PinnEstimate *estimate = &fit->estimates[pinn_parameter(problem, i, 0)];
        estimate->low = fmax(estimate->low, problem->unknowns[i].min);
        estimate->high = fmin(estimate->high, problem->unknowns[i].max);
    }
    PinnPoints start = {.count = 1, .times = &problem->runs->start, .parameters = fit->parameters};
    for (int i = 0; i < problem->definition_count; i++) {
        double value;
        if (!problem->definitions[i].is_derived)
            continue;
        if (!pinn_evaluate(problem, &problem->definitions[i].formula, 1, &start, &value))
            return false;
        fit->derived[i] = moved_to(exact->derived[i], value);
    }
    return true;
}

static bool measure_chi2(PinnFit *fit) {
    const PinnRun *run = fit->problem->runs;
    PinnPath path = {.problem = fit->problem, .curve = fit->curves, .parameters = fit->parameters};
    bool measured = true;
    fit->chi2 = 0;
    for (const PinnSeries *series = run->series; measured && series < run->series + run->series_count; series++) {
        double *misfit = malloc(series->count * sizeof *misfit);
        measured = misfit && pinn_misfit_along(&path, series, misfit);
        for (size_t i = 0; measured && i < series->count; i++)
            fit->chi2 += pow(misfit[i] / (series->sigma > 0 ? pinn_series_sigma(series, i) : series->spread), 2);
        free(misfit);
    }
    return measured;
}

static bool fit_exactly(const AdamTrainer *trainer, AdamVerdict *verdict, Error *error) {
    PinnFit *fit = &verdict->fit;
    PinnCurve curve = perceptron_curve(&trainer->network);
    *fit = (PinnFit){.problem = trainer->problem, .stop = PINN_CONVERGED};
    fit->parameters = ARENA_NEW(&fit->arena, double, fit->problem->parameter_count);
    fit->curves = arena_copy(&fit->arena, &curve, 1, sizeof curve);
    if (fit->arena.failed)
        return FAIL_NO_MEMORY(error);
    adam_parameters(trainer, fit->parameters);
    PinnFitOptions options = {.effort = PINN_WARM, .parameters = fit->parameters, .curves = fit->curves};
    PinnFit *exact = verdict->exact = pinn_fit(fit->problem, &options, error);
    if (!exact || !pinn_fit_estimate(exact, &(PinnEstimateOptions){.bands = true}, error))
        return false;
    fit->degrees_of_freedom = exact->degrees_of_freedom;
    fit->covariance = exact->covariance;
    fit->sizes = exact->sizes;
    fit->is_confirmed = exact->is_confirmed;
    fit->loose_states = exact->loose_states;
    fit->bands = exact->bands;
    return (move_estimates(fit, exact) && measure_chi2(fit)) || FAIL_NO_MEMORY(error);
}

static bool report_unknowns(AdamVerdict *verdict) {
    const PinnProblem *problem = verdict->fit.problem;
    for (int i = 0; i < problem->unknown_count; i++) {
        PinnEstimate best = verdict->exact->estimates[pinn_parameter(problem, i, 0)];
        double value = verdict->fit.parameters[pinn_parameter(problem, i, 0)];
        if (fabs(value - best.value) <= PINN_TOLERANCE_ADAM * fabs(best.value) + ERRORS_APART * fmax(0, best.error))
            continue;
        text_format(verdict->judgement.summary, sizeof verdict->judgement.summary,
                    "The unknowns have not settled: %s is %.4g, but an exact solution fits best with %.4g. " ADVICE,
                    problem->unknowns[i].name, value, best.value);
        return true;
    }
    return false;
}

static bool report_curve(AdamVerdict *verdict) {
    const PinnProblem *problem = verdict->fit.problem;
    const PinnCurve *rough = verdict->fit.curves, *exact = verdict->exact->curves;
    double sizes[JET_MAX_STATES] = {0}, gaps[JET_MAX_STATES] = {0};
    for (size_t i = 0; i < COMPARED_TIMES; i++) {
        double time = evenly_spaced(problem->runs->start, problem->runs->end, COMPARED_TIMES, i);
        double own[JET_MAX_STATES][JET_ORDERS], best[JET_MAX_STATES][JET_ORDERS];
        rough->evaluate(rough->model, &time, 1, own[0]);
        exact->evaluate(exact->model, &time, 1, best[0]);
        for (int state = 0; state < problem->state_count; state++) {
            sizes[state] = fmax(sizes[state], fabs(best[state][0]));
            gaps[state] = fmax(gaps[state], fabs(own[state][0] - best[state][0]));
        }
    }
    for (int state = 0; state < problem->state_count; state++) {
        if (sizes[state] == 0 || gaps[state] <= PINN_TOLERANCE_ADAM * sizes[state])
            continue;
        text_format(verdict->judgement.summary, sizeof verdict->judgement.summary,
                    "The curve has not settled: %s differs from the exact solution that fits best by %.2g of its size, "
                    "where %.2g is allowed. " ADVICE,
                    problem->states[state].name, gaps[state] / sizes[state], PINN_TOLERANCE_ADAM);
        return true;
    }
    return false;
}

static bool audit(AdamVerdict *verdict, Error *error) {
    PinnJudgement on_exact, *judgement = &verdict->judgement;
    if (!pinn_judge(&(PinnEvidence){.fit = verdict->exact, .tolerance = PINN_TOLERANCE_GAUSS_NEWTON}, &on_exact, error))
        return false;
    if (on_exact.verdict == PINN_OK) {
        if (report_unknowns(verdict) || report_curve(verdict))
            judgement->verdict = PINN_NOT_CONVERGED;
    } else if (on_exact.verdict != PINN_NOT_CONVERGED) {
        // What is wrong is the problem itself, and the network's slack only hid that.
        judgement->verdict = on_exact.verdict;
        judgement->trust_until = on_exact.trust_until;
        text_format(judgement->summary, sizeof judgement->summary, "%s", on_exact.summary);
    }
    return true;
}

bool adam_judge(const AdamTrainer *trainer, AdamVerdict *verdict, Error *error) {
    return fit_exactly(trainer, verdict, error) &&
           pinn_judge(&(PinnEvidence){.fit = &verdict->fit, .tolerance = PINN_TOLERANCE_ADAM}, &verdict->judgement,
                      error) &&
           (verdict->judgement.verdict != PINN_OK || audit(verdict, error));
}

void adam_verdict_free(AdamVerdict *verdict) {
    pinn_fit_free(verdict->exact);
    arena_free(&verdict->fit.arena);
}
