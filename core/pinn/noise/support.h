// The sparsity of a large design: which columns reach each series.
#pragma once

#include "core/pinn/noise/design.h"

// In the Gram matrices of all series together. The noise of a design that needs more is taken as white.
#define MOST_GRAM_ENTRIES 4e7

// Drops from each series the columns that hardly reach it, in a system of `size` components. False without memory, and
// past the limit: then the arena has not failed.
bool design_find_supports(Design *design, int size, Arena *arena);
