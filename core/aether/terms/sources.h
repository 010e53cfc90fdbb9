// Point sources: Σ q d / (|d|² + a²)^(3/2), with d the offset from each source.
#pragma once

#include "core/aether/terms/term.h"

// A source's weights.
enum { SOURCE_STRENGTH, SOURCE_CORE, SOURCE_PLACE, SOURCE_WEIGHTS = SOURCE_PLACE + AXES, MAX_SOURCES = 64 };
