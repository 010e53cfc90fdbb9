// A network's tensors in a safetensors file, named and shaped as PyTorch has them.
#pragma once

#include "api/formats/safetensors.h"
#include "core/nn/parameters.h"

// `values` is parameters->values, or an array parallel to it such as an optimiser's moment. Names begin with `prefix`.
void weights_save(TensorWriter *writer, const Parameters *parameters, const float *values, const char *prefix);

// Fails when a tensor is absent or has another shape. After loading the weights themselves, call parameters_refresh.
bool weights_load(const TensorFile *file, const Parameters *parameters, float *values, const char *prefix,
                  Error *error);
