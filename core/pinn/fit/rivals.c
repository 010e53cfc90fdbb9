#include "core/pinn/fit/rivals.h"

#include <math.h>

#include "core/base/numbers.h"
#include "core/pinn/fit/covariance.h"
#include "core/pinn/fit/descents.h"
#include "core/pinn/fit/sameness.h"
#include "core/pinn/fit/student.h"

// In chi-square.
#define ROUGH_TIE 16 // a rough minimum this near the best is refined
#define EXACT_TIE 1  // within this, the guess's minimum or else the slowest is the answer

#define TIE_PROBABILITY 0.995 // a minimum fits as well unless a t test at this level rules it out
#define SAME_ERRORS 0.5       // standard errors by which two descents to one law may differ
#define FASTER 1.1            // a curve that travels this much further between the same rows is an alias
#define SOLVED 1e-7           // what is left of the conditions, where no data are left over

typedef struct {
    Arena arena;
    Search *search;
    Shooting *shooting;
    Sameness sameness;
    double *slack; // [parameter_count]
    double finest;
} Contest;

static void swap(Candidate *a, Candidate *b) {
    Candidate kept = *a;
    *a = *b;
    *b = kept;
}

static void measure_slack(Contest *contest, const Path *path) {
    Shooting *shooting = contest->shooting;
    Arena arena = {0};
    Covariance covariance;
    descents_begin_fine(shooting, path, contest->finest);
    shooting->failed |= !covariance_find(&covariance, shooting, path, &arena);
    for (int i = 0; i < shooting->problem->parameter_count && !shooting->failed; i++) {
        Variance variance = covariance_of_parameter(&covariance, shooting, i);
        double error = variance.undetermined ? 0 : sqrt(variance.value * path_variance(shooting, path));
        contest->slack[i] = fmax(SAME_ERRORS * error, SOLVED * fabs(path_x(path)[i]));
    }
    arena_free(&arena);
}

static bool is_distinct(Contest *contest, const Path *a, const Path *b) {
    return !laws_are_same(&contest->sameness, path_x(a), path_x(b), contest->slack) ||
           (contest->shooting->measurements == 0 && !path_starts_alike(contest->shooting, a, b));
}

// How far a path's cost lies above the best, in chi-square.
static double excess(const Contest *contest, const Path *path, const Path *best) {
    const Shooting *shooting = contest->shooting;
    double solved = SOLVED * SOLVED * shooting->unit * shooting->unit * fmax(1, shooting->measurements);
    return (path->minimum.cost - best->minimum.cost) / (path_variance(shooting, best) + solved);
}

// Moves the distinct minima that may tie to the front, refined. Returns how many there are.
static int refine_contenders(Contest *contest, double rough_limit) {
    Search *search = contest->search;
    Candidate *candidates = search->candidates;
    int kept = 1;
    for (int i = 1; i < search->count && kept <= 2 * MOST_RIVALS && !contest->shooting->failed; i++) {
        Path *path = &candidates[i].path;
        bool is_new = path->minimum.cost - path->minimum.gain <= rough_limit && path->minimum.cost <= 2 * rough_limit;
        for (int pass = 0; pass < 2 && is_new; pass++) {
            if (pass == 1)
                descend_finely(contest->shooting, path, contest->finest);
            for (int j = 0; j < kept && is_new; j++) {
                is_new = is_distinct(contest, &candidates[j].path, path);
                candidates[j].is_chosen |= !is_new && candidates[i].is_chosen;
                candidates[j].visits += is_new ? 0 : candidates[i].visits;
                if (!is_new && pass == 1 && path->minimum.cost < candidates[j].path.minimum.cost) {
                    Path worse = candidates[j].path;
                    candidates[j].path = *path;
                    *path = worse;
                }
            }
        }
        if (is_new && isfinite(path->minimum.cost))
            swap(&candidates[kept++], &candidates[i]);
    }
    return kept;
}

// Without a guess, bounds on both sides ask for every alias between them.
static bool aliases_count(const Shooting *shooting) {
    const PinnProblem *problem = shooting->problem;
    bool is_bounded = false;
    for (int i = 0; i < problem->unknown_count; i++)
        if (shooting->scales.time_powers[i] > 0.5) {
            if (!isnan(problem->unknowns[i].guess))
                return false;
            is_bounded |= problem->unknowns[i].min > 0 && isfinite(problem->unknowns[i].max);
        }
    return is_bounded || problem->unknown_count == 0;
}

static int settle(Contest *contest, int count) {
    Shooting *shooting = contest->shooting;
    Candidate *candidates = contest->search->candidates;
    double travels[MOST_CANDIDATES], excesses[MOST_CANDIDATES];
    double tie = pow(student_quantile(TIE_PROBABILITY, spare_measurements(shooting)), 2);
    int lowest = 0, answer = PINN_NONE, rivals = 0;
    for (int i = 1; i < count; i++)
        lowest = candidates[i].path.minimum.cost < candidates[lowest].path.minimum.cost ? i : lowest;
    descents_begin_fine(shooting, &candidates[lowest].path, contest->finest);
    for (int i = 0; i < count; i++) {
        travels[i] = path_travel(shooting, &candidates[i].path);
        excesses[i] = excess(contest, &candidates[i].path, &candidates[lowest].path);
        if (excesses[i] <= EXACT_TIE &&
            (answer == PINN_NONE || (!candidates[answer].is_chosen &&
                                     (candidates[i].is_chosen || FASTER * travels[i] < travels[answer] ||
                                      (i == lowest && travels[i] < FASTER * travels[answer])))))
            answer = i;
    }
    answer = answer == PINN_NONE ? lowest : answer;
    bool is_rival[MOST_CANDIDATES];
    for (int i = 0; i < count; i++) {
        bool is_alias = travels[i] > FASTER * travels[answer] || (candidates[answer].is_chosen && FASTER * travels[i] < travels[answer]);
        is_rival[i] = i != answer && excesses[i] <= tie && (!is_alias || aliases_count(shooting));
    }
    swap(&candidates[0], &candidates[answer]);
    is_rival[answer] = is_rival[0];
    for (int i = 1; i < count && rivals < MOST_RIVALS; i++)
        if (is_rival[i])
            swap(&candidates[++rivals], &candidates[i]);
    return rivals;
}

int rivals_choose(Search *search, double finest) {
    Shooting *shooting = search->shooting;
    Candidate *candidates = search->candidates;
    Contest contest = {.search = search, .shooting = shooting, .finest = finest};
    double rough_limit = candidates[0].path.minimum.cost + ROUGH_TIE * path_variance(shooting, &candidates[0].path);
    bool is_thorough = search->options->effort == PINN_THOROUGH, is_contested = false;
    int rivals = 0;
    descend_finely(shooting, &candidates[0].path, finest);
    for (int i = 1; i < search->count && is_thorough; i++)
        is_contested |= candidates[i].path.minimum.cost <= 2 * rough_limit;
    contest.slack = ARENA_NEW(&contest.arena, double, shooting->problem->parameter_count);
    shooting->failed |= is_thorough && !sameness_init(&contest.sameness, shooting, &contest.arena);
    if (is_contested && !shooting->failed && !work_is_cut_short(shooting->marcher.work)) {
        measure_slack(&contest, &candidates[0].path);
        int count = refine_contenders(&contest, rough_limit);
        rivals = count > 1 && !shooting->failed ? settle(&contest, count) : 0;
    }
    for (int i = 0; i <= rivals && is_thorough && !shooting->failed; i++)
        choose_usual_form(&contest.sameness, path_x(&candidates[i].path));
    arena_free(&contest.arena);
    return rivals;
}
