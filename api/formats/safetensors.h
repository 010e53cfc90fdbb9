// Named tensors and string metadata in the safetensors format, which holds every model, state and context.
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "core/base/arena.h"
#include "core/base/buffer.h"
#include "core/base/error.h"

typedef enum { TENSOR_F32, TENSOR_F64, TENSOR_I32, TENSOR_I64, TENSOR_U8 } TensorType;

enum { TENSOR_MAX_RANK = 8 };

typedef struct {
    size_t rank, sizes[TENSOR_MAX_RANK];
} TensorShape;

// SHAPE(rows, columns). Each size is converted to size_t.
#define SHAPE(...) ((TensorShape){sizeof((size_t[]){__VA_ARGS__}) / sizeof(size_t), {__VA_ARGS__}})
#define SHAPE_SCALAR ((TensorShape){0})

// Start one as `TensorWriter writer = {0}`, add to it, then finish. Everything is copied when added, and the same calls
// give the same bytes. Tensors and metadata have separate names; use no name twice.
typedef struct {
    Buffer entries, names, data, metadata;
} TensorWriter;

void safetensors_add(TensorWriter *writer, const char *name, TensorType type, TensorShape shape, const void *values);
// A scalar tensor, F64.
void safetensors_add_number(TensorWriter *writer, const char *name, double value);
// Metadata, in UTF-8.
void safetensors_add_text(TensorWriter *writer, const char *key, const char *text);
// Appends the file to `out` and frees the writer. A lack of memory at any point sets `out->failed`.
void safetensors_finish(TensorWriter *writer, Buffer *out);

typedef struct {
    const char *name;
    TensorType type;
    TensorShape shape;
    size_t count; // the product of the shape
    Bytes data;   // within the file, and not aligned: copy it with the functions below
} StoredTensor;

// A checked view of a file, whose bytes must outlive it.
typedef struct {
    StoredTensor *tensors; // sorted by name
    size_t count;
    json_t *header;
} TensorFile;

// Trusts nothing in the file. Errors here and below are ERROR_INVALID and name the tensor. Closing is always safe.
bool safetensors_open(Bytes bytes, TensorFile *file, Error *error);
void safetensors_close(TensorFile *file);

// Borrowed until the file is closed; NULL when absent.
const StoredTensor *safetensors_find(const TensorFile *file, const char *name);
const char *safetensors_text(const TensorFile *file, const char *key);

// Copies a tensor that must have exactly this type and shape into `values`.
bool safetensors_read(const TensorFile *file, const char *name, TensorType type, TensorShape shape, void *values,
                      Error *error);

// Copies a tensor whose sizes are not all known into `arena`, or returns NULL. It must have the rank of `*shape`, and
// each of its sizes that is not 0; the zeros are filled in. For example, with `TensorShape shape = SHAPE(0, 3)`.
void *safetensors_load(const TensorFile *file, const char *name, TensorType type, TensorShape *shape, Arena *arena,
                       Error *error);
