#include "core/pinn/fit/candidates.h"

#include <math.h>

#include "core/pinn/fit/covariance.h"
#include "core/pinn/fit/descents.h"

#define NOISE_EXCESS 1.3 // over the scatter of neighbouring rows: a cost below this explains the data
#define CLOSE_MISFIT 0.1 // of the spread: and so does one this small, where there is but one minimum nearby
#define SMALL_ERROR 0.1  // of an unknown
#define FAR_OFF 0.5      // of the spread: a misfit this large explains nothing
#define SAME_MINIMUM 0.2 // in chi-square
#define HOPELESS 1.5     // times the best cost, on part of the data
#define TIE 16           // in chi-square, at this stage

const Path *search_best(const Search *search) {
    return search->count > 0 ? &search->candidates[0].path : NULL;
}

bool search_is_stopped(const Search *search) {
    return search->shooting->failed || work_is_cut_short(search->shooting->marcher.work);
}

bool values_agree(const Shooting *shooting, const double *a, const double *b, double share) {
    for (int i = 0; i < shooting->problem->parameter_count; i++)
        if (fabs(a[i] - b[i]) > share * step_unit(a[i], shooting->scales.unknowns[shooting->unknown_of[i]]))
            return false;
    return true;
}

static bool is_same_minimum(const Shooting *shooting, const Path *a, const Path *b) {
    return fabs(a->minimum.cost - b->minimum.cost) < SAME_MINIMUM * path_variance(shooting, a) &&
           values_agree(shooting, path_x(a), path_x(b), SAME_VALUE) &&
           (shooting->measurements > 0 || path_starts_alike(shooting, a, b));
}

void pinn_search_offer(Search *search, Path *path, bool is_chosen) {
    Shooting *shooting = search->shooting;
    Candidate *candidates = search->candidates;
    bool is_new = isfinite(path->minimum.cost);
    if (!search->fallback.segments.size || (search->count == 0 && path->minimum.stop == PINN_CUT_SHORT))
        path_copy(shooting, &search->fallback, path);
    for (int i = 0; i < search->count && is_new; i++)
        if (is_same_minimum(shooting, &candidates[i].path, path)) {
            candidates[i].visits++;
            is_new = false;
        }
    if (!is_new) {
        path_free(path);
        return;
    }
    int place = search->count++;
    double cost = path->minimum.cost + SAME_MINIMUM / 2 * path_variance(shooting, path);
    for (; place > 0 && cost < candidates[place - 1].path.minimum.cost; place--)
        candidates[place] = candidates[place - 1];
    candidates[place] = (Candidate){.path = *path, .visits = 1, .is_chosen = is_chosen};
    if (search->count > MOST_CANDIDATES) {
        int dropped = --search->count - candidates[MOST_CANDIDATES].is_chosen;
        path_free(&candidates[dropped].path);
        candidates[dropped] = candidates[MOST_CANDIDATES];
    }
    if (place == 0) {
        search->next_neighbour = 0;
        search->report(search->context, &candidates[0].path);
    }
}

double spread_cost(const Shooting *shooting) {
    return shooting->unit * shooting->unit * fmax(1, shooting->measurements);
}

double far_off_cost(const Shooting *shooting) {
    return FAR_OFF * FAR_OFF * spread_cost(shooting);
}

double hopeless_cost(const Search *search) {
    const Path *best = search_best(search);
    return best ? HOPELESS * best->minimum.cost + TIE * path_variance(search->shooting, best) : INFINITY;
}

bool search_explains_data(const Search *search) {
    const Shooting *shooting = search->shooting;
    const Path *best = search_best(search);

    double noise_cost = search->noise_cost * (NOISE_EXCESS + 4 / sqrt(fmax(1, shooting->measurements)));
    double close = search->is_plain ? CLOSE_MISFIT : shooting->tolerance;
    return best &&
           best->minimum.cost <= fmin(noise_cost, far_off_cost(shooting)) + close * close * spread_cost(shooting);
}

bool search_is_far_off(const Search *search) {
    return search->count == 0 || search_best(search)->minimum.cost > far_off_cost(search->shooting);
}

bool search_errors_are_small(const Search *search) {
    Shooting *shooting = search->shooting;
    const Path *best = search_best(search);
    Arena arena = {0};
    Covariance covariance;
    shooting->failed |= !covariance_find(&covariance, shooting, best, &arena);
    bool are_small = !shooting->failed;
    for (int i = 0; i < shooting->problem->parameter_count && are_small; i++) {
        int unknown = shooting->unknown_of[i];
        double error = sqrt(covariance_of_parameter(&covariance, shooting, i).value * path_variance(shooting, best));
        are_small = shooting->problem->unknowns[unknown].role != PINN_DECLARED ||
                    error < SMALL_ERROR * fmax(fabs(path_x(best)[i]), shooting->scales.unknowns[unknown] / 3);
    }
    arena_free(&arena);
    return are_small;
}
