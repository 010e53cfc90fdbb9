// Once dry friction has stopped a motion, the equations no longer hold as written. So a fit uses the measurements up to
// then; marching carries its curve to rest, and the verdict compares that with all of them.
#pragma once

#include "core/pinn/problem.h"

// Sets how many measurements of each series come before the motion stops: all of them, unless the equations have
// friction and no drive, and every series ends in a stretch that is flat but for noise.
void count_while_moving(const PinnProblem *problem, size_t counts[PINN_MAX_SERIES]);
