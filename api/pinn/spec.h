// The PINN job's spec: its declarations, and the problem it describes.
#pragma once

#include "api/kind.h"
#include "core/pinn/problem.h"

extern const Option PINN_SPEC;

// JobKind.trim_preset and JobKind.check.
void pinn_spec_trim_preset(json_t *preset, const json_t *body);
bool pinn_spec_check(json_t *spec, JobDatasets datasets, JobSize *size, Error *error);

// A new problem with the equations, conditions, unknowns and references of a checked spec, but no data or domain.
PinnProblem *pinn_spec_problem(const json_t *spec, Error *error);
