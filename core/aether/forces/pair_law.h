// The acceleration that one object gives another: for each pair of classes, a smooth curve in log distance under a
// softened inverse square. It is tabulated before use, so a pair costs one look-up however fine the curve.
#pragma once

#include "core/aether/forces/force_kernels.h"
#include "core/nn/parameters.h"

typedef struct {
    int groups; // classes, but neighbouring ones share a law when there are many
    uint8_t group_of[TRACKS_MAX_CLASSES];
    float spacing;
    size_t weights;  // offset of [bumps][groups][groups][4]
    float *bumps;    // [PAIR_ENTRIES][bumps]: the curves that the weights mix
    Quad *envelopes; // [PAIR_ENTRIES]
} PairLaw;

// One thread's table, and the gradient that backward passes gather for it.
typedef struct {
    PairTable table;
    Quad *entries, *gradient;
} PairTape;

// The arena may be measuring.
void pair_law_declare(PairLaw *law, const Scales *scales, const Units *units, int classes, Parameters *parameters,
                      Arena *arena);
PairTape pair_law_tape(const PairLaw *law, Arena *arena);

// Brings the table up to date with the weights.
void pair_law_tabulate(const PairLaw *law, const Parameters *parameters, PairTape *tape);

// Moves the gradient gathered for the table on to the weights.
void pair_law_backward(const PairLaw *law, const Parameters *parameters, PairTape *tape, float *gradient);
