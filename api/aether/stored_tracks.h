// Tracks as tensors whose names share a prefix, and the reader that the query data's other parts use too.
#pragma once

#include "api/formats/safetensors.h"
#include "core/aether/model/scales.h"

// Reads tensors until one fails, so that a run of them needs one check.
typedef struct {
    TensorFile file;
    Error *error;
    bool failed;
} TensorReader;

// Sets `*count` from the tensor where it is 0, and otherwise demands it. A `width` of 0 means a plain list.
void *reader_load(TensorReader *reader, const char *name, TensorType type, size_t *count, size_t width, Arena *arena);

// Overwrites `values` from a tensor of doubles, if the file has it.
void reader_read_optional(TensorReader *reader, const char *name, TensorShape shape, double *values);

// The box is not stored. False without memory.
bool stored_tracks_write(TensorWriter *writer, const char *prefix, const Tracks *tracks);

// The scales give their dimensions, step and classes. Free the tracks after a failure too.
bool stored_tracks_read(Tracks *tracks, TensorReader *reader, const char *prefix, const Scales *scales);
