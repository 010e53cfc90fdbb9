// Nondimensionalisation: how large each unknown and state would be if all terms of the equations were alike in size.
// Nothing in a fit depends on the user's units.
#pragma once

#include "core/pinn/fit/smoother.h"
#include "core/pinn/windows/system.h"

typedef struct {
    double rate;         // a typical angular frequency
    double *components;  // [freedom] how much each varies
    double *unknowns;    // [unknown_count]
    double *time_powers; // [unknown_count] the power of the rate in each
    double *centres;     // [unknown_count] for one that is subtracted from data or time, as in x - rest; else NAN
    bool *is_factor;     // [unknown_count] whether it only multiplies and divides
    bool is_driven;      // a periodic function of time holds an unknown
} Scales;

static inline bool is_drive_frequency(const Scales *scales, int unknown) {
    return scales->is_driven && !scales->is_factor[unknown] && scales->time_powers[unknown] > 0.5;
}

// smoothers: [run_count]. False without memory.
bool scales_find(Scales *scales, const System *system, const Smoother *smoothers, Arena *arena);
