// The PINN job's spec: its declarations, and the checks that they cannot make.
#pragma once

#include "api/kind.h"

extern const Option PINN_SPEC;

// JobKind.trim_preset and JobKind.check.
void pinn_spec_trim_preset(json_t *preset, const json_t *body);
bool pinn_spec_check(json_t *spec, JobDatasets datasets, JobSize *size, Error *error);
