// A model as a safetensors file: its tensors under their own names and nothing else, with the scales and the spec's
// `model` as metadata.
#pragma once

#include "api/formats/safetensors.h"
#include "core/aether/model/model.h"

void model_file_write(Buffer *out, Model *model, const Scales *scales, const json_t *spec);

typedef struct {
    TensorFile tensors;
    Scales scales;
    json_t *options; // the `model` of the spec that it was trained with
} ModelFile;

// The bytes must outlive it. Close it after a failure too.
bool model_file_open(ModelFile *file, Bytes bytes, Error *error);
void model_file_close(ModelFile *file);

bool model_file_load(const ModelFile *file, Model *model, Error *error);

// Makes a new job fit the model that it starts from: the spec takes its sizes, and `scales` its units. The error says
// what differs.
bool model_file_adopt(const ModelFile *file, json_t *spec, Scales *scales, Error *error);
