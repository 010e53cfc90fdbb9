#include "core/aether/forecast/bootstrap.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/numbers.h"
#include "core/base/random.h"

enum { RESAMPLES = 1000, FEWEST_UNITS = 5, MOST_UNITS = 2000, WINDOWS_PER_OBJECT_UNIT = 4 };
static const double NORMAL_QUANTILE = 1.96;
static const double LEAST_OWN_SHARE = 0.01; // of the shared lead, so that rounding cannot pass for a lead

// Leads that rise and fall together.
typedef struct {
    double totals[LEAD_KINDS], count;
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
        for (int kind = 0; kind < LEAD_KINDS; kind++)
            units[unit % MOST_UNITS].totals[kind] += lead->amounts[kind];
        units[unit % MOST_UNITS].count++;
    }
    return MIN(unit + 1, MOST_UNITS);
}

static double resampled_margin(const Unit *units, size_t count, LeadKind kind) {
    Random random = random_seeded(0, count);
    double means[RESAMPLES], centre = 0, variance = 0;
    for (int resample = 0; resample < RESAMPLES; resample++) {
        double total = 0, leads = 0;
        for (size_t draw = 0; draw < count; draw++) {
            const Unit *unit = &units[random_below(&random, count)];
            total += unit->totals[kind];
            leads += unit->count;
        }
        means[resample] = total / leads;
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
    size_t stretch_count = gather(leads, count, false, window, stretches);
    qsort(leads, count, sizeof *leads, compare_objects);
    size_t object_count = gather(leads, count, true, WINDOWS_PER_OBJECT_UNIT * window, objects);
    double by_object = object_count >= FEWEST_UNITS ? resampled_margin(objects, object_count, LEAD_WHOLE) : 0;
    if (stretch_count >= FEWEST_UNITS)
        return fmax(by_object, resampled_margin(stretches, stretch_count, LEAD_WHOLE));
    if (object_count < FEWEST_UNITS)
        return INFINITY;
    double shared = 0;
    for (const Lead *lead = leads; lead < leads + count; lead++)
        shared += (lead->amounts[LEAD_WHOLE] - lead->amounts[LEAD_OWN]) / (double)count;
    return fmax(by_object, shared + resampled_margin(objects, object_count, LEAD_OWN) + LEAST_OWN_SHARE * fabs(shared));
}
