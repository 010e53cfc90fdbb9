// Arithmetic on long rows of doubles, one entry for each weight.
#pragma once

#include "core/aether/terms/term.h"

enum { ROW_MULTIPLE = 24 }; // every row's width is one of these

// out[r] = Σ coefficients[r][c] in[c]. An output may be one of the inputs.
typedef struct {
    int inputs, outputs;
    const double *in[MAX_STATE + AXES];
    double *out[2 * MAX_STATE];
    double coefficients[2 * MAX_STATE][MAX_STATE + AXES];
} RowMix;

typedef struct {
    void (*mix)(const RowMix *mix, size_t width);
    // gram [width][width] += Aᵀ A, on and above the diagonal at least, with A as rows [count][width].
    void (*gram)(const double *rows, size_t count, size_t width, double *gram);
} RowKernels;

ISA_DECLARE(RowKernels, row_kernels);
