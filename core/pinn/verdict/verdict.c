#include "core/pinn/verdict.h"

#include <float.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/pinn/judge/misfit.h"
#include "core/pinn/judge/obedience.h"

enum { REFERENCE_POINTS = 1000, NAMED_UNKNOWNS = 6, MOST_DECIMALS = 7 };

// Shares of the data's spread. Good fits of real data have scored up to 0.07 in structure, and wrong laws from 0.20.
#define POOR_STRUCTURE 0.15
#define POOR_MISFIT 0.95
#define NOTABLE_STRUCTURE 0.02
#define EXACT_MISFIT 1e-6

// A search through many frequencies explains this many measurements' worth of pure noise.
#define CHANCE_EXPLAINS 25
#define DOUBTFUL_MISFIT 0.7

#define ROUGHLY_OBEYS 1e-4    // of a state's size: close enough to judge the law by
#define UNBALANCED_SHARE 1e-2 // of the forcing, left in the residual

// A wild measurement makes up this share of the squared misfit, and lies this many deviations out.
#define OUTLIER_SHARE 0.15
#define OUTLIER_DEVIATIONS 6

// The misfit over a stated sigma.
#define POOR_OVER_SIGMA 10
#define NOTABLY_OVER_SIGMA 1.5

// All that a verdict rests on.
typedef struct {
    const PinnProblem *problem;
    const PinnSolution *solution;
    Obedience obedience;
    Misfit misfit;
    PinnJudgement *judgement;
} Findings;

const char *pinn_verdict_name(PinnVerdict verdict) {
    static const char *const NAMES[] = {"ok", "not_converged", "poor_fit", "chaotic", "unidentifiable"};
    return NAMES[verdict];
}

__attribute__((format(printf, 2, 3))) static void say(const Findings *findings, const char *format, ...) {
    char *summary = findings->judgement->summary;
    va_list arguments;
    va_start(arguments, format);
    text_vformat(summary + strlen(summary), sizeof findings->judgement->summary - strlen(summary), format, arguments);
    va_end(arguments);
}

// With enough digits to place a time within the domain, however far that is from zero.
static void say_time(const Findings *findings, const char *before, double time, const char *after) {
    double span = findings->problem->end - findings->problem->start;
    say(findings, "%st = %.*g%s", before, 5 + (int)log10(fmax(1, fabs(time) / span)), time, after);
}

// Lists the flagged unknowns or states. Returns how many.
static int say_names(const Findings *findings, const bool *flags, bool of_states) {
    int total = of_states ? findings->problem->state_count : findings->problem->unknown_count, count = 0, said = 0;
    for (int i = 0; i < total; i++)
        count += flags[i];
    for (int i = 0; i < total; i++)
        if (flags[i]) {
            said++;
            say(findings, "%s%s",
                said == 1       ? ""
                : said == count ? " and "
                                : ", ",
                of_states ? findings->problem->states[i].name : findings->problem->unknowns[i].name);
        }
    return count;
}

static bool any(const bool *flags, int count) {
    return memchr(flags, true, count) != NULL;
}

static void say_bounds(const Findings *findings) {
    const bool *at_bound = findings->solution->uncertainty->at_bound;
    if (!any(at_bound, findings->problem->unknown_count))
        return;
    say(findings, " The bounds hold ");
    say_names(findings, at_bound, false);
    say(findings, ": the data would go beyond them.");
}

static bool is_approximate(const Findings *findings) {
    return findings->solution->curve.knots == NULL;
}

static void advise_on_training(const Findings *findings) {
    if (is_approximate(findings))
        say(findings, " Try the default method, gauss-newton, or more steps, collocation points and physics_weight.");
    else if (findings->problem->series_count > 0)
        say(findings, " Check that the equation can describe this data, or give guesses for the unknowns.%s",
            pinn_problem_has_friction(findings->problem)
                ? " If dry friction would stop the motion before the data end, end the domain sooner."
                : "");
    else
        say(findings, " Check that a solution exists: the conditions may contradict each other or the equation.");
}

static bool report_obstacle(const Findings *findings) {
    PinnObstacle obstacle = findings->solution->obstacle;
    const Obedience *obedience = &findings->obedience;
    if (!obstacle.reason)
        return false;
    say_time(findings, "The solution could not be continued past ", obstacle.time, ": ");
    say(findings,
        "%s. The curve beyond that means nothing. Check the equation's signs and constants, or end the domain sooner.",
        obstacle.reason);
    if (obedience->missed_condition < 0)
        findings->judgement->trust_until = fmin(obstacle.time, fmin(obedience->local.time, obedience->distant.time));
    return true;
}

static bool report_disobedience(const Findings *findings) {
    const Obedience *obedience = &findings->obedience;
    Departure departure =
        isnan(obedience->local.time) && is_approximate(findings) ? obedience->distant : obedience->local;
    if (obedience->missed_condition >= 0) {
        say(findings, "The curve misses the condition %.200s",
            findings->problem->conditions[obedience->missed_condition].text);
        say(findings, isfinite(obedience->condition_miss) ? " by %.3g." : ".", fabs(obedience->condition_miss));
    } else if (isinf(departure.share)) {
        say_time(findings,
                 "The curve could not be confirmed: an independent integration of the equation breaks down near ",
                 departure.time, ".");
    } else if (!isnan(departure.time)) {
        say_time(findings, "The curve does not obey the equation: near ", departure.time, ", ");
        say(findings, "%s differs from an independent integration by %.2g of its size, where %.2g is allowed.",
            findings->problem->states[departure.state].name, departure.share, findings->solution->tolerance);
    } else {
        return false;
    }
    advise_on_training(findings);
    return true;
}

// At resonance a huge free swing hides the forcing that it fails to balance.
static bool report_resonance(const Findings *findings) {
    const Obedience *obedience = &findings->obedience;
    if (!any(findings->solution->uncertainty->loose_states, findings->problem->state_count) ||
        !(obedience->forcing_rms > 0 && obedience->residual_rms > UNBALANCED_SHARE * obedience->forcing_rms))
        return false;
    say(findings,
        "No solution meets these conditions: they allow a free swing of any size, and the forcing resonates with it. "
        "Change a condition, a constant or the domain.");
    return true;
}

// Returns whether there is one.
static bool say_outlier(const Findings *findings) {
    const Outlier *outlier = &findings->misfit.outlier;
    if (outlier->share < OUTLIER_SHARE || outlier->deviations < OUTLIER_DEVIATIONS ||
        findings->misfit.share <= EXACT_MISFIT)
        return false;
    say_time(findings, " The measurement at ", outlier->time, "");
    say(findings, " (%g) alone makes up %.0f%% of the squared misfit: check it, and fit again without it.",
        outlier->value, 100 * outlier->share);
    return true;
}

static bool report_poor_fit(const Findings *findings) {
    const Misfit *misfit = &findings->misfit;
    double measurements = (double)pinn_problem_measurements(findings->problem);
    bool patterned =
        misfit->structure > POOR_STRUCTURE ||
        (misfit->over_sigma > POOR_OVER_SIGMA && misfit->score > fmin(MISFIT_WHITE_SCORE, sqrt(measurements) / 3));
    double explained = (1 - misfit->unexplained * misfit->unexplained) * measurements;
    bool by_chance = misfit->unexplained > DOUBTFUL_MISFIT && explained < CHANCE_EXPLAINS;
    if (!patterned && !by_chance && misfit->unexplained <= POOR_MISFIT)
        return false;
    const PinnSeries *series = &findings->problem->series[misfit->worst_series];
    say(findings, "The curve obeys the equation but not the data on %s%.*s: it misses by %.3g%% of their spread",
        findings->problem->states[series->state].name, series->order, "''", fmin(100 * misfit->share, 1e6));
    if (misfit->over_sigma > NOTABLY_OVER_SIGMA)
        say(findings, ", or %.2g times the stated sigma", misfit->over_sigma);
    say(findings, patterned ? ", in a pattern that noise would not leave." : ".");
    if (!say_outlier(findings) || patterned)
        say(findings,
            " The law is probably wrong for this data, so do not rely on %s. Look in the residuals for what is "
            "missing, such as an offset, a nonlinear term, a drive or a second mode, and check the columns and units.",
            findings->problem->unknown_count > 0 ? "the constants" : "the curve");
    say_bounds(findings);
    return true;
}

static bool report_unidentifiable(const Findings *findings) {
    const PinnUncertainty *uncertainty = findings->solution->uncertainty;
    bool unknowns = any(uncertainty->undetermined, findings->problem->unknown_count);
    if (!unknowns && !any(uncertainty->loose_states, findings->problem->state_count))
        return false;
    say(findings, "The %s cannot fix ", findings->problem->series_count > 0 ? "data" : "conditions");
    int count = say_names(findings, unknowns ? uncertainty->undetermined : uncertainty->loose_states, !unknowns);
    if (!unknowns)
        say(findings, ": other curves satisfy the equation and fit just as well. Add a condition or data on it.");
    else if (count > 1)
        say(findings, " separately: other combinations fit just as well. Move one of them to constants, rewrite the "
                      "equation in their ratios, or add data that tell them apart.");
    else
        say(findings,
            ": very different values fit just as well. Move it to constants, or add data in which it matters.");
    return true;
}

static bool report_unsettled(const Findings *findings) {
    if (findings->solution->unsettled)
        say(findings, "The curve obeys the equation, but training ended before the unknowns had settled. Allow it more "
                      "time, or give these values as guesses and fit again.");
    return findings->solution->unsettled;
}

static bool report_chaos(const Findings *findings) {
    double time = findings->obedience.distant.time;
    if (isnan(time))
        return false;
    say(findings, "The curve obeys the equation, but tiny errors grow to the size of the signal inside the domain. ");
    say_time(findings, "Trust it only as far as ", time,
             "; beyond that it shows how the system behaves, not where it will be. "
             "Shorten the domain, or add data there.");
    findings->judgement->trust_until = time;
    return true;
}

// The error to two digits, and the value to the same place.
static void say_estimate(const Findings *findings, double value, double error) {
    int place = (int)floor(log10(error)) - 1, digits = (int)floor(log10(fmax(fabs(value), error))) - place;
    if (place <= 0 && place >= -MOST_DECIMALS)
        say(findings, "%.*f ± %.*f", -place, value, -place, error);
    else
        say(findings, "%.*e ± %.1e", MIN(digits, DBL_DIG), value, error);
}

static void say_unknowns(const Findings *findings) {
    const PinnProblem *problem = findings->problem;
    const PinnUncertainty *uncertainty = findings->solution->uncertainty;
    for (int i = 0; i < problem->unknown_count && problem->unknown_count <= NAMED_UNKNOWNS; i++) {
        say(findings, "%s %s = ", i ? "," : " It gives", problem->unknowns[i].name);
        if (isnormal(uncertainty->stderrs[i]) && uncertainty->band.count > 0)
            say_estimate(findings, findings->solution->unknowns[i], uncertainty->stderrs[i]);
        else
            say(findings, "%.6g", findings->solution->unknowns[i]);
        say(findings, "%s", i + 1 == problem->unknown_count ? "." : "");
    }
}

static void report_success(const Findings *findings) {
    const Misfit *misfit = &findings->misfit;
    say(findings, "The curve obeys the equation, to %.1g of its size by an independent integration",
        fmax(findings->obedience.largest_share, 1e-15));
    if (findings->problem->series_count > 0 && misfit->share <= EXACT_MISFIT)
        say(findings, ", and passes through the data");
    else if (findings->problem->series_count > 0)
        say(findings, ", and misses the data by %.2g%% of their spread", 100 * misfit->share);
    say(findings, ".");
    say_unknowns(findings);
    say_outlier(findings);
    say_bounds(findings);
    if (misfit->structure > NOTABLE_STRUCTURE && misfit->score > MISFIT_WHITE_SCORE)
        say(findings,
            " The residuals show a small pattern, so the true errors may be larger than the standard errors.");
    if (misfit->over_sigma > NOTABLY_OVER_SIGMA)
        say(findings, " The misfit is %.2g times the stated sigma, and the errors are widened to match.",
            misfit->over_sigma);
}

static PinnVerdict decide(const Findings *findings) {
    if (report_obstacle(findings) || report_resonance(findings))
        return PINN_NOT_CONVERGED;
    // A fit that is far from its data settles slowly, and its last digits would not change that.
    const Obedience *obedience = &findings->obedience;
    if (!isnan(obedience->local.time) && obedience->local.share < ROUGHLY_OBEYS && obedience->missed_condition < 0 &&
        report_poor_fit(findings))
        return PINN_POOR_FIT;
    if (report_disobedience(findings))
        return PINN_NOT_CONVERGED;
    // Data cannot count against a law at times when it predicts nothing.
    double first, last, lost = findings->obedience.distant.time;
    pinn_problem_anchors(findings->problem, &first, &last);
    if (!(lost > first && lost < last) && report_poor_fit(findings))
        return PINN_POOR_FIT;
    if (report_unidentifiable(findings))
        return PINN_UNIDENTIFIABLE;
    if (report_unsettled(findings))
        return PINN_NOT_CONVERGED;
    if (report_chaos(findings))
        return PINN_CHAOTIC;
    report_success(findings);
    return PINN_OK;
}

static bool compare_with_references(const PinnProblem *problem, const PinnCurve *curve, double *relative_l2) {
    Arena arena = {0};
    double times[REFERENCE_POINTS], reference[REFERENCE_POINTS], errors = 0, sizes = 0, *values = NULL;
    bool compared = true;
    for (int i = 0; i < REFERENCE_POINTS; i++)
        times[i] = problem->start + (problem->end - problem->start) * i / (REFERENCE_POINTS - 1);
    for (int state = 0; state < problem->state_count && compared; state++) {
        if (!problem->states[state].has_reference)
            continue;
        if (!values && (values = ARENA_NEW(&arena, double, REFERENCE_POINTS * problem->state_count * PINN_ORDERS)))
            curve->evaluate(curve->model, times, REFERENCE_POINTS, values);
        compared = values && pinn_problem_reference(problem, state, times, REFERENCE_POINTS, reference);
        for (int i = 0; compared && i < REFERENCE_POINTS; i++)
            if (isfinite(reference[i])) {
                errors = hypot(errors, values[(i * problem->state_count + state) * PINN_ORDERS] - reference[i]);
                sizes = hypot(sizes, reference[i]);
            }
    }
    *relative_l2 = isfinite(errors / sizes) ? errors / sizes : NAN;
    arena_free(&arena);
    return compared;
}

bool pinn_judge(PinnProblem *problem, const PinnSolution *solution, PinnJudgement *judgement, Error *error) {
    Findings findings = {problem, solution, .misfit = misfit_of(problem, &solution->curve), .judgement = judgement};
    *judgement = (PinnJudgement){.data_rms = problem->series_count > 0 ? findings.misfit.rms : NAN, .trust_until = NAN};
    if (!obedience_check(problem, solution, &findings.obedience) ||
        !compare_with_references(problem, &solution->curve, &judgement->relative_l2))
        return FAIL_NO_MEMORY(error);
    judgement->residual_rms = findings.obedience.residual_rms;
    judgement->verdict = decide(&findings);
    return true;
}
