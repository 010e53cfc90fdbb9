// What a finished PINN job reports.
#pragma once

#include "api/pinn/data.h"
#include "core/pinn/verdict.h"

extern const Option PINN_RESULT;

// A new object of that shape.
json_t *pinn_result(const PinnProblem *problem, const PinnSolution *solution, const PinnJudgement *judgement,
                    PinnRows rows, Error *error);
