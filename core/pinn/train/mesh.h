// Changes a fit's knots, keeping its curve. These are false without memory.
#pragma once

#include "core/pinn/train/fit.h"

// Moves the curve onto even cells from `start` to `end`.
bool mesh_even(Fit *fit, const PinnCurve *curve, double start, double end, size_t cells);

// Halves each cell whose roughness exceeds `limit`, and splits any that hides a bump, unless that would make more than
// `max_windows`.
bool mesh_refine(Fit *fit, double limit, size_t max_windows, bool *changed);

// Puts a break wherever the equations now switch, and nowhere else, and a knot at each landmark.
bool mesh_follow_switches(Fit *fit, size_t max_windows);
