#include "core/aether/bootstrap.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/numbers.h"
#include "core/base/random.h"

enum { RESAMPLES = 1000, FEWEST_UNITS = 5, MOST_UNITS = 2000 };
static const double NORMAL_QUANTILE = 1.96;

// Leads that rise and fall together.
typedef struct {
    double total, count;
} Unit;

static int compare_objects(const void *a, const void *b) {
    const Lead *left = a, *right = b;
    if (left->scene != right->scene)
        return left->scene < right->scene ? -1 : 1;
    if (left->object != right->object)
        return left->object < right->object ? -1 : 1;
    return (left->frame > right->frame) - (left->frame < right->frame);
}

// A unit is a run of leads in one scene, of one object if `by_object`, within `span` frames. Past MOST_UNITS they
// share slots, which leaves the slots as independent as the units were.
static size_t gather(const Lead *leads, size_t count, bool by_object, int64_t span, Unit *units) {
    size_t unit = 0;
    for (const Lead *lead = leads, *first = leads; lead < leads + count; lead++) {
        if (lead->scene != first->scene || (by_object && lead->object != first->object) ||
            lead->frame >= first->frame + span) {
            first = lead;
            unit++;
        }
        units[unit % MOST_UNITS].total += lead->amount;
        units[unit % MOST_UNITS].count++;
    }
    return MIN(unit + 1, MOST_UNITS);
}

// NaN with too few units.
static double resampled_margin(const Unit *units, size_t count) {
    if (count < FEWEST_UNITS)
        return NAN;
    Random random = random_seeded(0, count);
    double means[RESAMPLES], centre = 0, variance = 0;
    for (int resample = 0; resample < RESAMPLES; resample++) {
        Unit sum = {0};
        for (size_t draw = 0; draw < count; draw++) {
            const Unit *unit = &units[random_below(&random, count)];
            sum.total += unit->total;
            sum.count += unit->count;
        }
        means[resample] = sum.total / sum.count;
        centre += means[resample] / RESAMPLES;
    }
    for (int resample = 0; resample < RESAMPLES; resample++)
        variance += (means[resample] - centre) * (means[resample] - centre) / RESAMPLES;
    // Resampling few units understates their spread. This is Student's quantile, to within 2%.
    double freedom = (double)count - 1, student = NORMAL_QUANTILE * (1 + 1.25 / (freedom - 1));
    return student * sqrt(variance * (double)count / freedom);
}

double bootstrap_margin(Lead *leads, size_t count, Horizon horizon, Arena *scratch) {
    Unit *stretches = ARENA_NEW(scratch, Unit, MOST_UNITS), *objects = ARENA_NEW(scratch, Unit, MOST_UNITS);
    if (scratch->failed)
        return INFINITY;
    int64_t window = horizon.observe + horizon.predict;
    double by_time = resampled_margin(stretches, gather(leads, count, false, window, stretches));
    qsort(leads, count, sizeof *leads, compare_objects);
    double by_object = resampled_margin(objects, gather(leads, count, true, 4 * window, objects));
    double margin = fmax(by_time, by_object);
    return isnan(margin) ? INFINITY : margin;
}
