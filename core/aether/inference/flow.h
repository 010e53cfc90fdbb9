// Whether tracks that pass one place move alike there, as tracers in a flow do. It takes no model of the flow.
#pragma once

#include "core/aether/inference/pass.h"

// The RMS by which a step differs from its place's, judged by the nearest row of another track of its class, as a share
// of the RMS step. It is about 1 where the place says nothing.
double flow_misfit(Workbench *bench, const Segments *segments);
