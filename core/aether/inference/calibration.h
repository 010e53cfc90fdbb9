// Turns a posterior into errors that can be stated: over the data, and with what the model leaves unresolved.
#pragma once

#include "core/aether/inference/fitted.h"
#include "core/aether/inference/pass.h"

// Sets the findings' `field`, `pair` and `pair_span`.
void calibrate(Workbench *bench, Forces *forces, const Segments *segments);
