// The Aether job: a force field and forecasts, learned from tracks.
#pragma once

#include "api/kind.h"

extern const JobKind AETHER_KIND;
