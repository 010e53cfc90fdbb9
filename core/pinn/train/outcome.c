#include "core/pinn/train/outcome.h"

#include <math.h>
#include <string.h>

#include "core/pinn/train/descent.h"

#define OUTRUNNING_PENALTY 4
#define SAME_COST 1e-9

static bool outruns_data(const PinnNetwork *network, const PinnSeries *series) {
    double values[PINN_MAX_SERIES], direction = 0;
    size_t turns = 0;
    for (size_t knot = 0; series->count < network->windows && knot < network->windows; knot++) {
        pinn_network_curve(network).evaluate(network, &network->knots[knot], 1, values);
        double slope = values[series->state * PINN_ORDERS + 1];
        turns += slope * direction < 0;
        direction = copysign(1, slope);
    }
    return turns > series->count;
}

int count_negatives(const Fit *fit, UnknownSet angles) {
    int count = 0;
    for (int i = 0; i < fit->problem->unknown_count; i++)
        count += fit->unknowns[i] < 0 && !(angles & unknown_bit(i));
    return count;
}

static void flip_signs(Fit *fit, UnknownSet chosen) {
    for (; chosen; chosen &= chosen - 1)
        fit->unknowns[__builtin_ctz(chosen)] *= -1;
}

// Returns whether the cost stayed as it was; if not, the signs are put back.
static bool try_mirror(Fit *fit, UnknownSet chosen) {
    FitCost before = fit->cost;
    flip_signs(fit, chosen);
    fit_assemble(fit, false);
    bool same = fabs(fit->cost.physics - before.physics) <= SAME_COST * before.physics;
    fit->cost = before;
    if (!same)
        flip_signs(fit, chosen);
    return same;
}

void prefer_positive(Fit *fit) {
    UnknownSet negatives = 0;
    for (int i = 0; i < fit->problem->unknown_count; i++)
        if (fit->unknowns[i] < 0 && -fit->unknowns[i] <= fit->problem->unknowns[i].max)
            negatives |= unknown_bit(i);
    if (__builtin_popcount(negatives) > 1 && try_mirror(fit, negatives))
        return;
    for (; negatives; negatives &= negatives - 1)
        try_mirror(fit, negatives & -negatives);
}

Outcome outcome_of(const Fit *fit, UnknownSet angles) {
    Outcome outcome = {.cost = fit->cost, fit_noise(fit), count_negatives(fit, angles), descent_succeeded(fit)};
    memcpy(outcome.unknowns.of, fit->unknowns, sizeof fit->unknowns);
    for (int i = 0; i < fit->problem->series_count; i++)
        outcome.outruns_data |= outruns_data(fit->network, &fit->problem->series[i]);
    return outcome;
}

// Evenly spaced data fit many frequencies equally well, and one that swings between neighbouring measurements is
// seldom meant. It stands only if nothing slower comes close.
static double standing_cost(const Outcome *outcome) {
    double cost = fit_total(outcome->cost);
    return outcome->outruns_data ? OUTRUNNING_PENALTY * (cost + EXACT_SHARE * EXACT_SHARE) : cost;
}

double outcome_gap(const Outcome *outcome, double cost) {
    return (cost - standing_cost(outcome)) / (outcome->noise * outcome->noise + EXACT_SHARE * EXACT_SHARE);
}

// Of two mirror images, the one with positive constants is the one that was meant.
bool outcome_is_better(const Outcome *outcome, const Outcome *best) {
    if (!best->succeeded)
        return outcome->succeeded || outcome->cost.worst < best->cost.worst;
    double gap = outcome_gap(best, standing_cost(outcome));
    return outcome->succeeded && gap < (outcome->negatives < best->negatives ? TIE_GAP : -TIE_GAP);
}

bool keep_fit(KeptFit *kept, const Fit *fit, const Outcome *outcome) {
    PinnCurve curve = pinn_network_curve(fit->network);
    pinn_network_free(kept->network);
    *kept = (KeptFit){*outcome,
                      misfit_of(fit->problem, &curve),
                      pinn_network_copy(fit->network),
                      fit->weight,
                      fit->density,
                      fit->base_width,
                      .follows_breaks = fit->follows_breaks};
    memcpy(kept->least_scales, fit->least_scales, sizeof fit->least_scales);
    return kept->network != NULL;
}

bool restore_fit(KeptFit *kept, Fit *fit) {
    PinnNetwork *network = kept->network;
    kept->network = NULL;
    if (!fit_adopt(fit, network))
        return false;
    memcpy(fit->unknowns, kept->outcome.unknowns.of, sizeof fit->unknowns);
    memcpy(fit->least_scales, kept->least_scales, sizeof fit->least_scales);
    memset(fit->ridges, 0, sizeof fit->ridges);
    fit->weight = kept->weight;
    fit->density = kept->density;
    fit->base_width = kept->base_width;
    fit->follows_breaks = kept->follows_breaks;
    fit->cost = kept->outcome.cost;
    fit_rescale(fit);
    return true;
}
