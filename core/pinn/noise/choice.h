// Chooses a design's noise model by restricted likelihood. White noise stays unless another is clearly better.
#pragma once

#include "core/pinn/noise/regression.h"

typedef struct {
    NoiseModel model; // the best that keeps the curve to the equations; a force in it only widens the errors
    Regression regression;
    double score;       // its deviance, plus a penalty for each departure from white noise
    double white_score; // the same for white noise
    double glitch_cost; // the part of both scores that the rows set aside make up
    double *inflations; // [unknowns]: the factor on each variance for not knowing the correlation exactly

    NoiseModel force;   // the best force with white noise alone, in the linearisation
    double force_score; // INFINITY where there is no sign of one
} NoiseChoice;

// A rough choice is quicker, and leaves the inflations at 1. Everything lives in `arena`. False without memory.
bool noise_choose(const Design *design, bool is_rough, Arena *arena, NoiseChoice *choice);

bool noise_is_correlated(const NoiseModel *model, const Design *design);

// Whether every row keeps the weight that it has in plain least squares.
bool noise_is_plain(const NoiseModel *model, const Design *design);
