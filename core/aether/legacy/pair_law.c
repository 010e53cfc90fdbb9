// For each pair of classes, a smooth curve in log distance under a softened inverse square. It is tabulated before use.
#include <math.h>

#include "core/aether/legacy/legacy.h"
#include "core/base/numbers.h"

// Bumps come at several widths, so that distances seldom seen follow the trend of those often seen.
static const struct {
    int count;
    double height, noisy_height;
} LEVELS[] = {{1, 1, 0.5}, {7, 1, 0.5}, {17, 0.5, 0.25}, {33, 0.25, 0}, {65, 0.25, 0}};

#define LOG_SPAN 16.0       // the bumps cover this many octaves of r², from the core outwards
#define CORE_SHARE 0.6      // the core radius, as a share of the closest approaches seen
#define VELOCITY_WEIGHT 0.1 // of the terms that depend on velocity, beside the one that does not

// Sets an entry's bumps [PAIR_BUMPS], and returns the envelope that multiplies their mix.
static Quad fill_entry(const LegacyModel *model, int entry, float *bump) {
    const Scales *scales = &model->base.scales;
    const int steps = 1 << PAIR_STEP_BITS;
    const double x = ldexp(PAIR_LOWEST * (1 + (double)(entry % steps) / steps), entry / steps);
    const double core = CLAMP(CORE_SHARE * scales->closest / scales->spacing, 0.03, 0.6);
    const double soft = x + core * core, place = fmin(log2(soft / (core * core)) / LOG_SPAN, 1);
    for (size_t level = 0; level < COUNT_OF(LEVELS); level++)
        for (int k = 0; k < LEVELS[level].count; k++) {
            double away = place * (LEVELS[level].count - 1) - k;
            double height = scales->noisy ? LEVELS[level].noisy_height : LEVELS[level].height;
            *bump++ = fabs(away) < 4 ? (float)(height * exp(-away * away)) : 0;
        }
    if (entry >= PAIR_ENTRIES - 2)
        return (Quad){0}; // whatever lies beyond the table reads its end
    // Where objects mostly coast, the typical acceleration says little about how hard they collide.
    const double rms = scales->velocity_change * scales->speed / scales->dt;
    const double strength = model->acceleration * (scales->noisy ? 1 : sqrt(fmax(1, rms / scales->acceleration)));
    const double radial = strength / (soft * sqrt(soft) * model->spacing);
    const double sliding = VELOCITY_WEIGHT * model->acceleration / (1 + x);
    const double closing = sliding / (soft * model->spacing * model->spacing);
    return (Quad){(float)radial, (float)closing, (float)closing, (float)sliding};
}

bool legacy_tabulate_pairs(const LegacyModel *model, PairTable *table, Arena *arena) {
    const Parameters *parameters = &model->base.parameters;
    const int pairs = model->groups * model->groups;
    Quad *entries = ARENA_NEW(arena, Quad, (size_t)PAIR_ENTRIES * pairs), envelopes[PAIR_ENTRIES];
    float *bumps = ARENA_NEW(arena, float, PAIR_ENTRIES *PAIR_BUMPS);
    if (arena->failed)
        return false;
    for (int entry = 0; entry < PAIR_ENTRIES; entry++)
        envelopes[entry] = fill_entry(model, entry, bumps + entry * PAIR_BUMPS);
    Product mix = product_of(PAIR_ENTRIES, 4 * pairs, PAIR_BUMPS, bumps, parameters->values + model->pair_weights,
                             (float *)entries);
    parameters->kernels->product(&mix);
    for (int i = 0; i < PAIR_ENTRIES * pairs; i++)
        entries[i] *= envelopes[i / pairs];
    *table = (PairTable){.groups = model->groups,
                         .inverse_square_spacing = 1 / (model->spacing * model->spacing),
                         .receiver_groups = model->group_of,
                         .sender_groups = model->group_of,
                         .entries = entries};
    return true;
}
