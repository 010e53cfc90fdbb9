// A model's weights: named tensors in one flat array. Gradients and optimiser moments are arrays parallel to it.
//
// Start with `Parameters parameters = {.kernels = kernels}`, declare every tensor, then allocate and initialise.
#pragma once

#include "core/base/arena.h"
#include "core/base/random.h"
#include "core/base/team.h"
#include "core/kernels/kernels.h"

enum { PARAMETERS_MAX_TENSORS = 384, PARAMETER_NAME_SIZE = 72 };

typedef struct {
    char name[PARAMETER_NAME_SIZE];
    int rows, columns; // as PyTorch has them: a dense weight is [outputs][inputs]; a vector has 0 columns
    float bound;       // starts uniform in ±bound
    bool normal;       // or normal, with `bound` as its deviation
    bool transposed;   // has a copy in Parameters.transposed
    bool muon;         // a hidden matrix, which Muon may orthogonalise
    size_t offset;     // in the flat arrays
} Parameter;

typedef struct {
    const Kernels *kernels;
    size_t size;       // of each flat array; tensors start on cache lines, and the gaps stay zero
    float *values;     // [size]; call parameters_refresh after writing to it
    float *transposed; // [size]: dense weights as [inputs][outputs], for the forward pass
    int count;
    Parameter tensors[PARAMETERS_MAX_TENSORS];
} Parameters;

static inline size_t parameter_size(const Parameter *tensor) {
    return (size_t)tensor->rows * (size_t)(tensor->columns ? tensor->columns : 1);
}

// Adds a tensor like `shape`, under the given name, and returns its offset. Callers bound their number of tensors.
size_t parameters_declare(Parameters *parameters, Parameter shape, const char *name_format, ...)
    __attribute__((format(printf, 3, 4)));

// The arena may be measuring.
void parameters_allocate(Parameters *parameters, Arena *arena);

// Draws every tensor's starting values, and refreshes.
void parameters_initialize(Parameters *parameters, Random *random);

// From parameters that were declared alike.
void parameters_copy(Parameters *parameters, const Parameters *from);

// Brings `transposed` up to date with `values`. The team may be NULL.
void parameters_refresh(Parameters *parameters, Team *team);
void parameters_refresh_tensor(Parameters *parameters, const Parameter *tensor);
