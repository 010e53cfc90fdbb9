// From a spec to the model that it describes, and from an edited model back to a patch on the spec.
#pragma once

#include <jansson.h>

#include "core/pinn/problem/problem.h"

extern const char *const PINN_BETWEEN_NAMES[]; // by PinnBetween, ending in NULL

// A new problem with the model of a checked spec, but no data or domains.
PinnProblem *pinn_spec_problem(const json_t *spec, Error *error);

// A new JSON merge patch that turns the spec of `old` into that of `edited`. It gives each changed field whole.
json_t *pinn_spec_patch(const json_t *spec, const PinnSource *old, const PinnSource *edited);
