#pragma once

#include "api/kind.h"

// A physics-informed network for an ordinary differential equation. docs/pinn.md describes it.
extern const JobKind PINN_KIND;
