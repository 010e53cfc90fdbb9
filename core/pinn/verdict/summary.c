#include "core/pinn/verdict/summary.h"

#include <float.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/base/text.h"

enum { NAMED_UNKNOWNS = 6, LISTED_NAMES = 12, MOST_DECIMALS = 7 };

// Shares of the data's spread.
#define NOTABLE_STRUCTURE 0.02
#define EXACT_MISFIT 1e-6

// A wild measurement makes up this share of the squared misfit, and lies this many deviations out.
#define OUTLIER_SHARE 0.15
#define OUTLIER_DEVIATIONS 6

#define NOTABLY_OVER_SIGMA 1.5

__attribute__((format(printf, 2, 3))) static void say(const Findings *findings, const char *format, ...) {
    char *summary = findings->judgement->summary;
    va_list arguments;
    va_start(arguments, format);
    text_vformat(summary + strlen(summary), sizeof findings->judgement->summary - strlen(summary), format, arguments);
    va_end(arguments);
}

void say_sentence(const Findings *findings, const char *sentence) {
    if (sentence && *sentence)
        say(findings, "%s%s", *findings->judgement->summary ? " " : "", sentence);
}

static void say_run(const Findings *findings, int run) {
    const char *name = findings->problem->runs[run].name;
    if (findings->problem->run_count > 1)
        name ? say(findings, " in run %.60s", name) : say(findings, " in run %d", run);
}

// With enough digits to place a time within the domain, however far that is from zero.
static void say_time(const Findings *findings, int run, double time) {
    double span = findings->problem->runs[run].end - findings->problem->runs[run].start;
    say(findings, "t = %.*g", 5 + (int)log10(fmax(1, fabs(time) / span)), time);
    say_run(findings, run);
}

static const PinnEstimate *estimate_of(const Findings *findings, int unknown, int run) {
    return &findings->fit->estimates[pinn_parameter(findings->problem, unknown, run)];
}

bool unknown_is_undetermined(const Findings *findings, int unknown) {
    for (int run = 0; run < findings->problem->run_count; run++)
        if (estimate_of(findings, unknown, run)->undetermined)
            return findings->problem->unknowns[unknown].role != PINN_HIDDEN;
    return false;
}

static bool is_at_bound(const Findings *findings, int unknown) {
    for (int run = 0; run < findings->problem->run_count; run++)
        if (estimate_of(findings, unknown, run)->at_bound)
            return true;
    return false;
}

static bool is_open(const Findings *findings, int unknown) {
    const PinnEstimate *it = estimate_of(findings, unknown, 0);
    return isfinite(it->error) && isinf(it->high - it->low);
}

static bool is_loose(const Findings *findings, int state) {
    return findings->fit->loose_states[state];
}

// Whether the first alternative has another value for it.
static bool differs(const Findings *findings, int unknown) {
    const PinnEstimate *it = estimate_of(findings, unknown, 0);
    double other = findings->fit->alternatives[0].parameters[pinn_parameter(findings->problem, unknown, 0)];
    return findings->problem->unknowns[unknown].role == PINN_DECLARED &&
           fabs(other - it->value) > fmax(it->error, 1e-6 * fabs(it->value));
}

typedef bool Test(const Findings *findings, int index);

static int count_passing(const Findings *findings, Test *test) {
    int count = 0;
    for (int i = 0; i < (test == is_loose ? findings->problem->state_count : findings->problem->unknown_count); i++)
        count += test(findings, i);
    return count;
}

bool has_loose_state(const Findings *findings) {
    return count_passing(findings, is_loose) > 0;
}

// Lists the unknowns or states that pass, each followed by its value in `parameters` if those are given.
static void say_names(const Findings *findings, Test *test, const double *parameters) {
    const PinnProblem *problem = findings->problem;
    int count = count_passing(findings, test);
    for (int i = 0, said = 0; said < MIN(count, LISTED_NAMES); i++) {
        if (!test(findings, i))
            continue;
        said++;
        say(findings, "%s%s",
            said == 1       ? ""
            : said == count ? " and "
                            : ", ",
            test == is_loose ? problem->states[i].name : problem->unknowns[i].name);
        if (parameters)
            say(findings, " = %.4g", parameters[pinn_parameter(problem, i, 0)]);
    }
    if (count > LISTED_NAMES)
        say(findings, " and %d more", count - LISTED_NAMES);
}

static void say_bounds(const Findings *findings) {
    if (count_passing(findings, is_at_bound) == 0)
        return;
    say(findings, " The bounds hold ");
    say_names(findings, is_at_bound, NULL);
    say(findings, ": the data would go beyond them.");
}

void say_obstacle(const Findings *findings) {
    PinnObstacle obstacle = findings->fit->obstacle;
    say(findings, "The solution could not be continued past ");
    say_time(findings, obstacle.run, obstacle.time);
    say(findings, ": %s. The curve beyond that means nothing. ", obstacle.reason);
    if (findings->fit->stop == PINN_CUT_SHORT)
        say(findings, "Allow more steps or time.");
    else if (obstacle.is_limit)
        say(findings, "This is a limit of the solver, and no fault of the equation. Shorten the domain, or loosen "
                      "train.tolerance.");
    else if (findings->fit->stop == PINN_UNDEFINED && findings->problem->unknown_count > 0)
        say(findings, "No values of the unknowns that the search tried got further. Give guesses or bounds.");
    else
        say(findings, "Check the equation's signs and constants, or end the domain sooner.");
}

void say_defect(const Findings *findings) {
    const Defects *defects = &findings->defects;
    Departure departure = defects->local;
    if (defects->missed_condition) {
        say(findings, "The curve misses the condition %.200s", defects->missed_condition->text);
        say(findings, isfinite(defects->condition_miss) ? " by %.3g." : ".", fabs(defects->condition_miss));
    } else if (isinf(departure.share)) {
        say(findings, "The curve could not be confirmed: an independent integration of the equation breaks down near ");
        say_time(findings, departure.run, departure.time);
        say(findings, ".");
    } else {
        say(findings, "The curve does not obey the equation: near ");
        say_time(findings, departure.run, departure.time);
        say(findings, ", %s differs from an independent integration by %.2g of its size, where %.2g is allowed.",
            findings->problem->states[departure.state].name, departure.share, findings->evidence->tolerance);
    }
    if (!findings->fit->curves[0].knots)
        say(findings, " Try the default method, gauss-newton, or more steps, collocation points and physics_weight.");
    else if (findings->has_data)
        say(findings, " Give guesses for the unknowns, or check that the conditions allow these data.");
    else if (has_loose_state(findings) && findings->fit->is_confirmed && defects->missed_condition)
        say(findings, " No solution meets these conditions, as at a resonance. Change a condition, a constant or the "
                      "domain.");
    else
        say(findings, " Check that a solution exists: the conditions may contradict each other or the equation.");
}

// Returns whether there is one.
static bool say_outlier(const Findings *findings) {
    const Outlier *outlier = &findings->misfit.outlier;
    if (outlier->share < OUTLIER_SHARE || outlier->deviations < OUTLIER_DEVIATIONS ||
        findings->misfit.share <= EXACT_MISFIT || findings->evidence->noise_explains)
        return false;
    say(findings,
        " The measurement at t = %.10g (%g) alone makes up %.0f%% of the squared misfit: check it, and fit "
        "again without it.",
        outlier->time, outlier->value, 100 * outlier->share);
    return true;
}

void say_poor_fit(const Findings *findings, bool is_patterned) {
    const Misfit *misfit = &findings->misfit;
    const char *product = findings->problem->unknown_count > 0 ? "the constants" : "the curve";
    say(findings, "The curve obeys the equation but not the data on %s",
        findings->problem->observables[misfit->worst_observable].name);
    say_run(findings, misfit->worst_run);
    say(findings, ": it misses by %.3g%% of their spread", fmin(100 * misfit->share, 1e6));
    if (misfit->over_sigma > NOTABLY_OVER_SIGMA)
        say(findings, ", or %.2g times the stated sigma", misfit->over_sigma);
    say(findings, is_patterned ? ", in a pattern that noise would not leave." : ".");
    say_sentence(findings, findings->evidence->misfit);
    bool has_outlier = !is_patterned && say_outlier(findings);
    if (findings->evidence->advice)
        say(findings, " Do not rely on %s.", product);
    else if (!findings->fit->is_confirmed)
        say(findings,
            " The search could not confirm this minimum, and may have missed a better one, so do not rely on %s. "
            "Give guesses or bounds; if the misfit stays, look in the residuals for what the law lacks.",
            product);
    else if (is_patterned)
        say(findings,
            " The law is probably wrong for this data, so do not rely on %s. Look in the residuals for what is "
            "missing, such as an offset, a nonlinear term, a drive or a second mode, and check the columns "
            "and units.",
            product);
    else if (!has_outlier)
        say(findings,
            " Do not rely on %s. Check the columns and units; if the noise really is this large, state it as "
            "data.sigma.",
            product);
    say_sentence(findings, findings->evidence->advice);
    say_bounds(findings);
}

void say_undetermined(const Findings *findings) {
    say(findings, "The %s cannot fix ", findings->has_data ? "data" : "conditions");
    say_names(findings, unknown_is_undetermined, NULL);
    if (count_passing(findings, unknown_is_undetermined) > 1)
        say(findings, " separately: other combinations fit just as well. Move one of them to constants, rewrite the "
                      "equation in their ratios, or add data that tell them apart.");
    else
        say(findings,
            ": very different values fit just as well. Move it to constants, or add data in which it matters.");
}

void say_loose(const Findings *findings) {
    say(findings, "The %s cannot fix ", findings->has_data ? "data" : "conditions");
    say_names(findings, is_loose, NULL);
    say(findings, ": other curves satisfy the equation and fit just as well. Add a condition or data on it.");
}

// The unknown that tells the two apart by most standard errors; a change of sign is best.
static void say_choosing_bound(const Findings *findings) {
    double best = 0, limit = 0;
    int chosen = 0;
    for (int i = 0; i < findings->problem->unknown_count; i++) {
        const PinnEstimate *it = estimate_of(findings, i, 0);
        double other = findings->fit->alternatives[0].parameters[pinn_parameter(findings->problem, i, 0)];
        double score = other * it->value < 0 ? INFINITY : fabs(other - it->value) / fmax(it->error, DBL_MIN);
        if (differs(findings, i) && score > best) {
            best = score;
            chosen = i;
            limit = other * it->value < 0 ? 0 : (other + it->value) / 2;
        }
    }
    bool is_above = estimate_of(findings, chosen, 0)->value > limit;
    say(findings, " A bound would choose: give %s a %s of %.4g for the first, or a %s for the second.",
        findings->problem->unknowns[chosen].name, is_above ? "min" : "max", limit, is_above ? "max" : "min");
}

void say_alternatives(const Findings *findings) {
    const PinnFit *fit = findings->fit;
    if (count_passing(findings, differs) == 0) {
        say(findings,
            "The %s allow several solutions: the search found %d beside this one, which `alternatives` lists. "
            "Add a condition or data that tell them apart, or start from a job near the one you mean.",
            findings->has_data ? "data" : "conditions", fit->alternative_count);
        return;
    }
    say(findings, "The %s cannot fix ", findings->has_data ? "data" : "conditions");
    say_names(findings, differs, NULL);
    say(findings, ": they fit as well with ");
    say_names(findings, differs, fit->parameters);
    say(findings, " as with ");
    say_names(findings, differs, fit->alternatives[0].parameters);
    say(findings, fit->alternative_count > 1 ? ", and `alternatives` lists more." : ".");
    say_choosing_bound(findings);
}

void say_unsettled(const Findings *findings) {
    if (findings->fit->stop == PINN_CUT_SHORT)
        say(findings,
            "Training was stopped before it had finished, and this is the best fit so far. Allow more steps or "
            "time, or give these values as guesses and fit again.");
    else
        say(findings,
            "The curve obeys the equation, but the unknowns had not settled when %s. Give these values as "
            "guesses and fit again, or bound the unknowns.",
            findings->fit->stop == PINN_ITERATION_LIMIT ? "the limit on iterations was reached"
                                                        : "no step would lower the misfit any further");
}

void say_chaos(const Findings *findings) {
    say(findings, "The curve obeys the equation, but tiny errors grow to the size of the signal inside the domain. "
                  "Trust it only as far as ");
    say_time(findings, findings->defects.distant.run, findings->defects.distant.time);
    say(findings,
        "; beyond that it shows how the system behaves, not where it will be. Shorten the domain, or add data "
        "there.");
}

// The error to two digits, and the value to the same place.
static void say_estimate(const Findings *findings, double value, double error) {
    int place = (int)floor(log10(error)) - 1, digits = (int)floor(log10(fmax(fabs(value), error))) - place;
    if (place <= 0 && place >= -MOST_DECIMALS)
        say(findings, "%.*f ± %.*f", -place, value, -place, error);
    else
        say(findings, "%.*e ± %.1e", MIN(digits, DBL_DIG), value, error);
}

static bool is_headline(const Findings *findings, int unknown) {
    return findings->problem->unknowns[unknown].role == PINN_DECLARED && !findings->problem->unknowns[unknown].per_run;
}

static void say_unknowns(const Findings *findings) {
    int count = count_passing(findings, is_headline);
    for (int i = 0, said = 0; said < count && count <= NAMED_UNKNOWNS; i++) {
        const PinnEstimate *it = estimate_of(findings, i, 0);
        if (!is_headline(findings, i))
            continue;
        say(findings, "%s %s = ", said++ ? "," : " It gives", findings->problem->unknowns[i].name);
        if (isnormal(it->error) && findings->fit->bands[0].count > 0)
            say_estimate(findings, it->value, it->error);
        else
            say(findings, "%.6g", it->value);
        say(findings, "%s", said == count ? "." : "");
    }
    if (count_passing(findings, is_open) > 0) {
        say(findings, " The data limit ");
        say_names(findings, is_open, NULL);
        say(findings, " on one side only: go by the interval, not the standard error.");
    }
}

void say_success(const Findings *findings) {
    const Misfit *misfit = &findings->misfit;
    if (findings->evidence->forced)
        say(findings, "The curve follows the equation under a random force");
    else
        say(findings, "The curve obeys the equation, to %.1g of its size by an independent integration",
            fmax(findings->defects.largest_share, 1e-15));
    if (findings->has_data && misfit->share <= EXACT_MISFIT)
        say(findings, ", and passes through the data");
    else if (findings->has_data)
        say(findings, ", and misses the data by %.2g%% of their spread", 100 * misfit->share);
    say(findings, ".");
    say_unknowns(findings);
    say_outlier(findings);
    say_bounds(findings);
    if (!findings->evidence->noise_explains && misfit->structure > NOTABLE_STRUCTURE && misfit->score > misfit->chance)
        say(findings,
            " The residuals show a small pattern, so the true errors may be larger than the standard errors.");
    if (misfit->over_sigma > NOTABLY_OVER_SIGMA)
        say(findings, " The misfit is %.2g times the stated sigma, and the errors are widened to match.",
            misfit->over_sigma);
    say_sentence(findings, findings->evidence->remark);
    say_sentence(findings, findings->evidence->advice);
}
