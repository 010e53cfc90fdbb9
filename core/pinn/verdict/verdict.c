#include "core/pinn/verdict/verdict.h"

#include <math.h>

#include "core/base/numbers.h"
#include "core/pinn/problem/evaluate.h"
#include "core/pinn/verdict/summary.h"

enum { REFERENCE_POINTS = 1000 };

// Shares of the data's spread. Good fits of real data have scored up to 0.07 in structure, and wrong laws from 0.20.
#define POOR_STRUCTURE 0.15
#define POOR_MISFIT 0.7 // half of the variance, in every series
#define POOR_OVER_SIGMA 10
#define WHITE_SCORE 3 // residuals that score less look like independent noise

const char *pinn_verdict_name(PinnVerdict verdict) {
    static const char *const NAMES[] = {"ok", "not_converged", "poor_fit", "chaotic", "unidentifiable", "incomplete"};
    return NAMES[verdict];
}

static bool is_said(const char *text) {
    return text && *text;
}

static bool is_patterned(const Findings *findings) {
    const Misfit *misfit = &findings->misfit;
    double least_score = fmin(WHITE_SCORE, sqrt((double)pinn_problem_measurements(findings->problem)) / 3);
    return !findings->evidence->noise_explains &&
           (misfit->structure > POOR_STRUCTURE ||
            (misfit->over_sigma > POOR_OVER_SIGMA && misfit->score > least_score));
}

static bool has_undetermined(const Findings *findings) {
    for (int i = 0; i < findings->problem->unknown_count; i++)
        if (unknown_is_undetermined(findings, i))
            return true;
    return false;
}

// Whether there is a curve to judge the law by.
static bool report_failure(const Findings *findings) {
    const PinnFit *fit = findings->fit;
    const Defects *defects = &findings->defects;
    if (fit->obstacle.reason) {
        say_obstacle(findings);
        if (!defects->missed_condition && (fit->stop != PINN_UNDEFINED || fit->problem->parameter_count == 0))
            findings->judgement->trust_until =
                fmin(fit->obstacle.time, fmin(defects->local.time, defects->distant.time));
    } else if (fit->stop == PINN_CUT_SHORT) {
        say_unsettled(findings);
    } else if (defects->missed_condition || !isnan(defects->local.time)) {
        say_defect(findings);
    }
    return *findings->judgement->summary;
}

static bool report_unidentifiable(const Findings *findings) {
    if (is_said(findings->evidence->ambiguous))
        say_sentence(findings, findings->evidence->ambiguous);
    else if (has_undetermined(findings))
        say_undetermined(findings);
    else if (has_loose_state(findings))
        say_loose(findings);
    else if (findings->fit->alternative_count > 0)
        say_alternatives(findings);
    return *findings->judgement->summary;
}

static PinnVerdict decide(const Findings *findings) {
    const PinnEvidence *evidence = findings->evidence;
    if (report_failure(findings))
        return PINN_NOT_CONVERGED;
    if (is_patterned(findings) || findings->misfit.unexplained > POOR_MISFIT || is_said(evidence->misfit)) {
        say_poor_fit(findings, is_patterned(findings) || is_said(evidence->misfit));
        return PINN_POOR_FIT;
    }
    if (report_unidentifiable(findings))
        return PINN_UNIDENTIFIABLE;
    if (is_said(evidence->incomplete)) {
        say_sentence(findings, evidence->incomplete);
        return PINN_INCOMPLETE;
    }
    if (findings->fit->stop != PINN_CONVERGED) {
        say_unsettled(findings);
        return PINN_NOT_CONVERGED;
    }
    if (!isnan(findings->defects.distant.time)) {
        say_chaos(findings);
        findings->judgement->trust_until = findings->defects.distant.time;
        return PINN_CHAOTIC;
    }
    say_success(findings);
    return PINN_OK;
}

// Adds one run's errors and sizes, as root sums of squares.
static bool compare_run(const PinnFit *fit, int run, double *values, double *errors, double *sizes) {
    const PinnProblem *problem = fit->problem;
    double times[REFERENCE_POINTS], reference[REFERENCE_POINTS];
    for (size_t i = 0; i < REFERENCE_POINTS; i++)
        times[i] = evenly_spaced(problem->runs[run].start, problem->runs[run].end, REFERENCE_POINTS, i);
    fit->curves[run].evaluate(fit->curves[run].model, times, REFERENCE_POINTS, values);
    PinnPoints points = {.run = run, .count = REFERENCE_POINTS, .times = times};
    for (int state = 0; state < problem->state_count; state++) {
        if (!problem->states[state].has_reference)
            continue;
        if (!pinn_evaluate(problem, &problem->states[state].reference, 1, &points, reference))
            return false;
        for (int i = 0; i < REFERENCE_POINTS; i++)
            if (isfinite(reference[i])) {
                *errors = hypot(*errors, values[(i * problem->state_count + state) * problem->orders] - reference[i]);
                *sizes = hypot(*sizes, reference[i]);
            }
    }
    return true;
}

static bool compare_with_references(const PinnFit *fit, double *relative_l2) {
    const PinnProblem *problem = fit->problem;
    Arena arena = {0};
    double errors = 0, sizes = 0;
    bool compared = true;
    if (problem->source.reference_count > 0) {
        double *values = ARENA_NEW(&arena, double, (size_t)REFERENCE_POINTS * problem->state_count * problem->orders);
        for (int run = 0; run < problem->run_count && compared; run++)
            compared = values && compare_run(fit, run, values, &errors, &sizes);
    }
    *relative_l2 = isfinite(errors / sizes) ? errors / sizes : NAN;
    arena_free(&arena);
    return compared;
}

bool pinn_judge(const PinnEvidence *evidence, PinnJudgement *judgement, Error *error) {
    const PinnFit *fit = evidence->fit;
    Findings findings = {.evidence = evidence,
                         .fit = fit,
                         .problem = fit->problem,
                         .has_data = pinn_problem_measurements(fit->problem) > 0,
                         .judgement = judgement};
    *judgement = (PinnJudgement){.trust_until = NAN};
    if (!misfit_find(fit, 0, fit->problem->run_count, &findings.misfit) ||
        !defects_find(fit, evidence->tolerance, evidence->forced, &findings.defects) ||
        !compare_with_references(fit, &judgement->relative_l2))
        return FAIL_NO_MEMORY(error);
    judgement->data_rms = findings.has_data ? findings.misfit.rms : NAN;
    judgement->residual_rms = findings.defects.residual_rms;
    judgement->verdict = decide(&findings);
    return true;
}

double pinn_data_rms(const PinnFit *fit, int run) {
    Misfit misfit;
    return fit->problem->runs[run].series_count > 0 && misfit_find(fit, run, 1, &misfit) ? misfit.rms : NAN;
}
