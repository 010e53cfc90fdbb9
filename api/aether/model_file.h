// A model as a safetensors file: its tensors and arrays under their own names, and as metadata its scales and what of
// the spec and the data it depends on.
#pragma once

#include "api/formats/safetensors.h"
#include "core/aether/model/model.h"

// `conventions` are source_conventions.
void model_file_write(Buffer *out, Model *model, const Scales *scales, const json_t *spec, const json_t *conventions);

typedef struct {
    TensorFile tensors;
    Scales scales;
    json_t *spec;        // the `model`, `unknowns` and `constants` that it was trained with
    json_t *conventions; // NULL in a file of 0.1.0
    bool is_legacy;      // the `physical` model of 0.1.0
} ModelFile;

// The bytes must outlive it. Close it after a failure too.
bool model_file_open(ModelFile *file, Bytes bytes, Error *error);
void model_file_close(ModelFile *file);

// A legacy file gives a legacy model, whatever the settings say.
Model *model_file_load(const ModelFile *file, const ModelSettings *settings, const Scales *scales, Error *error);

// These make a new job fit the model that it starts from: its spec takes the model's options, and its scales the
// model's units. The error says what differs.
bool model_file_adopt_options(const ModelFile *file, json_t *spec, Error *error);
bool model_file_adopt_scales(const ModelFile *file, Scales *scales, Error *error);

// The arrays of a model or of a trainer's state.
void arrays_save(TensorWriter *writer, const NamedArrays *arrays);
bool arrays_overwrite(const TensorFile *file, const NamedArrays *arrays, Error *error);
