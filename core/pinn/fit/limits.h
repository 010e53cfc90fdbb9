// The stated limit on windows, and the memory that a fit is likely to need.
#pragma once

#include "core/pinn/problem/problem.h"

// In all runs together.
size_t most_cells(const PinnProblem *problem, size_t measurements, size_t input_rows);

// For a completed problem, whose series may be mere outlines of `measurements` rows. Quick.
size_t pinn_fit_memory(const PinnProblem *problem, size_t measurements);
