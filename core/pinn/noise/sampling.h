// What a design's residuals show before any model: which series are alike, and which are sampled finer than their
// noise.
#pragma once

#include "core/pinn/noise/design.h"

// With many sensors, searching each one's noise would take long, and find some pattern by chance. Series whose
// residuals are about as correlated then count as one sensor.
void design_group_sensors(Design *design);

// Filtered noise is smooth from row to row, which no model here is. Rows that close tell nothing new, so this sets how
// many of them to pass over. `rate` is the system's own, which the rest must still follow.
void design_thin_series(const Design *design, DesignSeries *series, double rate);
