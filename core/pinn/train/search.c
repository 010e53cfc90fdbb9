#include "core/pinn/train/search.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"

enum { MOST_STEPS = 1500, DOUBTFUL_DESCENTS = 6, FEWEST_FOR_STATISTICS = 30, MOST_REFINEMENT = 64 };

// In the units of Fit.work: for further starts, beyond a multiple of the first; and for any one descent.
#define SEARCH_WORK 7e5
#define SEARCH_MULTIPLE 2
#define DESCENT_WORK 1e7

// Shares of the data's spread.
#define EXACT 1e-7
#define SLIGHT_STRUCTURE 0.02
#define DECENT_STRUCTURE 0.1
#define DECENT_MISFIT 0.3

#define CLEARLY_BETTER 1. // in chi-square; an alias or a mirror image of the best fit must not replace it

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

static double cost_to_beat(const Outcome *best) {
    return fit_total(best->cost) - CLEARLY_BETTER * best->noise * best->noise;
}

static bool keep_if_best(Search *search) {
    const Fit *fit = &search->fit;
    Outcome *best = &search->best;
    bool succeeded = descent_succeeded(fit);
    bool better = succeeded ? !best->succeeded || fit_total(fit->cost) < cost_to_beat(best)
                            : !best->succeeded && fit->cost.worst < best->cost.worst;
    if (best->network && !better)
        return true;
    pinn_network_free(best->network);
    PinnCurve curve = pinn_network_curve(fit->network);
    *best = (Outcome){pinn_network_copy(fit->network),
                      .weight = fit->weight,
                      .density = fit->density,
                      .base_width = fit->base_width,
                      .follows_breaks = fit->follows_breaks,
                      .succeeded = succeeded,
                      .cost = fit->cost,
                      .noise = fit_noise(fit),
                      .misfit = misfit_of(fit->problem, &curve)};
    memcpy(best->unknowns.of, fit->unknowns, sizeof fit->unknowns);
    memcpy(best->least_scales, fit->least_scales, sizeof fit->least_scales);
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

// Whether nothing is left in the residuals for a better minimum to explain.
static bool is_convincing(const Search *search) {
    const Misfit *misfit = &search->best.misfit;
    if (!search->best.succeeded || misfit->share <= EXACT)
        return search->best.succeeded;
    bool white = misfit->score <= MISFIT_WHITE_SCORE, doubtful = starts_are_doubtful(&search->starts);
    if (doubtful && search->descents < DOUBTFUL_DESCENTS)
        return false;
    if (pinn_problem_measurements(search->fit.problem) < FEWEST_FOR_STATISTICS || misfit->share > DECENT_MISFIT)
        return false;
    return white || (!doubtful && misfit->structure <= SLIGHT_STRUCTURE);
}

static bool is_spent(const Search *search) {
    return search->steps >= MOST_STEPS ||
           search->fit.work > SEARCH_WORK + (1 + SEARCH_MULTIPLE) * fmin(search->first_work, DESCENT_WORK / 2);
}

// Begins the next descent, or ends the search.
static bool move_on(Search *search) {
    const Outcome *best = &search->best;
    if (best->network && (is_convincing(search) || is_spent(search)))
        return restore_best(search);
    bool decent = best->succeeded && best->misfit.structure <= DECENT_STRUCTURE && best->misfit.share <= DECENT_MISFIT;
    Descent *descent = &search->descent;
    *descent = (Descent){search->tolerance, search->starts.max_windows, search->fit.work + DESCENT_WORK};
    if (!starts_next(&search->starts, decent && !starts_are_doubtful(&search->starts) ? SEEK_NEW : SEEK_ANYTHING,
                     descent, &search->descending))
        return false;
    if (!search->descending)
        return restore_best(search);
    if (search->fit.problem->series_count > 0)
        descent->max_windows =
            MIN(descent->max_windows, MOST_REFINEMENT * (search->fit.network->windows + MOST_REFINEMENT));
    search->descents++;
    return true;
}

// A later descent ends as soon as it cannot win, or is on its way to the best minimum again.
static bool is_pointless(const Search *search) {
    const Fit *fit = &search->fit;
    if (!search->best.network)
        return false;
    if (is_spent(search))
        return true;
    if (!search->best.succeeded || !search->descent.settled)
        return false;
    bool same = fit->weight >= DESCENT_FIRM_WEIGHT / 100 && fit->problem->unknown_count > 0;
    for (int i = 0; i < fit->problem->unknown_count; i++)
        same &= fabs(fit->unknowns[i] - search->best.unknowns.of[i]) <=
                1e-2 * fabs(fit->unknowns[i]) + 1e-4 * fit->units[i];
    return search->descent.cost >= cost_to_beat(&search->best) ||
           (same && search->descent.cost > 0.9 * cost_to_beat(&search->best));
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
