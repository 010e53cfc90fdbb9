// A stored PINN model. Its safetensors file has
//   metadata                kind "pinn", layout, method, the names of the states, separated by commas, and with a `?`,
//                           terms: a JSON list of [equation, formula]
//   unknown.NAME            each unknown's value, as a float64 scalar; [runs] for one that each run has its own of
//   coefficients            [terms]
//   function.NAME.weights   and once it is placed, .units [units][4] and .range [2][2], as in PinnFunction
// and the tensors of its method's network.
#pragma once

#include "api/formats/safetensors.h"
#include "core/pinn/classic/perceptron.h"
#include "core/pinn/windows/network.h"

typedef struct {
    const struct PinnMethod *method;
    const PinnProblem *problem; // that it was opened for
    double *parameters;         // NaN where the model has none of that name
    PinnCurve *curves;          // [run_count], or NULL if the model has other runs
    PinnNetwork **windows;      // [run_count] from gauss-newton
    Perceptron *perceptron;     // from adam
    Arena arena;
} PinnModel;

// Begins a model, a state or a context, and checks that a file began so.
void pinn_blob_begin(TensorWriter *writer);
bool pinn_blob_open(Bytes bytes, TensorFile *file, Error *error);

// Everything but the network. False without memory.
bool pinn_model_describe(TensorWriter *writer, const struct PinnMethod *method, const PinnProblem *problem,
                         const double *parameters);

// A new problem with the model of a job's spec, and the terms and the functions' units that its training gave it.
PinnProblem *pinn_model_problem(const json_t *spec, Bytes bytes, Error *error);

// Fails unless the model has the problem's states. Close it either way, before the problem is freed.
bool pinn_model_open(Bytes bytes, const PinnProblem *problem, PinnModel *model, Error *error);
void pinn_model_close(PinnModel *model);
