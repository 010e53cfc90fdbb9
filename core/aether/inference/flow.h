// Whether tracks that pass one place move alike there, as tracers in a flow do. It takes no model of the flow.
#pragma once

#include "core/aether/inference/pass.h"

// The RMS by which a track's steps lastingly differ from those of their place, as a share of the RMS step. It is judged
// where two tracks of a class come closest, leaves out noise, and is about 1 where the place says nothing.
double flow_misfit(Workbench *bench, const Segments *segments);
