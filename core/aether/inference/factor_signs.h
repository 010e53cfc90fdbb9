// The signs of one scene's responses, on tracks so exact that a wrong one leaves nothing to regress on.
#pragma once

#include "core/aether/inference/factor_rows.h"

// Sets each response to the prior's size, with the sign that fits best. False without memory.
bool factor_signs_find(FactorFinder *finder);
