// The signs of one scene's responses. Regression would stay with whichever signs it started from.
#pragma once

#include "core/aether/inference/factor_rows.h"

// Sets each response to the prior's size, with the sign that fits best. False without memory.
bool factor_signs_find(FactorFinder *finder);
