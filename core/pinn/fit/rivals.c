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
    bool is_guessed;
} Contest;

double tie_in_chi2(const Shooting *shooting) {
    return pow(student_quantile(TIE_PROBABILITY, spare_measurements(shooting)), 2);
}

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

// One law with other values, such as two rates exchanged, is distinct unless only signs and phases differ, or guesses
// have said which is which.
static bool is_distinct(Contest *contest, const Path *a, const Path *b) {
    const Shooting *shooting = contest->shooting;
    bool sizes_agree = true;
    for (int i = 0; i < shooting->problem->parameter_count; i++) {
        double of_a = path_x(a)[i], of_b = path_x(b)[i], slack = 2 * contest->slack[i];
        sizes_agree &= fabs(fabs(of_a) - fabs(of_b)) <= slack ||
                       (!shooting->scales.is_factor[shooting->unknown_of[i]] &&
                        fmin(fabs(remainder(of_a - of_b, M_PI)), fabs(remainder(of_a + of_b, M_PI))) <= slack);
    }
    return !(sizes_agree || contest->is_guessed) ||
           !laws_are_same(&contest->sameness, path_x(a), path_x(b), contest->slack) ||
           (shooting->measurements == 0 && !path_starts_alike(shooting, a, b));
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
                bool was_chosen = candidates[j].is_chosen;
                is_new = (pass == 0 && candidates[i].is_chosen) || is_distinct(contest, &candidates[j].path, path);
                candidates[j].is_chosen |= !is_new && candidates[i].is_chosen;
                candidates[j].visits += is_new ? 0 : candidates[i].visits;
                bool is_better =
                    candidates[i].is_chosen || (!was_chosen && path->minimum.cost < candidates[j].path.minimum.cost);
                if (!is_new && pass == 1 && is_better) {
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

// What speaks for a minimum when several fit alike.
typedef struct {
    bool is_chosen, is_stalled; // a stalled descent has run up against a singularity, and is no true minimum
    double excess, pace;
    int negatives;
} Merit;

// A drive beyond the Nyquist frequency of the rows is an alias too, however little it moves the curve.
static Merit merit_of(const Contest *contest, const Candidate *candidate, const Path *lowest) {
    Shooting *shooting = contest->shooting;

    const Scales *scales = &shooting->scales;
    Merit merit = {.is_chosen = candidate->is_chosen,
                   .is_stalled = candidate->path.has_stalled,
                   .excess = excess(contest, &candidate->path, lowest),
                   .pace = path_travel(shooting, &candidate->path)};
    for (int i = 0; i < shooting->problem->parameter_count; i++) {
        int unknown = shooting->unknown_of[i];
        double value = path_x(&candidate->path)[i];
        merit.negatives += value < 0 && scales->is_factor[unknown];
        if (is_drive_frequency(scales, unknown))
            merit.pace *= 1 + floor(fabs(value) / scales->unknowns[unknown] * scales->rate / nyquist_rate(shooting));
    }
    return merit;
}

static bool is_faster(const Merit *a, const Merit *b) {
    return a->pace > FASTER * b->pace;
}

static bool is_preferred(const Merit *a, const Merit *b) {
    if (a->is_stalled != b->is_stalled)
        return b->is_stalled;
    if (a->is_chosen != b->is_chosen)
        return a->is_chosen;
    if (is_faster(a, b) || is_faster(b, a))
        return is_faster(b, a);
    return a->negatives != b->negatives ? a->negatives < b->negatives : a->excess < b->excess - EXACT_TIE / 100.0;
}

static int settle(Contest *contest, int count) {
    Shooting *shooting = contest->shooting;
    Candidate *candidates = contest->search->candidates;
    Merit merits[MOST_CANDIDATES];
    bool is_rival[MOST_CANDIDATES];
    double tie = tie_in_chi2(shooting);
    int lowest = 0, answer = PINN_NONE, rivals = 0;
    for (int i = 1; i < count; i++)
        lowest = candidates[i].path.minimum.cost < candidates[lowest].path.minimum.cost ? i : lowest;
    descents_begin_fine(shooting, &candidates[lowest].path, contest->finest);
    bool is_stalled = candidates[lowest].path.has_stalled;
    for (int i = 0; i < count; i++) {
        merits[i] = merit_of(contest, &candidates[i], &candidates[lowest].path);
        if ((i == lowest || merits[i].excess <= (is_stalled ? tie : EXACT_TIE)) &&
            (answer == PINN_NONE || is_preferred(&merits[i], &merits[answer])))
            answer = i;
    }
    answer = MAX(answer, 0);
    for (int i = 0; i < count; i++) {
        bool is_alias = is_faster(&merits[i], &merits[answer]) ||
                        (merits[answer].is_chosen && is_faster(&merits[answer], &merits[i]));
        is_rival[i] = i != answer && merits[i].excess <= tie && (!is_alias || shooting->problem->unknown_count == 0);
    }
    swap(&candidates[0], &candidates[answer]);
    is_rival[answer] = is_rival[0];
    for (int i = 1; i < count && rivals < MOST_RIVALS; i++)
        if (is_rival[i])
            swap(&candidates[++rivals], &candidates[i]);
    return rivals;
}

// A law that stays the same when unknowns are exchanged has that minimum too, whether or not the search came by it.
static int add_exchanged(Contest *contest) {
    Search *search = contest->search;
    Path path = {0};
    path_copy(contest->shooting, &path, &search->candidates[0].path);
    if (contest->shooting->failed || !exchange_alike(&contest->sameness, path_x(&path))) {
        path_free(&path);
        return 0;
    }
    search->candidates[search->count] = (Candidate){.path = path};
    swap(&search->candidates[1], &search->candidates[search->count++]);
    return 1;
}

int rivals_choose(Search *search, double finest) {
    Shooting *shooting = search->shooting;
    Candidate *candidates = search->candidates;
    Contest contest = {.search = search, .shooting = shooting, .finest = finest};
    double rough_cost = candidates[0].path.minimum.cost,
           margin = ROUGH_TIE * path_variance(shooting, &candidates[0].path);
    bool is_thorough = search->options->effort == PINN_THOROUGH, is_contested = false;
    int rivals = 0;
    descend_finely(shooting, &candidates[0].path, finest);
    // A rough minimum can owe its cost to the loose tolerance or joints, and lose it on refinement.
    double rough_limit = fmax(rough_cost, candidates[0].path.minimum.cost) + margin;
    for (int i = 1; i < search->count; i++)
        is_contested |= candidates[i].path.minimum.cost <= 2 * rough_limit;
    is_contested &= is_thorough;
    for (int i = 0; i < search->count; i++)
        contest.is_guessed |= candidates[i].is_chosen && shooting->problem->unknown_count > 0 &&
                              candidates[i].path.minimum.cost <= rough_limit;
    contest.slack = ARENA_NEW(&contest.arena, double, shooting->problem->parameter_count);
    shooting->failed |= is_thorough && !sameness_init(&contest.sameness, shooting, &contest.arena);
    if (is_contested && !shooting->failed && !work_is_cut_short(shooting->marcher.work)) {
        measure_slack(&contest, &candidates[0].path);
        int count = refine_contenders(&contest, rough_limit);
        rivals = count > 1 && !shooting->failed ? settle(&contest, count) : 0;
    }
    if (rivals == 0 && is_thorough && !contest.is_guessed && !shooting->failed)
        rivals = add_exchanged(&contest);
    for (int i = 0; i <= rivals && is_thorough && !shooting->failed; i++)
        choose_usual_form(&contest.sameness, path_x(&candidates[i].path));
    arena_free(&contest.arena);
    return rivals;
}
