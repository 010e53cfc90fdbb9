#include "core/pinn/fit/first_start.h"

#include <math.h>
#include <string.h>

#include "core/pinn/fit/candidates.h"
#include "core/pinn/fit/descents.h"

enum {
    MATCHING_SEEDS = 3,    // that must agree for a problem to be plain
    ROWS_PER_VARIABLE = 8, // with fewer, no problem is
    DRIVE_ROUNDS = 3,      // each may place one drive
    DRIVE_TRIES = 6,       // in a round, with seeded phases
};

#define SMOOTH_ENOUGH 0.3 // of the spread: with more scatter, the rows may be too sparse to show derivatives
#define LEAST_GAIN 0.1    // of the cost, for another round

// One that could hide a cycle more or less.
static bool has_long_gap(const Shooting *shooting) {
    const PinnProblem *problem = shooting->problem;
    for (int run = 0; run < problem->run_count; run++)
        for (int i = 0; i < problem->runs[run].series_count; i++) {
            const PinnSeries *series = &problem->runs[run].series[i];
            for (size_t row = 0; row < series->count; row++) {
                double before = row ? series->times[row - 1] : shooting->runs[run].anchor;
                if ((series->times[row] - before) * shooting->scales.rate > 2 * M_PI)
                    return true;
            }
        }
    return false;
}

// A drive at the wrong frequency explains nothing, and no descent leads from there to the right one.
static void match_drives(Search *search, double *best, double least) {
    Starts *starts = &search->starts;
    size_t size = search->shooting->problem->parameter_count * sizeof(double);
    for (int round = 0; round < DRIVE_ROUNDS && !search_is_stopped(search); round++) {
        Spectrum left_over = matching_left_over(&search->matching, best);
        double before = least;
        for (int i = 0; i < DRIVE_TRIES; i++) {
            memcpy(starts->parameters, best, size);
            starts_tune_drive(starts, left_over.peaks[i % 3 == 2]);
            double cost = matching_descend(&search->matching, starts->parameters);
            if (cost < least)
                memcpy(best, starts->parameters, size);
            least = fmin(least, cost);
        }
        if (least > (1 - LEAST_GAIN) * before)
            break;
    }
}

void match_first(Search *search) {
    Shooting *shooting = search->shooting;
    const PinnProblem *problem = shooting->problem;
    Starts *starts = &search->starts;
    size_t size = problem->parameter_count * sizeof(double);
    double *best = arena_alloc(&search->arena, 1, size),
           variables = shooting->measurements - spare_measurements(shooting);
    if (!best || !matching_init(&search->matching, shooting, search->curves, &search->arena)) {
        shooting->failed = true;
        return;
    }
    starts_plain(starts, true);
    if (search->matching.usable_count == 0)
        return;
    double least = matching_descend(&search->matching, starts->parameters);
    memcpy(best, starts->parameters, size);
    if (shooting->scales.is_driven && problem->runs[0].series_count > 0)
        match_drives(search, best, least);
    search->is_plain = search->matching.usable_count == problem->state_count && !shooting->scales.is_driven &&
                       !has_long_gap(shooting) && shooting->measurements >= ROWS_PER_VARIABLE * variables &&
                       search->noise_cost < SMOOTH_ENOUGH * SMOOTH_ENOUGH * spread_cost(shooting);
    for (int i = 0; i < problem->observable_count; i++)
        search->is_plain &= problem->observables[i].state != PINN_NONE;
    for (int seed = 0; seed < MATCHING_SEEDS && search->is_plain; seed++) {
        starts_scattered(starts);
        double cost = matching_descend(&search->matching, starts->parameters);
        search->is_plain = values_agree(shooting, best, starts->parameters, SAME_VALUE);
        if (cost < least)
            memcpy(best, starts->parameters, size);
    }
    starts_plain(starts, true);
    memcpy(starts->parameters, best, size);
}
