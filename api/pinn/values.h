// The numbers in sheets' columns. Each list is converted once, and each dataset read once, however many runs use it.
#pragma once

#include "api/pinn/sheet.h"

typedef struct PinnValues {
    const double *numbers; // [rows], NaN where missing; for labels, indices into `labels`
    // For labels: label i has the rows order[starts[i]] to order[starts[i + 1] - 1], in the file's order.
    size_t label_count;
    const char **labels;
    uint32_t *order, *starts;
    uint32_t hole;   // a line of the file that may stand for a row which the table lacks, or 0
    bool is_counted; // for the caller's use
} PinnValues;

// Start one as {0}, and free it either way.
typedef struct {
    Arena arena;
    Buffer tables; // of Table
} PinnStore;

// Gives every column of the sheets its `values`. With `lists_only`, those of datasets stay without.
bool pinn_values_read(PinnSheet *sheets, int count, bool lists_only, PinnStore *store, Error *error);
void pinn_store_free(PinnStore *store);
