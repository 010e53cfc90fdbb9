#include "core/pinn/train/search.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"

enum {
    MOST_STEPS = 1500,
    DOUBTFUL_DESCENTS = 5,
    THOROUGH_STARTS = 60,
    BRIEF_STARTS = 6,
    MOST_REPEATS = 12,
    MOST_REFINEMENT = 16,
    SPARE_WINDOWS = 1000
};

// In the units of Fit.work. Further starts get a fixed amount or, on a large problem, a multiple of what the first
// took, up to so many iterations on its first cells.
#define THOROUGH_WORK 7e5
#define BRIEF_WORK 5e4
#define HIDDEN_STATE_WORK 1e5
#define SEARCH_MULTIPLE 2
#define FURTHER_SWEEPS 30
#define DESCENT_SWEEPS 60
#define BOUNDARY_VALUE_WORK 2e6
#define LONGEST_WORK 3e7

// Shares of the data's spread.
#define EXACT 1e-7
#define SLIGHT_STRUCTURE 0.02
#define DECENT_STRUCTURE 0.1
#define DECENT_MISFIT 0.3

#define OUTRUNNING_PENALTY 4
#define SLIP_WEIGHT 100

// Differences in chi-square. A fit as good as the best is its mirror image, and neither replaces nor rivals it.
#define CLEARLY_BETTER 0.02
#define RIVAL_GAP 6
#define RIVAL_DISTANCE 5 // standard errors

bool search_init(Search *search, PinnProblem *problem, double tolerance, const PinnCurve *earlier_curve,
                 const double *earlier_unknowns) {
    double start, end;
    pinn_problem_anchors(problem, &start, &end);
    if (!(end - start > 1e-9 * (problem->end - problem->start))) {
        start = problem->start;
        end = problem->end;
    }
    *search = (Search){.tolerance = tolerance};
    return fit_init(&search->fit, problem) &&
           starts_init(&search->starts, &search->fit, start, end, earlier_curve, earlier_unknowns);
}

void search_free(Search *search) {
    pinn_network_free(search->best.network);
    starts_free(&search->starts);
    fit_free(&search->fit);
}

// Evenly spaced data fit many frequencies equally well, and one that swings between neighbouring measurements is
// seldom meant. It stands only if nothing slower comes close.
static double standing_cost(const Outcome *outcome) {
    return outcome->outruns_data ? OUTRUNNING_PENALTY * (fit_total(outcome->cost) + EXACT * EXACT)
                                 : fit_total(outcome->cost);
}

// The unit of chi-square.
static double variance_of(const Outcome *outcome) {
    return outcome->noise * outcome->noise + EXACT * EXACT;
}

// Whether some measured state turns round more often than it was measured.
static bool outruns_data(const Fit *fit) {
    const PinnNetwork *network = fit->network;
    for (const PinnSeries *series = fit->problem->series; series < fit->problem->series + fit->problem->series_count;
         series++) {
        double values[PINN_MAX_SERIES], direction = 0;
        size_t turns = 0;
        for (size_t knot = 0; series->count < network->windows && knot < network->windows; knot++) {
            pinn_network_curve(network).evaluate(network, &network->knots[knot], 1, values);
            double slope = values[series->state * PINN_ORDERS + 1];
            turns += slope * direction < 0;
            direction = copysign(1, slope);
        }
        if (turns > series->count)
            return true;
    }
    return false;
}

static int negatives(const Search *search, const double *unknowns) {
    int count = 0;
    for (int i = 0; i < search->fit.problem->unknown_count; i++)
        count += unknowns[i] < 0 && !(search->starts.roles.angles & unknown_bit(i));
    return count;
}

// Of two mirror images, the one with positive constants is the one that was meant.
static bool is_tidier(const Search *search) {
    return negatives(search, search->fit.unknowns) < negatives(search, search->best.unknowns.of);
}

static bool is_better(const Search *search, const Outcome *outcome) {
    const Outcome *best = &search->best;
    if (!outcome->succeeded || !best->succeeded)
        return !best->network || outcome->succeeded || (!best->succeeded && outcome->cost.worst < best->cost.worst);
    double margin = CLEARLY_BETTER * variance_of(best);
    return standing_cost(outcome) < standing_cost(best) + (is_tidier(search) ? margin : -margin);
}

static bool keep_if_best(Search *search) {
    const Fit *fit = &search->fit;
    Outcome *best = &search->best;
    Outcome outcome = {.weight = fit->weight,
                       .density = fit->density,
                       .base_width = fit->base_width,
                       .follows_breaks = fit->follows_breaks,
                       .succeeded = descent_succeeded(fit),
                       .outruns_data = outruns_data(fit),
                       .cost = fit->cost,
                       .noise = fit_noise(fit)};

    if (outcome.succeeded && !outcome.outruns_data) {
        int slot = search->minimum_count++ % MOST_MINIMA;
        memcpy(search->minima[slot].unknowns.of, fit->unknowns, sizeof fit->unknowns);
        search->minima[slot].cost = fit_total(fit->cost);
    }
    if (!is_better(search, &outcome))
        return true;
    PinnCurve curve = pinn_network_curve(fit->network);
    outcome.misfit = misfit_of(fit->problem, &curve);
    outcome.network = pinn_network_copy(fit->network);
    memcpy(outcome.unknowns.of, fit->unknowns, sizeof fit->unknowns);
    memcpy(outcome.least_scales, fit->least_scales, sizeof fit->least_scales);
    pinn_network_free(best->network);
    *best = outcome;
    search->repeats = 0;
    search->starts.best_cost = best->succeeded ? best->cost.data : 0;

    search->slips = search->starts.has_gap && best->succeeded && best->misfit.share > EXACT ? 2 : 0;
    return best->network != NULL;
}

static bool restore_best(Search *search) {
    Fit *fit = &search->fit;
    Outcome *best = &search->best;
    PinnNetwork *network = best->network;
    best->network = NULL;
    search->done = true;
    if (!fit_adopt(fit, network))
        return false;
    memcpy(fit->unknowns, best->unknowns.of, sizeof fit->unknowns);
    memcpy(fit->least_scales, best->least_scales, sizeof fit->least_scales);
    memset(fit->ridges, 0, sizeof fit->ridges);
    fit->weight = best->weight;
    fit->density = best->density;
    fit->base_width = best->base_width;
    fit->follows_breaks = best->follows_breaks;
    fit->cost = best->cost;
    fit_rescale(fit);
    return true;
}

// White residuals do not rule out a better minimum where the data say little, so some other starts are tried first.
static bool has_looked_around(const Search *search) {
    const Starts *starts = &search->starts;
    if (starts->has_hidden_state)
        return search->descents >= DOUBTFUL_DESCENTS && search->fit.work >= HIDDEN_STATE_WORK;
    if (starts->roles.frequencies)
        return search->descents >= DOUBTFUL_DESCENTS && starts_tried_likeliest(starts);
    return search->descents >= DOUBTFUL_DESCENTS || search->repeats > 0;
}

// Whether nothing is left in the residuals for a better minimum to explain.
static bool is_convincing(const Search *search) {
    const Misfit *misfit = &search->best.misfit;
    if (!search->best.succeeded || search->best.outruns_data || search->slips > 0)
        return false;
    if (search->starts.has_hidden_state && negatives(search, search->best.unknowns.of) > 0 &&
        !has_looked_around(search))
        return false;
    bool white = misfit->score <= MISFIT_WHITE_SCORE;
    if (starts_are_doubtful(&search->starts))
        return misfit->share <= EXACT || (white && misfit->share <= DECENT_MISFIT && has_looked_around(search));
    return misfit->share <= EXACT || white || (misfit->structure <= SLIGHT_STRUCTURE && misfit->share <= DECENT_MISFIT);
}

// Dense data on every state seldom mislead, so a misfit there is most likely the law's, and more starts would not help.
static bool deserves_effort(const Search *search) {
    return starts_are_doubtful(&search->starts) || !search->best.succeeded || search->best.outruns_data ||
           search->slips > 0 || search->slipping;
}

static bool is_spent(const Search *search) {
    double allowed = deserves_effort(search) ? THOROUGH_WORK : BRIEF_WORK;
    return search->steps >= MOST_STEPS || (search->repeats >= MOST_REPEATS && has_looked_around(search)) ||
           search->fit.work > search->first_work + fmax(allowed, fmin(SEARCH_MULTIPLE * search->first_work,
                                                                      FURTHER_SWEEPS * search->first_sweep));
}

// Data set the size of a fit; one that grows far beyond that has gone astray.
static void limit_descent(const Fit *fit, Descent *descent) {
    double work = BOUNDARY_VALUE_WORK;
    if (fit->problem->series_count > 0) {
        descent->max_windows = MIN(descent->max_windows, MOST_REFINEMENT * fit->network->windows + SPARE_WINDOWS);
        work = fmin(THOROUGH_WORK + DESCENT_SWEEPS * fit_iteration_work(fit), LONGEST_WORK);
    }
    descent->max_work = fit->work + work;
}

// Sets the fit to the next start, and `descending` to whether there is one.
static bool find_start(Search *search) {
    const Outcome *best = &search->best;
    search->slipping = search->descending = search->slips > 0;
    if (search->slipping)
        return starts_begin(&search->starts,
                            gap_slip(best->network, &search->starts.gap, search->slips-- == 2 ? 1 : -1),
                            &best->unknowns, SLIP_WEIGHT);
    bool decent = best->succeeded && best->misfit.structure <= DECENT_STRUCTURE && best->misfit.share <= DECENT_MISFIT;
    int most_random = deserves_effort(search) ? THOROUGH_STARTS : decent ? 0 : BRIEF_STARTS;
    return starts_next(&search->starts, most_random, &search->descent, &search->descending);
}

// Begins the next descent, or ends the search.
static bool move_on(Search *search) {
    if (search->best.network && (is_convincing(search) || is_spent(search)))
        return restore_best(search);
    search->descent = (Descent){search->tolerance, search->starts.max_windows};
    if (!find_start(search))
        return false;
    if (!search->descending)
        return restore_best(search);
    limit_descent(&search->fit, &search->descent);
    if (search->descents++ == 0)
        search->first_sweep = fit_iteration_work(&search->fit);
    return true;
}

static bool nears_best_again(const Search *search) {
    const Fit *fit = &search->fit;
    bool same = search->best.succeeded && !search->slipping && !is_tidier(search) && search->descent.settled &&
                fit->weight >= DESCENT_FIRM_WEIGHT / 100 &&
                fabs(search->descent.cost - fit_total(search->best.cost)) <= 0.1 * search->descent.cost;
    for (int i = 0; i < fit->problem->unknown_count; i++)
        same &= fabs(fabs(fit->unknowns[i]) - fabs(search->best.unknowns.of[i])) <=
                1e-2 * fabs(fit->unknowns[i]) + 1e-4 * fit->units[i];
    return same;
}

// A later descent ends as soon as it cannot win, or is on its way to the best minimum again.
static bool is_pointless(Search *search) {
    if (!search->best.network)
        return false;
    bool repeat = nears_best_again(search);
    search->repeats += repeat;
    return repeat || is_spent(search) ||
           (search->best.succeeded && search->descent.settled &&
            search->descent.cost >= standing_cost(&search->best) + RIVAL_GAP * variance_of(&search->best));
}

bool search_step(Search *search) {
    search->steps++;
    if (!search->descending && !move_on(search))
        return false;
    if (search->done)
        return true;
    if (!descent_step(&search->descent, &search->fit))
        return false;
    if (search->descent.done && search->descents == 1)
        search->first_work = search->fit.work;
    if (search->descent.done && !keep_if_best(search))
        return false;
    search->descending = !search->descent.done && !is_pointless(search);
    return search->descending || !is_convincing(search) || restore_best(search);
}

void search_note_rivals(const Search *search, PinnUncertainty *uncertainty) {
    const Outcome *best = &search->best;
    for (int minimum = 0; search->done && minimum < MIN(search->minimum_count, MOST_MINIMA); minimum++) {
        double gap = (search->minima[minimum].cost - fit_total(best->cost)) / variance_of(best);
        if (best->misfit.share <= EXACT || !(gap > CLEARLY_BETTER && gap < RIVAL_GAP))
            continue;
        for (int i = 0; i < search->fit.problem->unknown_count; i++) {
            double distance = fabs(fabs(search->minima[minimum].unknowns.of[i]) - fabs(best->unknowns.of[i]));
            uncertainty->undetermined[i] |=
                distance > RIVAL_DISTANCE * uncertainty->stderrs[i] && !(search->starts.roles.angles & unknown_bit(i));
        }
    }
}
