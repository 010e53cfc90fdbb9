// What a finished PINN job reports.
#pragma once

#include "api/pinn/data.h"
#include "core/pinn/verdict.h"

extern const Option PINN_RESULT;

// Judges the solution, and returns a new result.
json_t *pinn_result(PinnProblem *problem, const PinnSolution *solution, PinnRows rows, Error *error);
