// Starting values for a search: plain ones from the scales, seeded ones around them, and neighbours of a minimum.
#pragma once

#include "core/base/random.h"
#include "core/pinn/fit/shooting.h"
#include "core/pinn/fit/spectrum.h"

typedef struct {
    Shooting *shooting;
    double *parameters; // [parameter_count]
    double *levels;     // [freedom] for the components that the data do not show
    Random random;
    Spectrum spectrum, left_over; // of the data, and of the residuals of the best minimum
    bool has_spectrum;
} Starts;

// Each unknown at its typical size, or with `guessed` at its guess if it has one.
void starts_plain(Starts *starts, bool guessed);

// The same with seeded factors of a few.
void starts_scattered(Starts *starts);

// Far and wide, with rates from the peaks of the spectrum.
void starts_seeded(Starts *starts);

// Puts one of the drives' frequencies on a peak, and each phase anywhere.
void starts_tune_drive(Starts *starts, double peak);

// How to descend from a neighbour.
typedef struct {
    bool keeps_nodes;
    int held; // a parameter that stays put at first, or PINN_NONE
} Neighbour;

// Neighbour `index` of a minimum: the slowest alias that the bounds allow; a drive that trades places with the system's
// own swing, or is tuned to a peak in the residuals; a few half cycles out of step with it; further along its valley,
// with one unknown held at a multiple; one sign turned; two unknowns exchanged; and at last seeded changes.
Neighbour starts_neighbour(Starts *starts, const Path *minimum, int index);

// How many neighbours come before the seeded ones.
int starts_neighbour_count(const Starts *starts);
