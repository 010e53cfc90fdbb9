// A stored PINN model. Its safetensors file has
//   metadata      kind "pinn", layout, method, and the names of the states, separated by commas
//   unknown.NAME  each unknown's value, as a float64 scalar
// and the tensors of its method's network.
#pragma once

#include "api/formats/safetensors.h"
#include "core/pinn/adam_network.h"
#include "core/pinn/network.h"

typedef struct {
    const struct PinnMethod *method;
    int states;
    double unknowns[PINN_MAX_UNKNOWNS]; // of the problem it was opened for; NaN where the model has none of that name
    PinnCurve curve;
    PinnNetwork *windows;   // from gauss-newton
    Perceptron *perceptron; // from adam
    Arena arena;
} PinnModel;

// Begins a model, a state or a context, and checks that a file began so.
void pinn_blob_begin(TensorWriter *writer);
bool pinn_blob_open(Bytes bytes, TensorFile *file, Error *error);

// Everything but the network.
void pinn_model_describe(TensorWriter *writer, const struct PinnMethod *method, const PinnProblem *problem,
                         const double *unknowns);

// Fails unless the model has the problem's states. Close it either way.
bool pinn_model_open(Bytes bytes, const PinnProblem *problem, PinnModel *model, Error *error);
void pinn_model_close(PinnModel *model);
