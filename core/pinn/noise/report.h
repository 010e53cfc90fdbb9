// Describes the chosen noise, in numbers and in words.
#pragma once

#include "core/pinn/noise/noise.h"
#include "core/pinn/noise/study.h"

// Each fills in noise->series and noise->remark. False without memory.
bool report_white(PinnNoise *noise, const PinnFit *fit);
bool report_model(PinnNoise *noise, const NoiseStudy *study);
bool report_force(PinnNoise *noise, const Forced *forced);
