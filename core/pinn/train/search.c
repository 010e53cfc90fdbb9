#include "core/pinn/train/search.h"

#include <math.h>

#include "core/base/numbers.h"

enum {
    MOST_STEPS = 1500,
    DOUBTFUL_DESCENTS = 5,
    THOROUGH_STARTS = 60,
    BRIEF_STARTS = 6,
    MOST_REPEATS = 12,
    MOST_REFINEMENT = 16,
    SPARE_WINDOWS = 1000,
};

// In the units of Fit.work. Further starts get a fixed amount or, on a large problem, a multiple of what the first
// took, up to so many sweeps: iterations on its first cells.
#define THOROUGH_WORK 7e5
#define BRIEF_WORK 5e4
#define HIDDEN_STATE_WORK 5e5
#define EXACT_HIDDEN_STATE_WORK 1.7e5 // no fit can be better, though another may be as good
#define SEARCH_MULTIPLE 2
#define FURTHER_SWEEPS 30
#define DESCENT_SWEEPS 60
#define BOUNDARY_VALUE_WORK 2e6
#define LONGEST_WORK 3e7

// Shares of the data's spread.
#define SLIGHT_STRUCTURE 0.02
#define DECENT_STRUCTURE 0.1
#define DECENT_MISFIT 0.3

#define LEAST_ANCHORED_SHARE 1e-9 // of the domain; data and conditions within less are at one time
#define SLIP_WEIGHT 100
#define SAME_VALUE 1e-2
#define SAME_COST 0.1
#define IDLE_SHARE 1e-8  // of an equation's terms
#define RIVAL_DISTANCE 5 // standard errors

bool search_init(Search *search, PinnProblem *problem, double tolerance, const PinnCurve *earlier_curve,
                 const double *earlier_unknowns) {
    double start, end;
    pinn_problem_anchors(problem, &start, &end);
    if (!(end - start > LEAST_ANCHORED_SHARE * (problem->end - problem->start))) {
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

// Far from t = 0, a drive without a phase of its own has a minimum wherever its frequency puts it in step with the
// data: a comb with a tooth every half turn. The search walks along the comb from the best fit, in strides that double
// while they gain and then halve.
static bool has_comb(const Search *search) {
    const Roles *roles = &search->starts.roles;
    return roles->frequencies && !roles->angles && search->fit.problem->series_count > 0 &&
           fabs(roles->start + roles->end) / 2 > roles->end - roles->start;
}

static void restart_comb(Search *search) {
    bool can_gain = has_comb(search) && search->best.outcome.succeeded && search->best.misfit.share > EXACT_SHARE;
    int stride = search->comb.walking ? 2 * search->comb.stride : 1;
    search->comb = (Comb){can_gain ? stride : 0};
}

// The next tooth to try: each frequency in turn, a stride one way and then the other. False when none is left.
static bool next_tooth(Search *search, Guess *guess) {
    const PinnProblem *problem = search->fit.problem;
    Comb *comb = &search->comb;
    while (comb->stride != 0) {
        int index = comb->tried / 2, half_turns = comb->tried % 2 ? -comb->stride : comb->stride;
        if (comb->tried++ == 2 * problem->unknown_count) {
            *comb = (Comb){comb->stride / 2};
            continue;
        }
        *guess = search->best.outcome.unknowns;
        if ((search->starts.roles.frequencies & unknown_bit(index)) &&
            guess_shift_phase(&search->starts.roles, problem, index, half_turns, guess)) {
            search->descent.pinned = unknown_bit(index);
            return true;
        }
    }
    return false;
}

static bool note_outcome(Search *search) {
    prefer_positive(&search->fit);
    Outcome outcome = outcome_of(&search->fit, search->starts.roles.angles);
    if (search->descents == 1)
        search->first_work = search->fit.work;
    if (outcome.succeeded && !outcome.outruns_data)
        search->minima[search->minimum_count++ % MOST_MINIMA] = outcome;
    if (search->best.network && !outcome_is_better(&outcome, &search->best.outcome))
        return true;
    bool kept = keep_fit(&search->best, &search->fit, &outcome);
    search->repeats = 0;
    search->starts.best = outcome.unknowns;
    search->starts.best_cost = outcome.succeeded ? outcome.cost.data : 0;
    search->slips = search->starts.has_gap && outcome.succeeded && search->best.misfit.share > EXACT_SHARE ? 2 : 0;
    restart_comb(search);
    return kept;
}

static bool finish(Search *search) {
    search->done = true;
    return restore_fit(&search->best, &search->fit);
}

// A good fit does not rule out another where the data say little, so some other starts are tried first.
static bool has_looked_around(const Search *search) {
    const Starts *starts = &search->starts;
    bool exact = search->best.misfit.share <= EXACT_SHARE;
    if (starts->has_hidden_state)
        return search->descents >= DOUBTFUL_DESCENTS && starts_tried_likeliest(starts) &&
               (search->repeats >= 2 * MOST_REPEATS ||
                search->fit.work >= (exact ? EXACT_HIDDEN_STATE_WORK : HIDDEN_STATE_WORK));
    if (starts->roles.frequencies)
        return search->descents >= DOUBTFUL_DESCENTS && starts_tried_likeliest(starts);
    return search->descents >= DOUBTFUL_DESCENTS || search->repeats > 0;
}

// Whether nothing is left in the residuals for a better minimum to explain.
static bool is_convincing(const Search *search) {
    const PinnProblem *problem = search->fit.problem;
    const Misfit *misfit = &search->best.misfit;
    if (!search->best.outcome.succeeded || search->best.outcome.outruns_data || search->slips > 0 ||
        search->comb.stride != 0)
        return false;
    // Even exact data may leave a choice of constants when a state is hidden.
    bool hides_choice = search->starts.has_hidden_state && problem->series_count > 0 && problem->unknown_count > 0;
    if (misfit->share <= EXACT_SHARE)
        return !hides_choice || has_looked_around(search);
    bool white = misfit->score <= MISFIT_WHITE_SCORE;
    if (starts_are_doubtful(&search->starts))
        return white && misfit->share <= DECENT_MISFIT && has_looked_around(search);
    return white || (misfit->structure <= SLIGHT_STRUCTURE && misfit->share <= DECENT_MISFIT);
}

// Dense data on every state seldom mislead, so a misfit there is most likely the law's, and more starts would not help.
static bool deserves_effort(const Search *search) {
    return starts_are_doubtful(&search->starts) || !search->best.outcome.succeeded ||
           search->best.outcome.outruns_data || search->slips > 0 || search->slipping;
}

static bool is_spent(const Search *search) {
    double scaled = fmin(SEARCH_MULTIPLE * search->first_work, FURTHER_SWEEPS * search->first_sweep);
    double allowed = deserves_effort(search) ? fmax(THOROUGH_WORK, scaled) : fmax(BRIEF_WORK, scaled / SEARCH_MULTIPLE);
    return search->steps >= MOST_STEPS || (search->repeats >= MOST_REPEATS && has_looked_around(search)) ||
           search->fit.work > search->first_work + allowed;
}

// Data set the size of a fit; one that grows far beyond that has gone astray.
static void limit_descent(const Starts *starts, Descent *descent) {
    const Fit *fit = starts->fit;
    double work = BOUNDARY_VALUE_WORK;
    if (fit->problem->series_count > 0) {
        descent->max_windows = MIN(descent->max_windows, MOST_REFINEMENT * fit->network->windows + SPARE_WINDOWS);
        // With a hidden state most starts lead nowhere, so none may use up the search.
        work = starts->has_hidden_state ? THOROUGH_WORK / 4 : THOROUGH_WORK;
        work = fmin(work + DESCENT_SWEEPS * fit_iteration_work(fit), LONGEST_WORK);
    }
    descent->max_work = fit->work + work;
}

// Sets the fit to the next start, and `descending` to whether there is one.
static bool find_start(Search *search) {
    const KeptFit *best = &search->best;
    search->slipping = search->descending = search->slips > 0;
    search->comb.walking = false;
    if (search->slipping) {
        PinnNetwork *slipped = gap_slip(best->network, &search->starts.gap, search->slips-- == 2 ? 1 : -1);
        return starts_begin(&search->starts, slipped, &best->outcome.unknowns, SLIP_WEIGHT);
    }
    Guess tooth;
    search->comb.walking = next_tooth(search, &tooth);
    if (search->comb.walking) {
        search->slipping = search->descending = true;
        return starts_begin(&search->starts, pinn_network_copy(search->starts.sketch), &tooth, DESCENT_FIRST_WEIGHT);
    }
    bool decent = best->misfit.structure <= DECENT_STRUCTURE && best->misfit.share <= DECENT_MISFIT;
    int most_random = deserves_effort(search) ? THOROUGH_STARTS : decent ? 0 : BRIEF_STARTS;
    return starts_next(&search->starts, most_random, &search->descent, &search->descending);
}

// Begins the next descent, or ends the search.
static bool move_on(Search *search) {
    if (search->best.network && is_spent(search))
        return finish(search);
    search->descent = (Descent){search->tolerance, search->starts.max_windows};
    if (!find_start(search))
        return false;
    if (!search->descending)
        return finish(search);
    limit_descent(&search->starts, &search->descent);
    if (search->descents++ == 0)
        search->first_sweep = fit_iteration_work(&search->fit);
    return true;
}

static bool same_size(double value, double other) {
    return fabs(fabs(value) - fabs(other)) <= SAME_VALUE * fabs(value);
}

static bool nears_best_again(const Search *search) {
    const Fit *fit = &search->fit;
    const Outcome *best = &search->best.outcome;
    bool same = !search->slipping && count_negatives(fit, search->starts.roles.angles) >= best->negatives &&
                (search->best.misfit.share <= EXACT_SHARE ||
                 (fit->weight >= DESCENT_MIDDLE_WEIGHT &&
                  search->descent.least_cost >= (1 - SAME_COST) * fit_total(best->cost)));
    for (int i = 0; i < fit->problem->unknown_count; i++)
        same &= same_size(fit->unknowns[i], best->unknowns.of[i]) ||
                fabs(fit->unknowns[i] - best->unknowns.of[i]) <= SAME_VALUE * SAME_VALUE * fit->units[i];
    return same;
}

// A later descent ends as soon as it cannot win, or is on its way to the best minimum again.
static bool is_pointless(Search *search) {
    if (search->best.network && is_spent(search))
        return true;
    if (!search->best.outcome.succeeded || !search->descent.settled)
        return false;
    bool repeat = nears_best_again(search);
    search->repeats += repeat;
    return repeat || outcome_gap(&search->best.outcome, search->descent.least_cost) >= RIVAL_GAP;
}

bool search_step(Search *search) {
    search->steps++;
    if (!search->descending && !move_on(search))
        return false;
    if (search->done)
        return true;
    if (!descent_step(&search->descent, &search->fit) || (search->descent.done && !note_outcome(search)))
        return false;
    search->descending = !search->descent.done && !is_pointless(search);
    return search->descending || !is_convincing(search) || finish(search);
}

// A tie is mostly the best fit under other names, as with two drives swapped. With a hidden state it can be another
// system altogether, which counts unless it needs negative constants.
static bool is_rival(const Search *search, const Outcome *other) {
    const Outcome *best = &search->best.outcome;
    double gap = outcome_gap(best, fit_total(other->cost));
    bool renamed = true;
    for (int i = 0; i < search->fit.problem->unknown_count; i++) {
        bool found = false;
        for (int j = 0; j < search->fit.problem->unknown_count; j++)
            found |= same_size(other->unknowns.of[i], best->unknowns.of[j]);
        renamed &= found;
    }
    if (gap <= TIE_GAP || search->best.misfit.share <= EXACT_SHARE)
        return gap < RIVAL_GAP && search->starts.has_hidden_state && other->negatives <= best->negatives && !renamed;
    return gap < RIVAL_GAP;
}

void search_note_idle(const Search *search, PinnUncertainty *uncertainty) {
    const Fit *fit = &search->fit;
    for (UnknownSet rest = search->starts.roles.frequencies | fit->equations.divisors; rest; rest &= rest - 1) {
        int i = __builtin_ctz(rest);
        if (fabs(fit->unknowns[i]) < IDLE_SHARE * fit->units[i]) {
            uncertainty->undetermined[i] = true;
            uncertainty->stderrs[i] = NAN;
        }
    }
}

void search_note_rivals(const Search *search, PinnUncertainty *uncertainty) {
    for (int minimum = 0; search->done && minimum < MIN(search->minimum_count, MOST_MINIMA); minimum++) {
        const Outcome *other = &search->minima[minimum];
        if (!is_rival(search, other))
            continue;
        for (int i = 0; i < search->fit.problem->unknown_count; i++) {
            double value = fabs(search->best.outcome.unknowns.of[i]);
            double margin = RIVAL_DISTANCE * uncertainty->stderrs[i] + EXACT_SHARE * search->fit.units[i];
            bool is_angle = search->starts.roles.angles & unknown_bit(i);
            uncertainty->undetermined[i] |= !is_angle && fabs(fabs(other->unknowns.of[i]) - value) > margin;
        }
    }
}
