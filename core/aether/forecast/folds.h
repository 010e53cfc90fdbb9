// Cross-validation of the correction. The validation part alone is too short to choose by: it may hold a handful of
// tracks, and none for a whole forecast. So it is one fold, and stretches of the training part are the others.
#pragma once

#include "core/aether/forecast/cases.h"

enum { FOLD_COUNT = 4, VALIDATION_FOLD = FOLD_COUNT - 1 };

// Views of some cases. No frame is a target both of those kept and of those held out, and a subject is held out once.
typedef struct {
    Cases all;
    Cases kept[FOLD_COUNT], held[FOLD_COUNT];
    Cases judged; // all that are held out
} Folds;

// The arena may be measuring.
Folds folds_create(const Cases *cases, Arena *arena);

// Sets the views' targets, for cases that were gathered from these tracks. False without memory.
bool folds_deal(const Folds *folds, const Tracks *tracks);
