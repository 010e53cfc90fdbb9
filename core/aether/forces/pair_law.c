#include "core/aether/forces/pair_law.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"

enum { MAX_GROUPS = 8, BUMPS = 1 + 7 + 17 + 33 + 65 };

// Bumps come at several widths, so that distances seldom seen follow the trend of those often seen.
static const struct {
    int count;
    double height, noisy_height;
} LEVELS[] = {{1, 1, 0.5}, {7, 1, 0.5}, {17, 0.5, 0.25}, {33, 0.25, 0}, {65, 0.25, 0}};

#define LOG_SPAN 16.0       // the bumps cover this many octaves of r², from the core outwards
#define CORE_SHARE 0.6      // the core radius, as a share of the closest approaches seen
#define VELOCITY_WEIGHT 0.1 // of the terms that depend on velocity, beside the one that does not

static void fill_entry(PairLaw *law, const Scales *scales, const Units *units, int entry) {
    const int steps = 1 << PAIR_STEP_BITS;
    const double x = ldexp(PAIR_LOWEST * (1 + (double)(entry % steps) / steps), entry / steps);
    const double core = CLAMP(CORE_SHARE * scales->closest / scales->spacing, 0.03, 0.6);
    const double soft = x + core * core, place = fmin(log2(soft / (core * core)) / LOG_SPAN, 1);
    float *bump = law->bumps + entry * BUMPS;
    for (size_t level = 0; level < COUNT_OF(LEVELS); level++)
        for (int k = 0; k < LEVELS[level].count; k++) {
            double away = place * (LEVELS[level].count - 1) - k;
            double height = scales->noisy ? LEVELS[level].noisy_height : LEVELS[level].height;
            *bump++ = fabs(away) < 4 ? (float)(height * exp(-away * away)) : 0;
        }
    if (entry >= PAIR_ENTRIES - 2)
        return; // whatever lies beyond the table reads its end
    // Where objects mostly coast, the typical acceleration says little about how hard they collide.
    const double rms = scales->agitation * scales->speed / scales->dt;
    const double strength = units->acceleration * (scales->noisy ? 1 : sqrt(fmax(1, rms / scales->acceleration)));
    const double radial = strength / (soft * sqrt(soft) * units->spacing);
    const double sliding = VELOCITY_WEIGHT * units->acceleration / (1 + x);
    const double closing = sliding / (soft * units->spacing * units->spacing);
    law->envelopes[entry] = (Quad){(float)radial, (float)closing, (float)closing, (float)sliding};
}

void pair_law_declare(PairLaw *law, const Scales *scales, const Units *units, int classes, Parameters *parameters,
                      Arena *arena) {
    *law = (PairLaw){.groups = MIN(classes, MAX_GROUPS), .spacing = units->spacing};
    for (int c = 0; c < classes; c++)
        law->group_of[c] = (uint8_t)(c * law->groups / classes);
    Parameter shape = {.rows = BUMPS, .columns = 4 * law->groups * law->groups};
    law->weights = parameters_declare(parameters, shape, "pair_law.weight");
    law->bumps = ARENA_NEW(arena, float, PAIR_ENTRIES *BUMPS);
    law->envelopes = ARENA_NEW(arena, Quad, PAIR_ENTRIES);
    for (int entry = 0; law->bumps && law->envelopes && entry < PAIR_ENTRIES; entry++)
        fill_entry(law, scales, units, entry);
}

static size_t table_size(const PairLaw *law) {
    return (size_t)PAIR_ENTRIES * law->groups * law->groups;
}

PairTape pair_law_tape(const PairLaw *law, Arena *arena) {
    PairTape tape = {.entries = ARENA_NEW(arena, Quad, table_size(law)),
                     .gradient = ARENA_NEW(arena, Quad, table_size(law))};
    tape.table =
        (PairTable){law->groups, 1 / (law->spacing * law->spacing), law->group_of, law->group_of, tape.entries};
    return tape;
}

static void apply_envelopes(const PairLaw *law, Quad *entries) {
    for (int entry = 0; entry < PAIR_ENTRIES; entry++)
        for (int pair = 0; pair < law->groups * law->groups; pair++)
            *entries++ *= law->envelopes[entry];
}

void pair_law_tabulate(const PairLaw *law, const Parameters *parameters, PairTape *tape) {
    Product mix = product_of(PAIR_ENTRIES, 4 * law->groups * law->groups, BUMPS, law->bumps,
                             parameters->values + law->weights, (float *)tape->entries);
    parameters->kernels->product(&mix);
    apply_envelopes(law, tape->entries);
}

void pair_law_backward(const PairLaw *law, const Parameters *parameters, PairTape *tape, float *gradient) {
    apply_envelopes(law, tape->gradient);
    Product unmix = product_of(BUMPS, 4 * law->groups * law->groups, PAIR_ENTRIES, law->bumps,
                               (const float *)tape->gradient, gradient + law->weights);
    unmix.a_row_stride = 1;
    unmix.a_depth_stride = BUMPS;
    unmix.addends[0].rows = unmix.c;
    parameters->kernels->product(&unmix);
    memset(tape->gradient, 0, table_size(law) * sizeof(Quad));
}
