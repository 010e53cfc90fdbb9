// First guesses at where a scene's field is centred, from the forces that its rows show.
#pragma once

#include "core/aether/inference/residual.h"

typedef enum {
    CENTRE_RADIAL,   // the place that the forces point to or from
    CENTRE_CIRCLING, // the place that they go round
    CENTRE_KINDS,
} CentreKind;

// Sets centre [AXES], and returns the median sine of the angle by which the forces miss.
double centre_guess(int dims, const Residuals *residuals, CentreKind kind, double *centre);

// Sets the scene's centre to the guess, or the present one, at which the evaluator's field best matches the rows, and
// turns its gain round if that matches better still. The evaluator's scene is `scene`.
void centre_choose(Evaluator *evaluator, const Residuals *residuals, double *scene);
